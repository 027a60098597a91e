// Inputs that other libraries have got wrong.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

constexpr uint16_t kOne = 0x3f80;
constexpr uint16_t kNan = 0x7fc0;
// Its square is the first to overflow 32 bits.
constexpr int64_t kOverflowingSide = 46341;

TEST_P(Results, TailOfKNeverReadsTheNextRow) {
  std::vector<uint16_t> a(32 * 33, kNan);
  std::fill_n(a.begin(), 33, kOne);
  const std::vector<uint16_t> b(33 * 64, kOne);
  for (const CBLAS_TRANSPOSE transb : {CblasNoTrans, CblasTrans}) {
    std::vector<float> c(32 * 64);
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, transb, 32, 64, 33, 1, a.data(), 33, b.data(),
                 transb == CblasTrans ? 33 : 64, 0, c.data(), 64);
    EXPECT_EQ(std::count(c.begin(), c.begin() + 64, 33.F), 64);
  }
}

// A trial fills C with NaN when beta is 0.
TEST_P(Results, BetaZeroNeverReadsCAndBetaOneAddsItOnce) {
  for (const Routine& routine : {kSbgemm, kBgemm, kSbgemmt, kSbgemv, kBgemv}) {
    for (const Shape shape : {Shape{3, 5, 7}, Shape{3, 70, 2100}, Shape{37, 35, 2100}, Shape{2, 2, 20000}}) {
      for (const float beta : {0, 1}) {
        Call& call = add(routine, shape).call;
        call.alpha = 1;
        call.beta = beta;
      }
    }
  }
  sweep();
}

TEST_P(Results, BetaOneReadsAllTheBitsOfC) {
  constexpr int kSide = 35;
  constexpr int kDepth = 1100;
  constexpr float kOld = 0x1p22F + 1;
  const std::vector<uint16_t> ones(kSide * kDepth, kOne);
  std::vector<float> c(kSide * kSide, kOld);
  cblas_sbgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSide, kSide, kDepth, 1, ones.data(), kSide, ones.data(),
               kDepth, 1, c.data(), kSide);
  EXPECT_EQ(std::ranges::count(c, kOld + kDepth), kSide * kSide);
}

TEST_P(Results, EmptyKStillScalesC) {
  float c = 5;
  cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, 1, 0, 1, &kOne, 1, &kOne, 1, 0, &c, 1);
  EXPECT_EQ(c, 0);
}

TEST_P(Results, OddSizesAgainstUnreadablePages) {
  for (const Routine& routine : kRoutines) {
    for (const Placement placement : {Placement::kAtStart, Placement::kAtEnd}) {
      for (int repeat = 0; repeat < 16; ++repeat) {
        add(routine, {tile_edge() | 1, tile_edge() | 1, tile_edge() | 1}).placement = placement;
      }
    }
  }
  sweep();
}

// C is 8.6 GB of addresses. All but its end is one small file mapped again and again, so it stays in the cache.
TEST_P(Results, OutputOfMoreThanTwoToThe31Elements) {
  if (has_budget()) GTEST_SKIP() << "too slow here";
  constexpr int64_t kWindow = 1 << 20;
  constexpr int64_t kSize = kOverflowingSide * kOverflowingSide * sizeof(float);
  const std::shared_ptr<void> c = map_pages(kSize);
  const int file = memfd_create("c", 0);
  ASSERT_EQ(ftruncate(file, kWindow), 0);
  for (int64_t offset = 0; offset + 2 * kWindow < kSize; offset += kWindow) {
    ASSERT_NE(mmap(static_cast<char*>(c.get()) + offset, kWindow, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
              MAP_FAILED);
  }
  close(file);

  std::vector<uint16_t> x(kOverflowingSide);
  for (int64_t i = 0; i < kOverflowingSide; ++i) x[i] = round_to_bf16(i % 251 + 1);
  auto* values = static_cast<float*>(c.get());
  cblas_sbgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kOverflowingSide, kOverflowingSide, 1, 1, x.data(), 1,
               x.data(), kOverflowingSide, 0, values, kOverflowingSide);
  const float* last_row = values + (kOverflowingSide - 1) * kOverflowingSide;
  for (int64_t j = 0; j < kOverflowingSide; ++j) ASSERT_EQ(last_row[j], widen(x.back()) * widen(x[j])) << j;
}

// The same fault on every path, and cheaply: rows so far apart that offsets pass 32 bits.
TEST_P(Results, LeadingDimensionsOfAGigabyte) {
  constexpr int64_t kLd = (int64_t{1} << 26) + 3;
  constexpr int64_t kSide = 70;
  const std::shared_ptr<void> inputs = map_pages(kSide * kLd * sizeof(uint16_t));
  const std::shared_ptr<void> outputs = map_pages(kSide * kLd * sizeof(float));
  auto* x = static_cast<uint16_t*>(inputs.get());
  auto* c = static_cast<float*>(outputs.get());
  for_each_index({kSide, kSide}, [&](Index at) { x[at.row * kLd + at.column] = round_to_bf16(at.row + at.column); });

  // X is symmetric, so every transposition gives the same product.
  for (const auto& [m, n] : {std::pair{kSide, kSide}, {2, kSide}, {kSide, 2}, {40, 40}}) {
    for (int layout = 0; layout < 4; ++layout) {
      float& last = c[(m - 1) * kLd + n - 1] = 0;
      cblas_sbgemm(CblasRowMajor, layout < 2 ? CblasNoTrans : CblasTrans, layout % 2 == 0 ? CblasNoTrans : CblasTrans,
                   m, n, kSide, 1, x, kLd, x, kLd, 0, c, kLd);
      float expected = 0;
      for (int64_t l = 0; l < kSide; ++l) expected += (m - 1 + l) * (n - 1 + l);
      EXPECT_EQ(last, expected) << m << " by " << n << ", layout " << layout;
    }
  }
}

// The first term is 65536, where bf16 steps by 512: the blocks of K that follow are lost if each is rounded alone.
TEST_P(Results, Bf16OutputIsRoundedOnce) {
  constexpr int kDepth = 4096;
  const std::vector<uint16_t> a(4 * kDepth, round_to_bf16(0.5));
  for (const auto& [rest_of_b, expected] : {std::pair{0.5, 66560}, {1.0, 67584}}) {
    std::vector<uint16_t> b(4 * kDepth, round_to_bf16(rest_of_b));
    b[0] = round_to_bf16(131072);
    std::vector<uint16_t> c(16);
    cblas_bgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 4, 4, kDepth, kOne, a.data(), 4, b.data(), kDepth, 0,
                c.data(), 4);
    EXPECT_EQ(widen(c[0]), expected);
    cblas_bgemv(CblasColMajor, CblasNoTrans, 4, kDepth, kOne, a.data(), 4, b.data(), 1, 0, &c[4], 1);
    EXPECT_EQ(widen(c[4]), expected);
  }
}

TEST_P(Results, RowMajorGemmtWritesTheTriangleItIsGiven) {
  const std::vector<uint16_t> ones(4, kOne);
  std::vector<float> c(4, -7);
  cblas_sbgemmt(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNoTrans, 2, 2, 1, ones.data(), 2, ones.data(), 2, 0,
                c.data(), 2);
  EXPECT_EQ(c, (std::vector<float>{2, 2, -7, 2}));
}

TEST_P(Results, BatchesOfTwoByTwoKeepAAndBInOrder) {
  // Column-major; B exchanges the columns of A, where B * A would exchange its rows.
  std::array a{round_to_bf16(1), round_to_bf16(2), round_to_bf16(3), round_to_bf16(4)};
  std::array<uint16_t, 4> b{0, kOne, kOne, 0};
  for (const Routine& routine : {kBatch, kStridedBatch}) {
    for (const Form form : kForms) {
      std::vector<float> c(8);
      Call call{.routine = routine, .form = form, .m = 2, .n = 2, .k = 2, .count = 2};
      call.a = {.data = a.data(), .ld = 2};
      call.b = {.data = b.data(), .ld = 2};
      call.c = {.data = c.data(), .ld = 2, .stride = 4};
      invoke(call);
      EXPECT_EQ(c, (std::vector<float>{3, 4, 1, 2, 3, 4, 1, 2})) << symbol_name(call);
    }
  }
}

TEST_P(Results, DoubleIsNotRoundedThroughFloat) {
  const double in = 1 + 0x1p-8 + 0x1p-40;
  uint16_t out = 0;
  cblas_sbdtobf16(1, &in, 1, &out, 1);
  EXPECT_EQ(out, 0x3f81);
}

}  // namespace
}  // namespace bfblas::test
