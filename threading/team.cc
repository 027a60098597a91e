#include "threading/team.h"

#include <climits>

#include "threading/crew.h"
#include "threading/host.h"
#include "threading/onetbb.h"

namespace bfblas {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

std::atomic<int> own_limit, blas_limit, openmp_limit;
std::atomic<bfblas_threading> chosen_threading;
std::atomic<const bfblas_executor*> host_executor;

struct alignas(128) {
  std::atomic<int> busy_threads;
  std::atomic<std::int64_t> last_end_ns;
  std::atomic<double> credit_ns;
} activity;

[[gnu::constructor]] void forget_callers_after_fork() {
  // The threads of the host's pool are gone too.
  pthread_atfork(nullptr, nullptr, [] { activity.busy_threads = 0, host_executor = nullptr; });
}

int run_on_callback(Job& job, const void* context) {
  const auto& executor = *static_cast<const bfblas_executor*>(context);
  executor.run(executor.context, job.threads(), Job::work, &job);
  return job.finish();
}

int run_on_openmp(Job& job, const void* context) {
  struct Region {
    const OpenMp* runtime;
    Job* job;
  } region = {static_cast<const OpenMp*>(context), &job};
  const auto body = [](void* erased) {
    const auto [runtime, shared_job] = *static_cast<Region*>(erased);
    Job::work(shared_job, runtime->thread_num());
  };
  // It asks for the host's usual team, because libgomp ends the threads that a smaller one leaves out.
  region.runtime->parallel(body, &region, 0, 0);
  return job.finish();
}

int run_in_arena(Job& job, const void* context) {
  static_cast<const OneTbb*>(context)->run(job.threads(), Job::work, &job);
  return job.finish();
}

constexpr Executor kPlainThreads = {"threads", kNewThreadCosts, run_on_crew};

struct Choice {
  Executor executor;
  int limit;
};

// It leaves oneTBB unloaded until a call is known to need it, so that executor comes without a run().
Choice choose_executor() {
  const int own = own_limit.load(kRelaxed), blas = blas_limit.load(kRelaxed);
  const auto first_set = [](std::initializer_list<int> limits) {
    return std::min(kMostThreads, *std::ranges::find_if(limits, [](int limit) { return limit > 0; }));
  };
  // A pool that the host has asked for is in charge of its size, whatever other libraries were told.
  if (const bfblas_executor* pool = host_executor) {
    return {{"callback", kPoolCosts, run_on_callback, pool}, std::min(first_set({own, INT_MAX}), pool->threads)};
  }
  const bfblas_threading threading = chosen_threading.load(kRelaxed);
  const bool asked = threading == BFBLAS_THREADING_OPENMP;
  if (const OpenMp* runtime = asked ? host_openmp() : threading == BFBLAS_THREADING_AUTO ? bound_openmp() : nullptr) {
    const int limit = std::min(first_set({own, asked ? 0 : blas, usable_cpus()}), runtime->max_threads());
    if (in_forked_child()) return {kPlainThreads, limit};
    return {{"openmp", runtime->sleeps_at_once ? kSleepyPoolCosts : kOpenMpCosts, run_on_openmp, runtime}, limit};
  }
  const int limit = first_set({own, blas, openmp_limit.load(kRelaxed), usable_cpus()});
  if (threading == BFBLAS_THREADING_THREADS || in_forked_child()) return {kPlainThreads, limit};
  return {{"tbb", kCrewCosts, nullptr}, limit};
}

// A host that uses oneTBB on this thread has the call run in its own arena.
Choice with_onetbb(int limit) {
  const OneTbb* tbb = crew_was_refused_a_thread() ? nullptr : onetbb();
  const auto [allowed, knows_caller] = tbb ? tbb->limits() : OneTbb::Limits{};
  if (allowed == 0) return {kPlainThreads, limit};
  return {knows_caller ? Executor{"tbb", kPoolCosts, run_in_arena, tbb} : Executor{"tbb", kCrewCosts, run_on_crew, tbb},
          std::min(limit, allowed)};
}

}  // namespace

void set_thread_limits(const ThreadLimits& limits) {
  own_limit = limits.own;
  blas_limit = limits.blas;
  openmp_limit = limits.openmp;
}

void set_threading(bfblas_threading threading) { chosen_threading = threading; }
void set_host_executor(const bfblas_executor* executor) { host_executor = executor; }

int thread_limit() {
  spin_until([] { return look_at_host(clock_ns()); }, 10'000'000);
  return choose_executor().limit;
}

void Team::recruit(double work_ns, bool eager, float cpus_per_thread) {
  if (own_limit.load(kRelaxed) == 1) return;
  const std::int64_t now = clock_ns();
  if (!look_at_host(now) || in_openmp_region()) return;
  Choice choice = choose_executor();
  if (choice.limit == 1) return;
  const int capacity = eager ? std::max(choice.limit, usable_cpus())
                             : threads_for(std::max(choice.limit, usable_cpus()), cpus_per_thread);
  const double credit = credit_after(activity.credit_ns.load(kRelaxed), now - activity.last_end_ns.load(kRelaxed));
  activity.credit_ns.store(credit + work_ns, kRelaxed);
  int busy = activity.busy_threads.load(kRelaxed);
  const auto affordable = [&] {
    const int wanted = eager ? choice.limit : threads_that_pay(work_ns, credit, choice.executor.costs, choice.limit);
    return std::max(1, std::min(wanted, capacity - busy));
  };
  if (!choice.executor.run && affordable() > 1) choice = with_onetbb(choice.limit);
  executor_ = choice.executor;
  do {
    size_ = executor_.run ? affordable() : 1;
  } while (!activity.busy_threads.compare_exchange_weak(busy, busy + size_, kRelaxed));
  counted_ = true;
}

void Team::disband() const {
  activity.last_end_ns.store(clock_ns(), kRelaxed);
  activity.busy_threads.fetch_sub(size_, kRelaxed);
}

Shared Team::run(std::int64_t tasks, const ScratchLease& scratch, TaskRef task) const {
  if (size_ == 1 || tasks <= 1 || scratch.is_reserve()) {
    for (std::int64_t i = 0; i < tasks; ++i) task(i, scratch.bytes());
    return {};
  }
  Job job(tasks, static_cast<int>(std::min<std::int64_t>(size_, tasks)), *scratch.get(), task);
  return {executor_.run(job, executor_.context), executor_.name};
}

}  // namespace bfblas
