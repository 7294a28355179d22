#include "tasks/encoding/layout.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <set>

#include "tasks/encoding/codec.h"

namespace hcclsim::encoding {
namespace {

std::string InputText(const Field& field, uint64_t value) {
  if (!field.coded || field.codes->names.empty()) return fmt::format("{}", value);
  return std::string(value < field.codes->names.size() ? field.codes->names[value] : "INVALID");
}

// "size (field length)", or one name when the two agree.
std::string BothNames(const Field& field) {
  if (field.input.name == field.name) return std::string(field.name);
  return fmt::format("{} (field {})", field.input.name, field.name);
}

bool Holds(ByteSpan entry, const Field& field) {
  return field.first_bit + field.width <= 8 * static_cast<int64_t>(entry.size());
}

std::string ExpectedText(const Field& field, const void* record) {
  if (IsPinned(field.pin, record)) {
    return fmt::format("{} when {} is {}", field.pin.value, field.pin.input.name,
                       Load(field.pin.input, record));
  }
  if (!field.coded) return AllowedText(field);
  if (uint64_t bits = 0; Pack(field, record, bits)) {
    return fmt::format("{} when {} is {}", bits, field.input.name, CodeText(*field.codes, bits));
  }
  std::vector<std::string> choices;
  for (uint64_t code = 0; code <= field.mask(); ++code) {
    if (field.codes->input_of[code] != Codes::kNone) {
      choices.push_back(fmt::format("{} ({})", code, CodeText(*field.codes, code)));
    }
  }
  return "one of " + absl::StrJoin(choices, ", ");
}

}  // namespace

uint64_t BitsOf(const Field& field, ByteSpan entry) {
  const size_t first_byte = size_t{field.first_bit} / 64 * 8;
  uint64_t word = 0;
  std::memcpy(&word, entry.data() + first_byte, std::min<size_t>(8, entry.size() - first_byte));
  return word >> field.first_bit % 64 & field.mask();
}

std::string AllowedText(const Field& field) {
  if (field.fixed()) return fmt::format("{}", field.least);
  if (!field.coded) return fmt::format("{} to {}", field.least, field.most);
  std::vector<std::string> choices;
  for (uint64_t value = 0; value <= field.most; ++value) {
    if (field.codes->code_of[value] != Codes::kNone) choices.push_back(InputText(field, value));
  }
  return absl::StrJoin(choices, ", ");
}

std::string CodeText(const Codes& codes, uint64_t code) {
  const uint8_t input = code < codes.input_of.size() ? codes.input_of[code] : Codes::kNone;
  if (input == Codes::kNone) return "unknown";
  return codes.names.empty() ? fmt::format("{}", input) : std::string(codes.names[input]);
}

uint64_t ValueOf(const Input& input, const void* record) { return Load(input, record); }
void SetValue(const Input& input, void* record, uint64_t value) { Store(input, record, value); }

absl::StatusOr<const Layout*> ClosestLayout(std::span<const Layout* const> layouts,
                                            ByteSpan entry) {
  const Layout* closest = nullptr;
  size_t least_distance = SIZE_MAX;
  const Field* type = nullptr;
  std::set<uint64_t> known_types;
  for (const Layout* layout : layouts) {
    if (const auto key = std::ranges::find(layout->fields, true, &Field::selects);
        key != layout->fields.end()) {
      type = &*key;
      known_types.insert(type->least);
      if (Holds(entry, *type) && BitsOf(*type, entry) != type->least) continue;
    }
    size_t distance = 0;
    for (const Field& field : layout->fields) {
      if (!Holds(entry, field)) break;
      const uint64_t bits = BitsOf(field, entry);
      if (field.fixed() && bits != field.least) distance += field.selects ? 64 : 2;
      if (field.coded && field.codes->input_of[bits] == Codes::kNone) distance += 2;
    }
    for (uint32_t byte = 0; byte < std::min<size_t>(entry.size(), layout->bytes); ++byte) {
      distance += (entry[byte] & ReservedBits(*layout, byte)) != 0 ? 2 : 0;
    }
    if (distance < least_distance) std::tie(least_distance, closest) = std::pair(distance, layout);
  }
  if (closest == nullptr) {
    return Invalid("{}: unknown {} {}; known are {}", layouts[0]->format, type->name,
                   BitsOf(*type, entry), absl::StrJoin(known_types, ", "));
  }
  if (entry.size() < closest->bytes) {
    return Invalid("{}: the length is {} bytes; an entry has {}", closest->format, entry.size(),
                   closest->bytes);
  }
  return closest;
}

uint8_t ReservedBits(const Layout& layout, uint32_t byte) {
  uint64_t used = 0;
  for (const Field& field : layout.fields) {
    if (field.first_bit / 64U == byte / 8) used |= field.mask() << field.first_bit % 64;
  }
  return static_cast<uint8_t>(~used >> byte % 8 * 8);
}

std::string HexOf(ByteSpan bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

absl::Status ExplainRecord(const Layout& layout, const void* record) {
  for (const Field& field : layout.fields) {
    if (uint64_t bits = 0; Pack(field, record, bits)) continue;
    return Invalid("{} {}: {} is {}; use {}", layout.format, layout.task, BothNames(field),
                   InputText(field, Load(field.input, record)), AllowedText(field));
  }
  return absl::OkStatus();
}

absl::Status ExplainEntry(std::span<const Layout* const> layouts, ByteSpan entry, void* scratch) {
  HCCLSIM_ASSIGN_OR_RETURN(const Layout* layout, ClosestLayout(layouts, entry));
  for (const Field& field : layout->fields) Unpack(field, BitsOf(field, entry), scratch);
  for (const Field& field : layout->fields) {
    const uint64_t bits = BitsOf(field, entry);
    if (GivesBack(field, bits, scratch)) continue;
    return Invalid("{} {}: {} is {}; it must be {}", layout->format, layout->task,
                   field.fixed() ? std::string(field.name) : BothNames(field), bits,
                   ExpectedText(field, scratch));
  }
  for (uint32_t byte = 0; byte < layout->bytes; ++byte) {
    const unsigned stray = entry[byte] & ReservedBits(*layout, byte);
    if (stray == 0) continue;
    const int bit = std::countr_zero(stray);
    std::string_view before = "the start";
    for (const Field& field : layout->fields) {
      if (field.first_bit < 8 * static_cast<int>(byte) + bit) before = field.name;
    }
    return Invalid("{} {}: reserved bit {} of byte {}, after {}, is set; it must be 0",
                   layout->format, layout->task, bit, byte, before);
  }
  return Invalid("{} {}: the entry is not valid", layout->format, layout->task);
}

}  // namespace hcclsim::encoding
