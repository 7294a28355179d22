// A cluster as data: everything that a cluster file holds. docs/clusters.md explains each figure.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tasks/chip.h"
#include "tasks/collective.h"

namespace hcclsim {

enum class LinkKind : uint8_t {
  kMemory,
  kPort,
  kHccs,
  kPcie,
  kSio,
  kHccsSwitch,
  kRoce,
  kUbMesh,
  kUbClos
};
inline constexpr size_t kLinkKinds = 9;

template <>
struct EnumNames<LinkKind> {
  static constexpr std::string_view kEnum = "LinkKind";
  static constexpr std::array<std::string_view, kLinkKinds> kMembers = {
      "memory", "port", "hccs", "pcie", "sio", "hccs_switch", "roce", "ub_mesh", "ub_clos"};
};

// Rates are GB/s (10^9 bytes a second) in one direction. A rate of 0 means no limit.
struct LinkFigures {
  double rate = 0;
  double stream_rate = 0;  // the most that one transfer reaches
  double latency_us = 0;   // before a transfer's first byte
  double signal_us = 0;    // from a remote record to its notify
};

struct ModeFigures {
  double launch_us = 0;    // before a call's first task
  double floor_us = 0;     // the shortest call
  double task_us = 0;      // for each task of a stream
  double stream_rate = 0;  // the most that one transfer between ranks reaches
  double copy_rate = 0;    // the most that one local copy reaches
  double fork_us = 0;      // for a record or wait between the streams of one rank; 0: as `task_us`
  // Between the launches of calls in a loop. Above 0, a launch overlaps the call before it, and so
  // delays only calls that are shorter than this.
  double interval_us = 0;
  // The most that the transfers from one rank to another move within their link's latency.
  double in_flight_bytes = 0;  // 0: no limit
  double signal_us = 0;        // in place of that of an SDMA link, unless 0

  double ForkMicroseconds() const { return fork_us > 0 ? fork_us : task_us; }
  // Both give 0 for no limit: that of all transfers from one rank to another, and that of one.
  double PairRateOn(const LinkFigures& link) const;
  double StreamRateOn(const LinkFigures& link) const;
};

struct Server {
  std::string name;
  uint32_t pod = 0;
  std::vector<uint32_t> devices;  // the physical index of each of its ranks, in rank order
};

// A full-duplex link of a custom graph. A node is a rank's number, or else a switch's name.
struct GraphLink {
  std::string a;
  std::string b;
  LinkKind kind = LinkKind::kPort;
  double rate = 0;  // 0: that of its kind
};

// The first link on the way from rank a to rank b, both ways, runs at `factor` of its rate.
struct LinkFault {
  Rank a = 0;
  Rank b = 0;
  double factor = 0;  // 0: dead
};

struct LateRank {
  Rank rank = 0;
  double delay_us = 0;
};

struct ClusterDescription {
  Chip chip = Chip::kIdeal;
  std::vector<Server> servers;  // ranks are numbered through them in order
  Limits limits;

  std::array<LinkFigures, kLinkKinds> links;
  std::array<ModeFigures, kExpansionModes> modes;  // by ExpansionMode
  double host_loop_us = 0;          // between the calls of a host that issues them in a loop
  double single_call_us = 0;        // what launch and skew add to a call timed by itself
  double reduce_efficiency = 1;     // of an inline reduce, against a copy
  double unaligned_efficiency = 1;  // of a transfer whose addresses miss `alignment`
  double alignment = 1;             // bytes
  double planes = 1;                // of the UB Clos
  double servers_per_leaf = 0;      // 0: RoCE is one non-blocking switch
  double oversubscription = 1;      // of a leaf's uplinks

  // With `host_loop_us` and `single_call_us`, a site's constant and floor for each way of timing.
  double host_loop_constant_us = 0;
  double single_call_floor_us = 0;
  double device_constant_us = 0;
  double device_floor_us = 0;

  // SDMA transfers whose source and destination differ modulo `shift_modulus` bytes share
  // `shifted_rate` with the others into their device.
  double shift_modulus = 1;
  double shifted_rate = 0;
  // The same for SDMA reduces that miss `alignment`, and the most for one of them. Both are for
  // addresses aligned to 16 bytes or less, and double with each doubling of that.
  double unaligned_reduce_rate = 0;
  double unaligned_reduce_stream_rate = 0;

  // Where each figure comes from, by its name: "documented", "measured", "fitted" or "assumed".
  std::map<std::string, std::string> basis;

  std::vector<GraphLink> graph;                  // if not empty, replaces the chip's own wiring
  std::vector<std::vector<std::string>> routes;  // node by node; they replace a pair's shortest
  std::vector<LinkFault> link_faults;
  std::vector<LateRank> late_ranks;

  LinkFigures& link(LinkKind kind) { return links[static_cast<size_t>(kind)]; }
  const LinkFigures& link(LinkKind kind) const { return links[static_cast<size_t>(kind)]; }
  const ModeFigures& mode(ExpansionMode mode) const { return modes[static_cast<size_t>(mode)]; }
};

// A number of a description under its name in a cluster file, such as "hccs.rate".
struct Figure {
  std::string name;
  double* value = nullptr;
  double least = 0;
  double most = 0;
  bool whole = false;
};

// The one list that printing, reading, range checks and calibration go by.
std::vector<Figure> FiguresOf(ClusterDescription& description);

// The chip's limits and figures, with no servers yet.
ClusterDescription ChipDefaults(Chip chip);

// `ranks` devices, numbered from 0.
Server ServerOfSize(uint32_t ranks, uint32_t pod = 0);

// The most devices in one server of `chip`.
uint32_t MostDevices(Chip chip);

}  // namespace hcclsim
