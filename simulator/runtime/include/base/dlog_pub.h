/* CANN's log, on standard error. */
#pragma once

#include <stdint.h>

#include "base/log_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The lowest level that is printed. `run_log`, if not null, gets whether the run log is. */
int32_t dlog_getlevel(int32_t module, int32_t* run_log);
void DlogRecord(int32_t module, int32_t level, const char* format, ...);

#ifdef __cplusplus
}
#endif
