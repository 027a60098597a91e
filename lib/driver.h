// Runs a problem: the one driver behind every matrix routine.
#pragma once

#include <cstddef>

#include "lib/plan.h"
#include "lib/tiny.h"
#include "threading/team.h"

namespace bfblas {

Shared multiply_general(const Problem& problem, const Settings& settings);

inline Shared multiply(const Problem& problem, const Settings& settings) {
  if (!is_tiny(problem, *settings.backend)) return multiply_general(problem, settings);
  multiply_tiny(problem, *settings.backend);
  return {};
}

// Some of the `count` slices of a product, on this thread and with the same bits. K must be whole unless all are taken.
void multiply_slices(const Problem& original, const Plan& plan, Range slices, Index count, std::byte* scratch);

// What is left of a problem that has no products: beta, the bias and the activation.
void finish_without_products(const Problem& problem, Range rows, const Backend& backend);

}  // namespace bfblas
