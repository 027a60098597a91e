#include "tests/fuzz/target.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <span>

#include "lib/tiny.h"
#include "tests/support/backends.h"
#include "tests/support/flaws.h"
#include "tests/support/trial.h"
#include "tests/support/workers.h"
#include "tests/support/xerbla.h"

namespace bfblas::test {
namespace {

constexpr int64_t kMostCost = 4'000'000;

// Takes as many bytes as each range needs, and gives the lowest value once they run out.
Draw draw_from(std::span<const uint8_t> bytes) {
  return [bytes](int64_t low, int64_t high) mutable {
    int64_t value = 0;
    for (int64_t range = high - low; range > 0 && !bytes.empty(); range >>= 8) {
      value = value << 8 | bytes.front();
      bytes = bytes.subspan(1);
    }
    return low + value % (high - low + 1);
  };
}

Case draw_affordable_case(const Draw& draw) {
  const Routine& routine = kRoutines[draw(0, kRoutines.size() - 1)];
  const auto size = [&] { return draw(0, pick(draw, {8, 40, 140, 140, 1100, 40000})); };
  const Shape shape{size(), size(), size(), draw(0, 5)};
  Case which =
      draw_case(routine, shape, draw, pick(draw, {Values::kSmallIntegers, Values::kReals, Values::kNonFinite}));
  for (Spacing* spacing : {&which.a, &which.b, &which.c}) spacing->padding += draw(0, 1) * draw(0, 70);

  auto& [m, n, k, count] = which.shape;
  while (which.cost() > kMostCost) {
    *std::max({&m, &n, &k}, [](const int64_t* left, const int64_t* right) { return *left < *right; }) /= 2;
    if (routine.family == Family::kGemmt) n = m;
  }
  return which;
}

// Spoils a small valid call, which must then be refused.
std::string fault_in_refusal(const Draw& draw) {
  const Routine& routine = kRoutines[draw(0, kRoutines.size() - 1)];
  const std::vector<Case> cases = cases_to_spoil(routine);
  if (cases.empty()) return "";
  const Trial trial(cases[draw(0, std::ssize(cases) - 1)]);
  const std::vector<Flaw> flaws = flaws_of(trial.call());
  Call call = trial.call();
  for (int64_t count = draw(1, 3); count > 0; --count) flaws[draw(0, std::ssize(flaws) - 1)].apply(call);
  const bool is_refused = !reports_during([&] { invoke(call); }).empty();
  return is_refused && (routine == kSbdot || trial.output_is_untouched()) ? "" : describe(call) + ": not refused";
}

std::string fault_in_call(const Draw& draw) {
  static const std::vector<const Backend*> backends = runnable_backends();
  static Workers workers;
  use_backend(backends[draw(0, std::ssize(backends) - 1)]);
  const auto block = [&] { return static_cast<int>(draw(1, pick(draw, {16, 200, 1 << 30}))); };
  settings().blocks = draw(0, 1) == 0 ? Blocks{} : Blocks{block(), block(), block()};
  settings().eager_threads = draw(0, 1) == 1;
  settings().compression = pick(draw, {Compression::kWhereItPays, Compression::kAtAnySize});
  const int threads = pick(draw, {1, 1, 2, 3, 8});

  Trial trial(draw_affordable_case(draw));
  const std::string reports = reports_during([&] { workers.run(threads, [&] { trial.run(); }); });
  return reports.empty() ? trial.fault() : reports + describe(trial.call());
}

}  // namespace
}  // namespace bfblas::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace bfblas::test;
  const Draw draw = draw_from({data, size});
  const std::string fault = draw(0, 15) == 15 ? fault_in_refusal(draw) : fault_in_call(draw);
  if (fault.empty()) return 0;
  const bfblas::Blocks& blocks = bfblas::settings().blocks;
  std::cerr << fault << "\non " << bfblas_get_backend() << " with blocks " << blocks.mc << ',' << blocks.nc << ','
            << blocks.kc << '\n';
  std::abort();
}
