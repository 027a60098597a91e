! Fortran interfaces to bfblas. Compile this file with your program, and `use bfblas`.
! A bf16 value is its 16 bits in an integer(bfblas_bf16).

! All that does not depend on the width of BLAS integers. The modules bfblas and bfblas64 pass it on.
module bfblas_common
  use, intrinsic :: iso_c_binding
  implicit none
  private :: fortran_string

  integer, parameter :: bfblas_bf16 = c_int16_t

  enum, bind(c)
    enumerator :: CblasRowMajor = 101, CblasColMajor
    enumerator :: CblasNoTrans = 111, CblasTrans, CblasConjTrans, CblasConjNoTrans
    enumerator :: CblasUpper = 121, CblasLower
  end enum

  ! C's BFBLAS_BF16 and BFBLAS_F32. Fortran ignores case, so the first would clash with the kind above.
  enum, bind(c)
    enumerator :: BFBLAS_TYPE_BF16, BFBLAS_TYPE_F32
  end enum

  enum, bind(c)
    enumerator :: BFBLAS_IDENTITY, BFBLAS_RELU, BFBLAS_GELU, BFBLAS_SILU
  end enum

  enum, bind(c)
    enumerator :: BFBLAS_SUCCESS, BFBLAS_NULL_POINTER, BFBLAS_BAD_TYPE, BFBLAS_BAD_ACTIVATION
    enumerator :: BFBLAS_BAD_SIZE, BFBLAS_BAD_STRIDE, BFBLAS_OUT_OF_MEMORY, BFBLAS_BAD_ROW, BFBLAS_BAD_THREADING
  end enum

  enum, bind(c)
    enumerator :: BFBLAS_THREADING_AUTO, BFBLAS_THREADING_TBB, BFBLAS_THREADING_OPENMP, BFBLAS_THREADING_THREADS
  end enum

  integer, parameter :: BFBLAS_MOST_DEPTH = 256

  type, bind(c) :: bfblas_heads_shape
    integer(c_int64_t) :: batch, heads, rows, depth
  end type

  type, bind(c) :: bfblas_heads
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: batch_stride = 0, head_stride = 0, row_stride = 0
  end type

  type, bind(c) :: bfblas_attention_arguments
    integer(c_int) :: type
    type(bfblas_heads_shape) :: shape
    integer(c_int64_t) :: key_heads, keys
    type(bfblas_heads) :: q, k, v, out, mask
    integer(c_int) :: mask_is_boolean = 0, causal = 0
    real(c_float) :: scale
  end type

  type, bind(c) :: bfblas_executor
    type(c_funptr) :: run
    type(c_ptr) :: context
    integer(c_int) :: threads
  end type

  interface
    ! An array w(k, n) has n_stride = k and k_stride = 1.
    integer(c_int) function bfblas_pack(weights, w_type, w, n, k, n_stride, k_stride) bind(c)
      import
      type(c_ptr), intent(inout) :: weights
      integer(c_int), value :: w_type
      type(*), intent(in) :: w(*)
      integer(c_int64_t), value :: n, k, n_stride, k_stride
    end function

    ! The arrays are x(ldx, m) and y(ldy, m): a column is one input or output.
    integer(c_int) function bfblas_linear(weights, m, x_type, x, ldx, bias, activation, y_type, y, ldy) bind(c)
      import
      type(c_ptr), value :: weights
      integer(c_int64_t), value :: m, ldx, ldy
      integer(c_int), value :: x_type, activation, y_type
      type(*), intent(in) :: x(*)
      real(c_float), intent(in), optional :: bias(*)
      type(*), intent(inout) :: y(*)
    end function

    integer(c_int64_t) function bfblas_weights_bytes(weights) bind(c)
      import
      type(c_ptr), value :: weights
    end function

    ! The array is out(ldo, count). Rows are numbered from 0, as in C. Without them it reads the first count.
    integer(c_int) function bfblas_unpack(weights, count, rows, out_type, out, ldo) bind(c)
      import
      type(c_ptr), value :: weights
      integer(c_int64_t), value :: count, ldo
      integer(c_int64_t), intent(in), optional :: rows(*)
      integer(c_int), value :: out_type
      type(*), intent(inout) :: out(*)
    end function

    subroutine bfblas_free(weights) bind(c)
      import
      type(c_ptr), value :: weights
    end subroutine

    integer(c_int) function bfblas_attention(arguments) bind(c)
      import
      type(bfblas_attention_arguments) :: arguments
    end function

    integer(c_int) function bfblas_rms_norm(x_type, m, n, x, ldx, weight, epsilon, y, ldy) bind(c)
      import
      integer(c_int), value :: x_type
      integer(c_int64_t), value :: m, n, ldx, ldy
      type(*), intent(in) :: x(*), weight(*)
      real(c_float), value :: epsilon
      type(*), intent(inout) :: y(*)
    end function

    subroutine bfblas_set_num_threads(count) bind(c)
      import
      integer(c_int), value :: count
    end subroutine

    integer(c_int) function bfblas_get_num_threads() bind(c)
      import
    end function

    integer(c_int) function bfblas_set_threading(threading) bind(c)
      import
      integer(c_int), value :: threading
    end function

    ! The executor must be a saved target. Leave it out to stop using one.
    integer(c_int) function bfblas_set_executor(executor) bind(c)
      import
      type(bfblas_executor), intent(in), optional, target :: executor
    end function
  end interface

contains

  function bfblas_status_string(status) result(text)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: text
    interface
      type(c_ptr) function c_status_string(status) bind(c, name="bfblas_status_string")
        import
        integer(c_int), value :: status
      end function
    end interface
    text = fortran_string(c_status_string(status))
  end function

  function bfblas_get_backend() result(text)
    character(:), allocatable :: text
    interface
      type(c_ptr) function c_get_backend() bind(c, name="bfblas_get_backend")
        import
      end function
    end interface
    text = fortran_string(c_get_backend())
  end function

  function bfblas_get_version() result(text)
    character(:), allocatable :: text
    interface
      type(c_ptr) function c_get_version() bind(c, name="bfblas_get_version")
        import
      end function
    end interface
    text = fortran_string(c_get_version())
  end function

  function fortran_string(c_string) result(text)
    type(c_ptr), intent(in) :: c_string
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface
    call c_f_pointer(c_string, letters, [strlen(c_string)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function
end module

! The installed bfblas64.f90 is derived from this module.
module bfblas
  use bfblas_common
  implicit none
  integer, parameter :: bfblas_int = c_int

  ! Aliases repeat their interface: gfortran 12 loses `value` on the second call of a procedure(...) declaration.
  interface
    subroutine cblas_sbgemm(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cblas_sbgemm")
      import
      integer(c_int), value :: order, transa, transb
      integer(bfblas_int), value :: m, n, k, lda, ldb, ldc
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      real(c_float), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_gemm_bf16bf16f32(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cblas_gemm_bf16bf16f32")
      import
      integer(c_int), value :: order, transa, transb
      integer(bfblas_int), value :: m, n, k, lda, ldb, ldc
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      real(c_float), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_bgemm(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cblas_bgemm")
      import
      integer(c_int), value :: order, transa, transb
      integer(bfblas_int), value :: m, n, k, lda, ldb, ldc
      integer(bfblas_bf16), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      integer(bfblas_bf16), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_sbgemmt(order, uplo, transa, transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cblas_sbgemmt")
      import
      integer(c_int), value :: order, uplo, transa, transb
      integer(bfblas_int), value :: n, k, lda, ldb, ldc
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      real(c_float), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_sbgemmtr(order, uplo, transa, transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc) &
        bind(c, name="cblas_sbgemmtr")
      import
      integer(c_int), value :: order, uplo, transa, transb
      integer(bfblas_int), value :: n, k, lda, ldb, ldc
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      real(c_float), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_sbgemm_batch(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, &
        group_count, group_size) bind(c, name="cblas_sbgemm_batch")
      import
      integer(c_int), value :: order
      integer(c_int), intent(in) :: transa(*), transb(*)
      integer(bfblas_int), intent(in) :: m(*), n(*), k(*), lda(*), ldb(*), ldc(*), group_size(*)
      real(c_float), intent(in) :: alpha(*), beta(*)
      ! No intent on c: intent(in) would let the compiler assume that the results do not change.
      type(c_ptr) :: a(*), b(*), c(*)
      integer(bfblas_int), value :: group_count
    end subroutine

    subroutine cblas_sbgemm_batch_strided(order, transa, transb, m, n, k, alpha, a, lda, stride_a, b, ldb, &
        stride_b, beta, c, ldc, stride_c, count) bind(c, name="cblas_sbgemm_batch_strided")
      import
      integer(c_int), value :: order, transa, transb
      integer(bfblas_int), value :: m, n, k, lda, stride_a, ldb, stride_b, ldc, stride_c, count
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), b(*)
      real(c_float), intent(inout) :: c(*)
    end subroutine

    subroutine cblas_sbgemv(order, trans, m, n, alpha, a, lda, x, incx, beta, y, incy) bind(c, name="cblas_sbgemv")
      import
      integer(c_int), value :: order, trans
      integer(bfblas_int), value :: m, n, lda, incx, incy
      real(c_float), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), x(*)
      real(c_float), intent(inout) :: y(*)
    end subroutine

    subroutine cblas_bgemv(order, trans, m, n, alpha, a, lda, x, incx, beta, y, incy) bind(c, name="cblas_bgemv")
      import
      integer(c_int), value :: order, trans
      integer(bfblas_int), value :: m, n, lda, incx, incy
      integer(bfblas_bf16), value :: alpha, beta
      integer(bfblas_bf16), intent(in) :: a(*), x(*)
      integer(bfblas_bf16), intent(inout) :: y(*)
    end subroutine

    real(c_float) function cblas_sbdot(n, x, incx, y, incy) bind(c, name="cblas_sbdot")
      import
      integer(bfblas_int), value :: n, incx, incy
      integer(bfblas_bf16), intent(in) :: x(*), y(*)
    end function

    subroutine cblas_bscal(n, alpha, x, incx) bind(c, name="cblas_bscal")
      import
      integer(bfblas_int), value :: n, incx
      integer(bfblas_bf16), value :: alpha
      integer(bfblas_bf16), intent(inout) :: x(*)
    end subroutine

    subroutine cblas_sbstobf16(n, in, incin, out, incout) bind(c, name="cblas_sbstobf16")
      import
      integer(bfblas_int), value :: n, incin, incout
      real(c_float), intent(in) :: in(*)
      integer(bfblas_bf16), intent(inout) :: out(*)
    end subroutine

    subroutine cblas_sbdtobf16(n, in, incin, out, incout) bind(c, name="cblas_sbdtobf16")
      import
      integer(bfblas_int), value :: n, incin, incout
      real(c_double), intent(in) :: in(*)
      integer(bfblas_bf16), intent(inout) :: out(*)
    end subroutine

    subroutine cblas_sbf16tos(n, in, incin, out, incout) bind(c, name="cblas_sbf16tos")
      import
      integer(bfblas_int), value :: n, incin, incout
      integer(bfblas_bf16), intent(in) :: in(*)
      real(c_float), intent(inout) :: out(*)
    end subroutine

    subroutine cblas_dbf16tod(n, in, incin, out, incout) bind(c, name="cblas_dbf16tod")
      import
      integer(bfblas_int), value :: n, incin, incout
      integer(bfblas_bf16), intent(in) :: in(*)
      real(c_double), intent(inout) :: out(*)
    end subroutine
  end interface
end module
