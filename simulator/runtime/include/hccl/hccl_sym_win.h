/* Symmetric memory is not supported. hccl_comm.h declares its functions. */
#pragma once

#include "hccl/hccl_comm.h"
