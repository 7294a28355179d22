// Addresses, time, and the bounds that keep both from overflowing.
#pragma once

#include <cstdint>

namespace hcclsim {

inline constexpr uint32_t kMaxRanks = 1 << 18;

using Picoseconds = int64_t;
inline constexpr Picoseconds kMicrosecond = 1'000'000;
constexpr double ToMicroseconds(Picoseconds time) {
  return static_cast<double>(time) / kMicrosecond;
}

// An address holds its buffer's id, plus one, above a 42-bit offset, so it decodes without a
// search.
using Address = uint64_t;
using BufferId = uint32_t;

inline constexpr int kOffsetBits = 42;
inline constexpr uint32_t kMaxBuffers = (1 << (64 - kOffsetBits)) - 1;
// Half of what an offset can hold, so that an offset plus a size never reaches the next buffer.
inline constexpr uint64_t kMaxBufferBytes = uint64_t{1} << (kOffsetBits - 1);

constexpr Address BaseOf(BufferId buffer) { return (Address{buffer} + 1) << kOffsetBits; }
constexpr BufferId BufferOf(Address address) {
  return static_cast<BufferId>((address >> kOffsetBits) - 1);
}
constexpr uint64_t OffsetOf(Address address) { return address & ((Address{1} << kOffsetBits) - 1); }

struct Range {
  Address address = 0;
  uint64_t bytes = 0;
};

}  // namespace hcclsim
