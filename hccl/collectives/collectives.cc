#include "hccl/collectives/collectives.h"

#include "hccl/cluster/description.h"
#include "hccl/collectives/call_size.h"
#include "hccl/collectives/emitter.h"
#include "hccl/collectives/planner.h"
#include "hccl/collectives/whole_call.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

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

// Makes the chunk smaller until the plans fit the scratch space, and refuses too many tasks.
absl::Status FitToLimits(Planner& planner, const Selection& selection, const Collective& collective,
                         Rank ranks, bool may_need_scratch, const BuildOptions& options) {
  const auto check_size = [&] {
    return PlannedSize(planner, selection, collective, ranks).Within(options.max_tasks);
  };
  const bool exchanges_blocks = ExchangesBlocks(collective.op);
  if (!exchanges_blocks) HCCLSIM_RETURN_IF_ERROR(check_size());
  while (may_need_scratch && planner.passes() > 0 && Overflows(planner, ranks)) {
    if (!planner.HalveChunk()) {
      return absl::ResourceExhaustedError(
          fmt::format("{} on {} ranks does not fit a buffer of {}; use a larger one, or ring",
                      selection.choice.name, ranks, BytesText(options.buffsize)));
    }
    HCCLSIM_RETURN_IF_ERROR(check_size());
  }
  return absl::OkStatus();
}

absl::Status AppendWholeCall(ScheduleBuilder& builder, const Invocation& call,
                             const Topology& topology, const Selection& selection,
                             const BuildOptions& options, bool is_whole_job) {
  WholeCall whole(builder.cluster(), *call.collective, topology, selection, options);
  HCCLSIM_ASSIGN_OR_RETURN(const CallSize size, whole.Size());
  HCCLSIM_RETURN_IF_ERROR(size.Within(options.max_tasks));
  ProgressMeter* const progress = options.progress;
  if (progress != nullptr && is_whole_job) progress->StartPhase("building", topology.size());
  builder.BeginCall(call, selection.choice.name, selection.choice.mode);
  for (Rank position = 0; position < topology.size(); ++position) {
    whole.Emit(builder, call, position);
    if (progress != nullptr) progress->Advance(is_whole_job ? 1 : 0);
  }
  builder.EndCall(call);
  return absl::OkStatus();
}

absl::StatusOr<Choice> Append(ScheduleBuilder& builder, const Invocation& call,
                              const BuildOptions& options, bool is_whole_job) {
  const Collective& collective = *call.collective;
  const auto size = static_cast<Rank>(call.members.size());
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, size));
  HCCLSIM_RETURN_IF_ERROR(ValidateOptions(collective, size, options));
  std::vector<Rank> ranks(size);
  std::ranges::transform(call.members, ranks.begin(), &Invocation::Member::rank);
  const Topology topology(builder.cluster(), ranks);
  HCCLSIM_ASSIGN_OR_RETURN(const Selection selection,
                           Select(collective, builder.cluster(), topology, options));
  const Choice& choice = selection.choice;
  if (ExchangesBlocks(collective.op)) {
    HCCLSIM_RETURN_IF_ERROR(
        ExchangeSize(selection, collective, size, options).Within(options.max_tasks));
  }
  if (IsWholeCall(selection)) {
    HCCLSIM_RETURN_IF_ERROR(
        AppendWholeCall(builder, call, topology, selection, options, is_whole_job));
    return choice;
  }
  Planner planner(collective, topology, selection.stages,
                  SettingOf(builder, collective, ranks, options, choice.mode));
  HCCLSIM_RETURN_IF_ERROR(
      FitToLimits(planner, selection, collective, size,
                  MayNeedScratch(builder.cluster(), collective, selection.stages), options));

  ProgressMeter* const progress = options.progress;
  if (progress != nullptr && is_whole_job)
    progress->StartPhase("building", planner.passes() * size);
  Emitter emitter(builder, call, options.buffsize, planner.staging());
  builder.BeginCall(call, choice.name, choice.mode);
  for (uint64_t pass = 0; pass < planner.passes(); ++pass) {
    planner.StartPass(pass);
    for (Rank position = 0; position < size; ++position) {
      Plan& plan = planner.PlanFor(position);
      emitter.Emit(position, plan.actions(), planner.layouts());
      if (progress != nullptr) progress->Advance(is_whole_job ? 1 : 0);
    }
  }
  builder.EndCall(call);
  return choice;
}

}  // namespace

absl::StatusOr<Choice> AppendCollective(ScheduleBuilder& builder, const Invocation& call,
                                        const BuildOptions& options) {
  return Append(builder, call, options, /*is_whole_job=*/false);
}

absl::StatusOr<Built> BuildCollective(const Collective& collective, const Cluster& cluster,
                                      const BuildOptions& options) {
  ScheduleBuilder builder(cluster, options.wqe_mode);
  HCCLSIM_ASSIGN_OR_RETURN(const Invocation call, builder.WorldCall(collective));
  HCCLSIM_ASSIGN_OR_RETURN(Choice choice, Append(builder, call, options, /*is_whole_job=*/true));
  return Built{std::move(builder).Finish(), std::move(choice)};
}

}  // namespace hcclsim
