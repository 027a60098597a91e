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

TEST(Load, BringsNoOneTbbUntilACallIsThreadedAndThenKeepsItLocal) {
  setenv("BFBLAS_VERBOSE", "1", 1);
  const Library bfblas(BFBLAS_LIBRARY, RTLD_GLOBAL);
  ASSERT_TRUE(Product(kTiny).runs_right(bfblas.sbgemm()));
  if (bfblas.threads() == 1) GTEST_SKIP() << "one CPU";
  EXPECT_FALSE(is_loaded("libtbb.so.12"));
  EXPECT_EQ(bfblas.executor(), "tbb");
  EXPECT_TRUE(is_loaded("libtbb.so.12"));
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "TBB_runtime_version"), nullptr);
}

TEST(Load, LibraryCopiedAloneStillHasThreads) {
  const std::filesystem::path folder = testing::TempDir() + "bfblas-alone-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::filesystem::copy_file(BFBLAS_LIBRARY, folder / "libbfblas.so");
  const Library bfblas((folder / "libbfblas.so").c_str());
  std::filesystem::remove_all(folder);
  EXPECT_TRUE(bfblas.runs_threaded());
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
  void SetUp() override { setenv("BFBLAS_VERBOSE", "1", 1); }
  Library bfblas_{BFBLAS_LIBRARY};
};

TEST_P(OpenMp, TeamGetsNoThreadsOnTop) {
  ASSERT_TRUE(Product(kSmall).runs_right(bfblas_.sbgemm()));
  in_openmp_team(2, GetParam(), [] {});
  const long before = thread_count();
  std::atomic<int> ready = 0;
  in_openmp_team(2, GetParam(), [&] {
    Product product(kLarge);
    // The first calls come together, so that one arrives while the other is still looking for the runtime.
    for (++ready; ready < 2;) {
    }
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

TEST_P(OpenMp, BoundThreadsServeTheCallsAndAForkedChildKeepsTheirCpus) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  if (CPU_COUNT(&mask) == 1) GTEST_SKIP() << "one CPU";
  setenv("OMP_PROC_BIND", "true", 1);
  in_openmp_team(2, GetParam(), [] {});
  ASSERT_GT(bfblas_.threads(), 1);
  EXPECT_EQ(bfblas_.executor(), "openmp");
  if (BFBLAS_SLOWDOWN > 1) return;
  EXPECT_TRUE(succeeds_in_child([&] { return bfblas_.executor() == "threads"; }));
}

TEST_P(OpenMp, ChosenExecutorFollowsTheHostsThreadCount) {
  setenv("BFBLAS_THREADING", "openmp", 1);
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  const Library plugin(BFBLAS_OPENMP_PLUGIN, GetParam() | RTLD_NODELETE);
  bfblas_.find<void(int)>("bfblas_set_num_threads")(8);
  for (const int threads : {3, 1, 2}) {
    plugin.find<void(int)>("omp_set_num_threads")(threads);
    Product product(kLarge);
    EXPECT_EQ(bfblas_.threads(), threads);
    EXPECT_EQ(threads_in_call(product, threads, bfblas_.sbgemm()), threads);
  }
  EXPECT_EQ(bfblas_.executor(), "openmp");
  EXPECT_FALSE(is_loaded("libtbb.so.12"));
}

// libgomp would hang there, and no fork handler of the library was present to see the fork.
TEST(OpenMpFork, LibraryLoadedInTheChildStaysOutOfTheRuntime) {
  if (BFBLAS_SLOWDOWN > 1) GTEST_SKIP() << "an emulator hides the fork";
  setenv("BFBLAS_THREADING", "openmp", 1);
  in_openmp_team(2, RTLD_GLOBAL, [] {});
  EXPECT_TRUE(succeeds_in_child([] { return Library(BFBLAS_LIBRARY).runs_threaded(); }));
}

TEST_P(OpenMp, TeamOfOneLeavesTheCoresToTheLibrary) {
  in_openmp_team(1, GetParam(), [&] { EXPECT_TRUE(bfblas_.runs_threaded()); });
}

INSTANTIATE_TEST_SUITE_P(, OpenMp, testing::Values(RTLD_LOCAL, RTLD_GLOBAL),
                         [](const auto& scope) { return scope.param == RTLD_LOCAL ? "Local" : "Global"; });
#endif

}  // namespace
}  // namespace host
