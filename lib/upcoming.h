// What a kernel prefetches while it multiplies a block.
#pragma once

#include "lib/plan.h"

namespace bfblas {

// The next block of A, but in the last few passes over a block of B, a share of the next one. `band` is the rows that
// pass this block of B, and `a_is_packed` says that A needs no more reading.
Upcoming upcoming_after(const Region& block, Range band, const Region& region, const Problem& problem, const Plan& plan,
                        bool a_is_packed);

// The i-th of `count` shares.
Upcoming share_of(const Upcoming& whole, Index i, Index count);

}  // namespace bfblas
