#include "simulator/analysis/settings.h"

#include <algorithm>

#include "hccl/collectives/selection.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

bool HasTunerRules(Chip chip, OpType op) {
  return chip == Chip::k950 &&
         (op == OpType::kAllReduce || op == OpType::kAllGather || op == OpType::kReduceScatter);
}

}  // namespace

std::vector<std::string> SettableAlgorithms(const Cluster& cluster, OpType op) {
  std::vector<std::string> settings = {"auto"};
  const Chip chip = cluster.chip();
  if (HasTunerRules(chip, op)) {
    for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
      const HcclNames& names = algorithm.hccl_names;
      const bool fits = names.tuner_spans_servers || cluster.servers() == 1;
      if (algorithm.whole_call && !names.in_tuner.empty() && fits && algorithm.Supports(op)) {
        settings.push_back(algorithm.name);
      }
    }
  }
  if (chip == Chip::k950 || HcclAlgoOperator(op).empty() || cluster.servers() == 1) return settings;
  const bool has_pods = cluster.PodOf(cluster.ranks() - 1) > cluster.PodOf(0);
  for (const Algorithm& level1 : AlgorithmRegistry::BuiltIn().all()) {
    if (!HcclAccepts(chip, op, 1, level1.hccl_names.in_hccl_algo)) continue;
    const std::string setting =
        fmt::format("{}=level0:NA;level1:{}", HcclAlgoOperator(op), level1.hccl_names.in_hccl_algo);
    settings.push_back(setting);
    // NHR is what level 2 has when it is not set.
    for (const std::string_view level2 : {"ring", "H-D_R", "NB", "pipeline"}) {
      if (has_pods && HcclAccepts(chip, op, 2, level2)) {
        settings.push_back(fmt::format("{};level2:{}", setting, level2));
      }
    }
  }
  return settings;
}

std::vector<Stretch> StretchesOf(const Study& search, std::string_view series) {
  std::vector<Stretch> stretches;
  const auto winner = [](const Point& point) {
    return std::tie(point.algorithm, point.hccl_algo, point.buffsize, point.split_ratio);
  };
  for (const Point& point : search.points) {
    if (point.series != series) continue;
    if (stretches.empty() || winner(*stretches.back().last) != winner(point)) {
      stretches.push_back({&point});
    }
    stretches.back().last = &point;
  }
  return stretches;
}

std::string EnvironmentOf(const Study& search, const Point& point) {
  std::string text;
  if (point.hccl_algo.find(':') != std::string::npos) {
    text = fmt::format("HCCL_ALGO='{}' ", point.hccl_algo);
  }
  if (search.chip == Chip::k950 && !point.hccl_algo.empty()) text = "HCCL_USE_NEW_SELECTOR=1 ";
  if (point.uses_split_ratio) {
    // For AllGather, HCCL's ratio is the NHR-first share, which is this one run backwards.
    text += fmt::format("HCCL_ALG_MULTIPLE_DIMENSION_SPLIT_RATIO={} ", point.split_ratio);
  }
  return text + fmt::format("HCCL_BUFFSIZE={}", std::max<uint64_t>(1, point.buffsize >> 20));
}

std::string SettingsScript(const Study& search) {
  std::string script =
      fmt::format("# {} on {} ranks of {}, from simulation. Keep the line for your sizes.\n",
                  LowerNameOf(search.op), search.ranks, NameOf(search.chip));
  const std::vector<Stretch> stretches = StretchesOf(search, "settable");
  for (const Stretch& stretch : stretches) {
    script += fmt::format("\n# {} to {}\n{}export {}\n", BytesText(stretch.first->bytes),
                          BytesText(stretch.last->bytes), &stretch == &stretches.back() ? "" : "# ",
                          EnvironmentOf(search, *stretch.first));
  }
  return script;
}

absl::StatusOr<std::string> TunerJson(const Study& search) {
  if (!HasTunerRules(search.chip, search.op)) {
    return Invalid(
        "HCCL reads tuner rules only on the 950, for allreduce, allgather and reducescatter; for "
        "{} on {} use the environment settings",
        LowerNameOf(search.op), NameOf(search.chip));
  }
  const std::vector<Stretch> stretches = StretchesOf(search, "settable");
  // The plugin sees the bytes of the call's own count.
  const uint64_t blocks = search.op == OpType::kAllReduce ? 1 : search.ranks;
  std::string rules;
  for (size_t index = 0; index < stretches.size(); ++index) {
    const Point& point = *stretches[index].first;
    const Algorithm* const algorithm = AlgorithmRegistry::BuiltIn().Find(point.algorithm);
    if (algorithm == nullptr || algorithm->hccl_names.in_tuner.empty()) continue;
    const HcclNames& names = algorithm->hccl_names;
    const bool has_own = search.op == OpType::kAllReduce && !names.in_tuner_all_reduce.empty();
    const uint64_t most = index + 1 < stretches.size() ? stretches[index + 1].first->bytes - 1
                                                       : stretches[index].last->bytes;
    rules += fmt::format(
        R"({0}      {{"match": {{"min_ranks": {1}, "max_ranks": {1}, "min_bytes": {2}, "max_bytes": {3}, "data_type": "{4}"}}, )"
        R"("engine": "aicpu", "executor": "sole", "template": "{5}", "cost": 0}})",
        rules.empty() ? "" : ",\n", search.ranks, point.bytes / blocks, most / blocks,
        LowerNameOf(search.dtype), has_own ? names.in_tuner_all_reduce : names.in_tuner);
  }
  return fmt::format(
      "{{\n  \"version\": 1,\n  \"op_types\": {{\n    \"{}\": {{\"rules\": [\n{}\n    ]}}\n  "
      "}}\n}}\n",
      search.op == OpType::kReduceScatter ? "reduce_scatter" : LowerNameOf(search.op), rules);
}

}  // namespace hcclsim
