// Shapes that reach each path of the driver and each edge of its tiles and blocks.
#include <map>

#include "lib/plan.h"
#include "tests/results/suite.h"

namespace bfblas::test {
namespace {

constexpr int64_t kPastWidestTile = 132;

TEST_P(Results, GemmOfEveryTinyShape) {
  for (int64_t m = 0; m <= 17; ++m) {
    for (int64_t n = 0; n <= 17; ++n) {
      for (int64_t k = 0; k <= 9; ++k) add(kSbgemm, {m, n, k});
    }
  }
  sweep();
}

TEST_P(Results, GemmOfEveryRowAndColumnCount) {
  for (int64_t size = 0; size <= kPastWidestTile; ++size) {
    add_every_layout(kSbgemm, {size, tile_edge(), tile_edge()});
    add_every_layout(kSbgemm, {tile_edge(), size, tile_edge()});
  }
  sweep();
}

TEST_P(Results, GemmOfEveryDepth) {
  for (int64_t k = 0; k <= kPastWidestTile; ++k) add_every_layout(kSbgemm, {tile_edge(), tile_edge(), k});
  sweep();
}

TEST_P(Results, GemmAroundDefaultBlocks) {
  for (const int64_t edge : {192, 256, 384, 512, 768, 1024, 1536, 2048, 4096}) {
    for (const int64_t size : {edge - 1, edge, edge + 1}) {
      for (const Routine& routine : {kSbgemm, kBgemm}) {
        add(routine, {size, draw_(33, 100), draw_(33, 100)});
        add(routine, {draw_(33, 100), size, draw_(33, 100)});
        add(routine, {draw_(33, 100), draw_(33, 100), size});
      }
    }
  }
  sweep();
}

// It asks the planner for the cheapest shapes that have several blocks of M, N or K on each kernel, and runs them
// whatever the budget is.
TEST_P(Results, GemmCrossesEveryDefaultBlockOfEveryKernel) {
  settings().l2_bytes = 256 << 10;
  std::map<std::pair<int, int>, Case> cheapest;
  const int64_t sizes[] = {1, 2, 3, 5, 9, 17, 33, 65, 100, 200, 300, 530, 1100, 2100, 4200, 8300, 16500};
  const int count = std::size(sizes);
  for (int at = 0; at < 4 * count * count * count; ++at) {
    const int64_t m = sizes[at / 4 % count], n = sizes[at / 4 / count % count], k = sizes[at / 4 / count / count];
    const bool a_along = at % 2 == 0, b_along = at % 4 < 2;
    const Problem problem = {m,
                             n,
                             k,
                             {nullptr, a_along ? k : 1, a_along ? 1 : m},
                             {nullptr, b_along ? k : 1, b_along ? 1 : n},
                             {nullptr, n, 1, 1, 0, nullptr, bfblas::Type::kF32, {}, {}}};
    const Plan plan = make_plan(problem, settings());
    const Problem planned = as_planned(problem, plan);
    const bool crosses[] = {planned.m > plan.blocks.mc, planned.n > plan.blocks.nc, plan.part_k > plan.blocks.kc,
                            plan.parts > 1};
    Case which = plain_case(kSbgemm, {m, n, k});
    which.set_order(CblasRowMajor);
    which.call.transa = a_along ? CblasNoTrans : CblasTrans;
    which.call.transb = b_along ? CblasTrans : CblasNoTrans;
    for (int side = 0; side < 4; ++side) {
      if (!crosses[side]) continue;
      Case& best = cheapest.try_emplace({int{plan.choice.kernel()}, side}, which).first->second;
      if (which.cost() < best.cost()) best = which;
    }
  }
  EXPECT_GE(cheapest.size(), 8);
  for (const auto& [kernel_and_side, which] : cheapest) add(kSbgemm, {}) = which;
  for (const int64_t m : {1, 26}) add(kLinear, {m, 17, GetParam()->weights.kc + 33});
  add(kLinear, {1, 8300, 16});
  add(kLinear, {100, 300, 256});
  sweep(fault_in, /*within_budget=*/false);
  settings().l2_bytes = 0;
}

TEST_P(Results, GemmAroundSmallBlocks) {
  for (const Routine& routine : {kSbgemm, kSbgemm, kSbgemm, kBgemm, kSbgemmt, kStridedBatch, kLinear}) {
    for (int repeat = 0; repeat < 60; ++repeat) add(routine, {64 + tile_edge(), 64 + tile_edge(), 32 + tile_edge()});
  }
  sweep([&](const Case& which) {
    const auto block = [&] { return pick(draw_, {1, 7, 12, 16, 24, 32, 48, 64, 65}); };
    const int mc = block();
    const int nc = block();
    const int kc = block();
    settings().blocks = {mc, nc, kc};
    const std::string fault = fault_in(which);
    return fault.empty() ? fault : fault + " with blocks " + testing::PrintToString(std::vector{mc, nc, kc});
  });
}

TEST_P(Results, GemmOfSeveralBlocksEachWay) {
  for (const Routine& routine : {kSbgemm, kBgemm, kSbgemmt}) {
    add(routine, {131, 135, 137}).call.alpha = 2;
    add(routine, {521, 643, 1031}).call.alpha = 2;
  }
  add(kSbgemm, {2100, 2201, 35}).call.alpha = 1;
  sweep();
}

TEST_P(Results, GemmWithOneThinSide) {
  for (int64_t thin = 1; thin <= 34; ++thin) {
    add_every_layout(kSbgemm, {thin, draw_(65, 300), draw_(65, 600)});
    add_every_layout(kSbgemm, {draw_(65, 300), thin, draw_(65, 600)});
  }
  sweep();
}

TEST_P(Results, GemmOfDecodeShapes) {
  for (const int64_t m : {1, 2, 3, 4, 8, 13, 16, 32}) {
    for (const Routine& routine : {kSbgemm, kBgemm}) {
      add(routine, {m, 256, 256});
      add(routine, {m, draw_(130, 300), draw_(4000, 5000)});
      add(routine, {m, draw_(4000, 9000), tile_edge()});
    }
  }
  add_every_layout(kSbgemm, {4, 1024, 1024});
  sweep();
}

TEST_P(Results, GemmOfSkinnyShapes) {
  for (const int64_t narrow : {1, 2, 3, 16, 17}) {
    add_every_layout(kSbgemm, {draw_(200, 400), draw_(200, 400), narrow});
    add_every_layout(kSbgemm, {draw_(5000, 9000), narrow, draw_(1, 65)});
  }
  sweep();
}

TEST_P(Results, GemmOfAFewRowsByShortLines) {
  for (int64_t width = 1; width <= 17; ++width) {
    for (const Values values : {Values::kSmallIntegers, Values::kNonFinite}) {
      add_every_layout(kSbgemm, {draw_(1, 4), width, draw_(65, 1200)}, values);
      add_every_layout(kSbgemm, {draw_(1, 4), draw_(65, 1200), width}, values);
    }
  }
  sweep();
}

TEST_P(Results, GemmWithSplitK) {
  for (const int64_t k : {4097, 16384, 40001}) {
    for (const int64_t side : {1, 3, 16}) add_every_layout(kSbgemm, {side, draw_(1, 17), k});
    add(kSbgemm, {64, 63, k}).call.alpha = 1;
    add(kBgemm, {7, 9, k}).call.alpha = 1;
    add(kSbgemmt, {11, 11, k}).call.alpha = 1;
  }
  sweep();
}

TEST_P(Results, GemmWithPowerOfTwoLeadingDimensions) {
  for (int repeat = 0; repeat < 40; ++repeat) {
    const int64_t size = tile_edge();
    Case& added = add(kSbgemm, {size, size, size});
    added.a.padding = added.b.padding = added.c.padding = pick(draw_, {1024, 4096}) - size;
  }
  sweep();
}

TEST_P(Results, GemmOfRealsIsWithinTheErrorBound) {
  for (const Routine& routine : {kSbgemm, kSbgemm, kBgemm}) {
    for (int repeat = 0; repeat < 100; ++repeat) {
      Call& call = add(routine, {tile_edge(), tile_edge(), draw_(1, pick(draw_, {8, 200, 1500}))}, Values::kReals).call;
      // Scalars that bf16 cannot hold.
      if (routine == kSbgemm) std::tie(call.alpha, call.beta) = std::tuple(call.alpha * 0.7F, call.beta * 1.3F);
    }
  }
  sweep();
}

TEST_P(Results, GemmKeepsInfinityAndNanToTheirRowAndColumn) {
  for (int64_t k = 1; k <= 70; ++k) {
    add_every_layout(kSbgemm, {tile_edge(), tile_edge(), k}, Values::kNonFinite);
    add(kSbgemm, {draw_(1, 33), draw_(100, 200), 200 + k}, Values::kNonFinite);
    add(kBgemm, {draw_(60, 100), draw_(60, 100), 64 + k}, Values::kNonFinite);
  }
  sweep();
}

}  // namespace
}  // namespace bfblas::test
