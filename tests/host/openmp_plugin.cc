// Brings an OpenMP runtime into the process that loads it.
extern "C" void run_team(int size, void (*body)(void*), void* argument) {
#pragma omp parallel num_threads(size)
  body(argument);
}
