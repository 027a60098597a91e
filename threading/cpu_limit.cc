#include "threading/cpu_limit.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <exception>
#include <fstream>
#include <sstream>

#include "threading/headroom.h"

namespace bfblas {
namespace {

bool lists_cpu(const std::string& controllers) { return ("," + controllers + ",").find(",cpu,") != std::string::npos; }

// This process's group in the v2 hierarchy, or in the v1 hierarchy that has the cpu controller.
std::optional<std::string> own_group(const std::string& root, bool v2) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    if (v2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

// No quota is written as "max" in v2 and as -1 in v1.
int quota_in(const std::string& folder, bool v2) {
  std::int64_t quota = 0, period = 0;
  if (v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX))
                                 : INT_MAX;
}

int affinity_cpus() {
  cpu_set_t mask[8];  // the kernel's limit of 8,192 CPUs
  return sched_getaffinity(getpid(), sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const std::string& root) {
  int tightest = INT_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t separator = line.find(" - cgroup");
    if (separator == std::string::npos) continue;
    std::string skip, mounted_group, mount_point, type, options;
    std::istringstream(line) >> skip >> skip >> skip >> mounted_group >> mount_point;
    std::istringstream(line.substr(separator)) >> skip >> type >> skip >> options;
    const bool v2 = type == "cgroup2";
    if (!v2 && !lists_cpu(options)) continue;

    // A container may see only its own part of the hierarchy. The quota of every group above this one applies too.
    std::string group = own_group(root, v2).value_or("");
    if (mounted_group != "/") group.erase(0, group.starts_with(mounted_group) ? mounted_group.size() : group.size());
    const std::string top = root + mount_point;
    for (std::size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
      group.resize(end);
      tightest = std::min(tightest, quota_in(top + group, v2));
    }
  }
  return tightest == INT_MAX ? std::nullopt : std::optional(tightest);
}

int usable_cpus() {
  // Racing first calls agree, so this needs no lock that a fork could leave held.
  static constinit std::atomic<int> known = 0;
  int cpus = known.load(std::memory_order_relaxed);
  if (cpus > 0) return cpus;
  if (!can_allocate()) return 1;
  try {
    cpus = std::min(affinity_cpus(), cgroup_cpu_quota().value_or(INT_MAX));
  } catch (const std::exception&) {
    return 1;
  }
  known.store(cpus, std::memory_order_relaxed);
  return cpus;
}

}  // namespace bfblas
