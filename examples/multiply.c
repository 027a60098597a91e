/* Multiplies two random bf16 matrices, checks the product, and prints the speed.
 *
 *   cc -O2 multiply.c $(pkg-config --cflags --libs bfblas) -lm && ./a.out [size]
 */
#define _XOPEN_SOURCE 700
#include <bfblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void fill(bfblas_bf16* matrix, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const double value = drand48() - 0.5;
    cblas_sbdtobf16(1, &value, 1, &matrix[i], 1);
  }
}

static double widen(bfblas_bf16 value) {
  double wide;
  cblas_dbf16tod(1, &value, 1, &wide, 1);
  return wide;
}

/* Whether C[i][j] is within fp32's rounding error of the same sum in double. */
static int is_right(size_t n, const bfblas_bf16* a, const bfblas_bf16* b, const float* c, size_t i, size_t j) {
  double sum = 0, magnitude = 0;
  for (size_t l = 0; l < n; l++) {
    const double product = widen(a[i * n + l]) * widen(b[l * n + j]);
    sum += product;
    magnitude += fabs(product);
  }
  return fabs(c[i * n + j] - sum) <= (n + 2) * 0x1p-23 * magnitude;
}

int main(int argc, char** argv) {
  const long size = argc > 1 ? strtol(argv[1], NULL, 10) : 2048;
  if (size < 1 || size > 65536) {
    fprintf(stderr, "usage: %s [size from 1 to 65536]\n", argv[0]);
    return 2;
  }
  const int n = (int)size;
  const size_t count = (size_t)n * n;
  bfblas_bf16* a = malloc(count * sizeof *a);
  bfblas_bf16* b = malloc(count * sizeof *b);
  float* c = malloc(count * sizeof *c);
  if (!a || !b || !c) {
    perror("malloc");
    exit(1);
  }
  fill(a, count);
  fill(b, count);

  double best = INFINITY;
  for (int round = 0; round < 5; round++) {
    const double start = seconds();
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1.0f, a, n, b, n, 0.0f, c, n);
    best = fmin(best, seconds() - start);
  }

  /* Both diagonals, so every row and every column is looked at. */
  int wrong = 0;
  for (int i = 0; i < n; i++) wrong += !is_right(n, a, b, c, i, i) + !is_right(n, a, b, c, i, n - 1 - i);

  printf("bfblas %s, %d x %d x %d: %d of %d checked elements are right\n", bfblas_get_version(), n, n, n, 2 * n - wrong,
         2 * n);
  printf("backend %s, threads %d, %.1f GFLOPS\n", bfblas_get_backend(), bfblas_get_num_threads(),
         2e-9 * n * n * n / best);
  free(a);
  free(b);
  free(c);
  return wrong != 0;
}
