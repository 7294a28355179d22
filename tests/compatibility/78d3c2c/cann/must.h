// Ends the program when a CANN call fails.
#pragma once

#include <cstdio>
#include <cstdlib>

inline void Must(int result, const char* call) {
  if (result == 0) return;
  std::fprintf(stderr, "%s failed with %d\n", call, result);
  std::fflush(stdout);
  std::_Exit(1);
}

#define MUST(call) Must(call, #call)
