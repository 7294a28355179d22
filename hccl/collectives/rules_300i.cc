// What HCCL picks on the 300I Duo.
#include <bit>

#include "hccl/collectives/rules_hcomm.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

bool Doubles(const Call& call) {
  const bool small = call.bytes <= 256 * kKiB && std::has_single_bit(call.ranks) && call.ranks <= 8;
  return call.ReducesInline(Transport::kSdma) && (small || call.ranks == 2);
}

constexpr std::string_view kRing = "one ring over all devices";

// clang-format off
constexpr auto kRules = std::to_array<Rule>({
    kOneRankRule,
    {kPointToPoint, Always, "mesh", "", kAtOnce, kSendFile},
    {kAllToAlls, Always, "pairwise", "RunAlltoAllVFor310PExecutor", "there is no full mesh to use",
     kAllToAllFile},
    {{kAllReduce}, Doubles, "rd", "AllReduceDoublingDirect",
     "2 devices, or 4 or 8 with up to 256 KiB", kAllReduceFile},
    {{kAllReduce}, Always, "ring", "AllReduceRing", kRing, kAllReduceFile},
    {{kAllGather}, Always, "ring", "AllGatherFor310PExecutor", kRing, kAllGatherFile},
    {{kAllGatherV}, Always, "ring", "AllGatherVFor310PExecutor", kRing, kAllGatherVFile},
    {{kReduceScatter}, Always, "ring", "ReduceScatterRing", kRing, kReduceScatterFile},
    {{kReduceScatterV}, Always, "ring", "ReduceScatterVFor310PRing", kRing, kReduceScatterVFile},
    {Operators::All(), Always, "ring", "", kRing, kConfiguratorFile},
});
// clang-format on

ExpansionMode ModeOf(const Call& call) {
  return call.aiv ? ExpansionMode::kHost : call.options.mode.value_or(ExpansionMode::kHost);
}

}  // namespace

const Table& TableOf300I() {
  static constexpr Table kTable = {kRules, ModeOf};
  return kTable;
}

}  // namespace hcclsim::rules
