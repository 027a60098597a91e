// Products small enough to pack on the stack: one block, with no plan, scratch or threads.
#pragma once

#include "lib/problem.h"

namespace bfblas {

constexpr Index kTinySide = 64;

// False too for a product that has nothing to multiply.
inline bool is_tiny(const Problem& problem, const Backend& backend) {
  const auto sizes = static_cast<std::uint64_t>((problem.m - 1) | (problem.n - 1) | (problem.k - 1));
  return sizes < kTinySide && problem.k * backend.layout.element_bytes <= 2 * kTinySide && problem.out.alpha != 0 &&
         problem.weights_stride == 0;
}

namespace tiny {

// Up to this many rows or columns, a product is a few matrix-vector products.
constexpr Index kVectors = 2;

// The whole product, with both operands still as the caller has them.
[[gnu::always_inline]] inline void describe(const Problem& problem, Block& block) {
  block.m = problem.m;
  block.n = problem.n;
  block.k = problem.k;
  block.a = problem.a.data;
  block.a_stride = 2 * problem.a.line_stride;
  block.a_step = 2 * problem.a.k_stride;
  block.b = problem.b.data;
  block.b_stride = 2 * (lies_along(problem.b) ? problem.b.line_stride : problem.b.k_stride);
  block.c = static_cast<float*>(problem.out.data);
  block.ldc = problem.out.row_stride;
  block.alpha = problem.out.alpha;
  block.beta = problem.out.beta;
  block.finish = nullptr;
  block.prefetches = false;
}

void pack_and_multiply(Block& block, bool b_along, const Backend& backend);
void multiply_unusual(const Problem& original, const Backend& backend);

inline bool is_usual(const Problem& problem) { return is_plain(problem.out) && problem.n > kVectors; }

// Inlined, so that an entry point's arguments become a Block without first being stored as a Problem.
[[gnu::always_inline]] inline void multiply_usual(const Problem& problem, const Backend& backend) {
  Block block;
  describe(problem, block);
  const bool b_along = lies_along(problem.b);
  if (b_along || !lies_along(problem.a) || backend.layout.panel_rows > 1 || problem.m > backend.tuning.tiny_rows) {
    return pack_and_multiply(block, b_along, backend);
  }
  block.a_step = 2 * Index{backend.layout.depth};
  backend.multiply[static_cast<int>(Form::kAcross)](block);
}

}  // namespace tiny

// The copy keeps `problem` from being stored on the usual path.
[[gnu::always_inline]] inline void multiply_tiny(const Problem& problem, const Backend& backend) {
  tiny::is_usual(problem) ? tiny::multiply_usual(problem, backend) : tiny::multiply_unusual(Problem(problem), backend);
}

}  // namespace bfblas
