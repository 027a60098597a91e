// Runs many products: small ones side by side, and large ones one at a time on all threads.
//
// A Source has groups(), size(group), problem(group), and bind(problem, index), which fills in the operands of a
// product counted from the start of the batch.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "lib/driver.h"
#include "threading/team.h"

namespace bfblas {

template <class Source>
class BatchRunner {
 public:
  BatchRunner(const Source& source, const Settings& settings) : source_(source), settings_(settings) {}

  // Returns the most threads that were in use at once. `in_order` keeps products from running side by side.
  int run(bool in_order) {
    int threads = 1;
    large_ns_ = in_order ? 0 : std::numeric_limits<double>::infinity();
    if (!in_order) threads = run_small();
    if (large_ns_ < std::numeric_limits<double>::infinity()) {
      for_each_group(Position{}, [&](const Position& start, Index size, const Problem& problem) {
        if (is_large(problem))
          threads = std::max(threads, run_group(problem, {start.index, start.index + size}, nullptr));
        return true;
      });
    }
    return threads;
  }

 private:
  static constexpr int kMostTasks = 256;

  // A group, and the index of its first product.
  struct Position {
    Index group = 0, index = 0;
  };
  struct TaskStart {
    Position group;
    Index index;
  };

  // Good enough to share work out, and much cheaper than a plan.
  double rough_ns(const Problem& problem) const {
    const auto m = static_cast<double>(problem.m), n = static_cast<double>(problem.n);
    const double k = has_products(problem) ? static_cast<double>(problem.k) : 0;
    return 10 + (m * n * (k + 8) + 4 * k * (m + n)) / settings_.backend->tuning.multiply_adds_per_ns;
  }

  bool is_large(const Problem& problem) const { return rough_ns(problem) > large_ns_; }

  // Calls visit(position, size, problem) for each group that has products, until it returns false.
  template <class Visit>
  void for_each_group(Position position, Visit visit) const {
    for (; position.group < source_.groups(); ++position.group) {
      const Index size = source_.size(position.group);
      if (size > 0 && !visit(position, size, source_.problem(position.group))) return;
      position.index += size;
    }
  }

  double small_ns() const {
    double total = 0;
    for_each_group(Position{}, [&](const Position&, Index size, const Problem& problem) {
      if (!is_large(problem)) total += static_cast<double>(size) * rough_ns(problem);
      return true;
    });
    return total;
  }

  int run_small() {
    const double total_ns = small_ns();
    const Team team(total_ns, settings_.eager_threads);
    const Scratch scratch;
    if (team.size() == 1) {
      run_task({}, std::numeric_limits<Index>::max(), scratch.data());
      return 1;
    }
    const int most_tasks = std::min(kMostTasks, team.size() * (total_ns > 1e5 * team.size() ? 8 : 1));
    large_ns_ = std::max(total_ns / (4 * team.size()), 4 * kLeastShareNs);
    std::array<TaskStart, kMostTasks + 1> starts;
    const int tasks = cut(small_ns() / most_tasks, most_tasks, starts.data());
    starts[tasks].index = std::numeric_limits<Index>::max();
    return team.run(tasks, scratch, [&](Index task, std::byte* own_scratch) {
      run_task(starts[task], starts[task + 1].index, own_scratch);
    });
  }

  // Starts a task at the first product past each multiple of task_ns, and returns how many there are.
  int cut(double task_ns, int most_tasks, TaskStart* starts) const {
    int tasks = 0;
    double before_ns = 0;
    for_each_group(Position{}, [&](const Position& position, Index size, const Problem& problem) {
      if (is_large(problem)) return true;
      const double each_ns = rough_ns(problem);
      for (; tasks < most_tasks; ++tasks) {
        const double skipped = std::max(0.0, (tasks * task_ns - before_ns) / each_ns + 0.5);
        if (skipped >= static_cast<double>(size)) break;
        starts[tasks] = {position, position.index + static_cast<Index>(skipped)};
      }
      before_ns += static_cast<double>(size) * each_ns;
      return tasks < most_tasks;
    });
    return tasks;
  }

  void run_task(const TaskStart& start, Index end, std::byte* scratch) const {
    for_each_group(start.group, [&](const Position& position, Index size, const Problem& problem) {
      const Range products = {std::max(start.index, position.index), std::min(end, position.index + size)};
      if (!is_large(problem)) run_group(problem, products, scratch);
      return products.end < end;
    });
  }

  // Plans once. Given scratch, it stays on this thread.
  int run_group(Problem problem, Range products, std::byte* scratch) const {
    if (problem.m == 0 || problem.n == 0) return 1;
    const Backend& backend = *settings_.backend;
    const auto for_each_product = [&](auto multiply_one) {
      for (Index index = products.first; index < products.end; ++index) {
        source_.bind(problem, index);
        multiply_one();
      }
    };
    int threads = 1;
    if (!has_products(problem)) {
      if (problem.out.beta != 1) for_each_product([&] { finish_without_products(problem, backend); });
    } else if (is_tiny(problem, backend)) {
      for_each_product([&] { multiply_tiny(problem, backend); });
    } else if (const Plan plan = make_plan(problem, settings_); scratch) {
      for_each_product([&] { multiply_planned_alone(problem, plan, scratch); });
    } else {
      for_each_product([&] { threads = std::max(threads, multiply_planned(problem, plan)); });
    }
    return threads;
  }

  const Source& source_;
  const Settings& settings_;
  double large_ns_ = 0;  // a product that takes longer gets the threads to itself
};

}  // namespace bfblas
