// Builds a backend from an instruction set: a struct with these members.
//
// Types    Floats: a register. Run: values along one line. Slice: one value of K for a group of lines.
//          Piece: what one panel of A holds of a unit.
// Layout   kGroup, kDepth, kPanelRows, kSumRows and kElementBytes, as in Layout. kGroupVectors: registers in a unit.
//          kOperandRows: rows of A in one register.
// Packing  interleave: kDepth slices to a unit. arrange: kGroup runs to units. transpose: slices to runs.
// Tiles    load_a, multiply_add, and row_of, which takes a vector of one row out of the sums. If a panel is one row,
//          also a multiply_add that reads A from memory. tile_rows and most_groups choose a shape for a block within
//          kMostRows and kMostSums. kUnroll. kStreamsPerBase: pointers that can share a register.
//          Optionally ThinAcross and ThinAlong: instruction sets for the fewest rows in those forms. With the second
//          comes load_pair, which reads B from two lines.
// Dots     spread: a run to kRunVectors registers. dot_add. add_pairs: one level of fold(). kDotRows, dot_columns.
// Lanes    fma, also of a Quad. widen, round, and unzip, which parts even words from odd ones.
//          Optionally narrow_to_odd, from doubles.
#pragma once

#include "kernels/generic/defaults.h"
#include "kernels/generic/dot.h"
#include "kernels/generic/pack.h"
#include "kernels/generic/tiling.h"

namespace bfblas {
namespace {

// Thin may add in another order, which is safe if in_place_rows is at most tile_rows: no such product is cut by rows.
template <class Isa, class Thin, Form F>
void multiply_by_height(const Block& block) {
  // Wider groups need enough columns to fill them, and enough of K to pay for reordering the sums. Threads cut
  // by columns, so such a Thin must add in the same order.
  const bool pays = Thin::kGroup == Isa::kGroup || (block.n > 2 * Thin::kGroup && block.k >= Thin::kGroup);
  (pays && block.m <= Thin::kMostRows) ? multiply_tiles<Thin, F>(block) : multiply_tiles<Isa, F>(block);
}

template <class Isa>
constexpr Backend make_backend(const char* name, unsigned features, const Tuning& tuning) {
  Backend backend{
      .name = name,
      .features = features,
      .layout = {Isa::kGroup, Isa::kPanelRows, Isa::kSumRows, Isa::kDepth, kRun<Isa>, Isa::kElementBytes,
                 kMasksAreFree ? 1 : Isa::kGroup},
      .tuning = tuning,
      .pack_a = pack_rows<Isa>,
      .pack_b = pack_panels<Isa, false>,
      .pack_weights = pack_panels<Isa, false>,
      .pack_a_across = nullptr,
      .pack_rows = pack_rows<Isa>,
      .multiply = {multiply_tiles<Isa, Form::kPacked>, multiply_tiles<Isa, Form::kPacked>,
                   multiply_tiles<Isa, Form::kAcross>, nullptr, multiply_dots<Isa>},
      .finish = finish<Isa>,
      .vectors = {from_float<Isa>, from_double<Isa>, to_float<Isa>, to_double<Isa>, scale<Isa>, dot_vectors<Isa>},
  };
  if constexpr (Isa::kPanelRows > 1) {
    backend.pack_a = pack_panels<Isa, true>;
  } else {
    backend.pack_a_across = pack_units<Isa>;
  }
  if constexpr (Isa::kElementBytes == 4) {
    backend.pack_weights = pack_panels<NarrowPanels, false>;
    backend.multiply[static_cast<int>(Form::kWeights)] = multiply_tiles<Isa, Form::kWeights>;
  }
  if constexpr (requires { typename Isa::ThinAcross; }) {
    backend.multiply[static_cast<int>(Form::kAcross)] =
        multiply_by_height<Isa, typename Isa::ThinAcross, Form::kAcross>;
  }
  if constexpr (requires { typename Isa::ThinAlong; }) {
    backend.multiply[static_cast<int>(Form::kAlong)] = multiply_by_height<Isa, typename Isa::ThinAlong, Form::kAlong>;
  }
  return backend;
}

}  // namespace
}  // namespace bfblas
