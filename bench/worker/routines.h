// Binds a described call to a library that was loaded by path.
#pragma once

#include <dlfcn.h>

#include <functional>
#include <stdexcept>

#include "operands.h"

namespace bench {

// The library has no way to make the call.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Library {
  void* handle;

  static Library load(const char* path, int scope) {
    void* const handle = dlopen(path, RTLD_NOW | scope);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    return {handle};
  }

  [[nodiscard]] bool has(const char* name) const { return dlsym(handle, name) != nullptr; }

  template <class Function>
  Function* get(const char* name) const {
    if (!has(name)) throw Unsupported(name);
    return reinterpret_cast<Function*>(dlsym(handle, name));
  }
};

// Makes the call and nothing else, and keeps its operands alive. Look-up, planning and packing are already done.
using BoundCall = std::function<void()>;

BoundCall bind_routine(const Library& library, const Call& call, const Operands& operands);
BoundCall bind_onednn(const Library& library, const Call& call, const Operands& operands);
BoundCall bind_aocl(const Library& library, const Call& call, const Operands& operands);

}  // namespace bench
