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
    schedule_.for_each_stretch({}, Schedule::kEnd, [&](const Stretch& stretch) {
      if (!in_order && stretch.portions_each > 0) return;
      Problem problem = stretch.problem;
      for (Index i = 0; i < source_.size(stretch.start.group) && problem.m > 0 && problem.n > 0; ++i) {
        if (!writes_output(problem)) return;
        source_.bind(problem, stretch.start.first_product + i);
        shared = wider(shared, multiply(problem, settings_));
      }
    });
    return shared;
  }

 private:
  using Schedule = BatchSchedule<Source>;
  using Stretch = typename Schedule::Stretch;

  Shared run_side_by_side() {
    const Team team(schedule_.total_ns(), settings_.eager_threads, cpus_per_thread());
    const ScratchLease scratch;
    const auto run_task = [&](const BatchPosition& start, const BatchPosition& end, std::byte* own_scratch) {
      schedule_.for_each_stretch(start, end, [&](const Stretch& stretch) { run_portions(stretch, own_scratch); });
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

  // A batch is taken to be like its first product.
  float cpus_per_thread() const {
    const Backend& backend = *settings_.backend;
    if (backend.kernels[backend.kernel_count - 1].cores_per_unit == 1 || source_.groups() == 0) return 1;
    const Problem first = source_.problem(0);
    return has_products(first) ? make_plan(first, settings_).cpus_per_thread : 1;
  }

  // Plans once for all the products.
  void run_portions(const Stretch& stretch, std::byte* scratch) const {
    Problem problem = stretch.problem;
    const Index each = stretch.portions_each;
    if (each == 0 || stretch.start.portion == stretch.end_portion || !writes_output(problem)) return;
    const Backend& backend = *settings_.backend;
    const auto for_each_product = [&](auto multiply_one) {
      for (Index i = stretch.start.portion / each; i * each < stretch.end_portion; ++i) {
        source_.bind(problem, stretch.start.first_product + i);
        const Range portions = {std::max<Index>(stretch.start.portion - i * each, 0),
                                std::min(stretch.end_portion - i * each, each)};
        multiply_one(portions);
      }
    };
    if (!has_products(problem)) {
      for_each_product([&](Range) { finish_without_products(problem, {0, problem.m}, backend); });
    } else if (is_tiny(problem, backend)) {
      const Choice choice = choose_tiny(problem, settings_);
      const EngineScope engine(backend.kernels[choice.kernel()]);
      for_each_product([&](Range portions) {
        if (portions.first == 0) multiply_tiny(problem, backend, choice);
      });
    } else {
      const Plan plan = make_plan(problem, settings_);
      const EngineScope engine(*plan.kernel);
      for_each_product([&](Range portions) { multiply_portions(problem, plan, portions, each, scratch); });
    }
  }

  const Source& source_;
  const Settings& settings_;
  Schedule schedule_;
  bool was_cut_ = false;
};

}  // namespace bfblas
