// A host that links neither bfblas nor oneTBB nor OpenMP, and loads them as it goes.
#include <gtest/gtest.h>

#include "library.h"

namespace host {
namespace {

bool is_loaded(const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

TEST(Load, StartsNoThreadAndNeitherDoSmallCalls) {
  const long before = thread_count();
  const Library bfblas(BFBLAS_LIBRARY);
  EXPECT_EQ(thread_count(), before);
  Product product(kTiny);
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(product.runs_right(bfblas.sbgemm()));
  EXPECT_EQ(thread_count(), before);
}

TEST(Load, CallUnloadAndExit) {
  ASSERT_FALSE(is_loaded("libtbb.so.12"));
  for (int round = 0; round < 5; ++round) EXPECT_TRUE(Library(BFBLAS_LIBRARY).runs_threaded());
}

TEST(Load, CallerEndsAndHostForksAfterTheUnload) {
  EXPECT_TRUE(succeeds_on_threads(1, [] { return Library(BFBLAS_LIBRARY).runs_threaded(); }));
  EXPECT_TRUE(succeeds_in_child([] { return Product(kLarge).runs_right(Library(BFBLAS_LIBRARY).sbgemm()); }));
}

// The caller holds the loader's lock, so a worker that needed it would hang the call.
TEST(Load, CallFromTheConstructorOfAPlugin) {
  const Library bfblas(BFBLAS_LIBRARY, RTLD_GLOBAL);
  EXPECT_TRUE(Library(BFBLAS_LIFETIME_PLUGIN).find<bool()>("constructor_ran")());
}

TEST(Load, UnusedOpenMpRuntimeIsNotStarted) {
  const Library runtime(BFBLAS_DORMANT_PLUGIN);
  EXPECT_TRUE(Library(BFBLAS_LIBRARY).runs_threaded());
}

#ifdef BFBLAS_OPENMP_PLUGIN
// Runs the body on each thread of an OpenMP team. The runtime arrives after bfblas, as it does under PyTorch.
template <class Body>
void in_openmp_team(int size, int scope, Body body) {
  const Library plugin(BFBLAS_OPENMP_PLUGIN, scope | RTLD_NODELETE);
  plugin.find<void(int, void (*)(void*), void*)>("run_team")(
      size, [](void* erased) { (*static_cast<Body*>(erased))(); }, &body);
}

class OpenMp : public testing::TestWithParam<int> {
 protected:
  Library bfblas_{BFBLAS_LIBRARY};
};

TEST_P(OpenMp, TeamGetsNoThreadsOnTop) {
  ASSERT_TRUE(Product(kSmall).runs_right(bfblas_.sbgemm()));
  in_openmp_team(2, GetParam(), [] {});
  const long before = thread_count();
  in_openmp_team(2, GetParam(), [&] {
    Product product(kLarge);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(product.runs_right(bfblas_.sbgemm()));
  });
  EXPECT_EQ(thread_count(), before);
  EXPECT_TRUE(bfblas_.runs_threaded());
}

TEST_P(OpenMp, RuntimeLoadedAfterAThreadedCallIsStillSeen) {
  ASSERT_TRUE(bfblas_.runs_threaded());
  std::atomic_flag taken;
  in_openmp_team(2, GetParam(), [&] {
    if (taken.test_and_set()) return;
    Product product(kLarge);
    EXPECT_EQ(threads_in_call(product, 1, bfblas_.sbgemm()), 1);
  });
}

TEST_P(OpenMp, TeamOfOneLeavesTheCoresToTheLibrary) {
  in_openmp_team(1, GetParam(), [&] { EXPECT_TRUE(bfblas_.runs_threaded()); });
}

INSTANTIATE_TEST_SUITE_P(, OpenMp, testing::Values(RTLD_LOCAL, RTLD_GLOBAL),
                         [](const auto& scope) { return scope.param == RTLD_LOCAL ? "Local" : "Global"; });
#endif

}  // namespace
}  // namespace host
