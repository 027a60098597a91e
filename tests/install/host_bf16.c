/* The bf16 routines that the preload test's clients find without bfblas: on top of OpenBLAS's sgemm, and audible. */
#include <cblas.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void widen(const uint16_t* in, int count, float* out) {
  for (int i = 0; i < count; i++) {
    const uint32_t bits = (uint32_t)in[i] << 16;
    memcpy(&out[i], &bits, sizeof bits);
  }
}

void cblas_sbgemm(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE transa, enum CBLAS_TRANSPOSE transb, int m, int n, int k,
                  float alpha, const uint16_t* a, int lda, const uint16_t* b, int ldb, float beta, float* c, int ldc) {
  fputs("host: sbgemm\n", stderr);
  /* The clients' matrices are small and have no padding. */
  float wide_a[m * k], wide_b[k * n];
  widen(a, m * k, wide_a);
  widen(b, k * n, wide_b);
  cblas_sgemm(order, transa, transb, m, n, k, alpha, wide_a, lda, wide_b, ldb, beta, c, ldc);
}

static enum CBLAS_TRANSPOSE transpose(const char* letter) { return *letter == 'N' ? CblasNoTrans : CblasTrans; }

void sbgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const float* alpha,
             const uint16_t* a, const int* lda, const uint16_t* b, const int* ldb, const float* beta, float* c,
             const int* ldc) {
  cblas_sbgemm(CblasColMajor, transpose(transa), transpose(transb), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c,
               *ldc);
}

/* Truncates, which is exact for the clients' small integers. */
void sbstobf16_(const int* n, const float* in, const int* incin, uint16_t* out, const int* incout) {
  for (int i = 0; i < *n; i++) {
    uint32_t bits;
    memcpy(&bits, &in[i * *incin], sizeof bits);
    out[i * *incout] = bits >> 16;
  }
}
