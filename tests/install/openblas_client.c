/* A program that knows only OpenBLAS. It computes A * A^T in bf16 and in fp32, and succeeds if both are right. */
#include <cblas.h>

int main(void) {
  const float a[] = {1, 2, 3, 4, 5, 6}, expected[] = {14, 32, 32, 77};
  const bfloat16 a16[] = {0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0, 0x40c0};
  float from_bf16[4], from_fp32[4];
  cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 3, 1, a16, 3, a16, 3, 0, from_bf16, 2);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 2, 3, 1, a, 3, a, 3, 0, from_fp32, 2);
  for (int i = 0; i < 4; i++) {
    if (from_bf16[i] != expected[i] || from_fp32[i] != expected[i]) return 1;
  }
  return 0;
}
