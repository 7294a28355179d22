/* Programs include the primitives under either folder. */
#pragma once

#include "hccl/hcomm_primitives.h"
