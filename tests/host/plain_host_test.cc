// A host that links bfblas and knows nothing of oneTBB: its threads, forks, stacks and floating-point modes.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <cfenv>
#include <latch>
#include <mutex>
#include <random>

#include "gate.h"
#include "process.h"
#include "workload.h"

namespace host {
namespace {

TEST(Fork, ChildAndParentBothStayThreaded) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(product));
  EXPECT_TRUE(succeeds_in_child([&] { return runs_threaded(product); }));
  EXPECT_TRUE(runs_threaded(product));
}

TEST(Fork, ChildRunsEveryPathWhateverThreadCountItAsksFor) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Workload workload;
  ASSERT_TRUE(workload.runs_right());
  EXPECT_TRUE(succeeds_in_child([&] {
    bfblas_set_num_threads(8);
    return workload.runs_right();
  }));
}

TEST(Fork, GrandchildIsThreaded) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(product));
  EXPECT_TRUE(succeeds_in_child([&] { return succeeds_in_child([&] { return runs_threaded(product); }); }));
}

TEST(Fork, FromAnotherThread) {
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(product));
  EXPECT_TRUE(succeeds_on_threads(
      1, [&] { return runs_threaded(product) && succeeds_in_child([&] { return product.runs_right(); }); }));
}

TEST(Fork, ChildEndsWithItsOnlyThread) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Product product(kLarge);
  EXPECT_TRUE(succeeds_on_threads(1, [&] {
    return runs_threaded(product) && succeeds_in_child([&] {
             if (product.runs_right()) pthread_exit(nullptr);
             return false;
           });
  }));
}

TEST(Fork, ChildOfASingleThreadedParentMayThread) {
  Product product(kLarge);
  ASSERT_TRUE(Product(kTiny).runs_right());
  EXPECT_TRUE(succeeds_in_child([&] { return runs_threaded(product); }));
}

TEST(Fork, WhileOtherThreadsAreInACall) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Product held(kLarge);
  Product product(kLarge);
  const Gate gate(held.b);
  const std::jthread caller([&] { EXPECT_TRUE(held.runs_right()); });
  Gate::wait_for(std::min(2, bfblas_get_num_threads()));
  EXPECT_TRUE(succeeds_in_child([&] { return product.runs_right(); }));
  Gate::open();
}

TEST(Fork, AThousandTimesBesideABusyThread) {
  SKIP_IF_CHILDREN_CANNOT_THREAD();
  Product busy(kLarge);
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(busy));
  const std::jthread caller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_TRUE(busy.runs_right());
  });
  for (int i = 0; i < 1000 / BFBLAS_SLOWDOWN; ++i) {
    ASSERT_TRUE(succeeds_in_child([&] { return product.runs_right(); })) << "fork " << i;
  }
}

TEST(Fork, ChildKeepsToTheCpusThatItIsLeftWith) {
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(product));
  EXPECT_TRUE(succeeds_in_child([&] { return keep_cpus(1) && bfblas_get_num_threads() == 1; }));
}

// A library that keeps its own state whole across a fork.
TEST(Fork, BesideALockThatIsHeldAroundCallsAndTakenInAForkHandler) {
  static std::mutex lock;
  const auto unlock = [] { lock.unlock(); };
  ASSERT_EQ(pthread_atfork([] { usleep(1000), lock.lock(); }, unlock, unlock), 0);
  const std::jthread caller([](const std::stop_token& stop) {
    for (Product product(kLarge); !stop.stop_requested(); usleep(600)) {
      const std::scoped_lock held(lock);
      ASSERT_TRUE(product.runs_right());
    }
  });
  for (int i = 0; i < 200 / BFBLAS_SLOWDOWN; ++i) ASSERT_TRUE(succeeds_in_child([] { return true; }));
}

TEST(Idle, HelpersUseNoCpuAndEnd) {
  const long before = thread_count();
  Product product(kLarge);
  ASSERT_TRUE(runs_threaded(product));
  usleep(100'000);
  const std::clock_t used = std::clock();
  EXPECT_TRUE(thread_count_falls_to(before));
  EXPECT_LT(std::clock() - used, CLOCKS_PER_SEC / 10 * BFBLAS_SLOWDOWN);
  EXPECT_TRUE(runs_threaded(product));
}

TEST(Exit, WhileAnotherThreadKeepsCalling) {
  for (int i = 0; i < 100 / BFBLAS_SLOWDOWN; ++i) {
    ASSERT_TRUE(succeeds_in_child([i] {
      std::thread([] {
        for (Product product(kLarge);;) require(product.runs_right(), "call during exit");
      }).detach();
      return usleep(100 * i) == 0;
    }));
  }
}

TEST(Callers, CallIsNotCancelledHalfway) {
  ASSERT_GE(bfblas_get_num_threads(), 1);  // The first call reads files, and may be cancelled there.
  Product product(kLarge);
  bool right = false;
  std::jthread([&] {
    pthread_cancel(pthread_self());
    right = product.runs_right();
  }).join();
  EXPECT_TRUE(right);
  EXPECT_TRUE(runs_threaded(product));
}

TEST(Callers, AHundredAtOnceFromTheFirstCall) {
  constexpr int kCallers = 100;
  std::latch ready(kCallers);
  EXPECT_TRUE(succeeds_on_threads(kCallers, [&] {
    Product small(kSmall);
    Product large(kLarge);
    ready.arrive_and_wait();
    return small.runs_right() && large.runs_right();
  }));
  Product product(kLarge);
  EXPECT_TRUE(runs_threaded(product));
}

TEST(Callers, AHundredInsideTheLibraryTogether) {
  constexpr int kCallers = 100;
  bfblas_set_num_threads(1);  // So that every arrival is a caller.
  Product shared(kLarge);
  const Gate gate(shared.b);
  Gate::open_after(kCallers);
  EXPECT_TRUE(succeeds_on_threads(kCallers, [&] {
    Product own({kSmall.m, kLarge.n, kLarge.k});
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSmall.m, kLarge.n, kLarge.k, 1, own.a.data(), kLarge.k,
                 shared.b.data(), kLarge.n, 1, own.c.data(), kLarge.n);
    return own.is_right();
  }));
  EXPECT_EQ(Gate::arrivals(), kCallers);
}

TEST(Callers, WhileTheThreadCountChanges) {
  const std::jthread changer([](const std::stop_token& stop) {
    for (int count = 0; !stop.stop_requested(); count = (count + 1) % 9) {
      bfblas_set_num_threads(count);
      usleep(50);
    }
  });
  EXPECT_TRUE(succeeds_on_threads(2, [] { return Workload().runs_right(); }));
}

TEST(Stack, SixtyFourKiBIsEnough) {
  // glibc's smallest stack on AArch64 is 128 KiB, so the thread uses up the surplus before it calls.
  constexpr size_t kStack = 64 << 10;
  constexpr size_t kSurplus = 64 << 10;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, kStack + kSurplus), 0);
  const auto run = [](void*) -> void* {
    std::array<volatile char, kSurplus> surplus{};
    Product product(kLarge);
    EXPECT_TRUE(Workload().runs_right());
    EXPECT_TRUE(runs_threaded(product));
    surplus.back() = surplus.front();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(ThreadExit, CallFromAThreadLocalDestructor) {
  struct CallsAtExit {
    ~CallsAtExit() { *right = Product(kLarge).runs_right(); }
    bool* right;
  };
  bool right = false;
  EXPECT_TRUE(succeeds_on_threads(1, [&] {
    thread_local const CallsAtExit first_made_last_destroyed{&right};
    Product product(kLarge);
    return runs_threaded(product);
  }));
  EXPECT_TRUE(right);
}

// A key made later is destroyed later: the library and oneTBB have already cleaned up after this thread.
TEST(ThreadExit, CallFromAKeyDestructor) {
  bool right = false;
  pthread_key_t key{};
  EXPECT_TRUE(succeeds_on_threads(1, [&] {
    Product product(kLarge);
    return runs_threaded(product) &&
           pthread_key_create(&key, [](void* out) { *static_cast<bool*>(out) = Product(kLarge).runs_right(); }) == 0 &&
           pthread_setspecific(key, &right) == 0;
  }));
  EXPECT_TRUE(right);
}

TEST(Affinity, HelpersOfAPinnedCallerHaveEveryCpu) {
  const auto mask_of = [](const std::filesystem::path& thread) {
    cpu_set_t mask{};
    return sched_getaffinity(std::stoi(thread.filename()), sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
  };
  const int cpus = mask_of(std::to_string(getpid()));
  Product product(kLarge);
  ASSERT_TRUE(succeeds_on_threads(1, [&] { return keep_cpus(1) && runs_threaded(product); }));
  usleep(10'000);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) EXPECT_EQ(mask_of(thread), cpus);
}

TEST(Affinity, OneCpuMeansOneThread) {
  ASSERT_TRUE(keep_cpus(1));
  const long before = thread_count();
  Product product(kLarge);
  EXPECT_EQ(threads_in_call(product, 1), 1);
  EXPECT_EQ(bfblas_get_num_threads(), 1);
  EXPECT_EQ(thread_count(), before);
}

TEST(Affinity, MoreThreadsAskedForThanCpus) {
  ASSERT_TRUE(keep_cpus(1));
  bfblas_set_num_threads(8);
  EXPECT_TRUE(Workload().runs_right());
}

// Reads and sets the flush-to-zero control, which <cfenv> does not reach.
#if defined(__x86_64__)
constexpr unsigned kFlushToZero = 0x8040;
unsigned control_register() { return __builtin_ia32_stmxcsr() & ~0x3fU; }
void set_control_register(unsigned value) { __builtin_ia32_ldmxcsr(value); }
#elif defined(__aarch64__)
constexpr unsigned kFlushToZero = 1U << 24;
unsigned control_register() {
  uint64_t value = 0;
  asm volatile("mrs %0, fpcr" : "=r"(value));
  return static_cast<unsigned>(value);
}
void set_control_register(unsigned value) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{value})); }
#else
constexpr unsigned kFlushToZero = 0;
unsigned control_register() { return static_cast<unsigned>(std::fegetround()); }
void set_control_register(unsigned /*value*/) {}
#endif

// Real values, so that the bits of the result depend on the order of the sums and on the rounding mode.
class FloatingPoint : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(runs_threaded(product_));  // The workers start in the default mode.
    std::minstd_rand random(5);
    std::normal_distribution<float> normal;
    for (auto* operand : {&product_.a, &product_.b}) {
      std::ranges::generate(*operand, [&] { return truncated(normal(random)); });
    }
  }

  std::vector<uint32_t> bits(int threads, float alpha) {
    bfblas_set_num_threads(threads);
    const unsigned mode = control_register();
    const Gate gate(product_.b);
    Gate::open_after(threads);
    const int side = kLarge.n;
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, alpha, product_.a.data(), side,
                 product_.b.data(), side, 0, product_.c.data(), side);
    EXPECT_EQ(Gate::arrivals(), threads);
    EXPECT_EQ(control_register(), mode);
    std::vector<uint32_t> result(product_.c.size());
    std::ranges::transform(product_.c, result.begin(), [](float value) { return std::bit_cast<uint32_t>(value); });
    return result;
  }

  const int many_ = std::min(2, bfblas_get_num_threads());
  Product product_{kLarge};
};

TEST_F(FloatingPoint, WorkersFollowTheCallersRoundingMode) {
  const auto nearest = bits(1, 0.1F);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    const auto alone = bits(1, 0.1F);
    EXPECT_EQ(alone == nearest, mode == FE_TONEAREST);
    EXPECT_TRUE(bits(many_, 0.1F) == alone) << "mode " << mode;
  }
}

TEST_F(FloatingPoint, WorkersFollowTheCallersFlushToZero) {
  constexpr float kMakesDenormals = 0x1p-126F;
  const auto gradual = bits(1, kMakesDenormals);
  set_control_register(control_register() | kFlushToZero);
  const auto flushed = bits(1, kMakesDenormals);
  EXPECT_EQ(flushed == gradual, kFlushToZero == 0);
  EXPECT_TRUE(bits(many_, kMakesDenormals) == flushed);
}

// Fortran programs often trap on these, so neither padding lanes nor the planner may raise them.
TEST(FloatingPointFlags, OrdinaryValuesRaiseNoneThatHostsTrapOn) {
  Workload workload;
  std::feclearexcept(FE_ALL_EXCEPT);
  EXPECT_TRUE(workload.runs_right());
  EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), 0);
}

}  // namespace
}  // namespace host
