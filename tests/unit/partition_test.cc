#include "lib/partition.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "kernels/select.h"
#include "tests/unit/problems.h"

namespace bfblas {
namespace {

double volume(const Region& region) {
  return static_cast<double>(region.rows.size() * region.columns.size()) * static_cast<double>(region.k.size());
}

// Multiply-adds for each worker that gets any, when the least loaded one always takes the next task.
std::vector<double> loads(const Partition& partition, int threads) {
  std::vector<double> workers(std::min<Index>(threads, partition.tasks()));
  for (Index task = 0; task < partition.tasks(); ++task) {
    double& worker = *std::ranges::min_element(workers);
    partition.for_each_region(task, [&](const Region& region, Index) { worker += volume(region); });
  }
  return workers;
}

TEST(Partition, CoversEachOutputOnceForEachPartOfK) {
  std::mt19937 random(3);
  for (const Backend* backend : all_backends()) {
    for (int threads = 1; threads <= 192; ++threads) {
      Problem original = random_shape(random, 200);
      original = shape(original.m, original.n, original.k * 40, lies_along(original.a), lies_along(original.b));
      const Plan plan = make_plan(original, machine(backend));
      const Problem problem = as_planned(original, plan);
      const Partition partition(problem, plan, threads);
      std::vector<Index> depth(problem.m * problem.n);
      for (Index task = 0; task < partition.tasks(); ++task) {
        partition.for_each_region(task, [&](const Region& region, Index part) {
          ASSERT_EQ(region.k.first, part * plan.part_k);
          ASSERT_EQ(region.columns.first % plan.kernel->layout.nr, 0);
          ASSERT_GT(volume(region), 0);
          for (Index i = region.rows.first; i < region.rows.end; ++i) {
            for (Index j = region.columns.first; j < region.columns.end; ++j)
              depth.at(i * problem.n + j) += region.k.size();
          }
        });
      }
      ASSERT_EQ(std::ranges::count(depth, problem.k), std::ssize(depth)) << original << " on " << threads;
    }
  }
}

TEST(Partition, CutsBetweenCacheLinesOfC) {
  for (const Backend* backend : all_backends()) {
    for (const Type type : {Type::kF32, Type::kBf16}) {
      for (const Index m : {1, 8, 500}) {
        Problem problem = shape(m, 8000, 1000);
        problem.out.type = type;
        const Partition partition(problem, make_plan(problem, machine(backend)), 63);
        for (Index task = 0; task < partition.tasks(); ++task) {
          partition.for_each_region(task, [&](const Region& region, Index) {
            ASSERT_EQ(region.columns.first * (type == Type::kF32 ? 4 : 2) % kCacheLine, 0) << backend->name << ' ' << m;
          });
        }
      }
    }
  }
}

const Backend* first_vector_backend() {
  return *std::ranges::find_if(all_backends(),
                               [](const Backend* backend) { return (backend->features & (kAmx | kSme)) == 0; });
}

TEST(Partition, BalancesEveryThreadCount) {
  const Problem problems[] = {shape(4096, 4096, 4096),
                              shape(1025, 1023, 1027, false, true),
                              shape(1, 4096, 4096),
                              shape(1, 4096, 4096, true, false),
                              shape(1, 128256, 8192),
                              shape(1, 14336, 16384, true, false),
                              shape(8, 11008, 4096),
                              shape(128, 768, 3072),
                              shape(512, 14336, 4096),
                              shape(100000, 16, 64, true, false),
                              shape(4096, 4, 4096, true, false),
                              shape(16, 16, 4000000, false, false),
                              shape(64, 64, 65536),
                              shape(2048, 2048, 16, true, false)};
  // Below this much for each thread, a worker's share is only a few cells.
  constexpr double kEnoughNs = 20e3;
  const Backend* backend = first_vector_backend();
  int checked = 0;
  for (const Problem& original : problems) {
    const Plan plan = make_plan(original, machine(backend));
    const Problem problem = as_planned(original, plan);
    const double total = volume({{0, problem.m}, {0, problem.n}, {0, problem.k}});
    for (int threads = 1; threads <= 192 && plan.nanoseconds >= threads * kEnoughNs; ++threads, ++checked) {
      const std::vector<double> workers = loads(Partition(problem, plan, threads), threads);
      ASSERT_EQ(std::reduce(workers.begin(), workers.end()), total);
      const double busiest = std::ranges::max(workers);
      EXPECT_LE(busiest / (total / static_cast<double>(workers.size())), 1.1) << original << " on " << threads;
      // Leaving threads out must not be what makes it even.
      const double bound = plan.nanoseconds >= threads * 3 * kEnoughNs ? 1.15 : 1.25;
      EXPECT_LE(busiest / (total / threads), bound) << original << " on " << threads;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST(Partition, KeepsPackingSmallOnManyThreads) {
  for (const Backend* backend : all_backends()) {
    // An engine multiplies so fast that packing is always much of its time.
    if ((backend->features & (kAmx | kSme)) != 0) continue;
    for (int layout = 0; layout < 4; ++layout) {
      const Problem problem = shape(4096, 4096, 4096, layout & 1, layout & 2);
      const Plan plan = make_plan(problem, machine(backend));
      const Partition partition(problem, plan, 64);
      for (Index task = 0; task < partition.tasks(); ++task) {
        double packing = 0, multiplying = 0;
        partition.for_each_region(task, [&](const Region& region, Index) {
          const Index a_lines = region.rows.size() * ceil_div(region.columns.size(), plan.blocks.nc);
          packing += static_cast<double>(a_lines * region.k.size()) * plan.prices.a +
                     static_cast<double>(region.columns.size() * region.k.size()) * plan.prices.b;
          multiplying += volume(region);
        });
        ASSERT_LT(packing / (packing + multiplying), 0.1) << backend->name << ' ' << problem;
      }
    }
  }
}

}  // namespace
}  // namespace bfblas
