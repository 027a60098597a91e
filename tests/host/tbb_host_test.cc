// A host that uses oneTBB itself.
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "gate.h"
#include "process.h"
#include "workload.h"

namespace host {
namespace {

constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

// Four threads are allowed by everyone, however many CPUs there are.
class TbbHost : public testing::Test {
 protected:
  static constexpr int kThreads = 4;
  void SetUp() override { bfblas_set_num_threads(kThreads); }

  tbb::global_control control_{kParallelism, kThreads};
  tbb::task_arena arena_{kThreads};
  Product product_{{2 * kLarge.m, kLarge.n, kLarge.k}};
};

TEST_F(TbbHost, CallUsesTheHostsArenaAndLeavesItsLimitsAlone) {
  arena_.execute([&] {
    EXPECT_EQ(threads_in_call(product_, kThreads), kThreads);
    EXPECT_EQ(tbb::this_task_arena::max_concurrency(), kThreads);
  });
  EXPECT_EQ(tbb::global_control::active_value(kParallelism), kThreads);
}

TEST_F(TbbHost, NarrowArenaIsRespected) {
  for (const int width : {1, 2, 3}) {
    tbb::task_arena(width).execute([&] { EXPECT_EQ(threads_in_call(product_, width), width); });
  }
}

TEST_F(TbbHost, GlobalControlIsRespected) {
  for (const int limit : {1, 2, 3}) {
    const tbb::global_control lower(kParallelism, limit);
    arena_.execute([&] { EXPECT_EQ(threads_in_call(product_, limit), limit); });
    EXPECT_EQ(tbb::global_control::active_value(kParallelism), limit);
  }
}

TEST_F(TbbHost, GlobalControlIsRespectedOutsideAnyArena) {
  const tbb::global_control serial(kParallelism, 1);
  const long before = thread_count();
  EXPECT_EQ(threads_in_call(product_, 1), 1);
  EXPECT_EQ(thread_count(), before);
}

TEST_F(TbbHost, OwnLimitHoldsInAWiderArenaAndDoesNotBindTheHost) {
  bfblas_set_num_threads(2);
  arena_.execute([&] { EXPECT_EQ(threads_in_call(product_, 2), 2); });
  EXPECT_EQ(tbb::global_control::active_value(kParallelism), kThreads);
}

TEST_F(TbbHost, CallsFromNestedTasksAddNoThreads) {
  arena_.execute([&] { ASSERT_EQ(threads_in_call(product_, kThreads), kThreads); });
  const long before = thread_count();
  arena_.execute([] {
    tbb::parallel_for(0, 3, [](int) {
      tbb::parallel_for(0, 5, [](int inner) { EXPECT_TRUE(Product(inner % 2 == 0 ? kLarge : kSmall).runs_right()); });
    });
  });
  EXPECT_EQ(thread_count(), before);
}

// A waiting caller that took another of the host's tasks would overwrite its own scratch and the host's thread-locals.
TEST_F(TbbHost, WaitingCallerRunsNoneOfTheHostsTasks) {
  thread_local bool in_call = false;
  std::atomic<bool> done = false;
  tbb::task_group group;
  arena_.execute([&] {
    for (int i = 0; i < 200 / BFBLAS_SLOWDOWN; ++i) {
      group.run([&] {
        while (!done) {
          group.run([] { EXPECT_FALSE(in_call); });
          usleep(100);
        }
      });
      in_call = true;
      EXPECT_TRUE(product_.runs_right());
      in_call = false;
      done = true;
      group.wait();
      done = false;
    }
  });
}

TEST_F(TbbHost, CallFromACancelledGroupRunsWhole) {
  Workload workload;
  tbb::task_group group;
  arena_.execute([&] {
    const auto status = group.run_and_wait([&] {
      group.cancel();
      EXPECT_EQ(threads_in_call(product_, kThreads), kThreads);
      EXPECT_TRUE(workload.runs_right());
    });
    EXPECT_EQ(status, tbb::canceled);
  });
}

TEST_F(TbbHost, GroupCancelledInTheMiddleOfACall) {
  tbb::task_group group;
  const Gate gate(product_.b);
  const std::jthread canceller([&] {
    Gate::wait_for(2);
    group.cancel();
    Gate::open();
  });
  arena_.execute([&] { EXPECT_EQ(group.run_and_wait([&] { EXPECT_TRUE(product_.runs_right()); }), tbb::canceled); });
}

TEST_F(TbbHost, CallFinishesWhileEveryWorkerIsBusy) {
  std::atomic<int> busy = 0;
  std::atomic<bool> done = false;
  tbb::task_group group;
  arena_.execute([&] {
    for (int worker = 1; worker < kThreads; ++worker) {
      group.run([&] {
        ++busy;
        done.wait(false);
      });
    }
    while (busy < kThreads - 1) usleep(100);
    EXPECT_EQ(threads_in_call(product_, 1), 1);
    done = true;
    done.notify_all();
    group.wait();
  });
}

TEST_F(TbbHost, ForkAfterOnlyTheHostHasUsedOneTbb) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  arena_.execute([] { tbb::parallel_for(0, 100, [](int) { usleep(100); }); });
  EXPECT_TRUE(succeeds_in_child([&] { return threads_in_call(product_, kThreads) == kThreads; }));
}

TEST(TbbHostShutdown, HostCanStillJoinTheWorkers) {
  tbb::task_scheduler_handle scheduler{tbb::attach{}};
  Product product(kLarge);
  tbb::parallel_for(0, 2, [](int) {});
  ASSERT_TRUE(runs_threaded(product));
  EXPECT_TRUE(tbb::finalize(scheduler, std::nothrow));
  EXPECT_TRUE(runs_threaded(product));
}

}  // namespace
}  // namespace host
