// Runs a problem: the one driver behind every matrix routine.
#pragma once

#include <cstddef>

#include "lib/plan.h"
#include "lib/tiny.h"

namespace bfblas {

// Each of these returns the number of threads that it used.
int multiply_planned(const Problem& original, const Plan& plan);
int multiply_general(const Problem& problem, const Settings& settings);

inline int multiply(const Problem& problem, const Settings& settings) {
  if (!is_tiny(problem, *settings.backend)) return multiply_general(problem, settings);
  multiply_tiny(problem, *settings.backend);
  return 1;
}

// The same on this thread alone, with the same bits.
void multiply_planned_alone(const Problem& original, const Plan& plan, std::byte* scratch);

// What is left of a problem that has no products: beta, the bias and the activation.
void finish_without_products(const Problem& problem, const Backend& backend);

}  // namespace bfblas
