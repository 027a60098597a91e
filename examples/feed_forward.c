/* A transformer's feed-forward block, y = GELU(x * Up^T + b1) * Down^T + b2, on weights that are packed once.
 * The output is checked against the same block in plain fp32.
 *
 *   cc -O2 feed_forward.c $(pkg-config --cflags --libs bfblas) -lm && ./a.out
 */
#define _XOPEN_SOURCE 700
#include <bfblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* BERT-base's sizes. */
#define TOKENS 16
#define WIDTH 768
#define HIDDEN 3072

static float up[HIDDEN * WIDTH], up_bias[HIDDEN], down[WIDTH * HIDDEN], down_bias[WIDTH], x[TOKENS * WIDTH];

static void check(bfblas_status status) {
  if (status == BFBLAS_SUCCESS) return;
  fprintf(stderr, "bfblas: %s\n", bfblas_status_string(status));
  exit(1);
}

static void fill(float* values, int count, double limit) {
  for (int i = 0; i < count; i++) values[i] = (float)(limit * (2 * drand48() - 1));
}

static void run_bfblas(float* y) {
  /* Once, when the model is loaded. */
  bfblas_weights *packed_up, *packed_down;
  check(bfblas_pack(&packed_up, BFBLAS_F32, up, HIDDEN, WIDTH, WIDTH, 1));
  check(bfblas_pack(&packed_down, BFBLAS_F32, down, WIDTH, HIDDEN, HIDDEN, 1));

  /* For every batch. The hidden layer stays in bf16. */
  static bfblas_bf16 hidden[TOKENS * HIDDEN];
  check(bfblas_linear(packed_up, TOKENS, BFBLAS_F32, x, WIDTH, up_bias, BFBLAS_GELU, BFBLAS_BF16, hidden, HIDDEN));
  check(bfblas_linear(packed_down, TOKENS, BFBLAS_BF16, hidden, HIDDEN, down_bias, BFBLAS_IDENTITY, BFBLAS_F32, y,
                      WIDTH));

  bfblas_free(packed_up);
  bfblas_free(packed_down);
}

static void linear_fp32(const float* in, const float* weights, const float* bias, int n, int k, float* out) {
  for (int i = 0; i < TOKENS; i++) {
    for (int j = 0; j < n; j++) {
      float sum = bias[j];
      for (int l = 0; l < k; l++) sum += in[i * k + l] * weights[j * k + l];
      out[i * n + j] = sum;
    }
  }
}

static void run_fp32(float* y) {
  static float hidden[TOKENS * HIDDEN];
  linear_fp32(x, up, up_bias, HIDDEN, WIDTH, hidden);
  for (int i = 0; i < TOKENS * HIDDEN; i++) hidden[i] *= 0.5f * (1 + erff(hidden[i] / sqrtf(2)));
  linear_fp32(hidden, down, down_bias, WIDTH, HIDDEN, y);
}

int main(void) {
  fill(up, HIDDEN * WIDTH, sqrt(3.0 / WIDTH));
  fill(down, WIDTH * HIDDEN, sqrt(3.0 / HIDDEN));
  fill(up_bias, HIDDEN, 0.5);
  fill(down_bias, WIDTH, 0.5);
  fill(x, TOKENS * WIDTH, 2);

  static float y[TOKENS * WIDTH], expected[TOKENS * WIDTH];
  run_bfblas(y);
  run_fp32(expected);

  double error = 0, norm = 0;
  for (int i = 0; i < TOKENS * WIDTH; i++) {
    error = hypot(error, y[i] - expected[i]);
    norm = hypot(norm, expected[i]);
  }
  printf("%d tokens on %s: relative error against fp32 is %.2g\n", TOKENS, bfblas_get_backend(), error / norm);

  /* Four operands are rounded to bf16 on the way, by about 2^-9 each. */
  return error <= 0x1p-7 * norm ? 0 : 1;
}
