// Packed weights and linear layers.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <set>
#include <thread>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"
#include "tests/support/workers.h"

namespace bfblas::test {
namespace {

using Weights = std::unique_ptr<bfblas_weights, decltype(&bfblas_free)>;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr std::array kActivations{BFBLAS_IDENTITY, BFBLAS_RELU, BFBLAS_GELU, BFBLAS_SILU};

Weights pack(const std::vector<float>& w, int64_t n, int64_t k) {
  bfblas_weights* weights = nullptr;
  EXPECT_EQ(bfblas_pack(&weights, BFBLAS_F32, w.data(), n, k, k, 1), BFBLAS_SUCCESS);
  return {weights, bfblas_free};
}

std::vector<float> reals(int64_t count, const Draw& draw) {
  std::vector<float> values(count);
  for (float& value : values) value = std::ldexp(draw(-1000, 1000), -draw(9, 16));
  return values;
}

// A layer with random weights, and rows to send through it.
class Layer {
 public:
  Layer(int64_t rows, int64_t n, int64_t k, bfblas_activation activation, const Draw& draw)
      : n_(n), k_(k), activation_(activation), x_(reals(rows * k, draw)), bias_(reals(n, draw)) {
    std::vector<float> w = reals(n * k, draw);
    weights_ = pack(w, n, k);
    // The handle must not depend on the caller's copy.
    std::ranges::fill(w, NAN);
    whole_ = apply(0, rows);
  }

  // Whether m rows, sent alone, get the bits that they got among all the rows.
  bool is_invariant(int64_t first, int64_t m) const {
    return std::equal(whole_.data() + first * n_, whole_.data() + (first + m) * n_, apply(first, m).data());
  }

 private:
  std::vector<uint32_t> apply(int64_t first, int64_t m) const {
    std::vector<uint32_t> y(m * n_);
    EXPECT_EQ(bfblas_linear(weights_.get(), m, BFBLAS_F32, &x_[first * k_], k_, bias_.data(), activation_, BFBLAS_F32,
                            y.data(), n_),
              BFBLAS_SUCCESS);
    return y;
  }

  int64_t n_;
  int64_t k_;
  bfblas_activation activation_;
  std::vector<float> x_;
  std::vector<float> bias_;
  Weights weights_{nullptr, bfblas_free};
  std::vector<uint32_t> whole_;
};

TEST_P(Results, LinearOfEverySize) {
  for (int64_t size = 0; size <= 135; ++size) {
    for (const Values values : {Values::kSmallIntegers, Values::kReals, Values::kNonFinite}) {
      add(kLinear, {size, tile_edge(), tile_edge()}, values);
      add(kLinear, {tile_edge(), size, tile_edge()}, values);
      add(kLinear, {tile_edge(), tile_edge(), size}, values);
    }
  }
  sweep();
}

TEST_P(Results, LinearOfSeveralBlocks) {
  for (const int64_t m : {1, 2, 5, 13, 32, 70}) {
    for (const Values values : {Values::kSmallIntegers, Values::kReals}) {
      add(kLinear, {m, draw_(1, 70), pick(draw_, {1025, 2048, 4099, 11008})}, values);
      add(kLinear, {m, draw_(1000, 4500), tile_edge()}, values);
    }
  }
  add(kLinear, {530, 600, 1100});
  sweep();
}

TEST_P(Results, PackTakesZeroStrides) {
  for (const int64_t padding : {0, 1}) {
    for (int repeat = 0; repeat < 8; ++repeat) add(kLinear, {3, tile_edge(), tile_edge()}).b = {padding, 0};
  }
  sweep();
}

// With zero weights the bias is the activation's argument, so that any float can be tried.
TEST_P(Results, ActivationsAreWithinTheirBounds) {
  std::vector<float> arguments{std::numeric_limits<float>::max(), std::numeric_limits<float>::lowest()};
  for (uint32_t bits = 0; bits < 65536; bits += has_budget() ? 16 : 1) {
    if (std::fpclassify(widen(bits)) != FP_SUBNORMAL) arguments.push_back(widen(bits));
    arguments.push_back(bits * (40.F / 65536) - 20);
  }
  const auto n = std::ssize(arguments);
  const Weights weights = pack(std::vector<float>(n), n, 1);
  const float x = 1;
  for (const bfblas_activation activation : kActivations) {
    std::vector<float> y(n);
    std::vector<uint16_t> rounded(n);
    for (const auto& [type, out] :
         {std::pair<bfblas_type, void*>{BFBLAS_F32, y.data()}, {BFBLAS_BF16, rounded.data()}}) {
      ASSERT_EQ(bfblas_linear(weights.get(), 1, BFBLAS_F32, &x, 1, arguments.data(), activation, type, out, n),
                BFBLAS_SUCCESS);
    }
    for (int64_t j = 0; j < n; ++j) {
      const double expected = activate(activation, arguments[j]);
      const bool is_right =
          std::isnan(expected)
              ? std::isnan(y[j]) && std::isnan(widen(rounded[j]))
              : widen(rounded[j]) == nearest_result(y[j]) &&
                    (y[j] == expected || std::abs(y[j] - expected) <= activation_error(activation, arguments[j]));
      ASSERT_TRUE(is_right) << "activation " << activation << " of " << arguments[j] << " gave " << y[j] << " and "
                            << widen(rounded[j]) << ", not " << expected;
    }
  }
}

TEST_P(Results, LinearRowsDoNotDependOnTheBatchSize) {
  constexpr int64_t kRows = 300;
  const Layer small(kRows, 19, 21, BFBLAS_GELU, draw_);
  for (int64_t m = 1; m <= kRows; ++m) ASSERT_TRUE(small.is_invariant(draw_(0, kRows - m), m)) << m;
  if (has_budget()) return;
  // Several blocks of K, and an edge in N.
  const Layer deep(kRows, 70, 1101, BFBLAS_IDENTITY, draw_);
  for (int64_t m = 1; m <= kRows; ++m) ASSERT_TRUE(deep.is_invariant(draw_(0, kRows - m), m)) << m;
}

TEST_P(Results, LinearRowsDoNotDependOnTheirPositionOrTheThreads) {
  Workers workers;
  const int64_t scale = has_budget() ? 1 : 4;
  // A wide layer, and one deep enough to tempt a split of K.
  for (const auto& [n, k] : {std::pair{150 * scale, 70 * scale}, {5, 2500 * scale}}) {
    constexpr int64_t kRows = 37;
    const Layer layer(kRows, n, k, BFBLAS_SILU, draw_);
    settings().eager_threads = true;
    for (const int threads : {1, 2, 5, Workers::kMost}) {
      workers.run(threads, [&] {
        for (const int64_t m : {1, 2, 3, 7, 17, 35}) {
          EXPECT_TRUE(layer.is_invariant(draw_(0, kRows - m), m)) << m << " rows on " << threads << " threads";
        }
      });
    }
  }
}

TEST_P(Results, OneHandleServesManyThreads) {
  settings().eager_threads = true;
  const Layer layer(24, 70, 50, BFBLAS_RELU, draw_);
  std::vector<std::jthread> callers;
  for (int64_t m = 1; m <= 16; ++m) {
    callers.emplace_back([&layer, m] {
      for (int64_t first = 0; first < 8; ++first) EXPECT_TRUE(layer.is_invariant(first, m));
    });
  }
}

TEST_P(Results, PackRefusesBadArguments) {
  const std::vector<float> w(6);
  const Weights earlier = pack(w, 2, 3);
  bfblas_weights* out = earlier.get();
  const auto status = [&](int type, const void* data, int64_t n, int64_t k, int64_t n_stride, int64_t k_stride) {
    return bfblas_pack(&out, static_cast<bfblas_type>(type), data, n, k, n_stride, k_stride);
  };
  EXPECT_EQ(bfblas_pack(nullptr, BFBLAS_F32, w.data(), 2, 3, 3, 1), BFBLAS_NULL_POINTER);
  EXPECT_EQ(status(BFBLAS_F32, nullptr, 2, 3, 3, 1), BFBLAS_NULL_POINTER);
  for (const int type : {-1, 2}) EXPECT_EQ(status(type, w.data(), 2, 3, 3, 1), BFBLAS_BAD_TYPE);
  for (const int64_t size : {int64_t{-1}, -kLargest - 1, kLargest, int64_t{1} << 62}) {
    EXPECT_EQ(status(BFBLAS_F32, w.data(), size, 3, 0, 1), BFBLAS_BAD_SIZE) << size;
    EXPECT_EQ(status(BFBLAS_F32, w.data(), 2, size, 3, 0), BFBLAS_BAD_SIZE) << size;
  }
  EXPECT_EQ(status(BFBLAS_F32, w.data(), int64_t{1} << 32, int64_t{1} << 32, 0, 0), BFBLAS_BAD_SIZE);
  for (const int64_t stride : {-kLargest - 1, kLargest, int64_t{1} << 62}) {
    EXPECT_NE(status(BFBLAS_F32, w.data(), 2, 3, stride, 1), BFBLAS_SUCCESS) << stride;
    EXPECT_NE(status(BFBLAS_F32, w.data(), 2, 3, 3, stride), BFBLAS_SUCCESS) << stride;
  }
  // Two petabytes.
  EXPECT_EQ(status(BFBLAS_F32, w.data(), 1 << 25, 1 << 25, 0, 0), BFBLAS_OUT_OF_MEMORY);
  EXPECT_EQ(out, earlier.get());
  bfblas_free(nullptr);
}

TEST_P(Results, LinearRefusesBadArguments) {
  const std::vector<float> x(6, 1);
  const Weights weights = pack(x, 2, 3);
  std::vector<float> y(4, -7);
  struct Arguments {
    bool has_weights = true;
    int64_t m = 2;
    int x_type = BFBLAS_F32;
    bool has_x = true;
    int64_t ldx = 3;
    int activation = BFBLAS_RELU;
    int y_type = BFBLAS_F32;
    bool has_y = true;
    int64_t ldy = 2;
  };
  const auto status = [&](const Arguments& given) {
    return bfblas_linear(given.has_weights ? weights.get() : nullptr, given.m, static_cast<bfblas_type>(given.x_type),
                         given.has_x ? x.data() : nullptr, given.ldx, nullptr,
                         static_cast<bfblas_activation>(given.activation), static_cast<bfblas_type>(given.y_type),
                         given.has_y ? y.data() : nullptr, given.ldy);
  };
  const std::vector<std::pair<bfblas_status, std::vector<Arguments>>> table{
      {BFBLAS_NULL_POINTER, {{.has_weights = false}, {.has_x = false}, {.has_y = false}}},
      {BFBLAS_BAD_TYPE, {{.x_type = -1}, {.x_type = 2}, {.y_type = -1}, {.y_type = 2}}},
      {BFBLAS_BAD_ACTIVATION, {{.activation = -1}, {.activation = 4}}},
      {BFBLAS_BAD_SIZE, {{.m = -1}, {.m = -kLargest - 1}, {.m = kLargest}, {.m = int64_t{1} << 62}}},
      {BFBLAS_BAD_STRIDE, {{.ldx = 2}, {.ldx = -3}, {.ldy = 1}, {.ldy = -kLargest - 1}}},
      {BFBLAS_SUCCESS, {{.m = 0}, {.m = 0, .has_x = false, .has_y = false}}}};
  for (const auto& [expected, calls] : table) {
    for (const Arguments& given : calls) EXPECT_EQ(status(given), expected) << "call " << &given - calls.data();
  }
  EXPECT_NE(status({.ldx = kLargest}), BFBLAS_SUCCESS);
  EXPECT_NE(status({.ldy = kLargest}), BFBLAS_SUCCESS);
  EXPECT_EQ(y, std::vector<float>(4, -7));
  EXPECT_EQ(status({}), BFBLAS_SUCCESS);
  EXPECT_EQ(y, std::vector<float>(4, 3));
}

TEST(Status, EachHasItsOwnText) {
  std::set<std::string> texts;
  for (int status = BFBLAS_SUCCESS; status <= BFBLAS_BAD_THREADING + 1; ++status) {
    EXPECT_TRUE(texts.insert(bfblas_status_string(static_cast<bfblas_status>(status))).second) << status;
  }
  EXPECT_FALSE(texts.contains(""));
  EXPECT_NE(bfblas_status_string(static_cast<bfblas_status>(-1)), nullptr);
}

}  // namespace
}  // namespace bfblas::test
