// Products small enough to pack on the stack: one block, with no plan, scratch or threads.
#pragma once

#include "lib/problem.h"

namespace bfblas {

constexpr Index kTinySide = 64;

inline bool is_tiny(const Problem& problem, const Backend& backend) {
  return problem.m <= kTinySide && problem.n <= kTinySide &&
         problem.k * backend.layout.element_bytes <= 2 * kTinySide && problem.weights_stride == 0;
}

// Needs has_products(problem).
void multiply_tiny(const Problem& problem, const Backend& backend);

}  // namespace bfblas
