// The budget, the queue and the schedule of a batch, at sizes that few machines have.
#include <gtest/gtest.h>

#include <vector>

#include "kernels/select.h"
#include "lib/batch_schedule.h"
#include "tests/unit/problems.h"
#include "threading/budget.h"
#include "threading/task_queue.h"

namespace bfblas {
namespace {

TEST(TaskQueue, GivesEachTaskOnceWhoeverComesAndProbesInProportion) {
  std::mt19937 random(1);
  for (const int threads : {2, 3, 7, 64, 192, kMostThreads}) {
    for (const Index tasks : {Index{threads}, 8 * Index{threads} + 3}) {
      std::vector<TaskQueue::Share> shares(threads);
      const TaskQueue queue(tasks, threads, shares.data());
      std::vector<TaskQueue::Walk> walks;
      for (int thread = 0; thread < threads; ++thread) {
        if (thread == 0 || random() % 3 != 0) walks.emplace_back(queue, thread);
      }
      std::vector<int> runs(tasks);
      for (bool busy = true; std::exchange(busy, false);) {
        for (auto& walk : walks) {
          if (const auto task = walk.next()) ++runs.at(*task), busy = true;
        }
      }
      EXPECT_EQ(std::ranges::count(runs, 1), tasks) << threads;
      int probes = 0;
      for (const auto& walk : walks) probes += walk.shares_visited();
      EXPECT_LE(probes, 16 * threads);
    }
  }
}

int threads_in_a_series(double work_ns, std::int64_t gap_ns) {
  double credit = 0;
  for (int call = 0; call < 100; ++call) credit = credit_after(credit + work_ns, gap_ns);
  return threads_that_pay(work_ns, credit, kCrewCosts, 2);
}

TEST(Budget, WakesThreadsForASeriesOfCallsButNotForRareSmallOnes) {
  EXPECT_EQ(threads_in_a_series(4e3, 100), 2);
  EXPECT_EQ(threads_in_a_series(40e3, 120'000), 2);
  EXPECT_EQ(threads_in_a_series(4e3, 300'000), 1);
  EXPECT_EQ(threads_in_a_series(40e3, 5'000'000), 1);
  EXPECT_EQ(threads_in_a_series(400e3, 5'000'000), 2);
}

struct Groups {
  std::vector<std::pair<Problem, Index>> all;
  Index groups() const { return std::ssize(all); }
  Index size(Index group) const { return all[group].second; }
  Problem problem(Index group) const { return all[group].first; }
};

TEST(BatchSchedule, CoversEveryProductInEvenTasks) {
  const Settings settings = machine(all_backends().back());
  const Groups batches[] = {
      {{{shape(128, 128, 128), 512}}},
      {{{shape(512, 512, 512), 33}}},
      {{{shape(8, 8, 8), 90000}, {shape(0, 5, 5), 3}, {shape(900, 700, 300), 1}, {shape(9, 9, 9), 0}}}};
  for (const Groups& batch : batches) {
    for (const int threads : {2, 7, 64, 192}) {
      BatchSchedule schedule(batch, settings);
      std::vector<BatchPosition> starts(2048);
      const Index tasks = schedule.cut(threads, starts);
      std::vector<double> products(batch.groups()), loads(threads);
      for (Index task = 0; task < tasks; ++task) {
        double& load = *std::ranges::min_element(loads);
        schedule.for_each_stretch(starts[task], starts[task + 1], [&](const auto& stretch) {
          const double count = static_cast<double>(stretch.end_portion - stretch.start.portion) / stretch.portions_each;
          products[stretch.start.group] += count;
          load += count * rough_ns(stretch.problem, *settings.backend);
        });
      }
      for (Index group = 0; group < batch.groups(); ++group) EXPECT_NEAR(products[group], batch.size(group), 1e-6);
      EXPECT_LE(std::ranges::max(loads), 1.25 * schedule.total_ns() / threads) << &batch - batches << ' ' << threads;
    }
  }
}

}  // namespace
}  // namespace bfblas
