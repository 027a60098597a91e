/* A client of a BLAS whose plain names take 64-bit integers. It succeeds if a batch of two groups is right. */
#include <stdint.h>

void cblas_sbgemm_batch(int order, const int* transa, const int* transb, const int64_t* m, const int64_t* n,
                        const int64_t* k, const float* alpha, const uint16_t** a, const int64_t* lda,
                        const uint16_t** b, const int64_t* ldb, const float* beta, float** c, const int64_t* ldc,
                        int64_t group_count, const int64_t* group_size);

int main(void) {
  const uint16_t ones[] = {0x3f80, 0x3f80, 0x3f80};
  const uint16_t* inputs[] = {ones, ones};
  const int no_transpose[] = {111, 111};
  const int64_t one[] = {1, 1}, k[] = {2, 3};
  const float alpha[] = {1, 1}, beta[] = {0, 0};
  float first = 0, second = 0;
  float* outputs[] = {&first, &second};
  cblas_sbgemm_batch(101, no_transpose, no_transpose, one, one, k, alpha, inputs, k, inputs, one, beta, outputs, one, 2,
                     one);
  return first == 2 && second == 3 ? 0 : 1;
}
