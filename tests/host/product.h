// A product with a known answer. Checking it costs little, and running it allocates nothing.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "bfblas.h"

namespace host {

struct Shape {
  int m, n, k;
};

inline constexpr Shape kTiny{16, 16, 16};
// Needs scratch.
inline constexpr Shape kSmall{96, 96, 96};
// Worth two threads even when the workers are asleep. A slow build uses the slowest backend, where less is enough.
inline constexpr Shape kLarge = BFBLAS_SLOWDOWN > 1 ? Shape{256, 256, 256} : Shape{640, 640, 640};

constexpr bfblas_bf16 truncated(float value) { return static_cast<bfblas_bf16>(std::bit_cast<uint32_t>(value) >> 16); }

// Row-major C = A * B + C, so that a block that runs twice shows as clearly as one that never runs.
class Product {
 public:
  explicit Product(Shape size)
      : shape(size),
        a(static_cast<size_t>(size.m) * size.k),
        b(static_cast<size_t>(size.k) * size.n),
        c(static_cast<size_t>(size.m) * size.n),
        answer_(kRowPeriod * size.n) {
    for (size_t at = 0; at < a.size(); ++at) a[at] = truncated(a_value(at / shape.k, at % shape.k));
    for (size_t at = 0; at < b.size(); ++at) b[at] = truncated(b_value(at / shape.n, at % shape.n));
    for (size_t i = 0; i < kRowPeriod; ++i) {
      std::array<float, kColumnPeriod> sums{};
      for (int l = 0; l < shape.k; ++l) {
        for (size_t j = 0; j < kColumnPeriod; ++j) sums[j] += a_value(i, l) * b_value(l, j);
      }
      for (int j = 0; j < shape.n; ++j) answer_[i * shape.n + j] = sums[j % kColumnPeriod] + kInitialC;
    }
    reset();
  }

  void reset() { std::ranges::fill(c, kInitialC); }

  [[nodiscard]] bool is_right() const {
    for (size_t i = 0; i < static_cast<size_t>(shape.m); ++i) {
      if (!std::ranges::equal(std::span(c).subspan(i * shape.n, shape.n),
                              std::span(answer_).subspan(i % kRowPeriod * shape.n, shape.n))) {
        return false;
      }
    }
    return true;
  }

  // A host that loads the library at run time passes the function that it looked up.
  [[nodiscard]] bool runs_right(decltype(&cblas_sbgemm) sbgemm = cblas_sbgemm) {
    reset();
    sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, shape.m, shape.n, shape.k, 1, a.data(), shape.k, b.data(),
           shape.n, 1, c.data(), shape.n);
    return is_right();
  }

  static constexpr float kInitialC = 3;
  Shape shape;
  std::vector<bfblas_bf16> a, b;
  std::vector<float> c;

 private:
  // Rows of A and columns of B repeat, with periods that divide no tile.
  static constexpr size_t kRowPeriod = 11, kColumnPeriod = 13;
  static float a_value(size_t i, size_t l) { return static_cast<float>((i + l) % kRowPeriod) - 4; }
  static float b_value(size_t l, size_t j) { return static_cast<float>((2 * l + j) % kColumnPeriod) - 5; }

  std::vector<float> answer_;
};

}  // namespace host
