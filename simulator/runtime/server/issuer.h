// Turns a program's queued work into tasks, once the call queue says that its turn has come.
#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>

#include "hccl/collectives/collectives.h"
#include "hccl/workload/call_queue.h"
#include "hccl/workload/notes.h"
#include "simulator/runtime/server/origin_marks.h"

namespace hcclsim::runtime {

// Appends tasks to a thread.
using Work = std::function<void(ScheduleBuilder&, Thread)>;

struct CommSettings {
  BuildOptions build;
  bool deterministic = false;
};

// One rank's call of a built-in operator.
struct ProgramCall {
  RankCall call;
  CommId comm = 0;
  Rank position = 0;
  CommSettings settings;
  Address send = 0;  // 0 where the rank has no such buffer
  Address recv = 0;
  std::vector<Address> transfers;  // for each of RankCall::transfers
};

class Issuer final : public CallIssuer {
 public:
  // `new_thread` gives a rank a further thread.
  Issuer(ScheduleBuilder& builder, OriginMarks& marks, std::function<Thread(Rank)> new_thread)
      : builder_(builder), marks_(marks), new_thread_(std::move(new_thread)) {}

  // Each keeps its argument until it is issued, and gives what to submit for it.
  QueuedCall Hold(Thread thread, SiteId site, Work work);
  QueuedCall Hold(Thread thread, SiteId site, ProgramCall call);
  // Lets go of what has been issued. Not while the queue advances.
  void Tidy();

  // Why the queue's last Advance failed, when the ranks disagreed.
  const std::optional<Finding>& mismatch() const { return mismatch_; }
  // Gives the file and the function to each call of `finding` that is still held.
  void Locate(Finding& finding) const;
  CallNotes& notes() { return notes_; }
  // For a call that begins on `thread` by other means. Gives how many began there before.
  uint64_t CountCall(Thread thread) { return calls_begun_[thread]++; }
  // Transfers are no collective of their communicator, so each runs on one of just its own ranks.
  // Transfers that are open at once on one pair take different copies of it.
  CommId CommOf(CommId parent, const std::vector<Rank>& ranks, uint32_t copy = 0);

 private:
  struct Held {
    Thread thread = 0;
    SiteId site = 0;
    Work work;
    ProgramCall program;
    // While a batch is open.
    std::vector<Thread> workers;
    std::vector<Thread> worker_of;  // by transfer
  };

  void IssueLocal(const QueuedCall& work) override;
  absl::Status IssueCollective(std::span<const QueuedCall> by_position) override;
  void OpenTransfers(const QueuedCall& call) override;
  absl::Status IssueTransfer(Side sender, Side receiver) override;
  void CloseTransfers(const QueuedCall& call) override;

  QueuedCall Hold(Held held);
  Held& HeldFor(const QueuedCall& call) { return held_.at(call.tag[0]); }
  const Resources& resources() const { return builder_.writer().resources(); }
  void AssignWorkers(const QueuedCall& call, Held& held);
  absl::Status Append(const Invocation& call, BuildOptions options);
  absl::Status Mismatch(std::string message, std::span<const QueuedCall> witnesses);

  ScheduleBuilder& builder_;
  OriginMarks& marks_;
  std::function<Thread(Rank)> new_thread_;
  absl::node_hash_map<uint64_t, Held> held_;
  uint64_t next_tag_ = 0;
  std::vector<uint64_t> issued_;
  absl::flat_hash_map<std::tuple<CommId, std::vector<Rank>, uint32_t>, CommId> small_comms_;
  absl::flat_hash_map<std::pair<CommId, Rank>, std::vector<Thread>> batch_threads_;
  absl::flat_hash_map<CommId, uint64_t> collectives_issued_;
  absl::flat_hash_map<Thread, uint64_t> calls_begun_;
  CallNotes notes_;
  std::optional<Finding> mismatch_;
};

}  // namespace hcclsim::runtime
