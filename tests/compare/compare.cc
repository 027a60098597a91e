// Makes the same calls of bfblas and OpenBLAS, and prints a line for each kind of call on which they differ.
// Usage: compare_openblas LIBBFBLAS LIBOPENBLAS
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "tests/support/flaws.h"
#include "tests/support/rounding.h"
#include "tests/support/trial.h"
#include "tests/support/xerbla.h"

namespace bfblas::test {
namespace {

// What a call did, in a few words.
using Probe = std::function<std::string(void* library)>;

// Neither library is global, or OpenBLAS's calls of its own routines would reach bfblas.
void* load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

// In a child process, so that a crash is one more answer.
std::string isolated(const Probe& probe, void* library) {
  std::array<int, 2> channel{};
  if (pipe(channel.data()) != 0) throw std::runtime_error("no pipe");
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("no child process");
  if (child == 0) {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    const std::string answer = probe(library);
    _exit(write(channel[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  close(channel[1]);
  std::array<char, 256> answer{};
  const ssize_t size = read(channel[0], answer.data(), answer.size());
  close(channel[0]);
  waitpid(child, nullptr, 0);
  return size > 0 ? std::string(answer.data(), size) : "crash";
}

class Comparison {
 public:
  Comparison(const char* ours, const char* theirs) : ours_(load(ours)), theirs_(load(theirs)) {}

  void add(const Call& call, const std::string& topic, const Probe& probe) {
    ++calls_;
    const std::string our_answer = probe(ours_);
    const std::string their_answer = isolated(probe, theirs_);
    if (our_answer == their_answer) return;
    ++differing_calls_;
    const std::string order = call.order == CblasRowMajor ? " row-major" : "";
    differences_.insert(symbol_name(call) + order + ", " + topic + ": bfblas " + our_answer + "; OpenBLAS " +
                        their_answer);
  }

  void print() const {
    for (const std::string& line : differences_) std::cout << line << '\n';
    std::cerr << calls_ << " calls, " << differing_calls_ << " with different answers\n";
  }

 private:
  void* ours_;
  void* theirs_;
  int calls_ = 0;
  int differing_calls_ = 0;
  std::set<std::string> differences_;
};

void compare_result(Comparison& comparison, const std::string& topic, const Case& which) {
  Trial trial(which);
  comparison.add(trial.call(), topic, [&](void* library) {
    std::string reports = reports_during([&] { trial.run(library); });
    if (!reports.empty()) return reports;
    return std::string(trial.fault().empty() ? "right" : "wrong");
  });
}

void compare_results(Comparison& comparison, const Case& base) {
  const Routine& routine = base.call.routine;
  const bool has_scalars = routine.family != Family::kDot && routine.family != Family::kConversion;
  const Draw draw = seeded_draw(1);
  const auto variant = [&](Shape shape, Values values = Values::kSmallIntegers) {
    Case which = draw_case(routine, shape, draw, values);
    std::tie(which.call.form, which.call.order) = std::tie(base.call.form, base.call.order);
    // Zeros are topics of their own.
    if (has_scalars && which.call.alpha == 0) which.call.alpha = 1;
    if (has_scalars && which.call.beta == 0) which.call.beta = 1;
    // Leaves room after each operand, for results to be compared even where a library reads too far.
    which.placement = Placement::kUnaligned;
    which.a.batch_step = which.b.batch_step = which.c.batch_step = 1;
    return which;
  };
  const auto small = [&] { return Shape{draw(1, 40), draw(1, 40), draw(1, 70), draw(1, 3)}; };
  for (int repeat = 0; repeat < 12; ++repeat) {
    compare_result(comparison, "integers", variant(small()));
    compare_result(comparison, "reals", variant(small(), Values::kReals));
    compare_result(comparison, "long sums", variant({6, 5, 4096}, Values::kReals));
    compare_result(comparison, "a size of 0", variant(pick(draw, {Shape{0, 5, 3}, Shape{5, 0, 3}, Shape{5, 3, 0}})));
    if (!has_scalars) continue;
    for (const auto& [topic, scalar] : {std::pair{"alpha = 0", &Call::alpha}, {"beta = 0", &Call::beta}}) {
      Case which = variant(small());
      which.call.*scalar = 0;
      compare_result(comparison, topic, which);
    }
  }
  compare_result(comparison, "large", variant({101, 103, 105, 2}));
}

void compare_errors(Comparison& comparison, const Case& which) {
  const Trial trial(which);
  for (const Flaw& flaw : flaws_of(trial.call())) {
    if (flaw.is_hostile) continue;
    Call call = trial.call();
    flaw.apply(call);
    comparison.add(trial.call(), "bad " + flaw.what.substr(0, flaw.what.find(" = ")), [&](void* library) {
      const std::string reports = reports_during([&] { invoke(call, library); });
      return reports.empty() ? "accepts" : reports;
    });
  }
}

// The bits that a conversion makes of one value.
template <class In>
void compare_conversion(Comparison& comparison, const Routine& routine, const std::string& topic, In in) {
  Call call{.routine = routine, .n = 1, .a = {.data = &in, .ld = 1}};
  comparison.add(call, topic, [&](void* library) {
    uint64_t out = 0;
    call.c = {.data = &out, .ld = 1};
    invoke(call, library);
    return (std::ostringstream() << "0x" << std::hex << out).str();
  });
}

void compare_special_values(Comparison& comparison) {
  const std::map<std::string, uint32_t> floats{
      {"even tie", 0x3f808000}, {"odd tie", 0x3f818000},   {"denormal", 0x807f0000},      {"largest", 0x7f7fffff},
      {"infinity", 0xff800000}, {"quiet NaN", 0xffc10000}, {"signalling NaN", 0x7f810000}};
  for (const auto& [topic, bits] : floats) {
    compare_conversion(comparison, kSbstobf16, topic, bits);
    compare_conversion(comparison, kSbdtobf16, topic, double{std::bit_cast<float>(bits)});
    compare_conversion(comparison, kSbf16tos, topic, static_cast<uint16_t>(bits >> 16));
    compare_conversion(comparison, kDbf16tod, topic, static_cast<uint16_t>(bits >> 16));
  }
  compare_conversion(comparison, kSbdtobf16, "just above a tie", 1 + 0x1p-8 + 0x1p-40);
}

}  // namespace
}  // namespace bfblas::test

int main(int argc, char** argv) try {
  using namespace bfblas::test;
  if (argc != 3) throw std::runtime_error("usage: compare_openblas LIBBFBLAS LIBOPENBLAS");
  Comparison comparison(argv[1], argv[2]);
  for (const Routine& routine : kRoutines) {
    if (routine == kMklGemm) continue;
    for (const Case& which : cases_to_spoil(routine)) {
      if (is_64_bit(which.call.form) || which.call.transa != which.call.transb) continue;
      compare_errors(comparison, which);
      if (which.call.transa == CblasNoTrans) compare_results(comparison, which);
    }
  }
  compare_special_values(comparison);
  comparison.print();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
