#include "kernels/select.h"

#include <algorithm>

namespace bfblas {

extern const Backend kBfmmlaBackend, kNeonBackend, kAvx512Bf16Backend, kAvx2Backend, kPortableBackend;

std::span<const Backend* const> all_backends() {
  static constexpr const Backend* kBackends[] = {
#if defined(__aarch64__)
      &kBfmmlaBackend,
      &kNeonBackend,
#elif defined(__x86_64__)
      &kAvx512Bf16Backend,
      &kAvx2Backend,
#endif
      &kPortableBackend,
  };
  return kBackends;
}

bool supports(const CpuFeatures& cpu, const Backend& backend) { return (backend.features & ~cpu.features) == 0; }

const Backend& select_backend(const CpuFeatures& cpu, std::span<const Backend* const> backends) {
  // Apple's cores have BFMMLA, but it does half the work of fp32 FMLA in the same time.
  constexpr std::uint32_t kApple = 0x61;
  CpuFeatures fast = cpu;
  if (cpu.midr >> 24 == kApple) fast.features &= ~unsigned{kArmBf16};
  return **std::ranges::find_if(backends, [&](const Backend* backend) { return supports(fast, *backend); });
}

}  // namespace bfblas
