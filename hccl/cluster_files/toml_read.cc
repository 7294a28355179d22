// Reads the cluster file.
#define TOML_HEADER_ONLY 0
#define TOML_SHARED_LIB 1
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <set>

#include "hccl/cluster_files/readers.h"
#include "hccl/cluster_files/toml_keys.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

// A value, or a missing one, with its path for messages.
struct Field {
  const toml::node* node = nullptr;
  std::string path;

  Field operator[](std::string_view key) const {
    Field child{nullptr, path.empty() ? std::string(key) : fmt::format("{}.{}", path, key)};
    if (!present() || !node->is_table()) return child;
    for (const auto& [name, value] : *node->as_table()) {
      if (Lowered(name.str()) == key) child.node = &value;
    }
    return child;
  }
  bool present() const { return node != nullptr; }
  std::string Place() const {
    return present() ? fmt::format("line {}: {}", node->source().begin.line, path) : path;
  }

  // Any plain value as text, so that a number may stand in quotes.
  std::string Text() const {
    if (!present()) return "";
    if (node->is_string()) return node->as_string()->get();
    if (node->is_integer()) return std::to_string(node->as_integer()->get());
    if (node->is_floating_point()) return fmt::format("{}", node->as_floating_point()->get());
    return node->is_array()     ? "a list"
           : node->is_table()   ? "a table"
           : node->is_boolean() ? "true or false"
                                : "a date";
  }

  template <typename T, typename Parse>
  absl::Status Read(T& target, Parse parse) const {
    if (!present()) return Invalid("{} is missing", path);
    HCCLSIM_ASSIGN_OR_RETURN(auto value, At(Place(), parse(Text())));
    target = static_cast<T>(value);
    return absl::OkStatus();
  }
  template <typename T>
  absl::Status ReadWhole(T& target, uint64_t least, uint64_t most) const {
    return Read(target, [&](std::string_view text) { return ParseUnsigned(text, least, most); });
  }

  // No items when it is missing.
  absl::StatusOr<std::vector<Field>> Items() const {
    std::vector<Field> items;
    if (!present()) return items;
    if (!node->is_array()) return Invalid("{} is {}; use a list", Place(), Quoted(Text()));
    for (const toml::node& item : *node->as_array()) {
      items.push_back({&item, fmt::format("{}[{}]", path, items.size())});
    }
    return items;
  }

  absl::Status CheckKeys(const std::vector<std::string_view>& known) const {
    if (!present()) return absl::OkStatus();
    if (!node->is_table()) return Invalid("{} is {}; use a table", Place(), Quoted(Text()));
    std::set<std::string> seen;
    for (const auto& [key, value] : *node->as_table()) {
      const auto [name, added] = seen.insert(Lowered(key.str()));
      if (!added) {
        return Invalid("line {}: the key {} appears twice; keep one", value.source().begin.line,
                       Quoted((*this)[*name].path));
      }
      if (std::ranges::find(known, *name) != known.end()) continue;
      const std::optional<std::string_view> meant = NearMiss(key.str(), known);
      return Invalid("line {}: unknown key {}; {}", value.source().begin.line,
                     Quoted((*this)[key.str()].path),
                     meant ? fmt::format("did you mean \"{}\"?", *meant)
                           : fmt::format("use one of {}", fmt::join(known, ", ")));
    }
    return absl::OkStatus();
  }
};

absl::StatusOr<double> NumberOrRate(std::string_view text) {
  const absl::StatusOr<double> number = ParseReal(text);
  return number.ok() ? number : ParseRate(text);
}

absl::StatusOr<double> NumberOrTime(std::string_view text) {
  const absl::StatusOr<double> number = ParseReal(text);
  return number.ok() ? number : ParseMicroseconds(text);
}

absl::StatusOr<double> NumberOrSize(std::string_view text) {
  const absl::StatusOr<uint64_t> bytes = ParseBytes(text);
  return bytes.ok() ? static_cast<double>(*bytes) : ParseReal(text);
}

absl::StatusOr<uint64_t> ParseMostBytes(std::string_view text) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bytes, ParseBytes(text));
  if (bytes < 128) return Invalid("{} is too little; use 128 bytes or more", Quoted(text));
  return bytes;
}

// Whether the file gives a figure that `key` of `section` refines.
bool GivesRefined(const Field& root, std::string_view section, std::string_view key) {
  const auto gives = [&](std::string_view other) { return root[section][other].present(); };
  if (section == "memory") return key == "stream_rate" && gives("rate");
  if (key == "signal_us" && ParseEnum<ExpansionMode>(section).ok()) {
    return std::ranges::any_of(EnumNames<LinkKind>::kMembers, [&](std::string_view link) {
      return root[link]["signal_us"].present();
    });
  }
  return (key == "fork_us" && gives("task_us")) || (key == "interval_us" && gives("launch_us")) ||
         (key == "in_flight_bytes" && gives("stream_rate"));
}

// A file that gives a figure without its refinement, as those of release 0.1.0 do, does not get the
// chip's refinement.
void ClearRefinements(const Field& root, ClusterDescription& description) {
  for (const Figure& figure : FiguresOf(description)) {
    const std::vector<std::string_view> parts = Split(figure.name, ".");
    if (root[parts[0]][parts[1]].present() || !GivesRefined(root, parts[0], parts[1])) continue;
    if (std::exchange(*figure.value, 0) != 0) description.basis[figure.name] = "given";
  }
}

absl::Status ReadFigures(const Field& root, ClusterDescription& description,
                         std::vector<std::string_view> top_keys) {
  const std::vector<Figure> figures = FiguresOf(description);
  std::map<std::string_view, std::vector<std::string_view>> keys;
  for (const Figure& figure : figures) {
    const std::vector<std::string_view> parts = Split(figure.name, ".");
    keys[parts[0]].push_back(parts[1]);
    const Field field = root[parts[0]][parts[1]];
    if (!field.present()) continue;
    const double preset = *figure.value;
    HCCLSIM_RETURN_IF_ERROR(field.Read(*figure.value, figure.name.ends_with("rate")  ? NumberOrRate
                                                      : figure.name.ends_with("_us") ? NumberOrTime
                                                      : figure.name.ends_with("alignment")
                                                          ? NumberOrSize
                                                          : ParseReal));
    if (*figure.value != preset) description.basis[figure.name] = "given";
  }
  ClearRefinements(root, description);
  for (const auto& [key, limit] : kLimitKeys) {
    keys["limits"].push_back(key);
    const Field field = root["limits"][key];
    if (field.present()) {
      uint64_t& value = description.limits.*limit;
      HCCLSIM_RETURN_IF_ERROR(key.ends_with("bytes") ? field.Read(value, ParseMostBytes)
                                                     : field.ReadWhole(value, 1, Limits::kNone));
    }
  }
  for (const auto& [section, known] : keys) {
    HCCLSIM_RETURN_IF_ERROR(root[section].CheckKeys(known));
    top_keys.push_back(section);
  }
  return root.CheckKeys(top_keys);
}

absl::Status ReadServers(const Field& entry, ClusterDescription& description, uint64_t& ranks) {
  HCCLSIM_RETURN_IF_ERROR(entry.CheckKeys({"count", "devices", "pod", "name"}));
  uint64_t count = 1;
  Server server{.name = entry["name"].Text()};
  if (entry["count"].present()) {
    HCCLSIM_RETURN_IF_ERROR(entry["count"].ReadWhole(count, 1, kMaxRanks));
  }
  if (entry["pod"].present()) {
    HCCLSIM_RETURN_IF_ERROR(entry["pod"].ReadWhole(server.pod, 0, kMaxRanks));
  }
  const Field devices = entry["devices"];
  if (devices.present() && devices.node->is_array()) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Field> ids, devices.Items());
    std::map<uint32_t, std::string> seen;
    for (const Field& id : ids) {
      HCCLSIM_RETURN_IF_ERROR(id.ReadWhole(server.devices.emplace_back(), 0, kMaxRanks));
      const auto [first, added] = seen.try_emplace(server.devices.back(), id.Place());
      if (!added) {
        return Invalid("{} and {} are both {}; they must differ", first->second, id.path,
                       first->first);
      }
    }
  } else {
    uint32_t size = 0;
    HCCLSIM_RETURN_IF_ERROR(devices.ReadWhole(size, 1, kMaxRanks));
    server.devices = ServerOfSize(size).devices;
  }
  ranks += count * std::max<size_t>(server.devices.size(), 1);
  if (ranks > kMaxRanks) {
    return Invalid("{} brings the ranks to {}; the most is {}", entry.Place(), ranks, kMaxRanks);
  }
  description.servers.insert(description.servers.end(), count, server);
  return absl::OkStatus();
}

absl::Status ReadLink(const Field& entry, ClusterDescription& description) {
  HCCLSIM_RETURN_IF_ERROR(entry.CheckKeys({"a", "b", "kind", "rate"}));
  GraphLink& link = description.graph.emplace_back(GraphLink{entry["a"].Text(), entry["b"].Text()});
  if (link.a.empty() || link.b.empty()) {
    return Invalid("{} lacks an end; give a and b, each a rank or a switch's name", entry.Place());
  }
  HCCLSIM_RETURN_IF_ERROR(entry["kind"].Read(link.kind, ParseEnum<LinkKind>));
  return entry["rate"].present() ? entry["rate"].Read(link.rate, NumberOrRate) : absl::OkStatus();
}

absl::Status ReadRoute(const Field& entry, ClusterDescription& description) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Field> nodes, entry.Items());
  std::ranges::transform(nodes, std::back_inserter(description.routes.emplace_back()),
                         &Field::Text);
  return absl::OkStatus();
}

absl::Status ReadLinkFault(const Field& entry, ClusterDescription& description) {
  HCCLSIM_RETURN_IF_ERROR(entry.CheckKeys({"a", "b", "factor"}));
  LinkFault& fault = description.link_faults.emplace_back();
  HCCLSIM_RETURN_IF_ERROR(entry["a"].ReadWhole(fault.a, 0, kMaxRanks));
  HCCLSIM_RETURN_IF_ERROR(entry["b"].ReadWhole(fault.b, 0, kMaxRanks));
  return entry["factor"].Read(fault.factor, ParseReal);
}

absl::Status ReadLateRank(const Field& entry, ClusterDescription& description) {
  HCCLSIM_RETURN_IF_ERROR(entry.CheckKeys({"rank", "delay_us"}));
  LateRank& late = description.late_ranks.emplace_back();
  HCCLSIM_RETURN_IF_ERROR(entry["rank"].ReadWhole(late.rank, 0, kMaxRanks));
  return entry["delay_us"].Read(late.delay_us, NumberOrTime);
}

absl::StatusOr<ClusterDescription> ReadTable(const Field& root) {
  if (!SameName(root["format"].Text(), kClusterFormat)) {
    return Invalid(
        "format is {}; a cluster file starts with format = \"{}\", as `hcclsim cluster a2:2x8` "
        "prints",
        Quoted(root["format"].Text()), kClusterFormat);
  }
  int version = 0;
  Chip chip = Chip::kIdeal;
  HCCLSIM_RETURN_IF_ERROR(root["version"].ReadWhole(version, 1, kClusterVersion));
  HCCLSIM_RETURN_IF_ERROR(root["chip"].Read(chip, ParseEnum<Chip>));
  ClusterDescription description = ChipDefaults(chip);
  HCCLSIM_RETURN_IF_ERROR(ReadFigures(
      root, description,
      {"format", "version", "chip", "servers", "link", "routes", "link_fault", "late_rank"}));
  uint64_t ranks = 0;
  using Reader = std::function<absl::Status(const Field&, ClusterDescription&)>;
  const std::initializer_list<std::pair<std::string_view, Reader>> lists = {
      {"servers", [&](const Field& entry,
                      ClusterDescription& into) { return ReadServers(entry, into, ranks); }},
      {"link", ReadLink},
      {"routes", ReadRoute},
      {"link_fault", ReadLinkFault},
      {"late_rank", ReadLateRank}};
  for (const auto& [key, read] : lists) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Field> entries, root[key].Items());
    for (const Field& entry : entries) HCCLSIM_RETURN_IF_ERROR(read(entry, description));
  }
  return description;
}

// The end of the string whose opening quote is at `at`.
size_t EndOfString(std::string_view text, size_t at) {
  const char quote = text[at];
  const std::string close(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += close.size(); at < text.size() && !text.substr(at).starts_with(close); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  // Up to two quotes before the closing three belong to the text.
  return close.size() == 3 ? text.find_first_not_of(quote, at) : at + 1;
}

// The TOML library wants UTF-8 even in a comment, which an editor may have saved in GBK or Latin-1.
std::string WithoutComments(std::string_view text) {
  std::string bare(text);
  for (size_t at = 0; (at = text.find_first_of("#\"'", at)) != std::string_view::npos;) {
    if (text[at] == '#') {
      for (; at < text.size() && text[at] != '\n'; ++at) bare[at] = ' ';
    } else {
      at = EndOfString(text, at);
    }
  }
  return bare;
}

// The TOML library recurses once for each part of a dotted key, and sets no limit on them.
// `text` has no comments.
absl::Status CheckNesting(std::string_view text) {
  constexpr int kMostLevels = 64;
  int brackets = 0;
  int dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    dots = letter == '.' ? dots + 1 : letter == '=' || letter == ',' || letter == '\n' ? 0 : dots;
    brackets += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    if (std::max(dots, brackets) > kMostLevels) {
      return Invalid("line {}: values nest more than {} deep",
                     1 + std::ranges::count(text.substr(0, at), '\n'), kMostLevels);
    }
    at = letter == '"' || letter == '\'' ? EndOfString(text, at) : at + 1;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ClusterDescription> ReadClusterToml(std::string_view text) {
  const std::string bare = WithoutComments(text);
  HCCLSIM_RETURN_IF_ERROR(CheckNesting(bare));
  try {
    const toml::table table = toml::parse(bare);
    return ReadTable({&table, ""});
  } catch (const toml::parse_error& error) {
    return Invalid("line {}: not valid TOML: {}", error.source().begin.line, error.description());
  }
}

}  // namespace hcclsim
