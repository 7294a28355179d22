#include "hccl/synthesis/exchange_phase.h"

#include <algorithm>
#include <bit>

namespace hcclsim::synthesis {
namespace {

constexpr uint64_t kLineBytes = 128;
constexpr uint64_t kNoSlot = UINT64_MAX;

uint64_t RoundedUp(uint64_t bytes, uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

// The bytes of a block in one pass.
uint64_t PartOfBlock(uint64_t bytes, uint64_t passes) {
  if (passes == 1) return bytes;
  const uint64_t even = (bytes + passes - 1) / passes;
  return RoundedUp(even, std::max(kLineBytes, std::bit_floor(even / 256)));
}

class Exchange {
 public:
  Exchange(std::shared_ptr<const MemberPlans> plans, uint64_t passes, const Plan::Setting& setting)
      : plans_(std::move(plans)), passes_(passes), used_(plans_->moves_of.size()) {
    const auto members = static_cast<Rank>(used_.size());
    absl::flat_hash_map<std::pair<uint32_t, Rank>, uint64_t> slots;
    const auto slot_of = [&](const StepMove& move, Rank member) {
      const Extent flow = plans_->plan.flows[move.flow];
      const auto [entry, added] = slots.try_emplace({move.flow, member}, used_[member]);
      if (added) {
        // A large flow keeps its offset modulo the alignment, so that no transfer has to shift it.
        const bool large = flow.bytes >= 16 * setting.alignment;
        if (large) entry->second += (flow.offset - entry->second) % setting.alignment;
        used_[member] = entry->second + flow.bytes;
      }
      return entry->second + move.begin - flow.offset;
    };
    for (const StepMove& move : plans_->plan.moves) {
      // The side that a peer touches is staged, and so are both sides of an RDMA transfer.
      const Transport transport = setting.transport(move.from, PeerOf(move, move.from, members));
      const bool pulls = setting.sdma_pulls && transport == Transport::kSdma;
      const bool from_input =
          move.from_origin && (setting.zero_copy || (!pulls && transport != Transport::kRdma));
      const bool to_output = move.to_leaf && (setting.zero_copy || pulls);
      slots_.push_back({from_input ? kNoSlot : slot_of(move, move.from),
                        to_output ? kNoSlot : slot_of(move, move.to)});
    }
  }

  uint64_t staged_bytes() const { return std::ranges::max(used_); }
  uint64_t moves() const { return slots_.size() * passes_; }

  // Staging copies run beside the step before a move, and the step after it.
  void Run(const Swap& swap) const {
    Plan& plan = swap.group.plan();
    std::vector<Action>& actions = plan.actions();
    const size_t first_action = actions.size();
    const uint32_t steps = plans_->plan.steps + 2;
    for (uint64_t pass = 0; pass < passes_; ++pass) {
      for (const uint32_t index : plans_->moves_of[plan.me()]) {
        AddMove(swap, index, pass, static_cast<uint32_t>(pass) * steps + 1);
      }
    }
    std::ranges::stable_sort(std::span(actions).subspan(first_action), {}, &Action::step);
  }

 private:
  struct Slots {
    uint64_t source = kNoSlot;
    uint64_t destination = kNoSlot;
  };

  void AddMove(const Swap& swap, uint32_t index, uint64_t pass, uint32_t first_step) const {
    Plan& plan = swap.group.plan();
    const StepMove& move = plans_->plan.moves[index];
    const auto [origin, target, part_bytes] = plans_->demands[move.demand];
    const uint64_t begin = pass * part_bytes + move.begin;
    const uint64_t end = std::min(swap.blocks.Bytes(origin, target),
                                  pass * part_bytes + std::min(move.end, part_bytes));
    if (begin >= end) return;
    const auto add = [&](Verb verb, Rank peer, Place dst, Place src, uint32_t step) {
      plan.actions().push_back(
          {src.offset, dst.offset, end - begin, peer, step, src.space, dst.space, verb});
    };
    const Place input{Space::kInput, swap.blocks.Source(origin, target).offset + begin};
    const Place output{Space::kOutput, swap.blocks.Destination(origin, target).offset + begin};
    const auto [source_slot, destination_slot] = slots_[index];
    const Place src = source_slot == kNoSlot ? input : Place{Space::kWork, source_slot};
    const Place dst = destination_slot == kNoSlot ? output : Place{Space::kWork, destination_slot};
    const Rank me = plan.me();
    const uint32_t step = first_step + move.step;
    add(move.from == me ? Verb::kSend : Verb::kReceive,
        PeerOf(move, me, static_cast<Rank>(used_.size())), dst, src, step);
    if (me == origin && source_slot != kNoSlot) add(Verb::kLocalBeside, me, src, input, step - 1);
    if (me == target && destination_slot != kNoSlot) {
      add(Verb::kLocalBeside, me, output, dst, step + 1);
    }
  }

  std::shared_ptr<const MemberPlans> plans_;
  uint64_t passes_;
  std::vector<uint64_t> used_;  // of each member's buffer
  std::vector<Slots> slots_;    // by move
};

std::vector<Demand> DemandsOf(const BlockMatrix& blocks, Rank members, uint64_t passes) {
  std::vector<Demand> demands;
  for (Rank origin = 0; origin < members; ++origin) {
    for (Rank offset = 1; offset < members && blocks.TakesPart(origin); ++offset) {
      const Rank target = (origin + offset) % members;
      const uint64_t bytes = blocks.Bytes(origin, target);
      if (bytes > 0) demands.push_back({origin, target, PartOfBlock(bytes, passes)});
    }
  }
  return demands;
}

}  // namespace

absl::StatusOr<std::function<void(const Swap&)>> ExchangePrimitive(const BlockMatrix& blocks,
                                                                   Rank members,
                                                                   const PlanSource& source,
                                                                   const Plan::Setting& setting,
                                                                   uint64_t most_moves) {
  for (uint64_t passes = 1;;) {
    const auto exchange = std::make_shared<const Exchange>(
        source.PlanFor(DemandsOf(blocks, members, passes)), passes, setting);
    if (exchange->moves() > most_moves) {
      return absl::ResourceExhaustedError(fmt::format(
          "synth needs {} transfers in {} passes, which is too many; use a larger buffer, "
          "zero-copy or less data",
          exchange->moves(), passes));
    }
    if (exchange->staged_bytes() <= setting.buffsize) {
      return [exchange](const Swap& swap) { exchange->Run(swap); };
    }
    if (PartOfBlock(blocks.largest(), passes) <= kLineBytes) {
      return absl::ResourceExhaustedError(fmt::format(
          "synth needs a CCL buffer of {} bytes for the blocks that it forwards; use a larger one",
          exchange->staged_bytes()));
    }
    // With some room, since the next plan may forward more.
    const double excess = 1.05 * static_cast<double>(exchange->staged_bytes()) /
                          static_cast<double>(setting.buffsize);
    passes = static_cast<uint64_t>(static_cast<double>(passes) * excess) + 1;
  }
}

}  // namespace hcclsim::synthesis
