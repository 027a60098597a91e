#pragma once

#include <optional>

namespace bfblas {

// The tightest cgroup v1 or v2 quota on this process, in CPUs rounded up. `root` is put before every path.
std::optional<int> cgroup_cpu_quota(const char* root = "");

}  // namespace bfblas
