// What the host has brought into the process: its CPUs, its OpenMP runtimes and its thread-local data.
#pragma once

#include <cstddef>

#include "os/process.h"

namespace bfblas {

// The functions of an OpenMP runtime, which bfblas never links. libgomp, libomp and libiomp5 all have them.
struct OpenMp {
  void (*parallel)(void (*body)(void*), void* argument, unsigned threads, unsigned flags);
  int (*thread_num)();
  int (*max_threads)();
  int (*in_parallel)();
  int (*proc_bind)();
  int (*num_places)();
  int (*place_num_procs)(int place);
  void (*place_proc_ids)(int place, int* ids);
  int (*known_threads)(void*);  // only LLVM's and Intel's have it
  bool sleeps_at_once;          // its threads do not spin between regions

  // Any other question starts one of those two, and it aborts if another copy has already started.
  bool has_started() const { return !known_threads || known_threads(nullptr) > 0; }
};

// Notices libraries that were loaded since the last look. That takes the loader's lock, so calls that come close
// together share one look. Returns false if it could not look, and then nothing below is known.
bool look_at_host(std::int64_t now_ns);

bool in_openmp_region();
// The runtime that the host most likely uses, or null.
const OpenMp* host_openmp();
// A runtime that binds its threads to CPUs, or null.
const OpenMp* bound_openmp();

// oneTBB and OpenMP runtimes do not survive a fork.
bool in_forked_child();

// The CPUs that the process was given, and how many of them its quota lets it use. Each is read once in a process.
const CpuSet& given_cpus();
int usable_cpus();

// A thread's stack also holds the static thread-local data of every library.
std::size_t thread_stack_bytes();

}  // namespace bfblas
