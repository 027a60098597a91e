// The tasks of one call, and what an executor has to do with them.
#pragma once

#include <pthread.h>

#include "os/float_mode.h"
#include "threading/budget.h"
#include "threading/scratch.h"

namespace bfblas {

// A borrowed callable that takes a task's number and the scratch of the thread that runs it.
class TaskRef {
 public:
  template <class Body>
  TaskRef(const Body& body)
      : body_(&body), call_([](const void* erased, std::int64_t task, std::byte* scratch) {
          (*static_cast<const Body*>(erased))(task, scratch);
        }) {}

  void operator()(std::int64_t task, std::byte* scratch) const { call_(body_, task, scratch); }

 private:
  const void* body_;
  void (*call_)(const void*, std::int64_t, std::byte*);
};

class alignas(64) Job {
 public:
  Job(std::int64_t tasks, int threads, Scratch& scratch, TaskRef task)
      : queue_(tasks, threads, scratch.shares), task_(task), threads_(threads), callers_scratch_(scratch.bytes) {
    helpers_.store(0, std::memory_order_release);
  }

  int threads() const { return threads_; }

  // Runs the caller's share, and then every task that is left.
  void lead() const { drain(0, callers_scratch_); }

  // Runs a share on another thread, in the caller's floating-point mode. Returns false if the thread has no scratch.
  bool help(int share) const {
    const ScratchLease scratch(/*must_have=*/false);
    if (!scratch.get()) return false;
    const std::uint64_t own_mode = float_mode();
    if (own_mode != mode_) set_float_mode(mode_);
    drain(share, scratch.bytes());
    if (own_mode != mode_) set_float_mode(own_mode);
    return true;
  }

  // For a host's pool, which may give any share to any thread, the caller included.
  static void work(void* erased, int share) {
    Job& job = *static_cast<Job*>(erased);
    // The pool orders this call after the job was made. Saying so again lets ThreadSanitizer see it.
    job.helpers_.load(std::memory_order_acquire);
    if (share < 0 || share >= job.threads_) return;
    if (pthread_equal(pthread_self(), job.caller_)) return job.drain(share, job.callers_scratch_);
    job.helpers_.fetch_add(job.help(share), std::memory_order_release);
  }

  // Follows a pool's calls of work(): finishes what they left, and returns the number of threads that came.
  int finish() const {
    const int helpers = helpers_.load(std::memory_order_acquire);
    lead();
    return std::min(helpers + 1, threads_);
  }

 private:
  void drain(int share, std::byte* scratch) const {
    for (TaskQueue::Walk walk(queue_, share); const auto task = walk.next();) task_(*task, scratch);
  }

  TaskQueue queue_;
  TaskRef task_;
  int threads_;
  std::atomic<int> helpers_;
  std::byte* callers_scratch_;
  std::uint64_t mode_ = float_mode();
  pthread_t caller_ = pthread_self();
};

// A way to get threads. The bits of a result are the same on each.
struct Executor {
  const char* name;
  ThreadCosts costs;
  // Runs every task of the job, and returns the number of threads that it was shared among.
  int (*run)(Job& job, const void* context);
  const void* context = nullptr;
};

}  // namespace bfblas
