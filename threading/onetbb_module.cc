// libbfblas_tbb.so: the only code that sees oneTBB.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "threading/onetbb.h"
#include "threading/task_queue.h"

namespace bfblas {
namespace {

using Control = tbb::global_control;

std::atomic<bool> closed;
std::atomic<int> threads_inside;

// Made after oneTBB's static objects, and so destroyed before them. Another thread may be about to read one of those,
// but that comes early in a call, so the wait is short.
const struct ClosesAtExit {
  ~ClosesAtExit() {
    closed = true;
    for (int waited_ms = 0; waited_ms < 200 && threads_inside > 0; ++waited_ms) usleep(1000);
  }
} kClosesAtExit;

// oneTBB's locks and counters survive neither an exception nor a cancellation, so it is not entered again after one.
template <class Body>
void enter(const Body& body) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  ++threads_inside;
  try {
    if (!closed) body();
  } catch (const std::exception&) {
    closed = true;
  }
  --threads_inside;
  pthread_setcancelstate(cancel_state, nullptr);
}

OneTbb::Limits limits() {
  OneTbb::Limits found{};
  enter([&] {
    const std::size_t allowed = Control::active_value(Control::max_allowed_parallelism);
    found = {static_cast<int>(std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), allowed)),
             tbb::this_task_arena::current_thread_index() != tbb::task_arena::not_initialized};
  });
  return found;
}

std::size_t stack_bytes() {
  std::size_t bytes = 0;
  enter([&] { bytes = Control::active_value(Control::thread_stack_size); });
  return bytes;
}

void run(int shares, void (*work)(void*, int), void* job) {
  enter([&] {
    // An isolated context does not inherit the host's cancellation. With fp_settings, oneTBB leaves the caller's
    // floating-point mode and flags alone.
    tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
    // Without isolate, a waiting caller could take up a task of the host.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(0, shares, [&](int share) { work(job, share); }, tbb::simple_partitioner(), context);
    });
  });
}

// Work in an arena wakes all of its workers, so each seat has an arena of one. Whoever uses one takes it out meanwhile.
std::atomic<tbb::task_arena*> arenas[kMostThreads];

void enqueue(int seat, void (*body)(void*), void* argument) {
  enter([&] {
    tbb::task_arena* arena = arenas[seat].exchange(nullptr);
    if (!arena) arena = new tbb::task_arena(1, 0);
    arena->enqueue([=] { body(argument); });
    delete arenas[seat].exchange(arena);
  });
}

void release_workers() {
  enter([] {
    for (auto& arena : arenas) delete arena.exchange(nullptr);
  });
}

}  // namespace

// The number changes whenever OneTbb does.
// NOLINTBEGIN(readability-identifier-naming): an exported C name
extern "C"
    [[gnu::visibility("default")]] const OneTbb bfblas_onetbb_1 = {limits, stack_bytes, run, enqueue, release_workers};
// NOLINTEND(readability-identifier-naming)

}  // namespace bfblas
