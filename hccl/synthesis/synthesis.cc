#include "hccl/synthesis/synthesis.h"

#include <algorithm>

#include "hccl/cluster/description.h"
#include "hccl/synthesis/exchange_phase.h"
#include "hccl/synthesis/vector_phase.h"

namespace hcclsim {
namespace {

using synthesis::PlanSource;
using synthesis::Spread;

absl::StatusOr<std::shared_ptr<const PlanSource>> SourceFor(const SynthesisRequest& request,
                                                            bool mirrored) {
  return PlanSource::Create(request.cluster, request.ranks, {request.mode, mirrored},
                            request.progress);
}

// Whether data keeps its alignment between the caller's buffers and the work vector.
bool KeepsAlignment(const SynthesisRequest& request) {
  const OpType op = request.collective.op;
  if (op == OpType::kAllReduce || op == OpType::kReduce) return true;
  return std::ranges::all_of(
      BlocksOf(request.collective, static_cast<Rank>(request.ranks.size())),
      [&](Extent block) { return (block.offset | block.bytes) % request.setting.alignment == 0; });
}

absl::StatusOr<Primitive> Phase(const SynthesisRequest& request, Spread spread, bool reduces) {
  const OpType op = request.collective.op;
  const bool input_holds_data = op != OpType::kBroadcast && (reduces || op != OpType::kAllReduce);
  HCCLSIM_ASSIGN_OR_RETURN(auto source, SourceFor(request, reduces));
  return PrimitiveOf({.spread = spread,
                      .reduces = reduces,
                      .reads_input = input_holds_data && KeepsAlignment(request),
                      .aligns_transfers = request.cluster.description().unaligned_efficiency < 1},
                     std::move(source));
}

absl::Status AddPrimitive(const SynthesisRequest& request, Algorithm& algorithm) {
  using enum OpType;
  const OpType op = request.collective.op;
  if (op == kAllReduce || op == kReduceScatter || op == kReduceScatterV) {
    HCCLSIM_ASSIGN_OR_RETURN(algorithm.reduce_scatter, Phase(request, Spread::kSlicesToAll, true));
  }
  if (op == kAllReduce || op == kAllGather || op == kAllGatherV) {
    HCCLSIM_ASSIGN_OR_RETURN(algorithm.all_gather, Phase(request, Spread::kSlicesToAll, false));
  }
  if (op == kAllReduce) {
    algorithm.all_reduce = [first = algorithm.reduce_scatter,
                            second = algorithm.all_gather](const Group& group) {
      first(group);
      second(group);
    };
  } else if (op == kBroadcast) {
    HCCLSIM_ASSIGN_OR_RETURN(algorithm.broadcast, Phase(request, Spread::kWholeFromRoot, false));
  } else if (op == kReduce) {
    HCCLSIM_ASSIGN_OR_RETURN(algorithm.reduce, Phase(request, Spread::kWholeFromRoot, true));
  } else if (op == kScatter) {
    HCCLSIM_ASSIGN_OR_RETURN(algorithm.scatter, Phase(request, Spread::kSlicesFromRoot, false));
  } else if (op == kAllToAll || HasMatrix(op)) {
    constexpr uint64_t kTasksOfMove = 5;
    const auto members = static_cast<Rank>(request.ranks.size());
    HCCLSIM_ASSIGN_OR_RETURN(const auto source, SourceFor(request, false));
    HCCLSIM_ASSIGN_OR_RETURN(
        algorithm.all_to_all,
        ExchangePrimitive(BlockMatrix(request.collective, members), members, *source,
                          request.setting, request.most_tasks / kTasksOfMove));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Algorithm> Synthesize(const SynthesisRequest& request) {
  if (request.ranks.size() > kMostSynthRanks) {
    return absl::ResourceExhaustedError(
        fmt::format("synth plans for at most {} ranks, and this call has {}; use another algorithm",
                    kMostSynthRanks, request.ranks.size()));
  }
  Algorithm algorithm = {.name = std::string(kSynth), .block_routing = BlockRouting::kRelayed};
  HCCLSIM_RETURN_IF_ERROR(AddPrimitive(request, algorithm));
  return algorithm;
}

}  // namespace hcclsim
