// Choosing a backend: pure functions of the CPU's features.
#pragma once

#include <span>

#include "kernels/backend.h"
#include "kernels/cpu.h"

namespace bfblas {

// This architecture's backends, fastest first.
std::span<const Backend* const> all_backends();

bool supports(const CpuFeatures& cpu, const Backend& backend);

// The fastest of `backends` for the CPU. The last one must need no features.
const Backend& select_backend(const CpuFeatures& cpu, std::span<const Backend* const> backends = all_backends());

}  // namespace bfblas
