#include "hccl/collectives/call_size.h"

#include <cmath>
#include <numeric>

#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

constexpr double kTasksPerAction = 2.5;  // a transfer is two actions and at least five tasks
constexpr std::string_view kFewerPasses = "a larger buffer size or less data";

}  // namespace

std::string TasksText(double tasks) {
  constexpr double kBytesPerTask = 16;
  return fmt::format("about {:.3g} tasks ({})", tasks,
                     BytesText(static_cast<uint64_t>(std::min(tasks * kBytesPerTask, 1e19))));
}

std::string CallSize::Name() const {
  return fmt::format("{} {} on {} ranks", algorithm, LowerNameOf(op), ranks);
}

absl::Status CallSize::Within(uint64_t most_tasks) const {
  if (tasks <= static_cast<double>(most_tasks)) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format("{} is {}, over the limit of {}; use {}", Name(),
                                                  TasksText(tasks), most_tasks, advice));
}

CallSize SwapSize(const Choice& choice, const Collective& collective, Rank ranks,
                  const BuildOptions& options) {
  const double slot =
      collective.zero_copy && choice.name != "two_level"
          ? HUGE_VAL
          : static_cast<double>(options.buffsize) / (choice.name == "pairwise" ? 1 : ranks);
  const double element = SizeOf(collective.dtype);
  double blocks = 0;
  double rounds = 0;
  const auto add = [&](uint64_t count, double times) {
    if (count == 0) return;
    blocks += times;
    rounds += times * std::max(1.0, std::ceil(static_cast<double>(count) * element / slot));
  };
  add(collective.count, static_cast<double>(ranks) * ranks);
  for (const uint64_t count : collective.counts) add(count, 1);
  const bool blocks_fit = blocks * 2 * kTasksPerAction <= static_cast<double>(options.max_tasks);
  return {choice.name, collective.op, ranks, rounds * 2 * kTasksPerAction,
          blocks_fit && rounds > blocks ? kFewerPasses : "fewer ranks"};
}

CallSize PlannedSize(Planner& planner, const Choice& choice, const Collective& collective,
                     Rank ranks) {
  size_t actions = 0;
  if (planner.passes() > 0) {
    planner.StartPass(0);
    for (const Rank offset : {ranks / 2, ranks - 1}) {
      actions += planner.PlanFor((collective.root + offset) % ranks).actions().size();
    }
  }
  const double tasks = static_cast<double>(actions) / 2 * kTasksPerAction * ranks *
                       static_cast<double>(planner.passes());
  const std::string_view advice = planner.passes() > 64 ? kFewerPasses
                                  : choice.name.find("rhd") == std::string::npos
                                      ? "an algorithm with fewer steps, such as rhd or mesh+rhd"
                                      : "fewer ranks";
  return {choice.name, collective.op, ranks, tasks, advice};
}

std::optional<CallSize> SizeOfCall(const ScheduleBuilder& builder, const Collective& collective,
                                   const std::vector<Rank>& members, const BuildOptions& options) {
  const auto ranks = static_cast<Rank>(members.size());
  const bool swaps = Swaps(collective.op);
  if (!swaps && !Validate(collective, ranks).ok()) return std::nullopt;
  if (!ValidateOptions(collective, ranks, options).ok()) return std::nullopt;
  const Topology topology(builder.cluster(), members);
  absl::StatusOr<Selection> selection = Select(collective, builder.cluster(), topology, options);
  if (!selection.ok()) return std::nullopt;
  const Choice& choice = selection->choice;
  if (swaps) return SwapSize(choice, collective, ranks, options);
  Planner planner(collective, topology, std::move(selection->stages),
                  SettingOf(builder, collective, members, options, choice.mode));
  return PlannedSize(planner, choice, collective, ranks);
}

absl::Status CheckEvenMatrix(OpType op, Collective all_to_all, const Cluster& cluster,
                             const BuildOptions& options) {
  if (op != OpType::kAllToAllV && op != OpType::kAllToAllVC) return absl::OkStatus();
  all_to_all.op = op;
  std::vector<Rank> members(cluster.ranks());
  std::iota(members.begin(), members.end(), 0);
  const std::optional<CallSize> size =
      SizeOfCall(ScheduleBuilder(cluster), all_to_all, members, options);
  return size ? size->Within(options.max_tasks) : absl::OkStatus();
}

absl::Status CheckEvenMatrix(Collective base, uint64_t data_size, const Cluster& cluster,
                             const BuildOptions& options) {
  const OpType op = std::exchange(base.op, OpType::kAllToAll);
  const absl::StatusOr<Collective> even = WithDataSize(std::move(base), cluster.ranks(), data_size);
  return even.ok() ? CheckEvenMatrix(op, *even, cluster, options) : absl::OkStatus();
}

}  // namespace hcclsim
