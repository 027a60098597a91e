// sbgemv and bgemv, as products of one row.
#include <algorithm>

#include "lib/api/call.h"
#include "lib/driver.h"

namespace bfblas {
namespace {

constexpr Routine kSbgemv = {"sbgemv", "SBGEMV "};
constexpr Routine kBgemv = {"bgemv", "BGEMV "};

template <class T>
struct GemvArguments {
  int order, trans;
  Index m, n;
  float alpha;
  const bf16* a;
  Index lda;
  const bf16* x;
  Index incx;
  float beta;
  T* y;
  Index incy;
};

// The problem is empty if the call has a fault, or leaves y as it is.
template <class T>
[[gnu::always_inline]] inline Problem check(auto& call, const GemvArguments<T>& given) {
  const auto [order, trans, m, n, alpha, a, lda, x, incx, beta, y, incy] = given;
  const bool row_major = call.is_row_major(order);
  const bool transposes = call.is_transposed({"trans", 1}, trans);
  const Index x_size = transposes ? m : n, y_size = transposes ? n : m;
  call.require_at_least({"m", row_major ? 3 : 2}, m, 0);
  call.require_at_least({"n", row_major ? 2 : 3}, n, 0);
  call.require_at_least({"lda", 6}, lda, std::max<Index>(1, row_major ? n : m));
  call.require(incx != 0, {"incx", 8}, incx, "other than 0");
  call.require(incy != 0, {"incy", 11}, incy, "other than 0");
  if (m <= 0 || n <= 0 || (alpha == 0 && beta == 1)) return {};
  if (alpha != 0) {
    call.require_pointer({"a", 5}, a);
    call.require_extent({"lda", 6}, row_major ? m : n, lda, row_major ? n : m, 2);
    call.require_pointer({"x", 7}, x);
    call.require_extent({"incx", 8}, x_size, incx, 1, 2);
  }
  call.require_pointer({"y", 10}, y);
  call.require_extent({"incy", 11}, y_size, incy, 1, sizeof(T));
  if (call.has_fault()) return {};

  const Operand row = {alpha != 0 ? first_element(x, x_size, incx) : nullptr, 0, x_size > 1 ? incx : 1};
  const Operand matrix = row_major != transposes ? Operand{a, lda, 1} : Operand{a, 1, lda};
  T* first = first_element(y, y_size, incy);
  return {1, y_size, x_size, row, matrix, {first, 0, y_size > 1 ? incy : 1, alpha, beta, nullptr, kTypeOf<T>, {}, {}}};
}

template <class T>
[[gnu::noinline]] void general_gemv(const Routine& routine, Interface interface, const GemvArguments<T>& given) {
  Call call(interface, routine);
  const Problem problem = check(call, given);
  if (call.refused()) return;
  run_logged(routine.name, {given.m, given.n}, [&](const Settings& settings) { return multiply(problem, settings); });
}

// Inlined into each entry point, so that a tiny product's arguments stay in registers.
template <class T>
[[gnu::always_inline]] inline void gemv(const Routine& routine, Interface interface, const GemvArguments<T>& given) {
  if (sizeof(T) == 4 && has_tiny_sides(given.m, given.n, 1) && given.incx == 1 && given.incy == 1 &&
      given.lda < kSurelyFits) {
    QuietCall call(interface);
    if (const Problem problem = check(call, given); problem.m > 0 && try_tiny(problem)) return;
  }
  general_gemv(routine, interface, GemvArguments<T>(given));
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define BFBLAS_GEMV(Int, cblas_name, fortran_name, routine, T)                                                        \
  BFBLAS_EXPORT void cblas_name(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, Int m, Int n, T alpha, const bf16* a,       \
                                Int lda, const bf16* x, Int incx, T beta, T* y, Int incy) {                           \
    gemv<T>(routine, Interface::kCblas,                                                                               \
            {order, trans, m, n, scalar_value(alpha), a, lda, x, incx, scalar_value(beta), y, incy});                 \
  }                                                                                                                   \
  BFBLAS_EXPORT void fortran_name(const char* trans, const Int* m, const Int* n, const T* alpha, const bf16* a,       \
                                  const Int* lda, const bf16* x, const Int* incx, const T* beta, T* y,                \
                                  const Int* incy) {                                                                  \
    gemv<T>(routine, Interface::kFortran,                                                                             \
            {CblasColMajor, *trans, *m, *n, scalar_value(*alpha), a, *lda, x, *incx, scalar_value(*beta), y, *incy}); \
  }
// NOLINTEND(bugprone-macro-parentheses)

BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMV, sbgemv, kSbgemv, float)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMV, bgemv, kBgemv, bf16)

}  // namespace bfblas
