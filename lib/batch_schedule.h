// Cuts a batch into tasks of equal time: a pure function of its shapes and the number of threads.
//
// Many small products make one task, and a large one is cut into portions that go to several. A Source has groups(),
// size(group) and problem(group).
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "lib/plan.h"

namespace bfblas {

// A group, the index of its first product in the batch, and one of the portions of all its products.
struct BatchPosition {
  Index group = 0, first_product = 0, portion = 0;
};

template <class Source>
class BatchSchedule {
 public:
  // A group, or the part of it that a task has.
  struct Stretch {
    Problem problem;
    BatchPosition start;
    Index end_portion;
    Index portions_each;  // 0 for products that are left out, to have all the threads in turn
  };

  BatchSchedule(const Source& source, const Settings& settings) : source_(source), settings_(settings) {
    for_each_stretch({}, kEnd, [&](const Stretch& stretch) {
      total_ns_ += each_ns(stretch.problem) * static_cast<double>(stretch.end_portion);
    });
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
    for_each_stretch({}, kEnd, [&](const Stretch& stretch) {
      if (stretch.portions_each == 0) return;
      const double portion_ns = each_ns(stretch.problem) / static_cast<double>(stretch.portions_each);
      // A task starts at the portion nearest to each multiple of task_ns.
      for (Index previous = -1; mark < most; ++mark) {
        const auto portion =
            static_cast<Index>(std::max(0.0, (static_cast<double>(mark) * task_ns - before_ns) / portion_ns + 0.5));
        if (portion >= stretch.end_portion) break;
        if (portion > previous) starts[tasks++] = {stretch.start.group, stretch.start.first_product, portion};
        previous = portion;
      }
      before_ns += static_cast<double>(stretch.end_portion) * portion_ns;
    });
    starts[tasks] = kEnd;
    return tasks;
  }

  template <class Visit>
  void for_each_stretch(BatchPosition at, const BatchPosition& end, Visit visit) const {
    for (; at.group < source_.groups() && at.group <= end.group; ++at.group, at.portion = 0) {
      const Index size = source_.size(at.group);
      if (size == 0) continue;
      const Problem problem = source_.problem(at.group);
      const Index portions = portions_of(problem, size);
      visit(Stretch{problem, at, at.group == end.group ? end.portion : size * portions, portions});
      at.first_product += size;
    }
  }

 private:
  double each_ns(const Problem& problem) const { return rough_ns(problem, *settings_.backend); }

  Index portions_of(const Problem& problem, Index size) const {
    // Portions pack their operands again, so a product stays whole while it is a small part of a thread's work.
    constexpr double kLeastPortionNs = 8e3, kPortionsInAShare = 4;
    if (threads_ == 1 || !has_products(problem)) return 1;
    const double ns = each_ns(problem);
    if (ns < 2 * kLeastPortionNs) return 1;
    const Index even = threads_ / std::gcd(size, Index{threads_});
    const auto portions = static_cast<Index>(std::min(
        {std::ceil(kPortionsInAShare * ns * threads_ / total_ns_), ns / kLeastPortionNs, static_cast<double>(even)}));
    // The sums of the parts of K meet in the caller's scratch, which has room for one product.
    if (portions > 1 && make_plan(problem, settings_).parts > 1) return 2 * ns * threads_ > total_ns_ ? 0 : 1;
    return portions;
  }

  const Source& source_;
  const Settings& settings_;
  int threads_ = 1;
  double total_ns_ = 0;
};

}  // namespace bfblas
