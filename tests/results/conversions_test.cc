// Rounding, on every bf16 value and every tie.
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

constexpr uint32_t kBf16Values = 65536;
constexpr uint16_t kSign = 0x8000;
constexpr uint16_t kQuietNan = 0x7fc0;

std::vector<uint16_t> every_bf16() {
  std::vector<uint16_t> values(kBf16Values);
  for (uint32_t bits = 0; bits < kBf16Values; ++bits) values[bits] = bits;
  return values;
}

bool is_denormal(uint16_t bits) { return (bits & 0x7f80) == 0; }

// A NaN may have any payload, but must be quiet.
bool is_rounded(uint16_t got, double exact) {
  return std::isnan(exact) ? (got & kQuietNan) == kQuietNan : got == round_to_bf16(exact);
}

// Converts with unit increments in every rounding mode, and again backwards, which takes the strided path.
template <class In, class Out, class Check>
void expect_converted(void (*convert)(int, const In*, int, Out*, int), const std::vector<In>& in, const Check& check) {
  const int n = static_cast<int>(in.size());
  for (const auto& [increment, mode] :
       {std::pair{1, FE_TONEAREST}, {1, FE_UPWARD}, {1, FE_DOWNWARD}, {1, FE_TOWARDZERO}, {-1, FE_TONEAREST}}) {
    std::vector<Out> out(n);
    std::fesetround(mode);
    convert(n, in.data(), 1, out.data(), increment);
    std::fesetround(FE_TONEAREST);
    for (int i = 0; i < n; ++i) {
      const Out got = out[increment == 1 ? i : n - 1 - i];
      if (!check(got, in[i])) {
        FAIL() << (std::ostringstream() << std::hexfloat << std::hex << in[i] << " gave " << got).str();
      }
    }
  }
}

TEST_P(Results, EveryBf16WidensExactly) {
  const auto expected = [](uint16_t bits) {
    if (std::isnan(widen(bits))) return widen(bits | kQuietNan);
    return widen(is_denormal(bits) ? bits & kSign : bits);
  };
  expect_converted(cblas_sbf16tos, every_bf16(), [&](float got, uint16_t bits) {
    return std::bit_cast<uint32_t>(got) == std::bit_cast<uint32_t>(expected(bits));
  });
  expect_converted(cblas_dbf16tod, every_bf16(), [&](double got, uint16_t bits) {
    return std::bit_cast<uint64_t>(got) == std::bit_cast<uint64_t>(double{expected(bits)});
  });
}

TEST_P(Results, FloatsRoundAtEveryValueAndTie) {
  std::vector<float> in;
  for (uint32_t high = 0; high < kBf16Values; ++high) {
    for (const uint32_t low : {0, 1, 0x7fff, 0x8000, 0x8001, 0xffff}) {
      in.push_back(std::bit_cast<float>(high << 16 | low));
    }
  }
  expect_converted(cblas_sbstobf16, in, is_rounded);
}

TEST_P(Results, DoublesRoundOnceAtEveryValueAndTie) {
  using Limits = std::numeric_limits<double>;
  // The last is a NaN whose payload is all below the bits that a float keeps.
  std::vector<double> in{Limits::max(),
                         Limits::lowest(),
                         Limits::min(),
                         -Limits::denorm_min(),
                         0x1p128,
                         -0x1p-150,
                         std::bit_cast<double>(0x7ff0000000000001)};
  for (uint32_t high = 0; high < kBf16Values; ++high) {
    const double tie = std::bit_cast<float>(high << 16 | 0x8000);
    // The neighbours of the tie are too close to it for a float to tell them apart.
    in.insert(in.end(), {widen(high), tie, tie * (1 - 0x1p-52), tie * (1 + 0x1p-52), tie * (1 + 0x1p-24)});
  }
  expect_converted(cblas_sbdtobf16, in, is_rounded);
}

TEST_P(Results, ScalRoundsEveryProductOnce) {
  for (const double alpha : {0.0, 1.5, -1.0078125}) {
    std::vector<uint16_t> x = every_bf16();
    cblas_bscal(kBf16Values, round_to_bf16(alpha), x.data(), 1);
    for (uint32_t bits = 0; bits < kBf16Values; ++bits) {
      const double product = alpha * widen(bits);
      const bool is_right = std::isnan(product)
                                ? is_rounded(x[bits], product)
                                : x[bits] == std::bit_cast<uint32_t>(static_cast<float>(nearest_result(product))) >> 16;
      if (!is_right) FAIL() << alpha << " times " << bits << " gave " << x[bits];
    }
  }
}

}  // namespace
}  // namespace bfblas::test
