// sbgemm_batch and sbgemm_batch_strided. A batch is checked whole before any of it runs.
#include "lib/batch.h"

#include "lib/api/gemm_arguments.h"
#include "lib/api/integer_width.h"

namespace bfblas {
namespace {

constexpr Routine kGrouped = {"sbgemm_batch", "SBGEMM "};
constexpr Routine kStrided = {"sbgemm_batch_strided", "SBGEMM "};

// Trans is CBLAS_TRANSPOSE, or char for Fortran.
template <class Int, class Trans>
struct GroupedBatch {
  static constexpr Interface kInterface = sizeof(Trans) == 1 ? Interface::kFortran : Interface::kCblas;

  int order;
  const Trans *transa, *transb;
  const Int *m, *n, *k;
  const float* alpha;
  const bf16* const* a;
  const Int* lda;
  const bf16* const* b;
  const Int* ldb;
  const float* beta;
  float* const* c;
  const Int* ldc;
  Index group_count;
  const Int* group_size;

  Index groups() const { return group_count; }
  Index size(Index group) const { return group_size[group]; }

  Problem check(auto& call, Index g) const {
    return check_shape(call,
                       {order, transa[g], transb[g], m[g], n[g], k[g], alpha[g], nullptr, lda[g], nullptr, ldb[g],
                        beta[g], nullptr, ldc[g], Type::kF32},
                       gemm_numbers(order));
  }

  Problem problem(Index group) const {
    QuietCall checked_before(kInterface);
    return check(checked_before, group);
  }

  void bind(Problem& problem, Index index) const {
    const bool reads = has_products(problem);
    bind_operands(problem, order, reads ? a[index] : nullptr, reads ? b[index] : nullptr, c[index]);
  }

  // Returns whether they are all there.
  bool check_arrays(Call& call) const {
    const GemmNumbers& numbers = gemm_numbers(order);
    const std::pair<Argument, const void*> arrays[] = {{numbers.transa, transa},
                                                       {numbers.transb, transb},
                                                       {numbers.m, m},
                                                       {numbers.n, n},
                                                       {{"k", 5}, k},
                                                       {{"alpha", 6}, alpha},
                                                       {numbers.lda, lda},
                                                       {numbers.ldb, ldb},
                                                       {{"beta", 11}, beta},
                                                       {{"ldc", 13}, ldc},
                                                       {{"group_size", 15}, group_size}};
    for (const auto& [argument, array] : arrays) call.require_pointer(argument, array);
    return std::ranges::all_of(arrays, [](const auto& entry) { return entry.second != nullptr; });
  }

  void run() const {
    Call call(kInterface, kGrouped);
    call.is_row_major(order);
    call.require_at_least({"group_count", 14}, group_count, 0);
    bool has_arrays = group_count > 0 && check_arrays(call);
    Index count = 0;
    // Every group is checked, so that the fault with the lowest number is the one reported.
    const Index checked_groups = has_arrays ? group_count : 0;
    for (Index group = 0; group < checked_groups; ++group) {
      check(call, group);
      call.require_at_least({"group_size", 15}, size(group), 0);
      const bool fits = size(group) < kMostBytes / 8 - count;
      call.require(fits, {"group_size", 15}, size(group), "small enough for the arrays to fit in memory");
      has_arrays = has_arrays && fits && size(group) >= 0;
      if (!has_arrays) continue;
      const Problem shape = problem(group);
      const bool reads = has_products(shape);
      for (Index i = count; i < count + size(group) && writes_output(shape); ++i) {
        check_pointers(call, shape, gemm_numbers(order), reads && a ? a[i] : nullptr, reads && b ? b[i] : nullptr,
                       c ? c[i] : nullptr);
        if (!c || (reads && (!a || !b))) break;
      }
      count += size(group);
    }
    if (call.refused()) return;
    run_logged(kGrouped.name, {.count = count},
               [&](const Settings& settings) { return BatchRunner(*this, settings).run(false); });
  }
};

template <class Int, class Trans>
void run_as_meant(const GroupedBatch<Int, Trans>& given, const void* caller, const char* name) {
  if (sizeof(Int) == 8 || given.group_count < 2 || !expects_64_bit_integers(caller, name)) return given.run();
  const auto wide = [](const Int* array) { return reinterpret_cast<const std::int64_t*>(array); };
  GroupedBatch<std::int64_t, Trans>{given.order,     given.transa,    given.transb,      wide(given.m),
                                    wide(given.n),   wide(given.k),   given.alpha,       given.a,
                                    wide(given.lda), given.b,         wide(given.ldb),   given.beta,
                                    given.c,         wide(given.ldc), given.group_count, wide(given.group_size)}
      .run();
}

struct StridedBatch {
  GemmArguments given;
  Index stride_a, stride_b, stride_c, count;
  Problem shape{};

  static Index groups() { return 1; }
  Index size(Index /*group*/) const { return count; }
  const Problem& problem(Index /*group*/) const { return shape; }

  void bind(Problem& problem, Index index) const {
    const bool reads = has_products(problem);
    bind_operands(problem, given.order, reads ? given.a + index * stride_a : nullptr,
                  reads ? given.b + index * stride_b : nullptr, static_cast<float*>(given.c) + index * stride_c);
  }

  void run(Interface interface) {
    Call call(interface, kStrided);
    const GemmNumbers& numbers = gemm_numbers(given.order);
    shape = check_shape(call, given, numbers);
    call.require_at_least({"count", 17}, count, 0);
    if (count > 0) check_pointers(call, shape, numbers, given.a, given.b, given.c);
    if (has_products(shape)) {
      call.require_extent({"stride_a", numbers.lda.number}, count, stride_a, 1, 2);
      call.require_extent({"stride_b", numbers.ldb.number}, count, stride_b, 1, 2);
    }
    if (writes_output(shape)) call.require_extent({"stride_c", 13}, count, stride_c, 1, 4);
    if (call.refused()) return;
    run_logged(kStrided.name, {given.m, given.n, given.k, count},
               [&](const Settings& settings) { return BatchRunner(*this, settings).run(stride_c == 0); });
  }
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define BFBLAS_GROUPED(Int, cblas_name, fortran_name)                                                                 \
  BFBLAS_EXPORT void cblas_name(CBLAS_ORDER order, const CBLAS_TRANSPOSE* transa, const CBLAS_TRANSPOSE* transb,      \
                                const Int* m, const Int* n, const Int* k, const float* alpha, const bf16** a,         \
                                const Int* lda, const bf16** b, const Int* ldb, const float* beta, float** c,         \
                                const Int* ldc, Int group_count, const Int* group_size) {                             \
    run_as_meant(GroupedBatch<Int, CBLAS_TRANSPOSE>{order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c,   \
                                                    ldc, group_count, group_size},                                    \
                 __builtin_return_address(0), __func__);                                                              \
  }                                                                                                                   \
  BFBLAS_EXPORT void fortran_name(const char* transa, const char* transb, const Int* m, const Int* n, const Int* k,   \
                                  const float* alpha, const bf16** a, const Int* lda, const bf16** b, const Int* ldb, \
                                  const float* beta, float** c, const Int* ldc, const Int* group_count,               \
                                  const Int* group_size) {                                                            \
    run_as_meant(GroupedBatch<Int, char>{CblasColMajor, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, \
                                         *group_count, group_size},                                                   \
                 __builtin_return_address(0), __func__);                                                              \
  }

#define BFBLAS_STRIDED(Int, cblas_name, fortran_name)                                                               \
  BFBLAS_EXPORT void cblas_name(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, Int m, Int n,    \
                                Int k, float alpha, const bf16* a, Int lda, Int stride_a, const bf16* b, Int ldb,   \
                                Int stride_b, float beta, float* c, Int ldc, Int stride_c, Int count) {             \
    const GemmArguments given = {order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, Type::kF32};  \
    StridedBatch{given, stride_a, stride_b, stride_c, count}.run(Interface::kCblas);                                \
  }                                                                                                                 \
  BFBLAS_EXPORT void fortran_name(const char* transa, const char* transb, const Int* m, const Int* n, const Int* k, \
                                  const float* alpha, const bf16* a, const Int* lda, const Int* stride_a,           \
                                  const bf16* b, const Int* ldb, const Int* stride_b, const float* beta, float* c,  \
                                  const Int* ldc, const Int* stride_c, const Int* count) {                          \
    const GemmArguments given = {CblasColMajor, *transa, *transb, *m,    *n, *k,   *alpha,    a,                    \
                                 *lda,          b,       *ldb,    *beta, c,  *ldc, Type::kF32};                     \
    StridedBatch{given, *stride_a, *stride_b, *stride_c, *count}.run(Interface::kFortran);                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_GROUPED, sbgemm_batch)
BFBLAS_FOR_BOTH_WIDTHS(BFBLAS_STRIDED, sbgemm_batch_strided)

}  // namespace bfblas
