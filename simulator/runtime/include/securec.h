/* The bounds-checked C functions that CANN's headers bring in. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int errno_t;
#ifndef EOK
#define EOK 0
#endif
#define HCCLSIM_ERANGE 34

static inline errno_t memset_s(void* dst, size_t most, int value, size_t count) {
  if (!dst || count > most) return HCCLSIM_ERANGE;
  memset(dst, value, count);
  return EOK;
}

static inline errno_t memcpy_s(void* dst, size_t most, const void* src, size_t count) {
  if (!dst || !src || count > most) return HCCLSIM_ERANGE;
  memcpy(dst, src, count);
  return EOK;
}

static inline errno_t strcpy_s(char* dst, size_t most, const char* src) {
  return src ? memcpy_s(dst, most, src, strlen(src) + 1) : HCCLSIM_ERANGE;
}

/* Gives the length, or -1 and an empty string when the text does not fit. */
__attribute__((format(printf, 3, 4))) static inline int sprintf_s(char* dst, size_t most,
                                                                  const char* format, ...) {
  va_list arguments;
  int length;
  if (!dst || !format || most == 0) return -1;
  va_start(arguments, format);
  length = vsnprintf(dst, most, format, arguments);
  va_end(arguments);
  if (length >= 0 && (size_t)length < most) return length;
  dst[0] = '\0';
  return -1;
}
