// Reads a preset such as "a3:2x4x16" or "ideal:8,latency=2us".
#include "hccl/cluster/cluster.h"
#include "hccl/cluster/description.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

// Adds "D", "SxD" or "PxSxD" to the last pod, or as new pods.
absl::Status AddServers(std::string_view shape, ClusterDescription& description, uint64_t& ranks) {
  std::vector<uint64_t> sizes;
  for (const std::string_view part : Split(shape, "xX")) {
    HCCLSIM_ASSIGN_OR_RETURN(sizes.emplace_back(), ParseUnsigned(part, 1, kMaxRanks));
  }
  const bool has_pods = description.chip == Chip::kA3 || description.chip == Chip::k950;
  if (sizes.size() > (has_pods ? 3 : 2)) {
    return Invalid("{} has too many parts; use SERVERSxDEVICES{}", Quoted(shape),
                   has_pods ? " or PODSxSERVERSxDEVICES" : "");
  }
  std::vector<Server>& servers = description.servers;
  const uint32_t first_pod = servers.empty() ? 0 : servers.back().pod + (sizes.size() == 3 ? 1 : 0);
  sizes.insert(sizes.begin(), 3 - sizes.size(), 1);
  ranks += sizes[0] * sizes[1] * sizes[2];
  if (ranks > kMaxRanks) return Invalid("that is {} ranks; the most is {}", ranks, kMaxRanks);
  for (uint32_t pod = 0; pod < sizes[0]; ++pod) {
    servers.insert(servers.end(), sizes[1],
                   ServerOfSize(static_cast<uint32_t>(sizes[2]), first_pod + pod));
  }
  return absl::OkStatus();
}

absl::Status SetOption(std::string_view option, ClusterDescription& description) {
  const std::vector<std::string_view> sides = Split(option, "=");
  if (sides.size() != 2) return Invalid("{} is not NAME=VALUE", Quoted(option));
  const bool ideal = description.chip == Chip::kIdeal;
  LinkFigures& port = description.link(LinkKind::kPort);
  if (ideal && SameName(sides[0], "bandwidth")) {
    HCCLSIM_ASSIGN_OR_RETURN(port.rate, ParseRate(sides[1]));
    return absl::OkStatus();
  }
  if (ideal && SameName(sides[0], "latency")) {
    HCCLSIM_ASSIGN_OR_RETURN(port.latency_us, ParseMicroseconds(sides[1]));
    port.signal_us = port.latency_us;
    return absl::OkStatus();
  }
  for (const Figure& figure : FiguresOf(description)) {
    if (!SameName(sides[0], figure.name)) continue;
    HCCLSIM_ASSIGN_OR_RETURN(*figure.value, ParseReal(sides[1]));
    description.basis[figure.name] = "given";
    return absl::OkStatus();
  }
  return Invalid(
      "{} is not an option; use {}a figure that `hcclsim cluster` prints, such as roce.rate",
      Quoted(sides[0]), ideal ? "bandwidth, latency, or " : "");
}

absl::StatusOr<Cluster> ReadPreset(std::string_view spec) {
  const std::vector<std::string_view> options = Split(spec, ",");
  const std::vector<std::string_view> head = Split(options[0], ":");
  if (head.size() != 2) {
    return Invalid("use CHIP:SHAPE, as in a2:2x8, a3:2x2x16, a2:8+4 or ideal:16");
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Chip chip, ParseEnum<Chip>(head[0]));
  ClusterDescription description = ChipDefaults(chip);
  uint64_t ranks = 0;
  for (const std::string_view shape : Split(head[1], "+")) {
    HCCLSIM_RETURN_IF_ERROR(AddServers(shape, description, ranks));
  }
  for (const std::string_view option : std::span(options).subspan(1)) {
    HCCLSIM_RETURN_IF_ERROR(SetOption(option, description));
  }
  return Cluster::Create(std::move(description));
}

}  // namespace

absl::StatusOr<Cluster> Cluster::FromPreset(std::string_view spec) {
  return At(Quoted(spec), ReadPreset(spec));
}

}  // namespace hcclsim
