! The bfblas module with integer(c_int64_t) in the BLAS routines. Compile bfblas.f90 first.
module bfblas64
  use bfblas_common
  implicit none
  integer, parameter :: bfblas_int = c_int64_t
  character(*), parameter, private :: suffix = "64_", mkl_suffix = "_64"
  include "bfblas_blas.inc"
end module
