// Replaces the C library's functions for memory, threads and the machine's size, in the program that links it.
#pragma once

#include <functional>

namespace host {

enum class Resource { kMemory, kThreads };

// Counts the requests for a resource from now on, and refuses those numbered first to last. What oneTBB asks for on its
// own workers is left out, since oneTBB ends the process if that is refused; a worker's scratch is counted.
void refuse(Resource resource, long first, long last);
long requests();

// The process sees a machine with this many CPUs, all of them its own.
void pretend_cpus(int count);

// No thread can start another while the process has this many, as under a limit on processes.
void limit_threads(long count);

// The process reads its table of mounts from this file.
void pretend_mounts(const char* path);

// Runs the action once, inside the next dl_iterate_phdr, with the loader's lock held.
void during_next_library_walk(std::function<void()> action);

}  // namespace host
