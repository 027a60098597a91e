! Calls everything in BFBLAS_MODULE once, so that an interface that disagrees with the library shows.
program module_test
  use BFBLAS_MODULE
  implicit none
  integer(bfblas_int), parameter :: one = 1, m = 2, n = 4, k = 3
  integer(c_int), parameter :: order = CblasColMajor, plain = CblasNoTrans
  integer(bfblas_bf16), parameter :: bf16_two = int(z'4000', bfblas_bf16), bf16_zero = 0
  real, parameter :: a(m, k) = reshape([1, 2, 3, -4, 5, 6], [m, k])
  real, parameter :: b(k, n) = reshape([1, 0, 2, -1, 3, 1, 2, 2, -3, 0, 1, 1], [k, n])
  real, parameter :: ab(m, n) = matmul(a, b)
  integer(bfblas_bf16), target :: a16(m, k), b16(k, n)

  call cblas_sbstobf16(m*k, a, one, a16, one)
  call cblas_sbdtobf16(k*n, real(b, c_double), one, b16, one)
  call test_level_1()
  call test_gemv()
  call test_gemm()
  call test_batches()
  call test_linear()
  call test_controls()

contains

  subroutine expect(name, actual, expected)
    character(*), intent(in) :: name
    real, intent(in) :: actual(:), expected(:)
    if (all(abs(actual - expected) <= 0)) return
    print *, name, " gave ", actual, " and not ", expected
    error stop
  end subroutine

  function widened(values)
    integer(bfblas_bf16), intent(in) :: values(:)
    real :: widened(size(values))
    call cblas_sbf16tos(size(values, kind=bfblas_int), values, one, widened, one)
  end function

  subroutine test_level_1()
    integer(bfblas_bf16) :: x(m*k)
    real(c_double) :: wide(k*n)
    call expect("sbf16tos", widened([a16]), [a])
    call cblas_dbf16tod(k*n, b16, one, wide, one)
    call expect("dbf16tod", real(wide), [b])
    call expect("sbdot", [cblas_sbdot(k, a16, m, b16, one)], [ab(1, 1)])
    x = [a16]
    call cblas_bscal(m*k, bf16_two, x, one)
    call expect("bscal", widened(x), [2*a])
  end subroutine

  subroutine test_gemv()
    real :: y(m)
    integer(bfblas_bf16) :: y16(m)
    call cblas_sbgemv(order, plain, m, k, 2.0, a16, m, b16, one, 0.0, y, one)
    call expect("sbgemv", y, 2*ab(:, 1))
    call cblas_bgemv(order, plain, m, k, bf16_two, a16, m, b16, one, bf16_zero, y16, one)
    call expect("bgemv", widened(y16), 2*ab(:, 1))
  end subroutine

  subroutine test_gemm()
    real :: c(m, n), square(m, m)
    integer(bfblas_bf16) :: c16(m*n)
    call cblas_sbgemm(order, plain, plain, m, n, k, 2.0, a16, m, b16, k, 0.0, c, m)
    call expect("sbgemm", [c], [2*ab])
    call cblas_gemm_bf16bf16f32(order, plain, plain, m, n, k, 1.0, a16, m, b16, k, 2.0, c, m)
    call expect("gemm_bf16bf16f32", [c], [5*ab])
    call cblas_bgemm(order, plain, plain, m, n, k, bf16_two, a16, m, b16, k, bf16_zero, c16, m)
    call expect("bgemm", widened(c16), [2*ab])

    square = 0
    call cblas_sbgemmt(order, CblasUpper, plain, plain, m, k, 1.0, a16, m, b16, k, 0.0, square, m)
    call expect("sbgemmt", [square], [ab(1, 1), 0.0, ab(:, 2)])
    call cblas_sbgemmtr(order, CblasLower, plain, plain, m, k, 1.0, a16, m, b16, k, 0.0, square, m)
    call expect("sbgemmtr", [square], [ab(:, 1:2)])
  end subroutine

  ! Each half of B is one product.
  subroutine test_batches()
    integer(bfblas_int), parameter :: two = 2, half = n/2
    real, target :: c(m, n)
    c = 0
    call cblas_sbgemm_batch(order, [plain], [plain], [m], [half], [k], [1.0], [c_loc(a16), c_loc(a16)], [m], &
                            [c_loc(b16), c_loc(b16(1, half + 1))], [k], [0.0], [c_loc(c), c_loc(c(1, half + 1))], &
                            [m], one, [two])
    call expect("sbgemm_batch", [c], [ab])
    call cblas_sbgemm_batch_strided(order, plain, plain, m, half, k, 2.0, a16, m, 0*one, b16, k, k*half, &
                                    1.0, c, m, m*half, two)
    call expect("sbgemm_batch_strided", [c], [3*ab])
  end subroutine

  ! A is the weights, and each column of B is an input.
  subroutine test_linear()
    integer(c_int64_t), parameter :: outputs = m, inputs = k, batch = n, unit = 1
    real, parameter :: bias(m) = [1, -2]
    type(c_ptr) :: weights
    real :: y(m, n)
    integer(bfblas_bf16) :: y16(m*n)
    integer(c_int) :: status

    if (bfblas_pack(weights, BFBLAS_TYPE_F32, a, outputs, inputs, unit, outputs) /= BFBLAS_SUCCESS) error stop "pack"
    status = bfblas_linear(weights, batch, BFBLAS_TYPE_BF16, b16, inputs, bias, BFBLAS_RELU, BFBLAS_TYPE_F32, y, outputs)
    call expect("linear", [real(status), y], [0.0, max(0.0, ab + spread(bias, 2, n))])
    status = bfblas_linear(weights, batch, BFBLAS_TYPE_F32, b, inputs, activation=BFBLAS_IDENTITY, &
                           y_type=BFBLAS_TYPE_BF16, y=y16, ldy=outputs)
    call expect("linear without bias", [real(status), widened(y16)], [0.0, ab])
    status = bfblas_linear(weights, batch, BFBLAS_TYPE_F32, b, unit, bias, BFBLAS_SILU, BFBLAS_TYPE_F32, y, outputs)
    if (status /= BFBLAS_BAD_STRIDE) error stop "a short ldx was accepted"
    if (bfblas_status_string(status) == bfblas_status_string(BFBLAS_SUCCESS)) error stop "status_string"
    if (bfblas_weights_bytes(weights) < 2 * outputs * inputs) error stop "weights_bytes"
    block
      real(c_float) :: row(inputs), normed(inputs), attended(inputs)
      status = bfblas_unpack(weights, unit, [unit], BFBLAS_TYPE_F32, row, inputs)
      call expect("unpack", [real(status), row], [0.0, a(2, :)])
      row = 2
      status = bfblas_rms_norm(BFBLAS_TYPE_F32, unit, inputs, row, inputs, a(2, :), 0.0, normed, inputs)
      call expect("rms_norm", [real(status), normed], [0.0, a(2, :)])
      status = attend_to_one_key(normed, attended)
      call expect("attention", [real(status), attended], [0.0, normed])
    end block
    call bfblas_free(weights)
  end subroutine

  integer(c_int) function attend_to_one_key(row, out)
    real(c_float), target :: row(:), out(:)
    type(bfblas_heads) :: x
    x = bfblas_heads(c_loc(row(1)))
    attend_to_one_key = bfblas_attention(bfblas_attention_arguments(BFBLAS_TYPE_F32, &
      bfblas_heads_shape(1, 1, 1, size(row)), 1, 1, x, x, x, bfblas_heads(c_loc(out(1))), bfblas_heads(), scale=1.0))
  end function

  subroutine test_controls()
    if (bfblas_set_threading(BFBLAS_THREADING_THREADS) /= BFBLAS_SUCCESS) error stop "threading"
    if (bfblas_set_executor() /= BFBLAS_SUCCESS) error stop "executor"
    call bfblas_set_num_threads(1)
    if (bfblas_get_num_threads() /= 1) error stop "num_threads"
    if (all(bfblas_get_backend() /= [character(10) :: "sme", "bfmmla", "neon", "amx", "avx512bf16", "avx512", &
                                     "avx2", "portable"])) error stop "backend"
    if (verify(bfblas_get_version(), "0123456789.") /= 0) error stop "version"
  end subroutine
end program
