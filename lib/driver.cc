#include "lib/driver.h"

#include <algorithm>

#include "lib/partition.h"
#include "lib/region.h"
#include "lib/workspace.h"
#include "threading/team.h"

namespace bfblas {
namespace {

// Both start on a cache line.
void add_to(float* totals, const float* sums, Index count) {
  using Four = float __attribute__((vector_size(16), may_alias));
  Index j = 0;
#pragma GCC unroll 4
  for (; j + 4 <= count; j += 4) *reinterpret_cast<Four*>(totals + j) += *reinterpret_cast<const Four*>(sums + j);
  for (; j < count; ++j) totals[j] += sums[j];
}

// The sums of each part of K, side by side in the caller's scratch.
class Parts {
 public:
  Parts(const Problem& problem, const Plan& plan, std::byte* scratch)
      : problem_(problem), plan_(plan), sums_(kParts.in<float>(scratch)), ld_(round_up(problem.n, kLineUnit)) {}

  // The number of cache lines that add() can do independently.
  Index cells() const { return problem_.m * ld_ / kLineUnit; }

  void multiply(const Region& region, Index part, std::byte* scratch) const {
    if (plan_.parts == 1) return multiply_region(problem_, plan_, region, scratch);
    Problem partial = problem_;
    partial.out = {sums_ + part * problem_.m * ld_, ld_, 1, 1, 0, nullptr, Type::kF32, {}, {}};
    multiply_region(partial, plan_, region, scratch);
  }

  // Always in the same order, whichever threads computed the parts.
  void add(Range cells) const {
    const Index size = problem_.m * ld_;
    for (Index first = cells.first * kLineUnit, end = cells.end * kLineUnit; first < end;) {
      const Index row = first / ld_, column = first % ld_;
      const Index count = std::min(end - first, problem_.n - column);
      float* totals = sums_ + first;
      for (Index part = 1; part < plan_.parts; ++part) add_to(totals, totals + part * size, count);
      plan_.backend->finish(problem_.out, totals, 0, row, column, 1, count);
      first += round_up(count, kLineUnit);
    }
  }

 private:
  const Problem& problem_;
  const Plan& plan_;
  float* sums_;
  Index ld_;
};

Shared multiply_planned(const Problem& original, const Plan& plan, const Settings& settings) {
  const Team team(plan.nanoseconds, settings.eager_threads, plan.cpus_per_thread);
  const ScratchLease scratch;
  if (team.size() == 1) {
    multiply_portions(original, plan, {0, 1}, 1, scratch.bytes());
    return {};
  }
  const Problem problem = as_planned(original, plan);
  const Partition partition(problem, plan, team.size());
  const Parts parts(problem, plan, scratch.bytes());
  const Shared shared = team.run(partition.tasks(), scratch, [&](Index task, std::byte* own_scratch) {
    const EngineScope engine(*plan.kernel);
    partition.for_each_region(task,
                              [&](const Region& region, Index part) { parts.multiply(region, part, own_scratch); });
  });
  if (plan.parts > 1) {
    constexpr Index kCellsWorthAThread = 2048;
    const Index cells = parts.cells();
    const Index tasks = std::clamp<Index>(cells * plan.parts / kCellsWorthAThread, 1, team.size());
    team.run(tasks, scratch, [&](Index task, std::byte*) { parts.add(share_of(cells, task, tasks)); });
  }
  return shared;
}

}  // namespace

void multiply_portions(const Problem& original, const Plan& plan, Range portions, Index count, std::byte* scratch) {
  const Problem problem = as_planned(original, plan);
  const Parts parts(problem, plan, scratch);
  const EngineScope engine(*plan.kernel);
  if (portions.size() < count) {
    const Partition partition(problem, plan, static_cast<int>(count));
    const Index end = share_of(partition.tasks(), portions.end - 1, count).end;
    for (Index task = share_of(partition.tasks(), portions.first, count).first; task < end; ++task) {
      partition.for_each_region(task, [&](const Region& region, Index part) { parts.multiply(region, part, scratch); });
    }
    return;
  }
  for (Index part = 0; part < plan.parts; ++part) {
    const Range k = {part * plan.part_k, std::min(problem.k, (part + 1) * plan.part_k)};
    parts.multiply({{0, problem.m}, {0, problem.n}, k}, part, scratch);
  }
  if (plan.parts > 1) parts.add({0, parts.cells()});
}

void finish_without_products(const Problem& problem, Range rows, const Backend& backend) {
  Output out = problem.out;
  // Adding -0 changes nothing, not even the sign of a zero in beta * C.
  out.alpha = out.beta == 0 ? 1 : -0.F;
  constexpr Index kColumns = 2048;
  static constexpr float kZeros[kColumns] = {};
  for (Index j = 0; j < problem.n; j += kColumns) {
    backend.finish(out, kZeros, 0, rows.first, j, rows.size(), std::min(kColumns, problem.n - j));
  }
}

Shared multiply_general(const Problem& problem, const Settings& settings) {
  if (has_products(problem)) return multiply_planned(problem, make_plan(problem, settings), settings);
  if (!writes_output(problem)) return {};
  return share_out(problem.m, rough_ns(problem, *settings.backend), settings,
                   [&](Range rows) { finish_without_products(problem, rows, *settings.backend); });
}

}  // namespace bfblas
