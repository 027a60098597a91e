// sbdot, bscal and the conversions.
#include <array>
#include <numeric>

#include "lib/api/call.h"
#include "lib/driver.h"
#include "lib/strided.h"

namespace bfblas {
namespace {

// A long vector is cut at points that depend on its length alone, so that a dot product has the same bits on any
// number of threads.
class Segments {
 public:
  static constexpr Index kMost = 256;
  static constexpr Index kLeastSize = 16 << 10;

  explicit Segments(Index n) : n_(n), size_(std::max(kLeastSize, round_up(ceil_div(n, kMost), kBufferSize))) {}

  Index count() const { return n_ <= size_ ? 1 : ceil_div(n_, size_); }

  // Calls visit(index, range) for each segment, on as many threads as pay.
  template <class Visit>
  Shared run(Index element_bytes, bool in_order, const Settings& settings, Visit visit) const {
    if (n_ <= kLeastSize) [[likely]] {
      visit(0, Range{0, n_});
      return {};
    }
    constexpr double kByteNs = 1.0 / 128;
    const auto visit_all = [&](Range share) {
      for (Index i = share.first; i < share.end; ++i) visit(i, Range{i * size_, std::min(n_, (i + 1) * size_)});
    };
    if (!in_order) return share_out(count(), static_cast<double>(n_ * element_bytes) * kByteNs, settings, visit_all);
    visit_all({0, count()});
    return {};
  }

 private:
  Index n_, size_;
};

struct VectorNames {
  Argument data, increment;
};

template <class T>
[[gnu::always_inline]] inline void check_vector(Call& call, const VectorNames& names, Index n, const T* data,
                                                Index increment) {
  call.require_pointer(names.data, data);
  // With an increment of 0, the length is still bounded.
  call.require_extent(names.increment, n, increment == 0 ? 1 : increment, 1, sizeof(T));
}

template <class T>
Strided<T> strided(T* vector, Index n, Index increment) {
  return {first_element(vector, n, increment), n > 1 ? increment : 1};
}

[[gnu::noinline]] float general_dot(Index n, const bf16* x, Index incx, const bf16* y, Index incy) {
  static constexpr Routine kRoutine = {"sbdot", "SBDOT "};
  if (n <= 0) return 0;
  Call call(Interface::kCblas, kRoutine);
  check_vector(call, {{"x", 2}, {"incx", 3}}, n, x, incx);
  check_vector(call, {{"y", 4}, {"incy", 5}}, n, y, incy);
  if (call.refused()) return 0;
  const auto xs = strided(x, n, incx), ys = strided(y, n, incy);
  const Segments segments(n);
  std::array<float, Segments::kMost> sums;
  run_logged(kRoutine.name, {.n = n}, [&](const Settings& settings) {
    return segments.run(4, false, settings, [&](Index segment, Range range) {
      float sum = 0;
      for_each_span(range, xs.is_contiguous() && ys.is_contiguous(), [&](Range span) {
        bf16 x_buffer[kBufferSize], y_buffer[kBufferSize];
        sum += settings.backend->vectors.dot(xs.read(span, x_buffer), ys.read(span, y_buffer), span.size());
      });
      sums[segment] = sum;
    });
  });
  return std::accumulate(sums.begin() + 1, sums.begin() + segments.count(), sums[0]);
}

[[gnu::noinline]] void general_scale(Index n, bf16 alpha, bf16* x, Index incx) {
  static constexpr Routine kRoutine = {"bscal", "BSCAL "};
  if (n <= 0 || incx <= 0) return;
  Call call(Interface::kCblas, kRoutine);
  check_vector(call, {{"x", 3}, {"incx", 4}}, n, x, incx);
  if (call.refused()) return;
  const auto xs = strided(x, n, incx);
  run_logged(kRoutine.name, {.n = n}, [&](const Settings& settings) {
    return Segments(n).run(6, false, settings, [&](Index, Range range) {
      for_each_span(range, xs.is_contiguous(), [&](Range span) {
        bf16 buffer[kBufferSize];
        settings.backend->vectors.scale(scalar_value(alpha), xs.read(span, buffer), span.size());
        xs.write(span, buffer);
      });
    });
  });
}

template <auto Kernel, class In, class Out>
[[gnu::noinline]] void general_convert(const Routine& routine, Index n, const In* in, Index incin, Out* out,
                                       Index incout) {
  if (n <= 0) return;
  Call call(Interface::kCblas, routine);
  check_vector(call, {{"in", 2}, {"incin", 3}}, n, in, incin);
  check_vector(call, {{"out", 4}, {"incout", 5}}, n, out, incout);
  if (call.refused()) return;
  run_logged(routine.name, {.n = n}, [&](const Settings& settings) {
    // With an increment of 0 the last value must win, and a conversion in place must go from the front.
    const bool in_order = incout == 0 || static_cast<const void*>(in) == out;
    return Segments(n).run(sizeof(In) + sizeof(Out), in_order, settings, [&](Index, Range range) {
      convert_range(settings.backend->vectors.*Kernel, strided(in, n, incin), strided(out, n, incout), range);
    });
  });
}

// Null unless the call is valid, contiguous and one segment, with nothing to log. Then the kernel is all there is to
// do.
[[gnu::always_inline]] inline const VectorKernels* direct_kernels(Index n, const void* x, Index incx, const void* y,
                                                                  Index incy) {
  const Settings* settings = quiet_settings();
  const bool direct = settings && n > 0 && n <= Segments::kLeastSize && x && incx == 1 && y && incy == 1;
  return direct ? &settings->backend->vectors : nullptr;
}

float dot(Index n, const bf16* x, Index incx, const bf16* y, Index incy) {
  const VectorKernels* kernels = direct_kernels(n, x, incx, y, incy);
  return kernels ? kernels->dot(x, y, n) : general_dot(n, x, incx, y, incy);
}

void scale(Index n, bf16 alpha, bf16* x, Index incx) {
  const VectorKernels* kernels = direct_kernels(n, x, incx, x, incx);
  kernels ? kernels->scale(scalar_value(alpha), x, n) : general_scale(n, alpha, x, incx);
}

template <auto Kernel, class In, class Out>
void convert(const Routine& routine, Index n, const In* in, Index incin, Out* out, Index incout) {
  const VectorKernels* kernels = direct_kernels(n, in, incin, out, incout);
  kernels ? (kernels->*Kernel)(in, out, n) : general_convert<Kernel>(routine, n, in, incin, out, incout);
}

constexpr Routine kFromFloat = {"sbstobf16", "SBSTOBF16 "};
constexpr Routine kFromDouble = {"sbdtobf16", "SBDTOBF16 "};
constexpr Routine kToFloat = {"sbf16tos", "SBF16TOS "};
constexpr Routine kToDouble = {"dbf16tod", "DBF16TOD "};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define BFBLAS_DOT(Int, cblas_name, fortran_name)                                                                  \
  BFBLAS_EXPORT float cblas_name(Int n, const bf16* x, Int incx, const bf16* y, Int incy) {                        \
    return dot(n, x, incx, y, incy);                                                                               \
  }                                                                                                                \
  BFBLAS_EXPORT float fortran_name(const Int* n, const bf16* x, const Int* incx, const bf16* y, const Int* incy) { \
    return dot(*n, x, *incx, y, *incy);                                                                            \
  }

#define BFBLAS_SCALE(Int, cblas_name, fortran_name)                                                 \
  BFBLAS_EXPORT void cblas_name(Int n, bf16 alpha, bf16* x, Int incx) { scale(n, alpha, x, incx); } \
  BFBLAS_EXPORT void fortran_name(const Int* n, const bf16* alpha, bf16* x, const Int* incx) {      \
    scale(*n, *alpha, x, *incx);                                                                    \
  }

#define BFBLAS_CONVERT(Int, cblas_name, fortran_name, routine, kernel, In, Out)                                \
  BFBLAS_EXPORT void cblas_name(Int n, const In* in, Int incin, Out* out, Int incout) {                        \
    convert<&VectorKernels::kernel>(routine, n, in, incin, out, incout);                                       \
  }                                                                                                            \
  BFBLAS_EXPORT void fortran_name(const Int* n, const In* in, const Int* incin, Out* out, const Int* incout) { \
    convert<&VectorKernels::kernel>(routine, *n, in, *incin, out, *incout);                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_DOT, sbdot)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_SCALE, bscal)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_CONVERT, sbstobf16, kFromFloat, from_float, float, bf16)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_CONVERT, sbdtobf16, kFromDouble, from_double, double, bf16)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_CONVERT, sbf16tos, kToFloat, to_float, bf16, float)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_CONVERT, dbf16tod, kToDouble, to_double, bf16, double)

}  // namespace bfblas
