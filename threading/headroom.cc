#include "threading/headroom.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <span>

#include "threading/scratch.h"

namespace bfblas {
namespace {

// Memory that is only held, to show that it can be had.
class Reservation {
 public:
  Reservation(std::size_t bytes, int protection)
      : bytes_(bytes), data_(mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  ~Reservation() {
    if (data()) munmap(data_, bytes_);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  std::byte* data() const { return data_ == MAP_FAILED ? nullptr : static_cast<std::byte*>(data_); }

 private:
  std::size_t bytes_;
  void* data_;
};

struct TrialThread {
  std::mutex* gate;
  pthread_t handle;
  pid_t id;

  // The stack is lent, because the C library would keep one of its own mapped after the thread has ended.
  bool start(std::span<std::byte> stack) {
    const auto wait_at_gate = [](void* erased) -> void* {
      auto& self = *static_cast<TrialThread*>(erased);
      self.id = gettid();
      const std::scoped_lock pass(*self.gate);
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const bool started = pthread_attr_setstack(&attributes, stack.data(), stack.size()) == 0 &&
                         pthread_create(&handle, &attributes, wait_at_gate, this) == 0;
    pthread_attr_destroy(&attributes);
    return started;
  }

  void join() const {
    pthread_join(handle, nullptr);
    // The kernel counts a thread against the limits for a little longer; under a debugger, perhaps for much longer.
    for (int tries = 0; tries < 1000 && tgkill(getpid(), id, 0) == 0; ++tries) sched_yield();
  }
};

}  // namespace

bool can_allocate() { return Reservation(2 * kScratchBytes, PROT_READ | PROT_WRITE).data() != nullptr; }

bool can_start_threads(int count, std::size_t stack_bytes) {
  // glibc gives a thread that allocates this much address space, and takes as much again for a moment to align it.
  constexpr std::size_t kHeapBytes = std::size_t{64} << 20;
  // Beside the stack: scratch, the slack that aligns it, and oneTBB's own allocations.
  const std::size_t bytes = (stack_bytes / kScratchBytes + 3) * kScratchBytes;
  const Reservation heaps((count + 1) * kHeapBytes, PROT_NONE);
  const Reservation stacks(count * bytes, PROT_READ | PROT_WRITE);
  const Reservation records(count * sizeof(TrialThread), PROT_READ | PROT_WRITE);
  if (!heaps.data() || !stacks.data() || !records.data()) return false;
  // A thread touches only the top of its stack, which must not cost it a whole huge page.
  madvise(stacks.data(), count * bytes, MADV_NOHUGEPAGE);

  const std::span threads(reinterpret_cast<TrialThread*>(records.data()), count);
  std::mutex gate;
  int started = 0;
  for (const std::scoped_lock closed(gate); started < count; ++started) {
    threads[started].gate = &gate;
    if (!threads[started].start({stacks.data() + started * bytes, bytes})) break;
  }
  for (const TrialThread& thread : threads.first(started)) thread.join();
  return started == count;
}

}  // namespace bfblas
