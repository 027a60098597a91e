// The bits of a result do not depend on how many threads made it.
#include "tests/results/suite.h"
#include "tests/support/workers.h"

namespace bfblas::test {
namespace {

std::string fault_on_any_thread_count(const Case& which) {
  static Workers workers;
  Trial trial(which);
  workers.run(1, [&] { trial.run(); });
  if (std::string fault = trial.fault(); !fault.empty()) return fault;
  const std::vector<std::byte> serial = trial.output();

  for (const int threads : {2, 3, 7, Workers::kMost}) {
    // The first count also shows that it does not matter how many threads the library finds worthwhile.
    settings().eager_threads = threads != 2;
    workers.run(threads, [&] { trial.run(); });
    if (trial.output() != serial) return describe(trial.call()) + ": other bits on " + std::to_string(threads);
  }
  // Without an arena around it, a call runs on the crew.
  bfblas_set_threading(BFBLAS_THREADING_THREADS);
  bfblas_set_num_threads(5);
  trial.run();
  bfblas_set_num_threads(0);
  bfblas_set_threading(BFBLAS_THREADING_AUTO);
  settings().eager_threads = false;
  return trial.output() == serial ? "" : describe(trial.call()) + ": other bits on plain threads";
}

TEST_P(Results, ProductsHaveTheSameBitsOnAnyThreadCount) {
  for (const Routine& routine : {kSbgemm, kSbgemm, kBgemm, kSbgemmt, kLinear}) {
    for (const Shape shape : {Shape{17, 19, 23}, Shape{70, 131, 67}, Shape{1, 700, 300}, Shape{500, 3, 200},
                              Shape{9, 200, 150}, Shape{301, 270, 9}, Shape{2, 7, 900}, Shape{1, 900, 5},
                              Shape{3, 5, 20001}, Shape{16, 16, 70000}, Shape{300, 400, 1100}}) {
      add(routine, shape, Values::kReals).call.alpha = 1;
    }
  }
  for (int64_t thin = 1; thin <= 33; thin += 4) add_every_layout(kSbgemm, {thin, 333, 260}, Values::kReals);
  sweep(fault_on_any_thread_count);
}

TEST_P(Results, OtherRoutinesHaveTheSameBitsOnAnyThreadCount) {
  for (int repeat = 0; repeat < 4; ++repeat) {
    for (const Routine& routine : {kBatch, kStridedBatch}) {
      for (const Shape shape : {Shape{5, 7, 9, 150}, Shape{70, 90, 80, 3}, Shape{2, 3, 20000, 2},
                                Shape{260, 200, 190, 3}, Shape{9, 30, 30000, 2}}) {
        add(routine, shape, Values::kReals);
      }
    }
    for (const Routine& routine : {kSbgemv, kBgemv}) {
      for (const Shape shape : {Shape{300, 1, 400}, Shape{3, 1, 30000}}) add(routine, shape, Values::kReals);
    }
    for (const Routine& routine : {kSbdot, kBscal, kSbstobf16, kSbdtobf16, kSbf16tos, kDbf16tod}) {
      const int64_t n = repeat == 0 ? 400001 : 40001;
      add(routine, {n, 1, n}, Values::kReals);
    }
  }
  sweep(fault_on_any_thread_count);
}

TEST_P(Results, SmallBlocksHaveTheSameBitsOnAnyThreadCount) {
  settings().blocks = {24, 64, 32};
  for (const Routine& routine : {kSbgemm, kBgemm, kSbgemmt, kLinear}) {
    for (int repeat = 0; repeat < 8; ++repeat) {
      add(routine, {draw_(60, 200), draw_(60, 200), draw_(60, 130)}, Values::kReals);
    }
  }
  sweep(fault_on_any_thread_count);
}

}  // namespace
}  // namespace bfblas::test
