// Choosing a backend.
#pragma once

#include <span>

#include "kernels/backend.h"
#include "kernels/cpu.h"

namespace bfblas {

// This architecture's backends, fastest first. Two may have one name, and differ only in their vector kernels.
std::span<const Backend* const> all_backends();

bool supports(const CpuFeatures& cpu, const Backend& backend);

// The fastest backend that the CPU has and `request` grants, with the given name unless that is null. Null if there is
// none of that name.
const Backend* select_backend(const CpuFeatures& cpu, const char* name = nullptr,
                              bool (*request)(unsigned features) = request_features);

}  // namespace bfblas
