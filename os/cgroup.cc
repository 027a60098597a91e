#include "os/cgroup.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <string_view>

#include "os/text_file.h"

namespace bfblas {
namespace {

// Takes the text up to the next separator off the front of `rest`.
const char* field(char*& rest, const char* separator = " ") { return rest ? strsep(&rest, separator) : ""; }

bool lists_cpu(char* controllers) {
  while (controllers) {
    if (std::strcmp(field(controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

// This process's group in the v2 hierarchy, or in the v1 hierarchy that has the cpu controller.
std::string_view own_group(TextFile& groups, bool v2) {
  while (char* rest = groups.next_line()) {
    field(rest, ":");
    char* controllers = strsep(&rest, ":");
    if (rest && (v2 ? *controllers == '\0' : lists_cpu(controllers))) return rest;
  }
  return "";
}

// No quota is written as "max" in v2 and as -1 in v1.
int quota_in(const char* root, const char* mount_point, std::string_view group, bool v2) {
  const auto open = [&](const char* name) {
    return TextFile("%s%s%.*s/%s", root, mount_point, static_cast<int>(group.size()), group.begin(), name);
  };
  TextFile file = open(v2 ? "cpu.max" : "cpu.cfs_quota_us");
  char* line = file.next_line();
  if (!line) return INT_MAX;
  const long long quota = std::strtoll(line, &line, 10);
  const long long period = v2 ? std::strtoll(line, nullptr, 10) : open("cpu.cfs_period_us").number();
  return quota > 0 && period > 0 ? static_cast<int>(std::min<long long>((quota - 1) / period + 1, INT_MAX)) : INT_MAX;
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const char* root) {
  int tightest = INT_MAX;
  TextFile mounts("%s/proc/self/mountinfo", root);
  while (char* line = mounts.next_line()) {
    char* options = std::strstr(line, " - cgroup");
    if (!options) continue;
    options += std::strlen(" - ");
    const bool v2 = std::strcmp(field(options), "cgroup2") == 0;
    field(options);
    if (!v2 && !lists_cpu(options)) continue;
    for (int skipped = 0; skipped < 3; ++skipped) field(line);
    const std::string_view mounted_group = field(line);
    const char* mount_point = field(line);

    // A container may see only its own part of the hierarchy. The quota of every group above this one applies too.
    TextFile groups("%s/proc/self/cgroup", root);
    std::string_view group = own_group(groups, v2);
    if (mounted_group != "/") {
      const bool is_below = group.size() >= mounted_group.size() &&
                            std::ranges::mismatch(mounted_group, group).in1 == mounted_group.end();
      group.remove_prefix(is_below ? mounted_group.size() : group.size());
    }
    for (std::size_t end = group.size(); end != std::string_view::npos; end = group.rfind('/')) {
      group.remove_suffix(group.size() - end);
      tightest = std::min(tightest, quota_in(root, mount_point, group, v2));
    }
  }
  return tightest == INT_MAX ? std::nullopt : std::optional(tightest);
}

}  // namespace bfblas
