// A library whose behaviour is known exactly, for testing the benchmarks: row-major, no transposes, beta 0.
// It reads all of B once for each row of A. With PLAIN_GEMM_WRONG set, it leaves out the last term of every sum.
#include <bit>
#include <cstdint>
#include <cstdlib>

namespace {

constexpr int kNoTranspose = 111;
const int kSkippedTerms = std::getenv("PLAIN_GEMM_WRONG") != nullptr ? 1 : 0;

float widen(uint16_t value) { return std::bit_cast<float>(uint32_t{value} << 16); }

}  // namespace

extern "C" void cblas_sbgemm(int /*order*/, int transa, int /*transb*/, int m, int n, int k, float /*alpha*/,
                             const uint16_t* a, int lda, const uint16_t* b, int ldb, float /*beta*/, float* c,
                             int ldc) {
  if (transa != kNoTranspose) std::abort();
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) c[i * ldc + j] = 0;
    for (int l = 0; l < k - kSkippedTerms; ++l) {
      for (int j = 0; j < n; ++j) c[i * ldc + j] += widen(a[i * lda + l]) * widen(b[l * ldb + j]);
    }
  }
}
