// For programs that link bfblas_core.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/select.h"

#ifdef BFBLAS_X86_MODEL
#include "tests/model/instructions.h"
#endif

namespace bfblas::test {

inline bool runs_here(const Backend& backend) {
  return supports(detect_cpu(), backend) && request_features(backend.features);
}

inline std::vector<const Backend*> modelled_backends() {
#ifdef BFBLAS_X86_MODEL
  return {&kModelledAmxBackend, &kModelledAvx512Bf16Backend, &kModelledAvx512Backend};
#else
  return {};
#endif
}

inline bool is_modelled(const Backend* backend) { return std::ranges::count(modelled_backends(), backend) > 0; }

// Unlike a backend's own name, it is different for each.
inline std::string test_name(const Backend* backend) {
  const char* vectors = (backend->features & kSme) == 0       ? ""
                        : (backend->features & kArmBf16) != 0 ? "_bfmmla"
                                                              : "_neon";
  return backend->name + std::string(vectors) + (is_modelled(backend) ? "_modelled" : "");
}

// Those that the CPU has, and the model of those that it lacks. BFBLAS_TEST_MODEL asks for every model.
inline std::vector<const Backend*> runnable_backends() {
  std::vector<const Backend*> backends;
  for (const Backend* backend : all_backends()) {
    if (runs_here(*backend)) backends.push_back(backend);
  }
  for (const Backend* backend : modelled_backends()) {
    if (!runs_here(*backend) || std::getenv("BFBLAS_TEST_MODEL")) backends.push_back(backend);
  }
  return backends;
}

}  // namespace bfblas::test
