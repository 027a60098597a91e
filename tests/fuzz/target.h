#pragma once

#include <cstddef>
#include <cstdint>

// Makes one call out of the bytes, and aborts if its result is wrong.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
