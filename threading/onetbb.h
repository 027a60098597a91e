// oneTBB lives in a module of its own, libbfblas_tbb.so, which the first threaded call loads with local scope. So a
// host that makes no such call never has oneTBB from bfblas, and libbfblas.so works without either.
#pragma once

#include <cstddef>

namespace bfblas {

struct OneTbb {
  struct Limits {
    int threads;        // what the host's task_arena and global_control allow; 0 once oneTBB has failed, and at exit
    bool knows_caller;  // the host has used oneTBB on this thread
  };

  Limits (*limits)();
  std::size_t (*stack_bytes)();
  // Calls work(job, share) for each share in the caller's arena, or for fewer if oneTBB fails.
  void (*run)(int shares, void (*work)(void*, int), void* job);
  // Wakes one worker to call body(argument). This makes the calling thread known to oneTBB.
  void (*enqueue)(int seat, void (*body)(void*), void* argument);
  // Lets go of what enqueue() keeps, so that the workers can end.
  void (*release_workers)();
};

// Null where oneTBB is missing or cannot serve this process.
const OneTbb* onetbb();

}  // namespace bfblas
