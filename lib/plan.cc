#include "lib/plan.h"

#include <algorithm>

#include "lib/workspace.h"

namespace bfblas {
namespace {

// Rows in a block of A: a multiple of every tile's height.
constexpr Index kBlockRows = 48;
// Columns in a block for kDot: a multiple of every dot tile's width.
constexpr Index kDotColumns = 24;
// K for kDot, so that a tile's columns of B stay in L1 while every row of A passes them.
constexpr Index kDotDepth = 2048;
// A block of B that is read once, while the next is prefetched.
constexpr Index kStreamBytes = 128 << 10;
// Bounds a block's rows of fp32 input by kRounded.
constexpr Index kMostDepth = 4096;
// Moving a byte between the caches, in nanoseconds.
constexpr float kByteNs = 1.F / 128;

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
  const float scatter = out.column_stride == 1 ? 0 : tuning.scatter;
  // Turning lines that lie across K into rows takes both kinds of shuffle, for a whole group however few there are.
  const float turning = m == 1 ? tuning.scatter : (tuning.pack_across + tuning.pack_along) * waste(m, layout.group);

  const bool packs_a = layout.panel_rows > 1 || !lies_along(a) || a_floats;
  const float a_cost = !packs_a ? 0 : layout.panel_rows > 1 ? packing(a) * waste(m, layout.group) : turning;
  const float padding = waste(n, layout.group);
  Costs costs = {waste(m, layout.sum_rows) * padding * waste(k, layout.depth), a_cost, packing(b) * padding, scatter};
  if (weights_stride != 0) return weigh(problem, Form::kWeights, packs_a, {costs.product, a_cost, 0, 0});
  if (out.triangle != Triangle::kWhole) return weigh(problem, Form::kPacked, packs_a, costs);

  Form form = Form::kPacked;
  if (tiles_read_in_place(backend, m, n, k, b)) {
    form = lies_along(b) ? Form::kAlong : Form::kAcross;
    const float passes = std::max(1.F, static_cast<float>(m) / static_cast<float>(tuning.tile_rows));
    costs.b = (lies_along(b) ? tuning.read_along : tuning.read_across) * passes * padding;
  }
  const Choice tiles = weigh(problem, form, packs_a, costs);
  if (!lies_along(b) || m > tuning.dot_rows || k < layout.run) return tiles;
  const Choice dots = weigh(problem, Form::kDot, !lies_along(a),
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

// For kWeights this must not depend on m, or a row's bits would depend on its batch.
Index block_depth(const Problem& problem, const Plan& plan) {
  if (plan.form == Form::kDot) return problem.m <= 2 ? kMostDepth : kDotDepth;
  const Index usual = plan.backend->tuning.kc;
  // Across K, a few whole rows at a time make B one long stream.
  if (plan.form == Form::kAcross) {
    return std::clamp<Index>(kStreamBytes / 2 / problem.n, plan.backend->tuning.least_kc, usual);
  }
  return usual;
}

Blocks choose_blocks(const Problem& problem, const Plan& plan, const Settings& settings) {
  const Layout& layout = plan.backend->layout;
  const Blocks& wanted = settings.blocks;
  const Index kc =
      even_piece(plan.part_k, std::min(wanted.kc ? wanted.kc : block_depth(problem, plan), kMostDepth), kDepthUnit);

  // Half of L2 for a block that many rows reuse. With few rows it is mostly a stream, and smaller blocks start sooner.
  const Index reused_bytes = std::clamp<Index>(settings.l2_bytes / 2, kStreamBytes, 1 << 20);
  const bool streams = problem.m <= 2 * kBlockRows;
  const Index column_bytes = kc * (plan.form == Form::kPacked ? layout.element_bytes : 2);
  const Index unit = plan.form == Form::kDot ? kDotColumns : std::max<Index>(plan.backend->tuning.tile_columns, 16);
  Index nc = wanted.nc ? round_up(wanted.nc, kLineUnit) : (streams ? kStreamBytes : reused_bytes) / column_bytes;

  nc = std::min<Index>(nc, 4096);
  if (plan.form == Form::kPacked) nc = std::min(nc, kPackedB.bytes / b_panel_stride(layout, kc) * layout.group);
  nc = nc >= unit ? nc / unit * unit : wanted.nc ? kLineUnit : unit;
  nc = even_piece(problem.n, nc, std::min(nc, unit));

  // Short lines get more rows, so that a block is worth its call.
  Index mc = wanted.mc ? wanted.mc : kBlockRows * std::max<Index>(1, 256 / std::max(kc, nc));
  mc = std::min({round_up(mc, kLineUnit), kRounded.bytes / (2 * kc), kStage.bytes / (4 * (nc + kLineUnit))});
  return {mc / kLineUnit * kLineUnit, nc, kc};
}

Plan complete(const Problem& problem, bool swapped, const Choice& choice, const Settings& settings) {
  Plan plan{};
  plan.backend = settings.backend;
  plan.swapped = swapped;
  plan.form = choice.form;
  plan.packs_a = choice.packs_a;
  split_k(problem, plan);
  plan.blocks = choose_blocks(problem, plan, settings);

  const auto m = static_cast<float>(problem.m), n = static_cast<float>(problem.n), k = static_cast<float>(problem.k);
  plan.prefetches = 2 * k * (m + n) + 4 * m * n > static_cast<float>(settings.l2_bytes);
  const float speed = plan.backend->tuning.multiply_adds_per_ns;
  const float byte = kByteNs * speed;
  plan.costs = {choice.costs.product, choice.costs.a + 2 * byte, choice.costs.b + 2 * byte,
                choice.costs.out + 4 * byte};
  plan.nanoseconds = plan.costs.total(m, n, k) / speed / (problem.out.triangle == Triangle::kWhole ? 1.F : 2.F);
  return plan;
}

}  // namespace

Plan make_plan(const Problem& problem, const Settings& settings) {
  const Choice choice = choose_form(problem, *settings.backend);
  // Kernels want the thin side as A.
  if (problem.n < problem.m && problem.weights_stride == 0 && problem.out.triangle == Triangle::kWhole) {
    const Problem other = transposed(problem);
    const Choice other_choice = choose_form(other, *settings.backend);
    if (other_choice.total < choice.total && other_choice.form != Form::kPacked) {
      return complete(other, true, other_choice, settings);
    }
  }
  return complete(problem, false, choice, settings);
}

}  // namespace bfblas
