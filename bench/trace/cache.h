// A simulation of a Neoverse core's data caches.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <istream>
#include <ostream>
#include <unordered_set>
#include <vector>

namespace bench {

constexpr uint64_t kLineBytes = 64;

// Set-associative, least recently used, allocating on writes, with no prefetcher.
template <uint64_t Bytes, uint64_t Ways>
class Cache {
 public:
  bool hits(uint64_t line) {
    auto& set = sets_[line % sets_.size()];
    if (set[0] == line) return true;
    const auto found = std::ranges::find(set, line);
    const bool hit = found != set.end();
    const auto slot = hit ? found : found - 1;
    *slot = line;
    std::rotate(set.begin(), slot, slot + 1);
    return hit;
  }

 private:
  std::array<std::array<uint64_t, Ways>, Bytes / kLineBytes / Ways> sets_ = {};
};

// Counts bytes by region of memory, starting from empty caches.
class Traffic {
 public:
  // Reads each region's address and size. All other memory is one more region.
  explicit Traffic(std::istream& in) {
    for (Region region; in >> region.start >> region.size;) regions_.push_back(region);
    regions_.push_back({.size = UINT64_MAX});
  }

  void record(uint64_t address, uint64_t size) {
    Region& region = *std::ranges::find_if(regions_, [&](const Region& r) { return address - r.start < r.size; });
    region.accessed += size;
    for (uint64_t line = address / kLineBytes; line <= (address + size - 1) / kLineBytes; ++line) {
      if (l1_.hits(line)) continue;
      region.into_l1 += kLineBytes;
      if (l2_.hits(line)) continue;
      region.into_l2 += kLineBytes;
      if (seen_.insert(line).second) region.distinct += kLineBytes;
    }
  }

  void write(std::ostream& out) const {
    for (const Region& r : regions_) {
      out << r.distinct << ' ' << r.accessed << ' ' << r.into_l1 << ' ' << r.into_l2 << '\n';
    }
  }

 private:
  struct Region {
    uint64_t start = 0, size = 0;
    uint64_t distinct = 0, accessed = 0, into_l1 = 0, into_l2 = 0;
  };

  Cache<64 << 10, 4> l1_;
  Cache<1 << 20, 8> l2_;
  std::unordered_set<uint64_t> seen_;
  std::vector<Region> regions_;
};

}  // namespace bench
