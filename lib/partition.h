// How a planned problem is shared among threads: a pure function, with no effect on the bits of the result.
#pragma once

#include <algorithm>

#include "lib/plan.h"

namespace bfblas {

// The output is cut into tiers of rows. Each tier, for each part of K, is a lap of cells a few columns wide. The
// laps are laid end to end and cut into equal tasks, which balances any number of threads, primes included.
class Partition {
 public:
  // `problem` is the one that the plan is about, so already transposed if the plan says so.
  Partition(const Problem& problem, const Plan& plan, int threads);

  Index tasks() const { return tasks_; }

  // Calls visit(region, part) for each region of a task.
  template <class Visit>
  void for_each_region(Index task, Visit visit) const {
    const Index end = share_of(cells(), task, tasks_).end;
    for (Index cell = share_of(cells(), task, tasks_).first; cell < end;) {
      const Index lap = cell / lap_cells_, first = cell % lap_cells_;
      const Index count = std::min(end - cell, lap_cells_ - first);
      const Index part = lap / tiers_, tier = lap % tiers_;
      visit(Region{{tier_start(tier), tier_start(tier + 1)},
                   {first * column_unit_, std::min(n_, (first + count) * column_unit_)},
                   {part * part_k_, std::min(k_, (part + 1) * part_k_)}},
            part);
      cell += count;
    }
  }

 private:
  struct Cut {
    Index tiers, tasks;
    float busiest;  // the cost of the largest task
  };

  Cut cut_with(Index tiers, Index tasks, const Prices& prices) const;
  Cut best_cut(Index tasks, const Prices& prices) const;
  Index cells() const { return parts_ * tiers_ * lap_cells_; }
  Index tier_start(Index tier) const { return std::min(m_, share_of(row_units_, tier, tiers_).first * row_unit_); }

  Index m_, n_, k_, parts_, part_k_;
  Index row_unit_, row_units_, column_unit_, lap_cells_;
  Index tiers_ = 1, tasks_ = 1;
};

}  // namespace bfblas
