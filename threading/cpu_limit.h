// How many CPUs this process may use.
#pragma once

#include <optional>
#include <string>

namespace bfblas {

// The tightest cgroup v1 or v2 quota on this process, in CPUs rounded up. `root` is put before every path.
std::optional<int> cgroup_cpu_quota(const std::string& root = "");

// The smaller of the affinity mask and the quota, as they were at the first call.
int usable_cpus();

}  // namespace bfblas
