// Products small enough to pack on the stack: one block, with no plan, scratch or threads.
#pragma once

#include "lib/problem.h"

namespace bfblas {

constexpr Index kTinySide = 64;

inline bool is_tiny(const Problem& problem, const Backend& backend) {
  const auto& [m, n, k, a, b, out, a_floats, weights_stride] = problem;
  if (m > kTinySide || n > kTinySide || k * backend.layout.element_bytes > 2 * kTinySide) return false;
  // Close to a matrix times a vector, the dot form repays the planning.
  const bool thin = (m <= 2 || n <= 2) && (m + n) * k > 1024;
  return !thin && weights_stride == 0;
}

// Needs has_products(problem).
void multiply_tiny(const Problem& problem, const Backend& backend);

}  // namespace bfblas
