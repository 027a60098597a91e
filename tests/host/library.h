// A shared library that is loaded for the length of a scope.
#pragma once

#include <dlfcn.h>

#include "gate.h"
#include "process.h"

namespace host {

class Library {
 public:
  explicit Library(const char* path, int scope = RTLD_LOCAL) : handle_(dlopen(path, RTLD_NOW | scope)) {
    if (handle_ == nullptr) require(false, dlerror());
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { require(dlclose(handle_) == 0, "dlclose"); }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }
  [[nodiscard]] auto sbgemm() const { return find<decltype(cblas_sbgemm)>("cblas_sbgemm"); }
  [[nodiscard]] int threads() const { return find<int()>("bfblas_get_num_threads")(); }
  [[nodiscard]] bool runs_threaded() const {
    Product product(kLarge);
    return host::runs_threaded(product, sbgemm(), threads());
  }
  // Of a large product. It needs BFBLAS_VERBOSE.
  [[nodiscard]] std::string executor() const {
    return logged("executor", [&] { require(runs_threaded(), "a threaded product"); });
  }

 private:
  void* handle_;
};

}  // namespace host
