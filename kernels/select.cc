#include "kernels/select.h"

#include <cstring>

namespace bfblas {

extern const Backend kSmeBfmmlaBackend, kSmeNeonBackend, kBfmmlaBackend, kNeonBackend;
extern const Backend kAmxBackend, kAvx512Bf16Backend, kAvx512Backend, kAvx2Backend;
extern const Backend kPortableBackend;

std::span<const Backend* const> all_backends() {
  static constexpr const Backend* kBackends[] = {
#if defined(__aarch64__)
      &kSmeBfmmlaBackend, &kSmeNeonBackend, &kBfmmlaBackend, &kNeonBackend,
#elif defined(__x86_64__)
      &kAmxBackend,      &kAvx512Bf16Backend, &kAvx512Backend, &kAvx2Backend,
#endif
      &kPortableBackend,
  };
  return kBackends;
}

bool supports(const CpuFeatures& cpu, const Backend& backend) { return (backend.features & ~cpu.features) == 0; }

const Backend* select_backend(const CpuFeatures& cpu, const char* name, bool (*request)(unsigned features)) {
  const Backend* slow_but_named = nullptr;
  for (const Backend* backend : all_backends()) {
    if (!supports(cpu, *backend) || (name && std::strcmp(name, backend->name) != 0)) continue;
    // AMX always comes with VDPBF16PS for its thin products, and is the fastest backend even where that is slow.
    if ((backend->features & cpu.slow) != 0 && (backend->features & kAmx) == 0) {
      slow_but_named = backend;
    } else if (request(backend->features)) {
      return backend;
    }
  }
  return slow_but_named;
}

}  // namespace bfblas
