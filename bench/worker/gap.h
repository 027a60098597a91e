// The host's own work between two calls.
#pragma once

#include <chrono>

namespace bench {

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Gap {
 public:
  // Loads libgomp only if asked to, since a library may behave differently beside an OpenMP runtime.
  explicit Gap(bool openmp);

  // Keeps the caller busy for that long, or every thread of a parallel region.
  void spend(double seconds) const;

 private:
  using Parallel = void(void (*body)(void*), void* argument, unsigned threads, unsigned flags);
  Parallel* parallel_ = nullptr;
};

}  // namespace bench
