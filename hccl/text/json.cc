#include "hccl/text/json.h"

#include <absl/strings/match.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "hccl/text/file.h"
#include "hccl/text/numbers.h"

namespace hcclsim {

using simdjson::dom::element;

struct JsonParser::State {
  simdjson::dom::parser parser;
  element root;
};

struct JsonAccess {
  static element ElementOf(const Json& json) { return std::bit_cast<element>(json.element_); }
  static Json Wrap(const JsonParser* parser, element value) {
    Json json;
    json.parser_ = parser;
    json.element_ = std::bit_cast<std::array<uint64_t, 2>>(value);
    json.present_ = !value.is_null();
    return json;
  }
};

namespace {

element ElementOf(const Json& json) { return JsonAccess::ElementOf(json); }

// Letter case does not matter.
bool SameKey(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

// `text` with its comments, trailing commas and the no-break spaces of web pages blanked.
std::string Strict(std::string_view text) {
  std::string strict(text);
  size_t comma = std::string::npos;
  for (size_t at = 0; at < strict.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest.starts_with('#') || rest.starts_with("/*")) {
      const bool block = rest.starts_with("/*");
      const size_t close = block ? rest.find("*/", 2) : rest.find_first_of("\r\n");
      if (block && close == std::string_view::npos) break;
      const size_t length = block ? close + 2 : std::min(close, rest.size());
      std::fill_n(&strict[at], length, ' ');
      at += length - 1;
    } else if (rest.starts_with("\u00a0")) {
      std::fill_n(&strict[at++], 2, ' ');
    } else if (std::string_view(" \t\r\n").find(rest[0]) == std::string_view::npos) {
      if ((rest[0] == ']' || rest[0] == '}') && comma != std::string::npos) strict[comma] = ' ';
      comma = rest[0] == ',' ? at : std::string::npos;
      if (rest[0] != '"') continue;
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    }
  }
  if (comma != std::string::npos) strict[comma] = ' ';
  return strict;
}

// " at line N" for a text of several lines, which simdjson does not tell: the first token that may
// not follow the one before it, or else the end.
std::string SyntaxErrorPlace(std::string_view text) {
  if (Trimmed(text).find('\n') == std::string_view::npos) return "";
  bool after_value = false;
  size_t at = 0;
  for (; (at = text.find_first_not_of(" \t\r\n", at)) < text.size(); ++at) {
    const char token = text[at];
    const bool closes = token == '}' || token == ']';
    const bool joins = token == ',' || token == ':';
    if (!closes && joins != after_value) break;
    after_value = !joins && token != '{' && token != '[';
    if (token == '"') {
      for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
        at += text[at] == '\\' ? 1 : 0;
      }
      if (at >= text.size() || text[at] == '\n') break;
    } else if (after_value && !closes) {
      if (std::string_view("-0123456789tfn").find(token) == std::string_view::npos) break;
      at = std::min(text.find_first_of(" \t\r\n,:]}", at), text.size()) - 1;
    }
  }
  return fmt::format(" at line {}", 1 + std::ranges::count(text.substr(0, at), '\n'));
}

// Appends the path from `node` down to `wanted`, if it is there.
bool FindPath(element node, element wanted, std::string& path) {
  using Handle = std::array<uint64_t, 2>;
  if (std::bit_cast<Handle>(node) == std::bit_cast<Handle>(wanted)) return true;
  const size_t length = path.size();
  if (node.is_object()) {
    const simdjson::dom::object members = node.get_object().value_unsafe();
    for (const auto member : members) {
      path += fmt::format("{}{}", length > 0 ? "." : "", member.key);
      if (FindPath(member.value, wanted, path)) return true;
      path.resize(length);
    }
  } else if (node.is_array()) {
    size_t index = 0;
    const simdjson::dom::array items = node.get_array().value_unsafe();
    for (const element item : items) {
      path += fmt::format("[{}]", index++);
      if (FindPath(item, wanted, path)) return true;
      path.resize(length);
    }
  }
  return false;
}

// Edits, with a swap of neighbours as one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i == 0 || j == 0
                       ? i + j
                       : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

absl::StatusOr<Json> JsonParser::Parse(std::string_view text) {
  constexpr size_t kMaxDepth = 64;
  simdjson::dom::parser& parser = state_->parser;
  simdjson::error_code error = simdjson::EMPTY;
  if (!text.empty()) {
    error = parser.capacity() < text.size() ? parser.allocate(text.size(), kMaxDepth)
                                            : simdjson::SUCCESS;
    if (error == simdjson::SUCCESS) {
      error = parser.parse(text.data(), text.size()).get(state_->root);
    }
    if (error != simdjson::SUCCESS && error != simdjson::CAPACITY) {
      error = parser.parse(Strict(text)).get(state_->root);
    }
  }
  if (error == simdjson::SUCCESS) return JsonAccess::Wrap(this, state_->root);
  return Invalid(
      "not valid JSON{}: {}", SyntaxErrorPlace(Strict(text)),
      error == simdjson::DEPTH_ERROR    ? "values nest more than 64 deep"
      : error == simdjson::NUMBER_ERROR ? "a number is malformed or needs more than 64 bits"
      : error == simdjson::TAPE_ERROR   ? "a comma, colon, quote or bracket is wrong, a number is "
                                          "NaN or Infinity, or the text is cut off"
                                        : simdjson::error_message(error));
}

bool Json::is_object() const { return present_ && ElementOf(*this).is_object(); }
bool Json::is_array() const { return present_ && ElementOf(*this).is_array(); }
bool Json::is_string() const { return present_ && ElementOf(*this).is_string(); }

Json Json::operator[](std::string_view key) const {
  if (!present_) return *this;
  // A profiler's trace has both "task type" and "Task Type", so the exact spelling goes first.
  if (element child; ElementOf(*this).at_key(key).get(child) == simdjson::SUCCESS) {
    return JsonAccess::Wrap(parser_, child);
  }
  if (simdjson::dom::object members; ElementOf(*this).get(members) == simdjson::SUCCESS) {
    for (auto member = members.begin(); member != members.end(); ++member) {
      if (SameKey(member.key(), key)) return JsonAccess::Wrap(parser_, member.value());
    }
  }
  Json missing = *this;
  missing.present_ = false;
  missing.missing_key_ = key;
  return missing;
}

absl::StatusOr<std::string_view> Json::String() const {
  if (!is_string()) return Refuse("text in quotes");
  return ElementOf(*this).get_string().value_unsafe();
}

absl::StatusOr<uint64_t> Json::Unsigned(uint64_t least, uint64_t most) const {
  uint64_t number = 0;
  if (present_ && ElementOf(*this).get(number) == simdjson::SUCCESS && number >= least &&
      number <= most) {
    return number;
  }
  if (absl::StatusOr<uint64_t> parsed = ParseUnsigned(Text(), least, most); parsed.ok()) {
    return parsed;
  }
  return Refuse(least == most ? fmt::format("{}", least)
                              : fmt::format("a whole number from {} to {}", least, most));
}

absl::StatusOr<double> Json::Real() const {
  double number = 0;
  if (present_ && ElementOf(*this).get(number) == simdjson::SUCCESS) return number;
  if (absl::StatusOr<double> parsed = ParseReal(Text()); parsed.ok()) return parsed;
  return Refuse("a number");
}

absl::StatusOr<bool> Json::Bool() const {
  const std::string text = Lowered(Text());
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  return Refuse("true or false");
}

absl::StatusOr<std::vector<Json>> Json::Items() const {
  if (!is_array()) return Refuse("a list");
  std::vector<Json> items;
  const simdjson::dom::array array = ElementOf(*this).get_array().value_unsafe();
  for (const element item : array) items.push_back(JsonAccess::Wrap(parser_, item));
  return items;
}

absl::StatusOr<std::vector<std::pair<std::string_view, Json>>> Json::Members() const {
  if (!is_object()) return Refuse("an object");
  std::vector<std::pair<std::string_view, Json>> members;
  const simdjson::dom::object object = ElementOf(*this).get_object().value_unsafe();
  for (const auto member : object) {
    members.emplace_back(member.key, JsonAccess::Wrap(parser_, member.value));
  }
  return members;
}

std::string Json::Text() const {
  if (!present_) return "";
  return is_string() ? std::string(*String()) : simdjson::minify(ElementOf(*this));
}

absl::Status Json::CheckKeys(std::span<const std::string_view> known,
                             std::vector<std::string>& ignored) const {
  constexpr size_t kMostIgnored = 32;
  if (!is_object()) return Refuse("an object");
  std::vector<bool> seen(known.size());
  const simdjson::dom::object object = ElementOf(*this).get_object().value_unsafe();
  for (const auto member : object) {
    const auto names_it = [&](std::string_view key) { return SameKey(key, member.key); };
    const auto index = static_cast<size_t>(std::ranges::find_if(known, names_it) - known.begin());
    if (index < known.size()) {
      if (seen[index]) return Invalid("key {} appears twice; keep one", Quoted(member.key));
      seen[index] = true;
    } else if (const std::optional<std::string_view> meant = NearMiss(member.key, known)) {
      return Invalid("unknown key {}; did you mean \"{}\"?", Quoted(member.key), *meant);
    } else if (ignored.size() < kMostIgnored &&
               std::ranges::find(ignored, member.key) == ignored.end()) {
      ignored.emplace_back(member.key);
    }
  }
  return absl::OkStatus();
}

std::string Json::Path() const {
  std::string path;
  if (parser_ != nullptr) FindPath(parser_->state_->root, ElementOf(*this), path);
  if (!missing_key_.empty()) path += fmt::format("{}{}", path.empty() ? "" : ".", missing_key_);
  return path.empty() ? "the top value" : path;
}

absl::Status Json::Refuse(std::string_view allowed) const {
  const std::string value = !present_     ? "missing"
                            : is_object() ? "an object"
                            : is_array()  ? "a list"
                            : is_string() ? Quoted(Text())
                                          : Text();
  return Invalid("{} is {}; use {}", Path(), value, allowed);
}

std::optional<std::string_view> NearMiss(std::string_view name,
                                         std::span<const std::string_view> known) {
  for (const size_t edits : {size_t{0}, size_t{1}, size_t{2}}) {
    for (const std::string_view candidate : known) {
      if (SameName(name, candidate)) return candidate;
      const bool comparable = candidate.size() >= 4 * edits - (edits > 0 ? 1 : 0) &&
                              name.size() <= candidate.size() + edits;
      if (comparable && EditDistance(Lowered(name), Lowered(candidate)) <= edits) return candidate;
    }
  }
  return std::nullopt;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto length = static_cast<size_t>(std::max(1, std::countl_one(byte)));
    const std::string_view character = text.substr(at, length);
    const bool broken =
        byte >= 0x80 && !simdjson::validate_utf8(character.data(), character.size());
    if (broken) {
      json += "\\ufffd";
    } else if (byte < 0x20 || byte == '<') {
      json += fmt::format("\\u{:04x}", byte);
    } else {
      if (byte == '"' || byte == '\\') json += '\\';
      json += character;
    }
    at += broken ? 1 : length;
  }
  return json + '"';
}

}  // namespace hcclsim
