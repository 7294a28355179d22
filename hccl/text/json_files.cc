#include "hccl/text/json_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "hccl/text/numbers.h"

namespace hcclsim {

bool JsonLines::Next() {
  while (lines_.Next()) {
    line_ = lines_.text();
    while (line_.starts_with("/*")) {
      Lines last = lines_;
      std::string_view rest = line_.substr(2);
      while (rest.find("*/") == std::string_view::npos) {
        if (!last.Next()) return true;  // Parse reports it.
        rest = last.text();
      }
      lines_ = last;
      line_ = Trimmed(rest.substr(rest.find("*/") + 2));
    }
    if (!line_.empty() && !line_.starts_with('#') && !line_.starts_with("//")) return true;
  }
  line_ = {};
  return false;
}

absl::StatusOr<Json> JsonLines::Parse() {
  if (line_.starts_with("/*")) {
    while (lines_.Next()) continue;
    return Invalid("the file ends inside a /* comment; close it with */");
  }
  if (line_ == "{" || line_.starts_with('[')) {
    return Invalid("this file is JSON Lines; put each object on a line of its own, in no list");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Json line, parser_.Parse(line_));
  if (!line.is_object()) return line.Refuse("one object on each line");
  return line;
}

absl::Status KeyChecker::Check(const Json& object, Keys known, Keys used, std::string_view kind) {
  constexpr size_t kMostWarnings = 32;
  std::vector<std::string> others;
  if (object.CheckKeys(used, others).ok() && others.empty()) return absl::OkStatus();
  HCCLSIM_RETURN_IF_ERROR(object.CheckKeys(known, others));
  HCCLSIM_ASSIGN_OR_RETURN(const auto members, object.Members());
  for (const auto& [key, value] : members) {
    const std::string name = Lowered(key);
    const bool says_nothing = !value.present() && std::ranges::count(known, name) > 0;
    if (says_nothing || std::ranges::count(used, name) > 0 ||
        std::ranges::count(ignored_, name) > 0 || ignored_.size() == kMostWarnings) {
      continue;
    }
    ignored_.push_back(name);
    warnings_.push_back(fmt::format("line {}: the key {} is ignored; {} takes only {}", line_,
                                    Quoted(key), kind, fmt::join(used, ", ")));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> ReadByteSize(const Json& value, uint64_t most) {
  if (!value.is_string()) return value.Unsigned(0, most);
  absl::StatusOr<uint64_t> bytes = ParseBytes(*value.String());
  if (bytes.ok() && *bytes <= most) return bytes;
  return value.Refuse(fmt::format("0 to {} bytes, as in 4096 or \"64M\"", most));
}

absl::Status RefuseRepeatedKeys(const Json& value) {
  if (value.is_array()) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> items, value.Items());
    for (const Json& item : items) HCCLSIM_RETURN_IF_ERROR(RefuseRepeatedKeys(item));
  } else if (value.is_object()) {
    HCCLSIM_ASSIGN_OR_RETURN(const auto members, value.Members());
    std::set<std::string> keys;
    for (const auto& [key, member] : members) {
      if (!keys.insert(Lowered(key)).second) {
        return Invalid("{} has the key {} twice; keep one", value.Path(), Quoted(key));
      }
      HCCLSIM_RETURN_IF_ERROR(RefuseRepeatedKeys(member));
    }
  }
  return absl::OkStatus();
}

}  // namespace hcclsim
