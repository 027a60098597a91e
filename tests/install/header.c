/* Compiled as C and as C++, with bfblas.h after each header that may declare the same names. */
#ifdef FIRST_HEADER
#include FIRST_HEADER
#endif

#include <bfblas.h>

bfblas_status use_every_type(const bfblas_bf16* a, float* c, bfblas_weights** weights) {
  const CBLAS_LAYOUT layout = CblasRowMajor;
  cblas_sbgemm(layout, CblasNoTrans, CblasTrans, 1, 1, 1, 1.0f, a, 1, a, 1, 0.0f, c, 1);
  cblas_sbgemmt64_(layout, CblasUpper, CblasNoTrans, CblasTrans, 1, 1, 1.0f, a, 1, a, 1, 0.0f, c, 1);
  cblas_gemm_bf16bf16f32_64(layout, CblasNoTrans, CblasTrans, 1, 1, 1, 1.0f, a, 1, a, 1, 0.0f, c, 1);
#ifndef OPENBLAS_USE64BITINT
  cblas_sbgemmt(layout, CblasUpper, CblasNoTrans, CblasTrans, 1, 1, 1.0f, a, 1, a, 1, 0.0f, c, 1);
  cblas_gemm_bf16bf16f32(layout, CblasNoTrans, CblasTrans, 1, 1, 1, 1.0f, a, 1, a, 1, 0.0f, c, 1);
#endif
  return bfblas_pack(weights, BFBLAS_BF16, a, 1, 1, 1, 1);
}
