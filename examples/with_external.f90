! Multiplies with plain external calls, as a program written for OpenBLAS does.
!
!   gfortran with_external.f90 $(pkg-config --libs bfblas)
program with_external
  use, intrinsic :: iso_fortran_env, only: int16
  implicit none
  external :: sbstobf16, sbgemm
  real, parameter :: a(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  integer(int16) :: a16(2, 3)
  real :: c(2, 2)

  call sbstobf16(size(a), a, 1, a16, 1)
  call sbgemm("N", "T", 2, 2, 3, 1.0, a16, 2, a16, 2, 0.0, c, 2)

  print "(2f6.1)", c
  if (.not. all(abs(c - matmul(a, transpose(a))) <= 0)) error stop "the product is wrong"
end program
