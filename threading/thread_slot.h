// A pointer for each thread, released when the thread ends.
//
// A thread_local with a destructor will not do: its first use takes the loader's lock, which deadlocks under a
// constructor that dlopen is running, and aborts if memory is short.
#pragma once

#include <pthread.h>

namespace bfblas {

template <class T, void (*Release)(T*)>
class ThreadSlot {
 public:
  static T* get() {
    pthread_once(&once_,
                 [] { ready_ = pthread_key_create(&key_, [](void* value) { Release(static_cast<T*>(value)); }) == 0; });
    return ready_ ? static_cast<T*>(pthread_getspecific(key_)) : nullptr;
  }

  // Follows get(). Returns the value, or releases it and returns null if it cannot be kept.
  static T* keep(T* value) {
    if (!value || (ready_ && pthread_setspecific(key_, value) == 0)) return value;
    Release(value);
    return nullptr;
  }

 private:
  static inline pthread_once_t once_ = PTHREAD_ONCE_INIT;
  static inline pthread_key_t key_;
  static inline bool ready_;
};

}  // namespace bfblas
