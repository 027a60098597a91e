// Arm BF16. BFMMLA multiplies two rows by two columns over four values of K, so a register of either operand holds a
// pair of lines, and a register of sums a 2 by 2 square.
#include "kernels/arm/lanes.h"
#include "kernels/arm/sme.h"
#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

struct Bf16Lanes : NeonLanes {
  using Four = Vector<bf16, 8>;
  using Pair = Vector<std::uint64_t, 16>;

  static constexpr int kKr = 4;
  static constexpr int kElementBytes = 2;
  static constexpr int kUnitVectors = 4;
  static constexpr int kMr = 2;
  static constexpr int kOperandRows = 2;
  static constexpr int kSumRows = 2;
  static constexpr int kUnroll = 4;

  static BFBLAS_INLINE Floats load_a(const char* from, int /*depth*/) { return load<Floats>(from); }

  // BFCVTN follows the caller's mode and keeps denormals, so it serves the usual modes.
  template <Denormals D>
  static BFBLAS_INLINE Eight round(Registers<Floats, 2> values) {
    constexpr std::uint64_t kFlushToZero = 1 << 24;
    std::uint64_t mode;
    asm("mrs %0, fpcr" : "=r"(mode));
    if ((mode & ~kFlushToZero) != 0) [[unlikely]]
      return FourLanes::round<D>(values);
    const auto rounded = as<Eight>(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(values.at[0]), values.at[1]));
    return D == Denormals::kFlush ? unless_denormal(upper_halves(values), rounded) : rounded;
  }

  // The low or the high halves of both. As volatile, it stays beside its use and does not hold a register for long.
  template <class V>
  static BFBLAS_INLINE Floats halves(V a, V b, int half) {
    Floats both;
    if (half == 0) {  // NOLINT(bugprone-branch-clone): the instructions differ
      asm volatile("zip1 %0.2d, %1.2d, %2.2d" : "=w"(both) : "w"(a), "w"(b));
    } else {
      asm volatile("zip2 %0.2d, %1.2d, %2.2d" : "=w"(both) : "w"(a), "w"(b));
    }
    return both;
  }

  static BFBLAS_INLINE Floats square_add(Floats sum, Floats a, Floats b) {
    asm volatile("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }
};

// One row would leave half of BFMMLA idle. BFDOT does as well on it, and needs only half of the zips.
struct BfdotRow : Bf16Lanes {
  static constexpr int kOperandRows = 1;
  static constexpr int kSumRows = 1;

  static constexpr int most_rows(Form /*form*/) { return 1; }
  static constexpr int most_panels(int /*rows*/, Form /*form*/) { return 4; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    BFBLAS_UNROLL
    for (int l = 0; l < 4; l += 2) {
      vectors[l] = as<Floats>(zip_low(slices[l], slices[l + 1]));
      vectors[l + 1] = as<Floats>(zip_high(slices[l], slices[l + 1]));
    }
  }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int vector) {
    if (vector < 2) {  // NOLINT(bugprone-branch-clone): the lanes differ
      asm volatile("bfdot %0.4s, %1.8h, %2.2h[0]" : "+w"(sum) : "w"(b), "w"(a));
    } else {
      asm volatile("bfdot %0.4s, %1.8h, %2.2h[1]" : "+w"(sum) : "w"(b), "w"(a));
    }
    return sum;
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) {
    const int first = vector / 2 * 4 + vector % 2;
    return sums[first] + sums[first + 2];
  }
};

// Four rows by eight columns are too few sums to hide BFMMLA's latency, so along K each half of a run has its own.
struct TwoUnits : Bf16Lanes {
  struct Operands {
    Floats unit[2];
  };

  static constexpr int kKr = 8;
  static constexpr int kUnitVectors = 8;

  static constexpr int most_rows(Form /*form*/) { return 4; }
  static constexpr int most_panels(int /*rows*/, Form /*form*/) { return 1; }

  static BFBLAS_INLINE Operands load_a(const char* from, int /*depth*/) {
    return {load<Floats>(from), load<Floats>(from + 16)};
  }

  static BFBLAS_INLINE void load_pair(const char* first, const char* second, int depth, Floats* vectors) {
    const auto one = load_part<Run>(first, 2 * depth), other = load_part<Run>(second, 2 * depth);
    vectors[0] = halves(one, other, 0);
    vectors[4] = halves(one, other, 1);
  }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Operands a, int /*lane*/, Floats b, int vector) {
    return square_add(sum, a.unit[vector / 4], b);
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int row, int vector) {
    return halves(sums[2 * vector] + sums[2 * vector + 4], sums[2 * vector + 1] + sums[2 * vector + 5], row);
  }
};

struct Bfmmla : Bf16Lanes {
  static constexpr int kDotRows = 2;

  // Along K, more than eight lines at once would evict one another from a four-way L1.
  static constexpr int most_panels(int rows, Form form) {
    if (form == Form::kAlong) return 1;
    return rows <= 2 ? 4 : rows <= (form == Form::kPacked ? 6 : 4) ? 2 : 1;
  }
  static constexpr int dot_columns(int /*rows*/) { return 8; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    Eight columns[4];
    zip_all<4>(slices, columns);
    BFBLAS_UNROLL
    for (int v = 0; v < 4; ++v) vectors[v] = as<Floats>(columns[v]);
  }

  static BFBLAS_INLINE void arrange(const Run* lines, Floats (*units)[4]) {
    BFBLAS_UNROLL
    for (int i = 0; i < 8; ++i) units[i % 2][i / 2] = halves(lines[i & ~1], lines[i | 1], i % 2);
  }

  // A short unit is read as the four values that end where the line ends, and shifted down.
  static BFBLAS_INLINE void load_pair(const char* first, const char* second, int depth, Floats* vectors) {
    const int missing = 2 * (kKr - depth);
    const Floats pair = halves(load<Four>(first - missing), load<Four>(second - missing), 0);
    vectors[0] = as<Floats>(as<Pair>(pair) >> 8 * missing);
  }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int /*vector*/) {
    return square_add(sum, a, b);
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int row, int vector) {
    return halves(sums[2 * vector], sums[2 * vector + 1], row);
  }

  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) {
    asm volatile("bfdot %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }
};

constexpr Costs kAcrossCosts = {.a_along = 6, .a_across = 9, .b_across = 4};
constexpr Costs kAlongCosts = {.a_along = 6, .a_across = 9, .b_along = 2};

constexpr Kernel kKernels[] = {
    tile_kernel<Bfmmla, Form::kPacked>({12, 8, 1024},
                                       {.a_along = 6, .a_across = 9, .b_along = 6, .b_across = 9, .expand = 8}),
    tile_kernel<Bfmmla, Form::kAcross, BfdotRow>({12, 8, 64}, kAcrossCosts, {.most_m = 1}),
    tile_kernel<Bfmmla, Form::kAcross>({12, 8, 64}, kAcrossCosts, {.most_m = 12}),
    tile_kernel<Bfmmla, Form::kAlong, TwoUnits>({12, 8, 1024}, kAlongCosts, {.most_m = 4}),
    tile_kernel<Bfmmla, Form::kAlong>({12, 8, 1024}, kAlongCosts, {.most_m = 12}),
    tile_kernel<Bfmmla, Form::kWeights>({8, 8, 1024}, {.a_along = 6}, {.most_m = 8}),
    tile_kernel<Bfmmla, Form::kCompressed>({8, 8, 1024}, {.a_along = 6, .b_across = 4}, {.most_m = 16}),
    narrow_kernel<Bfmmla>(12),
    shallow_kernel<Bfmmla>(8),
    dot_kernel<Bfmmla>(2, {.product = 2, .a_along = 4, .a_across = 15, .expand = 8, .sum = 60}),
};

}  // namespace

extern constexpr Backend kBfmmlaBackend = make_backend<Bfmmla>("bfmmla", kNeon | kArmBf16, 160, 80, kKernels);
extern constexpr Backend kSmeBfmmlaBackend = with_engine(kBfmmlaBackend, "sme", kSme, 160, kSmeKernel);

}  // namespace bfblas
