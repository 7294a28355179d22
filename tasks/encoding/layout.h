// A binary layout as a table of fields. The one table drives encoding, decoding, range checks,
// dumps and the reference page. Fields are shifts and masks, since the compiler chooses where C++
// bit-fields go. Everything is little-endian, and bits that no field covers are reserved.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/enums.h"

namespace hcclsim::encoding {

using Bytes = std::vector<uint8_t>;
using ByteSpan = std::span<const uint8_t>;

// A member of the struct that a layout encodes: Sqe, Wqe or DoorbellWord.
struct Input {
  std::string_view name;  // HCCL's name for it; empty when there is no input
  uint16_t offset = 0;
  uint8_t bytes = 0;
};

// A mapping between small inputs, such as the members of an enum, and what a field holds for them.
struct Codes {
  static constexpr uint8_t kNone = 255;

  std::array<uint8_t, 256> code_of = {};
  std::array<uint8_t, 256> input_of = {};
  std::span<const std::string_view> names;  // of the inputs; empty when they are plain numbers
};

// While `input` is one of the numbers in the bit set `when`, a field holds `value`.
struct Pin {
  Input input;
  uint64_t when = 0;
  uint64_t value = 0;
};

struct Field {
  std::string_view name;
  uint16_t first_bit = 0;
  uint8_t width = 0;
  Input input;
  uint64_t least = 0;  // of the input; without one, both are the field's fixed value
  uint64_t most = 0;
  uint8_t shift = 0;  // low bits of the input that the field leaves out
  bool coded = false;
  const Codes* codes = nullptr;  // when coded
  Pin pin;
  bool selects = false;  // tells its layout from others

  constexpr bool fixed() const { return input.name.empty(); }
  constexpr uint64_t mask() const { return ~uint64_t{0} >> (64 - width); }
};

struct Layout {
  std::string_view format;  // "david_sqe"
  std::string_view task;    // "sdma_copy"
  uint32_t bytes = 0;
  std::span<const Field> fields;  // in the order of their bits
};

// The bits of `field` in an entry that is long enough to hold it.
uint64_t BitsOf(const Field& field, ByteSpan entry);

// What a field accepts: "0 to 8191", "254", "SUM, MAX, MIN".
std::string AllowedText(const Field& field);

// "FP32" for a code that stands for a named input, the input in decimal for any other code.
std::string CodeText(const Codes& codes, uint64_t code);

// The member of `record`, which must be of the struct that `input` belongs to.
uint64_t ValueOf(const Input& input, const void* record);
void SetValue(const Input& input, void* record, uint64_t value);

// The layout that a possibly faulty entry comes closest to, or an error if its type is unknown.
absl::StatusOr<const Layout*> ClosestLayout(std::span<const Layout* const> layouts, ByteSpan entry);

// The reserved bits of one byte of a layout.
uint8_t ReservedBits(const Layout& layout, uint32_t byte);

std::string HexOf(ByteSpan bytes);

}  // namespace hcclsim::encoding
