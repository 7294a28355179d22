// Assertions for the test programs that run under `exec`.
#pragma once

#include <unistd.h>

#include <cstdio>

inline void Expect(bool holds, int line) {
  if (holds) return;
  std::printf("BAD line %d\n", line);
  std::fflush(stdout);
  _exit(3);
}
#define EXPECT(condition) Expect(condition, __LINE__)
#define OK(call) Expect((call) == 0, __LINE__)
