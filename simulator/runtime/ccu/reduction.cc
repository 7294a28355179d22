#include "simulator/runtime/ccu/reduction.h"

#include <algorithm>
#include <cstring>

#include "simulator/data/small_floats.h"

namespace hcclsim::ccu {
namespace {

using enum DataType;

bool IsAnyOf(DataType type, std::initializer_list<DataType> types) {
  return std::ranges::count(types, type) > 0;
}

template <typename Enum>
std::string TextOf(uint32_t code) {
  return code < EnumNames<Enum>::kMembers.size() ? LowerNameOf(static_cast<Enum>(code))
                                                 : fmt::format("number {}", code);
}

DataType TypeOf(uint32_t code) {
  return code < EnumNames<DataType>::kMembers.size() ? static_cast<DataType>(code) : kInvalid;
}

// What to use in its place; empty if the CCU has the reduction.
std::string_view AdviceOn(const Instruction& instruction) {
  const auto is = [&](ReduceOp op) { return instruction.reduce_op == static_cast<uint32_t>(op); };
  if (!is(ReduceOp::kSum) && !is(ReduceOp::kMax) && !is(ReduceOp::kMin)) return "sum, max or min";
  const DataType type = TypeOf(instruction.type);
  const DataType result_type = TypeOf(instruction.result_type);
  const bool usual = IsAnyOf(type, {kUint8, kInt16, kInt32, kFp16, kBfp16, kFp32});
  if (instruction.op == Op::kMove) {
    return usual || IsAnyOf(type, {kInt8, kUint16, kUint32})
               ? ""
               : "an integer type of 8, 16 or 32 bits, fp16, bf16 or fp32";
  }
  if (type == result_type && (usual || (type == kInt8 && !is(ReduceOp::kSum)))) return "";
  if (is(ReduceOp::kSum) && IsAnyOf(type, {kInt8, kHif8, kFp8e4m3, kFp8e5m2}) &&
      IsAnyOf(result_type, {kFp16, kBfp16, kFp32})) {
    return "";
  }
  return "uint8, int16, int32, fp16, bf16 or fp32 for both types, int8 for max and min, or a sum "
         "of "
         "int8, hif8, fp8e4m3 or fp8e5m2 into fp16, bf16 or fp32";
}

}  // namespace

absl::Status CheckReduction(const Instruction& instruction) {
  const std::string_view advice = AdviceOn(instruction);
  if (advice.empty()) return absl::OkStatus();
  return absl::UnimplementedError(fmt::format(
      "the CCU cannot reduce {}{} by {}; use {}", TextOf<DataType>(instruction.type),
      instruction.op == Op::kMove ? ""
                                  : " buffers into " + TextOf<DataType>(instruction.result_type),
      TextOf<ReduceOp>(instruction.reduce_op), advice));
}

bool NeedsFp32Sum(DataType type, DataType result_type, ReduceOp op) {
  return op == ReduceOp::kSum && (type != result_type || type == kFp16 || type == kBfp16);
}

void SumInFp32(DataType type, std::span<const std::byte* const> operands, size_t count,
               DataType result_type, std::byte* result) {
  const size_t size = SizeOf(type);
  const SmallFloat* const small = type == kInt8 ? nullptr : &SmallFloat::Of(type);
  std::vector<float> sums(count, -0.0F);  // Adding to -0 changes no value.
  for (const std::byte* operand : operands) {
    for (size_t index = 0; index < count; ++index) {
      auto code = static_cast<uint16_t>(operand[index]);
      if (size == sizeof(code)) std::memcpy(&code, operand + index * size, sizeof(code));
      sums[index] += small != nullptr ? static_cast<float>(small->Decode(code))
                                      : static_cast<float>(static_cast<int8_t>(code));
    }
  }
  if (result_type == kFp32) {
    std::memcpy(result, sums.data(), count * sizeof(float));
    return;
  }
  const SmallFloat& rounded = SmallFloat::Of(result_type);
  for (size_t index = 0; index < count; ++index) {
    const uint16_t code = rounded.Encode(sums[index]);
    std::memcpy(result + index * sizeof(code), &code, sizeof(code));
  }
}

}  // namespace hcclsim::ccu
