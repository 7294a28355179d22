#include "hccl/collectives/collectives.h"

#include <bit>

#include "hccl/cluster/description.h"
#include "hccl/collectives/call_size.h"
#include "hccl/collectives/emitter.h"
#include "hccl/collectives/planner.h"
#include "hccl/collectives/whole_call.h"
#include "hccl/synthesis/synthesis.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

bool MayNeedScratch(const Cluster& cluster, const Collective& collective,
                    const std::vector<Stage>& stages) {
  const auto uses_slots = [](const Stage& stage) {
    return stage.algorithm != nullptr && stage.algorithm->uses_slots;
  };
  if (std::ranges::any_of(stages, uses_slots)) return true;
  const auto lands = [&](Transport transport) {
    return !CanReduceInline(cluster.chip(), transport, collective.dtype, collective.reduce);
  };
  const bool has_ub = cluster.chip() == Chip::k950 || !cluster.description().graph.empty();
  return Reduces(collective.op) && (collective.deterministic || lands(Transport::kSdma) ||
                                    lands(Transport::kRdma) || (has_ub && lands(Transport::kUb)));
}

// The room for a synthesized plan's work vector. It has both halves of the CCL buffer, unless it
// needs scratch space. Every pass fills and drains the links, so none should be a short one.
uint64_t RoomForSynthesis(const Collective& collective, Rank ranks, const Plan::Setting& setting,
                          bool may_need_scratch) {
  if (may_need_scratch) return setting.buffsize;
  const uint64_t room = 2 * setting.buffsize;
  const OpType op = collective.op;
  if (ExchangesBlocks(op) || HasBlockCounts(op)) return room;
  const bool one_vector =
      op == OpType::kAllReduce || op == OpType::kBroadcast || op == OpType::kReduce;
  const uint64_t blocks = one_vector ? 1 : ranks;
  const uint64_t least_unit = room / blocks >= 4 * setting.alignment ? setting.alignment : 128;
  const uint64_t unit = std::bit_floor(std::max(room / blocks / 256, least_unit));
  const uint64_t units = (collective.count * SizeOf(collective.dtype) + unit - 1) / unit;
  const uint64_t most_units = room / blocks / unit;
  const uint64_t passes = (units + most_units - 1) / most_units;
  return passes <= 1 ? room : (units + passes - 1) / passes * unit * blocks;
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
  HCCLSIM_ASSIGN_OR_RETURN(Selection selection,
                           Select(collective, builder.cluster(), topology, options));
  const Choice& choice = selection.choice;
  // A CCU kernel reaches its peers' user buffers.
  if (IsCcu(choice.mode) && !collective.zero_copy) {
    Collective direct = collective;
    direct.zero_copy = true;
    return Append(builder, {call.comm, std::make_shared<const Collective>(direct), call.members},
                  options, is_whole_job);
  }
  Plan::Setting setting = SettingOf(builder, collective, ranks, options, choice.mode);
  const bool may_need_scratch = MayNeedScratch(builder.cluster(), collective, selection.stages);
  Algorithm synthesized;
  if (selection.synthesizes) {
    if (options.progress != nullptr && is_whole_job) options.progress->StartPhase("planning", 0);
    setting.buffsize = RoomForSynthesis(collective, size, setting, may_need_scratch);
    HCCLSIM_ASSIGN_OR_RETURN(synthesized,
                             Synthesize({collective, builder.cluster(), ranks, setting, choice.mode,
                                         options.max_tasks, options.progress}));
    selection.stages[0].algorithm = &synthesized;
  } else if (ExchangesBlocks(collective.op)) {
    HCCLSIM_RETURN_IF_ERROR(
        ExchangeSize(selection, collective, size, options).Within(options.max_tasks));
  }
  if (IsWholeCall(selection)) {
    HCCLSIM_RETURN_IF_ERROR(
        AppendWholeCall(builder, call, topology, selection, options, is_whole_job));
    return choice;
  }
  Planner planner(collective, topology, selection.stages, std::move(setting));
  HCCLSIM_RETURN_IF_ERROR(
      FitToLimits(planner, selection, collective, size, may_need_scratch, options));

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
