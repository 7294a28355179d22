#include "hccl/collectives/call_size.h"

#include <cmath>

#include "hccl/collectives/whole_call.h"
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

CallSize ExchangeSize(const Selection& selection, const Collective& collective, Rank ranks,
                      const BuildOptions& options) {
  const BlockRouting routing = selection.stages[0].algorithm->block_routing;
  const size_t slots = routing == BlockRouting::kDirectOneAtATime ? 1
                       : routing == BlockRouting::kDirect
                           ? std::max<size_t>(1, DistancesOf(collective, ranks).size())
                           : ranks;
  const double slot = collective.zero_copy && routing != BlockRouting::kRelayed
                          ? HUGE_VAL
                          : static_cast<double>(options.buffsize) / static_cast<double>(slots);
  const double element = SizeOf(collective.dtype);
  double blocks = 0;
  double rounds = 0;
  const auto add = [&](uint64_t count, double times) {
    if (count == 0) return;
    blocks += times;
    rounds += times * std::max(1.0, std::ceil(static_cast<double>(count) * element / slot));
  };
  if (collective.counts.empty() && collective.pair_counts.empty()) {
    add(collective.count, static_cast<double>(ranks) * ranks);
  }
  for (const PairCount& pair : collective.pair_counts) add(pair.count, 1);
  for (const uint64_t count : collective.counts) add(count, 1);
  const bool blocks_fit = blocks * 2 * kTasksPerAction <= static_cast<double>(options.max_tasks);
  return {selection.choice.name, collective.op, ranks, rounds * 2 * kTasksPerAction,
          blocks_fit && rounds > blocks ? kFewerPasses : "fewer ranks"};
}

CallSize PlannedSize(Planner& planner, const Selection& selection, const Collective& collective,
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
  const bool has_fewest = std::ranges::any_of(
      selection.stages, [](const Stage& stage) { return stage.algorithm->has_fewest_transfers; });
  const std::string_view advice = planner.passes() > 64 ? kFewerPasses
                                  : has_fewest
                                      ? "fewer ranks"
                                      : "an algorithm with fewer steps, such as rhd or mesh+rhd";
  return {selection.choice.name, collective.op, ranks, tasks, advice};
}

std::optional<CallSize> SizeOfCall(const ScheduleBuilder& builder, const Collective& collective,
                                   const std::vector<Rank>& members, const BuildOptions& options) {
  const auto ranks = static_cast<Rank>(members.size());
  const bool exchanges = ExchangesBlocks(collective.op);
  if (!exchanges && !Validate(collective, ranks).ok()) return std::nullopt;
  if (!ValidateOptions(collective, ranks, options).ok()) return std::nullopt;
  const Topology topology(builder.cluster(), members);
  absl::StatusOr<Selection> selection = Select(collective, builder.cluster(), topology, options);
  if (!selection.ok() || selection->synthesizes) return std::nullopt;
  if (exchanges) return ExchangeSize(*selection, collective, ranks, options);
  if (IsWholeCall(*selection)) {
    const absl::StatusOr<CallSize> size =
        WholeCall(builder.cluster(), collective, topology, *selection, options).Size();
    return size.ok() ? std::optional(*size) : std::nullopt;
  }
  Planner planner(collective, topology, selection->stages,
                  SettingOf(builder, collective, members, options, selection->choice.mode));
  return PlannedSize(planner, *selection, collective, ranks);
}

}  // namespace hcclsim
