// A library whose behaviour is known exactly, for testing the benchmarks. It reads all of B once for each row of A,
// and crashes on column-major operands. With PLAIN_GEMM_WRONG set, it leaves out the last term of every sum. With
// PLAIN_GEMM_CLIFF set, it idles whenever k is 13.
#include <bit>
#include <cstdint>
#include <cstdlib>

namespace {

constexpr int kRowMajor = 101, kNoTranspose = 111;
const int kSkippedTerms = std::getenv("PLAIN_GEMM_WRONG") != nullptr ? 1 : 0;
const bool kHasCliff = std::getenv("PLAIN_GEMM_CLIFF") != nullptr;

float widen(uint16_t value) { return std::bit_cast<float>(uint32_t{value} << 16); }
float widen(float value) { return value; }

template <class T>
float element(const T* matrix, int transpose, int ld, int row, int column) {
  return widen(matrix[transpose == kNoTranspose ? row * ld + column : column * ld + row]);
}

template <class T>
void gemm(int order, int transa, int transb, int m, int n, int k, float alpha, const T* a, int lda, const T* b, int ldb,
          float beta, float* c, int ldc) {
  if (order != kRowMajor) std::abort();
  for (int idle = kHasCliff && k == 13 ? 50000 : 0; idle > 0; --idle) asm volatile("");
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) c[i * ldc + j] *= beta;
    for (int l = 0; l < k - kSkippedTerms; ++l) {
      const float scale = alpha * element(a, transa, lda, i, l);
      for (int j = 0; j < n; ++j) c[i * ldc + j] += scale * element(b, transb, ldb, l, j);
    }
  }
}

}  // namespace

extern "C" void cblas_sbgemm(int order, int transa, int transb, int m, int n, int k, float alpha, const uint16_t* a,
                             int lda, const uint16_t* b, int ldb, float beta, float* c, int ldc) {
  gemm(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

extern "C" void cblas_sgemm(int order, int transa, int transb, int m, int n, int k, float alpha, const float* a,
                            int lda, const float* b, int ldb, float beta, float* c, int ldc) {
  gemm(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
