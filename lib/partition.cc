#include "lib/partition.h"

#include <cmath>

namespace bfblas {
namespace {

// Where a row of C passes from one thread to another, a cache line may go back and forth between their cores.
constexpr float kSharedRowNs = 32;

// A tile that reads B as it lies must keep all of its rows.
Index row_unit(const Plan& plan) {
  const Kernel& kernel = *plan.kernel;
  return kernel.form != Form::kPacked ? kernel.blocking.tile_rows
                                      : std::max({2, kernel.layout.mr, kernel.layout.sum_rows});
}

// Whole cache lines of C, so that no two threads write to one, unless that would leave the threads with uneven shares.
Index column_unit(const Problem& problem, const Plan& plan, int threads) {
  const Index least = std::max(4, plan.kernel->layout.nr);
  const Index line = kCacheLine / (problem.out.type == Type::kF32 ? 4 : 2);
  const Index cells = plan.parts * ceil_div(problem.m, row_unit(plan)) * (problem.n / line);
  const bool stays_even = cells * 8 >= ceil_div(cells, threads) * threads * 7 && cells > 0;
  return stays_even ? std::max(least, line) : least;
}

}  // namespace

Partition::Partition(const Problem& problem, const Plan& plan, int threads)
    : m_(problem.m),
      n_(problem.n),
      k_(problem.k),
      parts_(plan.parts),
      part_k_(plan.part_k),
      row_unit_(row_unit(plan)),
      row_units_(ceil_div(m_, row_unit_)),
      column_unit_(column_unit(problem, plan, threads)),
      lap_cells_(ceil_div(n_, column_unit_)) {
  if (threads == 1) return;
  // The tasks of a triangle are uneven, so it needs several for each thread whatever they cost.
  const bool triangle = skips_half(problem);
  Cut cut = best_cut(triangle ? 8 * Index{threads} : threads, plan.prices);
  // Otherwise spare tasks make up for a thread that is slow or late, when they cost next to nothing.
  constexpr double kLeastSpareTaskNs = 40e3;
  for (const Index each : {8, 4, 2}) {
    if (triangle || plan.nanoseconds < kLeastSpareTaskNs * static_cast<double>(each * threads)) continue;
    const Cut finer = best_cut(each * threads, plan.prices);
    if (finer.busiest * static_cast<float>(ceil_div(finer.tasks, threads)) <= 1.005F * cut.busiest) {
      cut = finer;
      break;
    }
  }
  tiers_ = cut.tiers;
  tasks_ = cut.tasks;
}

Partition::Cut Partition::cut_with(Index tiers, Index tasks, const Prices& prices) const {
  const Index laps = parts_ * tiers;
  const Index task_cells = ceil_div(laps * lap_cells_, tasks);
  // Tasks beyond these would not shorten the longest.
  const Index needed = ceil_div(laps * lap_cells_, task_cells);
  // A task reads its rows of A again for each lap that it touches.
  const bool straddles = needed % laps != 0 && laps % needed != 0;
  const auto touched = static_cast<float>(ceil_div(task_cells, lap_cells_) + straddles);
  const auto rows = static_cast<float>(std::min(m_, ceil_div(row_units_, tiers) * row_unit_));
  const auto columns = static_cast<float>(task_cells * std::min(n_, column_unit_));
  const auto k = static_cast<float>(part_k_);
  const float sharing = laps % needed == 0 || parts_ > 1 ? 0 : rows * kSharedRowNs;
  const float cost = prices.total(rows, columns, k) + (touched - 1) * rows * k * prices.a + sharing;
  // Idle threads are a certain loss and the cost of packing only an estimate, so uneven cuts are held against more.
  const float mean = static_cast<float>(m_ * n_) * static_cast<float>(k_) / static_cast<float>(tasks);
  const float excess = std::max(0.F, rows * columns * k / mean - 1.05F);
  return {tiers, needed, cost * (1 + 4 * excess)};
}

Partition::Cut Partition::best_cut(Index tasks, const Prices& prices) const {
  // Tasks pack least when they spend as much on A as on B. Only cuts near that one are worth trying.
  constexpr Index kReach = 16;
  const Index most = std::min(row_units_, tasks);
  const float ideal = std::sqrt(static_cast<float>(tasks) * static_cast<float>(m_) * prices.a /
                                (static_cast<float>(parts_ * n_) * prices.b));
  const auto middle = static_cast<Index>(std::min(ideal, static_cast<float>(most)));
  Cut best = cut_with(most, tasks, prices);
  for (Index tiers = std::max<Index>(1, middle - kReach); tiers < std::min(most, middle + kReach); ++tiers) {
    if (const Cut cut = cut_with(tiers, tasks, prices); cut.busiest < best.busiest) best = cut;
  }
  return best;
}

}  // namespace bfblas
