// More oneTBB workers than the machine has cores.
#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "bfblas.h"

namespace bfblas::test {

class Workers {
 public:
  static constexpr int kMost = 64;

  // bfblas uses up to `threads` threads while `action` runs.
  template <class Action>
  void run(int threads, const Action& action) {
    bfblas_set_num_threads(threads);
    arena_.execute(action);
    bfblas_set_num_threads(0);
  }

 private:
  tbb::global_control limit_{tbb::global_control::max_allowed_parallelism, kMost};
  tbb::task_arena arena_{kMost};
};

}  // namespace bfblas::test
