/* The levels and modules of CANN's log. */
#pragma once

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4

/* In a module's number, it marks a line of the run log. */
#define RUN_LOG_MASK 0x01000000

enum { HCCL = 3 };
