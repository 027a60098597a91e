// Denormals, and the exceptions that a call may raise.
#include <cfenv>
#include <cmath>
#include <limits>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr uint16_t kOne = 0x3f80;

// The exact bf16 of a power of two, denormal or not.
uint16_t power(int exponent) { return std::bit_cast<uint32_t>(std::ldexp(1.F, exponent)) >> 16; }

TEST_P(Results, ScalingKeepsDenormals) {
  for (const int n : {1, 7, 100}) {
    std::vector<uint16_t> x(n, power(-130));
    cblas_bscal(n, power(20), x.data(), 1);
    EXPECT_EQ(x, std::vector(n, power(-110)));
    cblas_bscal(n, power(-20), x.data(), 1);
    EXPECT_EQ(x, std::vector(n, power(-130)));

    const std::vector<uint16_t> a(n, power(-50)), b(n, power(-60));
    std::vector<uint16_t> c(n * n, power(-130));
    cblas_bgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, 1, power(-20), a.data(), 1, b.data(), n, kOne,
                c.data(), n);
    EXPECT_EQ(c, std::vector(n * n, power(-129)));
    cblas_bgemv(CblasRowMajor, CblasNoTrans, n, 1, power(-20), a.data(), 1, b.data(), 1, 0, x.data(), -1);
    EXPECT_EQ(x, std::vector(n, power(-130)));
  }
}

[[gnu::noinline]] void leave_signalling_nans_on_the_stack() {
  volatile uint32_t litter[12 << 10];
  for (auto& word : litter) word = 0x7fa07fa0;
}

// Every element is positive, so no real operation is invalid. One on an idle lane, such as 0 * infinity, would be.
TEST_P(Results, IdleLanesRaiseNoException) {
  bfblas_set_num_threads(1);
  constexpr int kLongest = 150;
  const std::vector<uint16_t> ones(kLongest * kLongest, kOne), infinities(ones.size(), round_to_bf16(kInfinity));
  std::vector<float> c(ones.size());
  std::vector<uint16_t> rounded(ones.size());
  for (int repeat = 0; repeat < (has_budget() ? 300 : 3000); ++repeat) {
    const auto size = [&] {
      return static_cast<int>(draw_(1, pick(draw_, {4, 12, 40, has_budget() ? 70 : kLongest})));
    };
    const int m = size(), n = size(), k = size(), infinite = static_cast<int>(draw_(0, 4));
    const auto transa = pick(draw_, {CblasNoTrans, CblasTrans}), transb = pick(draw_, {CblasNoTrans, CblasTrans});
    const uint16_t* a = infinite == 1 ? infinities.data() : ones.data();
    const uint16_t* b = infinite == 2 ? infinities.data() : ones.data();
    const float alpha = infinite == 3 ? kInfinity : 2, beta = infinite == 4 ? kInfinity : pick(draw_, {0.F, 1.F, 3.F});
    const uint16_t short_alpha = round_to_bf16(alpha), short_beta = round_to_bf16(beta);
    std::fill_n(c.begin(), kLongest * std::max(m, n), 1);
    std::fill_n(rounded.begin(), kLongest * m, kOne);
    leave_signalling_nans_on_the_stack();
    std::feclearexcept(FE_ALL_EXCEPT);
    cblas_sbgemm(CblasRowMajor, transa, transb, m, n, k, alpha, a, kLongest, b, kLongest, beta, c.data(), kLongest);
    cblas_sbgemmt(CblasRowMajor, CblasUpper, transa, transb, n, k, alpha, a, kLongest, b, kLongest, beta, c.data(),
                  kLongest);
    cblas_bgemm(CblasRowMajor, transa, transb, m, n, k, short_alpha, a, kLongest, b, kLongest, short_beta,
                rounded.data(), kLongest);
    cblas_bscal(n, short_alpha, rounded.data(), 1);
    bfblas_weights* weights = nullptr;
    bfblas_pack(&weights, BFBLAS_BF16, b, n, k, k, 1);
    bfblas_linear(weights, m, BFBLAS_BF16, a, k, nullptr, BFBLAS_SILU, BFBLAS_F32, c.data(), n);
    bfblas_free(weights);
    ASSERT_EQ(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW), 0)
        << m << 'x' << n << 'x' << k << ' ' << transa << ' ' << transb << ", infinite operand " << infinite;
  }
  bfblas_set_num_threads(0);
}

}  // namespace
}  // namespace bfblas::test
