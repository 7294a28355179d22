// The types that the CCU reduces, and the precision of a reduction of buffers.
#pragma once

#include <span>

#include "simulator/runtime/ccu/trace.h"
#include "tasks/enums.h"

namespace hcclsim::ccu {

// Unimplemented if the CCU lacks the types or the operator of `instruction`, which reduces.
absl::Status CheckReduction(const Instruction& instruction);

// Whether a reduction of buffers differs from one that rounds to its type after each operand.
bool NeedsFp32Sum(DataType type, DataType result_type, ReduceOp op);

// Adds `count` elements of each operand in order, in fp32, and rounds once. `result` may overlap
// the operands.
void SumInFp32(DataType type, std::span<const std::byte* const> operands, size_t count,
               DataType result_type, std::byte* result);

}  // namespace hcclsim::ccu
