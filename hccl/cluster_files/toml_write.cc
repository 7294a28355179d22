// Writes the cluster file.
#include <fmt/format.h>

#include <algorithm>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/cluster_files/toml_keys.h"
#include "hccl/text/file.h"
#include "hccl/text/json.h"

namespace hcclsim {
namespace {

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
  for (const auto& [key, limit] : kLimitKeys) {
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

std::string ClusterFileText(const Cluster& cluster) {
  const ClusterDescription& description = cluster.description();
  Output out;
  out.Print(
      "# {} ranks. Rates are GB/s in one direction, and 0 means no limit. A figure that is left "
      "out\n"
      "# keeps the chip's default. Each says where it comes from; \"fitted\" is to measurements.\n"
      "format = \"{}\"\nversion = {}\nchip = \"{}\"\n",
      cluster.ranks(), kClusterFormat, kClusterVersion, NameOf(cluster.chip()));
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
