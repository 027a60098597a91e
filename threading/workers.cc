#include "threading/workers.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/cache_aligned_allocator.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <new>
#include <vector>

#include "threading/headroom.h"
#include "threading/scratch.h"
#include "threading/task_queue.h"
#include "threading/thread_slot.h"

namespace bfblas {
namespace {

std::atomic<bool> usable;
std::atomic<bool> entered;
std::atomic<bool> parent_had_threads;
alignas(64) std::atomic<int> threads_inside;

bool is_known_to_onetbb() { return tbb::this_task_arena::current_thread_index() != tbb::task_arena::not_initialized; }

// When a thread or the process ends, oneTBB takes its locks and detaches its workers, which hangs or crashes after a
// fork or a failure. It has no call to drop a thread, but it skips one whose key is empty, so find that key.
void hide_thread_from_onetbb() {
  if (!is_known_to_onetbb() || tbb::task::current_context()) return;
  for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; ++key) {
    void* value = pthread_getspecific(key);
    if (!value || pthread_setspecific(key, nullptr) != 0) continue;
    if (!is_known_to_onetbb()) return;
    pthread_setspecific(key, value);
  }
}

// oneTBB does not survive a fork once it has threads, whether they were started for the host or for this library.
void leave_onetbb_in_child() {
  if (parent_had_threads && usable.exchange(false) && entered) hide_thread_from_onetbb();
}

// Another thread may be about to read one of oneTBB's static objects. That comes early in a call, so the wait is short.
void leave_onetbb_at_exit() {
  if (!usable.exchange(false)) return;
  for (int waited_ms = 0; waited_ms < 200 && threads_inside > 0; ++waited_ms) usleep(1000);
}

[[gnu::constructor]] void allow_workers() {
  // After a dlopen, a destructor function would run later than oneTBB's static destructors. An exit handler is earlier.
  usable = pthread_atfork([] { parent_had_threads = !__libc_single_threaded; }, nullptr, leave_onetbb_in_child) == 0 &&
           std::atexit(leave_onetbb_at_exit) == 0;
}

// oneTBB's locks and counters survive neither an exception nor a cancellation, so it is not entered again after one.
template <class Body>
void use_onetbb(const Body& body) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  ++threads_inside;
  try {
    if (usable) body();
  } catch (const std::exception&) {
    usable = false;
    hide_thread_from_onetbb();
  }
  --threads_inside;
  pthread_setcancelstate(cancel_state, nullptr);
}

// oneTBB's workers start one another, and a failure there ends the process. So there is a trial beforehand.
class Trial {
 public:
  bool allows(int workers) {
    if (workers <= proven_) return true;
    if (failed_ && is_recent()) return false;
    const bool passed =
        can_start_threads(workers, tbb::global_control::active_value(tbb::global_control::thread_stack_size));
    if (passed) proven_ = workers;
    failed_ = !passed;
    time_ = Clock::now();
    return passed;
  }

  // oneTBB stops its workers when its last caller ends, so the next caller starts them anew.
  void add_caller() {
    if (callers_++ == 0 && !is_recent()) proven_ = 0;
  }
  void remove_caller() { --callers_; }

 private:
  using Clock = std::chrono::steady_clock;
  bool is_recent() const { return Clock::now() < time_.load() + std::chrono::seconds(1); }

  std::atomic<int> proven_, callers_;
  std::atomic<bool> failed_;
  std::atomic<Clock::time_point> time_;
};
constinit Trial trial;

// An ended caller's arena stays until a worker finds it empty, and on a busy machine they pile up faster than that. So
// once callers prove to be short-lived, each leaves its arena to a later one.
class SpareArenas {
 public:
  bool in_use() const { return ended_callers_.load(std::memory_order_relaxed) > kFewCallers; }

  tbb::task_arena* take() {
    for (auto& spare : spares_) {
      if (tbb::task_arena* arena = spare ? spare.exchange(nullptr) : nullptr) return arena;
    }
    return nullptr;
  }

  bool keep(tbb::task_arena* arena) {
    if (++ended_callers_ <= kFewCallers || !arena->is_active()) return false;
    return std::ranges::any_of(spares_, [&](auto& spare) {
      tbb::task_arena* empty = nullptr;
      return spare.compare_exchange_strong(empty, arena);
    });
  }

 private:
  static constexpr int kFewCallers = 8;

  std::atomic<std::int64_t> ended_callers_;
  std::atomic<tbb::task_arena*> spares_[64];
};
constinit SpareArenas spare_arenas;

// Each thread that asks for workers has an arena, which is set up only if own_arena() needs it.
void release(tbb::task_arena* arena) {
  trial.remove_caller();
  if (!spare_arenas.keep(arena)) use_onetbb([&] { delete arena; });
}
using ArenaSlot = ThreadSlot<tbb::task_arena, release>;

// False if memory is too short for what oneTBB allocates for a new caller.
bool enrol_caller() {
  if (ArenaSlot::get()) return true;
  if (!can_allocate()) return false;
  tbb::task_arena* arena = spare_arenas.take();
  if (!arena) arena = new (std::nothrow) tbb::task_arena;
  if (!arena) return false;
  entered = true;
  trial.add_caller();
  // A newer oneTBB deadlocks if an allocation fails while it builds its scheduler, so its pool is filled beforehand.
  use_onetbb([] {
    using Buffer = std::vector<std::byte, tbb::cache_aligned_allocator<std::byte>>;
    for (const std::size_t bytes : {1 << 7, 1 << 18}) Buffer().reserve(bytes);
  });
  return ArenaSlot::keep(arena) != nullptr;
}

int onetbb_limit() {
  const std::size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), allowed));
}

// Work in an arena wakes all of its workers, and those with nothing to do spin through the CPU quota. So when the host
// has chosen no arena and the limit is below the machine's size, each calling thread has a smaller one of its own. It
// also has its own where arenas are passed on.
tbb::task_arena* own_arena(int limit) {
  const int concurrency = tbb::this_task_arena::max_concurrency();
  const bool passes_on = spare_arenas.in_use() && !tbb::task::current_context();
  if ((limit >= concurrency && !passes_on) || concurrency != tbb::info::default_concurrency()) return nullptr;
  limit = std::min(limit, concurrency);
  tbb::task_arena* arena = ArenaSlot::get();
  if (!arena->is_active() || arena->max_concurrency() != limit) {
    arena->terminate();
    arena->initialize(limit);
  }
  return arena;
}

// Without an arena, it runs in the caller's.
template <class Body>
void run_in_parallel(tbb::task_arena* arena, int threads, const Body& body) {
  // An isolated context does not inherit the host's cancellation. fp_settings gives workers the caller's mode, which
  // must be read here: entering an arena switches to the mode that the arena was made in.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  // Without isolate, a waiting caller could take up a task of the host that calls the library on the same scratch.
  // A partitioner with affinity mails tasks to workers, and on a busy machine unread mail keeps dead arenas alive.
  const auto run = [&] {
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_for(tbb::blocked_range<int>(0, threads), body, tbb::simple_partitioner(), context); });
  };
  arena ? arena->execute(run) : run();
}

}  // namespace

bool workers_usable() { return usable.load(std::memory_order_relaxed); }

int host_thread_limit() {
  int limit = 1;
  if (enrol_caller()) use_onetbb([&] { limit = onetbb_limit(); });
  return limit;
}

void run_on_workers(int threads, int limit, std::int64_t tasks, std::byte* scratch, TaskRef task) {
  TaskQueue queue(tasks, threads);
  const auto help = [&](const tbb::blocked_range<int>& shares) {
    if (std::byte* own_scratch = thread_scratch()) queue.drain(shares.begin(), own_scratch, task);
  };
  use_onetbb([&] {
    tbb::task_arena* arena = own_arena(limit);
    if (trial.allows((arena ? arena->max_concurrency() : onetbb_limit()) - 1)) run_in_parallel(arena, threads, help);
  });
  queue.drain(0, scratch, task);
}

}  // namespace bfblas
