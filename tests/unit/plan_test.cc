#include <gtest/gtest.h>

#include <climits>

#include "kernels/select.h"
#include "lib/workspace.h"
#include "tests/unit/problems.h"

namespace bfblas {
namespace {

void expect_fits_scratch(const Problem& problem, const Plan& plan) {
  const Layout& layout = plan.kernel->layout;
  const Form form = plan.kernel->form;
  const auto [mc, nc, kc] = plan.blocks;
  ASSERT_TRUE(mc > 0 && nc > 0 && kc > 0);
  EXPECT_EQ(mc % kLineUnit, 0);
  EXPECT_EQ(nc % layout.nr, 0);
  EXPECT_EQ(kc % (form == Form::kAcross ? layout.kr : kDepthUnit), 0);
  EXPECT_LE(mc / layout.mr * a_panel_stride(layout, kc), kPackedA.bytes);
  EXPECT_LE(form == Form::kDot ? 0 : mc * kc * 2, kRounded.bytes);
  EXPECT_LE(mc * stage_ld(nc) * 4, kStage.bytes);
  EXPECT_LE(plan.choice.packs_b() ? nc / layout.nr * b_panel_stride(layout, kc) : 0, kPackedB.bytes);
  EXPECT_LE(plan.parts > 1 ? plan.parts * problem.m * round_up(problem.n, kLineUnit) * 4 : 0, kParts.bytes);
  EXPECT_EQ(plan.parts, ceil_div(problem.k, plan.part_k));
}

TEST(Plan, FitsScratchWhateverTheShapeBlocksAndCache) {
  std::mt19937 random(1);
  constexpr Index kWanted[] = {0, 0, 0, 1, 17, 100, 1000, 5000, INT_MAX};
  const auto wanted = [&] { return kWanted[random() % std::size(kWanted)]; };
  for (const Backend* backend : all_backends()) {
    for (int i = 0; i < 20000 && !HasFailure(); ++i) {
      const Problem problem = random_shape(random, i % 2 ? 1e4 : 1e8);
      Settings settings = machine(backend, {wanted(), wanted(), wanted()});
      settings.l2_bytes = Index{1} << (10 + random() % 20);
      const Plan plan = make_plan(problem, settings);
      expect_fits_scratch(as_planned(problem, plan), plan);
      EXPECT_FALSE(HasFailure()) << backend->name << ' ' << problem;
    }
  }
}

TEST(Plan, NeverPacksTheLargeOperandOfAThinProduct) {
  for (const Backend* backend : all_backends()) {
    for (const Index thin : {1, 2, 3, 4}) {
      for (const bool along : {false, true}) {
        const Problem problem = shape(thin, 3000, 2000, true, along);
        EXPECT_NE(make_plan(problem, machine(backend)).kernel->form, Form::kPacked) << backend->name << ' ' << problem;
      }
      const Plan plan = make_plan(shape(3000, thin, 2000, true, false), machine(backend));
      EXPECT_TRUE(plan.choice.swapped() && plan.kernel->form != Form::kPacked) << backend->name << " n=" << thin;
    }
  }
}

TEST(Plan, OrdersTheSumsOfWeightsAlikeForEveryBatch) {
  for (const Backend* backend : all_backends()) {
    for (const Index k : {1, 100, 1500, 40000}) {
      const auto plan_for = [&](Index m) {
        Weights weights{};
        weights.nr = backend->weights.nr;
        weights.whole_chunks = true;
        weights.compressed = m % 2 == 0;
        Problem problem = shape(m, 24, k);
        problem.b = {&weights, 0, 0, Storage::kWeights};
        return make_plan(problem, machine(backend));
      };
      for (Index m = 1; m < 100000; m += 1 + m / 16) {
        const Plan plan = plan_for(m);
        ASSERT_TRUE(plan.kernel->layout.kr == plan_for(1).kernel->layout.kr && !plan.choice.swapped() &&
                    plan.parts == 1)
            << backend->name << " m=" << m;
        ASSERT_EQ(plan.blocks.kc, plan_for(1).blocks.kc) << backend->name << " m=" << m;
      }
    }
  }
}

TEST(Plan, LetsTheCacheSizeChangeNoBits) {
  std::mt19937 random(2);
  for (const Backend* backend : all_backends()) {
    for (int i = 0; i < 2000; ++i) {
      const Problem problem = random_shape(random, 2e4);
      Settings settings = machine(backend);
      const Plan usual = make_plan(problem, settings);
      settings.l2_bytes = 256 << 10;
      const Plan small = make_plan(problem, settings);
      ASSERT_TRUE(usual.kernel == small.kernel && usual.blocks.kc == small.blocks.kc && usual.part_k == small.part_k)
          << backend->name << ' ' << problem;
    }
  }
}

}  // namespace
}  // namespace bfblas
