#include "simulator/runtime/ccu/group_run.h"

namespace hcclsim::ccu {
namespace {

constexpr uint64_t kMostSteps = uint64_t{1} << 22;  // of one run of a group

}  // namespace

bool GroupRun::HasSetBits(const Loop& loop) {
  for (uint64_t copy = 0; copy < loop.copies; ++copy) {
    for (const Step& step : loop.body) {
      const auto offset = static_cast<uint32_t>(copy * loop.event_step);
      if ((writer_.BitsOf(*step.signal, offset) & step.mask) != 0) return true;
    }
  }
  return false;
}

void GroupRun::PlaceStandIns() {
  uint64_t bytes = 0;
  for (LoopPlan& plan : plans_) {
    if (plan.StandInBytes() == 0) continue;
    if (streams_.stand_ins == 0) {
      streams_.stand_ins =
          writer_.NewBuffer(streams_.mission.rank, "ccu_slices",
                            "the CCU's buffers in a loop that moves many slices at once", 0);
    }
    plan.SetStandIn(streams_.stand_ins + bytes);
    bytes += plan.StandInBytes();
    writer_.GrowBuffer(streams_.stand_ins, bytes);
  }
}

absl::Status GroupRun::Start(bool may_summarise) {
  const bool independent = std::ranges::all_of(loops_, AwaitsItsOwnMoves);
  if (independent) HCCLSIM_RETURN_IF_ERROR(CheckCopiesAreApart(loops_, site_));
  // A summary leaves out buffers and events, and would not meet an earlier move that uses them.
  may_summarise = may_summarise && independent && buffer_moves_ == 0 &&
                  std::ranges::none_of(loops_, [&](const Loop& loop) { return HasSetBits(loop); });
  const Sequencer& mission = streams_.mission;
  const LoopPlan::Setting setting{may_summarise, writer_.HasMovesInFlight(mission.rank)};
  uint64_t steps = 0;
  for (const Loop& loop : loops_) {
    steps += plans_.emplace_back(loop, writer_.cluster(), mission.rank, setting).passes() *
             loop.body.size();
  }
  if (steps > kMostSteps) {
    return Fault(FindingKind::kLimit,
                 "a loop group that runs slice by slice has {} moves and waits, and the simulator "
                 "follows at most {}; let its slices lie end to end, or use less data",
                 steps, kMostSteps);
  }
  PlaceStandIns();
  writer_.SetMode(kModeOfLoops);
  for (const LoopPlan& plan : plans_) {
    for (uint64_t number = 0; number < plan.copies(); ++number) {
      if (copies_.size() == streams_.copies.size()) {
        streams_.copies.push_back(writer_.NewSequencer(mission.rank, "a copy of a CCU loop"));
      }
      Sequencer& sequencer = streams_.copies[copies_.size()];
      copies_.push_back({&plan, number, &sequencer});
      writer_.Order(mission.thread, sequencer.thread, group_site_);
      writer_.Spend(sequencer.thread, group_site_, "ccu_loop_start", plan.DelayOf(number));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> GroupRun::Advance(Copy& copy) {
  const std::vector<Step>& body = copy.plan->loop().body;
  for (; const std::optional<Pass> pass = copy.plan->PassOf(copy.number, copy.turn); ++copy.turn) {
    for (; copy.next_step < body.size(); ++copy.next_step) {
      const Step& step = body[copy.next_step];
      site_ = step.site;
      if (step.op != Op::kWait) {
        HCCLSIM_RETURN_IF_ERROR(writer_.Start(*copy.sequencer, step, *pass, buffer_moves_));
      } else if (!writer_.Wait(*copy.sequencer, step.site, *step.signal, pass->event_offset,
                               step.mask)) {
        return false;
      }
      writer_.Spend(copy.sequencer->thread, step.site, "ccu_loop_latency",
                    copy.plan->PaddingOf(copy.turn, copy.next_step));
    }
    copy.next_step = 0;
  }
  return true;
}

absl::StatusOr<bool> GroupRun::Advance() {
  writer_.SetMode(kModeOfLoops);
  bool all_ended = true;
  for (Copy& copy : copies_) {
    HCCLSIM_ASSIGN_OR_RETURN(const bool ended, Advance(copy));
    all_ended = all_ended && ended;
  }
  return all_ended;
}

void GroupRun::Join() {
  for (const Copy& copy : copies_) {
    writer_.Order(copy.sequencer->thread, streams_.mission.thread, group_site_);
  }
}

}  // namespace hcclsim::ccu
