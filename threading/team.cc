#include "threading/team.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "threading/cpu_limit.h"
#include "threading/openmp.h"
#include "threading/workers.h"

namespace bfblas {
namespace {

// Waking a worker costs tens of microseconds, so it must have this much work ahead of it.
constexpr double kWakingShareNs = 150e3;
// Calls this close together form a burst, through which workers stay awake.
constexpr std::int64_t kBurstGapNs = 50'000;

std::atomic<int> chosen_limit;

struct alignas(64) Activity {
  std::atomic<int> busy_threads;
  std::atomic<std::int64_t> burst_start, last_end;
} activity;

[[gnu::constructor]] void forget_callers_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { activity.busy_threads = 0; });
}

std::int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// A burst that has lasted a while is taken to go on for as long again.
double threads_that_pay(double work_ns) {
  const std::int64_t now = now_ns();
  if (now - activity.last_end.load(std::memory_order_relaxed) > kBurstGapNs) {
    activity.burst_start.store(now, std::memory_order_relaxed);
  }
  const auto burst_ns = static_cast<double>(now - activity.burst_start.load(std::memory_order_relaxed));
  return std::min(work_ns / kLeastShareNs, (work_ns + burst_ns) / kWakingShareNs);
}

}  // namespace

void set_thread_limit(int count) { chosen_limit.store(count, std::memory_order_relaxed); }

int thread_limit() {
  const int chosen = chosen_limit.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : usable_cpus();
}

void Team::recruit(double work_ns, bool eager) {
  if (!workers_usable()) return;
  const int limit = thread_limit();
  if (limit == 1 || in_known_openmp_region()) return;
  int wanted = eager ? limit : static_cast<int>(std::clamp<double>(threads_that_pay(work_ns), 1, limit));
  const int capacity = std::max(limit, usable_cpus());
  int busy = activity.busy_threads.load(std::memory_order_relaxed);
  // These questions take locks, so callers that fill the cores between them do not ask.
  wanted = std::min(wanted, capacity - busy);
  if (wanted > 1) wanted = in_openmp_region() ? 1 : std::min(wanted, host_thread_limit());
  do {
    size_ = std::max(1, std::min(wanted, capacity - busy));
  } while (!activity.busy_threads.compare_exchange_weak(busy, busy + size_, std::memory_order_relaxed));
  counted_ = true;
}

void Team::disband() const {
  activity.last_end.store(now_ns(), std::memory_order_relaxed);
  activity.busy_threads.fetch_sub(size_, std::memory_order_relaxed);
}

int Team::run(std::int64_t tasks, const Scratch& scratch, TaskRef task) const {
  const int threads = scratch.is_reserve() ? 1 : static_cast<int>(std::min<std::int64_t>(size_, tasks));
  if (threads > 1) {
    run_on_workers(threads, std::max(threads, thread_limit()), tasks, scratch.data(), task);
    return threads;
  }
  for (std::int64_t i = 0; i < tasks; ++i) task(i, scratch.data());
  return 1;
}

}  // namespace bfblas
