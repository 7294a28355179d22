#include "hccl/collectives/rules_hcomm.h"

#include <bit>

namespace hcclsim::rules {

using enum OpType;

bool MayUseVectorCores(const Call& call) {
  using enum DataType;
  const DataType type = call.collective.dtype;
  const bool copies = type <= kBfp16;
  // Under aiv_only, HCOMM refuses every other operator.
  const bool allowed = !call.aiv_only || kBasicOperators.Has(call.op) || kAllToAlls.Has(call.op);
  // The vector cores reduce the same types, with the same operators, as SDMA does.
  return call.aiv && allowed && call.ranks > 1 && copies && call.ReducesInline(Transport::kSdma);
}

bool HasNoLevels(const Call& call) { return !call.even_servers || call.wanted.levels[0] == "null"; }

bool ExchangesPairwise(const Call& call) {
  return call.wanted.levels[1] == "pairwise" || call.ranks <= 2 || call.devices == 1 ||
         !call.even_servers;
}

std::string_view OneOf(std::string_view name, std::initializer_list<std::string_view> usable,
                       std::string_view otherwise) {
  return std::ranges::count(usable, name) > 0 ? name : otherwise;
}

std::string_view ByServerCount(const Call& call, std::string_view logarithmic) {
  const bool few = call.servers == 1 || (call.servers < 8 && !std::has_single_bit(call.servers));
  return few ? "ring" : logarithmic;
}

std::string_view BetweenServers(const Call& call, std::string_view configured) {
  if (call.op == kBroadcast) return OneOf(configured, {"NHR", "NHR_V1", "NB"}, "H-D_R");
  if (call.op == kReduce) return OneOf(configured, {"ring"}, "H-D_R");
  if (call.op == kScatter) return OneOf(configured, {"NHR", "NB"}, "ring");
  if (HasBlockCounts(call.op)) return OneOf(configured, {"ring", "NB"}, "NHR");
  return OneOf(configured, {"ring", "NHR", "NHR_V1", "NB"}, "H-D_R");
}

std::string_view OverAllRanks(const Call& call, std::string_view configured) {
  if (call.wanted.levels[0] != "null" || call.op == kReduce) return "ring";
  if (call.op == kScatter || HasBlockCounts(call.op))
    return OneOf(configured, {"NHR", "NB"}, "ring");
  const bool halves = call.op == kAllGather || call.op == kReduceScatter;
  return halves && configured == "H-D_R" ? configured
                                         : OneOf(configured, {"NHR", "NHR_V1", "NB"}, "ring");
}

}  // namespace hcclsim::rules
