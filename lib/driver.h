// Runs a problem: the one driver behind every matrix routine.
#pragma once

#include <cstddef>

#include "lib/plan.h"
#include "lib/tiny.h"
#include "threading/team.h"

namespace bfblas {

// Calls visit(share) on equal shares of [0, count), one for each thread that `work_ns` pays for.
template <class Visit>
Shared share_out(Index count, double work_ns, const Settings& settings, Visit visit) {
  const Team team(work_ns, settings.eager_threads);
  const Index tasks = std::min<Index>(team.size(), count);
  if (tasks > 1)
    return team.run(tasks, ScratchLease(), [&](Index task, std::byte*) { visit(share_of(count, task, tasks)); });
  visit(Range{0, count});
  return {};
}

Shared multiply_general(const Problem& problem, const Settings& settings);

inline Shared multiply(const Problem& problem, const Settings& settings) {
  if (!is_tiny(problem, *settings.backend)) return multiply_general(problem, settings);
  multiply_tiny(problem, *settings.backend, choose_tiny(problem, settings));
  return {};
}

// Some of the `count` portions of a product, on this thread and with the same bits. K must be whole unless all are
// taken.
void multiply_portions(const Problem& original, const Plan& plan, Range portions, Index count, std::byte* scratch);

// What is left of a problem that has no products: beta, the bias and the activation.
void finish_without_products(const Problem& problem, Range rows, const Backend& backend);

}  // namespace bfblas
