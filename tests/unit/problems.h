// Problems without data, for the planner.
#pragma once

#include <cmath>
#include <ostream>
#include <random>

#include "lib/plan.h"

namespace bfblas {

inline Problem shape(Index m, Index n, Index k, bool a_along = true, bool b_along = true) {
  return {m,
          n,
          k,
          {nullptr, a_along ? k : 1, a_along ? 1 : m},
          {nullptr, b_along ? k : 1, b_along ? 1 : n},
          {nullptr, n, 1, 1, 0, nullptr, Type::kF32, {}, {}}};
}

// Each size is spread evenly over the orders of magnitude up to `largest`.
inline Problem random_shape(std::mt19937& random, double largest) {
  const auto size = [&] { return static_cast<Index>(std::pow(largest, std::uniform_real_distribution<>()(random))); };
  const Index m = size(), n = size(), k = size();
  const auto layout = random();
  return shape(m, n, k, layout & 1, layout & 2);
}

inline Settings machine(const Backend* backend, Blocks blocks = {}) {
  return {.backend = backend, .l2_bytes = 1 << 20, .blocks = blocks};
}

inline std::ostream& operator<<(std::ostream& out, const Problem& problem) {
  return out << problem.m << 'x' << problem.n << 'x' << problem.k << (lies_along(problem.a) ? " N" : " T")
             << (lies_along(problem.b) ? 'T' : 'N');
}

}  // namespace bfblas
