// Bad arguments are reported with the right number, and nothing is written.
#include <algorithm>
#include <array>
#include <limits>

#include "tests/results/suite.h"
#include "tests/support/flaws.h"
#include "tests/support/xerbla.h"

namespace bfblas::test {
namespace {

std::string reports_from(const Call& call) {
  return reports_during([&] { invoke(call); });
}

void for_each_valid_trial(const std::function<void(Trial&)>& check) {
  for (const Routine& routine : kRoutines) {
    for (const Case& which : cases_to_spoil(routine)) {
      Trial trial(which);
      check(trial);
      if (testing::Test::HasFailure()) return;
    }
  }
}

TEST_P(Results, EachBadArgumentGetsItsNumber) {
  for_each_valid_trial([](Trial& trial) {
    const Routine& routine = trial.call().routine;
    for (const Flaw& flaw : flaws_of(trial.call())) {
      Call call = trial.call();
      flaw.apply(call);
      EXPECT_EQ(reports_from(call), report(routine.reported_as, flaw.number)) << flaw.what << ": " << describe(call);
      if (routine == kSbdot) {
        EXPECT_EQ(*static_cast<float*>(call.c.data), 0) << flaw.what;
      } else {
        ASSERT_TRUE(trial.output_is_untouched()) << flaw.what << ": " << describe(call);
      }
    }
    EXPECT_EQ(reports_during([&] { trial.run(); }), "") << describe(trial.call());
  });
}

TEST_P(Results, TheLowestNumberWins) {
  for_each_valid_trial([](Trial& trial) {
    std::vector<Flaw> flaws = flaws_of(trial.call());
    std::erase_if(flaws, [](const Flaw& flaw) { return flaw.is_hostile; });
    std::ranges::sort(flaws, std::greater(), &Flaw::number);
    // Flaws pile up, from the highest number down.
    Call call = trial.call();
    for (const Flaw& flaw : flaws) {
      flaw.apply(call);
      EXPECT_EQ(reports_from(call), report(call.routine.reported_as, flaw.number)) << describe(call);
    }
  });
}

TEST_P(Results, UnusedOperandsMayBeNull) {
  for (const Routine& routine : {kSbgemm, kBgemm, kSbgemmt, kBatch, kStridedBatch, kSbgemv, kBgemv}) {
    for (const Shape shape : {Shape{5, 5, 5, 2}, Shape{5, 5, 0, 2}, Shape{0, 0, 5, 2}}) {
      for (int repeat = 0; repeat < 8; ++repeat) add(routine, shape).call.alpha = shape.m * shape.k == 0 ? 1 : 0;
    }
  }
  for (const Routine& routine : {kSbdot, kBscal, kSbstobf16, kSbdtobf16, kSbf16tos, kDbf16tod}) add(routine, {0, 0, 0});
  sweep([](const Case& which) {
    const Trial trial(which);
    Call call = trial.call();
    call.a.data = call.b.data = nullptr;
    if (which.shape.m == 0) call.c.data = nullptr;
    const std::string reports = reports_from(call);
    return reports.empty() ? trial.fault() : reports + describe(call);
  });
}

TEST_P(Results, VectorRoutinesIgnoreANegativeLength) {
  for (const Routine& routine : {kSbdot, kBscal, kSbstobf16, kSbdtobf16, kSbf16tos, kDbf16tod}) {
    for (const int length : {-1, std::numeric_limits<int>::min()}) {
      const Trial empty(draw_case(routine, {0, 0, 0}, draw_));
      Call call = empty.call();
      call.n = length;
      EXPECT_EQ(reports_from(call), "");
      EXPECT_EQ(empty.fault(), "");
    }
  }
}

TEST_P(Results, BatchIsCheckedWholeBeforeItRuns) {
  const Trial trial(plain_case(kBatch, {5, 7, 9, 2}));
  for (const Flaw& flaw : flaws_of(trial.call())) {
    // The order belongs to the whole batch.
    if (flaw.number == 0) continue;
    std::array groups{trial.call(), trial.call()};
    flaw.apply(groups.back());
    EXPECT_EQ(reports_during([&] { invoke_batch(groups); }), report("SBGEMM ", flaw.number)) << flaw.what;
    ASSERT_TRUE(trial.output_is_untouched()) << flaw.what;
  }
}

TEST_P(Results, BatchReportsTheLowestNumberOfAnyGroup) {
  const Trial trial(plain_case(kBatch, {5, 7, 9, 2}));
  for (const Flaw& first : flaws_of(trial.call())) {
    for (const Flaw& second : flaws_of(trial.call())) {
      // Past a bad group_size there is no telling which pointers are the next group's.
      if (first.number == 0 || second.number == 0 || first.number == 15) continue;
      std::array groups{trial.call(), trial.call()};
      first.apply(groups.front());
      second.apply(groups.back());
      ASSERT_EQ(reports_during([&] { invoke_batch(groups); }), report("SBGEMM ", std::min(first.number, second.number)))
          << first.what << ", then " << second.what;
    }
  }
}

TEST_P(Results, BatchRefusesNullArraysAndANegativeGroupCount) {
  constexpr int kGroupCount = 14;
  const CBLAS_TRANSPOSE trans = CblasNoTrans;
  const int one = 1;
  const float factor = 1;
  const uint16_t input = 0x3f80;
  const uint16_t* inputs = &input;
  float output = 5;
  float* outputs = &output;
  for (int bad = 1; bad <= 15; ++bad) {
    const auto at = [bad](int position, auto* array) { return position == bad ? nullptr : array; };
    const std::string reports = reports_during([&] {
      cblas_sbgemm_batch(CblasColMajor, at(1, &trans), at(2, &trans), at(3, &one), at(4, &one), at(5, &one),
                         at(6, &factor), at(7, &inputs), at(8, &one), at(9, &inputs), at(10, &one), at(11, &factor),
                         at(12, &outputs), at(13, &one), bad == kGroupCount ? -1 : 1, at(15, &one));
    });
    EXPECT_EQ(reports, report("SBGEMM ", bad));
    EXPECT_EQ(output, 5);
  }
}

TEST_P(Results, StridedBatchRefusesStridesThatOverflow) {
  using Limits = std::numeric_limits<int64_t>;
  Case which = plain_case(kStridedBatch, {5, 7, 9, 5});
  which.set_form(Form::kCblas64);
  const Trial trial(which);
  for (Argument Call::* argument : {&Call::a, &Call::b, &Call::c}) {
    for (const int64_t stride : {Limits::max(), Limits::min(), int64_t{1} << 62, -(int64_t{1} << 57)}) {
      Call call = trial.call();
      (call.*argument).stride = stride;
      EXPECT_NE(reports_from(call), "") << describe(call);
      ASSERT_TRUE(trial.output_is_untouched()) << describe(call);
    }
  }
}

}  // namespace
}  // namespace bfblas::test
