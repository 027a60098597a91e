// Hands out each task once, with no thread ever waiting for another to start.
#pragma once

#include <algorithm>
#include <atomic>

#include "threading/task.h"

namespace bfblas {

// Each thread has a share of the tasks, and turns to the others' when its own is done. So a repeated call finds its
// data in the cache that had it last time, and a thread that is late or slow holds nobody up.
class TaskQueue {
 public:
  TaskQueue(std::int64_t tasks, int threads) : tasks_(tasks), shares_(std::min(threads, kMostShares)) {
    for (int share = 0; share < shares_; ++share) next_[share] = start(share);
  }

  void drain(int thread, std::byte* scratch, TaskRef task) {
    for (int i = 0; i < shares_; ++i) {
      const int share = (thread + i) % shares_;
      const std::int64_t end = start(share + 1);
      const std::atomic_ref next(next_[share]);
      while (next.load(std::memory_order_relaxed) < end) {
        if (const std::int64_t taken = next.fetch_add(1, std::memory_order_relaxed); taken < end) task(taken, scratch);
      }
    }
  }

 private:
  static constexpr int kMostShares = 256;

  std::int64_t start(int share) const { return tasks_ * share / shares_; }

  std::int64_t tasks_;
  int shares_;
  std::int64_t next_[kMostShares];
};

}  // namespace bfblas
