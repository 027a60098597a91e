! The BLAS routines, included by bfblas.f90 and bfblas64.f90, each with its own bfblas_int.

abstract interface
  subroutine sbgemm_form(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) bind(c)
    import
    integer(c_int), value :: order, transa, transb
    integer(bfblas_int), value :: m, n, k, lda, ldb, ldc
    real(c_float), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), b(*)
    real(c_float), intent(inout) :: c(*)
  end subroutine

  subroutine bgemm_form(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) bind(c)
    import
    integer(c_int), value :: order, transa, transb
    integer(bfblas_int), value :: m, n, k, lda, ldb, ldc
    integer(bfblas_bf16), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), b(*)
    integer(bfblas_bf16), intent(inout) :: c(*)
  end subroutine

  subroutine sbgemmt_form(order, uplo, transa, transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc) bind(c)
    import
    integer(c_int), value :: order, uplo, transa, transb
    integer(bfblas_int), value :: n, k, lda, ldb, ldc
    real(c_float), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), b(*)
    real(c_float), intent(inout) :: c(*)
  end subroutine

  subroutine batch_form(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, &
                        group_count, group_size) bind(c)
    import
    integer(c_int), value :: order
    integer(c_int), intent(in) :: transa(*), transb(*)
    integer(bfblas_int), intent(in) :: m(*), n(*), k(*), lda(*), ldb(*), ldc(*), group_size(*)
    real(c_float), intent(in) :: alpha(*), beta(*)
    ! No intent on c: intent(in) would let the compiler assume that the results do not change.
    type(c_ptr) :: a(*), b(*), c(*)
    integer(bfblas_int), value :: group_count
  end subroutine

  subroutine strided_form(order, transa, transb, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, &
                          beta, c, ldc, stride_c, count) bind(c)
    import
    integer(c_int), value :: order, transa, transb
    integer(bfblas_int), value :: m, n, k, lda, stride_a, ldb, stride_b, ldc, stride_c, count
    real(c_float), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), b(*)
    real(c_float), intent(inout) :: c(*)
  end subroutine

  subroutine sbgemv_form(order, trans, m, n, alpha, a, lda, x, incx, beta, y, incy) bind(c)
    import
    integer(c_int), value :: order, trans
    integer(bfblas_int), value :: m, n, lda, incx, incy
    real(c_float), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), x(*)
    real(c_float), intent(inout) :: y(*)
  end subroutine

  subroutine bgemv_form(order, trans, m, n, alpha, a, lda, x, incx, beta, y, incy) bind(c)
    import
    integer(c_int), value :: order, trans
    integer(bfblas_int), value :: m, n, lda, incx, incy
    integer(bfblas_bf16), value :: alpha, beta
    integer(bfblas_bf16), intent(in) :: a(*), x(*)
    integer(bfblas_bf16), intent(inout) :: y(*)
  end subroutine

  real(c_float) function sbdot_form(n, x, incx, y, incy) bind(c)
    import
    integer(bfblas_int), value :: n, incx, incy
    integer(bfblas_bf16), intent(in) :: x(*), y(*)
  end function

  subroutine bscal_form(n, alpha, x, incx) bind(c)
    import
    integer(bfblas_int), value :: n, incx
    integer(bfblas_bf16), value :: alpha
    integer(bfblas_bf16), intent(inout) :: x(*)
  end subroutine

  subroutine from_float_form(n, in, incin, out, incout) bind(c)
    import
    integer(bfblas_int), value :: n, incin, incout
    real(c_float), intent(in) :: in(*)
    integer(bfblas_bf16), intent(inout) :: out(*)
  end subroutine

  subroutine from_double_form(n, in, incin, out, incout) bind(c)
    import
    integer(bfblas_int), value :: n, incin, incout
    real(c_double), intent(in) :: in(*)
    integer(bfblas_bf16), intent(inout) :: out(*)
  end subroutine

  subroutine to_float_form(n, in, incin, out, incout) bind(c)
    import
    integer(bfblas_int), value :: n, incin, incout
    integer(bfblas_bf16), intent(in) :: in(*)
    real(c_float), intent(inout) :: out(*)
  end subroutine

  subroutine to_double_form(n, in, incin, out, incout) bind(c)
    import
    integer(bfblas_int), value :: n, incin, incout
    integer(bfblas_bf16), intent(in) :: in(*)
    real(c_double), intent(inout) :: out(*)
  end subroutine
end interface

procedure(sbgemm_form), bind(c, name="cblas_sbgemm"//suffix) :: cblas_sbgemm
procedure(sbgemm_form), bind(c, name="cblas_gemm_bf16bf16f32"//mkl_suffix) :: cblas_gemm_bf16bf16f32
procedure(bgemm_form), bind(c, name="cblas_bgemm"//suffix) :: cblas_bgemm
procedure(sbgemmt_form), bind(c, name="cblas_sbgemmt"//suffix) :: cblas_sbgemmt
procedure(sbgemmt_form), bind(c, name="cblas_sbgemmtr"//suffix) :: cblas_sbgemmtr
procedure(batch_form), bind(c, name="cblas_sbgemm_batch"//suffix) :: cblas_sbgemm_batch
procedure(strided_form), bind(c, name="cblas_sbgemm_batch_strided"//suffix) :: cblas_sbgemm_batch_strided
procedure(sbgemv_form), bind(c, name="cblas_sbgemv"//suffix) :: cblas_sbgemv
procedure(bgemv_form), bind(c, name="cblas_bgemv"//suffix) :: cblas_bgemv
procedure(sbdot_form), bind(c, name="cblas_sbdot"//suffix) :: cblas_sbdot
procedure(bscal_form), bind(c, name="cblas_bscal"//suffix) :: cblas_bscal
procedure(from_float_form), bind(c, name="cblas_sbstobf16"//suffix) :: cblas_sbstobf16
procedure(from_double_form), bind(c, name="cblas_sbdtobf16"//suffix) :: cblas_sbdtobf16
procedure(to_float_form), bind(c, name="cblas_sbf16tos"//suffix) :: cblas_sbf16tos
procedure(to_double_form), bind(c, name="cblas_dbf16tod"//suffix) :: cblas_dbf16tod
