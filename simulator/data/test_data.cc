#include "simulator/data/test_data.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "simulator/data/small_floats.h"

namespace hcclsim {
namespace {

using enum DataType;

static_assert(std::endian::native == std::endian::little);

// Every whole number up to this is exact in the type.
uint64_t ExactUpTo(DataType type) {
  if (type == kFp32 || type == kFp64) return uint64_t{1} << 24;
  if (type == kFp16) return 2048;
  return SizeOf(type) == 2 ? 256 : 8;
}

bool IsSigned(DataType type) {
  return type == kInt8 || type == kInt16 || type == kInt32 || type == kInt64 || type == kInt128;
}

}  // namespace

// SplitMix64's mixer, since any element of any rank must be computable alone.
uint64_t TestData::Random(Rank rank, uint64_t index) const {
  uint64_t bits = (seed_ << 32 | rank) * 0xD1342543DE82EF95 + index * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Where a type cannot hold a share from every rank, a window of ranks that moves with the element
// gives one, and the others give the operator's identity.
double TestData::Real(Rank rank, uint64_t element) const {
  const uint64_t random = Random(rank, element);
  const uint64_t place = (rank + Random(kEveryRank, element) % ranks_) % ranks_;
  const uint64_t exact = ExactUpTo(dtype_);
  const double sign = dtype_ != kFp8e8m0 && random >> 63 != 0 ? -1 : 1;
  if (reduce_ == ReduceOp::kProd) return sign * (place < 3 ? 2 : 1);
  if (dtype_ == kFp8e8m0) {
    // It holds only powers of two and no zero, so in a sum one share is so large that the rest
    // vanish.
    return std::ldexp(
        1, reduce_ == ReduceOp::kSum && place > 0 ? -127 : static_cast<int>(random % 64));
  }
  if (reduce_ != ReduceOp::kSum) return sign * static_cast<double>(1 + random % exact);
  const uint64_t givers = std::min<uint64_t>(ranks_, exact);
  return place < givers ? static_cast<double>(1 + random % (exact / givers)) : 0;
}

__uint128_t TestData::RealBits(Rank rank, uint64_t element) const {
  double value = Real(rank == kEveryRank ? 0 : rank, element);
  for (Rank other = 1; rank == kEveryRank && other < ranks_; ++other) {
    value = CombineReals(reduce_, value, Real(other, element));
  }
  if (dtype_ == kFp64) return std::bit_cast<uint64_t>(value);
  return dtype_ == kFp32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                         : SmallFloat::Of(dtype_).Encode(value);
}

// Odd factors keep a product from wrapping to zero.
__uint128_t TestData::Integer(Rank rank, uint64_t element) const {
  const __uint128_t high = dtype_ == kInt128 ? Random(rank, ~element) : 0;
  return high << 64 | Random(rank, element) | (reduce_ == ReduceOp::kProd ? 1 : 0);
}

__uint128_t TestData::IntegerBits(Rank rank, uint64_t element) const {
  // Orders elements as their type does.
  const auto key = [&](__uint128_t bits) {
    return bits << (128 - 8 * SizeOf(dtype_)) ^ (IsSigned(dtype_) ? __uint128_t{1} << 127 : 0);
  };
  __uint128_t value = Integer(rank == kEveryRank ? 0 : rank, element);
  for (Rank other = 1; rank == kEveryRank && other < ranks_; ++other) {
    const __uint128_t share = Integer(other, element);
    if (reduce_ == ReduceOp::kSum) {
      value += share;
    } else if (reduce_ == ReduceOp::kProd) {
      value *= share;
    } else if ((key(share) > key(value)) == (reduce_ == ReduceOp::kMax)) {
      value = share;
    }
  }
  return value;
}

void TestData::Fill(Rank rank, uint64_t offset, std::span<std::byte> bytes) const {
  // Data that is only copied may be any bits, and is made eight bytes at a time.
  const uint64_t unit = reduces_ ? SizeOf(dtype_) : 8;
  for (uint64_t index = offset / unit, skipped = offset % unit; !bytes.empty();
       ++index, skipped = 0) {
    const __uint128_t bits = (!reduces_                 ? Random(rank, index)
                              : IsFloatingPoint(dtype_) ? RealBits(rank, index)
                                                        : IntegerBits(rank, index)) >>
                             (8 * skipped);
    const size_t length = std::min(unit - skipped, bytes.size());
    std::memcpy(bytes.data(), &bits, length);
    bytes = bytes.subspan(length);
  }
}

}  // namespace hcclsim
