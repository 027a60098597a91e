// Compressed weights: the same bits as plain ones, in less memory, and every value comes back.
#include "lib/weights.h"

#include <cmath>
#include <memory>
#include <numeric>
#include <random>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

using Handle = std::unique_ptr<bfblas_weights, decltype(&bfblas_free)>;

enum class Kind { kTrained, kHalfZeros, kZeros, kNegative, kClusteredOutliers, kScaledRows, kRandomBits, kEveryValue };

std::vector<uint16_t> weights_like(Kind kind, int64_t n, int64_t k) {
  std::mt19937 random(n + k);
  // Trained weights are bell-shaped, with heavier tails than a normal distribution.
  std::student_t_distribution<float> bell(8);
  std::vector<float> pool(std::min<int64_t>(n * k, 50'021));
  for (float& value : pool) value = 0.02F * bell(random);
  std::vector<uint16_t> w(n * k);
  for (int64_t at = 0; at < n * k; ++at) {
    const uint16_t trained = std::bit_cast<uint32_t>(pool[at % pool.size()]) >> 16;
    switch (kind) {
      case Kind::kTrained:
        w[at] = trained;
        break;
      case Kind::kHalfZeros:
        w[at] = random() % 2 == 0 ? 0 : trained;
        break;
      case Kind::kZeros:
        w[at] = 0;
        break;
      case Kind::kNegative:
        w[at] = trained | 0x8000;
        break;
      case Kind::kClusteredOutliers:
        w[at] = at >= n * k - n * k / 1000 ? random() % 0x7000 : trained;
        break;
      case Kind::kScaledRows:
        w[at] = trained + (at / k % 40 << 7);
        break;
      case Kind::kRandomBits:
        w[at] = random();
        break;
      case Kind::kEveryValue:
        w[at] = at;
        break;
    }
  }
  return w;
}

Handle pack(const std::vector<uint16_t>& w, int64_t n, int64_t k, Compression compression) {
  settings().compression = compression;
  bfblas_weights* weights = nullptr;
  EXPECT_EQ(bfblas_pack(&weights, BFBLAS_BF16, w.data(), n, k, k, 1), BFBLAS_SUCCESS);
  return {weights, bfblas_free};
}

bool is_compressed(const Handle& weights) {
  return weights->parts[0].weights.compressed || weights->parts[1].weights.compressed;
}

// Which NaN comes out of two depends on the order of an instruction's operands.
std::vector<uint32_t> apply(const Handle& weights, int64_t m, const std::vector<uint16_t>& x) {
  std::vector<uint32_t> y(m * weights->n);
  EXPECT_EQ(bfblas_linear(weights.get(), m, BFBLAS_BF16, x.data(), weights->k, nullptr, BFBLAS_IDENTITY, BFBLAS_F32,
                          y.data(), weights->n),
            BFBLAS_SUCCESS);
  for (uint32_t& bits : y) bits = std::isnan(std::bit_cast<float>(bits)) ? 0x7fc00000 : bits;
  return y;
}

std::vector<uint16_t> unpacked(const Handle& weights) {
  std::vector<uint16_t> w(weights->n * weights->k);
  EXPECT_EQ(bfblas_unpack(weights.get(), weights->n, nullptr, BFBLAS_BF16, w.data(), weights->k), BFBLAS_SUCCESS);
  return w;
}

TEST_P(Results, CompressionChangesNoBitForAnyBatchOrThreadCount) {
  int compressed = 0;
  for (int repeat = 0; repeat < (has_budget() ? 16 : 160); ++repeat) {
    const auto kind = static_cast<Kind>(repeat % 8);
    const int64_t n = draw_(1, pick(draw_, {20, has_budget() ? 70 : 300}));
    const int64_t k = pick(draw_, {draw_(56, 64), draw_(64, 300), has_budget() ? 1100 : draw_(300, 4500)});
    const int64_t most_rows = has_budget() ? 26 : 70;
    const auto w = weights_like(kind, n, k), x = weights_like(Kind::kTrained, most_rows, k);
    const auto expected = apply(pack(w, n, k, Compression::kNever), most_rows, x);
    settings().eager_threads = repeat % 3 == 0;
    const Handle weights = pack(w, n, k, Compression::kAtAnySize);
    compressed += is_compressed(weights);
    ASSERT_EQ(unpacked(weights), w) << n << 'x' << k << " of kind " << repeat % 8;
    for (const int64_t m : {int64_t{1}, draw_(2, 4), draw_(5, 17), most_rows}) {
      const auto y = apply(weights, m, x);
      ASSERT_TRUE(std::equal(y.begin(), y.end(), expected.begin()))
          << m << 'x' << n << 'x' << k << " of kind " << repeat % 8;
    }
  }
  EXPECT_GE(compressed, has_budget() ? 4 : 60);
}

// Sparse enough among zeros, all 65,536 values are outliers of a matrix that is compressed.
TEST_P(Results, EveryValueSurvivesAsAnOutlier) {
  constexpr int64_t kSpacing = 419, kDepth = 1024;
  const int64_t step = has_budget() ? 127 : 1, n = ceil_div(65536 / step * kSpacing + 1, kDepth);
  std::vector<uint16_t> w(n * kDepth);
  for (int64_t value = 0; value < 65536; value += step) w[value / step * kSpacing] = value;
  const Handle weights = pack(w, n, kDepth, Compression::kWhereItPays);
  EXPECT_TRUE(is_compressed(weights));
  EXPECT_TRUE(unpacked(weights) == w);
  const auto x = weights_like(Kind::kTrained, 1, kDepth);
  EXPECT_TRUE(apply(weights, 1, x) == apply(pack(w, n, kDepth, Compression::kNever), 1, x));
}

TEST_P(Results, WeightsTakeLittleMoreThanTheirBits) {
  for (const auto& [n, k] :
       {std::pair<int64_t, int64_t>{384, 384}, {1, 200'001}, {10, 16384}, {41, 4096}, {2001, 64}, {257, 1001}}) {
    const auto bytes_each = [&, n = n, k = k](Kind kind) {
      return static_cast<double>(
                 bfblas_weights_bytes(pack(weights_like(kind, n, k), n, k, Compression::kWhereItPays).get())) /
             (n * k);
    };
    EXPECT_LE(bytes_each(Kind::kTrained), 1.55) << n << 'x' << k;
    EXPECT_LE(bytes_each(Kind::kRandomBits), 2.06) << n << 'x' << k;
  }
  EXPECT_EQ(bfblas_weights_bytes(nullptr), 0);
}

TEST_P(Results, UnpackReadsChosenRowsAsEitherType) {
  constexpr int64_t kN = 259, kK = 300, kLd = kK + 2;
  for (const Kind kind : {Kind::kTrained, Kind::kEveryValue}) {
    const auto w = weights_like(kind, kN, kK);
    const Handle weights = pack(w, kN, kK, Compression::kWhereItPays);
    const std::vector<int64_t> rows = {258, 0, 17, 17, 108, 256};
    std::vector<uint32_t> out(rows.size() * kLd, 7);
    ASSERT_EQ(bfblas_unpack(weights.get(), std::ssize(rows), rows.data(), BFBLAS_F32, out.data(), kLd), BFBLAS_SUCCESS);
    for (size_t at = 0; at < out.size(); ++at) {
      ASSERT_EQ(out[at], at % kLd < kK ? uint32_t{w[rows[at / kLd] * kK + at % kLd]} << 16 : 7) << at;
    }
  }
}

TEST_P(Results, UnpackRefusesBadArgumentsAndWritesNothing) {
  const Handle weights = pack(weights_like(Kind::kTrained, 3, 2), 3, 2, Compression::kWhereItPays);
  std::vector<float> out(8, -7);
  const auto status = [&](int64_t count, const std::vector<int64_t>& rows, int type = BFBLAS_F32, int64_t ldo = 2) {
    return bfblas_unpack(weights.get(), count, rows.empty() ? nullptr : rows.data(), static_cast<bfblas_type>(type),
                         out.data(), ldo);
  };
  EXPECT_EQ(status(2, {0, 3}), BFBLAS_BAD_ROW);
  EXPECT_EQ(status(2, {0, -1}), BFBLAS_BAD_ROW);
  EXPECT_EQ(status(4, {}), BFBLAS_BAD_ROW);
  EXPECT_EQ(status(-1, {}), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status(2, {}, BFBLAS_F32, INT64_MAX), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status(1, {}, 2), BFBLAS_BAD_TYPE);
  EXPECT_EQ(status(1, {}, BFBLAS_F32, 1), BFBLAS_BAD_STRIDE);
  EXPECT_EQ(status(0, {}), BFBLAS_SUCCESS);
  EXPECT_EQ(bfblas_unpack(nullptr, 1, nullptr, BFBLAS_F32, out.data(), 2), BFBLAS_NULL_POINTER);
  EXPECT_EQ(bfblas_unpack(weights.get(), 1, nullptr, BFBLAS_F32, nullptr, 2), BFBLAS_NULL_POINTER);
  EXPECT_EQ(out, std::vector<float>(8, -7));
}

}  // namespace
}  // namespace bfblas::test
