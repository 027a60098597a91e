! Multiplies through the bfblas module, which lets the compiler check every argument.
!
!   gfortran "$(pkg-config --variable=includedir bfblas)/bfblas.f90" with_module.f90 $(pkg-config --libs bfblas)
program with_module
  use bfblas
  implicit none
  integer, parameter :: m = 300, n = 200, k = 100
  real, allocatable :: a(:, :), b(:, :), c(:, :)
  integer(bfblas_bf16) :: a16(m, k), b16(k, n)

  ! bf16 holds small integers exactly, so the product must equal matmul's.
  allocate (a(m, k), b(k, n), c(m, n))
  call random_number(a)
  call random_number(b)
  a = anint(10*a)
  b = anint(10*b)

  call cblas_sbstobf16(size(a), a, 1, a16, 1)
  call cblas_sbstobf16(size(b), b, 1, b16, 1)
  call cblas_sbgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1.0, a16, m, b16, k, 0.0, c, m)

  if (.not. all(abs(c - matmul(a, b)) <= 0)) error stop "the product is wrong"
  print "(4a)", "the product is right: bfblas ", bfblas_get_version(), " on ", bfblas_get_backend()
end program
