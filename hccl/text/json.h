// JSON as people write it: with comments, trailing commas and numbers in quotes.
// Every error names the path of the value, as in "server_list[1].device[0].rank_id".
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/enums.h"
#include "tasks/status.h"

namespace hcclsim {

class JsonParser;

// A view of one value, or of a key that is missing. Valid until its parser's next Parse.
class Json {
 public:
  bool present() const { return present_; }  // false for a missing key, and for null
  bool is_object() const;
  bool is_array() const;
  bool is_string() const;

  Json operator[](std::string_view key) const;

  absl::StatusOr<std::string_view> String() const;
  absl::StatusOr<uint64_t> Unsigned(uint64_t least = 0, uint64_t most = UINT64_MAX) const;
  absl::StatusOr<double> Real() const;
  absl::StatusOr<bool> Bool() const;
  absl::StatusOr<std::vector<Json>> Items() const;
  absl::StatusOr<std::vector<std::pair<std::string_view, Json>>> Members() const;
  template <typename Enum>
  absl::StatusOr<Enum> As() const {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, String());
    absl::StatusOr<Enum> value = ParseEnum<Enum>(name);
    if (!value.ok()) return At(Path(), value.status());
    return value;
  }
  // A string's text, or any other value as JSON; empty when missing.
  std::string Text() const;

  // For the project's own formats. Fails unless this is an object with no repeated key and no key
  // that looks like a misspelling of a `known` one. Any other unknown key is added to `ignored`,
  // once, for the reader to warn of.
  absl::Status CheckKeys(std::span<const std::string_view> known,
                         std::vector<std::string>& ignored) const;

  std::string Path() const;
  // "PATH is VALUE; use ALLOWED", or "PATH is missing; use ALLOWED".
  absl::Status Refuse(std::string_view allowed) const;

 private:
  friend class JsonParser;
  friend struct JsonAccess;

  const JsonParser* parser_ = nullptr;
  std::array<uint64_t, 2> element_ = {};  // simdjson's handle; when missing, that of the parent
  bool present_ = false;
  std::string_view missing_key_;
};

class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Values nest at most 64 deep.
  absl::StatusOr<Json> Parse(std::string_view text);

 private:
  friend class Json;
  struct State;
  std::unique_ptr<State> state_;
};

// The name among `known` that `name` is probably a misspelling of.
std::optional<std::string_view> NearMiss(std::string_view name,
                                         std::span<const std::string_view> known);

// `text` as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD. '<' is escaped,
// so the result is also safe inside an HTML script element.
std::string JsonString(std::string_view text);

}  // namespace hcclsim
