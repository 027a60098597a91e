// Shows which threads really work on a call, however busy the machine is.
#pragma once

#include <cstdint>
#include <span>

#include "product.h"

namespace host {

// Makes an operand unreadable, and holds every thread that touches it until the gate opens. One gate at a time.
class Gate {
 public:
  explicit Gate(std::span<bfblas_bf16> operand);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  // The gate opens by itself once this many threads have come and any others have had time to follow.
  static void open_after(int threads);
  static void open();
  static void wait_for(int threads);
  static int arrivals();
};

// The threads that take part in one call, or 0 if its result is wrong. The call waits for `expected` of them.
inline int threads_in_call(Product& product, int expected, decltype(&cblas_sbgemm) sbgemm = cblas_sbgemm) {
  const Gate gate(product.b);
  Gate::open_after(expected);
  return product.runs_right(sbgemm) ? Gate::arrivals() : 0;
}

// True if a large product is right and uses a second thread, where the machine allows one.
inline bool runs_threaded(Product& product, decltype(&cblas_sbgemm) sbgemm = cblas_sbgemm,
                          int allowed = bfblas_get_num_threads()) {
  const int expected = std::min(2, allowed);
  return threads_in_call(product, expected, sbgemm) >= expected;
}

}  // namespace host
