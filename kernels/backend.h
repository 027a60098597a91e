// The kernel contract. A backend is a constant table; its functions neither allocate nor schedule.
//
// Files that are built for optional instructions include this header, so it holds only plain aggregates and functions
// with internal linkage: the linker would otherwise be free to keep their copy of an inline function for everyone.
#pragma once

#include <cstdint>

namespace bfblas {

using Index = std::int64_t;
using bf16 = std::uint16_t;

constexpr Index kCacheLine = 64;

static constexpr Index ceil_div(Index value, Index unit) { return (value + unit - 1) / unit; }
static constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

// A or B as lines of K values: a line is a row of A or a column of B. It lies along K if k_stride is 1. Otherwise it
// lies across K, and then line_stride is 1 or there is only one line.
struct Operand {
  const bf16* data;
  Index line_stride;
  Index k_stride;
};

enum class Type : std::uint8_t { kBf16, kF32 };
enum class Activation : std::uint8_t { kIdentity, kRelu, kGelu, kSilu };
enum class Triangle : std::uint8_t { kWhole, kUpper, kLower };

// Where the sums go: out = activation(alpha * sum + beta * out + bias[column]). beta = 0 never reads it.
// A bias needs column_stride = 1; an activation also needs alpha = 1 and beta = 0.
struct Output {
  void* data;
  Index row_stride;
  Index column_stride;
  float alpha;
  float beta;
  const float* bias;
  Type type;
  Activation activation;
  Triangle triangle;
};

// How a kernel reads B.
enum class Form : std::uint8_t {
  kPacked,   // from pack_b
  kWeights,  // from pack_weights
  kAcross,   // in place, across K; the whole product needs in_place_columns columns
  kAlong,    // in place, along K; the whole product also needs K >= depth
  kDot,      // in place, along K, as dot products with plain rows of A; the whole product needs K >= run
};
constexpr int kFormCount = 5;

// With no more rows than this, memory sets the pace of a product.
constexpr int kOnePassRows = 8;

// Memory that is needed next, to be prefetched evenly while a block is multiplied.
struct Upcoming {
  const char* data;
  Index rows;
  Index row_bytes;
  Index stride;
};

// c = alpha * a * b + beta * c. Within a form, the bits of an element depend on its line of A, its line of B and k
// alone, never on m, n or its place in the block. That is what makes results independent of threads and batches.
struct Block {
  Index m, n, k;
  const void* a;
  Index a_stride;  // bytes between panels, or between rows for kDot
  Index a_step;    // bytes between units of a row, if a panel is one row
  const void* b;
  Index b_stride;  // bytes between panels, or the operand's larger stride when it is read in place
  float* c;
  Index ldc;
  float alpha, beta;
  // If set, each tile is passed on to it while still in L1, and c may be null. Not for kDot.
  const Output* finish;
  Index row, column;
  // Whether the operands are too large for L2. If so, kAcross and kDot prefetch B, and the other forms `upcoming`.
  bool prefetches;
  bool streams_b;  // kWeights prefetches B instead; for at most kOnePassRows rows
  Upcoming upcoming;
};

// Writes panels `stride` bytes apart. Lines are padded to a whole group with anything, and K to a whole run with zeros.
using Pack = void (*)(const Operand& source, Index lines, Index k, void* panels, Index stride);

// All but element_bytes count elements, and all are powers of two.
struct Layout {
  int group;          // columns in a panel of B
  int panel_rows;     // rows in a panel of A; 1 means that A can be read in place
  int sum_rows;       // rows that one instruction computes
  int depth;          // K values that one instruction consumes
  int run;            // K values in one load along a line
  int element_bytes;  // of packed A and B; weights always take two
  int in_place_columns;
};

// What the planner weighs. Costs are in multiply-adds at peak speed.
struct Tuning {
  int tile_rows, tile_columns;
  int kc;
  int least_kc;       // for one row, when B is read in place across K
  int in_place_rows;  // up to here, B across or along K is better read in place than packed
  int tiny_rows;      // the same for a tiny product, which stays in L1
  int dot_rows;       // the most rows for kDot
  float multiply_adds_per_ns;
  float pack_across, pack_along;  // for an element
  float read_across, read_along;  // for an element of B, each time that it is read in place
  float dot;                      // for a multiply-add in kDot
  float fold;                     // for a sum in kDot
  float scatter;                  // for an element of a transposed output
};

// Routines on contiguous vectors.
struct VectorKernels {
  void (*from_float)(const float* in, bf16* out, Index n);
  void (*from_double)(const double* in, bf16* out, Index n);
  void (*to_float)(const bf16* in, float* out, Index n);
  void (*to_double)(const bf16* in, double* out, Index n);
  void (*scale)(float alpha, bf16* x, Index n);
  float (*dot)(const bf16* x, const bf16* y, Index n);
};

enum Feature : std::uint8_t { kNeon = 1, kArmBf16 = 2, kAvx2 = 4, kAvx512Bf16 = 8 };

struct Backend {
  const char* name;
  unsigned features;
  Layout layout;
  Tuning tuning;
  Pack pack_a, pack_b, pack_weights;
  Pack pack_a_across;  // may be null; cheaper for A across K: the units of all rows together, `stride` bytes apart
  Pack pack_rows;      // plain bf16 rows, for kDot
  void (*multiply[kFormCount])(const Block&);  // kAlong may be null
  void (*finish)(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows, Index columns);
  VectorKernels vectors;
};

}  // namespace bfblas
