// How to compute a problem: a pure function of its shape, its strides and the settings. Whatever affects the bits of
// the result is decided here, so the number of threads is not an input.
#pragma once

#include "lib/problem.h"
#include "lib/settings.h"

namespace bfblas {

// Estimated time, in multiply-adds at peak speed.
struct Costs {
  float product;  // for a multiply-add
  float a, b;     // for an element of that operand
  float out;      // for an element of the output

  float total(float m, float n, float k) const { return m * n * (k * product + out) + k * (m * a + n * b); }
};

struct Plan {
  const Backend* backend;
  bool swapped;  // everything below is about transposed(problem)
  Form form;
  bool packs_a;
  bool a_stays_across;  // packed by pack_a_across
  bool prefetches;
  Blocks blocks;
  Index parts, part_k;  // K is split into parts that are summed apart, and then added in order
  Costs costs;
  double nanoseconds;  // on one thread
};

// Needs has_products(problem).
Plan make_plan(const Problem& problem, const Settings& settings);

// Good enough to share work out, and much cheaper than a plan.
inline double rough_ns(const Problem& problem, const Backend& backend) {
  const auto m = static_cast<double>(problem.m), n = static_cast<double>(problem.n);
  const double k = has_products(problem) ? static_cast<double>(problem.k) : 0;
  return 10 + (m * n * (k + 8) + 4 * k * (m + n)) / backend.tuning.multiply_adds_per_ns;
}

inline bool tiles_can_read_in_place(const Backend& backend, Index n, Index k, bool b_along) {
  const bool has_kernel = !b_along || (backend.multiply[static_cast<int>(Form::kAlong)] && k >= backend.layout.depth);
  return has_kernel && n >= backend.layout.in_place_columns;
}

}  // namespace bfblas
