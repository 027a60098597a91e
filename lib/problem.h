// What every routine is reduced to: layouts and transposes have become strides.
#pragma once

#include <utility>

#include "kernels/backend.h"

namespace bfblas {

// out = A * B, m by n, with K values in each line of A and B.
struct Problem {
  Index m, n, k;
  Operand a, b;
  Output out;
  const float* a_floats = nullptr;  // if set, it stands in for a.data, and lies along K
  Index weights_stride = 0;         // if not 0, b.data is panels from pack_weights, this many bytes apart
};

inline bool lies_along(const Operand& operand) { return operand.k_stride == 1; }

inline Operand offset(const Operand& operand, Index line, Index k) {
  return {operand.data + line * operand.line_stride + k * operand.k_stride, operand.line_stride, operand.k_stride};
}

// Whether a tile can write its sums straight to the output.
inline bool is_plain(const Output& out) {
  return out.type == Type::kF32 && out.column_stride == 1 && !out.bias && out.activation == Activation::kIdentity &&
         out.triangle == Triangle::kWhole;
}

inline bool has_products(const Problem& problem) {
  return problem.m > 0 && problem.n > 0 && problem.k > 0 && problem.out.alpha != 0;
}

inline bool writes_output(const Problem& problem) {
  return has_products(problem) || (problem.m > 0 && problem.n > 0 && problem.out.beta != 1);
}

// The same product with A and B exchanged. Not for weights, a bias or a triangle.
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

// A part of a problem that one thread computes.
struct Region {
  Range rows, columns, k;
};

}  // namespace bfblas
