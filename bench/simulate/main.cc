// Simulates one row-major call with the library's own plan, budget, partition, batch schedule and queue. The arguments
// are KEY=VALUE words, and it prints the nanoseconds, the threads, and the share of the work that is packing.
#include <cstdio>
#include <map>
#include <string>

#include "kernels/select.h"
#include "lib/batch_schedule.h"
#include "lib/partition.h"
#include "lib/workspace.h"
#include "machine.h"
#include "threading/budget.h"

namespace bench {
namespace {

using namespace bfblas;

// Adds what multiply_region() would do, `times` over.
void add(Task& task, const Region& region, const Plan& plan, const Prices& prices, double times = 1) {
  const auto rows = static_cast<double>(region.rows.size()), columns = static_cast<double>(region.columns.size());
  const auto k = static_cast<double>(region.k.size());
  const bool keeps_a = !plan.choice.packs_a() || rows * k * plan.kernel->layout.element_bytes <= kPackedA.bytes;
  const auto passes_of_a = static_cast<double>(keeps_a ? 1 : ceil_div(region.columns.size(), plan.blocks.nc));
  const auto passes_of_c =
      static_cast<double>(rows * plan.blocks.nc * 4 > 256 << 10 ? ceil_div(region.k.size(), plan.blocks.kc) : 1);
  const double packing = k * (passes_of_a * rows * prices.a + columns * prices.b);
  task.packing_ns += times * packing;
  task.ns += times * (prices.start + packing + rows * columns * (k * prices.product + prices.out));
  // A few rows of A come from a shared cache.
  const double a_bytes = rows * k > 256 << 10 ? 2 * passes_of_a * rows * k : 0;
  task.bytes += times * (a_bytes + 2 * k * columns + 4 * (2 * passes_of_c - 1) * rows * columns);
}

struct OneGroup {
  Problem shape;
  Index count;

  static Index groups() { return 1; }
  Index size(Index /*group*/) const { return count; }
  const Problem& problem(Index /*group*/) const { return shape; }
};

void simulate(const std::map<std::string, std::string>& words) {
  const auto number = [&](const char* key) { return std::stod(words.at(key)); };
  const auto size = [&](const char* key) { return static_cast<Index>(number(key)); };
  const Machine machine = {
      number("speed"),    number("core_bytes_per_ns"), number("all_bytes_per_ns"), number("l2_bytes"),
      number("setup_ns"), number("hand_over_ns"),      number("signal_ns"),        number("wake_ns")};
  const Index m = size("m"), n = size("n"), k = size("k");
  const OneGroup batch = {{m,
                           n,
                           k,
                           size("transa") ? Operand{nullptr, 1, m} : Operand{nullptr, k, 1},
                           size("transb") ? Operand{nullptr, k, 1} : Operand{nullptr, 1, n},
                           {nullptr, n, 1, 1, 0, nullptr, Type::kF32, {}, {}}},
                          size("count")};
  const Settings settings = {.backend = select_backend(detect_cpu()), .l2_bytes = size("l2_bytes"), .blocks = {}};
  const Plan plan = make_plan(batch.shape, settings);
  const Prices prices = choose(batch.shape, *settings.backend).prices;
  const Problem problem = as_planned(batch.shape, plan);

  BatchSchedule schedule(batch, settings);
  const double work_ns = batch.count > 1 ? schedule.total_ns() : plan.nanoseconds;
  double credit = 0;
  for (int call = 0; call < 1000; ++call) credit = credit_after(credit + work_ns, size("gap_ns"));
  const int threads = threads_that_pay(work_ns, credit, kCrewCosts, static_cast<int>(size("threads")));

  std::vector<Task> tasks;
  if (batch.count > 1) {
    std::vector<BatchPosition> starts(kBatchTasks.bytes / sizeof(BatchPosition));
    tasks.resize(schedule.cut(threads, starts));
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      schedule.for_each_stretch(starts[task], starts[task + 1], [&](const auto& stretch) {
        const Partition portions(problem, plan, static_cast<int>(stretch.portions_each));
        const double times = static_cast<double>(stretch.end_portion - stretch.start.portion) / stretch.portions_each;
        for (Index portion = 0; portion < portions.tasks(); ++portion) {
          portions.for_each_region(portion,
                                   [&](const Region& region, Index) { add(tasks[task], region, plan, prices, times); });
        }
      });
    }
  } else {
    const Partition partition(problem, plan, threads);
    tasks.resize(partition.tasks());
    for (Index task = 0; task < partition.tasks(); ++task) {
      partition.for_each_region(task, [&](const Region& region, Index) { add(tasks[task], region, plan, prices); });
    }
  }

  Task all;
  for (const Task& task : tasks) all = {all.ns + task.ns, all.packing_ns + task.packing_ns, all.bytes + task.bytes};
  const int used = static_cast<int>(std::min<Index>(threads, std::ssize(tasks)));
  // A repeated call gives each thread the same data, which may then stay in its L2.
  const double distinct_bytes = static_cast<double>(batch.count * (2 * k * (m + n) + 4 * m * n));
  if (size("cold") == 0 && distinct_bytes / used <= machine.l2_bytes) {
    for (Task& task : tasks) task.bytes = 0;
  }
  std::printf("%g %d %g\n", simulated_ns(machine, tasks, used, size("gap_ns") > kLingerNs), used,
              all.packing_ns / all.ns);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  std::map<std::string, std::string> words;
  for (const std::string word : std::span(argv + 1, argc - 1))
    words[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  bench::simulate(words);
}
