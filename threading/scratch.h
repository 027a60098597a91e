// Each thread's working memory: a fixed size, mapped on first use and unmapped when the thread ends.
#pragma once

#include <cstddef>

#include "threading/task_queue.h"

namespace bfblas {

struct Scratch {
  TaskQueue::Share shares[kMostThreads];  // of the call that this thread is making
  std::byte bytes[(std::size_t{4} << 20) - sizeof shares];
};

// Holds the thread's scratch for a scope. A host's pool may start another call on this thread meanwhile, and that gets
// a second one.
class ScratchLease {
 public:
  // When memory is short, those who must have scratch take turns with one static reserve, and the others get null.
  explicit ScratchLease(bool must_have = true);
  ~ScratchLease();
  ScratchLease(const ScratchLease&) = delete;
  ScratchLease& operator=(const ScratchLease&) = delete;

  Scratch* get() const { return scratch_; }
  std::byte* bytes() const { return scratch_->bytes; }
  bool is_reserve() const;

 private:
  Scratch* scratch_;
};

}  // namespace bfblas
