// How to compute a problem: a pure function of its shape, its strides and the settings. Whatever affects the bits of
// the result is decided here, so the number of threads is not an input.
#pragma once

#include "lib/choice.h"
#include "lib/settings.h"

namespace bfblas {

struct Plan {
  const Backend* backend;
  const Kernel* kernel;
  Choice choice;  // if it is swapped, everything below is about transposed(problem)
  bool prefetches;
  Blocks blocks;
  Index parts, part_k;    // K is split into parts that are summed apart, and then added in order
  Prices prices;          // with the traffic between caches
  double nanoseconds;     // on one thread
  float cpus_per_thread;  // above 1 if threads would queue for a matrix engine that their cores share
};

// Needs has_products(problem).
Plan make_plan(const Problem& original, const Settings& settings);

inline Problem as_planned(const Problem& problem, const Plan& plan) {
  return plan.choice.swapped() ? transposed(problem) : problem;
}

}  // namespace bfblas
