// The thread count, the backend's name and the version.
#include "lib/abi.h"
#include "lib/settings.h"
#include "threading/team.h"

namespace bfblas {

BFBLAS_EXPORT void bfblas_set_num_threads(int count) {
  const int default_threads = settings().default_threads;
  set_thread_limit(count > 0 ? count : default_threads);
}

BFBLAS_EXPORT int bfblas_get_num_threads() {
  settings();  // applies the environment's count
  return thread_limit();
}

BFBLAS_EXPORT const char* bfblas_get_backend() { return settings().backend->name; }

BFBLAS_EXPORT const char* bfblas_get_version() { return BFBLAS_VERSION; }

}  // namespace bfblas
