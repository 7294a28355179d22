#include "hccl/collectives/hccl_algo.h"

#include <algorithm>
#include <cctype>

#include "hccl/text/file.h"
#include "tasks/collective.h"

namespace hcclsim {
namespace {

using enum OpType;
using Levels = decltype(HcclAlgo::levels);

constexpr auto kOperators = std::to_array<std::string_view>(
    {"allreduce", "allgather", "reducescatter", "broadcast", "reduce", "scatter", "alltoall"});
// HCCL reads these too, and has no choice to make for them.
constexpr auto kOtherOperators =
    std::to_array<std::string_view>({"send", "receive", "sendrecv", "gather"});
constexpr auto kLevels = std::to_array<std::string_view>({"level0", "level1", "level2", "level3"});
constexpr auto kNames =
    std::to_array<std::string_view>({"NA", "null", "ring", "fullmesh", "H-D_R", "NHR", "NHR_V1",
                                     "NB", "AHC", "AHC_BROKE", "pipeline", "pairwise"});

absl::StatusOr<Levels> ParseLevels(std::string_view text) {
  Levels names;
  std::array<bool, kLevels.size()> seen = {};
  for (const std::string_view part : Split(text, ";")) {
    if (part.empty()) continue;
    const std::vector<std::string_view> sides = Split(part, ":");
    if (sides.size() != 2)
      return Invalid("{} is not LEVEL:ALGORITHM, as in level0:NA;level1:NHR", Quoted(part));
    HCCLSIM_ASSIGN_OR_RETURN(const size_t level, ParseChoice(sides[0], kLevels));
    if (std::exchange(seen[level], true)) {
      return Invalid("{} is given twice; keep one", kLevels[level]);
    }
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index, At(kLevels[level], ParseChoice(sides[1], kNames)));
    if (kNames[index] != "NA") names[level] = kNames[index];
  }
  return names;
}

absl::StatusOr<Levels> ParseLevelsByOperator(std::string_view text, OpType op) {
  std::vector<std::string_view> operators(kOperators.begin(), kOperators.end());
  operators.insert(operators.end(), kOtherOperators.begin(), kOtherOperators.end());
  std::vector<bool> seen(operators.size());
  Levels found;
  for (const std::string_view part : Split(text, "/")) {
    const std::vector<std::string_view> sides = Split(part, "=");
    if (sides.size() != 2)
      return Invalid("{} is not OPERATOR=LEVELS, as in allreduce=level0:NA;level1:NHR",
                     Quoted(part));
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(sides[0], operators));
    if (seen[index]) return Invalid("{} is given twice; keep one", operators[index]);
    seen[index] = true;
    HCCLSIM_ASSIGN_OR_RETURN(const Levels names, ParseLevels(sides[1]));
    if (names[0] == "null") {
      return Invalid("{}: HCCL takes level0:null only for all operators at once; use level0:NA",
                     operators[index]);
    }
    if (operators[index] == HcclAlgoOperator(op)) found = names;
  }
  return found;
}

}  // namespace

bool IsHcclAlgo(std::string_view text) {
  return text.find_first_of(":;{(") != std::string_view::npos;
}

bool NamesExecutors(std::string_view text) {
  if (text.find_first_of("{(") != std::string_view::npos) return true;
  return text.find('=') == std::string_view::npos &&
         Lowered(text).find("level") == std::string::npos;
}

std::string_view HcclAlgoOperator(OpType op) {
  if (op == kAllGatherV) return "allgather";
  if (op == kReduceScatterV) return "reducescatter";
  if (op == kAllToAllV || op == kAllToAllVC) return "alltoall";
  const auto* const name = std::ranges::find(kOperators, LowerNameOf(op));
  return name == kOperators.end() ? "" : *name;
}

absl::StatusOr<HcclAlgo> ParseHcclAlgo(std::string_view text, OpType op) {
  std::string packed(text);
  std::erase_if(packed, [](unsigned char letter) { return std::isspace(letter) != 0; });
  HcclAlgo wanted;
  if (NamesExecutors(packed)) {
    HCCLSIM_ASSIGN_OR_RETURN(wanted.executors, ParseExecutors(packed, op));
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(wanted.levels, packed.find('=') == std::string::npos
                                                ? ParseLevels(packed)
                                                : ParseLevelsByOperator(packed, op));
  }
  return wanted;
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
    const bool whole = op == kAllReduce || op == kBroadcast || op == kReduce;
    return older ? basic || whole : a3 && level == 2 && whole;
  }
  if (name == "NHR") {
    return (older || a3) && (basic || op == kBroadcast || ((a2 || a3) && uneven_or_scatter));
  }
  if (name == "NHR_V1") return older && (basic || op == kBroadcast);
  if (name == "NB") return (older || a3) && (basic || op == kBroadcast || uneven_or_scatter);
  if (name == "AHC" || name == "AHC_BROKE") return a3 && basic && level == 1;
  if (name == "pipeline") {
    return a2 ? basic || HasBlockCounts(op) || swaps
              : a3 && level == 2 && (op == kReduceScatter || op == kAllGather);
  }
  return name == "pairwise" && older && swaps;
}

}  // namespace hcclsim
