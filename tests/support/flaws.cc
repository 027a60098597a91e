#include "tests/support/flaws.h"

#include <limits>

namespace bfblas::test {
namespace {

class FlawList {
 public:
  explicit FlawList(const Call& call)
      : valid_(call),
        wide_(is_64_bit(call.form)),
        lowest_(wide_ ? std::numeric_limits<int64_t>::min() : std::numeric_limits<int32_t>::min()) {}

  std::vector<Flaw> take() { return std::move(flaws_); }

  // The values just outside the valid ones, and zero.
  template <class Enum>
  void bad_enum(const std::string& name, int number, Enum Call::* field, Enum first, Enum last) {
    for (const int value : {0, first - 1, last + 1}) {
      add(name, value, number, [=](Call& call) { call.*field = static_cast<Enum>(value); });
    }
  }

  void bad_transpose(const std::string& name, int number, CBLAS_TRANSPOSE Call::* field) {
    bad_enum(name, number, field, CblasNoTrans, CblasConjNoTrans);
  }

  void negative(const std::string& name, int number, int64_t Call::* field) {
    for (const int64_t value : {int64_t{-1}, lowest_}) {
      add(name, value, number, [=](Call& call) { call.*field = value; });
    }
  }

  // Each `number` is that of the leading dimension or increment. The pointer is the argument before it.
  void matrix(const std::string& name, int number, Argument Call::* field) {
    for (const int64_t value : {(valid_.*field).ld - 1, int64_t{0}, int64_t{-1}, lowest_}) {
      set_ld(name, value, number, field, false);
    }
    pointer(name, number, field);
  }

  void vector(const std::string& name, int number, Argument Call::* field) {
    set_ld(name, 0, number, field, false);
    reversible_pointer(name, number, field);
  }

  void reversible_pointer(const std::string& name, int number, Argument Call::* field) {
    pointer(name, number, field);
    if (wide_) set_ld(name, lowest_, number, field, true);
  }

  void pointer(const std::string& name, int number, Argument Call::* field) {
    flaws_.push_back({"null " + name, number - 1, [=](Call& call) { (call.*field).data = nullptr; }, true});
    if (!wide_) return;
    // The first wraps around to a small extent; the last is too large without wrapping.
    for (const int64_t value : {int64_t{1} << 62, std::numeric_limits<int64_t>::max(), int64_t{1} << 57}) {
      set_ld(name, value, number, field, true);
    }
  }

  void largest_sizes(int number) {
    const auto apply = [largest = -(lowest_ + 1)](Call& call) {
      call.m = call.n = call.k = call.a.ld = call.b.ld = call.c.ld = largest;
    };
    flaws_.push_back({"the largest sizes", number, apply, true});
  }

 private:
  void add(const std::string& name, int64_t value, int number, std::function<void(Call&)> apply, bool hostile = false) {
    flaws_.push_back({name + " = " + std::to_string(value), number, std::move(apply), hostile});
  }

  void set_ld(const std::string& name, int64_t value, int number, Argument Call::* field, bool hostile) {
    add("stride of " + name, value, number, [=](Call& call) { (call.*field).ld = value; }, hostile);
  }

  const Call& valid_;
  bool wide_;
  int64_t lowest_;
  std::vector<Flaw> flaws_;
};

void add_matrices(FlawList& list, bool exchanged) {
  list.negative("k", 5, &Call::k);
  list.matrix("a", exchanged ? 10 : 8, &Call::a);
  list.matrix("b", exchanged ? 8 : 10, &Call::b);
  list.matrix("c", 13, &Call::c);
  list.largest_sizes(8);
}

}  // namespace

std::vector<Case> cases_to_spoil(const Routine& routine) {
  std::vector<Case> cases;
  if (routine.family == Family::kLinear) return cases;
  for (const Form form : kForms) {
    for (const CBLAS_ORDER order : {CblasColMajor, CblasRowMajor}) {
      const bool has_order = !is_fortran(form) && has_matrices(routine.family);
      if (!has_form(routine, form) || (order == CblasRowMajor && !has_order)) continue;
      for (const CBLAS_TRANSPOSE transa : {CblasNoTrans, CblasTrans}) {
        for (const CBLAS_TRANSPOSE transb : {CblasNoTrans, CblasTrans}) {
          Call& call = cases.emplace_back(plain_case(routine, {5, 7, 9, 2})).call;
          std::tie(call.form, call.order, call.transa, call.transb) = std::tie(form, order, transa, transb);
          if (routine.family == Family::kScal) call.alpha = 2;
        }
      }
    }
  }
  return cases;
}

std::vector<Flaw> flaws_of(const Call& call) {
  FlawList list(call);
  const Family family = call.routine.family;
  const bool row_major = call.order == CblasRowMajor;
  switch (family) {
    case Family::kDot:
    case Family::kConversion:
      list.reversible_pointer("x", 3, &Call::a);
      list.reversible_pointer("y", 5, family == Family::kDot ? &Call::b : &Call::c);
      return list.take();
    case Family::kScal:
      list.pointer("x", 4, &Call::c);
      return list.take();
    case Family::kGemv:
      list.bad_transpose("trans", 1, &Call::transa);
      list.negative("m", row_major ? 3 : 2, &Call::m);
      list.negative("n", row_major ? 2 : 3, &Call::n);
      list.matrix("a", 6, &Call::a);
      list.vector("x", 8, &Call::b);
      list.vector("y", 11, &Call::c);
      list.largest_sizes(6);
      break;
    case Family::kGemmt:
      list.bad_enum("uplo", 1, &Call::uplo, CblasUpper, CblasLower);
      list.bad_transpose("transa", 2, &Call::transa);
      list.bad_transpose("transb", 3, &Call::transb);
      list.negative("n", 4, &Call::n);
      add_matrices(list, false);
      break;
    default:
      list.bad_transpose("transa", row_major ? 2 : 1, &Call::transa);
      list.bad_transpose("transb", row_major ? 1 : 2, &Call::transb);
      list.negative("m", row_major ? 4 : 3, &Call::m);
      list.negative("n", row_major ? 3 : 4, &Call::n);
      add_matrices(list, row_major);
  }
  if (family == Family::kBatch) list.negative("group_size", 15, &Call::count);
  if (family == Family::kStridedBatch) list.negative("count", 17, &Call::count);
  if (!is_fortran(call.form)) list.bad_enum("order", 0, &Call::order, CblasRowMajor, CblasColMajor);
  return list.take();
}

}  // namespace bfblas::test
