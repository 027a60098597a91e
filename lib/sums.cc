#include "lib/sums.h"

#include <numeric>

#include "lib/upcoming.h"

namespace bfblas {

Sums::Sums(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch)
    : out_(problem.out),
      backend_(*plan.backend),
      kernel_(*plan.kernel),
      region_(region),
      stage_(kStage.in<float>(scratch)),
      is_plain_(is_plain(out_)),
      skips_half_(skips_half(problem)),
      builds_up_(!is_plain_ && !skips_half_ && region.k.size() > plan.blocks.kc),
      band_rows_(builds_up_ ? kStage.bytes / (4 * stage_ld(plan.blocks.nc)) / plan.blocks.mc * plan.blocks.mc
                            : region.rows.size()) {}

Range Sums::rows_for(Range columns) const {
  Range rows = region_.rows;
  if (out_.triangle == Triangle::kUpper) rows.end = std::min(rows.end, columns.end);
  if (out_.triangle == Triangle::kLower) rows.first = std::max(rows.first, columns.first);
  return rows;
}

void Sums::add_through_stage(Block& block, const Region& at, Index band_start) const {
  if (skips_half_) return add_to_triangle(block, at);
  if (!builds_up_) return multiply_and_finish(block, at, out_);
  const Index ld = stage_ld(block.n);
  aim_at(stage_ + (at.rows.first - band_start) * ld, ld, 1, at.k.first == region_.k.first ? 0 : 1, block);
  kernel_.multiply(block);
  if (at.k.end == region_.k.end) backend_.finish(out_, block.c, ld, at.rows.first, at.columns.first, block.m, block.n);
}

// After a short K it goes a few rows at a time, so that their sums are still in L1 when they are finished.
void Sums::multiply_and_finish(const Block& whole, const Region& at, const Output& out) const {
  constexpr Index kSumsInL1 = 6 << 10;
  const Index ld = stage_ld(whole.n);
  Index rows = whole.m;
  // A transposed output is turned in squares, and is best written in long lines.
  if (whole.k <= kShortDepth && whole.m * ld > kSumsInL1 && out.column_stride == 1) {
    const Index unit = std::lcm(kernel_.blocking.tile_rows, kernel_.layout.mr);
    rows = std::max<Index>(kSumsInL1 / ld / unit, 1) * unit;
  }
  Block block = whole;
  aim_at(stage_, ld, 1, 0, block);
  for (Index i = 0; const Range step : Steps{{0, whole.m}, rows}) {
    block.m = step.size();
    block.a = static_cast<const char*>(whole.a) + divide(step.first, kernel_.layout.mr) * whole.a_stride;
    if (whole.prefetches) block.upcoming = share_of(whole.upcoming, i++, ceil_div(whole.m, rows));
    kernel_.multiply(block);
    backend_.finish(out, stage_, ld, at.rows.first + step.first, at.columns.first, block.m, block.n);
  }
}

// Columns wholly inside the triangle are written directly, and those that the diagonal crosses through finish().
void Sums::add_to_triangle(const Block& whole, const Region& at) const {
  const auto edge = [&](Index row) {
    return std::min(at.columns.first + pad(std::max<Index>(row - at.columns.first, 0), kernel_.layout.nr),
                    at.columns.end);
  };
  const Range diagonal = {edge(at.rows.first - kernel_.layout.nr + 1), edge(at.rows.end)};
  const Range inside =
      out_.triangle == Triangle::kUpper ? Range{diagonal.end, at.columns.end} : Range{at.columns.first, diagonal.first};
  Output masked = out_;
  masked.beta = beta(at);
  Output unmasked = masked;
  unmasked.triangle = Triangle::kWhole;
  for (const Range* columns : {&diagonal, &inside}) {
    if (columns->size() == 0) continue;
    const Region part = {at.rows, *columns, at.k};
    Block block = whole;
    block.n = columns->size();
    block.b = static_cast<const char*>(whole.b) +
              divide(columns->first - at.columns.first, kernel_.layout.nr) * whole.b_stride;
    if (columns == &inside && is_plain(unmasked)) {
      aim_at_output(part, block);
      kernel_.multiply(block);
    } else {
      block.upcoming = {};
      multiply_and_finish(block, part, masked);
    }
  }
}

}  // namespace bfblas
