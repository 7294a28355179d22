#include "hccl/cluster/description.h"

#include <algorithm>
#include <numeric>

#include "tasks/address.h"

namespace hcclsim {
namespace {

struct Preset {
  std::string_view name;
  double value;
  std::string_view basis;
};

constexpr std::string_view kDocumented = "documented";
constexpr std::string_view kMeasured = "measured";
constexpr std::string_view kFitted = "fitted";
constexpr std::string_view kAssumed = "assumed";

#include "hccl/cluster/figures.inc"

std::span<const Preset> PresetsOf(Chip chip) {
  switch (chip) {
    case Chip::k910A:
      return k910AFigures;
    case Chip::kA2:
      return kA2Figures;
    case Chip::kA3:
      return kA3Figures;
    case Chip::k950:
      return k950Figures;
    case Chip::k300I:
      return k300IFigures;
    case Chip::kIdeal:
      break;
  }
  return kIdealFigures;
}

}  // namespace

double ModeFigures::PairRateOn(const LinkFigures& link) const {
  return link.latency_us > 0 ? in_flight_bytes / link.latency_us / 1e3 : 0;
}

double ModeFigures::StreamRateOn(const LinkFigures& link) const {
  double least = 0;
  for (const double limit : {stream_rate, link.stream_rate, PairRateOn(link)}) {
    if (limit > 0 && (least == 0 || limit < least)) least = limit;
  }
  return least;
}

std::vector<Figure> FiguresOf(ClusterDescription& description) {
  constexpr double kMostRate = 1e9;
  constexpr double kMostTime = 1e6;
  std::vector<Figure> figures;
  const auto add = [&](std::string_view section, std::string_view key, double& value, double least,
                       double most, bool whole = false) {
    figures.push_back({fmt::format("{}.{}", section, key), &value, least, most, whole});
  };
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    const std::string_view section = NameOf(static_cast<LinkKind>(kind));
    LinkFigures& link = description.links[kind];
    add(section, "rate", link.rate, 0, kMostRate);
    add(section, "stream_rate", link.stream_rate, 0, kMostRate);
    add(section, "latency_us", link.latency_us, 0, kMostTime);
    add(section, "signal_us", link.signal_us, 0, kMostTime);
    if (static_cast<LinkKind>(kind) == LinkKind::kRoce) {
      add(section, "servers_per_leaf", description.servers_per_leaf, 0, kMaxRanks, true);
      add(section, "oversubscription", description.oversubscription, 1, 1000);
    }
  }
  add("ub_clos", "planes", description.planes, 1, 16, true);
  for (size_t index = 0; index < description.modes.size(); ++index) {
    const std::string_view section = NameOf(static_cast<ExpansionMode>(index));
    ModeFigures& mode = description.modes[index];
    add(section, "launch_us", mode.launch_us, 0, kMostTime);
    add(section, "floor_us", mode.floor_us, 0, kMostTime);
    add(section, "interval_us", mode.interval_us, 0, kMostTime);
    add(section, "task_us", mode.task_us, 0, kMostTime);
    add(section, "fork_us", mode.fork_us, 0, kMostTime);
    add(section, "signal_us", mode.signal_us, 0, kMostTime);
    add(section, "stream_rate", mode.stream_rate, 0, kMostRate);
    add(section, "in_flight_bytes", mode.in_flight_bytes, 0, kMostRate);
    add(section, "copy_rate", mode.copy_rate, 0, kMostRate);
  }
  add("timing", "host_loop_us", description.host_loop_us, 0, kMostTime);
  add("timing", "host_loop_constant_us", description.host_loop_constant_us, 0, kMostTime);
  add("timing", "single_call_us", description.single_call_us, 0, kMostTime);
  add("timing", "single_call_floor_us", description.single_call_floor_us, 0, kMostTime);
  add("timing", "device_constant_us", description.device_constant_us, 0, kMostTime);
  add("timing", "device_floor_us", description.device_floor_us, 0, kMostTime);
  add("transfer", "reduce_efficiency", description.reduce_efficiency, 0.01, 1);
  add("transfer", "unaligned_efficiency", description.unaligned_efficiency, 0.01, 1);
  add("transfer", "alignment", description.alignment, 1, 1 << 30, true);
  add("transfer", "unaligned_reduce_rate", description.unaligned_reduce_rate, 0, kMostRate);
  add("transfer", "unaligned_reduce_stream_rate", description.unaligned_reduce_stream_rate, 0,
      kMostRate);
  add("transfer", "shift_modulus", description.shift_modulus, 1, 1 << 30, true);
  add("transfer", "shifted_rate", description.shifted_rate, 0, kMostRate);
  return figures;
}

ClusterDescription ChipDefaults(Chip chip) {
  ClusterDescription description{.chip = chip, .limits = LimitsOf(chip)};
  const std::vector<Figure> figures = FiguresOf(description);
  for (const Preset& preset : PresetsOf(chip)) {
    *std::ranges::find(figures, preset.name, &Figure::name)->value = preset.value;
    description.basis[std::string(preset.name)] = preset.basis;
  }
  return description;
}

Server ServerOfSize(uint32_t ranks, uint32_t pod) {
  Server server{.pod = pod, .devices = std::vector<uint32_t>(ranks)};
  std::iota(server.devices.begin(), server.devices.end(), 0);
  return server;
}

uint32_t MostDevices(Chip chip) {
  constexpr std::array<uint32_t, 6> kByChip = {kMaxRanks, 8, 16, 16, 65, 32};
  return kByChip[static_cast<size_t>(chip)];
}

}  // namespace hcclsim
