#include "lib/plan.h"

#include <algorithm>

#include "lib/workspace.h"

namespace bfblas {
namespace {

// Rows in a block of A: a multiple of every tile's height.
constexpr Index kBlockRows = 48;
constexpr Index kMostColumns = 8192;
// K for kDot, so that a tile's columns of B stay in L1 while every row of A passes them.
constexpr Index kDotDepth = 2048;
// With only one pass, lines can be as long as packed A has room for.
constexpr Index kMostDotDepth = 16384;
// A block of B that is read once, while the next is prefetched.
constexpr Index kStreamBytes = 128 << 10;
// Bounds a block's rows of fp32 input by kRounded.
constexpr Index kMostDepth = 4096;
// Moving a byte between the caches, in nanoseconds.
constexpr float kByteNs = 1.F / 128;
// Bringing one from beyond L2.
constexpr float kFarByteNs = 1.F / 48;

struct Choice {
  Form form;
  bool packs_a;
  Costs costs;
  float total;
};

// Rounds up to a power of two, as a ratio.
float waste(Index size, int unit) {
  return static_cast<float>((size + unit - 1) & -Index{unit}) / static_cast<float>(size);
}

Choice weigh(const Problem& problem, Form form, bool packs_a, const Costs& costs) {
  return {form, packs_a, costs,
          costs.total(static_cast<float>(problem.m), static_cast<float>(problem.n), static_cast<float>(problem.k))};
}

Choice choose_form(const Problem& problem, const Backend& backend) {
  const auto& [m, n, k, a, b, out, a_floats, weights_stride] = problem;
  const Layout& layout = backend.layout;
  const Tuning& tuning = backend.tuning;
  const auto packing = [&](const Operand& operand) {
    return lies_along(operand) ? tuning.pack_along : tuning.pack_across;
  };
  const float scatter = out.column_stride == 1 ? 0 : m > 4 ? tuning.scatter / 3 : tuning.scatter;
  // Turning lines that lie across K into rows takes both kinds of shuffle, for a whole group however few there are.
  const float turning = m == 1 ? tuning.scatter : (tuning.pack_across + tuning.pack_along) * waste(m, layout.group);

  const bool packs_a = layout.panel_rows > 1 || !lies_along(a) || a_floats;
  const float a_cost = !packs_a ? 0 : layout.panel_rows > 1 ? packing(a) * waste(m, layout.group) : turning;
  const float padding = waste(n, layout.group);
  Costs costs = {waste(m, layout.sum_rows) * padding * waste(k, layout.depth), a_cost, packing(b) * padding, scatter};
  if (weights_stride != 0) return weigh(problem, Form::kWeights, packs_a, {costs.product, a_cost, 0, 0});
  if (out.triangle != Triangle::kWhole) return weigh(problem, Form::kPacked, packs_a, costs);

  Form form = Form::kPacked;
  if (m <= tuning.in_place_rows && tiles_can_read_in_place(backend, n, k, lies_along(b))) {
    form = lies_along(b) ? Form::kAlong : Form::kAcross;
    const float passes = std::max(1.F, static_cast<float>(m) / static_cast<float>(tuning.tile_rows));
    costs.b = (lies_along(b) ? tuning.read_along : tuning.read_across) * passes * padding;
  }
  const Choice tiles = weigh(problem, form, packs_a, costs);
  if (!lies_along(b) || m > tuning.dot_rows || k < layout.run) return tiles;
  const Choice dots = weigh(problem, Form::kDot, !lies_along(a) || (m > 2 && n >= 256 && layout.run * 2 == kCacheLine),
                            {tuning.dot * waste(k, layout.run), lies_along(a) ? 0 : turning, 0, tuning.fold + scatter});
  return dots.total < tiles.total ? dots : tiles;
}

// The size of the fewest equal pieces, each a multiple of `unit` and no more than about `most`, that cover `size`.
Index even_piece(Index size, Index most, Index unit) {
  return round_up(size <= most ? size : ceil_div(size, ceil_div(size, most)), unit);
}

// With few outputs and a long K, only parts of K give many threads something to do.
void split_k(const Problem& problem, Plan& plan) {
  constexpr Index kLeastPart = 1024, kMostParts = 1024, kFewOutputs = 32 << 10, kFewColumns = 256;
  plan.parts = 1;
  plan.part_k = problem.k;
  if (problem.k < 2 * kLeastPart || plan.form == Form::kWeights || problem.out.triangle != Triangle::kWhole) return;
  if (problem.m > kFewOutputs || problem.n > kFewOutputs) return;
  const Index outputs = problem.m * round_up(problem.n, kLineUnit);
  // Lines along K are shared out among threads well enough, and are read fastest whole.
  if (outputs > kFewOutputs || (lies_along(problem.b) && problem.n > kFewColumns)) return;
  // A part must also outweigh the cost of starting it.
  const Index least = std::max(kLeastPart, 256 * kLeastPart / outputs);
  const Index parts = std::min({problem.k / least, kMostParts, kParts.bytes / (4 * outputs)});
  if (parts < 2) return;
  plan.part_k = round_up(ceil_div(problem.k, parts), kDepthUnit);
  plan.parts = ceil_div(problem.k, plan.part_k);
}

// Across K, B is read as one stream for each of its rows in a block. The fewer there are the better, until the time
// spent on C between blocks shows.
Index depth_across(const Problem& problem, const Tuning& tuning) {
  // Rows a multiple of a page apart compete for one set of L1.
  const bool rows_collide = problem.b.k_stride % 2048 == 0;
  const Index least =
      tuning.least_kc * (rows_collide ? ceil_div(problem.m, 6) : 2 * std::min<Index>(ceil_div(problem.m, 3), 4));
  // Short rows share pages, and so make one stream together.
  return problem.n > 512 ? least : std::clamp<Index>((32 << 10) / problem.n, least, tuning.kc);
}

Blocks usual_blocks(const Problem& problem, const Plan& plan, Index l2_bytes) {
  const Backend& backend = *plan.backend;
  if (plan.form == Form::kDot) return {kLineUnit, kMostColumns, problem.m <= 4 ? kMostDotDepth : kDotDepth};
  if (plan.form == Form::kAcross) return {kBlockRows, kMostColumns, depth_across(problem, backend.tuning)};

  if (plan.form == Form::kWeights && problem.m <= kOnePassRows) return {kLineUnit, 1536, backend.tuning.kc};

  const Index element_bytes = plan.form == Form::kPacked ? backend.layout.element_bytes : 2;
  Index kc = backend.tuning.kc;
  // When B is narrow, A is the stream, and is best read in long lines. For kWeights kc must not depend on m, or a row's
  // bits would depend on its batch.
  if (plan.form == Form::kPacked && !plan.packs_a)
    kc = std::max(kc, (256 << 10) / (element_bytes * round_up(problem.n, kLineUnit)));
  if (plan.form == Form::kPacked && !lies_along(problem.b) && problem.m <= 2 * kBlockRows && problem.n > 512)
    kc = problem.m <= 24 ? 128 : 256;
  // Across K, a block of A is a short piece of many rows, each perhaps on a page of its own.
  const bool a_across = plan.form == Form::kPacked && !lies_along(problem.a);
  if (a_across) kc = std::min<Index>(kc, problem.a.k_stride % 1024 == 0 ? 256 : 512);
  kc = even_piece(plan.part_k, std::min(kc, kMostDepth), kDepthUnit);
  // Half of L2 for a block that many rows reuse. With few rows it is mostly a stream, and smaller blocks start sooner.
  const Index block_bytes =
      problem.m <= 2 * kBlockRows ? kStreamBytes : std::clamp<Index>(l2_bytes / 2, kStreamBytes, 1 << 20);
  const Index tile = std::max<Index>(backend.tuning.tile_columns, kLineUnit);
  const Index nc =
      even_piece(problem.n, std::clamp(block_bytes / (kc * element_bytes), tile, kMostColumns) / tile * tile, tile);
  // Short lines get more rows, so that a block is worth its call.
  return {kBlockRows * std::max<Index>(a_across && !plan.a_stays_across ? 4 : 1, 256 / std::max(kc, nc)), nc, kc};
}

// Rounds the sizes, and bounds them by the scratch.
Blocks choose_blocks(const Problem& problem, const Plan& plan, const Settings& settings) {
  const Layout& layout = plan.backend->layout;
  auto [mc, nc, kc] = usual_blocks(problem, plan, settings.l2_bytes);
  if (settings.blocks.mc) mc = settings.blocks.mc;
  if (settings.blocks.nc) nc = settings.blocks.nc;
  if (settings.blocks.kc) kc = settings.blocks.kc;
  kc = even_piece(plan.part_k, std::min(kc, plan.form == Form::kDot ? kMostDotDepth : kMostDepth),
                  plan.form == Form::kAcross ? 8 : kDepthUnit);
  nc = round_up(std::min({nc, problem.n, kMostColumns}), layout.group);
  const Index b_stride = b_panel_stride(layout, kc);
  if (plan.form == Form::kPacked && nc * b_stride > kPackedB.bytes * layout.group) {
    nc = kPackedB.bytes / b_stride * layout.group;
  }
  mc = round_up(std::min(mc, problem.m), kLineUnit);
  if (mc * kc * 2 > kRounded.bytes || mc * (nc + kLineUnit) * 4 > kStage.bytes) {
    mc = std::min(kRounded.bytes / (2 * kc), kStage.bytes / (4 * (nc + kLineUnit)));
    mc = std::max(kLineUnit, mc / kLineUnit * kLineUnit);
  }
  return {mc, nc, kc};
}

Plan complete(const Problem& problem, bool swapped, const Choice& choice, const Settings& settings) {
  Plan plan{};
  plan.backend = settings.backend;
  plan.swapped = swapped;
  plan.form = choice.form;
  plan.packs_a = choice.packs_a;
  split_k(problem, plan);
  plan.a_stays_across = plan.form != Form::kDot && plan.backend->pack_a_across && !lies_along(problem.a) &&
                        problem.m > 1 && problem.n <= plan.backend->tuning.tile_columns;
  plan.blocks = choose_blocks(problem, plan, settings);

  const auto m = static_cast<float>(problem.m), n = static_cast<float>(problem.n), k = static_cast<float>(problem.k);
  // A row or two leave the hardware nothing to do but prefetch weights, which it does best alone.
  plan.prefetches =
      2 * k * (m + n) + m * n > static_cast<float>(2 * settings.l2_bytes) && (plan.form != Form::kWeights || m > 2);

  const float speed = plan.backend->tuning.multiply_adds_per_ns;
  const float byte = kByteNs * speed;
  plan.costs = {choice.costs.product, choice.costs.a + 2 * byte, choice.costs.b + 2 * byte,
                choice.costs.out + 4 * byte};
  // Arithmetic and memory traffic overlap.
  const float bytes = 2 * k * (m + n) + 4 * m * n;
  const float byte_ns = bytes > static_cast<float>(2 * settings.l2_bytes) ? kFarByteNs : kByteNs;
  plan.nanoseconds =
      std::max(choice.total / speed, bytes * byte_ns) / (problem.out.triangle == Triangle::kWhole ? 1.F : 2.F);
  return plan;
}

}  // namespace

Plan make_plan(const Problem& problem, const Settings& settings) {
  const Choice choice = choose_form(problem, *settings.backend);
  // Kernels want a thin side as A. And where A is read in place, a long side along K is better there than packed.
  const bool frees_b = settings.backend->layout.panel_rows == 1 && lies_along(problem.b) && problem.m <= 256;
  if ((problem.n < problem.m || frees_b) && problem.weights_stride == 0 && problem.out.triangle == Triangle::kWhole) {
    const Problem other = transposed(problem);
    const Choice other_choice = choose_form(other, *settings.backend);
    if (other_choice.total < choice.total &&
        (other_choice.form != Form::kPacked || frees_b || other.m <= 2 * kBlockRows)) {
      return complete(other, true, other_choice, settings);
    }
  }
  return complete(problem, false, choice, settings);
}

}  // namespace bfblas
