// Element-wise reduction of real bytes, with the widest vectors that this processor has.
#pragma once

#include <cstddef>

#include "tasks/enums.h"

namespace hcclsim {

// dst[i] = op(a[i], b[i]) for `count` elements, at any alignment. `dst` may equal `a` or `b`.
// Integers wrap. Floats round to nearest, and MAX and MIN pass a NaN on. `op` is SUM, PROD, MAX or
// MIN.
void ReduceElements(DataType type, ReduceOp op, std::byte* dst, const std::byte* a,
                    const std::byte* b, size_t count);

}  // namespace hcclsim
