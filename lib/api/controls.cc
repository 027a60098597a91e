// The threads, the backend's name and the version.
#include "lib/api/abi.h"
#include "lib/settings.h"
#include "threading/team.h"

namespace bfblas {

BFBLAS_EXPORT void bfblas_set_num_threads(int count) {
  ThreadLimits limits = settings().thread_limits;
  if (count > 0) limits.own = count;
  set_thread_limits(limits);
}

BFBLAS_EXPORT bfblas_status bfblas_set_threading(bfblas_threading threading) {
  if (threading < BFBLAS_THREADING_AUTO || threading > BFBLAS_THREADING_THREADS) return BFBLAS_BAD_THREADING;
  settings();  // or the environment's choice would come later and win
  set_threading(threading);
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT bfblas_status bfblas_set_executor(const bfblas_executor* executor) {
  if (executor && !executor->run) return BFBLAS_NULL_POINTER;
  if (executor && executor->threads < 1) return BFBLAS_BAD_THREADING;
  set_host_executor(executor);
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT int bfblas_get_num_threads() {
  settings();  // applies the environment's count
  return thread_limit();
}

BFBLAS_EXPORT const char* bfblas_get_backend() { return settings().backend->name; }

BFBLAS_EXPORT const char* bfblas_get_version() { return BFBLAS_VERSION; }

}  // namespace bfblas
