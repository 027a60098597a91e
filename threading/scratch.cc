#include "threading/scratch.h"

#include <pthread.h>

#include "threading/pages.h"
#include "threading/thread_slot.h"

namespace bfblas {
namespace {

void release(std::byte* scratch) { unmap_pages(scratch, kScratchBytes); }
using Slot = ThreadSlot<std::byte, release>;

alignas(64) std::byte reserve[kScratchBytes];
pthread_mutex_t reserve_lock = PTHREAD_MUTEX_INITIALIZER;

// The thread that held the reserve does not exist in a child.
[[gnu::constructor]] void free_reserve_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { pthread_mutex_init(&reserve_lock, nullptr); });
}

}  // namespace

std::byte* thread_scratch() {
  std::byte* scratch = Slot::get();
  return scratch ? scratch : Slot::keep(map_pages(kScratchBytes));
}

Scratch::Scratch() : data_(thread_scratch()) {
  if (data_) return;
  pthread_mutex_lock(&reserve_lock);
  data_ = reserve;
}

Scratch::~Scratch() {
  if (is_reserve()) pthread_mutex_unlock(&reserve_lock);
}

bool Scratch::is_reserve() const { return data_ == reserve; }

}  // namespace bfblas
