/* Succeeds if the library keeps NaN, and leaves this program its denormals even after a threaded call. */
#include <bfblas.h>
#include <math.h>

#define SIDE 700

int main(void) {
  static bfblas_bf16 a[SIDE * SIDE];
  static float c[SIDE * SIDE];
  for (int side = 1; side <= SIDE; side += SIDE - 1) {
    c[0] = 0;
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, NAN, a, side, a, side, 0, c, side);
    if (!isnan(c[0])) return 1;
  }
  volatile float tiny = 0x1p-126F;
  return tiny / 2 > 0 ? 0 : 2;
}
