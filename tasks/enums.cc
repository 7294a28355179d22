#include "tasks/enums.h"

#include <absl/strings/ascii.h>

namespace hcclsim {

std::string Lowered(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

bool SameName(std::string_view a, std::string_view b) {
  const auto take_letter = [](std::string_view& text) -> int {
    while (text.starts_with('_') || text.starts_with('-')) text.remove_prefix(1);
    if (text.empty()) return -1;
    const char letter = absl::ascii_tolower(static_cast<unsigned char>(text.front()));
    text.remove_prefix(1);
    return static_cast<unsigned char>(letter);
  };
  for (;;) {
    const int letter = take_letter(a);
    if (letter != take_letter(b)) return false;
    if (letter < 0) return true;
  }
}

absl::StatusOr<size_t> ParseChoice(std::string_view text, std::span<const std::string_view> names) {
  for (size_t index = 0; index < names.size(); ++index) {
    if (SameName(text, names[index])) return index;
  }
  std::string allowed;
  for (const std::string_view name : names) {
    allowed += (allowed.empty() ? "" : ", ") + Lowered(name);
  }
  return Invalid("{} is not one of {}", Quoted(text), allowed);
}

}  // namespace hcclsim
