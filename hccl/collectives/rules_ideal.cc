// The defaults of the ideal cluster, which HCCL does not know. It honours HCCL_ALGO as A2 does.
#include "hccl/collectives/rules.h"

namespace hcclsim::rules {
namespace {

bool IsNamed(const Call& call) {
  return HcclAccepts(Chip::kIdeal, call.op, 1, call.wanted.levels[1]);
}

bool IsNamedBetweenServers(const Call& call) {
  return IsNamed(call) && call.servers > 1 && call.wanted.levels[1] != "pipeline" &&
         !kAllToAlls.Has(call.op);
}

constexpr std::string_view kDefault = "the default on the ideal cluster";

constexpr auto kRules = std::to_array<Rule>({
    {kPointToPoint, Always, "mesh", "", "sends and receives all run at once"},
    {Operators::All(), IsNamedBetweenServers, "ring+{1}", "", "HCCL_ALGO names it"},
    {Operators::All(), IsNamed, "{1}", "", "HCCL_ALGO names it"},
    {kAllToAlls, Always, "pairwise", "", kDefault},
    {Operators::All(), Always, "ring", "", kDefault},
});

ExpansionMode ModeOf(const Call& call) { return call.options.mode.value_or(ExpansionMode::kHost); }

std::array<std::string_view, Topology::kLevels> LevelsOf(const Call& call) {
  return {"", call.wanted.levels[1], ""};
}

}  // namespace

const Table& TableOfIdeal() {
  static constexpr Table kTable = {kRules, ModeOf, LevelsOf};
  return kTable;
}

}  // namespace hcclsim::rules
