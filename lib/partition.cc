#include "lib/partition.h"

#include <limits>

namespace bfblas {

Partition::Partition(const Problem& problem, const Plan& plan, int threads)
    : m_(problem.m),
      n_(problem.n),
      k_(problem.k),
      parts_(plan.parts),
      part_k_(plan.part_k),
      row_unit_(plan.backend->tuning.tile_rows),
      row_units_(ceil_div(m_, row_unit_)),
      strip_cells_(ceil_div(n_, kLineUnit)) {
  if (threads == 1) return;
  // The tasks of a triangle are uneven, so it needs several for each thread whatever they cost.
  const bool triangle = problem.out.triangle != Triangle::kWhole;
  Cut cut = best_cut(triangle ? 8 * Index{threads} : threads, plan.costs);
  // Otherwise spare tasks make up for a thread that is slow or late, when they cost next to nothing.
  constexpr double kLeastSpareTaskNs = 40e3;
  for (const Index each : {8, 4, 2}) {
    if (triangle || plan.nanoseconds < kLeastSpareTaskNs * static_cast<double>(each * threads)) continue;
    const Cut finer = best_cut(each * threads, plan.costs);
    if (finer.busiest * static_cast<float>(ceil_div(finer.tasks, threads)) <= 1.02F * cut.busiest) {
      cut = finer;
      break;
    }
  }
  bands_ = cut.bands;
  tasks_ = cut.tasks;
}

Partition::Cut Partition::best_cut(Index tasks, const Costs& costs) const {
  Cut best = {1, 1, std::numeric_limits<float>::infinity()};
  const auto k = static_cast<float>(part_k_);
  for (Index bands = 1; bands <= std::min(row_units_, tasks); ++bands) {
    const Index strips = parts_ * bands;
    const Index task_cells = ceil_div(strips * strip_cells_, tasks);
    // Tasks beyond these would not shorten the longest.
    const Index needed = ceil_div(strips * strip_cells_, task_cells);
    // A task reads its rows of A again for each strip that it touches.
    const bool straddles = needed % strips != 0 && strips % needed != 0;
    const auto touched = static_cast<float>(ceil_div(task_cells, strip_cells_) + straddles);
    const auto rows = static_cast<float>(std::min(m_, ceil_div(row_units_, bands) * row_unit_));
    const auto columns = static_cast<float>(task_cells * std::min(n_, kLineUnit));
    const float busiest = costs.total(rows, columns, k) + (touched - 1) * rows * k * costs.a;
    if (busiest < best.busiest) best = {bands, needed, busiest};
  }
  return best;
}

}  // namespace bfblas
