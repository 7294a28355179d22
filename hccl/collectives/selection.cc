#include "hccl/collectives/selection.h"

#include "hccl/algorithms/whole_call/vector_kernels.h"
#include "hccl/cluster/description.h"
#include "hccl/collectives/refusals.h"
#include "hccl/collectives/rules_hcomm.h"
#include "hccl/synthesis/synthesis.h"
#include "hccl/text/file.h"

namespace hcclsim {
namespace {

absl::StatusOr<const Algorithm*> Find(const AlgorithmRegistry& registry, std::string_view name,
                                      OpType op, bool top) {
  const Algorithm* algorithm = registry.Find(name);
  if (algorithm == nullptr) {
    return Invalid(
        "{} is not an algorithm; for {} use auto, synth, an HCCL_ALGO string, or one of {}",
        Quoted(name), LowerNameOf(op), registry.NamesFor(op));
  }
  if (top && !algorithm->Supports(op)) {
    return Invalid("{} has no {}; use one of {}", algorithm->name, LowerNameOf(op),
                   registry.NamesFor(op));
  }
  if (!top && !ServesBelowTop(*algorithm, op)) {
    return Invalid(
        "{} cannot be a lower level of {}; use {}", algorithm->name, LowerNameOf(op),
        op == OpType::kAllToAll || HasMatrix(op) ? "two_level" : "mesh, ring, nhr or nb there");
  }
  return algorithm;
}

// One name runs flat. Several go by level, and the last serves any level above.
absl::StatusOr<std::vector<std::string_view>> NamesIn(std::string_view text) {
  std::vector<std::string_view> names = Split(text, "+");
  if (names.size() > Topology::kLevels) {
    return Invalid("{} has {} levels; use at most 3", Quoted(text), names.size());
  }
  if (std::ranges::any_of(names, &std::string_view::empty)) {
    return Invalid("{} lacks a name; use one such as ring or mesh+nhr", Quoted(text));
  }
  return names;
}

// Adds the stages that `text` names, and their name.
absl::Status AddStages(std::string_view text, bool from_user, const rules::Call& call,
                       Selection& selection) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<std::string_view> names, NamesIn(text));
  size_t top = names.size() == 1 ? 0 : Topology::kLevels - 1;
  while (top > 0 && call.topology.extent(top) == 1) --top;
  // A misspelt name is refused even on a level that this cluster does not have.
  for (size_t level = 0; level < (from_user ? Topology::kLevels : top + 1); ++level) {
    HCCLSIM_ASSIGN_OR_RETURN(const Algorithm* algorithm,
                             Find(*call.options.registry, names[std::min(level, names.size() - 1)],
                                  call.op, level >= top));
    if (level > top) continue;
    selection.choice.name += (level > 0 ? "+" : "") + algorithm->name;
    if (top == 0 || call.topology.extent(level) > 1) {
      selection.stages.push_back({top == 0 ? Stage::kFlat : level, algorithm});
      // An algorithm with a whole call works out its own ratio, unless one was asked for.
      selection.choice.uses_split_ratio |=
          algorithm->uses_split_ratio && (call.options.fixed_split_ratio || !algorithm->whole_call);
    }
  }
  return absl::OkStatus();
}

const rules::Table& TableOf(Chip chip) {
  switch (chip) {
    case Chip::k910A:
      return rules::TableOf910A();
    case Chip::kA2:
      return rules::TableOfA2();
    case Chip::kA3:
      return rules::TableOfA3();
    case Chip::k950:
      return rules::TableOf950();
    case Chip::k300I:
      return rules::TableOf300I();
    case Chip::kIdeal:
      break;
  }
  return rules::TableOfIdeal();
}

const rules::Rule& RuleFor(const rules::Table& table, const rules::Call& call) {
  return *std::ranges::find_if(table.rules, [&](const rules::Rule& rule) {
    return rule.operators.Has(call.op) && rule.holds(call);
  });
}

std::string_view HcclSpellingOf(OpType op) {
  static constexpr auto kSpellings = std::to_array<std::string_view>(
      {"AllReduce", "AllGather", "AllGatherV", "ReduceScatter", "ReduceScatterV", "Broadcast",
       "Reduce", "Scatter", "AllToAll", "AllToAllV", "AllToAllVC", "Send", "Recv",
       "BatchSendRecv"});
  return *std::ranges::find_if(kSpellings,
                               [&](std::string_view name) { return SameName(name, NameOf(op)); });
}

absl::StatusOr<HcclAlgo> WantedBy(std::string_view text, OpType op, Chip chip) {
  if (!IsHcclAlgo(text)) return HcclAlgo();
  HCCLSIM_ASSIGN_OR_RETURN(HcclAlgo wanted, ParseHcclAlgo(text, op));
  if (NamesExecutors(text) && chip != Chip::k950) {
    return Invalid("{} has the 950's form; on {} write it as in level0:NA;level1:NHR", Quoted(text),
                   NameOf(chip));
  }
  return wanted;
}

// The rule's reason, with what became of the levels in HCCL_ALGO.
std::string ReasonOf(const rules::Rule& rule, const rules::Call& call) {
  const Chip chip = call.cluster.chip();
  std::string ignored;
  bool named = false;
  for (size_t level = 0; level < call.wanted.levels.size(); ++level) {
    const std::string& name = call.wanted.levels[level];
    if (name.empty() || name == "null") continue;
    if (level == 0 || level == 3) {
      ignored += fmt::format("HCCL ignores level{}:{}; ", level, name);
    } else if (HcclAccepts(chip, call.op, level, name)) {
      named |= call.topology.extent(level) > 1 &&
               rule.algorithm.find(fmt::format("{{{}}}", level)) != std::string_view::npos;
    } else {
      ignored += fmt::format("HCCL has no level-{} {} for {} on {} and falls back; ", level, name,
                             LowerNameOf(call.op), NameOf(chip));
    }
  }
  return ignored.append(named && call.even_servers ? "HCCL_ALGO names it" : rule.reason);
}

absl::StatusOr<Selection> SelectLikeHccl(const rules::Table& table, const rules::Call& call) {
  const rules::Rule& rule = RuleFor(table, call);
  Selection selection = {
      {.reason = ReasonOf(rule, call),
       .mode = rule.on_vector_cores ? ExpansionMode::kAiv : table.mode(call),
       .hccl_name = fmt::format(fmt::runtime(rule.hccl_name), HcclSpellingOf(call.op))}};
  if (call.aiv_only && selection.choice.mode != ExpansionMode::kAiv) {
    return Invalid(
        "aiv_only: HCCL cannot run this {} of {} on the vector cores of this {} cluster; use aiv, "
        "which falls back",
        LowerNameOf(call.op), LowerNameOf(call.collective.dtype), NameOf(call.cluster.chip()));
  }
  std::array<std::string_view, Topology::kLevels> levels;
  if (table.levels != nullptr) levels = table.levels(call);
  HCCLSIM_RETURN_IF_ERROR(
      AddStages(fmt::format(fmt::runtime(rule.algorithm), levels[0], levels[1], levels[2]),
                /*from_user=*/false, call, selection));
  return selection;
}

// Under `aiv`, a named algorithm gets the vector cores where it can use them and HCCL would.
absl::StatusOr<Selection> SelectByName(std::string_view text, const rules::Table& table,
                                       const rules::Call& call) {
  Selection selection = {{.reason = "as asked", .mode = table.mode(call)}};
  HCCLSIM_RETURN_IF_ERROR(AddStages(text, /*from_user=*/true, call, selection));
  const bool can = selection.stages[0].algorithm->runs_on_vector_cores;
  if (call.aiv_only || (call.aiv && can && RuleFor(table, call).on_vector_cores)) {
    selection.choice.mode = ExpansionMode::kAiv;
  }
  return selection;
}

bool Gathers(OpType op) { return op == OpType::kAllGather || op == OpType::kAllGatherV; }

bool CanWorkInOutput(const rules::Call& call) {
  return call.collective.zero_copy &&
         (call.op == OpType::kAllReduce || call.op == OpType::kBroadcast || Gathers(call.op));
}

Selection SelectSynthesis(const rules::Table& table, const rules::Call& call) {
  Selection selection = {{.name = std::string(kSynth),
                          .reason = "made for this cluster",
                          .mode = call.aiv_only ? ExpansionMode::kAiv : table.mode(call)}};
  selection.stages.emplace_back().staging =
      CanWorkInOutput(call) ? Staging::kOverlappedInOutput : Staging::kOverlapped;
  selection.synthesizes = true;
  return selection;
}

// Whether every pair of members has the SDMA link of the chip's own wiring.
bool HasSdmaBetweenAll(const rules::Call& call) {
  const ClusterDescription& description = call.cluster.description();
  const bool near = (description.chip == Chip::kA2 && call.servers == 1) ||
                    (description.chip == Chip::kA3 && call.pods == 1);
  return near && description.graph.empty() &&
         std::ranges::count(description.link_faults, 0.0, &LinkFault::factor) == 0;
}

// The kernels stage their data, and reduce on arrival in any order.
bool RunsVectorKernel(const Selection& selection, const rules::Call& call) {
  const Stage& first = selection.stages[0];
  return selection.choice.mode == ExpansionMode::kAiv && first.level == Stage::kFlat &&
         first.algorithm->vector_kernel && whole_call::HasVectorKernel(call.op) &&
         HasSdmaBetweenAll(call) && !call.collective.zero_copy &&
         !(call.deterministic && Reduces(call.op)) && call.ReducesInline(Transport::kSdma);
}

Staging StagingOf(const Selection& selection, const rules::Call& call) {
  const Stage& first = selection.stages[0];
  const ClusterDescription& description = call.cluster.description();
  const OpType op = call.op;
  if (CanWorkInOutput(call)) return Staging::kNone;
  const bool is_a2_mesh = description.chip == Chip::kA2 && HasSdmaBetweenAll(call);
  const bool reduces_on_arrival =
      Reduces(op) && !HasRoot(op) && !call.deterministic && call.ReducesInline(Transport::kSdma);
  if (first.algorithm->stages_own_slice && is_a2_mesh && (Gathers(op) || reduces_on_arrival) &&
      selection.choice.mode != ExpansionMode::kAiv) {
    return Staging::kOwnSlice;
  }
  const bool in_server = first.level == 0 || call.servers == 1;
  const bool overlaps_here =
      in_server && std::ranges::count(first.algorithm->overlaps_staging_on, description.chip) > 0;
  if (first.algorithm->stages_as_a3_rings && description.chip == Chip::kA3)
    return Staging::kAsA3Rings;
  return first.algorithm->overlaps_staging || overlaps_here ? Staging::kOverlapped
                                                            : Staging::kAround;
}

std::string RefusalOf(const rules::Call& call) {
  const Chip chip = call.cluster.chip();
  const std::string& level1 = call.wanted.levels[1];
  if (chip == Chip::kA2 && level1.starts_with("AHC") && rules::kBasicOperators.Has(call.op) &&
      !rules::HasNoLevels(call)) {
    return fmt::format("HCCL would refuse this call: on a2 it has no level1:{}", level1);
  }
  return HcclRefusal(call.collective, chip, call.topology);
}

}  // namespace

bool ServesBelowTop(const Algorithm& algorithm, OpType op) {
  if (op == OpType::kAllReduce) return algorithm.reduce_scatter && algorithm.all_gather;
  if (op == OpType::kBroadcast) return algorithm.scatter && algorithm.all_gather;
  if (op == OpType::kReduce) return algorithm.reduce_scatter && algorithm.gather;
  return op != OpType::kAllToAll && !HasMatrix(op) && algorithm.Supports(op);
}

bool AsksForSynthesis(const BuildOptions& options) {
  return SameName(Trimmed(options.algorithm), kSynth) && options.registry->Find(kSynth) == nullptr;
}

bool NamesAlgorithms(std::string_view text) {
  return !SameName(Trimmed(text), "auto") && !IsHcclAlgo(text);
}

absl::StatusOr<Selection> Select(const Collective& collective, const Cluster& cluster,
                                 const Topology& topology, const BuildOptions& options) {
  const std::string_view text = Trimmed(options.algorithm);
  HCCLSIM_ASSIGN_OR_RETURN(const HcclAlgo wanted,
                           At("HCCL_ALGO", WantedBy(text, collective.op, cluster.chip())));
  const rules::Call call = {collective, cluster, topology, options, wanted};
  if (options.mode && IsCcu(*options.mode) && cluster.chip() != Chip::k950) {
    return Invalid("the expansion mode {} needs the CCU of a 950, and this cluster is {}",
                   NameOf(*options.mode), NameOf(cluster.chip()));
  }
  const rules::Table& table = TableOf(cluster.chip());
  if (AsksForSynthesis(options)) return SelectSynthesis(table, call);
  HCCLSIM_ASSIGN_OR_RETURN(Selection selection, NamesAlgorithms(text)
                                                    ? SelectByName(text, table, call)
                                                    : SelectLikeHccl(table, call));
  selection.stages[0].staging = StagingOf(selection, call);
  selection.runs_vector_kernel = RunsVectorKernel(selection, call);
  selection.choice.refusal = RefusalOf(call);
  if (options.mode && IsCcu(*options.mode) && selection.choice.mode != *options.mode) {
    selection.choice.reason += fmt::format("; HCCL falls back from {}", NameOf(*options.mode));
  }
  return selection;
}

}  // namespace hcclsim
