#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "os/cache.h"
#include "os/cgroup.h"
#include "os/pages.h"

namespace bfblas {
namespace {

constexpr const char* kV2Mount = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

using Files = std::map<std::string, std::string>;

template <class Read>
auto read_from(const Files& files, Read read) {
  const std::string root = testing::TempDir() + "/bfblas-cgroup-" + std::to_string(getpid());
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }
  const auto found = read(root.c_str());
  std::filesystem::remove_all(root);
  return found;
}

std::optional<int> quota_with(const Files& files) { return read_from(files, cgroup_cpu_quota); }

std::optional<int> v2_quota(const std::string& own, const std::string& parent = "max 100000\n") {
  return quota_with({{"/proc/self/mountinfo", kV2Mount},
                     {"/proc/self/cgroup", "0::/pods/app\n"},
                     {"/sys/fs/cgroup/pods/cpu.max", parent},
                     {"/sys/fs/cgroup/pods/app/cpu.max", own}});
}

// As Docker sets it up: the container's group is the root of what is mounted.
std::optional<int> v1_quota(const std::string& quota) {
  return quota_with({{"/proc/self/mountinfo",
                      "40 35 0:30 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                      "41 35 0:31 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
                      "42 35 0:32 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"},
                     {"/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/ab\n0::/\n"},
                     {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", quota},
                     {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
}

TEST(CgroupQuota, RoundsUpToWholeCpus) {
  EXPECT_EQ(v2_quota("200000 100000\n"), 2);
  EXPECT_EQ(v2_quota("250000 100000\n"), 3);
  EXPECT_EQ(v2_quota("1000 100000\n"), 1);
  EXPECT_EQ(v1_quota("200000\n"), 2);
  EXPECT_EQ(v1_quota("50000\n"), 1);
}

TEST(CgroupQuota, TakesTheTightestOfAGroupAndItsParents) {
  EXPECT_EQ(v2_quota("max 100000\n", "400000 100000\n"), 4);
  EXPECT_EQ(v2_quota("800000 100000\n", "400000 100000\n"), 4);
  EXPECT_EQ(v2_quota("300000 100000\n", "400000 100000\n"), 3);
}

TEST(CgroupQuota, IsFoundAtTheRootOfANamespace) {
  EXPECT_EQ(quota_with({{"/proc/self/mountinfo", kV2Mount},
                        {"/proc/self/cgroup", "0::/\n"},
                        {"/sys/fs/cgroup/cpu.max", "100000 50000\n"}}),
            2);
}

TEST(CgroupQuota, IsAbsentWhenUnlimitedMissingOrMalformed) {
  for (const char* text : {"max 100000\n", "", "100000\n", "100000 0\n", "x y\n"}) {
    EXPECT_EQ(v2_quota(text), std::nullopt) << text;
  }
  EXPECT_EQ(v1_quota("-1\n"), std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

TEST(L2, IsEachCpusShareOfItsOwnCache) {
  const auto share_of = [](int cpu) {
    return read_from({{"/sys/devices/system/cpu/cpu0/cache/index2/size", "4096K\n"},
                      {"/sys/devices/system/cpu/cpu0/cache/index2/shared_cpu_list", "0-3\n"},
                      {"/sys/devices/system/cpu/cpu4/cache/index2/size", "2048K\n"},
                      {"/sys/devices/system/cpu/cpu4/cache/index2/shared_cpu_list", "4\n"},
                      {"/sys/devices/system/cpu/cpu5/cache/index2/size", "1280K\n"},
                      {"/sys/devices/system/cpu/cpu5/cache/index2/shared_cpu_list", "5,37\n"}},
                     [&](const char* root) { return l2_share_bytes(cpu, root) >> 10; });
  };
  EXPECT_EQ(share_of(0), 1024);
  EXPECT_EQ(share_of(4), 2048);
  EXPECT_EQ(share_of(5), 640);
  EXPECT_EQ(share_of(6), 1024);
}

TEST(NumaNodes, AreThoseWithMemoryAndOneOfTheCpus) {
  const auto nodes_of = [](std::initializer_list<int> members) {
    CpuSet cpus;
    for (const int cpu : members) cpus.add(cpu);
    return read_from({{"/sys/devices/system/node/has_memory", "0-1,3\n"},
                      {"/sys/devices/system/node/node0/cpulist", "0-3,8-11\n"},
                      {"/sys/devices/system/node/node1/cpulist", "4-7,12\n"},
                      {"/sys/devices/system/node/node2/cpulist", "13\n"},
                      {"/sys/devices/system/node/node3/cpulist", "\n"}},
                     [&](const char* root) { return numa_nodes_of(cpus, root); });
  };
  EXPECT_EQ(nodes_of({9}), 0b01);
  EXPECT_EQ(nodes_of({12, 13}), 0b10);
  EXPECT_EQ(nodes_of({3, 4}), 0b11);
}

}  // namespace
}  // namespace bfblas
