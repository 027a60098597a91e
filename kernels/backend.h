// The kernel contract. A backend is a constant table; its functions neither allocate nor schedule. docs/design.md draws
// the layouts and has a glossary.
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

// The driver starts blocks at multiples of these, so every kernel's mr and nr must divide the first, and its run the
// second.
constexpr Index kLineUnit = 16;
constexpr Index kDepthUnit = 32;

// A or B as lines of K values: a line is a row of A or a column of B. It lies along K if k_stride is 1. Otherwise it
// lies across K, and then line_stride is 1 or there is only one line.
struct Lines {
  const bf16* data;
  Index line_stride;
  Index k_stride;
};

// Weights that were packed once: panels of nr columns, in which each column's next kr values lie together.
//
// If they are compressed, a chunk of four vectors is stored as three: one of 4-bit indices into `high_bytes`, and two
// of low bytes. A value whose high byte is not in that table also has an Outlier.
struct Weights {
  struct Outlier {
    std::uint64_t high_byte : 8;
    std::uint64_t lane : 8;    // among the chunk's low bytes
    std::uint64_t chunk : 48;  // its offset in bytes
  };
  static constexpr Index kIndexedBytes = 4096;

  const char* data;
  Index stride;  // bytes between panels
  int nr, kr;
  bool whole_chunks;  // K is padded, with finite values, until a panel is a whole number of chunks
  bool compressed;
  std::uint8_t high_bytes[16];
  const Outlier* outliers;             // in the order of their chunks, and then one beyond them all
  const std::uint32_t* first_outlier;  // at or after each multiple of kIndexedBytes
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

// Whether a kernel can write its sums straight to the output.
[[gnu::always_inline]] inline bool is_plain(const Output& out) {
  const auto is_finite = [](float value) __attribute__((always_inline)) {
    return __builtin_bit_cast(std::uint32_t, value) << 1 < 0xff000000;
  };
  return out.type == Type::kF32 && out.column_stride == 1 && !out.bias && out.activation == Activation::kIdentity &&
         out.triangle == Triangle::kWhole && is_finite(out.alpha) && is_finite(out.beta);
}

// How a kernel reads B.
enum class Form : std::uint8_t {
  kPacked,      // panels, from pack_b or expand, or plain weights if their elements are the kernel's
  kAcross,      // in place, across K
  kAlong,       // in place, along K
  kDot,         // along K, as dot products with plain rows of A
  kWeights,     // plain weights, a chunk at a time
  kCompressed,  // compressed weights, which it expands in registers
};

static constexpr bool reads_chunks(Form form) { return form == Form::kWeights || form == Form::kCompressed; }

// Memory that is needed next, to be prefetched evenly while a block is multiplied.
struct Upcoming {
  const char* data;
  Index rows;
  Index row_bytes;
  Index stride;
};

// c = alpha * a * b + beta * c, for a finite alpha and beta. Within a kernel, the bits of an element depend on its line
// of A, its line of B and k alone, never on m, n or its place in the block. That is what makes results independent of
// threads. All the kernels of a backend that take panels of weights give the same bits as one another.
struct Block {
  Index m, n, k;
  const void* a;
  Index a_stride;  // bytes between panels
  Index a_step;    // bytes between the units of a row, for a kernel that can read A in place
  const void* b;
  Index b_stride;  // bytes between panels, or the operand's larger stride when it is read in place
  float* c;
  Index ldc;
  float alpha, beta;
  bool b_overlaps;  // for kPacked: a last panel that is not full holds the last nr columns, instead of padding
  // Whether the operands are too large for L2. If so, kAcross, kDot and one row of tiles on chunks prefetch B.
  // Others prefetch `upcoming`.
  bool prefetches;
  Upcoming upcoming;
  // For the forms that read chunks.
  const Weights* weights;
  Index panel_bytes_left;  // from b to the end of its panel
};

// Writes panels `stride` bytes apart. Lines are padded to a multiple of kLineUnit with anything, and K with zeros: to a
// whole run for A, and to a whole unit for B.
using Pack = void (*)(const Lines& source, Index lines, Index k, void* panels, Index stride);

// Writes the `count` weights that start at `from` as a kernel's elements, and perhaps the rest of their last chunk.
using Expand = void (*)(const Weights& weights, const char* from, Index count, void* to);
constexpr Index kLargestChunk = 128;

// All are powers of two.
struct Layout {
  int mr, nr;         // lines in a panel of A and of B
  int kr;             // values of K that one instruction consumes: a unit of a panel
  int run;            // values of K in one load along a line
  int sum_rows;       // rows that one instruction computes
  int element_bytes;  // of packed A and B
};

// The usual tile, and the depth of a block. For kAcross that is the least depth, which suits one row.
struct Blocking {
  int tile_rows, tile_columns, kc;
};

// The products that a kernel takes.
struct Limits {
  Index most_m = INT64_MAX;
  Index most_tiny_m = most_m;  // B then stays in L1, where reading it again costs little
  Index most_n = INT64_MAX, most_k = INT64_MAX;
  Index least_m = 1, least_n = 1, least_k = 1;
};

// What the planner weighs, in multiply-adds at the kernel's peak.
struct Costs {
  float product = 1;
  float a_along = 0, a_across = 0;  // to pack an element that lies that way
  float b_along = 0, b_across = 0;  // the same, or to read it in place once for each row of tiles
  float expand = 0;                 // for an element of compressed weights
  float sum = 0;                    // to write one out
  float start_ns = 0;
};

// What a kernel keeps of the thread's state while it has the use of a matrix engine.
struct alignas(kCacheLine) EngineState {
  char bytes[kCacheLine];
};

struct Kernel {
  Form form;
  Layout layout;
  Blocking blocking;
  Limits limits;
  Costs costs;
  float multiply_adds_per_ns = 0;
  int cores_per_unit = 1;  // that share the unit which multiplies, so that more threads than units only queue for it
  bool reads_a_in_place = false;  // when it is bf16 along K
  bool aligns_a = false;          // though a copy whose rows start on cache lines pays if it is read many times
  bool takes_overlap = false;     // it wants Block::b_overlaps
  Pack pack_a = nullptr;
  Pack pack_a_units = nullptr;  // cheaper for A across K: the units of all rows together, `stride` bytes apart
  Pack pack_b = nullptr;
  Expand expand = nullptr;  // null if it takes no weights, or reads chunks itself
  void (*multiply)(const Block&) = nullptr;
  // If set, multiply() runs only between these two, which may be nested.
  void (*enter)(EngineState&) = nullptr;
  void (*leave)(const EngineState&) = nullptr;
};

// What softmax has seen of a row so far.
struct SoftmaxRow {
  float largest;  // score
  float total;    // of e^(score - largest)
};

// Routines on contiguous vectors.
struct VectorKernels {
  void (*from_float)(const float* in, bf16* out, Index n);
  void (*from_double)(const double* in, bf16* out, Index n);
  void (*to_float)(const bf16* in, float* out, Index n);
  void (*to_double)(const bf16* in, double* out, Index n);
  void (*scale)(float alpha, bf16* x, Index n);
  float (*dot)(const bf16* x, const bf16* y, Index n);
  // Takes in n more scores, and writes their weights e^(score - largest). Returns the factor for the earlier weights.
  float (*exponentiate)(const float* scores, Index n, SoftmaxRow& row, bf16* weights);
};

// How a backend lays weights out.
struct WeightsFormat {
  int nr, kr;
  int kc;            // the same for every kernel and any m, so that a row's bits do not depend on its batch
  int vector_bytes;  // a chunk has twice as many values
  Expand expand;     // to bf16
};

enum Feature : std::uint16_t {
  kNeon = 1,
  kArmBf16 = 2,
  kSme = 4,
  kAvx2 = 8,
  kAvx512 = 16,
  kAvx512Bf16 = 32,
  kAmx = 64,
};

struct Backend {
  static constexpr int kMostKernels = 16;

  const char* name;
  unsigned features;
  // Between equal costs the earlier wins.
  Kernel kernels[kMostKernels];
  int kernel_count;
  float multiply_adds_per_ns;  // of the vector unit
  float scatter_ns;            // for an element of a transposed output
  int widest_element_bytes;
  WeightsFormat weights;
  void (*finish)(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows, Index columns);
  VectorKernels vectors;
};

}  // namespace bfblas
