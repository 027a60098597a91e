// The thread budget: how many threads a call gets.
#pragma once

#include "threading/scratch.h"
#include "threading/task.h"

namespace bfblas {

// The least work that is worth handing to a worker that is awake.
constexpr double kLeastShareNs = 2.2e3;

// The most threads that one call may use. A count below 1 means the CPUs that the process may use.
void set_thread_limit(int count);
int thread_limit();

// The threads that one call holds while it runs. Callers share the cores: each gets what the others have left.
class Team {
 public:
  // `work_ns` is the call's estimated time on one thread. An eager team takes workers even when they cannot pay.
  Team(double work_ns, bool eager) {
    if (work_ns >= 2 * kLeastShareNs || eager) recruit(work_ns, eager);
  }
  ~Team() {
    if (counted_) disband();
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Runs task(i, scratch) once for each i below `tasks`, and returns the number of threads that it asked for.
  int run(std::int64_t tasks, const Scratch& scratch, TaskRef task) const;

 private:
  void recruit(double work_ns, bool eager);
  void disband() const;

  int size_ = 1;
  bool counted_ = false;
};

}  // namespace bfblas
