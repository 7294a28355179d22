// The cluster file, in both directions.
#define TOML_HEADER_ONLY 0
#define TOML_SHARED_LIB 1
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>

#include "hccl/cluster_files/readers.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

constexpr int kVersion = 1;
constexpr std::string_view kFormat = "hccl-cluster";

constexpr auto kLimits = std::to_array<std::pair<std::string_view, uint64_t Limits::*>>(
    {{"streams", &Limits::streams},
     {"notifies", &Limits::notifies},
     {"sdma_bytes", &Limits::sdma_bytes},
     {"rdma_bytes", &Limits::rdma_bytes},
     {"ub_bytes", &Limits::ub_bytes},
     {"reduce_alignment", &Limits::reduce_alignment}});

// A value, or a missing one, with its path for messages.
struct Field {
  const toml::node* node = nullptr;
  std::string path;

  Field operator[](std::string_view key) const {
    const toml::table* table = node != nullptr ? node->as_table() : nullptr;
    return {table != nullptr ? table->get(key) : nullptr,
            path.empty() ? std::string(key) : fmt::format("{}.{}", path, key)};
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
    for (const auto& [key, value] : *node->as_table()) {
      if (std::ranges::find(known, key.str()) != known.end()) continue;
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
    HCCLSIM_RETURN_IF_ERROR(
        field.Read(*figure.value, figure.name.ends_with("rate") ? NumberOrRate : ParseReal));
    if (*figure.value != preset) description.basis[figure.name] = "given";
  }
  for (const auto& [key, limit] : kLimits) {
    keys["limits"].push_back(key);
    const Field field = root["limits"][key];
    if (field.present()) {
      HCCLSIM_RETURN_IF_ERROR(field.ReadWhole(description.limits.*limit,
                                              key.ends_with("bytes") ? 128 : 1, Limits::kNone));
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
  return entry["delay_us"].Read(late.delay_us, ParseReal);
}

absl::StatusOr<ClusterDescription> ReadTable(const Field& root) {
  if (root["format"].Text() != kFormat) {
    return Invalid(
        "format is {}; a cluster file starts with format = \"{}\", as `hcclsim cluster a2:2x8` "
        "prints",
        Quoted(root["format"].Text()), kFormat);
  }
  int version = 0;
  Chip chip = Chip::kIdeal;
  HCCLSIM_RETURN_IF_ERROR(root["version"].ReadWhole(version, 1, kVersion));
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

// JSON's escapes are TOML's too, except that TOML also bars DEL.
std::string TomlString(std::string_view text) {
  std::string quoted;
  for (const char letter : JsonString(text)) {
    quoted += letter == '\x7f' ? "\\u007f" : std::string(1, letter);
  }
  return quoted;
}

void WriteServers(const std::vector<Server>& servers, Output& out) {
  const auto alike = [](const Server& a, const Server& b) {
    return a.pod == b.pod && a.devices == b.devices && a.name == b.name;
  };
  for (auto first = servers.begin(); first != servers.end();) {
    const auto end = std::find_if_not(first, servers.end(),
                                      [&](const Server& server) { return alike(server, *first); });
    const auto size = static_cast<uint32_t>(first->devices.size());
    const bool from_zero = first->devices == ServerOfSize(size).devices;
    out.Print(
        "\n[[servers]]\ncount = {}\ndevices = {}\n", end - first,
        from_zero ? std::to_string(size) : fmt::format("[{}]", fmt::join(first->devices, ", ")));
    if (servers.back().pod > 0) out.Print("pod = {}\n", first->pod);
    if (!first->name.empty()) out.Print("name = {}\n", TomlString(first->name));
    first = end;
  }
}

void WriteFigures(ClusterDescription description, Output& out) {
  ClusterDescription preset = ChipDefaults(description.chip);
  const std::vector<Figure> presets = FiguresOf(preset);
  const std::vector<Figure> figures = FiguresOf(description);
  std::string section;
  for (size_t index = 0; index < figures.size(); ++index) {
    const Figure& figure = figures[index];
    const auto basis = description.basis.find(figure.name);
    if (basis == description.basis.end() && *figure.value == *presets[index].value) continue;
    const std::vector<std::string_view> parts = Split(figure.name, ".");
    if (parts[0] != section) out.Print("\n[{}]\n", section = parts[0]);
    out.Print("{:<30} # {}\n", fmt::format("{} = {}", parts[1], *figure.value),
              basis == description.basis.end() ? "given" : basis->second);
  }
  for (const auto& [key, limit] : kLimits) {
    const uint64_t value = description.limits.*limit;
    if (value == Limits().*limit && value == preset.limits.*limit) continue;
    if (section != "limits") out.Print("\n[{}]\n", section = "limits");
    const bool assumed =
        description.chip == Chip::k300I && !key.ends_with("bytes") && key != "reduce_alignment";
    const std::string number =
        value > INT64_MAX ? fmt::format("\"{}\"", value) : std::to_string(value);
    out.Print("{:<30} # {}\n", fmt::format("{} = {}", key, number),
              value != preset.limits.*limit ? "given"
              : assumed                     ? "assumed"
                                            : "documented");
  }
}

}  // namespace

absl::StatusOr<ClusterDescription> ReadClusterToml(std::string_view text) {
  try {
    const toml::table table = toml::parse(text);
    return ReadTable({&table, ""});
  } catch (const toml::parse_error& error) {
    return Invalid("line {}: not valid TOML: {}", error.source().begin.line, error.description());
  }
}

std::string ClusterFileText(const Cluster& cluster) {
  const ClusterDescription& description = cluster.description();
  Output out;
  out.Print(
      "# {} ranks. Rates are GB/s in one direction, and 0 means no limit. A figure that is left "
      "out\n"
      "# keeps the chip's default. Each says where it comes from; \"fitted\" is to measurements.\n"
      "format = \"{}\"\nversion = {}\nchip = \"{}\"\n",
      cluster.ranks(), kFormat, kVersion, NameOf(cluster.chip()));
  if (!description.graph.empty()) {
    out.Write("link = [\n");
    for (const GraphLink& link : description.graph) {
      out.Print("  {{ a = {}, b = {}, kind = \"{}\", rate = {} }},\n", TomlString(link.a),
                TomlString(link.b), NameOf(link.kind), link.rate);
    }
    out.Write("]\n");
  }
  if (!description.routes.empty()) {
    out.Write("routes = [\n");
    for (std::vector<std::string> route : description.routes) {
      std::ranges::transform(route, route.begin(), TomlString);
      out.Print("  [{}],\n", fmt::join(route, ", "));
    }
    out.Write("]\n");
  }
  WriteServers(description.servers, out);
  WriteFigures(description, out);
  for (const LinkFault& fault : description.link_faults) {
    out.Print("\n[[link_fault]]\na = {}\nb = {}\nfactor = {}\n", fault.a, fault.b, fault.factor);
  }
  for (const LateRank& late : description.late_ranks) {
    out.Print("\n[[late_rank]]\nrank = {}\ndelay_us = {}\n", late.rank, late.delay_us);
  }
  return out.text();
}

}  // namespace hcclsim
