/* The part of CANN's portability layer that operators use. */
#pragma once

#include <limits.h>
#include <stdlib.h>

#include "../securec.h"

/* Reads an environment variable into `value`. The name is the variable's own, after MM_ENV_. */
#define MM_SYS_GET_ENV(name, value) ((value) = getenv(&#name[sizeof "MM_ENV_" - 1]))
