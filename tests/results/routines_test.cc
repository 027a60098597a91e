// Every routine beside plain gemm, in every form of the ABI.
#include <array>
#include <deque>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

constexpr std::array kAllValues{Values::kSmallIntegers, Values::kReals, Values::kNonFinite};

// No budget applies: each exported name must be called.
TEST_P(Results, EveryRoutineInEveryForm) {
  for (const Routine& routine : kRoutines) {
    for (const Form form : kForms) {
      for (int repeat = 0; repeat < 12 && has_form(routine, form); ++repeat) {
        const Shape shape{draw_(0, 20), draw_(0, 20), draw_(0, 20), draw_(0, 3)};
        Case which = draw_case(routine, shape, draw_, kAllValues[repeat % 3]);
        which.set_form(form);
        ASSERT_EQ(fault_in(which), "");
      }
    }
  }
}

TEST_P(Results, GemmtOfEverySize) {
  for (int64_t n = 0; n <= 140; ++n) {
    for (const Values values : kAllValues) add(kSbgemmt, {n, n, tile_edge()}, values);
  }
  for (const int64_t n : {1, 5, 70, 257, 385}) add_every_layout(kSbgemmtr, {n, n, draw_(1, 100)});
  add(kSbgemmt, {1100, 1100, 20}).call.alpha = 1;
  sweep();
}

TEST_P(Results, GemvOfEverySize) {
  for (const Routine& routine : {kSbgemv, kBgemv}) {
    for (int64_t size = 0; size <= 140; ++size) {
      for (const Values values : kAllValues) {
        add(routine, {size, 1, tile_edge()}, values);
        add(routine, {tile_edge(), 1, size}, values);
      }
    }
    for (const Shape shape : {Shape{700, 1, 600}, Shape{20001, 1, 9}, Shape{9, 1, 20001}}) {
      add_every_layout(routine, shape);
    }
  }
  sweep();
}

TEST_P(Results, VectorRoutinesOfEverySize) {
  for (const Routine& routine : {kSbdot, kBscal, kSbstobf16, kSbdtobf16, kSbf16tos, kDbf16tod}) {
    for (int64_t n = 0; n <= 270; ++n) add(routine, {n, 1, n}, kAllValues[draw_(0, 2)]);
    for (const int64_t n : {1023, 4097, 16385, 65537, 300007}) {
      add(routine, {n, 1, n});
      Case& packed = add(routine, {n, 1, n});
      packed.a = packed.b = packed.c = {};
    }
  }
  sweep();
}

TEST_P(Results, ZeroIncrementRepeatsAnInput) {
  for (const Routine& routine : {kSbdot, kSbstobf16, kSbdtobf16, kSbf16tos, kDbf16tod}) {
    for (const int64_t n : {1, 3, 100}) add(routine, {n, 1, n}).a.increment = 0;
  }
  sweep();
}

TEST_P(Results, ScalIgnoresAnIncrementBelowOne) {
  for (const int increment : {0, -1}) {
    std::array<uint16_t, 2> x{0x3f80, 0x3f80};
    cblas_bscal(2, round_to_bf16(2), x.data(), increment);
    EXPECT_EQ(x, (std::array<uint16_t, 2>{0x3f80, 0x3f80}));
  }
}

TEST_P(Results, BatchesOfSmallAndLargeProducts) {
  for (const Routine& routine : {kBatch, kStridedBatch}) {
    for (int repeat = 0; repeat < 60; ++repeat) {
      add(routine, {draw_(0, 33), draw_(0, 33), draw_(0, 33), draw_(0, 12)}, kAllValues[repeat % 3]);
    }
    add_every_layout(routine, {4, 4, 4, 1000});
    add_every_layout(routine, {130, 140, 150, 3});
    add_every_layout(routine, {2, 3, 9000, 3});
  }
  sweep();
}

TEST_P(Results, BatchGroupsHaveTheirOwnArguments) {
  for (int repeat = 0; repeat < 16; ++repeat) {
    settings().eager_threads = repeat >= 8;
    std::deque<Trial> trials;
    std::vector<Call> groups;
    for (int64_t group = draw_(1, 6); group > 0; --group) {
      Case which = draw_case(kBatch, {draw_(0, 40), draw_(0, 70), draw_(0, 40), draw_(0, 4)}, draw_);
      which.call.order = CblasRowMajor;
      which.set_form(kForms[repeat % kForms.size()]);
      groups.push_back(trials.emplace_back(which).call());
    }
    invoke_batch(groups);
    for (const Trial& trial : trials) ASSERT_EQ(trial.fault(), "");
  }
}

TEST_P(Results, StridedBatchIntoOneOutputRunsInOrder) {
  settings().eager_threads = true;
  constexpr int kCount = 20;
  std::vector<uint16_t> a;
  float expected = 1;
  for (int product = 0; product < kCount; ++product) {
    a.push_back(round_to_bf16(product % 3));
    expected = product % 3 + 2 * expected;
  }
  const uint16_t one = round_to_bf16(1);
  float c = 1;
  cblas_sbgemm_batch_strided(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, a.data(), 1, 1, &one, 1, 0, 2, &c,
                             1, 0, kCount);
  EXPECT_EQ(c, expected);
}

}  // namespace
}  // namespace bfblas::test
