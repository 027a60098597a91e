// Builds kernels and backends from an instruction set: a struct with these members.
//
// Types    Floats: a register. Run: values along one line. Slice: one value of K for the lines of a panel of B.
//          UnitOfA, if kMr > 1: one unit of a panel of A.
// Layout   kMr, kNr, kKr, kSumRows and kElementBytes, as in Layout. kUnitVectors: registers in a unit of B.
//          kOperandRows: rows of A in one register.
// Packing  interleave: kKr slices to a unit. arrange: kNr runs to units. transpose: slices to runs.
// Tiles    load_a, multiply_add, and row_of, which takes a vector of one row out of the sums. Optionally
//          multiply_add_from, which reads A from memory. tile_rows and most_panels choose a shape for a block within
//          most_rows and kMostSums. kUnroll. kStreamsPerBase: pointers that can share a register.
//          For kAlong, load_pair, which reads B from two lines.
// Dots     dot_add. add_pairs: one level of fold(). kDotRows, dot_columns. kRegisters. With 256-bit
//          vectors, join, which makes one of two halves.
// Lanes    fma, also of a Quad. widen and round. look_up and
//          in_every_lane, for a table of 16 bytes. Optionally narrow_to_odd, from doubles.
#pragma once

#include "kernels/generic/defaults.h"
#include "kernels/generic/dot.h"
#include "kernels/generic/narrow.h"
#include "kernels/generic/pack.h"
#include "kernels/generic/softmax.h"
#include "kernels/generic/tiling.h"

namespace bfblas {
namespace {

// What the driver relies on.
constexpr bool suits_the_driver(const Layout& layout) {
  return kLineUnit % layout.mr == 0 && kLineUnit % layout.nr == 0 && kDepthUnit % layout.run == 0 &&
         layout.run % layout.kr == 0 && (layout.element_bytes == 2 || layout.element_bytes == 4);
}

// `Tiles` multiplies what `Isa` packs.
template <class Isa, Form F, class Tiles = Isa>
constexpr Kernel tile_kernel(const Blocking& blocking, const Costs& costs, Limits limits = {}) {
  constexpr Layout kLayout = {Isa::kMr, Isa::kNr, Isa::kKr, kRun<Isa>, Isa::kSumRows, Isa::kElementBytes};
  static_assert(suits_the_driver(kLayout));
  static_assert(!reads_chunks(F) || kRun<Isa> % (kChunkUnits<Isa> * Isa::kKr) == 0, "A is padded to a whole chunk");
  // Without masks, a load in place ends where B ends and so needs a whole vector of it.
  if (reads_in_place(F) && !kHasMasks) limits.least_n = Isa::kNr;
  if (F == Form::kAlong) limits.least_k = Isa::kKr;
  Kernel kernel = {F, kLayout, blocking, limits, costs};
  kernel.multiply = multiply_tiles<Tiles, F>;
  if constexpr (Isa::kMr == 1) {
    kernel.pack_a = pack_rows<Isa, kWidens<Isa>>;
  } else {
    kernel.pack_a = pack_panels<Isa, true>;
  }
  if constexpr (kReadsAInPlace<Isa, F>) {
    kernel.reads_a_in_place = true;
    kernel.pack_a_units = pack_units<Isa>;
  }
  if constexpr (F == Form::kPacked) {
    kernel.takes_overlap = !kHasMasks;
    kernel.pack_b = pack_panels<Isa, false>;
    kernel.expand = expand<Isa, kWidens<Isa>>;
  }
  return kernel;
}

template <class Isa>
constexpr Kernel dot_kernel(Index most_m, const Costs& costs) {
  static_assert(kDepthUnit % kHalves<Isa> == 0);
  return {.form = Form::kDot,
          .layout = {.mr = 1, .nr = 1, .kr = kHalves<Isa>, .run = kHalves<Isa>, .sum_rows = 1, .element_bytes = 2},
          // This deep, a tile's columns of B stay in L1 while every row of A passes them.
          .blocking = {.tile_rows = Isa::kDotRows, .tile_columns = 4, .kc = 2048},
          .limits = {.most_m = most_m, .least_k = kHasMasks ? 1 : 8},
          .costs = costs,
          .reads_a_in_place = true,
          .aligns_a = sizeof(typename Isa::Floats) == kCacheLine,
          .pack_a = pack_rows<Isa, false>,
          .expand = expand<Isa, false>,
          .multiply = multiply_dots<Isa>};
}

// `product` is its cost in the backend's multiply-adds.
template <class Isa>
constexpr Kernel narrow_kernel(float product) {
  return {.form = Form::kAcross,
          .layout = {.mr = 1, .nr = 4, .kr = kNarrowDepth, .run = kRun<Isa>, .sum_rows = 1, .element_bytes = 2},
          .blocking = {.tile_rows = 4, .tile_columns = kNarrowWidth, .kc = 512},
          .limits = {.most_m = 4, .most_n = kNarrowWidth},
          .costs = {.product = product, .a_across = product, .start_ns = 5},
          .reads_a_in_place = true,
          .pack_a = pack_rows<Isa, false>,
          .multiply = multiply_few_columns<Isa>};
}

template <class Isa>
constexpr Kernel shallow_kernel(float product) {
  Kernel kernel = narrow_kernel<Isa>(product);
  kernel.form = Form::kAlong;
  kernel.layout.kr = 1;
  kernel.blocking.tile_columns = 4;
  kernel.limits = {.most_m = 4, .most_k = kNarrowWidth};
  kernel.costs.sum = 2 * product;
  kernel.costs.start_ns = 12;
  kernel.multiply = multiply_short_lines<Isa>;
  return kernel;
}

// The first kernel must take any product, and its blocking is also that of weights.
template <class Isa, int Count>
constexpr Backend make_backend(const char* name, unsigned features, float multiply_adds_per_ns, float scatter,
                               const Kernel (&kernels)[Count]) {
  static_assert(Count <= Backend::kMostKernels && kChunkValues<Isa> <= kLargestChunk);
  Backend backend = {
      .name = name,
      .features = features,
      .kernels = {},
      .kernel_count = Count,
      .multiply_adds_per_ns = multiply_adds_per_ns,
      .scatter_ns = scatter / multiply_adds_per_ns,
      .widest_element_bytes = Isa::kElementBytes,
      .weights = {Isa::kNr, kWidens<Isa> ? 2 : Isa::kKr, kernels[0].blocking.kc, sizeof(typename Isa::Floats),
                  expand<Isa, false>},
      .finish = finish<Isa>,
      .vectors = {from_float<Isa>, from_double<Isa>, to_float<Isa>, to_double<Isa>, scale<Isa>, dot_vectors<Isa>,
                  exponentiate<Isa>},
  };
  for (int i = 0; i < Count; ++i) {
    backend.kernels[i] = kernels[i];
    backend.kernels[i].multiply_adds_per_ns = multiply_adds_per_ns;
  }
  return backend;
}

// Adds a matrix engine to a core's vector kernels, which run at `multiply_adds_per_ns` there. An engine adds up in an
// order of its own, so it takes all panels of weights, however few the rows.
constexpr Backend with_engine(const Backend& vectors, const char* name, unsigned feature, float multiply_adds_per_ns,
                              const Kernel& engine) {
  Backend backend = vectors;
  backend.name = name;
  backend.features |= feature;
  backend.multiply_adds_per_ns = multiply_adds_per_ns;
  backend.weights = {engine.layout.nr, 2, engine.blocking.kc, vectors.weights.vector_bytes, vectors.weights.expand};
  backend.kernel_count = 0;
  for (int i = 0; i < vectors.kernel_count; ++i) {
    Kernel kernel = vectors.kernels[i];
    kernel.multiply_adds_per_ns = multiply_adds_per_ns;
    if (kernel.form != Form::kDot) kernel.expand = nullptr;
    if (!reads_chunks(kernel.form)) backend.kernels[backend.kernel_count++] = kernel;
  }
  backend.kernels[backend.kernel_count] = engine;
  backend.kernels[backend.kernel_count++].expand = vectors.weights.expand;
  return backend;
}

}  // namespace
}  // namespace bfblas
