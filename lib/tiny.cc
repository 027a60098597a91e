#include "lib/tiny.h"

#include "lib/plan.h"
#include "lib/workspace.h"

namespace bfblas::tiny {
namespace {

// Fixed strides, for the longest line that is tiny, save working them out.
constexpr Index kLineBytes = 2 * kTinySide;

bool suits_dots(Index m, Index k, bool b_along, const Backend& backend) {
  return m <= kVectors && b_along && k >= backend.layout.run;
}

// Points the block at A as the kernels want it, which may be in `panels`.
void prepare_a(Block& block, bool for_dots, const Backend& backend, char* panels) {
  const Operand a = {static_cast<const bf16*>(block.a), block.a_stride >> 1, block.a_step >> 1};
  const Index panel_rows = for_dots ? 1 : backend.layout.panel_rows;
  block.a_step = 2 * Index{backend.layout.depth};
  if (panel_rows == 1 && lies_along(a)) return;
  block.a = panels;
  if (!for_dots && backend.pack_a_across && block.m > 1) {
    block.a_stride = block.a_step;
    block.a_step *= round_up(block.m, kLineUnit);
    backend.pack_a_across(a, block.m, block.k, panels, block.a_step);
  } else {
    block.a_stride = panel_rows * kLineBytes;
    (for_dots ? backend.pack_rows : backend.pack_a)(a, block.m, block.k, panels, block.a_stride);
  }
}

}  // namespace

void pack_and_multiply(Block& block, bool b_along, const Backend& backend) {
  alignas(kCacheLine) char a_panels[kTinySide * kLineBytes];
  alignas(kCacheLine) char b_panels[kTinySide * kLineBytes];
  Form form = b_along ? Form::kAlong : Form::kAcross;
  if (suits_dots(block.m, block.k, b_along, backend)) {
    form = Form::kDot;
  } else if (block.m > backend.tuning.tiny_rows || !tiles_can_read_in_place(backend, block.n, block.k, b_along)) {
    form = Form::kPacked;
    const Index stride = block.b_stride >> 1;
    const Operand b = {static_cast<const bf16*>(block.b), b_along ? stride : 1, b_along ? 1 : stride};
    block.b = b_panels;
    block.b_stride = backend.layout.group * kLineBytes;
    backend.pack_b(b, block.n, block.k, b_panels, block.b_stride);
  }
  prepare_a(block, form == Form::kDot, backend, a_panels);
  backend.multiply[static_cast<int>(form)](block);
}

void multiply_unusual(const Problem& original, const Backend& backend) {
  // A few columns would leave most of each vector idle.
  const bool swaps = original.n <= kVectors && original.m > backend.layout.group &&
                     (!lies_along(original.a) || suits_dots(original.n, original.k, true, backend));
  const Problem problem = swaps ? transposed(original) : original;
  const bool b_along = lies_along(problem.b);
  Block block;
  describe(problem, block);
  if (is_plain(problem.out)) return pack_and_multiply(block, b_along, backend);

  float sums[kVectors * kTinySide];
  const bool staged = problem.m <= kVectors;
  block.c = staged ? sums : nullptr;
  block.ldc = kTinySide;
  block.alpha = 1;
  block.beta = 0;
  block.finish = staged ? nullptr : &problem.out;
  block.row = block.column = 0;
  pack_and_multiply(block, b_along, backend);
  if (staged) backend.finish(problem.out, sums, kTinySide, 0, 0, problem.m, problem.n);
}

}  // namespace bfblas::tiny
