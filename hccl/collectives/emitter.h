// Lowers a member's plan to tasks: one thread for each pair of peers in a step.
#pragma once

#include "hccl/algorithms/plan.h"
#include "hccl/builder/builder.h"
#include "hccl/collectives/layout.h"
#include "hccl/collectives/staging.h"

namespace hcclsim {

class Emitter {
 public:
  Emitter(ScheduleBuilder& builder, const Invocation& call, uint64_t buffsize, Staging staging);

  // `actions` are in order of step.
  void Emit(Rank position, std::span<const Action> actions, const Layouts& layouts);

 private:
  // The transfers of one step to, or from, one peer.
  struct Bundle {
    Rank peer = 0;
    ChannelHandle channel;
    std::vector<Transfer> transfers;
  };
  // One direction of a step. The vectors keep their memory from step to step.
  struct Side {
    std::vector<Bundle> bundles;
    size_t used = 0;
    std::vector<uint32_t> bundle_of;  // by peer; valid if that bundle is in use and is the peer's

    std::vector<Transfer>& TransfersOf(Rank peer);
  };

  void EmitStep(std::span<const Action> step);
  void AddWorkers(size_t count);
  bool EmitStagingAtOnce(std::span<const Action> step);
  void EmitExchanges(std::span<const Action> step, bool copies_beside);
  void EmitDirectTransfers(std::span<const Action> step, bool copies_beside);
  size_t RepeatStep(std::span<const Action> step, size_t tasks, std::span<const Action> rest);
  void EmitLocal(std::span<const Action> step, Verb verb, Thread thread);
  void Resolve(const Action& action, Rank from, Rank to, std::vector<Transfer>& transfers) const;
  // On the 950, one count notify starts all workers and one joins them.
  void Fork(Thread main, std::span<const Thread> workers);
  void Join(Thread main, std::span<const Thread> workers);
  bool UsesCounters(std::span<const Thread> workers) const;
  void Connect(Side& side, bool sends);

  ScheduleBuilder& builder_;
  const Invocation& call_;
  Reduction reduction_;
  bool direct_;  // each member stages only its own slice
  bool stages_at_once_;
  // By position and Space. Every member comes twice, as synthesis::PeerOf numbers them.
  std::vector<std::array<Address, 4>> bases_;
  Rank me_ = 0;
  Layouts layouts_ = {};
  Side sends_;
  Side receives_;
  std::vector<Thread> workers_;
  std::vector<Transfer> local_;
  Arena<Move> repeats_;  // only its memory is used
};

}  // namespace hcclsim
