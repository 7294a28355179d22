// What the readers of JSON and JSON Lines files share.
#pragma once

#include "hccl/text/file.h"
#include "hccl/text/json.h"

namespace hcclsim {

// The lines of a JSON Lines file that hold more than comments: `#`, `//`, and `/* */` at the start
// of a line, which may run over many.
class JsonLines {
 public:
  explicit JsonLines(std::string_view text) : lines_(text) {}

  bool Next();
  std::string_view text() const { return line_; }  // empty after the last
  uint32_t number() const { return lines_.number(); }
  // The line's object, valid until the next call.
  absl::StatusOr<Json> Parse();

 private:
  Lines lines_;
  std::string_view line_;
  JsonParser parser_;
};

// Checks the keys of one of the project's own JSON Lines files, and warns once of each that it
// ignores.
class KeyChecker {
 public:
  using Keys = std::span<const std::string_view>;

  explicit KeyChecker(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void StartLine(uint32_t number) { line_ = number; }
  // Fails on a repeated key, or a misspelling of a `known` one. `used` are those of them that mean
  // something in this object, which a warning calls `kind`.
  absl::Status Check(const Json& object, Keys known, Keys used, std::string_view kind);

 private:
  std::vector<std::string>& warnings_;
  std::vector<std::string> ignored_;
  uint32_t line_ = 0;
};

// A number of bytes, or a size such as "64M".
absl::StatusOr<uint64_t> ReadByteSize(const Json& value, uint64_t most);

// Fails if an object at any depth has a key twice: programs differ on which one counts.
absl::Status RefuseRepeatedKeys(const Json& value);

}  // namespace hcclsim
