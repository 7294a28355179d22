#include "tasks/descriptors/text.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "tasks/descriptors/wording.h"

namespace hcclsim {
namespace {

using internal::NamesIn;
using internal::NumberIn;
using internal::Slot;
using internal::Style;
using internal::Wording;
using internal::WordingOf;

absl::StatusOr<uint64_t> ElementsIn(uint64_t bytes, DataType type) {
  if (SizeOf(type) == 0) {
    return Invalid("DataTypeSizeGet type[DataType::Invalid] is not supported.");
  }
  return bytes / SizeOf(type);
}

absl::StatusOr<std::string> ValueText(const Wording& wording, const Slot& slot) {
  if (const auto* text = std::get_if<std::string*>(&slot.target)) return **text;
  uint64_t number = NumberIn(slot.target);
  if (const auto names = NamesIn(slot.target); !names.empty()) {
    return std::string(number < names.size() ? names[number] : "Invalid");
  }
  if (slot.style == Style::kDecimal) return fmt::format("{}", number);
  if (slot.style == Style::kSigned) return fmt::format("{}", static_cast<int32_t>(number));
  if (slot.style == Style::kBareHex) return fmt::format("{:x}", number);
  if (slot.style == Style::kPointer && number == 0) return "(nil)";
  if (slot.style == Style::kElements) {
    HCCLSIM_ASSIGN_OR_RETURN(number, ElementsIn(number, *wording.element_type));
  }
  return fmt::format("{:#x}", number);
}

absl::StatusOr<std::string> Print(const Wording& wording) {
  std::string text = wording.head;
  for (const Slot& slot : wording.slots) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string value, ValueText(wording, slot));
    text.append(slot.before).append(value);
  }
  return text.append(wording.tail);
}

class Scanner {
 public:
  Scanner(std::string_view line, size_t position) : line_(line), position_(position) {}

  size_t position() const { return position_; }

  absl::Status Read(const Wording& wording) {
    HCCLSIM_RETURN_IF_ERROR(Expect(wording.head));
    uint64_t elements = 0;
    const Slot* counted = nullptr;
    for (const Slot& slot : wording.slots) {
      HCCLSIM_RETURN_IF_ERROR(Expect(slot.before));
      if (const auto* text = std::get_if<std::string*>(&slot.target)) {
        **text = rest().substr(0, rest().find((&slot + 1)->before));  // A name is never last.
        position_ += (*text)->size();
      } else if (slot.style == Style::kElements) {
        counted = &slot;
        HCCLSIM_ASSIGN_OR_RETURN(elements, ReadNumber(slot));
      } else {
        HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, ReadNumber(slot));
        HCCLSIM_RETURN_IF_ERROR(SetNumber(slot, number));
      }
    }
    if (counted != nullptr) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t expected,
                               ElementsIn(NumberIn(counted->target), *wording.element_type));
      if (elements != expected) {
        return Invalid("{} is {:#x}; the size and type make it {:#x}", counted->key, elements,
                       expected);
      }
    }
    return Expect(wording.tail);
  }

  // The position of the next word among `names`; their number for "Invalid".
  absl::StatusOr<uint64_t> ReadName(std::string_view key, std::span<const std::string_view> names) {
    const std::string_view word = Word();
    const auto found = std::ranges::find(names, word);
    if (found == names.end() && word != "Invalid") {
      return Refuse(fmt::format("a name such as {} for {}", names[0], key));
    }
    position_ += word.size();
    return found - names.begin();
  }

 private:
  std::string_view rest() const { return line_.substr(position_); }
  std::string_view Word() const {
    return rest().substr(0, rest().find_first_not_of(
                                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"));
  }

  absl::Status Refuse(std::string_view expected) const {
    return Invalid("column {}: expected {}, found {}", position_ + 1, expected,
                   rest().empty() ? "the end of the line" : Quoted(rest().substr(0, 24)));
  }

  bool Take(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    position_ += text.size();
    return true;
  }

  absl::Status Expect(std::string_view text) {
    return Take(text) ? absl::OkStatus() : Refuse(Quoted(text));
  }

  absl::StatusOr<uint64_t> ReadNumber(const Slot& slot) {
    if (const auto names = NamesIn(slot.target); !names.empty()) return ReadName(slot.key, names);
    if (slot.style == Style::kPointer && Take("(nil)")) return 0;
    const bool decimal = slot.style == Style::kDecimal || slot.style == Style::kSigned;
    if (!decimal && slot.style != Style::kBareHex) HCCLSIM_RETURN_IF_ERROR(Expect("0x"));
    const bool negative = slot.style == Style::kSigned && Take("-");
    const std::string_view digits = Word();
    uint64_t number = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), number, decimal ? 10 : 16);
    if (error != std::errc() || end != digits.data() + digits.size() ||
        (negative && number > uint64_t{1} << 31)) {
      return Refuse(fmt::format("a {} number that fits {}", decimal ? "decimal" : "hex", slot.key));
    }
    position_ += digits.size();
    return negative ? static_cast<uint32_t>(-number) : number;
  }

  std::string_view line_;
  size_t position_;
};

template <typename Enum>
struct Opening {
  size_t position = 0;
  Enum type;
};

// Where `prefix` starts in a line, and the member of `Enum` that follows it.
template <typename Enum>
absl::StatusOr<Opening<Enum>> FindOpening(std::string_view line, std::string_view prefix) {
  const size_t position = line.find(prefix);
  if (position == std::string_view::npos) {
    return Invalid("the line does not hold {}", Quoted(prefix));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t index,
                           Scanner(line, position + prefix.size())
                               .ReadName(EnumNames<Enum>::kEnum, EnumNames<Enum>::kMembers));
  if (index == EnumNames<Enum>::kMembers.size()) {
    return Invalid("{}::Invalid has no text", EnumNames<Enum>::kEnum);
  }
  return Opening<Enum>{position, static_cast<Enum>(index)};
}

}  // namespace

absl::StatusOr<std::string> Describe(Descriptor task) { return Print(WordingOf(task)); }

absl::StatusOr<std::string> Describe(CollOpParams params) {
  HCCLSIM_ASSIGN_OR_RETURN(const Wording wording, WordingOf(params));
  return Print(wording);
}

std::string Describe(LocalNotify notify) { return *Print(WordingOf(notify)); }
std::string Describe(IpcRemoteNotify notify) { return *Print(WordingOf(notify)); }
std::string Describe(RtsCntNotify notify) { return *Print(WordingOf(notify)); }
std::string Describe(Rts1ToNCntNotify notify) { return *Print(WordingOf(notify)); }

std::string Describe(const RtsNotify& notify) {
  LocalNotify wrapped = IpcLocalNotify{notify};
  return *Print({"RtsNotify[", WordingOf(wrapped).slots, "]"});
}

absl::StatusOr<Descriptor> ParseDescriptor(std::string_view line) {
  HCCLSIM_ASSIGN_OR_RETURN(const auto opening, FindOpening<TaskType>(line, "Task TaskType::"));
  absl::Status failure;
  size_t furthest = 0;
  for (Descriptor& task : internal::BlankTasks(opening.type)) {
    Scanner scanner(line, opening.position);
    absl::Status status = scanner.Read(WordingOf(task));
    if (status.ok()) return std::move(task);
    if (!failure.ok() && scanner.position() <= furthest) continue;
    furthest = scanner.position();
    failure = std::move(status);
  }
  return failure;
}

absl::StatusOr<CollOpParams> ParseCollOpParams(std::string_view line) {
  HCCLSIM_ASSIGN_OR_RETURN(const auto opening,
                           FindOpening<OpType>(line, "CollOpParams[opType=OpType::"));
  CollOpParams params = {.op_type = opening.type};
  HCCLSIM_ASSIGN_OR_RETURN(const Wording wording, WordingOf(params));
  HCCLSIM_RETURN_IF_ERROR(Scanner(line, opening.position).Read(wording));
  return params;
}

}  // namespace hcclsim
