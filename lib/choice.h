// The cost model: which kernel computes a problem, and which way round. It is a pure function of the problem's shape
// and layout, and it serves tiny products and large ones alike.
#pragma once

#include "lib/problem.h"

namespace bfblas {

struct Choice {
  std::uint8_t kernel;  // among the backend's
  bool swapped : 1;     // the rest is about transposed(problem)
  bool packs_a : 1;
  bool a_in_units : 1;  // by pack_a_units
  bool packs_b : 1;     // or expands it
};

// Estimated nanoseconds on one thread.
struct Prices {
  float product;  // for a multiply-add
  float a, b;     // for an element of that operand
  float out;      // for an element of the output
  float start;

  float total(float m, float n, float k) const { return start + m * n * (k * product + out) + k * (m * a + n * b); }
};

struct Estimate {
  Choice choice;
  Prices prices;
  float ns;
};

// Needs has_products(problem).
Estimate choose(const Problem& problem, const Backend& backend);

// Good enough to share work out, and much cheaper.
inline double rough_ns(const Problem& problem, const Backend& backend) {
  const auto m = static_cast<double>(problem.m), n = static_cast<double>(problem.n);
  const double k = has_products(problem) ? static_cast<double>(problem.k) : 0;
  return 10 + (m * n * (k + 8) + 4 * k * (m + n)) / backend.multiply_adds_per_ns;
}

// A product with no longer side is one block, whose operands stay in L1.
constexpr Index kTinySide = 64;

// Up to this side, leaving out the blocks outside a triangle saves less than having every kernel to choose from.
inline bool skips_half(const Problem& problem) {
  return problem.out.triangle != Triangle::kWhole && problem.n > kTinySide;
}

// Up to this many rows, B is more a stream than a block that is used again and again.
constexpr Index kFewRows = 96;

}  // namespace bfblas
