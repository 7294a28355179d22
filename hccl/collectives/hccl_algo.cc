// The HCCL_ALGO environment variable: its syntax, and what each chip honours.
#include <algorithm>

#include "hccl/collectives/selection.h"
#include "hccl/text/file.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr auto kOperators = std::to_array<std::string_view>(
    {"allreduce", "allgather", "reducescatter", "broadcast", "reduce", "scatter", "alltoall"});
constexpr auto kLevels = std::to_array<std::string_view>({"level0", "level1", "level2"});
constexpr auto kLevel0 = std::to_array<std::string_view>({"NA"});
constexpr auto kLevel1 = std::to_array<std::string_view>(
    {"NA", "ring", "H-D_R", "NHR", "NHR_V1", "NB", "AHC", "pipeline", "pairwise"});
constexpr auto kLevel2 =
    std::to_array<std::string_view>({"NA", "ring", "H-D_R", "NHR", "NB", "pipeline"});

absl::StatusOr<LevelNames> ParseLevels(std::string_view text) {
  const std::array<std::span<const std::string_view>, 3> allowed = {kLevel0, kLevel1, kLevel2};
  std::array<std::optional<std::string>, 3> names;
  for (const std::string_view part : Split(text, ";")) {
    if (part.empty()) continue;
    const std::vector<std::string_view> sides = Split(part, ":");
    if (sides.size() != 2)
      return Invalid("{} is not LEVEL:ALGORITHM, as in level0:NA;level1:NHR", Quoted(part));
    HCCLSIM_ASSIGN_OR_RETURN(const size_t level, ParseChoice(sides[0], kLevels));
    if (names[level]) return Invalid("{} is given twice; keep one", kLevels[level]);
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index,
                             At(kLevels[level], ParseChoice(sides[1], allowed[level])));
    const std::string_view name = allowed[level][index];
    names[level] = name == "NA" ? "" : name;
  }
  return LevelNames{names[1].value_or(""), names[2].value_or("")};
}

}  // namespace

std::string_view HcclAlgoOperator(OpType op) {
  if (op == kAllGatherV) return "allgather";
  if (op == kReduceScatterV) return "reducescatter";
  if (op == kAllToAllV || op == kAllToAllVC) return "alltoall";
  const auto* const name = std::ranges::find(kOperators, LowerNameOf(op));
  return name == kOperators.end() ? "" : *name;
}

absl::StatusOr<LevelNames> ParseHcclAlgo(std::string_view text, OpType op) {
  if (text.find('=') == std::string_view::npos) return ParseLevels(text);
  LevelNames found;
  std::array<bool, kOperators.size()> seen = {};
  for (const std::string_view part : Split(text, "/")) {
    const std::vector<std::string_view> sides = Split(part, "=");
    if (sides.size() != 2)
      return Invalid("{} is not OPERATOR=LEVELS, as in allreduce=level0:NA;level1:NHR",
                     Quoted(part));
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(sides[0], kOperators));
    if (std::exchange(seen[index], true)) {
      return Invalid("{} is given twice; keep one", kOperators[index]);
    }
    HCCLSIM_ASSIGN_OR_RETURN(const LevelNames names, ParseLevels(sides[1]));
    if (kOperators[index] == HcclAlgoOperator(op)) found = names;
  }
  return found;
}

bool HcclAccepts(Chip chip, OpType op, size_t level, std::string_view name) {
  const bool a2 = chip == Chip::kA2 || chip == Chip::kIdeal;
  const bool a3 = chip == Chip::kA3;
  const bool older = a2 || chip == Chip::k910A;
  const bool basic = op == kAllReduce || op == kReduceScatter || op == kAllGather;
  const bool uneven_or_scatter = HasBlockCounts(op) || op == kScatter;
  const bool swaps = HcclAlgoOperator(op) == "alltoall";
  if (chip == Chip::k950) return name == "NHR" && !swaps && !HasMatrix(op);
  if (level == 2 && !a3) return false;
  if (name == "ring") {
    return (older || a3) && (basic || op == kReduce || ((a2 || a3) && uneven_or_scatter));
  }
  if (name == "H-D_R") {
    return (older || (a3 && level == 2)) && (basic || op == kBroadcast || op == kReduce);
  }
  if (name == "NHR") {
    return (older || a3) && (basic || op == kBroadcast || ((a2 || a3) && uneven_or_scatter));
  }
  if (name == "NHR_V1") return older && (basic || op == kBroadcast);
  if (name == "NB") return (older || a3) && (basic || op == kBroadcast || uneven_or_scatter);
  if (name == "AHC") return a3 && basic;
  if (name == "pipeline") {
    return a2 ? basic || op == kAllGatherV || swaps
              : a3 && level == 2 && (op == kReduceScatter || op == kAllGather);
  }
  return name == "pairwise" && a2 && swaps;
}

}  // namespace hcclsim
