// What a test can learn about its own process, and children and threads to run things in.
#pragma once

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

namespace host {

// An emulator or a sanitizer may have threads of its own, so compare two counts.
inline long thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

// Waits up to 20 seconds.
inline bool thread_count_falls_to(long count) {
  for (int tenths = 0; tenths < 200 && thread_count() > count; ++tenths) usleep(100'000);
  return thread_count() <= count;
}

// Keeps the first CPUs of the affinity mask, as taskset or an MPI launcher would.
inline bool keep_cpus(int count) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&mask) > count; --cpu) CPU_CLR(cpu, &mask);
  return sched_setaffinity(0, sizeof mask, &mask) == 0;
}

// qemu 7 aborts when the child of a process with threads starts a thread.
#define SKIP_IF_CHILDREN_CANNOT_THREAD() \
  if (BFBLAS_EMULATED) GTEST_SKIP() << "qemu cannot start a thread in this forked child"

// True if `body` returns true in a forked child, which then exits normally, running every exit handler.
template <class Body>
bool succeeds_in_child(Body body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // A hung child must not outlive the test.
    std::exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// True if `body` returns true on each of `count` new threads.
template <class Body>
bool succeeds_on_threads(int count, Body body) {
  std::atomic<int> successes = 0;
  std::vector<std::jthread> threads(count);
  for (auto& thread : threads) thread = std::jthread([&] { successes += body() ? 1 : 0; });
  threads.clear();
  return successes == count;
}

// What `body` writes to the standard error stream.
template <class Body>
std::string stderr_of(Body body) {
  const int saved = dup(STDERR_FILENO);
  const int file = memfd_create("stderr", 0);
  dup2(file, STDERR_FILENO);
  body();
  dup2(saved, STDERR_FILENO);
  std::string text(lseek(file, 0, SEEK_END), '\0');
  text.resize(pread(file, text.data(), text.size(), 0));
  close(file);
  close(saved);
  return text;
}

// The value of a field in the first verbose line that `body` causes.
template <class Body>
std::string logged(const std::string& field, Body body) {
  const std::string text = stderr_of(body);
  const size_t start = text.find(field + "=") + field.size() + 1;
  return text.substr(start, text.find(' ', start) - start);
}

// For the places where GoogleTest is not running: before main and after it.
inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace host
