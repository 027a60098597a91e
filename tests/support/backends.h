// For programs that link bfblas_core.
#pragma once

#include <vector>

#include "kernels/cpu.h"
#include "kernels/select.h"

namespace bfblas::test {

inline std::vector<const Backend*> supported_backends() {
  std::vector<const Backend*> backends;
  for (const Backend* backend : all_backends()) {
    if (supports(detect_cpu(), *backend)) backends.push_back(backend);
  }
  return backends;
}

}  // namespace bfblas::test
