// Runs the library's own task queue in virtual time, on a machine whose cores share their memory.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "threading/task_queue.h"

namespace bench {

// docs/benchmarks.md describes the fields.
struct Machine {
  double speed;  // over what the backend's costs say
  double core_bytes_per_ns, all_bytes_per_ns;
  double l2_bytes;
  double setup_ns, hand_over_ns, signal_ns, wake_ns;
};

struct Task {
  double ns = 0, packing_ns = 0;  // the first includes the second
  double bytes = 0;               // from memory
};

// A thread's memory traffic overlaps its arithmetic. When the threads together ask for more than there is, all slow
// down alike.
inline double simulated_ns(const Machine& machine, const std::vector<Task>& tasks, int count, bool asleep) {
  struct Thread {
    bfblas::TaskQueue::Walk walk;
    double waiting_ns, running_ns = 0, bytes_per_ns = 0;
    bool done = false;
  };
  std::vector<bfblas::TaskQueue::Share> shares(count);
  const bfblas::TaskQueue queue(std::ssize(tasks), count, shares.data());
  // The caller touches each helper's cache lines four times: its counter and its offer at the start, and again at the
  // end.
  const double touch_ns = count > 1 ? machine.hand_over_ns / 4 : 0;
  std::vector<Thread> threads;
  for (int i = 0; i < count; ++i) {
    const double offered_ns = touch_ns * (count + (i == 0 ? count : i));
    const double late_ns =
        i == 0 ? 0 : machine.signal_ns + asleep * machine.wake_ns * std::bit_width(static_cast<unsigned>(i));
    threads.push_back({{queue, i}, offered_ns + late_ns});
  }

  double now = count > 1 ? machine.setup_ns : 0, callers_end = 0;
  for (std::size_t started = 0;;) {
    double demand = 0;
    for (Thread& thread : threads) {
      if (!thread.done && thread.waiting_ns <= 0 && thread.running_ns <= 0) {
        if (const auto next = thread.walk.next()) {
          const Task& task = tasks[*next];
          thread.running_ns = std::max(task.ns / machine.speed, task.bytes / machine.core_bytes_per_ns);
          thread.bytes_per_ns = task.bytes / thread.running_ns;
          ++started;
        } else {
          thread.done = true;
          if (&thread == threads.data()) callers_end = now + 2 * touch_ns * count;
        }
      }
      if (thread.running_ns > 0) demand += thread.bytes_per_ns;
    }
    const double pace = std::min(1.0, machine.all_bytes_per_ns / demand);
    const bool is_running = std::ranges::any_of(threads, [](const Thread& thread) { return thread.running_ns > 0; });
    if (!is_running && started == tasks.size() && threads[0].done) break;
    double step = std::numeric_limits<double>::infinity();
    for (const Thread& thread : threads) {
      if (!thread.done) step = std::min(step, thread.waiting_ns > 0 ? thread.waiting_ns : thread.running_ns / pace);
    }
    step += 1e-3;  // so that rounding leaves no sliver
    for (Thread& thread : threads) thread.waiting_ns -= step, thread.running_ns -= step * pace;
    now += step;
  }
  return std::max(now + (count > 1 ? machine.signal_ns : 0), callers_end);
}

}  // namespace bench
