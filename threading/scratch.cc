#include "threading/scratch.h"

#include <pthread.h>

#include "os/pages.h"

namespace bfblas {
namespace {

// A thread_local with a destructor will not do: its first use takes the loader's lock, which deadlocks under a
// constructor that dlopen is running, and aborts if memory is short.
pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t key;
bool has_key;

Scratch reserve;
pthread_mutex_t reserve_lock = PTHREAD_MUTEX_INITIALIZER;

void release(void* scratch) { unmap_pages(static_cast<std::byte*>(scratch), sizeof(Scratch)); }

// The thread that held the reserve does not exist in a child.
[[gnu::constructor]] void free_reserve_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { pthread_mutex_init(&reserve_lock, nullptr); });
}

}  // namespace

ScratchLease::ScratchLease(bool must_have) {
  pthread_once(&key_once, [] { has_key = pthread_key_create(&key, release) == 0; });
  scratch_ = has_key ? static_cast<Scratch*>(pthread_getspecific(key)) : nullptr;
  if (scratch_) {
    pthread_setspecific(key, nullptr);
    return;
  }
  scratch_ = reinterpret_cast<Scratch*>(map_pages(sizeof(Scratch)));
  if (scratch_ || !must_have) return;
  pthread_mutex_lock(&reserve_lock);
  scratch_ = &reserve;
}

ScratchLease::~ScratchLease() {
  if (is_reserve()) {
    pthread_mutex_unlock(&reserve_lock);
  } else if (scratch_ && (!has_key || pthread_getspecific(key) || pthread_setspecific(key, scratch_) != 0)) {
    release(scratch_);
  }
}

bool ScratchLease::is_reserve() const { return scratch_ == &reserve; }

}  // namespace bfblas
