// The instructions of the software model that have state, or arithmetic of their own.
#pragma once

#include <cstdint>

#include "kernels/backend.h"

namespace bfblas {

// The library's backends of these names, built on the model.
extern const Backend kModelledAmxBackend, kModelledAvx512Bf16Backend, kModelledAvx512Backend;

namespace model {

float truncate(double value);
bf16 to_bf16(float value);
void vdpbf16ps(void* sums, const void* a, const void* b);

// Each thread has its own tiles. Whatever would fault on a CPU aborts.
void ldtilecfg(const void* from);
void sttilecfg(void* to);
void tilerelease();
void tilezero(int tile);
void tileloadd(int tile, const void* from, Index stride);
void tilestored(int tile, void* to, Index stride);
void tdpbf16ps(int sums, int a, int b);

// What this thread has run.
struct Trace {
  Index configurations = 0, multiplies = 0;
  void (*on_row)(const void* address, bool is_store) = nullptr;  // of a tile that is loaded or stored
  bool skips_arithmetic = false;
};
Trace& trace();

}  // namespace model
}  // namespace bfblas
