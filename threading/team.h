// The threads of one call: which executor supplies them, and how many.
#pragma once

#include "bfblas.h"
#include "threading/job.h"

namespace bfblas {

// Limits on the threads of a call. 0 means that there is none.
struct ThreadLimits {
  int own = 0;     // set for bfblas itself
  int blas = 0;    // set for a library that bfblas stands in for
  int openmp = 0;  // OMP_NUM_THREADS
};

// These hold for the whole process.
void set_thread_limits(const ThreadLimits& limits);
void set_threading(bfblas_threading threading);
void set_host_executor(const bfblas_executor* executor);

// The most threads that a call from this thread may use.
int thread_limit();

// What a call ran on.
struct Shared {
  int threads = 1;
  const char* executor = "none";
};

inline Shared wider(Shared a, Shared b) { return b.threads > a.threads ? b : a; }

// The threads that one call holds while it runs. Callers share the cores: each gets what the others have left.
class Team {
 public:
  // `work_ns` is the call's estimated time on one thread. An eager team takes threads even when they cannot pay. Work
  // for a unit that several CPUs share gets one thread for each `cpus_per_thread` of them.
  Team(double work_ns, bool eager, float cpus_per_thread = 1) {
    if (work_ns >= 2 * kLeastShareNs || eager) recruit(work_ns, eager, cpus_per_thread);
  }
  ~Team() {
    if (counted_) disband();
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Runs task(i, scratch) once for each i below `tasks`.
  Shared run(std::int64_t tasks, const ScratchLease& scratch, TaskRef task) const;

 private:
  void recruit(double work_ns, bool eager, float cpus_per_thread);
  void disband() const;

  int size_ = 1;
  bool counted_ = false;
  Executor executor_;
};

}  // namespace bfblas
