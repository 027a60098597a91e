// The cache-blocked loops that one thread runs.
#pragma once

#include <cstddef>

#include "lib/plan.h"

namespace bfblas {

// `problem` is the one that the plan is about, and the region's columns start at a multiple of nr. The thread must be
// in an EngineScope of the plan's kernel.
void multiply_region(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch);

}  // namespace bfblas
