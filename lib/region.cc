// Start reading here: multiply_region() is the loop nest behind every product that is not tiny.
#include "lib/region.h"

#include "lib/operands.h"
#include "lib/sums.h"
#include "lib/upcoming.h"

namespace bfblas {
namespace {

// The blocks of A. When all of the region's fit in the scratch, they are packed beside the first columns and kept for
// the others.
class BlocksOfA {
 public:
  BlocksOfA(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch)
      : a_(problem.a),
        plan_(plan),
        region_(region),
        scratch_(scratch),
        stride_(a_panel_stride(plan.kernel->layout, plan.blocks.kc)) {
    if (!plan.choice.packs_a() || problem.out.triangle != Triangle::kWhole || region.columns.size() <= plan.blocks.nc)
      return;
    const Index bytes = bytes_of_rows(round_up(region.rows.size(), kLineUnit));
    if (bytes <= kPackedA.bytes / ceil_div(region.k.size(), plan.blocks.kc)) kept_bytes_ = bytes;
  }

  bool is_packed(const Region& at) const { return kept_bytes_ > 0 && at.columns.first > region_.columns.first; }

  void place(const Region& at, Block& block) const {
    const Layout& layout = plan_.kernel->layout;
    if (!plan_.choice.packs_a()) return point_at_a(lines_at(a_, at.rows.first, at.k.first), layout, block);
    char* panels = kPackedA.in<char>(scratch_);
    if (kept_bytes_ > 0) {
      panels += (at.k.first - region_.k.first) / plan_.blocks.kc * kept_bytes_ +
                bytes_of_rows(at.rows.first - region_.rows.first);
    }
    point_at_panels_of_a(plan_.choice, layout, panels, stride_, block);
    if (!is_packed(at))
      pack_a(plan_.backend, *plan_.kernel, plan_.choice, a_, at.rows.first, at.k.first, kRounded.in<bf16>(scratch_),
             block);
  }

 private:
  Index bytes_of_rows(Index rows) const { return divide(rows, plan_.kernel->layout.mr) * stride_; }

  const Operand& a_;
  const Plan& plan_;
  const Region& region_;
  std::byte* scratch_;
  Index stride_;
  Index kept_bytes_ = 0;  // for one block of K
};

}  // namespace

// For each block of B, which stays in L2, every block of A passes by. Usually all the rows are one band.
void multiply_region(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch) {
  const auto [mc, nc, kc] = plan.blocks;
  const BlocksOfA a(problem, plan, region, scratch);
  const Sums sums(problem, plan, region, scratch);
  Block block;
  block.prefetches = plan.prefetches;
  for (const Range columns : Steps{region.columns, nc}) {
    block.n = columns.size();
    for (const Range band : Steps{sums.rows_for(columns), sums.band_rows()}) {
      for (const Range k : Steps{region.k, kc}) {
        block.k = k.size();
        const Panels panels = {kPackedB.in<char>(scratch), b_panel_stride(plan.kernel->layout, block.k)};
        place_b(*plan.kernel, plan.choice, problem.b, columns.first, k.first, problem.n, panels, block);
        for (const Range rows : Steps{band, mc}) {
          const Region at = {rows, columns, k};
          block.m = rows.size();
          a.place(at, block);
          block.upcoming =
              plan.prefetches ? upcoming_after(at, band, region, problem, plan, a.is_packed(at)) : Upcoming{};
          sums.add(block, at, band.first);
        }
      }
    }
  }
}

}  // namespace bfblas
