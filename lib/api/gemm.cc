// sbgemm, bgemm and sbgemmt.
#include "lib/api/gemm_arguments.h"
#include "lib/driver.h"

namespace bfblas {
namespace {

constexpr Routine kSbgemm = {"sbgemm", "SBGEMM "};
constexpr Routine kBgemm = {"bgemm", "BGEMM "};
constexpr Routine kSbgemmt = {"sbgemmt", "SBGEMMT "};

void check_and_multiply(Call& call, const char* name, const GemmArguments& given, const GemmNumbers& numbers,
                        Triangle triangle) {
  Problem problem = check_shape(call, given, numbers);
  check_pointers(call, problem, numbers, given.a, given.b, given.c);
  if (call.refused()) return;
  problem.out.triangle = triangle;
  run_logged(name, {given.m, given.n, given.k}, [&](const Settings& settings) { return multiply(problem, settings); });
}

[[gnu::noinline]] void general_gemm(const Routine& routine, Interface interface, const GemmArguments& given) {
  Call call(interface, routine);
  check_and_multiply(call, routine.name, given, gemm_numbers(given.order), Triangle::kWhole);
}

// With the order as a constant, little is left of working out the layout.
template <int Order>
[[gnu::always_inline]] inline bool try_tiny_gemm(Interface interface, GemmArguments given) {
  given.order = Order;
  QuietCall call(interface);
  if ((given.lda | given.ldb | given.ldc) >= kSurelyFits) return false;
  const Problem problem = check_shape</*SurelyFits=*/true>(call, given, kColumnMajorNumbers);
  call.require_pointer({}, given.a);
  call.require_pointer({}, given.b);
  call.require_pointer({}, given.c);
  return !call.has_fault() && try_tiny(problem);
}

// Inlined into each entry point, so that a tiny product's arguments stay in registers.
[[gnu::always_inline]] inline void gemm(const Routine& routine, Interface interface, const GemmArguments& given) {
  if (given.c_type == Type::kF32 && has_tiny_sides(given.m, given.n, given.k)) [[likely]] {
    if (given.order == CblasRowMajor && try_tiny_gemm<CblasRowMajor>(interface, given)) return;
    if (given.order == CblasColMajor && try_tiny_gemm<CblasColMajor>(interface, given)) return;
  }
  general_gemm(routine, interface, GemmArguments(given));
}

void gemmt(Interface interface, int uplo, const GemmArguments& given) {
  static constexpr GemmNumbers kNumbers = {{"transa", 2}, {"transb", 3}, {"n", 4}, {"n", 4},
                                           {"a", 7},      {"lda", 8},    {"b", 9}, {"ldb", 10}};
  Call call(interface, kSbgemmt);
  // A column-major C is handled as its transpose, in which the triangles have changed places.
  const bool upper = call.is_upper({"uplo", 1}, uplo) == (given.order == CblasRowMajor);
  check_and_multiply(call, kSbgemmt.name, given, kNumbers, upper ? Triangle::kUpper : Triangle::kLower);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define BFBLAS_CBLAS_GEMM(Int, name, routine, T)                                                                  \
  BFBLAS_EXPORT void name(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, Int m, Int n, Int k, \
                          T alpha, const bf16* a, Int lda, const bf16* b, Int ldb, T beta, T* c, Int ldc) {       \
    gemm(routine, Interface::kCblas,                                                                              \
         {order, transa, transb, m, n, k, scalar_value(alpha), a, lda, b, ldb, scalar_value(beta), c, ldc,        \
          kTypeOf<T>});                                                                                           \
  }

#define BFBLAS_GEMM(Int, cblas_name, fortran_name, routine, T)                                                         \
  BFBLAS_CBLAS_GEMM(Int, cblas_name, routine, T)                                                                       \
  BFBLAS_EXPORT void fortran_name(const char* transa, const char* transb, const Int* m, const Int* n, const Int* k,    \
                                  const T* alpha, const bf16* a, const Int* lda, const bf16* b, const Int* ldb,        \
                                  const T* beta, T* c, const Int* ldc) {                                               \
    gemm(routine, Interface::kFortran,                                                                                 \
         {CblasColMajor, *transa, *transb, *m, *n, *k, scalar_value(*alpha), a, *lda, b, *ldb, scalar_value(*beta), c, \
          *ldc, kTypeOf<T>});                                                                                          \
  }

#define BFBLAS_GEMMT(Int, cblas_name, fortran_name)                                                                    \
  BFBLAS_EXPORT void cblas_name(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb,    \
                                Int n, Int k, float alpha, const bf16* a, Int lda, const bf16* b, Int ldb, float beta, \
                                float* c, Int ldc) {                                                                   \
    gemmt(Interface::kCblas, uplo, {order, transa, transb, n, n, k, alpha, a, lda, b, ldb, beta, c, ldc, Type::kF32}); \
  }                                                                                                                    \
  BFBLAS_EXPORT void fortran_name(const char* uplo, const char* transa, const char* transb, const Int* n,              \
                                  const Int* k, const float* alpha, const bf16* a, const Int* lda, const bf16* b,      \
                                  const Int* ldb, const float* beta, float* c, const Int* ldc) {                       \
    gemmt(Interface::kFortran, *uplo,                                                                                  \
          {CblasColMajor, *transa, *transb, *n, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc, Type::kF32});        \
  }
// NOLINTEND(bugprone-macro-parentheses)

BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMM, sbgemm, kSbgemm, float)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMM, bgemm, kBgemm, bf16)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMMT, sbgemmt)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GEMMT, sbgemmtr)
BFBLAS_CBLAS_GEMM(int, cblas_gemm_bf16bf16f32, kSbgemm, float)
BFBLAS_CBLAS_GEMM(std::int64_t, cblas_gemm_bf16bf16f32_64, kSbgemm, float)

}  // namespace bfblas
