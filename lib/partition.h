// How a planned problem is shared among threads: a pure function, with no effect on the bits of the result.
#pragma once

#include <algorithm>

#include "lib/plan.h"

namespace bfblas {

// The output is cut into bands of rows. Each band, for each part of K, is a strip of cells a few columns wide. The
// strips are laid end to end and cut into equal tasks, which balances any number of threads, primes included.
class Partition {
 public:
  // `problem` is the one that the plan is about, so already transposed if the plan says so.
  Partition(const Problem& problem, const Plan& plan, int threads);

  Index tasks() const { return tasks_; }

  // Calls visit(region, part) for each piece of a task.
  template <class Visit>
  void for_each_region(Index task, Visit visit) const {
    const Index end = share(cells(), task + 1, tasks_);
    for (Index cell = share(cells(), task, tasks_); cell < end;) {
      const Index strip = cell / strip_cells_, first = cell % strip_cells_;
      const Index count = std::min(end - cell, strip_cells_ - first);
      const Index part = strip / bands_, band = strip % bands_;
      visit(Region{{band_start(band), band_start(band + 1)},
                   {first * column_unit_, std::min(n_, (first + count) * column_unit_)},
                   {part * part_k_, std::min(k_, (part + 1) * part_k_)}},
            part);
      cell += count;
    }
  }

 private:
  struct Cut {
    Index bands, tasks;
    float busiest;  // the cost of the largest task
  };

  // Where the i-th of `count` near-equal shares of `total` starts.
  static Index share(Index total, Index i, Index count) { return total / count * i + total % count * i / count; }

  Cut cut_with(Index bands, Index tasks, const Costs& costs) const;
  Cut best_cut(Index tasks, const Costs& costs) const;
  Index cells() const { return parts_ * bands_ * strip_cells_; }
  Index band_start(Index band) const { return std::min(m_, share(row_units_, band, bands_) * row_unit_); }

  Index m_, n_, k_, parts_, part_k_;
  Index row_unit_, row_units_, column_unit_, strip_cells_;
  Index bands_ = 1, tasks_ = 1;
};

}  // namespace bfblas
