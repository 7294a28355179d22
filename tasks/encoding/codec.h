// Builds field tables, and unrolls them at compile time into shifts and masks. The fast paths only
// say yes or no; a refusal is explained afterwards, from the same table.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "tasks/encoding/layout.h"

#define HCCLSIM_INPUT(name, Record, member) \
  Input { name, offsetof(Record, member), sizeof(std::declval<Record>().member) }

namespace hcclsim::encoding {

static_assert(std::endian::native == std::endian::little);

struct Place {
  uint16_t byte = 0;
  uint16_t bit = 0;
  uint8_t width = 0;
};

constexpr Field Fixed(std::string_view name, Place place, uint64_t value) {
  return {.name = name,
          .first_bit = static_cast<uint16_t>(8 * place.byte + place.bit),
          .width = place.width,
          .least = value,
          .most = value};
}

constexpr Field Key(std::string_view name, Place place, uint64_t value) {
  Field field = Fixed(name, place, value);
  field.selects = true;
  return field;
}

constexpr Field Bounded(std::string_view name, Place place, Input input, uint64_t least,
                        uint64_t most) {
  Field field = Fixed(name, place, least);
  field.input = input;
  field.most = most;
  return field;
}

constexpr Field Number(std::string_view name, Place place, Input input) {
  return Bounded(name, place, input, 0, ~uint64_t{0} >> (64 - place.width));
}

// Some of the bits of a 32-bit counter, which may have any value.
constexpr Field Slice(std::string_view name, Place place, Input input, uint8_t shift) {
  Field field = Bounded(name, place, input, 0, UINT32_MAX);
  field.shift = shift;
  return field;
}

constexpr Field Coded(std::string_view name, Place place, Input input, const Codes& codes) {
  Field field = Bounded(name, place, input, 0, UINT8_MAX);
  field.coded = true;
  field.codes = &codes;
  return field;
}

constexpr Field Pinned(Field field, Pin pin) {
  field.pin = pin;
  return field;
}

template <typename Value>
constexpr Codes MakeCodes(std::initializer_list<std::pair<Value, uint8_t>> pairs) {
  Codes codes;
  codes.code_of.fill(Codes::kNone);
  codes.input_of.fill(Codes::kNone);
  for (const auto& [input, code] : pairs) {
    codes.code_of[static_cast<size_t>(input)] = code;
    codes.input_of[code] = static_cast<uint8_t>(input);
  }
  if constexpr (std::is_enum_v<Value>) codes.names = EnumNames<Value>::kMembers;
  return codes;
}

// Joins groups of fields into one table. It does not compile if two overlap or one crosses a word.
template <size_t... kSizes>
consteval auto Table(const std::array<Field, kSizes>&... groups) {
  std::array<Field, (kSizes + ...)> fields;
  auto end = fields.begin();
  ((end = std::ranges::copy(groups, end).out), ...);
  std::ranges::sort(fields, {}, &Field::first_bit);
  int free_bit = 0;
  for (const Field& field : fields) {
    if (field.first_bit < free_bit || field.first_bit % 64 + field.width > 64) {
      throw "a field is misplaced";
    }
    if (field.fixed() && field.most > field.mask()) throw "a fixed value is too wide";
    free_bit = field.first_bit + field.width;
  }
  return fields;
}

[[gnu::always_inline]] inline uint64_t Load(const Input& input, const void* record) {
  uint64_t value = 0;
  std::memcpy(&value, static_cast<const char*>(record) + input.offset, input.bytes);
  return value;
}

[[gnu::always_inline]] inline void Store(const Input& input, void* record, uint64_t value) {
  std::memcpy(static_cast<char*>(record) + input.offset, &value, input.bytes);
}

[[gnu::always_inline]] inline bool IsPinned(const Pin& pin, const void* record) {
  if (pin.when == 0) return false;
  const uint64_t value = Load(pin.input, record);
  return value < 64 && (pin.when >> value & 1) != 0;
}

// Gives the bits that `field` holds for `record`, unless it cannot hold them.
[[gnu::always_inline]] inline bool Pack(const Field& field, const void* record, uint64_t& bits) {
  bits = field.least;
  if (field.fixed()) return true;
  const uint64_t value = Load(field.input, record);
  if (value - field.least > field.most - field.least) [[unlikely]]
    return false;
  if (!field.coded) {
    bits = IsPinned(field.pin, record) ? field.pin.value : value >> field.shift & field.mask();
    return true;
  }
  bits = field.codes->code_of[value];
  return bits != Codes::kNone;
}

[[gnu::always_inline]] inline void Unpack(const Field& field, uint64_t bits, void* record) {
  if (field.fixed()) return;
  Store(field.input, record, field.coded ? field.codes->input_of[bits] : bits << field.shift);
}

// Whether the inputs that were unpacked into `record` give `bits` back.
[[gnu::always_inline]] inline bool GivesBack(const Field& field, uint64_t bits,
                                             const void* record) {
  uint64_t again = 0;
  return Pack(field, record, again) && again == bits;
}

// As `record = {}`, for which GCC emits a `rep stos` that takes longer than all of decoding.
template <typename Record>
[[gnu::always_inline]] inline void Reset(Record& record) {
  static constexpr Record kBlank;
#pragma GCC unroll 16
  for (size_t at = 0; at < sizeof record; at += 16) {
    std::memcpy(reinterpret_cast<char*>(&record) + at, reinterpret_cast<const char*>(&kBlank) + at,
                std::min<size_t>(16, sizeof record - at));
  }
}

// Why `record` has no encoding, or why `entry` is not one; `scratch` is a record to unpack into.
[[gnu::cold]] absl::Status ExplainRecord(const Layout& layout, const void* record);
[[gnu::cold]] absl::Status ExplainEntry(std::span<const Layout* const> layouts, ByteSpan entry,
                                        void* scratch);

template <const Layout& kLayout>
class Codec {
 public:
  // Writes kLayout.bytes bytes, or else nothing and gives false.
  template <typename Record>
  static bool Encode(const Record& record, uint8_t* entry) {
    Words words = {};
    const bool fits = Every<kFields>([&](auto index) __attribute__((always_inline)) {
      constexpr const Field& kField = kLayout.fields[index];
      uint64_t bits = 0;
      if (!Pack(kField, &record, bits)) return false;
      words[kField.first_bit / 64] |= bits << kField.first_bit % 64;
      return true;
    });
    if (!fits) [[unlikely]]
      return false;
    Every<kWords>([&](auto index) __attribute__((always_inline)) {
      std::memcpy(entry + 8 * index, &words[index], kWordBytes);
      return true;
    });
    return true;
  }

  // Reads kLayout.bytes bytes. False if they are not this layout; `record` then holds anything.
  template <typename Record>
  [[gnu::always_inline]] static bool Decode(const uint8_t* __restrict entry, Record& record) {
    const auto word = [entry](size_t index) __attribute__((always_inline)) {
      uint64_t value = 0;
      std::memcpy(&value, entry + 8 * index, kWordBytes);
      return value;
    };
    const auto bits = [&](const Field& field) __attribute__((always_inline)) {
      return word(field.first_bit / 64) >> field.first_bit % 64 & field.mask();
    };
    const bool matches = Every<kWords>([&](auto index) __attribute__((always_inline)) {
      return (word(index) & ~kInputBits[index]) == kFixedBits[index];
    });
    if (!matches) return false;
    Reset(record);
    Every<kFields>([&](auto index) __attribute__((always_inline)) {
      Unpack(kLayout.fields[index], bits(kLayout.fields[index]), &record);
      return true;
    });
    return Every<kFields>([&](auto index) __attribute__((always_inline)) {
      constexpr const Field& kField = kLayout.fields[index];
      constexpr bool kAnyBitsWillDo = !kField.coded && kField.pin.when == 0 && kField.least == 0 &&
                                      kField.most >= kField.mask();
      return kField.fixed() || kAnyBitsWillDo || GivesBack(kField, bits(kField), &record);
    });
  }

 private:
  static constexpr size_t kFields = kLayout.fields.size();
  static constexpr size_t kWordBytes = std::min<size_t>(8, kLayout.bytes);
  static constexpr size_t kWords = kLayout.bytes / kWordBytes;
  using Words = std::array<uint64_t, kWords>;

  template <size_t kCount, typename Test>
  [[gnu::always_inline]] static bool Every(const Test& test) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) __attribute__((always_inline)) {
      return (test(std::integral_constant<size_t, kIndex>()) && ...);
    }(std::make_index_sequence<kCount>());
  }

  static constexpr Words Gather(bool fixed) {
    Words words = {};
    for (const Field& field : kLayout.fields) {
      if (field.fixed() == fixed) {
        words[field.first_bit / 64] |= (fixed ? field.least : field.mask()) << field.first_bit % 64;
      }
    }
    return words;
  }
  static constexpr Words kFixedBits = Gather(true);
  static constexpr Words kInputBits = Gather(false);
};

// A layout and the `kind` of the records that it holds.
template <auto kRecordKind, const Layout& kRecordLayout>
struct Form {
  static constexpr auto kKind = kRecordKind;
  static constexpr const Layout& kLayout = kRecordLayout;
};

// The layouts of one format. Decoding tries them in order, so the common ones come first.
template <typename Record, typename... Forms>
class Family {
 public:
  using RecordKind = decltype(Record::kind);
  static constexpr std::array<const Layout*, sizeof...(Forms)> kLayouts = {&Forms::kLayout...};

  static const Layout* LayoutOf(RecordKind kind) {
    const Layout* layout = nullptr;
    ((layout = kind == Forms::kKind ? &Forms::kLayout : layout), ...);
    return layout;
  }

  static bool TryEncode(const Record& record, uint8_t* entry) {
    return kEncoders[static_cast<uint8_t>(record.kind)](record, entry);
  }

  static absl::Status Encode(const Record& record, uint8_t* entry) {
    if (TryEncode(record, entry)) return absl::OkStatus();
    if (const Layout* layout = LayoutOf(record.kind)) return ExplainRecord(*layout, &record);
    return Invalid("{} has no layout for {}", kLayouts[0]->format, NameOf(record.kind));
  }

  // Reads the entry at the start of `bytes`.
  static absl::Status Decode(ByteSpan bytes, Record& record) {
    if ((TryForm<Forms>(bytes, record) || ...)) return absl::OkStatus();
    return ExplainEntry(kLayouts, bytes, &record);
  }

  // For layouts of one length whose first byte is their type: tries only those of that type.
  static bool TryDecode(const uint8_t* entry, Record& record) {
    static constexpr auto kDecoders = [] {
      std::array<bool (*)(const uint8_t*, Record&), 256> decoders = {};
      decoders.fill([](const uint8_t* /*entry*/, Record& /*record*/) { return false; });
      ((decoders[kTypeOf<Forms>] = &TryType<kTypeOf<Forms>>), ...);
      return decoders;
    }();
    return kDecoders[entry[0]](entry, record);
  }

 private:
  static constexpr auto kEncoders = [] {
    std::array<bool (*)(const Record&, uint8_t*), 256> encoders = {};
    encoders.fill([](const Record& /*record*/, uint8_t* /*entry*/) { return false; });
    ((encoders[static_cast<size_t>(Forms::kKind)] =
          &Codec<Forms::kLayout>::template Encode<Record>),
     ...);
    return encoders;
  }();

  template <typename Typed>
  static constexpr uint64_t kTypeOf = Typed::kLayout.fields[0].least;

  template <uint64_t kType>
  [[gnu::hot]] static bool TryType(const uint8_t* entry, Record& record) {
    return ((kTypeOf<Forms> == kType && TryForm<Forms>({entry, Forms::kLayout.bytes}, record)) ||
            ...);
  }

  template <typename Tried>
  [[gnu::always_inline]] static bool TryForm(ByteSpan bytes, Record& record) {
    if (bytes.size() < Tried::kLayout.bytes ||
        !Codec<Tried::kLayout>::Decode(bytes.data(), record)) {
      return false;
    }
    record.kind = Tried::kKind;
    return true;
  }
};

}  // namespace hcclsim::encoding
