// Tells ThreadSanitizer what it cannot see inside oneTBB's binary: tasks start after the call that hands them out, and
// end before it returns. Nothing orders one task against another, so any overlap between two is still reported.
#include <sanitizer/tsan_interface.h>

#include "threading/workers.h"

namespace bfblas {

// The real run_on_workers, which the ThreadSanitizer build renames.
decltype(run_on_workers) run_on_unseen_workers;

void run_on_workers(int threads, int limit, std::int64_t tasks, std::byte* scratch, TaskRef task) {
  char start = 0;
  char end = 0;
  __tsan_release(&start);
  run_on_unseen_workers(threads, limit, tasks, scratch, [&](std::int64_t number, std::byte* own_scratch) {
    __tsan_acquire(&start);
    task(number, own_scratch);
    __tsan_release(&end);
  });
  __tsan_acquire(&end);
}

}  // namespace bfblas

// oneTBB's own calls of memset and the like are seen, but not the locks around them.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "called_from_lib:libtbb.so\n";
}
