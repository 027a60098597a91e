#include "os/cache.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "os/text_file.h"

namespace bfblas {

std::int64_t l2_share_bytes(int cpu, const char* root) {
  // sysconf knows no cache sizes on Arm.
  const auto open = [&](const char* name) {
    return TextFile("%s/sys/devices/system/cpu/cpu%d/cache/index2/%s", root, cpu, name);
  };
  const std::int64_t kibibytes = std::min(open("size").number(), 1LL << 20);
  int sharers = 0;
  open("shared_cpu_list").for_each_listed([&](int /*cpu*/) { ++sharers; });
  return kibibytes > 0 ? std::max<std::int64_t>((kibibytes << 10) / std::max(sharers, 1), 64 << 10) : 1 << 20;
}

std::int64_t own_l2_bytes() {
  static constinit std::atomic<std::int32_t> known[1024];
  const int cpu = std::max(sched_getcpu(), 0);
  auto& bytes = known[cpu % std::size(known)];
  if (bytes.load(std::memory_order_relaxed) == 0) bytes = static_cast<std::int32_t>(l2_share_bytes(cpu));
  return bytes.load(std::memory_order_relaxed);
}

}  // namespace bfblas
