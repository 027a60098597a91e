#include "threading/workers.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "threading/scratch.h"
#include "threading/thread_slot.h"

namespace bfblas {
namespace {

std::atomic<bool> usable;
std::atomic<bool> parent_had_threads;

// oneTBB does not survive a fork once it has threads, whether they were started for the host or for this library.
[[gnu::constructor]] void allow_workers() {
  usable = pthread_atfork([] { parent_had_threads = !__libc_single_threaded; }, nullptr,
                          [] { usable = usable && !parent_had_threads; }) == 0;
}

[[gnu::destructor]] void forbid_workers() { usable = false; }

bool can_start_threads(int count) {
  // Room for a worker's stack, its scratch and oneTBB's own allocations.
  const std::size_t bytes =
      tbb::global_control::active_value(tbb::global_control::thread_stack_size) + 3 * kScratchBytes;
  std::vector<pthread_t> started;
  started.reserve(count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  std::mutex gate;
  const auto wait_at_gate = [](void* mutex) -> void* {
    const std::lock_guard pass(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  {
    const std::lock_guard closed(gate);
    for (pthread_t thread{};
         std::ssize(started) < count && pthread_create(&thread, &attributes, wait_at_gate, &gate) == 0;) {
      started.push_back(thread);
    }
  }
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return std::ssize(started) == count;
}

// oneTBB's workers start one another, and a failure there ends the process. So find out beforehand.
bool workers_can_start(int count) {
  using Clock = std::chrono::steady_clock;
  static constinit std::atomic<int> proven = 0;
  static constinit std::atomic<Clock::time_point> next_try{};
  if (count <= proven) return true;
  if (Clock::now() < next_try.load()) return false;
  if (can_start_threads(count)) {
    proven = count;
    return true;
  }
  next_try = Clock::now() + std::chrono::seconds(1);
  return false;
}

void release(tbb::task_arena* arena) {
  if (usable) delete arena;
}
using ArenaSlot = ThreadSlot<tbb::task_arena, release>;

// Work in an arena wakes all of its workers, and those with nothing to do spin through the CPU quota. So when the host
// has chosen no arena and the limit is below the machine's size, each calling thread has a smaller one of its own.
tbb::task_arena* smaller_arena(int limit) {
  const int concurrency = tbb::this_task_arena::max_concurrency();
  if (limit >= concurrency || concurrency != tbb::info::default_concurrency()) return nullptr;
  tbb::task_arena* arena = ArenaSlot::get();
  if (!arena) return ArenaSlot::keep(new tbb::task_arena(limit));
  if (arena->max_concurrency() != limit) {
    arena->terminate();
    arena->initialize(limit);
  }
  return arena;
}

template <class Body>
void run_in_parallel(int threads, const Body& body) {
  // An isolated context does not inherit the host's cancellation; fp_settings gives workers the caller's mode.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  // Without isolate, a waiting caller could take up a task of the host that calls the library on the same scratch.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(tbb::blocked_range<int>(0, threads), body, tbb::simple_partitioner(), context); });
}

}  // namespace

bool workers_usable() { return usable.load(std::memory_order_relaxed); }

int host_thread_limit() {
  const std::size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), allowed));
}

void run_on_workers(int threads, int limit, std::int64_t tasks, std::byte* scratch, TaskRef task) {
  // Tasks are pulled from a counter, so no thread waits for another to start and none is ever run twice.
  std::atomic<std::int64_t> next = 0;
  const auto drain = [&](std::byte* own_scratch) {
    for (std::int64_t i = 0; (i = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) task(i, own_scratch);
  };
  const auto help = [&](const tbb::blocked_range<int>&) {
    if (std::byte* own_scratch = thread_scratch()) drain(own_scratch);
  };
  try {
    tbb::task_arena* arena = smaller_arena(limit);
    if (workers_can_start((arena ? limit : host_thread_limit()) - 1)) {
      arena ? arena->execute([&] { run_in_parallel(threads, help); }) : run_in_parallel(threads, help);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what is left is done below
  }
  drain(scratch);
}

}  // namespace bfblas
