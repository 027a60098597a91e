// Hands out each task once, with no thread ever waiting for another to start.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

namespace bfblas {

constexpr int kMostThreads = 1024;

// Each thread has a share of the tasks, and turns to the others' when its own is done. So a repeated call finds its
// data in the cache that had it last time, and a thread that is late or slow holds nobody up.
class TaskQueue {
 public:
  struct alignas(64) Share {
    std::int64_t next, end;
  };

  TaskQueue(std::int64_t tasks, int threads, Share* shares) : shares_(shares), count_(threads) {
    for (int i = 0; i < threads; ++i) shares[i] = {tasks * i / threads, tasks * (i + 1) / threads};
  }

  // One thread's way through the shares.
  class Walk {
   public:
    Walk(const TaskQueue& queue, int thread) : queue_(queue), thread_(thread) {}

    std::optional<std::int64_t> next() {
      // Thread 0 visits every share, so no task is left behind. The others stride apart and soon give up, which keeps
      // the probes of the whole team in proportion to its size.
      constexpr int kMostMisses = 6;
      for (; step_ < queue_.count_ && (thread_ == 0 || misses_ < kMostMisses); ++step_, ++misses_) {
        Share& share = queue_.shares_[(thread_ + step_ * (2 * thread_ + 1)) % queue_.count_];
        const std::atomic_ref next(share.next);
        if (step_ > 0 && next.load(std::memory_order_relaxed) >= share.end) continue;
        if (const std::int64_t task = next.fetch_add(1, std::memory_order_relaxed); task < share.end) {
          misses_ = 0;
          return task;
        }
      }
      return std::nullopt;
    }

    int shares_visited() const { return step_; }

   private:
    const TaskQueue& queue_;
    int thread_, step_ = 0, misses_ = 0;
  };

 private:
  Share* shares_;
  int count_;
};

}  // namespace bfblas
