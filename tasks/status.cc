#include "tasks/status.h"

namespace hcclsim {

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", place, MessageOf(status))};
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (quoted.size() > (continues_character ? kLongest + 4 : kLongest)) return quoted + "...\"";
    if (byte < 0x20 || byte == 0x7F) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace hcclsim
