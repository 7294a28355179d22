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

/* Copies at most `count` characters, and a terminator. */
static inline errno_t strncpy_s(char* dst, size_t most, const char* src, size_t count) {
  size_t length = 0;
  if (!dst || most == 0) return HCCLSIM_ERANGE;
  while (src && length < count && length < most && src[length] != '\0') ++length;
  if (!src || length == most) {
    dst[0] = '\0';
    return HCCLSIM_ERANGE;
  }
  memmove(dst, src, length);
  dst[length] = '\0';
  return EOK;
}

static inline errno_t strcat_s(char* dst, size_t most, const char* src) {
  size_t length = 0;
  if (!dst) return HCCLSIM_ERANGE;
  while (length < most && dst[length] != '\0') ++length;
  return strcpy_s(dst + length, most - length, src);
}

/* These two write at most `count` characters. They give the length, or -1 when the text is cut. */
static inline int vsnprintf_s(char* dst, size_t most, size_t count, const char* format,
                              va_list arguments) {
  const size_t room = count < most ? count + 1 : most;
  int length;
  if (!dst || !format || most == 0) return -1;
  length = vsnprintf(dst, room, format, arguments);
  return length >= 0 && (size_t)length < room ? length : -1;
}

static inline int snprintf_s(char* dst, size_t most, size_t count, const char* format, ...) {
  va_list arguments;
  int length;
  va_start(arguments, format);
  length = vsnprintf_s(dst, most, count, format, arguments);
  va_end(arguments);
  return length;
}

/* Gives the length, or -1 and an empty string when the text does not fit. As in CANN, the compiler
   does not check the format, so code that prints a uint64_t with %llu builds with -Werror. */
static inline int sprintf_s(char* dst, size_t most, const char* format, ...) {
  va_list arguments;
  int length;
  va_start(arguments, format);
  length = vsnprintf_s(dst, most, most, format, arguments);
  va_end(arguments);
  if (length < 0 && dst && most > 0) dst[0] = '\0';
  return length;
}
