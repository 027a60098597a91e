// Cuts a batch into tasks of equal time: a pure function of its shapes and the number of threads.
//
// Many small products make one task, and a large one is cut into slices that go to several. A Source has groups(),
// size(group) and problem(group).
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "lib/plan.h"

namespace bfblas {

// A group, the index of its first product in the batch, and one of the slices of all its products.
struct BatchPosition {
  Index group = 0, first_product = 0, slice = 0;
};

template <class Source>
class BatchSchedule {
 public:
  // A group, or the part of it that a task has.
  struct Run {
    Problem problem;
    BatchPosition start;
    Index end_slice;
    Index slices_each;  // 0 for products that are left out, to have all the threads in turn
  };

  BatchSchedule(const Source& source, const Settings& settings) : source_(source), settings_(settings) {
    for_each_run({}, kEnd, [&](const Run& run) { total_ns_ += each_ns(run.problem) * static_cast<double>(run.end_slice); });
  }

  static constexpr BatchPosition kEnd = {INT64_MAX, 0, 0};

  double total_ns() const { return total_ns_; }

  // Writes where each task starts, and then kEnd. Returns the number of tasks.
  Index cut(int threads, std::span<BatchPosition> starts) {
    threads_ = threads;
    // Spare tasks make up for a thread that is slow or late.
    constexpr double kLeastSpareTaskNs = 10e3;
    const auto each_thread = static_cast<Index>(std::clamp(total_ns_ / threads / kLeastSpareTaskNs, 1.0, 8.0));
    const Index most = std::min(threads * each_thread, std::ssize(starts) - 1);
    const double task_ns = total_ns_ / static_cast<double>(most);
    Index tasks = 0, mark = 0;
    double before_ns = 0;
    for_each_run({}, kEnd, [&](const Run& run) {
      if (run.slices_each == 0) return;
      const double slice_ns = each_ns(run.problem) / static_cast<double>(run.slices_each);
      // A task starts at the slice nearest to each multiple of task_ns.
      for (Index previous = -1; mark < most; ++mark) {
        const auto slice = static_cast<Index>(std::max(0.0, (static_cast<double>(mark) * task_ns - before_ns) / slice_ns + 0.5));
        if (slice >= run.end_slice) break;
        if (slice > previous) starts[tasks++] = {run.start.group, run.start.first_product, slice};
        previous = slice;
      }
      before_ns += static_cast<double>(run.end_slice) * slice_ns;
    });
    starts[tasks] = kEnd;
    return tasks;
  }

  template <class Visit>
  void for_each_run(BatchPosition at, const BatchPosition& end, Visit visit) const {
    for (; at.group < source_.groups() && at.group <= end.group; ++at.group, at.slice = 0) {
      const Index size = source_.size(at.group);
      if (size == 0) continue;
      const Problem problem = source_.problem(at.group);
      const Index slices = slices_of(problem, size);
      visit(Run{problem, at, at.group == end.group ? end.slice : size * slices, slices});
      at.first_product += size;
    }
  }

 private:
  double each_ns(const Problem& problem) const { return rough_ns(problem, *settings_.backend); }

  Index slices_of(const Problem& problem, Index size) const {
    // Slices pack their operands again, so a product stays whole while it is a small part of a thread's work.
    constexpr double kLeastSliceNs = 8e3, kSlicesInAShare = 4;
    if (threads_ == 1 || !has_products(problem)) return 1;
    const double ns = each_ns(problem);
    if (ns < 2 * kLeastSliceNs) return 1;
    const Index even = threads_ / std::gcd(size, Index{threads_});
    const auto slices = static_cast<Index>(
        std::min({std::ceil(kSlicesInAShare * ns * threads_ / total_ns_), ns / kLeastSliceNs, static_cast<double>(even)}));
    // The sums of the parts of K meet in the caller's scratch, which has room for one product.
    if (slices > 1 && make_plan(problem, settings_).parts > 1) return 2 * ns * threads_ > total_ns_ ? 0 : 1;
    return slices;
  }

  const Source& source_;
  const Settings& settings_;
  int threads_ = 1;
  double total_ns_ = 0;
};

}  // namespace bfblas
