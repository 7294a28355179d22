// What HCCL picks on the 910A.
#include "hccl/collectives/rules_hcomm.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

bool IsFourOrEightOfOneServer(const Call& call) {
  return call.servers == 1 && (call.ranks == 4 || call.ranks == 8);
}

bool IsSmallAllReduce(const Call& call) {
  return IsFourOrEightOfOneServer(call) && call.bytes <= kMiB;
}

bool IsFlat(const Call& call) {
  return HasNoLevels(call) || (call.devices > 2 && call.devices != 4 && call.devices != 8);
}

bool IsMesh(const Call& call) { return call.devices == 4; }

constexpr std::string_view kDoubling = "one server of 4 or 8, up to 1 MiB";
constexpr std::string_view kFlat = "servers of this size have no algorithm of their own";
constexpr std::string_view kMesh = "four devices are a mesh";
constexpr std::string_view kRings = "the rings of a 910A server";

// clang-format off
constexpr auto kRules = std::to_array<Rule>({
    kSendRule, kRecvRule, kBatchRule, kOneRankRule,
    {kAllToAlls, ExchangesPairwise,
     "pairwise", "RunAlltoAllVFullMesh", "one peer at a time", kAllToAllFile},
    {kAllToAlls, [](const Call& call) { return call.servers == 1; },
     "pairwise", "RunAlltoAllVStaged", "there is no full mesh to use", kAllToAllFile},
    {kAllToAlls, Always,
     "two_level", "RunAlltoAllVStaged", "inside each server first", kAllToAllFile},

    {{kAllReduce},
     [](const Call& call) { return IsSmallAllReduce(call) && !call.ReducesInline(Transport::kSdma); },
     "rd", "AllReduceSmallCountFor910", kDoubling, kAllReduceFile},
    {{kAllReduce}, [](const Call& call) { return IsSmallAllReduce(call) && call.ranks == 4; },
     "rd", "AllReduceDoublingDirect", kDoubling, kAllReduceFile},
    {{kAllReduce}, IsSmallAllReduce,
     "rd", "AllReduceDoubling", kDoubling, kAllReduceFile},
    {{kReduceScatter},
     [](const Call& call) { return IsFourOrEightOfOneServer(call) && call.block <= 256 * kKiB; },
     "rhd", "ReduceScatterComm", "one server of 4 or 8, up to 256 KiB a rank", kReduceScatterFile},

    {{kBroadcast}, IsFlat, "{1}", "BroadCastComm", kFlat, kBroadcastFile},
    {{kBroadcast}, IsMesh, "mesh+{1}", "BroadCastMeshExecutor", kMesh, kBroadcastFile},
    {{kBroadcast}, Always, "{0}+{1}", "BroadCastRingExecutor", kRings, kBroadcastFile},
    {{kScatter}, IsFlat, "{1}", "ScatterCommExecutor", kFlat, kScatterFile},
    {{kAllGatherV, kReduceScatterV}, Always,
     "{0}+{1}", "", "HCCL has no such operator on the 910A", kAllGatherVFile},
    {Operators::All(), IsFlat, "{1}", "{}Comm", kFlat, kConfiguratorFile},
    {Operators::All(), IsMesh, "mesh+{1}", "{}MeshExecutor", kMesh, kConfiguratorFile},
    {{kReduce}, Always, "{0}+{1}", "ReduceRingPlusHd", kRings, kReduceFile},
    {Operators::All(), Always, "{0}+{1}", "{}RingExecutor", kRings, kConfiguratorFile},
});
// clang-format on

// The 910A has no other.
ExpansionMode ModeOf(const Call&) { return ExpansionMode::kHost; }

std::array<std::string_view, Topology::kLevels> LevelsOf(const Call& call) {
  const std::string_view configured =
      OneOf(call.wanted.levels[1], {"ring", "H-D_R", "NHR", "NHR_V1", "NB"},
            ByServerCount(call, "H-D_R"));
  return {call.devices == 8 ? "multi_ring" : "ring",
          IsFlat(call) ? OverAllRanks(call, configured) : BetweenServers(call, configured)};
}

}  // namespace

const Table& TableOf910A() {
  static constexpr Table kTable = {kRules, ModeOf, LevelsOf};
  return kTable;
}

}  // namespace hcclsim::rules
