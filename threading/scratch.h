// Each thread's working memory: a fixed size, mapped on first use and unmapped when the thread ends.
#pragma once

#include <cstddef>

namespace bfblas {

constexpr std::size_t kScratchBytes = std::size_t{4} << 20;

// Null if memory is short.
std::byte* thread_scratch();

// Scratch that cannot fail: when memory is short, callers take turns with one static reserve.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return data_; }
  bool is_reserve() const;

 private:
  std::byte* data_;
};

}  // namespace bfblas
