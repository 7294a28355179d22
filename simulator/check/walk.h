// Runs a schedule once, in any legal order, and requires as it goes the orderings that make every
// other order give the same outcome.
#pragma once

#include "simulator/check/backlog.h"
#include "simulator/check/calls.h"
#include "simulator/check/progress.h"
#include "simulator/check/ready_streams.h"
#include "simulator/check/signals.h"
#include "simulator/check/task_rules.h"

namespace hcclsim::check {

class Walk {
 public:
  // As in CheckOptions.
  struct Options {
    bool deterministic = false;
    uint64_t forget_every = 0;
  };

  Walk(const Resources& resources, Cluster cluster, Options options, Progress progress);

  void Feed(SegmentPtr fed);
  std::vector<Finding> Finish();
  std::string Drawing() const;

 private:
  struct StreamState {
    Lane lane = 0;
    Rank rank = 0;
    StreamId next_waiter = kNoId;
    bool ends_rank = false;  // the caller sees this stream finish
  };
  struct QueueState {
    Lane lane = kNoId;
    Node latest_doorbell = kNoNode;
    bool busy = false;  // what follows the latest doorbell may still overtake one of its moves
  };

  // walk.cc
  void Grow();
  void Advance(StreamId id);
  bool Block(StreamId stream, StreamId& waiters);
  void Wake(StreamId& waiters);
  // False if the task has to wait.
  bool Execute(StreamId stream, const Segment& segment, const Task& task, TaskNumber number);
  void ExecuteAtOnce(Lane lane, const Segment& segment, const Task& task, TaskNumber number);
  void Ring(Lane lane, const Segment& segment, const Task& task, TaskNumber number);
  void RequireAfterLatestDoorbell(QueueId queue, Node doorbell);
  void ExecuteRequests(Lane lane, const Segment& segment, const Doorbell& doorbell,
                       TaskNumber number);
  void ExecuteMove(Lane lane, const Segment& segment, const Task& task, TaskNumber number);
  bool ReportBlockedStreams();
  void AddEndsOfStreams();

  // forgetting.cc
  void ForgetIfDue();
  void DropClosedEvents();
  std::vector<bool> TasksAroundFindings();
  void ForgetNodes(std::span<const Node> frontier, const std::vector<bool>& shown_tasks);
  void ForgetTasks(std::vector<bool> kept);
  void ForEachNode(NodeVisitor visit);
  void ForEachTask(TaskVisitor visit);

  const Resources& resources_;
  const uint64_t forget_every_;
  Progress progress_;
  History history_{resources_};
  FindingLog log_{history_};
  OrderGraph graph_;
  Orderings orderings_{graph_, history_, log_, progress_};
  Signals signals_{graph_, orderings_, resources_, log_};
  Memory memory_{graph_, orderings_, resources_};
  Values values_{resources_.ranks};
  TaskRules rules_;
  Calls calls_;
  Backlog backlog_;

  Arena<StreamState> streams_;
  Arena<QueueState> queues_;
  Arena<StreamId> notify_waiters_;  // the first of a list through StreamState::next_waiter
  Arena<StreamId> event_waiters_;
  ReadyStreams ready_{resources_.ranks};
  // The segments that have been held against the rules. An address may be used again once expired.
  absl::flat_hash_map<const Segment*, std::weak_ptr<const Segment>> inspected_;
  absl::flat_hash_set<Lane> host_lanes_;
  std::vector<Node> ends_;
  Pieces source_;
  Pieces second_source_;
  Pieces result_;
  std::vector<Finding> findings_;
  uint64_t fed_since_forgetting_ = 0;  // tasks and requests
  uint64_t kept_ = 0;                  // the size of what was left then
};

}  // namespace hcclsim::check
