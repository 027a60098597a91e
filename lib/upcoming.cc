#include "lib/upcoming.h"

namespace bfblas {
namespace {

Upcoming memory_of(const void* data, Index rows, Index row_bytes, Index stride) {
  const auto* first = static_cast<const char*>(data);
  return stride == row_bytes ? Upcoming{first, 1, rows * row_bytes, 0} : Upcoming{first, rows, row_bytes, stride};
}

Upcoming memory_of(const Operand& operand, Range lines, Range k) {
  if (lines.size() <= 0 || k.size() <= 0) return {};
  if (const Weights* weights = weights_of(operand)) {
    return memory_of(weights_at(*weights, lines.first, k.first), ceil_div(lines.size(), weights->nr),
                     bytes_of(*weights, k.size() * weights->nr), weights->stride);
  }
  const Index bytes = operand.storage == Storage::kF32 ? 4 : 2;
  const char* data =
      static_cast<const char*>(operand.data) + bytes * (lines.first * operand.line_stride + k.first * operand.k_stride);
  return lies_along(operand) ? memory_of(data, lines.size(), bytes * k.size(), bytes * operand.line_stride)
                             : memory_of(data, k.size(), bytes * lines.size(), bytes * operand.k_stride);
}

Range step_from(Index first, Index size, Index end) { return *Steps{{first, end}, size}; }

Upcoming next_b(const Region& block, const Region& region, const Problem& problem, const Blocks& blocks) {
  if (block.k.end < region.k.end)
    return memory_of(problem.b, block.columns, step_from(block.k.end, blocks.kc, region.k.end));
  if (block.columns.end < region.columns.end) {
    return memory_of(problem.b, step_from(block.columns.end, blocks.nc, region.columns.end),
                     *Steps{region.k, blocks.kc});
  }
  // The next part of K most likely comes to this thread too.
  return memory_of(problem.b, *Steps{region.columns, blocks.nc}, step_from(region.k.end, blocks.kc, problem.k));
}

}  // namespace

Upcoming share_of(const Upcoming& whole, Index i, Index count) {
  if (count == 1 || whole.rows == 0) return whole;
  const Range share = share_of(whole.rows == 1 ? whole.row_bytes : whole.rows, i, count);
  return whole.rows == 1
             ? Upcoming{whole.data + share.first, 1, share.size(), 0}
             : Upcoming{whole.data + share.first * whole.stride, share.size(), whole.row_bytes, whole.stride};
}

Upcoming upcoming_after(const Region& block, Range band, const Region& region, const Problem& problem, const Plan& plan,
                        bool a_is_packed) {
  // These prefetch B as they read it.
  const Kernel& kernel = *plan.kernel;
  if (kernel.form == Form::kAcross || kernel.form == Form::kDot) return {};
  if (reads_chunks(kernel.form) && block.rows.size() <= kernel.blocking.tile_rows) return {};
  constexpr Index kPassesForB = 4;
  const Index mc = plan.blocks.mc;
  const Index passes_left = ceil_div(band.end - block.rows.end, mc);
  if (passes_left < kPassesForB) {
    if (const Upcoming b = next_b(block, region, problem, plan.blocks); b.rows > 0) {
      const Index passes = std::min(kPassesForB, ceil_div(band.size(), mc));
      return share_of(b, passes - 1 - passes_left, passes);
    }
  }
  // Read in place by many tiles, A repays its first misses without help.
  constexpr Index kFewColumns = 128;
  if (a_is_packed || (!plan.choice.packs_a() && block.columns.size() > kFewColumns)) return {};
  return memory_of(problem.a, step_from(block.rows.end, mc, band.end), block.k);
}

}  // namespace bfblas
