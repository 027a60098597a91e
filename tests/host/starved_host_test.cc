// A host that refuses the library memory or threads, and one that watches what a small call asks of the system.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <barrier>
#include <cfenv>
#include <climits>
#include <csignal>
#include <fstream>
#include <latch>

#include "gate.h"
#include "interposer.h"
#include "process.h"
#include "workload.h"

namespace host {
namespace {

constexpr long kNever = LONG_MAX;

// Enough that oneTBB's workers start other workers.
constexpr int kCpus = 8;

// The parent never calls the library, so each child meets the failures in its very first call.
class Starved : public testing::Test {
 protected:
  void SetUp() override { pretend_cpus(kCpus); }

  void refuse_each_request(Resource resource, bool for_good) {
    auto* const reached =
        static_cast<long*>(mmap(nullptr, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    long request = 0;
    for (; request <= *reached; ++request) {
      EXPECT_TRUE(succeeds_in_child([&] {
        refuse(resource, request, for_good ? kNever : request);
        const bool right = workload_.runs_right();
        *reached = requests();
        refuse(resource, kNever, kNever);
        return right && workload_.runs_right();
      })) << "request "
          << request;
    }
    EXPECT_GT(request, 1);
    std::printf("%ld requests refused in turn\n", request - 1);
  }

  Workload workload_;
};

TEST_F(Starved, EachAllocationFailsOnce) { refuse_each_request(Resource::kMemory, false); }
TEST_F(Starved, EachAllocationIsTheFirstOfManyToFail) { refuse_each_request(Resource::kMemory, true); }
TEST_F(Starved, EachThreadFailsToStartOnce) { refuse_each_request(Resource::kThreads, false); }
TEST_F(Starved, EachThreadIsTheFirstOfManyNotToStart) { refuse_each_request(Resource::kThreads, true); }

TEST_F(Starved, EveryLimitOnTheNumberOfThreads) {
  for (int room = 0; room <= kCpus; ++room) {
    EXPECT_TRUE(succeeds_in_child([&] {
      limit_threads(thread_count() + room);
      return workload_.runs_right();
    })) << "room for "
        << room;
  }
}

class FewThreads : public Starved, public testing::WithParamInterface<int> {};

TEST_P(FewThreads, ThoseThatStartAreUsedAndReported) {
  const int room = GetParam();
  setenv("BFBLAS_VERBOSE", "1", 1);
  limit_threads(thread_count() + room);
  Product product(kLarge);
  int arrived = 0;
  EXPECT_EQ(logged("threads", [&] { arrived = threads_in_call(product, room + 1); }), std::to_string(room + 1));
  EXPECT_EQ(arrived, room + 1);
  stderr_of([&] { EXPECT_TRUE(workload_.runs_right()); });
}

INSTANTIATE_TEST_SUITE_P(, FewThreads, testing::Values(0, 1, 2, 3, 6));

// A forked child keeps out of oneTBB, so these fail where its workers take over from the first plain threads.
class FailureWithOneTbb : public Starved, public testing::WithParamInterface<std::tuple<Resource, int>> {};

TEST_P(FailureWithOneTbb, ResultsStayRight) {
  const auto [resource, first] = GetParam();
  refuse(resource, first, kNever);
  for (int burst = 0; burst < 3; ++burst, usleep(5000)) EXPECT_TRUE(workload_.runs_right());
  refuse(resource, kNever, kNever);
}

INSTANTIATE_TEST_SUITE_P(, FailureWithOneTbb,
                         testing::Combine(testing::Values(Resource::kMemory, Resource::kThreads),
                                          testing::Values(0, 1, 3, 9, 27)));

// oneTBB stops its workers when its last caller ends, and starts them again for the next.
TEST_F(Starved, LimitOnThreadsReachedBetweenTwoCallers) {
  const long before = thread_count();
  ASSERT_TRUE(succeeds_on_threads(1, [&] { return workload_.runs_right(); }));
  sleep(2);  // Longer than the library trusts what it has learnt about the limits.
  limit_threads(before + 3);
  EXPECT_TRUE(workload_.runs_right());
}

TEST_F(Starved, ManyCallersWithNoMemoryAtAll) {
  constexpr int kCallers = 6;
  std::barrier together(kCallers);
  EXPECT_TRUE(succeeds_on_threads(kCallers, [&] {
    Workload own;
    together.arrive_and_wait();
    refuse(Resource::kMemory, 0, kNever);
    const bool right = own.runs_right() && own.pack_was_refused;
    together.arrive_and_wait();
    refuse(Resource::kMemory, kNever, kNever);
    return right;
  }));
}

// The machine seems to have 48 CPUs.
class WideMachine : public testing::Test {
 protected:
  void SetUp() override { pretend_cpus(48); }
  void TearDown() override { std::filesystem::remove_all(group_); }

  void set_quota(int cpus) {
    std::filesystem::create_directory(group_);
    std::ofstream(group_ + "/cpu.max") << cpus * 100'000 << " 100000\n";
    std::ofstream(mounts_) << "30 20 0:26 / " << group_ << " rw - cgroup2 cgroup2 rw\n";
    pretend_mounts(mounts_.c_str());
  }

  // Idle workers would spin through a quota, so none beyond the limit may even exist.
  void expect_threads(int count) {
    const long before = thread_count();
    EXPECT_EQ(bfblas_get_num_threads(), count);
    Product product(kLarge);
    EXPECT_EQ(threads_in_call(product, count), count);
    EXPECT_TRUE(Workload().runs_right());
    EXPECT_LT(thread_count(), before + count);
  }

  const std::string group_ = testing::TempDir() + "bfblas-cgroup-" + std::to_string(getpid());
  const std::string mounts_ = group_ + "/mountinfo";
};

TEST_F(WideMachine, QuotaOfOneCpu) {
  set_quota(1);
  expect_threads(1);
}

TEST_F(WideMachine, QuotaOfTwoCpus) {
  set_quota(2);
  expect_threads(2);
}

TEST_F(WideMachine, OwnLimitOfTwoThreads) {
  bfblas_set_num_threads(2);
  expect_threads(2);
}

// Several bursts, so that oneTBB's workers take the seats.
void run_bursts(Product& product, int threads) {
  for (int burst = 0; burst < 3; ++burst, usleep(20'000))
    require(threads_in_call(product, threads) == threads, "burst");
}

TEST_F(WideMachine, NoHelperTakesASignal) {
  bfblas_set_num_threads(6);
  Product product(kLarge);
  run_bursts(product, 6);
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  ASSERT_EQ(pthread_sigmask(SIG_BLOCK, &term, nullptr), 0);
  kill(getpid(), SIGTERM);
  usleep(50'000);
  const timespec patience = {5, 0};
  EXPECT_EQ(sigtimedwait(&term, nullptr, &patience), SIGTERM);
}

TEST_F(WideMachine, EveryHelperEndsAfterShortLivedCallers) {
  bfblas_set_num_threads(6);
  const long before = thread_count();
  Product product(kLarge);
  for (int i = 0; i < 20; ++i, usleep(2000)) {
    ASSERT_TRUE(succeeds_on_threads(1, [&] { return threads_in_call(product, 6) == 6; }));
  }
  EXPECT_TRUE(thread_count_falls_to(before));
}

TEST_F(WideMachine, AlternatingLimitsStartNoMoreThreads) {
  const long before = thread_count();
  Product product(kLarge);
  for (int i = 0; i < 200; ++i) {
    bfblas_set_num_threads(2 + i % 2);
    ASSERT_TRUE(product.runs_right());
  }
  EXPECT_LE(thread_count(), before + 3);
}

TEST_F(WideMachine, CallsThatMemoryBoundsAndBatchesUseMostCpusAfterAPause) {
  pretend_cpus(64);
  setenv("BFBLAS_VERBOSE", "1", 1);
  Product decode({1, 4096, 4096});
  constexpr int kCount = 300, kSide = 96;
  Product batch({kCount * kSide, kSide, kSide});
  for (int round = 0; round < 3; ++round) {
    usleep(20'000);
    EXPECT_GE(std::stoi(logged("threads", [&] { EXPECT_TRUE(decode.runs_right()); })), 48);
    usleep(20'000);
    batch.reset();
    EXPECT_GE(std::stoi(logged("threads",
                               [&] {
                                 cblas_sbgemm_batch_strided(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSide, kSide,
                                                            kSide, 1, batch.a.data(), kSide, kSide * kSide,
                                                            batch.b.data(), kSide, 0, 1, batch.c.data(), kSide,
                                                            kSide * kSide, kCount);
                               })),
              48);
    EXPECT_TRUE(batch.is_right());
  }
}

TEST_F(WideMachine, CallersFlagsSurviveAChangeOfMode) {
  bfblas_set_num_threads(3);
  Product product(kLarge);
  ASSERT_TRUE(product.runs_right());
  std::fesetround(FE_UPWARD);
  std::feraiseexcept(FE_DIVBYZERO);
  run_bursts(product, 3);
  EXPECT_NE(std::fetestexcept(FE_DIVBYZERO), 0);
}

TEST_F(WideMachine, NarrowTeamFollowsTheCallersRoundingMode) {
  Product product(kLarge);
  const auto scaled = [&](int threads) {
    bfblas_set_num_threads(threads);
    const int side = kLarge.n;
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 0.1F, product.a.data(), side,
                 product.b.data(), side, 0, product.c.data(), side);
    return product.c;
  };
  const auto nearest = scaled(2);
  std::fesetround(FE_UPWARD);
  const auto upward = scaled(1);
  EXPECT_FALSE(upward == nearest);
  EXPECT_TRUE(scaled(2) == upward);
}

// A thread that ends makes the C library unmap the stacks of the parent's workers, which oneTBB must then not touch.
TEST_F(WideMachine, ChildRunsAThreadOfItsOwnAndExits) {
  bfblas_set_num_threads(48);
  Product product(kLarge);
  const long before = thread_count();
  for (int i = 0; i < 2000 && thread_count() < before + 20; ++i) ASSERT_TRUE(product.runs_right());
  usleep(500'000);  // The workers go to sleep.
  EXPECT_TRUE(succeeds_in_child([&] { return succeeds_on_threads(1, [&] { return product.runs_right(); }); }));
}

// The C library does not reset the lock on its list of libraries in a child, and dlopen needs that lock.
TEST_F(WideMachine, ForkWhileACallWalksTheLibraries) {
  bfblas_set_num_threads(2);
  Product product(kLarge);
  ASSERT_TRUE(product.runs_right());
  std::latch walking(1);
  during_next_library_walk([&] {
    walking.count_down();
    usleep(200'000);
  });
  usleep(10'000);  // Calls that follow closely share one walk.
  const std::jthread caller([&] { EXPECT_TRUE(product.runs_right()); });
  walking.wait();
  EXPECT_TRUE(succeeds_in_child([] { return dlopen("libutil.so.1", RTLD_NOW) != nullptr; }));
}

struct Pages {
  uintptr_t start, size;
};

// The variables of every loaded library, the C library and the loader included.
std::vector<Pages> library_variables() {
  std::vector<Pages> all;
  const auto add = [](dl_phdr_info* library, size_t, void* out) {
    const bool is_program = *library->dlpi_name == '\0';
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (is_program || segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      const uintptr_t lead = start % getpagesize();
      static_cast<std::vector<Pages>*>(out)->push_back({.start = start - lead, .size = segment.p_memsz + lead});
    }
    return 0;
  };
  dl_iterate_phdr(add, &all);
  return all;
}

// From here on, any system call but the one that exits kills the process.
bool forbid_system_calls() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{.len = rules.size(), .filter = rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

// True if, after one call, a loop of 16x16 products survives `restrict` and allocates nothing.
template <class Restrict>
bool tiny_loop_survives(Restrict restrict) {
  return succeeds_in_child([&]() -> bool {
    Product product(kTiny);
    bool right = product.runs_right() && restrict();
    refuse(Resource::kMemory, kNever, kNever);
    for (int i = 0; i < 10'000; ++i) right = right && product.runs_right();
    _exit(right && requests() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
  });
}

TEST(TinyLoop, MakesNoSystemCall) {
  if (!succeeds_in_child([]() -> bool { _exit(forbid_system_calls() ? EXIT_SUCCESS : EXIT_FAILURE); })) {
    GTEST_SKIP() << "no seccomp here";
  }
  EXPECT_TRUE(tiny_loop_survives(forbid_system_calls));
}

// Whatever its kind, taking a lock writes to a shared variable.
TEST(TinyLoop, TakesNoLockAndAllocatesNothing) {
  EXPECT_TRUE(tiny_loop_survives([] {
    return std::ranges::all_of(library_variables(), [](const Pages& pages) {
      return syscall(SYS_mprotect, pages.start, pages.size, PROT_READ) == 0;
    });
  }));
}

}  // namespace
}  // namespace host
