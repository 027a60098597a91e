// Arm SME. BFMOPA adds the outer product of a column of pairs of A and a row of pairs of B to a tile of sums.
//
// Panels have 16 lines whatever the vector length is. That is one vector at 512 bits, which Apple's and Arm's cores
// have. Shorter vectors take a panel in several passes, and longer ones leave lanes idle.
#pragma once

#include "kernels/backend.h"

namespace bfblas::sme {

constexpr int kSide = 16;

void pack(const Lines& source, Index lines, Index k, void* panels, Index stride);
void multiply(const Block& block);

// Enters streaming mode and leaves it, which zeroes every vector register, those that a callee must keep included.
void multiply_streaming(const Block& block);

}  // namespace bfblas::sme

namespace bfblas {

// Nobody has timed this kernel. It is taken to reach the 1,100 GFLOPS that others report on Apple's cores, where up to
// six share a unit.
constexpr Kernel kSmeKernel = {
    .form = Form::kPacked,
    .layout = {.mr = sme::kSide, .nr = sme::kSide, .kr = 2, .run = 8, .sum_rows = sme::kSide, .element_bytes = 2},
    .blocking = {32, 32, 1024},
    .limits = {.least_m = 5, .least_n = 5},
    .costs = {.a_along = 30, .a_across = 25, .b_along = 30, .b_across = 25, .expand = 20, .sum = 70, .start_ns = 250},
    .multiply_adds_per_ns = 550,
    .cores_per_unit = 6,
    .pack_a = sme::pack,
    .pack_b = sme::pack,
    .multiply = sme::multiply};

}  // namespace bfblas
