#include "simulator/runtime/server/output_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "simulator/data/reduce.h"
#include "simulator/data/small_floats.h"

namespace hcclsim::runtime {
namespace {

template <typename T>
T Load(const std::byte* bytes, size_t size = sizeof(T)) {
  T value = 0;
  std::memcpy(&value, bytes, size);
  return value;
}

double Decode(DataType type, const std::byte* bytes) {
  if (type == DataType::kFp64) return Load<double>(bytes);
  if (type == DataType::kFp32) return Load<float>(bytes);
  return SmallFloat::Of(type).Decode(Load<uint16_t>(bytes, SizeOf(type)));
}

// The distance from 1 to the next value of the type.
double EpsilonOf(DataType type) {
  if (type == DataType::kFp64) return std::numeric_limits<double>::epsilon();
  if (type == DataType::kFp32) return std::numeric_limits<float>::epsilon();
  const SmallFloat& format = SmallFloat::Of(type);
  return format.Decode(static_cast<uint16_t>(format.Encode(1) + 1)) - 1;
}

bool Holds(const Bytes& bytes, uint64_t offset, uint64_t size) {
  return offset + size <= bytes.size();
}

}  // namespace

const Bytes& OutputCheck::Reduced(const Collective& claim, Extent extent) {
  if (reduced_offset_ == extent.offset && reduced_.size() == extent.bytes) return reduced_;
  reduced_offset_ = extent.offset;
  reduced_.assign(&inputs_[0][extent.offset], &inputs_[0][extent.offset] + extent.bytes);
  for (const Bytes& input : inputs_.subspan(1)) {
    ReduceElements(claim.dtype, claim.reduce, reduced_.data(), reduced_.data(),
                   &input[extent.offset], extent.bytes / SizeOf(claim.dtype));
  }
  return reduced_;
}

bool OutputCheck::IsWithinRounding(const Collective& claim, uint64_t input_offset,
                                   const std::byte* got, const std::byte* wanted) const {
  const bool sums = claim.reduce == ReduceOp::kSum;
  if (exact_ || !IsFloatingPoint(claim.dtype)) return false;
  const double value = Decode(claim.dtype, got);
  const double reference = Decode(claim.dtype, wanted);
  if (!std::isfinite(value) && !std::isfinite(reference)) return true;
  if (!sums && claim.reduce != ReduceOp::kProd) return value == reference;
  double scale = std::abs(reference);
  if (sums) {
    scale = 0;
    for (const Bytes& input : inputs_) scale += std::abs(Decode(claim.dtype, &input[input_offset]));
  }
  return std::abs(value - reference) <=
         static_cast<double>(inputs_.size()) * EpsilonOf(claim.dtype) * scale;
}

std::optional<uint64_t> OutputCheck::FirstWrongElement(const Collective& claim, Rank position,
                                                       const Bytes& output) {
  const uint64_t element = SizeOf(claim.dtype);
  for (const OutputPiece& piece :
       ExpectedOutput(claim, static_cast<Rank>(inputs_.size()), position)) {
    const bool reduces = piece.source == kEveryRank;
    const auto holds_source = [&](const Bytes& input) {
      return Holds(input, piece.input_offset, piece.bytes);
    };
    if (!Holds(output, piece.output_offset, piece.bytes) ||
        !std::ranges::all_of(reduces ? inputs_ : inputs_.subspan(piece.source, 1), holds_source)) {
      return piece.output_offset / element;
    }
    const std::byte* got = &output[piece.output_offset];
    const std::byte* wanted = reduces ? Reduced(claim, {piece.input_offset, piece.bytes}).data()
                                      : &inputs_[piece.source][piece.input_offset];
    if (std::memcmp(got, wanted, piece.bytes) == 0) continue;
    for (uint64_t offset = 0; offset < piece.bytes; offset += element) {
      if (std::memcmp(got + offset, wanted + offset, element) != 0 &&
          !(reduces &&
            IsWithinRounding(claim, piece.input_offset + offset, got + offset, wanted + offset))) {
        return (piece.output_offset + offset) / element;
      }
    }
  }
  return std::nullopt;
}

}  // namespace hcclsim::runtime
