// One launch of a kernel. It runs the trace on concrete registers, and writes the tasks.
#pragma once

#include "simulator/runtime/ccu/group_run.h"

namespace hcclsim::ccu {

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  std::vector<uint64_t> arguments;
  SiteId site = 0;
  EventId start = 0;  // its stream records this, and then waits for `end`
  EventId end = 0;
  Picoseconds cost = 0;       // before its first instruction
  bool expand_loops = false;  // it gets no summary
};

// What the kernels of one instance share on one die.
struct PoolState {
  Address buffers = 0;
  Address kernels = 0;  // a byte for each, which stands for its registers
  uint64_t buffer_moves = 0;
  std::vector<const Kernel*> running;
  // Of the kernels of the round that ran last. Another round may have got the same registers.
  uint32_t round = 0;
  absl::node_hash_map<uint32_t, std::vector<Value>> registers;
};

class Mission {
 public:
  Mission(Launch launch, TaskWriter& writer, MissionStreams& streams, PoolState& pool)
      : launch_(std::move(launch)), writer_(writer), streams_(streams), pool_(pool) {}

  // Runs until it ends or has to wait. After a fault it is of no more use.
  absl::Status Advance();
  bool ended() const { return ended_; }
  // For a mission that waits for ever. Writes the records and waits that it would go on with, as
  // far as its registers tell, so that the checker can explain the deadlock.
  void Abandon();

  const Kernel& kernel() const { return kernel_; }
  // Of a fault: its instruction, and the one that read a register without a value, or 0.
  SiteId site() const { return site_; }
  SiteId first_read() const { return first_read_; }

 private:
  Thread thread() const { return streams_.mission.thread; }
  absl::Status Begin();
  void End();
  void UseRegisters();

  Value Read(Operand operand);
  // `role` is what the value serves as, for a fault.
  absl::StatusOr<uint64_t> Number(Operand operand, std::string_view role);
  void Write(uint32_t reg, Value value);

  // Each is true once its instruction is done.
  absl::StatusOr<bool> Execute(const Instruction& instruction);
  absl::StatusOr<bool> Jump(const Instruction& instruction);
  absl::StatusOr<bool> LoadOrStore(const Instruction& instruction);
  absl::StatusOr<bool> RunGroup(const Group& group);

  // These read registers, and check all that any pass of `loop` touches. The source of a write has
  // a `receiver`.
  absl::StatusOr<Place> PlaceOf(Location location, uint64_t bytes, Rank owner,
                                std::string_view role, const Loop& loop,
                                std::optional<Rank> receiver = std::nullopt);
  absl::StatusOr<Step> StepOf(const Instruction& instruction, const Loop& loop);
  absl::StatusOr<std::vector<Loop>> LoopsOf(const Group& group);

  const Launch launch_;
  const Kernel& kernel_ = *launch_.kernel;
  TaskWriter& writer_;
  MissionStreams& streams_;
  PoolState& pool_;
  std::vector<Value>* registers_ = nullptr;  // set once it has begun
  size_t next_ = 0;
  SiteId site_ = launch_.site;
  SiteId first_read_ = 0;
  EventId access_turn_ = kNoId;  // a load or store happens once this has passed
  std::optional<GroupRun> group_;
  uint64_t repeats_ = 0;  // jumps backwards
  uint64_t work_ = 0;     // tasks
  bool abandoned_ = false;
  bool ended_ = false;
};

}  // namespace hcclsim::ccu
