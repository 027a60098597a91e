#include "tests/results/suite.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <random>
#include <utility>

#include "lib/tiny.h"
#include "tests/support/backends.h"

namespace bfblas::test {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

int64_t budget() {
  const char* millions = std::getenv("BFBLAS_TEST_BUDGET");
  return millions == nullptr ? kUnlimited : std::stoll(millions) * 1'000'000;
}

}  // namespace

bool has_budget() { return budget() != kUnlimited; }

void Results::SetUp() {
  use_backend(GetParam());
  ASSERT_EQ(std::string(bfblas_get_backend()), GetParam()->name);
}

void Results::TearDown() {
  settings().blocks = {};
  settings().eager_threads = false;
  settings().compression = Compression::kWhereItPays;
  EXPECT_TRUE(cases_.empty()) << "cases were added and never checked";
}

int64_t Results::tile_edge() { return pick(draw_, {2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128}) + draw_(-1, 1); }

Case& Results::add(const Routine& routine, Shape shape, Values values) {
  return cases_.emplace_back(draw_case(routine, shape, draw_, values));
}

void Results::add_every_layout(const Routine& routine, Shape shape, Values values) {
  for (int layout = 0; layout < 8; ++layout) {
    Case& added = add(routine, shape, values);
    added.set_order((layout & 1) != 0 ? CblasRowMajor : CblasColMajor);
    added.call.transa = (layout & 2) != 0 ? CblasTrans : CblasNoTrans;
    added.call.transb = (layout & 4) != 0 ? CblasTrans : CblasNoTrans;
  }
}

void Results::sweep(const std::function<std::string(const Case&)>& check, bool within_budget) {
  constexpr int kMostFailures = 5;
  std::vector<Case> cases = std::exchange(cases_, {});
  std::ranges::shuffle(cases, std::mt19937(1));
  int64_t left = within_budget ? budget() : kUnlimited;
  int checked = 0;
  int failures = 0;
  for (const Case& which : cases) {
    // Leaves room for a variety of cases.
    if (which.cost() > left / 2) continue;
    left -= which.cost();
    ++checked;
    const std::string fault = check(which);
    EXPECT_TRUE(fault.empty()) << fault;
    if (!fault.empty() && ++failures == kMostFailures) break;
  }
  EXPECT_GT(checked, 0) << "no case fits the budget";
  cases_run_ += checked;
  cases_skipped_ += static_cast<int>(cases.size()) - checked;
  RecordProperty("cases_run", cases_run_);
  RecordProperty("cases_skipped", cases_skipped_);
}

INSTANTIATE_TEST_SUITE_P(, Results, testing::ValuesIn(runnable_backends()),
                         [](const auto& backend) { return test_name(backend.param); });

}  // namespace bfblas::test

// ThreadSanitizer sees oneTBB's own calls of memset and the like, but not the locks around them.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "called_from_lib:libtbb.so\n";
}
