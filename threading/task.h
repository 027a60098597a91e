#pragma once

#include <cstddef>
#include <cstdint>

namespace bfblas {

// A borrowed callable that takes a task's number and the scratch of the thread that runs it. It must not throw.
class TaskRef {
 public:
  template <class Body>
  TaskRef(const Body& body)
      : body_(&body), call_([](const void* erased, std::int64_t task, std::byte* scratch) {
          (*static_cast<const Body*>(erased))(task, scratch);
        }) {}

  void operator()(std::int64_t task, std::byte* scratch) const { call_(body_, task, scratch); }

 private:
  const void* body_;
  void (*call_)(const void*, std::int64_t, std::byte*);
};

}  // namespace bfblas
