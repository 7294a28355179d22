// Takes each rank's calls as they are made, and issues each once all of its parties have reached
// it.
//
// A rank reaches a call when all that it queued earlier on that stream, and on that communicator,
// has been issued. A collective needs every member. A send needs its receive: the k-th from one
// rank to another meets the k-th that is posted for it. The queue does not compare arguments.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <deque>

#include "hccl/workload/rank_call.h"
#include "tasks/finding.h"
#include "tasks/schedule.h"

namespace hcclsim {

struct QueuedCall {
  Rank rank = 0;
  uint32_t stream = 0;  // its number on the rank
  // Null for work that waits for no other rank. It must live until the call has been issued.
  const RankCall* call = nullptr;
  CommId comm = 0;
  Rank position = 0;
  uint32_t line = 0;                 // for findings
  std::array<uint64_t, 2> tag = {};  // the submitter's own
};

class CallIssuer {
 public:
  struct Side {
    const QueuedCall& call;
    size_t transfer = 0;  // indexes RankCall::transfers
  };

  virtual ~CallIssuer() = default;
  virtual void IssueLocal(const QueuedCall& work) = 0;
  virtual absl::Status IssueCollective(std::span<const QueuedCall> by_position) = 0;
  // A send, receive or batch is opened when its rank reaches it, and closed after its last
  // transfer.
  virtual void OpenTransfers(const QueuedCall& call) = 0;
  virtual absl::Status IssueTransfer(Side sender, Side receiver) = 0;
  virtual void CloseTransfers(const QueuedCall& call) = 0;
};

class CallQueue {
 public:
  // Both must outlive the queue. `comms` may grow.
  CallQueue(const std::vector<Communicator>& comms, CallIssuer& issuer)
      : comms_(comms), issuer_(issuer) {}

  void Submit(const QueuedCall& call);
  // Issues all that can be. After an error the queue is of no more use.
  absl::Status Advance();

  bool Idle(Rank rank, uint32_t stream) const;
  // The ranks that the calls which `rank` has reached are waiting for.
  std::vector<Rank> AwaitedBy(Rank rank) const;
  // If calls are left, the deadlock that they are once no more will come.
  std::optional<Finding> Stuck() const;

 private:
  struct Lane {
    std::deque<QueuedCall> calls;
    bool reached = false;  // its first call
    size_t open_transfers = 0;
  };
  struct Posted {
    Lane* lane = nullptr;
    size_t transfer = 0;
  };
  // A communicator, a sender and a receiver.
  using Pair = std::tuple<CommId, Rank, Rank>;

  absl::Status Examine(Lane& lane);
  absl::Status Post(Lane& lane);
  void Pop(Lane& lane);
  std::vector<Rank> Awaited(const Lane& lane) const;

  const std::vector<Communicator>& comms_;
  CallIssuer& issuer_;
  absl::node_hash_map<std::pair<Rank, uint32_t>, Lane> lanes_;
  absl::flat_hash_map<std::pair<CommId, Rank>, std::deque<Lane*>> turns_;  // where its calls stand
  absl::flat_hash_map<CommId, std::vector<Lane*>> gathered_;
  absl::flat_hash_map<Pair, std::deque<Posted>> posted_;  // all sends, or all receives
  std::deque<Lane*> changed_;
};

}  // namespace hcclsim
