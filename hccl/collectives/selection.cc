#include "hccl/collectives/selection.h"

#include "hccl/text/file.h"

namespace hcclsim {
namespace {

absl::StatusOr<const Algorithm*> Find(const AlgorithmRegistry& registry, std::string_view name,
                                      OpType op, bool top) {
  const Algorithm* algorithm = registry.Find(name);
  if (algorithm == nullptr) {
    return Invalid("{} is not an algorithm; for {} use auto, an HCCL_ALGO string, or one of {}",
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

// The user's own names: one runs flat; several go by level, and the last serves any level above.
absl::StatusOr<Pick> Named(std::string_view text) {
  const std::vector<std::string_view> names = Split(text, "+");
  Pick pick{.reason = "as asked"};
  if (names.size() > Topology::kLevels) {
    return Invalid("{} has {} levels; use at most 3", Quoted(text), names.size());
  }
  if (std::ranges::any_of(names, &std::string_view::empty)) {
    return Invalid("{} lacks a name; use one such as ring or mesh+nhr", Quoted(text));
  }
  if (names.size() == 1) pick.flat = names[0];
  for (size_t level = 0; level < Topology::kLevels; ++level) {
    pick.levels[level] = names[std::min(level, names.size() - 1)];
  }
  return pick;
}

absl::StatusOr<Pick> PickFor(const Collective& collective, const Cluster& cluster,
                             const Topology& topology, std::string_view text, ExpansionMode mode) {
  if (SameName(text, "auto")) return PickLikeHccl(collective, cluster, topology, mode, {});
  if (text.find(':') == std::string_view::npos) return Named(text);
  HCCLSIM_ASSIGN_OR_RETURN(LevelNames wanted, At("HCCL_ALGO", ParseHcclAlgo(text, collective.op)));
  std::string ignored;
  for (const size_t level : {size_t{1}, size_t{2}}) {
    std::string& name = level == 1 ? wanted.level1 : wanted.level2;
    if (name.empty() || HcclAccepts(cluster.chip(), collective.op, level, name)) continue;
    ignored += fmt::format("HCCL has no level-{} {} for {} on {} and falls back; ", level, name,
                           LowerNameOf(collective.op), NameOf(cluster.chip()));
    name.clear();
  }
  Pick pick = PickLikeHccl(collective, cluster, topology, mode, wanted);
  pick.reason = ignored + pick.reason;
  return pick;
}

}  // namespace

bool ServesBelowTop(const Algorithm& algorithm, OpType op) {
  if (op == OpType::kAllReduce) return algorithm.reduce_scatter && algorithm.all_gather;
  if (op == OpType::kBroadcast) return algorithm.scatter && algorithm.all_gather;
  if (op == OpType::kReduce) return algorithm.reduce_scatter && algorithm.gather;
  return op != OpType::kAllToAll && !HasMatrix(op) && algorithm.Supports(op);
}

bool NamesAlgorithms(std::string_view text) {
  return !SameName(Trimmed(text), "auto") && text.find(':') == std::string_view::npos;
}

absl::StatusOr<Selection> Select(const Collective& collective, const Cluster& cluster,
                                 const Topology& topology, const BuildOptions& options) {
  const std::string_view text = Trimmed(options.algorithm);
  ExpansionMode mode = options.mode.value_or(DefaultMode(collective, cluster, topology));
  const bool by_name = NamesAlgorithms(text);
  if (!options.mode && mode == ExpansionMode::kAiv && by_name) {
    const Algorithm* const lowest = options.registry->Find(Trimmed(text.substr(0, text.find('+'))));
    if (lowest == nullptr || !lowest->runs_on_vector_cores) mode = ExpansionMode::kAiCpu;
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Pick pick, PickFor(collective, cluster, topology, text, mode));

  Selection selection{{.reason = pick.reason, .mode = mode}, {}};
  size_t top = Topology::kLevels - 1;
  while (top > 0 && topology.extent(top) == 1) --top;
  if (!pick.flat.empty()) top = 0;
  for (size_t level = 0; level < Topology::kLevels; ++level) {
    const std::string& name = pick.flat.empty() ? pick.levels[level] : pick.flat;
    if (level > top && !by_name) break;
    // A misspelt name is refused even on a level that this cluster does not have.
    HCCLSIM_ASSIGN_OR_RETURN(const Algorithm* algorithm,
                             Find(*options.registry, name, collective.op, level >= top));
    if (level > top) continue;
    selection.choice.name += (level > 0 ? "+" : "") + algorithm->name;
    if (top == 0 || topology.extent(level) > 1) {
      selection.stages.push_back({top == 0 ? Stage::kFlat : level, algorithm});
      selection.choice.uses_split_ratio |= algorithm->uses_split_ratio;
    }
  }
  return selection;
}

}  // namespace hcclsim
