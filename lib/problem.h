// What every routine is reduced to: layouts and transposes have become strides.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/backend.h"

namespace bfblas {

enum class Storage : std::uint8_t {
  kBf16,
  kF32,      // only A, and only along K; it is rounded to bf16 on its way to the kernel
  kWeights,  // only B; the data is a Weights, which lies along K if its panels are single lines
};

// A or B as lines of K values, as in Lines. Strides count elements.
struct Operand {
  const void* data;
  Index line_stride, k_stride;
  Storage storage = Storage::kBf16;
};

// out = A * B, m by n, with K values in each line of A and B.
struct Problem {
  Index m, n, k;
  Operand a, b;
  Output out;
};

inline bool lies_along(const Operand& operand) { return operand.k_stride == 1; }

// For Storage::kBf16.
inline Lines lines_at(const Operand& operand, Index line, Index k) {
  return {static_cast<const bf16*>(operand.data) + line * operand.line_stride + k * operand.k_stride,
          operand.line_stride, operand.k_stride};
}

// Null unless it is Storage::kWeights.
inline const Weights* weights_of(const Operand& operand) {
  return operand.storage == Storage::kWeights ? static_cast<const Weights*>(operand.data) : nullptr;
}

// The layouts' sizes are powers of two, and a small product would feel a division.
inline Index divide(Index value, int unit) { return value >> std::countr_zero(static_cast<unsigned>(unit)); }
inline Index pad(Index value, int unit) { return (value + unit - 1) & -Index{unit}; }

inline Index bytes_of(const Weights& weights, Index values) { return weights.compressed ? values * 3 / 2 : values * 2; }

// `line` starts a panel, and `k` a chunk.
inline const char* weights_at(const Weights& weights, Index line, Index k) {
  return weights.data + divide(line, weights.nr) * weights.stride + bytes_of(weights, k * weights.nr);
}

inline bool has_products(const Problem& problem) {
  return problem.m > 0 && problem.n > 0 && problem.k > 0 && problem.out.alpha != 0;
}

inline bool writes_output(const Problem& problem) {
  return has_products(problem) || (problem.m > 0 && problem.n > 0 && problem.out.beta != 1);
}

// A bias and an activation come only with weights.
inline bool can_transpose(const Problem& problem) {
  return problem.a.storage == Storage::kBf16 && problem.b.storage == Storage::kBf16 &&
         problem.out.triangle == Triangle::kWhole;
}

// The same product with A and B exchanged.
inline Problem transposed(Problem problem) {
  std::swap(problem.m, problem.n);
  std::swap(problem.a, problem.b);
  std::swap(problem.out.row_stride, problem.out.column_stride);
  return problem;
}

struct Range {
  Index first, end;
  Index size() const { return end - first; }
};

// The i-th of `count` near-equal shares of [0, total).
inline Range share_of(Index total, Index i, Index count) {
  const auto start = [&](Index at) { return total / count * at + total % count * at / count; };
  return {start(i), start(i + 1)};
}

// A range in steps of `size`, the last of which may be shorter: for (const Range block : Steps{range, size}).
struct Steps {
  Range rest;
  Index size;

  Range operator*() const { return {rest.first, std::min(rest.first + size, rest.end)}; }
  void operator++() { rest.first += size; }
  bool operator!=(std::nullptr_t) const { return rest.first < rest.end; }
  Steps begin() const { return *this; }
  static std::nullptr_t end() { return nullptr; }
};

// Some rows, columns and values of K of a problem: what one thread computes, or one block of that.
struct Region {
  Range rows, columns, k;
};

}  // namespace bfblas
