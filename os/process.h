// What the system knows about this process, and the plainest ways to wait in it.
#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "os/text_file.h"

namespace bfblas {

inline std::int64_t clock_ns() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * std::int64_t{1'000'000'000} + now.tv_nsec;
}

// Whether the process has been forked and has not called exec since. The kernel knows this even if the fork came
// before the library was loaded.
inline bool was_forked() {
  constexpr unsigned long kForkedWithoutExec = 0x40;
  TextFile file("/proc/self/stat");
  const char* line = file.next_line();
  // The flags are the seventh field after the command's name, which may itself hold spaces.
  const char* rest = line ? std::strrchr(line, ')') : nullptr;
  for (int field = 0; rest && field < 7; ++field) rest = std::strchr(rest + 1, ' ');
  return rest && (std::strtoul(rest, nullptr, 10) & kForkedWithoutExec) != 0;
}

// A set of CPUs, up to the kernel's limit of 8,192.
class CpuSet {
 public:
  // The main thread's affinity mask. Other threads may have been pinned for reasons of their own.
  static CpuSet of_process() {
    CpuSet set;
    sched_getaffinity(getpid(), sizeof set, set.words_);
    return set;
  }

  int count() const { return CPU_COUNT_S(sizeof words_, words_); }
  bool has(int cpu) const { return CPU_ISSET_S(cpu, sizeof words_, words_); }
  void add(int cpu) { CPU_SET_S(cpu, sizeof words_, words_); }
  const cpu_set_t* data() const { return words_; }

 private:
  cpu_set_t words_[8] = {};
};

// Sleeps while the word holds `value`, for a second at most. It may also return early.
inline void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value) {
  const timespec second = {1, 0};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &second);
}

inline void wake_sleeper(const std::atomic<std::uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

// Polls until done() holds or `patience_ns` have passed, and returns whether it holds. After a moment it lets any other
// runnable thread go first.
template <class Done>
bool spin_until(Done done, std::int64_t patience_ns) {
  constexpr std::int64_t kSelfishNs = 10'000;
  for (std::int64_t start = 0;;) {
    for (int polls = 0; polls < 32; ++polls) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
    }
    const std::int64_t now = clock_ns();
    if (start == 0) start = now;
    if (now - start > patience_ns) return done();
    if (now - start > kSelfishNs) sched_yield();
  }
}

}  // namespace bfblas
