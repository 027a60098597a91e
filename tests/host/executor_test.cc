// A host that gives the library its own pool.
#include <gtest/gtest.h>

#include <functional>

#include "gate.h"
#include "process.h"
#include "workload.h"

namespace host {
namespace {

using Work = std::function<void(int)>;

class Pool : public testing::Test {
 protected:
  static constexpr int kThreads = 5;

  void use(std::function<void(int, const Work&)> run) {
    run_ = std::move(run);
    ASSERT_EQ(bfblas_set_executor(&executor_), BFBLAS_SUCCESS);
  }
  void TearDown() override { bfblas_set_executor(nullptr); }

  int regions_ = 0;
  std::function<void(int, const Work&)> run_;
  bfblas_executor executor_ = {[](void* context, int count, void (*work)(void*, int), void* job) {
                                 auto& self = *static_cast<Pool*>(context);
                                 EXPECT_LE(count, kThreads);
                                 ++self.regions_;
                                 self.run_(count, [&](int i) { work(job, i); });
                               },
                               this, kThreads};
};

TEST_F(Pool, RunsTheCallOnItsThreads) {
  use([](int count, const Work& work) {
    std::vector<std::jthread> threads(count);
    for (int i = 0; i < count; ++i) threads[i] = std::jthread(work, i);
  });
  Product product(kLarge);
  EXPECT_EQ(bfblas_get_num_threads(), kThreads);
  EXPECT_EQ(threads_in_call(product, kThreads), kThreads);
  bfblas_set_num_threads(2);
  EXPECT_EQ(threads_in_call(product, 2), 2);
  EXPECT_TRUE(Workload().runs_right());
}

TEST_F(Pool, MayRunTheSharesInTurnBackwards) {
  const long before = thread_count();
  use([](int count, const Work& work) {
    while (count > 0) work(--count);
  });
  EXPECT_TRUE(Workload().runs_right());
  EXPECT_GT(regions_, 0);
  EXPECT_EQ(thread_count(), before);
}

// The outer call keeps the sums of the parts of K in its scratch meanwhile.
TEST_F(Pool, MayMakeAnotherCallWhileItWaits) {
  Product outer({20, 20, 400'000});
  Product inner({24, 16, 40'000});
  use([&, depth = 0](int count, const Work& work) mutable {
    for (int i = 0; i < count; ++i) work(i);
    if (depth++ == 0) {
      EXPECT_TRUE(inner.runs_right());
    }
  });
  EXPECT_TRUE(outer.runs_right());
  EXPECT_GT(regions_, 0);
}

TEST_F(Pool, BadChoicesAreRefusedAndChangeNothing) {
  use([](int, const Work&) {});
  bfblas_executor bad = executor_;
  bad.threads = 0;
  EXPECT_EQ(bfblas_set_executor(&bad), BFBLAS_BAD_THREADING);
  bad = {nullptr, nullptr, 2};
  EXPECT_EQ(bfblas_set_executor(&bad), BFBLAS_NULL_POINTER);
  for (const int threading : {-1, 4}) {
    EXPECT_EQ(bfblas_set_threading(static_cast<bfblas_threading>(threading)), BFBLAS_BAD_THREADING);
  }
  EXPECT_EQ(bfblas_get_num_threads(), kThreads);
}

TEST_F(Pool, IsLeftBehindByAFork) {
  use([](int, const Work&) { std::abort(); });
  EXPECT_TRUE(succeeds_in_child([] { return Product(kLarge).runs_right(); }));
}

}  // namespace
}  // namespace host
