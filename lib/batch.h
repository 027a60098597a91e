// Runs many products. A Source is as for BatchSchedule, and also has bind(problem, index), which fills in the operands
// of a product counted from the start of the batch.
#pragma once

#include "lib/batch_schedule.h"
#include "lib/driver.h"
#include "lib/workspace.h"

namespace bfblas {

template <class Source>
class BatchRunner {
 public:
  BatchRunner(const Source& source, const Settings& settings)
      : source_(source), settings_(settings), schedule_(source, settings) {}

  // `in_order` keeps products from running side by side.
  Shared run(bool in_order) {
    Shared shared = in_order ? Shared{} : run_side_by_side();
    if (!in_order && !was_cut_) return shared;
    schedule_.for_each_run({}, Schedule::kEnd, [&](const Run& run) {
      if (!in_order && run.slices_each > 0) return;
      Problem problem = run.problem;
      for (Index i = 0; i < source_.size(run.start.group) && problem.m > 0 && problem.n > 0; ++i) {
        if (!writes_output(problem)) return;
        source_.bind(problem, run.start.first_product + i);
        shared = wider(shared, multiply(problem, settings_));
      }
    });
    return shared;
  }

 private:
  using Schedule = BatchSchedule<Source>;
  using Run = typename Schedule::Run;

  Shared run_side_by_side() {
    const Team team(schedule_.total_ns(), settings_.eager_threads);
    const ScratchLease scratch;
    const auto run_task = [&](const BatchPosition& start, const BatchPosition& end, std::byte* own_scratch) {
      schedule_.for_each_run(start, end, [&](const Run& run) { run_slices(run, own_scratch); });
    };
    if (team.size() == 1) {
      run_task({}, Schedule::kEnd, scratch.bytes());
      return {};
    }
    was_cut_ = true;
    auto* starts = kBatchTasks.in<BatchPosition>(scratch.bytes());
    const Index tasks = schedule_.cut(team.size(), {starts, kBatchTasks.bytes / sizeof *starts});
    return team.run(tasks, scratch,
                    [&](Index task, std::byte* own_scratch) { run_task(starts[task], starts[task + 1], own_scratch); });
  }

  // Plans once for all the products.
  void run_slices(const Run& run, std::byte* scratch) const {
    Problem problem = run.problem;
    const Index each = run.slices_each;
    if (each == 0 || run.start.slice == run.end_slice || !writes_output(problem)) return;
    const Backend& backend = *settings_.backend;
    const auto for_each_product = [&](auto multiply_one) {
      for (Index i = run.start.slice / each; i * each < run.end_slice; ++i) {
        source_.bind(problem, run.start.first_product + i);
        const Range slices = {std::max<Index>(run.start.slice - i * each, 0), std::min(run.end_slice - i * each, each)};
        multiply_one(slices);
      }
    };
    if (!has_products(problem)) {
      for_each_product([&](Range) { finish_without_products(problem, {0, problem.m}, backend); });
    } else if (is_tiny(problem, backend)) {
      for_each_product([&](Range slices) {
        if (slices.first == 0) multiply_tiny(problem, backend);
      });
    } else {
      const Plan plan = make_plan(problem, settings_);
      for_each_product([&](Range slices) { multiply_slices(problem, plan, slices, each, scratch); });
    }
  }

  const Source& source_;
  const Settings& settings_;
  Schedule schedule_;
  bool was_cut_ = false;
};

}  // namespace bfblas
