// Where the sums of a region's blocks go. A kernel writes only whole rows of fp32, so any other output is computed in
// the stage and taken from there by the backend's finish().
#pragma once

#include "lib/operands.h"
#include "lib/plan.h"

namespace bfblas {

class Sums {
 public:
  Sums(const Problem& problem, const Plan& plan, const Region& region, std::byte* scratch);

  // The rows that have any output in these columns.
  Range rows_for(Range columns) const;

  // How many rows can be part of the way through K at once.
  Index band_rows() const { return band_rows_; }

  // Has the kernel multiply `block`, which is `at` in the problem and in the band that starts at `band_start`.
  void add(Block& block, const Region& at, Index band_start) const {
    if (!is_plain_) return add_through_stage(block, at, band_start);
    aim_at_output(at, block);
    kernel_.multiply(block);
  }

 private:
  // beta applies once, with the first block of K.
  float beta(const Region& at) const { return at.k.first == region_.k.first ? out_.beta : 1; }

  void aim_at_output(const Region& at, Block& block) const {
    float* c = static_cast<float*>(out_.data) + at.rows.first * out_.row_stride + at.columns.first;
    aim_at(c, out_.row_stride, out_.alpha, beta(at), block);
  }

  void add_through_stage(Block& block, const Region& at, Index band_start) const;
  void add_to_triangle(const Block& whole, const Region& at) const;
  void multiply_and_finish(const Block& whole, const Region& at, const Output& out) const;

  const Output& out_;
  const Backend& backend_;
  const Kernel& kernel_;
  const Region& region_;
  float* stage_;
  bool is_plain_, skips_half_;
  bool builds_up_;  // in the stage, over several blocks of K
  Index band_rows_;
};

}  // namespace bfblas
