#include "hccl/synthesis/vector_phase.h"

#include <algorithm>

namespace hcclsim::synthesis {
namespace {

constexpr uint64_t kLineBytes = 128;
constexpr uint64_t kLeastBytesToAlign = 64 << 10;

// Keeps the plan of the latest pass, which all members share.
class PhaseRunner {
 public:
  PhaseRunner(VectorPhase phase, std::shared_ptr<const PlanSource> source)
      : phase_(phase), source_(std::move(source)) {}

  void Run(const Group& group) {
    if (group.size() == 1) return;
    SetRanges(group);
    if (!PlanFits()) Replan();
    Plan& plan = group.plan();
    uint32_t step = 0;
    for (const uint32_t index : plans_->moves_of[plan.me()]) {
      const StepMove& move = plans_->plan.moves[index];
      plan.EndStep(move.step - std::exchange(step, move.step));
      AddMove(plan, move, landings_[index]);
    }
    plan.EndStep(plans_->plan.steps - step);
  }

 private:
  // By the position of the member that the demand is named after.
  void SetRanges(const Group& group) {
    ranges_.assign(static_cast<size_t>(group.size()), {});
    root_ = group.member(group.root());
    for (int index = 0; index < group.size(); ++index) {
      if (phase_.spread != Spread::kWholeFromRoot)
        ranges_[group.member(index)] = group.Slice(index);
    }
    if (phase_.spread == Spread::kWholeFromRoot) ranges_[root_] = group.whole();
    if (phase_.spread == Spread::kSlicesFromRoot) ranges_[root_] = {};
  }

  // A pass that is only a little shorter takes the same plan.
  bool PlanFits() const {
    if (plans_ == nullptr) return false;
    uint64_t planned = 0;
    uint64_t wanted = 0;
    for (size_t member = 0; member < ranges_.size(); ++member) {
      if (ranges_[member].bytes > planned_bytes_[member]) return false;
      planned += planned_bytes_[member];
      wanted += ranges_[member].bytes;
    }
    return wanted >= planned - planned / 16;
  }

  void Replan() {
    std::vector<Demand> demands;
    planned_bytes_.clear();
    for (Rank member = 0; member < ranges_.size(); ++member) {
      const uint64_t bytes = planned_bytes_.emplace_back(ranges_[member].bytes);
      if (bytes == 0) continue;
      demands.push_back(phase_.spread == Spread::kSlicesFromRoot
                            ? Demand{root_, member, bytes}
                            : Demand{member, kEveryRank, bytes});
    }
    plans_ = source_->PlanFor(std::move(demands));

    // What cannot be reduced on arrival lands beside the step's other moves to the same member.
    landings_.clear();
    std::vector<std::pair<uint32_t, uint64_t>> steps_and_ends(ranges_.size());
    for (const StepMove& move : plans_->plan.moves) {
      auto& [step, end] = steps_and_ends[move.to];
      if (std::exchange(step, move.step) != move.step) end = 0;
      landings_.push_back(std::exchange(end, end + move.end - move.begin + kLineBytes));
    }
  }

  // Cuts lie at aligned offsets of the vector, even where a slice does not start at one.
  uint64_t OffsetOf(uint32_t demand_index, uint64_t planned) const {
    const Demand& demand = plans_->demands[demand_index];
    const Extent range = ranges_[demand.target == kEveryRank ? demand.origin : demand.target];
    if (planned >= demand.bytes) return range.end();
    return std::clamp((range.offset + planned) / kLineBytes * kLineBytes, range.offset,
                      range.end());
  }

  Space SourceSpace(const Plan& plan, const StepMove& move, Rank peer) const {
    if (!phase_.reads_input || !(phase_.reduces ? move.to_leaf : move.from_origin)) {
      return Space::kWork;
    }
    // A receiver that pulls would have to know where an AllGather's block lies in the input.
    const bool pulls = plan.Pulls(peer);
    if (pulls && !phase_.reduces && phase_.spread == Spread::kSlicesToAll) return Space::kWork;
    const bool own_stream_reads =
        !pulls && plan.setting().transport(plan.me(), peer) != Transport::kRdma;
    return plan.setting().zero_copy || own_stream_reads ? Space::kInput : Space::kWork;
  }

  void AddMove(Plan& plan, const StepMove& move, uint64_t landing) const {
    const Rank peer = PeerOf(move, plan.me(), static_cast<Rank>(ranges_.size()));
    const Verb verb = move.from == plan.me() ? Verb::kSend : Verb::kReceive;
    const Space source = SourceSpace(plan, move, peer);
    const uint64_t begin = OffsetOf(move.demand, move.begin);
    const uint64_t end = OffsetOf(move.demand, move.end);
    if (phase_.reduces && (plan.setting().deterministic || !plan.ReducesInline(peer))) {
      const Place scratch{Space::kScratch, landing};
      plan.UseScratch(landing + end - begin);
      plan.Add(verb, peer, scratch, {source, begin}, end - begin);
      if (verb == Verb::kSend) return;
      plan.Add(Verb::kLocalAfter, plan.me(), {Space::kWork, begin}, scratch, end - begin,
               Combine::kReduce);
      return;
    }
    const auto add = [&](uint64_t from, uint64_t to) {
      plan.Add(verb, peer, {Space::kWork, from}, {source, from}, to - from,
               phase_.reduces ? Combine::kReduce : Combine::kCopy);
    };
    const bool cuts_start = phase_.aligns_transfers && end - begin >= kLeastBytesToAlign;
    const uint64_t body = cuts_start ? (begin + kLineBytes - 1) / kLineBytes * kLineBytes : begin;
    // In this order the two do not join again.
    add(body, end);
    add(begin, body);
  }

  VectorPhase phase_;
  std::shared_ptr<const PlanSource> source_;
  std::vector<Extent> ranges_;
  Rank root_ = 0;
  std::vector<uint64_t> planned_bytes_;  // of `ranges_`, when the plan was made
  std::shared_ptr<const MemberPlans> plans_;
  std::vector<uint64_t> landings_;  // by move, in the receiver's scratch space
};

}  // namespace

Primitive PrimitiveOf(VectorPhase phase, std::shared_ptr<const PlanSource> source) {
  return [runner = std::make_shared<PhaseRunner>(phase, std::move(source))](const Group& group) {
    runner->Run(group);
  };
}

}  // namespace hcclsim::synthesis
