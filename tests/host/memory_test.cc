// How much memory the library keeps, and what it does when there is none.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>

#include <fstream>
#include <thread>
#include <vector>

#include "gate.h"
#include "interposer.h"
#include "process.h"
#include "workload.h"

namespace host {
namespace {

constexpr long kMiB = 1L << 20;
// The bound that docs/guarantees.md states.
constexpr long kScratchBytes = 4 * kMiB;
// The C and C++ libraries' own growth.
constexpr long kSlack = kMiB;

struct Footprint {
  long mapped, resident;
};

Footprint footprint() {
  Footprint pages{};
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  return {.mapped = pages.mapped * getpagesize(), .resident = pages.resident * getpagesize()};
}

class Memory : public testing::Test {
 protected:
  // glibc otherwise maps 64 MiB for each thread that allocates.
  void SetUp() override { mallopt(M_ARENA_MAX, 1); }
};

TEST_F(Memory, FlatOverAMillionCalls) {
  bfblas_set_num_threads(std::min(2, bfblas_get_num_threads()));
  Product tiny({4, 4, 4});
  Product small(kSmall);
  Product large(kLarge);
  ASSERT_TRUE(runs_threaded(large));
  const auto run = [&](int calls) {
    for (int i = 0; i < calls; ++i) ASSERT_TRUE((i % 5000 == 0 ? large : i % 100 == 0 ? small : tiny).runs_right());
  };
  run(10'000);
  const Footprint before = footprint();
  run(1'000'000);
  EXPECT_LE(footprint().mapped, before.mapped + kSlack);
  EXPECT_LE(footprint().resident, before.resident + kSlack);
}

void expect_flat_over_short_lived_callers() {
  bfblas_set_num_threads(std::min(2, bfblas_get_num_threads()));
  Product product(kLarge);
  ASSERT_TRUE(succeeds_on_threads(1, [&] { return runs_threaded(product); }));
  const auto run = [&](int callers) {
    for (int i = 0; i < callers; ++i) ASSERT_TRUE(succeeds_on_threads(1, [&] { return product.runs_right(); }));
  };
  run(100);
  const Footprint before = footprint();
  run(2000);
  // Workers end a little after their last caller, so a few may still be there, with their stacks and scratch.
  EXPECT_LE(footprint().mapped, before.mapped + 16 * kScratchBytes);
  EXPECT_LE(footprint().resident, before.resident + 4 * kScratchBytes);
  EXPECT_TRUE(succeeds_on_threads(1, [&] { return runs_threaded(product); }));
}

TEST_F(Memory, FlatOverThousandsOfShortLivedCallers) { expect_flat_over_short_lived_callers(); }

// Workers then come too late for their callers, and too seldom to clear up after them.
TEST_F(Memory, FlatOverShortLivedCallersOnABusyMachine) {
  std::vector<std::jthread> load(bfblas_get_num_threads());
  for (std::jthread& thread : load) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  expect_flat_over_short_lived_callers();
}

TEST_F(Memory, ScratchIsBoundedAndTheSameAtTenTimesTheSize) {
  bfblas_set_num_threads(1);
  Workload workload;
  Product product({200, 200, 200});
  Product tenfold({2000, 2000, 2000});
  const long before = footprint().mapped;
  ASSERT_TRUE(product.runs_right());
  const long scratch = footprint().mapped - before;
  EXPECT_GT(scratch, 0);
  EXPECT_LE(scratch, kScratchBytes + kSlack);
  ASSERT_TRUE(tenfold.runs_right());
  ASSERT_TRUE(workload.runs_right());
  EXPECT_NEAR(footprint().mapped - before, scratch, kSlack);
}

TEST_F(Memory, ScratchIsFreedWhenItsThreadEnds) {
  bfblas_set_num_threads(1);
  Product product(kLarge);
  long during = 0;
  ASSERT_TRUE(succeeds_on_threads(1, [&] {
    const bool right = product.runs_right();
    during = footprint().mapped;
    return right;
  }));
  EXPECT_NEAR(during - footprint().mapped, kScratchBytes, kSlack);
}

// From no room at all, through room for scratch but not for a worker's stack, to room for everything.
TEST(AddressSpace, RightUnderEveryCap) {
  pretend_cpus(8);
  Workload workload;
  for (long room = 0; room <= 2048 * kMiB; room += std::max(kMiB / 2, room / 8)) {
    EXPECT_TRUE(succeeds_in_child([&] {
      const auto bytes = static_cast<rlim_t>(footprint().mapped + room);
      const rlimit cap{.rlim_cur = bytes, .rlim_max = bytes};
      return setrlimit(RLIMIT_AS, &cap) == 0 && workload.runs_right() && (room > 0 || workload.pack_was_refused);
    })) << room
        << " bytes of room";
  }
}

}  // namespace
}  // namespace host
