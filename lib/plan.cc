#include "lib/plan.h"

#include <numeric>

#include "lib/workspace.h"
#include "os/cache.h"

namespace bfblas {
namespace {

constexpr Index kMostColumns = 8192;
// Bounds a block's rows of fp32 input by kRounded.
constexpr Index kMostDepth = 4096;
// With only one pass of kDot over B, lines can be as long as packed A has room for.
constexpr Index kMostDotDepth = 16384;
// A block of B that is read once, while the next is prefetched.
constexpr Index kStreamBytes = 128 << 10;
// Moving a byte between the caches, and bringing one from beyond L2, in nanoseconds.
constexpr float kByteNs = 1.F / 128, kFarByteNs = 1.F / 48;

// The size of the fewest equal steps, each a multiple of `unit` and no more than about `most`, that cover `size`.
Index even_step(Index size, Index most, Index unit) {
  return round_up(size <= most ? size : ceil_div(size, ceil_div(size, most)), unit);
}

// With few outputs and a long K, only parts of K give many threads something to do.
void split_k(const Problem& problem, Plan& plan) {
  constexpr Index kLeastPart = 1024, kMostParts = 1024, kFewOutputs = 32 << 10, kFewColumns = 256;
  plan.parts = 1;
  plan.part_k = problem.k;
  if (problem.k < 2 * kLeastPart || weights_of(problem.b) || skips_half(problem)) return;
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

// Whether an operand's rows in memory are short enough to share pages, and so to make one stream together.
bool has_short_rows(Index lines) { return lines <= 512; }

// Across K, B is read as one stream for each of its rows in a block. The fewer there are the better, until the time
// spent on C between blocks shows.
Index depth_in_place_across(const Problem& problem, const Plan& plan) {
  // Rows a multiple of a page apart compete for one set of L1.
  const bool rows_collide = problem.b.k_stride % 2048 == 0;
  const Index least = plan.kernel->blocking.kc *
                      (rows_collide ? ceil_div(problem.m, 6) : 2 * std::min<Index>(ceil_div(problem.m, 3), 4));
  constexpr Index kValuesInL1 = 32 << 10;
  return has_short_rows(problem.n)
             ? std::max(least, std::min<Index>(kValuesInL1 / problem.n, plan.backend->kernels[0].blocking.kc))
             : least;
}

Index depth_packed(const Problem& problem, const Plan& plan) {
  Index kc = plan.kernel->blocking.kc;
  // When B is narrow, A is the stream, and is best read in long lines.
  constexpr Index kNarrowBlockBytes = 256 << 10;
  if (!plan.choice.packs_a()) kc = std::max(kc, kNarrowBlockBytes / (2 * round_up(problem.n, kLineUnit)));
  // An operand across K is a short stretch of many rows, each perhaps on a page of its own. The prefetchers follow only
  // so many of them, and fewer still fit the caches if they are a power of two apart.
  if (!lies_along(problem.b) && problem.m <= kFewRows && !has_short_rows(problem.n))
    kc = problem.m <= kFewRows / 4 ? 128 : 256;
  if (!lies_along(problem.a)) kc = std::min<Index>(kc, problem.a.k_stride % 1024 == 0 ? 256 : 512);
  return kc;
}

// The depth sets the order of the sums, so it does not depend on the cache, and for weights not on m either.
Index choose_depth(const Problem& problem, const Plan& plan, Index wanted) {
  const Kernel& kernel = *plan.kernel;
  if (const Weights* weights = weights_of(problem.b)) {
    const bool as_rows = weights->nr == 1;
    const Index usual = as_rows ? kernel.blocking.kc : plan.backend->weights.kc;
    return even_step(problem.k, std::min(wanted ? wanted : usual, kMostDepth), as_rows ? kLargestChunk : kDepthUnit);
  }
  const bool is_dot = kernel.form == Form::kDot, is_across = kernel.form == Form::kAcross;
  const Index usual = kernel.form == Form::kPacked ? depth_packed(problem, plan)
                      : is_across                  ? depth_in_place_across(problem, plan)
                      : is_dot && problem.m <= 4   ? kMostDotDepth
                                                   : kernel.blocking.kc;
  return even_step(plan.part_k, std::min(wanted ? wanted : usual, is_dot ? kMostDotDepth : kMostDepth),
                   is_across ? 8 : kDepthUnit);
}

Index usual_columns(const Problem& problem, const Plan& plan, Index kc, Index l2_bytes) {
  const Kernel& kernel = *plan.kernel;
  if (kernel.form == Form::kDot || kernel.form == Form::kAcross) return kMostColumns;
  const Index tile = std::lcm<Index>(kernel.blocking.tile_columns, kLineUnit);
  // Panels of weights are read to their ends before the next are begun, which keeps each a single stream.
  if (reads_chunks(kernel.form) && problem.m <= kernel.blocking.tile_rows)
    return problem.k <= kc ? kMostColumns : 2 * tile;
  // Half of L2 for a block that many rows reuse. With few rows, smaller blocks start sooner.
  const Index bytes = problem.m <= kFewRows ? kStreamBytes : std::clamp<Index>(l2_bytes / 2, kStreamBytes, 1 << 20);
  // After a short K, finishing the sums is much of the work, and it is quick only while a row of tiles stays in L1.
  const Index most = !is_plain(problem.out) && kc <= kShortDepth ? 512 : kMostColumns;
  return even_step(problem.n, std::clamp(bytes / (kc * kernel.layout.element_bytes), tile, most) / tile * tile, tile);
}

Index usual_rows(const Problem& problem, const Plan& plan, Index nc, Index kc) {
  if (plan.kernel->form == Form::kDot) return weights_of(problem.b) ? 256 : kLineUnit;
  // A multiple of every tile's height.
  const Index rows = std::lcm<Index>(48, plan.kernel->blocking.tile_rows);
  // A row of A across K should fill whole cache lines. And short lines get more rows, so that a block is worth its
  // call.
  const bool is_transposed = !lies_along(problem.a) && !plan.choice.a_in_units();
  return std::max(is_transposed ? 192 : rows, 256 / std::max(kc, nc) * rows);
}

// Rounds the sizes, and bounds them by the scratch.
Blocks choose_blocks(const Problem& problem, const Plan& plan, const Blocks& wanted, Index l2_bytes) {
  const Layout& layout = plan.kernel->layout;
  const Index kc = choose_depth(problem, plan, wanted.kc);
  Index nc = wanted.nc ? wanted.nc : usual_columns(problem, plan, kc, l2_bytes);
  nc = pad(std::min({nc, problem.n, kMostColumns}), layout.nr);
  if (const Index stride = b_panel_stride(layout, kc);
      plan.choice.packs_b() && nc * stride > kPackedB.bytes * layout.nr) {
    nc = kPackedB.bytes / stride * layout.nr;
  }
  Index mc = round_up(std::min(wanted.mc ? wanted.mc : usual_rows(problem, plan, nc, kc), problem.m), kLineUnit);
  if (mc * kc * 2 > kRounded.bytes || mc * stage_ld(nc) * 4 > kStage.bytes) {
    mc = std::min(kRounded.bytes / (2 * kc), kStage.bytes / (4 * stage_ld(nc)));
    mc = std::max(kLineUnit, mc / kLineUnit * kLineUnit);
  }
  return {mc, nc, kc};
}

}  // namespace

Plan make_plan(const Problem& original, const Settings& settings) {
  const auto [choice, prices, ns] = choose(original, *settings.backend);
  Plan plan{};
  plan.backend = settings.backend;
  plan.kernel = &settings.backend->kernels[choice.kernel()];
  plan.choice = choice;
  const Problem problem = as_planned(original, plan);
  const Index l2_bytes = settings.l2_bytes ? settings.l2_bytes : own_l2_bytes();
  split_k(problem, plan);
  plan.blocks = choose_blocks(problem, plan, settings.blocks, l2_bytes);

  const auto m = static_cast<float>(problem.m), n = static_cast<float>(problem.n), k = static_cast<float>(problem.k);
  // A model's weights come from memory however small one layer is, since the other layers have run in between.
  constexpr float kColdWeights = 64 << 10;
  const bool is_cold = weights_of(problem.b) && n * k >= kColdWeights;
  // Several passes of dot products leave memory idle between them, and have room for prefetches that are not needed.
  const bool has_idle_passes = plan.kernel->form == Form::kDot && problem.m > plan.kernel->blocking.tile_rows &&
                               4 * n * k > static_cast<float>(l2_bytes);
  plan.prefetches = is_cold || has_idle_passes || 2 * k * (m + n) + m * n > static_cast<float>(2 * l2_bytes);
  plan.prices = {prices.product, prices.a + 2 * kByteNs, prices.b + 2 * kByteNs, prices.out + 4 * kByteNs,
                 prices.start};
  // Arithmetic and memory traffic overlap.
  const float bytes = 2 * k * (m + n) + 4 * m * n;
  const float byte_ns = is_cold || bytes > static_cast<float>(2 * l2_bytes) ? kFarByteNs : kByteNs;
  const float total_ns = std::max(ns, bytes * byte_ns);
  plan.nanoseconds = total_ns / (skips_half(problem) ? 2 : 1);
  // Packing and waiting for memory leave the unit free for another thread.
  plan.cpus_per_thread =
      std::max(1.F, static_cast<float>(plan.kernel->cores_per_unit) * m * n * k * prices.product / total_ns);
  return plan;
}

}  // namespace bfblas
