#include "hccl/collectives/collectives.h"

#include <cmath>

#include "hccl/cluster/description.h"
#include "hccl/collectives/emitter.h"
#include "hccl/collectives/planner.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

Plan::Setting SettingOf(const ScheduleBuilder& builder, const Collective& collective,
                        const std::vector<Rank>& ranks, const BuildOptions& options,
                        ExpansionMode mode) {
  const Cluster& cluster = builder.cluster();
  Plan::Setting setting{
      .buffsize = options.buffsize,
      .alignment = std::max<uint64_t>(128, static_cast<uint64_t>(cluster.description().alignment)),
      .split_ratio = options.split_ratio,
      .chip = cluster.chip(),
      .deterministic = collective.deterministic,
      .zero_copy = collective.zero_copy,
      .sdma_pulls = builder.ReceiverPulls(Transport::kSdma, mode)};
  setting.transport = [&](Rank a, Rank b) {
    return cluster.TransportBetween(ranks[a], ranks[b]).value_or(Transport::kSdma);
  };
  if (cluster.chip() != Chip::kIdeal) {
    setting.reduces_inline = [&, transport = setting.transport](Rank a, Rank b) {
      return CanReduceInline(cluster.chip(), transport(a, b), collective.dtype, collective.reduce);
    };
  }
  return setting;
}

absl::Status CheckOptions(const Collective& collective, Rank ranks, const BuildOptions& options) {
  const uint64_t least = uint64_t{ranks} * 128;
  if (options.buffsize < least || options.buffsize > kMaxBufferBytes / 2 ||
      options.buffsize % 128 != 0) {
    return Invalid("the buffer size is {}; on {} ranks use {} to 1 TiB, in multiples of 128 bytes",
                   BytesText(options.buffsize), ranks, BytesText(least));
  }
  const bool sound_ratio = options.split_ratio >= 0 && options.split_ratio <= 1;
  if (!sound_ratio) return Invalid("the split ratio is {}; use 0 to 1", options.split_ratio);
  if (collective.in_place && (collective.op == OpType::kAllToAll || HasMatrix(collective.op))) {
    return Invalid("HCCL has no {} in place; use separate input and output",
                   LowerNameOf(collective.op));
  }
  return absl::OkStatus();
}

constexpr double kTasksPerAction = 2.5;  // a transfer is two actions and at least five tasks

absl::Status CheckTasks(double tasks, const Choice& choice, const Collective& collective,
                        Rank ranks, uint64_t most, std::string_view advice) {
  constexpr double kBytesPerTask = 16;
  if (tasks <= static_cast<double>(most)) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "{} {} on {} ranks is about {:.3g} tasks ({}), over the limit of {}; use {}", choice.name,
      LowerNameOf(collective.op), ranks, tasks,
      BytesText(static_cast<uint64_t>(std::min(tasks * kBytesPerTask, 1e19))), most, advice));
}

bool Swaps(OpType op) { return op == OpType::kAllToAll || HasMatrix(op); }

// Refuses an exchange of blocks that is too large. One member's plan could itself be, so this
// counts blocks and rounds.
absl::Status CheckSwapSize(const Choice& choice, const Collective& collective, Rank ranks,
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
  return CheckTasks(rounds * 2 * kTasksPerAction, choice, collective, ranks, options.max_tasks,
                    blocks_fit ? "a larger buffer size or less data" : "fewer ranks");
}

// Refuses any other call that is too large, judging by two members' first pass.
absl::Status CheckSize(Planner& planner, const Choice& choice, const Collective& collective,
                       Rank ranks, const BuildOptions& options) {
  if (Swaps(collective.op) || planner.passes() == 0) return absl::OkStatus();
  planner.StartPass(0);
  size_t actions = 0;
  for (const Rank offset : {ranks / 2, ranks - 1}) {
    actions += planner.PlanFor((collective.root + offset) % ranks).actions().size();
  }
  const double tasks = static_cast<double>(actions) / 2 * kTasksPerAction * ranks *
                       static_cast<double>(planner.passes());
  const std::string_view advice = planner.passes() > 64 ? "a larger buffer size or less data"
                                  : choice.name.find("rhd") == std::string::npos
                                      ? "an algorithm with fewer steps, such as rhd or mesh+rhd"
                                      : "fewer ranks";
  return CheckTasks(tasks, choice, collective, ranks, options.max_tasks, advice);
}

bool MayNeedScratch(const Cluster& cluster, const Collective& collective,
                    const std::vector<Stage>& stages) {
  if (std::ranges::any_of(stages, [](const Stage& stage) { return stage.algorithm->uses_slots; })) {
    return true;
  }
  const auto lands = [&](Transport transport) {
    return !CanReduceInline(cluster.chip(), transport, collective.dtype, collective.reduce);
  };
  const bool has_ub = cluster.chip() == Chip::k950 || !cluster.description().graph.empty();
  return Reduces(collective.op) && (collective.deterministic || lands(Transport::kSdma) ||
                                    lands(Transport::kRdma) || (has_ub && lands(Transport::kUb)));
}

// Whether a member's first pass, which is its largest, needs more scratch space than there is.
bool Overflows(Planner& planner, Rank ranks) {
  planner.StartPass(0);
  for (Rank position = 0; position < ranks; ++position) {
    if (planner.PlanFor(position).overflows()) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<Choice> AppendCollective(ScheduleBuilder& builder, const Invocation& call,
                                        const BuildOptions& options) {
  const Collective& collective = *call.collective;
  const auto size = static_cast<Rank>(call.members.size());
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, size));
  HCCLSIM_RETURN_IF_ERROR(CheckOptions(collective, size, options));
  std::vector<Rank> ranks(size);
  std::ranges::transform(call.members, ranks.begin(), &Invocation::Member::rank);
  const Topology topology(builder.cluster(), ranks);
  HCCLSIM_ASSIGN_OR_RETURN(Selection selection,
                           Select(collective, builder.cluster(), topology, options));
  const Choice& choice = selection.choice;
  if (Swaps(collective.op)) {
    HCCLSIM_RETURN_IF_ERROR(CheckSwapSize(choice, collective, size, options));
  }
  const Plan::Setting setting = SettingOf(builder, collective, ranks, options, choice.mode);
  const bool may_need_scratch = MayNeedScratch(builder.cluster(), collective, selection.stages);
  Planner planner(collective, topology, std::move(selection.stages), setting);
  HCCLSIM_RETURN_IF_ERROR(CheckSize(planner, choice, collective, size, options));
  while (may_need_scratch && planner.passes() > 0 && Overflows(planner, size)) {
    if (!planner.Shrink()) {
      return absl::ResourceExhaustedError(
          fmt::format("{} on {} ranks does not fit a buffer of {}; use a larger one, or ring",
                      choice.name, size, BytesText(options.buffsize)));
    }
    HCCLSIM_RETURN_IF_ERROR(CheckSize(planner, choice, collective, size, options));
  }

  Emitter emitter(builder, call, options.buffsize, planner.works_in_output());
  builder.BeginCall(call, choice.name, choice.mode);
  for (uint64_t pass = 0; pass < planner.passes(); ++pass) {
    planner.StartPass(pass);
    for (Rank position = 0; position < size; ++position) {
      Plan& plan = planner.PlanFor(position);
      emitter.Emit(position, plan.actions(), planner.layouts());
    }
  }
  builder.EndCall(call);
  return choice;
}

absl::StatusOr<Built> BuildCollective(const Collective& collective, const Cluster& cluster,
                                      const BuildOptions& options) {
  ScheduleBuilder builder(cluster, options.wqe_mode);
  HCCLSIM_ASSIGN_OR_RETURN(const Invocation call, builder.WorldCall(collective));
  HCCLSIM_ASSIGN_OR_RETURN(Choice choice, AppendCollective(builder, call, options));
  return Built{std::move(builder).Finish(), std::move(choice)};
}

}  // namespace hcclsim
