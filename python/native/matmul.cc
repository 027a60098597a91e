#include "matmul.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace bfblas::python {
namespace {

// The library batches fp32 results alone. Small bf16 results pass through this many floats at a time.
constexpr Index kStagedFloats = Index{1} << 17;

// An array seen as a stack of matrices.
struct Stack {
  std::byte* data;
  bfblas_type type;
  Index rows, columns, row_stride, column_stride;
  Extents shape, strides;  // These cover the leading axes alone.

  // An array that lacks one of a matrix's axes is given it, with length 1.
  Stack(const Array& array, bool has_rows, bool has_columns)
      : data(array.data), type(array.type), shape(array.shape), strides(array.strides) {
    columns = has_columns ? shape.pop_back() : 1;
    column_stride = has_columns ? strides.pop_back() : 1;
    rows = has_rows ? shape.pop_back() : 1;
    row_stride = has_rows ? strides.pop_back() : 1;
  }

  bool row_major() const {
    return rows * columns == 0 || ((columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns));
  }
  bool column_major() const { return (rows == 1 || row_stride == 1) && (columns == 1 || column_stride >= rows); }
  bool fits_blas() const { return row_major() || column_major(); }
  CBLAS_TRANSPOSE trans() const { return row_major() ? CblasNoTrans : CblasTrans; }
  Index ld() const {
    return row_major() ? std::max(columns, rows > 1 ? row_stride : 0) : std::max(rows, columns > 1 ? column_stride : 0);
  }

  void transpose() {
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }

  // Leading axes are counted from the last, as broadcasting aligns them.
  Index length(int from_last) const { return from_last < shape.size() ? shape[shape.size() - 1 - from_last] : 1; }
  Index stride(int from_last) const { return length(from_last) > 1 ? strides[shape.size() - 1 - from_last] : 0; }

  // The matrix that meets matrix number `index` of the result.
  template <class Element>
  Element* matrix(Index index, const Stack& result) const {
    Index offset = 0;
    for (int axis = 0; axis < shape.size(); index /= result.length(axis++)) {
      offset += index % result.length(axis) * stride(axis);
    }
    return reinterpret_cast<Element*>(data) + offset;
  }

  // Whether the matrices along the last leading axis, taken together, are the rows of one matrix.
  bool can_fold() const {
    return row_major() && (length(0) == 1 || (rows == 1 ? stride(0) >= columns : stride(0) == rows * row_stride));
  }

  void drop_axis() {
    if (shape.size() == 0) return;
    shape.pop_back();
    strides.pop_back();
  }

  void fold() {
    if (rows == 1) row_stride = stride(0);
    rows *= length(0);
    drop_axis();
  }
};

// Sorted by stride, each axis of a safe result steps over all that the earlier ones span.
bool may_overlap_itself(const Array& array) {
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    Index span = 1;
    for (int other = 0; other < array.shape.size(); ++other) {
      if (other != axis && std::abs(array.strides[other]) <= std::abs(array.strides[axis])) {
        span += (array.shape[other] - 1) * std::abs(array.strides[other]);
      }
    }
    if (array.shape[axis] > 1 && std::abs(array.strides[axis]) < span) return true;
  }
  return false;
}

Array operand(const Host& host, nb::handle object, const char* name) {
  Array array = host.view(object, name);
  if (array.type != BFBLAS_BF16) nb::raise_type_error("%s has type float32, and matmul multiplies bfloat16", name);
  if (array.shape.size() == 0) raise_value_error(std::string(name) + " has no axes");
  return array;
}

Extents result_shape(const Array& a, const Array& b) {
  const Stack left(a, a.shape.size() > 1, true), right(b, true, b.shape.size() > 1);
  const auto refuse = [&](const char* reason) {
    raise_value_error("cannot multiply shapes " + a.shape.text() + " and " + b.shape.text() + ": " + reason);
  };
  if (left.columns != right.rows) refuse("the inner lengths differ");
  Extents shape;
  for (int axis = std::max(left.shape.size(), right.shape.size()) - 1; axis >= 0; --axis) {
    const Index one = left.length(axis), other = right.length(axis);
    if (one != other && one != 1 && other != 1) refuse("the leading axes do not broadcast");
    shape.push_back(one == 1 ? other : one);
  }
  if (a.shape.size() > 1) shape.push_back(left.rows);
  if (b.shape.size() > 1) shape.push_back(right.columns);
  return shape;
}

// Computes the products from number `first` on, one for each place in `results`.
void run_batch(const Stack& a, const Stack& b, const Stack& c, Index first, std::vector<float*>& results, Index ldc,
               float beta) {
  const Index count = std::ssize(results), lda = a.ld(), ldb = b.ld();
  std::vector<const bfblas_bf16*> lefts(count), rights(count);
  for (Index i = 0; i < count; ++i) {
    lefts[i] = a.matrix<bfblas_bf16>(first + i, c);
    rights[i] = b.matrix<bfblas_bf16>(first + i, c);
  }
  const CBLAS_TRANSPOSE transa = a.trans(), transb = b.trans();
  const float alpha = 1;
  cblas_sbgemm_batch64_(CblasRowMajor, &transa, &transb, &c.rows, &c.columns, &a.columns, &alpha, lefts.data(), &lda,
                        rights.data(), &ldb, &beta, results.data(), &ldc, 1, &count);
}

void run_staged(const Stack& a, const Stack& b, const Stack& c) {
  const Index count = c.shape.product(), size = c.rows * c.columns, step = std::min(count, kStagedFloats / size);
  std::vector<float> stage(step * size);
  std::vector<float*> results;
  for (Index first = 0; first < count; first += step) {
    results.resize(std::min(step, count - first));
    for (Index i = 0; i < std::ssize(results); ++i) results[i] = &stage[i * size];
    run_batch(a, b, c, first, results, c.columns, 0);
    for (Index i = 0; i < std::ssize(results); ++i) {
      cblas_sbstobf1664_(size, results[i], 1, c.matrix<bfblas_bf16>(first + i, c), 1);
    }
  }
}

void run(Stack& a, Stack& b, Stack& c, bool accumulate) {
  if (!c.row_major()) {
    std::swap(a, b);
    for (Stack* stack : {&a, &b, &c}) stack->transpose();
  }
  // Matrices that share their right operand are faster as one tall matrix.
  while (c.shape.size() > 0 && b.stride(0) == 0 && a.length(0) == c.length(0) && a.can_fold() && c.can_fold()) {
    a.fold();
    c.fold();
    b.drop_axis();
  }

  const Index count = c.shape.product();
  if (c.type == BFBLAS_F32 && count == 1) {
    cblas_sbgemm64_(CblasRowMajor, a.trans(), b.trans(), c.rows, c.columns, a.columns, 1, a.matrix<bfblas_bf16>(0, c),
                    a.ld(), b.matrix<bfblas_bf16>(0, c), b.ld(), accumulate, c.matrix<float>(0, c), c.ld());
  } else if (c.type == BFBLAS_F32) {
    std::vector<float*> results(count);
    for (Index i = 0; i < count; ++i) results[i] = c.matrix<float>(i, c);
    run_batch(a, b, c, 0, results, c.ld(), accumulate);
  } else if (count > 1 && !accumulate && c.ld() == c.columns && c.rows * c.columns <= kStagedFloats / 4) {
    run_staged(a, b, c);
  } else {
    constexpr bfblas_bf16 kOne = 0x3f80;
    for (Index i = 0; i < count; ++i) {
      cblas_bgemm64_(CblasRowMajor, a.trans(), b.trans(), c.rows, c.columns, a.columns, kOne,
                     a.matrix<bfblas_bf16>(i, c), a.ld(), b.matrix<bfblas_bf16>(i, c), b.ld(), accumulate ? kOne : 0,
                     c.matrix<bfblas_bf16>(i, c), c.ld());
    }
  }
}

}  // namespace

nb::object matmul(const Host& host, nb::handle a, nb::handle b, nb::handle out, nb::handle dtype, bool accumulate) {
  Array left = operand(host, a, "a"), right = operand(host, b, "b");
  const bool has_rows = left.shape.size() > 1, has_columns = right.shape.size() > 1;
  Result result(host, out, dtype, BFBLAS_F32, result_shape(left, right), left);
  const Array& target = result.array();
  if (target.shape.product() == 0) return result.finish();

  if (!left.addressable || !Stack(left, has_rows, true).fits_blas()) left = host.copy(left);
  if (!right.addressable || !Stack(right, true, has_columns).fits_blas()) right = host.copy(right);
  if (!out.is_none() && (!target.addressable || !Stack(target, has_rows, has_columns).fits_blas() ||
                         may_overlap_itself(target) || target.overlaps(left) || target.overlaps(right))) {
    if (accumulate) raise_value_error("cannot accumulate into this out");
    result.detour();
  }
  {
    Stack lefts(left, has_rows, true), rights(right, true, has_columns), results(target, has_rows, has_columns);
    const nb::gil_scoped_release release;
    run(lefts, rights, results, accumulate);
  }
  return result.finish();
}

}  // namespace bfblas::python
