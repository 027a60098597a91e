// A host with megabytes of static thread-local data, which every thread's stack must hold. It ends its main thread
// rather than the process, so it exits only if the library's threads do.
#include "gate.h"
#include "interposer.h"
#include "process.h"

#ifndef BFBLAS_THREAD_LOCAL_BYTES
#define BFBLAS_THREAD_LOCAL_BYTES 1
#endif

thread_local volatile char private_data[BFBLAS_THREAD_LOCAL_BYTES];

int main() {
  constexpr int kThreads = 4;
  private_data[0] = 1;
  host::pretend_cpus(kThreads);
  bfblas_set_num_threads(kThreads);
  host::Product product(host::kLarge);
  for (int burst = 0; burst < 3; ++burst, usleep(20'000)) {
    host::require(host::threads_in_call(product, kThreads) == kThreads, "a call on every thread");
  }
  pthread_exit(nullptr);
}
