#include "tests/support/call.h"

#include <sstream>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

void* find_symbol(void* library, const std::string& name) {
  void* symbol = dlsym(library, name.c_str());
  if (symbol == nullptr) throw std::runtime_error("no symbol " + name);
  return symbol;
}

template <class Result, class... Arguments>
Result call_symbol(void* symbol, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(symbol)(arguments...);
}

// Turns the arguments of a Call into those of one form of the ABI.
template <class Int, bool kFortran>
class Sender {
 public:
  Sender(const Call& call, void* library) : call_(call), symbol_(find_symbol(library, symbol_name(call))) {}

  void send(std::span<const Call> groups) const {
    const Call& x = call_;
    if (x.routine.family == Family::kBatch) {
      send_batch(groups);
    } else if (x.routine.output == Type::kBf16) {
      send_one(round_to_bf16(x.alpha), round_to_bf16(x.beta));
    } else {
      send_one(x.alpha, x.beta);
    }
  }

 private:
  template <class Scalar>
  void send_one(Scalar alpha, Scalar beta) const {
    const Call& x = call_;
    switch (x.routine.family) {
      case Family::kGemm:
        return with_order(x.transa, x.transb, x.m, x.n, x.k, alpha, x.a.data, x.a.ld, x.b.data, x.b.ld, beta, x.c.data,
                          x.c.ld);
      case Family::kGemmt:
        return with_order(x.uplo, x.transa, x.transb, x.n, x.k, alpha, x.a.data, x.a.ld, x.b.data, x.b.ld, beta,
                          x.c.data, x.c.ld);
      case Family::kStridedBatch:
        return with_order(x.transa, x.transb, x.m, x.n, x.k, alpha, x.a.data, x.a.ld, x.a.stride, x.b.data, x.b.ld,
                          x.b.stride, beta, x.c.data, x.c.ld, x.c.stride, x.count);
      case Family::kGemv:
        return with_order(x.transa, x.m, x.n, alpha, x.a.data, x.a.ld, x.b.data, x.b.ld, beta, x.c.data, x.c.ld);
      case Family::kDot:
        *static_cast<float*>(x.c.data) = plain<float>(x.n, x.a.data, x.a.ld, x.b.data, x.b.ld);
        return;
      case Family::kScal:
        return plain(x.n, alpha, x.c.data, x.c.ld);
      default:
        return plain(x.n, x.a.data, x.a.ld, x.c.data, x.c.ld);
    }
  }

  void send_batch(std::span<const Call> groups) const {
    const auto per_group = [&](auto field) {
      std::vector<decltype(convert(field(call_)))> values;
      for (const Call& group : groups) values.push_back(convert(field(group)));
      return values;
    };
    const auto member = [&](auto Call::* field) { return per_group([field](const Call& x) { return x.*field; }); };
    const auto ld = [&](Argument Call::* field) { return per_group([field](const Call& x) { return (x.*field).ld; }); };
    const auto pointers = [&](Argument Call::* field, int64_t element_size) {
      std::vector<char*> values;
      for (const Call& group : groups) {
        auto* first = static_cast<char*>((group.*field).data);
        for (int64_t product = 0; product < group.count; ++product) {
          values.push_back(first == nullptr ? nullptr : first + product * (group.*field).stride * element_size);
        }
      }
      // Keeps the array from being null when the batch is empty.
      values.push_back(nullptr);
      return values;
    };
    with_order(member(&Call::transa).data(), member(&Call::transb).data(), member(&Call::m).data(),
               member(&Call::n).data(), member(&Call::k).data(), member(&Call::alpha).data(),
               pointers(&Call::a, 2).data(), ld(&Call::a).data(), pointers(&Call::b, 2).data(), ld(&Call::b).data(),
               member(&Call::beta).data(), pointers(&Call::c, 4).data(), ld(&Call::c).data(),
               static_cast<int64_t>(groups.size()), member(&Call::count).data());
  }

  template <class... Arguments>
  void with_order(Arguments... arguments) const {
    if constexpr (kFortran) {
      plain(arguments...);
    } else {
      plain(call_.order, arguments...);
    }
  }

  template <class Result = void, class... Arguments>
  Result plain(Arguments... arguments) const {
    return call_symbol<Result>(symbol_, pass(convert(arguments))...);
  }

  template <class Value>
  auto convert(Value value) const {
    if constexpr (std::is_same_v<Value, int64_t>) {
      return static_cast<Int>(value);
    } else if constexpr (kFortran && std::is_same_v<Value, CBLAS_TRANSPOSE>) {
      return letter(call_.lower_case ? "ntcr" : "NTCR", value - CblasNoTrans);
    } else if constexpr (kFortran && std::is_same_v<Value, CBLAS_UPLO>) {
      return letter(call_.lower_case ? "ul" : "UL", value - CblasUpper);
    } else {
      return value;
    }
  }

  static char letter(std::string_view letters, size_t index) { return index < letters.size() ? letters[index] : 'X'; }

  template <class Value>
  static auto pass(const Value& value) {
    if constexpr (kFortran && !std::is_pointer_v<Value>) {
      return &value;
    } else {
      return value;
    }
  }

  const Call& call_;
  void* symbol_;
};

void invoke_linear(const Call& x, void* library) {
  const auto type = [](const Argument& argument) { return argument.type == Type::kBf16 ? BFBLAS_BF16 : BFBLAS_F32; };
  bfblas_weights* weights = nullptr;
  auto status = call_symbol<bfblas_status>(find_symbol(library, "bfblas_pack"), &weights, type(x.b), x.b.data, x.n, x.k,
                                           x.b.ld, x.b.stride);
  if (status == BFBLAS_SUCCESS) {
    status = call_symbol<bfblas_status>(find_symbol(library, "bfblas_linear"), weights, x.m, type(x.a), x.a.data,
                                        x.a.ld, x.bias, x.activation, type(x.c), x.c.data, x.c.ld);
  }
  call_symbol<void>(find_symbol(library, "bfblas_free"), weights);
  if (status != BFBLAS_SUCCESS) throw std::runtime_error("status " + std::to_string(status) + " from " + describe(x));
}

}  // namespace

bool has_form(const Routine& routine, Form form) {
  if (routine.family == Family::kLinear) return form == Form::kCblas;
  return !is_fortran(form) || routine != kMklGemm;
}

std::string symbol_name(const Call& call) {
  const std::string name(call.routine.name);
  const bool wide = is_64_bit(call.form);
  if (call.routine.family == Family::kLinear) return "bfblas_" + name;
  if (is_fortran(call.form)) return name + (wide ? "_64_" : "_");
  if (!wide) return "cblas_" + name;
  return "cblas_" + name + (call.routine == kMklGemm ? "_64" : "64_");
}

std::string describe(const Call& call) {
  std::ostringstream text;
  text << symbol_name(call) << " order=" << call.order << " uplo=" << call.uplo << " trans=" << call.transa << ','
       << call.transb << " m=" << call.m << " n=" << call.n << " k=" << call.k << " count=" << call.count
       << " alpha=" << call.alpha << " beta=" << call.beta << " ld=" << call.a.ld << ',' << call.b.ld << ','
       << call.c.ld << " stride=" << call.a.stride << ',' << call.b.stride << ',' << call.c.stride;
  if (call.routine.family == Family::kLinear) {
    text << " fp32=" << (call.a.type == Type::kFloat) << ',' << (call.b.type == Type::kFloat) << ','
         << (call.c.type == Type::kFloat) << " bias=" << (call.bias != nullptr) << " activation=" << call.activation;
  }
  return text.str();
}

void invoke(const Call& call, void* library) {
  if (call.routine.family == Family::kLinear) {
    invoke_linear(call, library);
  } else {
    invoke_batch({&call, 1}, library);
  }
}

void invoke_batch(std::span<const Call> groups, void* library) {
  const Call& first = groups.front();
  switch (first.form) {
    case Form::kCblas:
      return Sender<int32_t, false>(first, library).send(groups);
    case Form::kCblas64:
      return Sender<int64_t, false>(first, library).send(groups);
    case Form::kFortran:
      return Sender<int32_t, true>(first, library).send(groups);
    case Form::kFortran64:
      return Sender<int64_t, true>(first, library).send(groups);
  }
}

}  // namespace bfblas::test
