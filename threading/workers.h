// The only code that sees oneTBB.
#pragma once

#include "threading/task.h"

namespace bfblas {

// False before the library's constructor, at exit, after oneTBB has failed, and in a child of a process with threads.
bool workers_usable();

// The most threads that the host's task_arena and global_control allow here; 1 if memory is short.
int host_thread_limit();

// Follows host_thread_limit(). Runs each task once, on up to `threads` threads of which the caller is one; the rest of
// the process sees at most `limit` at work. If workers cannot be had, the caller does their share.
void run_on_workers(int threads, int limit, std::int64_t tasks, std::byte* scratch, TaskRef task);

}  // namespace bfblas
