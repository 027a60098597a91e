#include "lib/region.h"

#include <algorithm>
#include <bit>

#include "lib/workspace.h"

namespace bfblas {
namespace {

Range piece(Index first, Index size, Index end) { return {first, std::min(first + size, end)}; }

// The layout's sizes are powers of two, and a small product would feel a division.
Index divide(Index value, int unit) { return value >> std::countr_zero(static_cast<unsigned>(unit)); }

Upcoming memory_of(const void* data, Index rows, Index row_bytes, Index stride) {
  const auto* first = static_cast<const char*>(data);
  return stride == row_bytes ? Upcoming{first, 1, rows * row_bytes, 0} : Upcoming{first, rows, row_bytes, stride};
}

Upcoming memory_of(const Operand& operand, Range lines, Range k) {
  const bf16* data = offset(operand, lines.first, k.first).data;
  return lies_along(operand) ? memory_of(data, lines.size(), 2 * k.size(), 2 * operand.line_stride)
                             : memory_of(data, k.size(), 2 * lines.size(), 2 * operand.k_stride);
}

// The i-th of `count` slices.
Upcoming slice(const Upcoming& whole, Index i, Index count) {
  if (count == 1) return whole;
  const Index size = whole.rows == 1 ? whole.row_bytes : whole.rows;
  const Index first = size * i / count, length = size * (i + 1) / count - first;
  return whole.rows == 1 ? Upcoming{whole.data + first, 1, length, 0}
                         : Upcoming{whole.data + first * whole.stride, length, whole.row_bytes, whole.stride};
}

// For each block of B, which stays in L2, every block of A passes by.
class RegionLoops {
 public:
  RegionLoops(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch)
      : problem_(problem),
        plan_(plan),
        backend_(*plan.backend),
        region_(region),
        scratch_(scratch),
        triangle_(problem.out.triangle != Triangle::kWhole),
        plain_(is_plain(problem.out)),
        staged_(!plain_ && !triangle_ && region.k.size() > plan.blocks.kc),
        finishes_blocks_(!plain_ && (plan.form == Form::kDot || problem.out.column_stride != 1)),
        a_panel_rows_(plan.form == Form::kDot ? 1 : backend_.layout.panel_rows),
        a_stride_(plan.form == Form::kDot ? panel_stride(backend_.layout, 1, 2, plan.blocks.kc)
                                          : a_panel_stride(backend_.layout, plan.blocks.kc)) {
    if (plan.packs_a && !triangle_ && region.columns.size() > plan.blocks.nc) {
      const Index bytes = divide(round_up(region.rows.size(), kLineUnit), a_panel_rows_) * a_stride_;
      if (bytes <= kPackedA.bytes / ceil_div(region.k.size(), plan.blocks.kc)) kept_a_bytes_ = bytes;
    }
  }

  void run() {
    const auto [mc, nc, kc] = plan_.blocks;
    const Index band = staged_ ? kStage.bytes / (4 * stage_ld()) / mc * mc : region_.rows.size();
    for (Index j = region_.columns.first; j < region_.columns.end; j += nc) {
      columns_ = piece(j, nc, region_.columns.end);
      const Range rows = rows_in_triangle();
      for (Index i = rows.first; i < rows.end; i += band) {
        band_ = piece(i, band, rows.end);
        k_block_ = 0;
        for (Index l = region_.k.first; l < region_.k.end; l += kc, ++k_block_) {
          k_ = piece(l, kc, region_.k.end);
          run_band();
        }
      }
    }
  }

 private:
  Index stage_ld() const { return plan_.blocks.nc + kLineUnit; }

  Range rows_in_triangle() const {
    Range rows = region_.rows;
    if (problem_.out.triangle == Triangle::kUpper) rows.end = std::min(rows.end, columns_.end);
    if (problem_.out.triangle == Triangle::kLower) rows.first = std::max(rows.first, columns_.first);
    return rows;
  }

  void run_band() {
    Block block{};
    block.k = k_.size();
    block.prefetches = plan_.prefetches;
    block.streams_b = plan_.form == Form::kWeights && problem_.m <= kOnePassRows;
    const bool prefetches_upcoming =
        plan_.prefetches && !block.streams_b && plan_.form != Form::kAcross && plan_.form != Form::kDot;
    prepare_b(block);
    const Index mc = plan_.blocks.mc;
    for (Index i = band_.first; i < band_.end; i += mc) {
      const Range rows = piece(i, mc, band_.end);
      block.m = rows.size();
      block.row = i;
      prepare_a(rows, block);
      if (prefetches_upcoming) block.upcoming = upcoming_after(rows);
      triangle_ ? multiply_triangle(block) : multiply_whole(block);
    }
  }

  const char* weights_at(Index column, Index k) const {
    return reinterpret_cast<const char*>(problem_.b.data) +
           divide(column, backend_.layout.group) * problem_.weights_stride + 2 * k * backend_.layout.group;
  }

  void prepare_b(Block& block) const {
    if (plan_.form == Form::kWeights) {
      block.b = weights_at(columns_.first, k_.first);
      block.b_stride = problem_.weights_stride;
      return;
    }
    const Operand source = offset(problem_.b, columns_.first, k_.first);
    if (plan_.form == Form::kPacked) {
      block.b = kPackedB.in<char>(scratch_);
      block.b_stride = b_panel_stride(backend_.layout, block.k);
      backend_.pack_b(source, columns_.size(), block.k, kPackedB.in<char>(scratch_), block.b_stride);
    } else {
      block.b = source.data;
      block.b_stride = 2 * (lies_along(source) ? source.line_stride : source.k_stride);
    }
  }

  // When all of the region's A fits, it is packed beside the first block of columns and kept for the others.
  bool a_is_kept() const { return kept_a_bytes_ > 0 && columns_.first > region_.columns.first; }

  void prepare_a(Range rows, Block& block) const {
    const Index unit_bytes = 2 * Index{backend_.layout.depth};
    block.a_step = plan_.a_stays_across ? unit_bytes * round_up(block.m, kLineUnit) : unit_bytes;
    if (!plan_.packs_a) {
      block.a = offset(problem_.a, rows.first, k_.first).data;
      block.a_stride = 2 * problem_.a.line_stride;
      return;
    }
    char* panels = kPackedA.in<char>(scratch_);
    if (kept_a_bytes_ > 0) {
      panels += k_block_ * kept_a_bytes_ + divide(rows.first - region_.rows.first, a_panel_rows_) * a_stride_;
    }
    block.a = panels;
    block.a_stride = plan_.a_stays_across ? unit_bytes : a_stride_;
    if (a_is_kept()) return;
    if (plan_.a_stays_across) {
      return backend_.pack_a_across(offset(problem_.a, rows.first, k_.first), block.m, block.k, panels, block.a_step);
    }
    const Pack pack = plan_.form == Form::kDot ? backend_.pack_rows : backend_.pack_a;
    pack(problem_.a_floats ? round_a(rows) : offset(problem_.a, rows.first, k_.first), block.m, block.k, panels,
         a_stride_);
  }

  Operand round_a(Range rows) const {
    bf16* rounded = kRounded.in<bf16>(scratch_);
    for (Index i = 0; i < rows.size(); ++i) {
      backend_.vectors.from_float(problem_.a_floats + (rows.first + i) * problem_.a.line_stride + k_.first,
                                  rounded + i * k_.size(), k_.size());
    }
    return {rounded, k_.size(), 1};
  }

  // The next block of A, but in the last few passes over this block of B, a slice of the next one.
  Upcoming upcoming_after(Range rows) const {
    constexpr Index kPassesForB = 4;
    const Index mc = plan_.blocks.mc;
    const Index passes_left = ceil_div(band_.end - rows.end, mc);
    if (passes_left < kPassesForB) {
      if (const Upcoming b = next_b(); b.rows > 0) {
        const Index passes = std::min(kPassesForB, ceil_div(band_.size(), mc));
        return slice(b, passes - 1 - passes_left, passes);
      }
    }
    // Read in place by many tiles, A repays its first misses without help.
    constexpr Index kFewColumns = 128;
    if (passes_left == 0 || a_is_kept() || (!plan_.packs_a && columns_.size() > kFewColumns)) return {};
    const Range next = piece(rows.end, mc, band_.end);
    if (!problem_.a_floats) return memory_of(problem_.a, next, k_);
    const Index stride = problem_.a.line_stride;
    return memory_of(problem_.a_floats + next.first * stride + k_.first, next.size(), 4 * k_.size(), 4 * stride);
  }

  Upcoming next_b() const {
    const bool same_columns = k_.end < region_.k.end;
    const Range k = piece(same_columns ? k_.end : region_.k.first, plan_.blocks.kc, region_.k.end);
    const Range columns = same_columns ? columns_ : piece(columns_.end, plan_.blocks.nc, region_.columns.end);
    if (columns.size() == 0) {
      // The next part of K most likely comes to this thread too.
      const Range next_part = piece(region_.k.end, plan_.blocks.kc, problem_.k);
      const Range first_columns = piece(region_.columns.first, plan_.blocks.nc, region_.columns.end);
      return next_part.size() > 0 ? memory_of(problem_.b, first_columns, next_part) : Upcoming{};
    }
    if (plan_.form != Form::kWeights) return memory_of(problem_.b, columns, k);
    const Index group = backend_.layout.group;
    return memory_of(weights_at(columns.first, k.first), ceil_div(columns.size(), group), 2 * group * k.size(),
                     problem_.weights_stride);
  }

  // beta applies once, with the first block of K.
  float beta() const { return k_block_ == 0 ? problem_.out.beta : 1; }

  void aim_at_output(Block& block) const {
    const Output& out = problem_.out;
    block.c = static_cast<float*>(out.data) + block.row * out.row_stride + block.column;
    block.ldc = out.row_stride;
    block.alpha = out.alpha;
    block.beta = beta();
  }

  void multiply_whole(Block& block) const {
    block.n = columns_.size();
    block.column = columns_.first;
    const auto multiply = backend_.multiply[static_cast<int>(plan_.form)];
    if (plain_) {
      aim_at_output(block);
      return multiply(block);
    }
    const bool is_last = k_.end == region_.k.end;
    float* stage = kStage.in<float>(scratch_) + (staged_ ? block.row - band_.first : 0) * stage_ld();
    block.c = staged_ || finishes_blocks_ ? stage : nullptr;
    block.ldc = stage_ld();
    block.alpha = 1;
    block.beta = k_block_ == 0 ? 0 : 1;
    block.finish = is_last && !finishes_blocks_ ? &problem_.out : nullptr;
    multiply(block);
    if (is_last && finishes_blocks_) {
      backend_.finish(problem_.out, stage, block.ldc, block.row, block.column, block.m, block.n);
    }
  }

  // Columns wholly inside the triangle are written directly, and those that the diagonal crosses through a mask.
  void multiply_triangle(const Block& whole) const {
    const Range diagonal = {std::clamp(whole.row & -kLineUnit, columns_.first, columns_.end),
                            std::clamp(round_up(whole.row + whole.m, kLineUnit), columns_.first, columns_.end)};
    const Range inside = problem_.out.triangle == Triangle::kUpper ? Range{diagonal.end, columns_.end}
                                                                   : Range{columns_.first, diagonal.first};
    Output masked = problem_.out;
    masked.beta = beta();
    for (const Range* columns : {&diagonal, &inside}) {
      if (columns->size() == 0) continue;
      Block block = whole;
      block.n = columns->size();
      block.column = columns->first;
      block.b = static_cast<const char*>(whole.b) +
                divide(columns->first - columns_.first, backend_.layout.group) * whole.b_stride;
      if (columns == &inside) {
        aim_at_output(block);
      } else {
        block.finish = &masked;
        block.upcoming = {};
      }
      backend_.multiply[static_cast<int>(Form::kPacked)](block);
    }
  }

  const Problem& problem_;
  const Plan& plan_;
  const Backend& backend_;
  const Region& region_;
  std::byte* scratch_;
  bool triangle_, plain_;
  bool staged_;           // a band's sums build up in the stage over several blocks of K
  bool finishes_blocks_;  // and not single tiles, which are too small to be worth transposing
  int a_panel_rows_;
  Index a_stride_;
  Index kept_a_bytes_ = 0;  // for one block of K
  Range columns_{}, band_{}, k_{};
  Index k_block_ = 0;
};

}  // namespace

void multiply_region(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch) {
  RegionLoops(problem, plan, region, scratch).run();
}

}  // namespace bfblas
