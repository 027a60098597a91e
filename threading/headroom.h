// Finds out whether memory and threads can be had, before calling code that does not survive their absence.
#pragma once

#include <cstddef>

namespace bfblas {

// Whether a few small allocations would succeed now. Even throwing bad_alloc can abort a process that has no memory.
bool can_allocate();

// Whether `count` more threads could run at once, each with its scratch and a stack of `stack_bytes`.
bool can_start_threads(int count, std::size_t stack_bytes);

}  // namespace bfblas
