// What HCCL picks on the 950. Sources are in src/ops of hccl.
#include "hccl/collectives/rules.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

constexpr Operators kSplitOperators = {kAllReduce, kReduceScatter, kAllGather};

constexpr auto kRules = std::to_array<Rule>({
    {kPointToPoint, Always, "mesh", "", "sends and receives all run at once", "send/selector"},
    {kAllToAlls, Always, "grouped", "", "this chip serves its peers in batches",
     "all_to_all_v/selector"},
    {{kAllReduce},
     [](const Call& call) { return call.servers == 1 && call.bytes <= 8 * kMiB; },
     "mesh_oneshot",
     "",
     "one mesh, up to 8 MiB",
     "all_reduce/selector"},
    {Operators::All(), [](const Call& call) { return call.servers == 1; }, "mesh", "", "one mesh",
     "all_reduce/selector"},
    {kSplitOperators, [](const Call& call) { return call.devices > 1 && call.bytes > 4096 * kMiB; },
     "mesh+nhr", "", "several servers, above 4 GiB", "all_reduce/selector"},
    {kSplitOperators, [](const Call& call) { return call.devices > 1 && call.bytes > 32 * kMiB; },
     "parallel", "", "several servers, from 32 MiB to 4 GiB", "all_reduce/selector"},
    {Operators::All(), Always, "nhr", "",
     "several servers, and no more than 32 MiB to split over mesh and Clos", "all_reduce/selector"},
});

ExpansionMode ModeOf(const Call& call) { return call.options.mode.value_or(ExpansionMode::kAiCpu); }

}  // namespace

const Table& TableOf950() {
  static constexpr Table kTable = {kRules, ModeOf};
  return kTable;
}

}  // namespace hcclsim::rules
