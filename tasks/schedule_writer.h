// Appends resources and tasks to a schedule, exactly as told: it lowers and checks nothing.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "tasks/schedule.h"

namespace hcclsim {

struct UserBuffers {
  Range input;
  Range output;
};

class ScheduleWriter {
 public:
  explicit ScheduleWriter(Rank ranks);

  // Stays at one address until Finish, so a consumer may hold it while the schedule grows.
  const Resources& resources() const { return schedule_.resources; }

  // Each Add makes a new resource; the caller keeps numbers and names unique on a rank.
  Address AddBuffer(Rank rank, std::string name, uint64_t bytes, bool user);
  Address AddAlias(std::string name, Address place, uint64_t bytes);
  // Buffers "input" and "output", plus `suffix`, sized and aliased as `collective` needs.
  UserBuffers AddUserBuffers(Rank rank, const Collective& collective, Rank ranks, Rank position,
                             std::string_view suffix = "");
  void GrowBuffer(BufferId buffer, uint64_t least_bytes);
  StreamId AddStream(Rank rank, uint32_t number, StreamRole role);
  QueueId AddQueue(Queue queue) { return Push(schedule_.resources.queues, queue); }
  NotifyId AddNotify(Rank owner, uint64_t number) {
    const bool wide = number >= Resources::kFirstWideNumber;
    return Push(schedule_.resources.notifies,
                Notify{owner, wide ? AddWideNumber(number) : static_cast<uint32_t>(number)});
  }
  ChannelId AddChannel(Channel channel) { return Push(schedule_.resources.channels, channel); }
  CommId AddComm(Communicator comm) { return Push(schedule_.resources.comms, std::move(comm)); }
  CommId AddWorld();
  EventId AddEvent() { return schedule_.resources.events++; }
  // Never gives 0, which is kept for the file of the whole schedule.
  SourceId AddSource(TaskSource source);
  void Label(Labelled table, uint32_t id, std::string label) {
    schedule_.resources.labels[{table, id}] = std::move(label);
  }
  // The channel from the rank of `src` to the rank of `dst`, added on first use.
  ChannelId ChannelBetween(Address src, Address dst, Transport transport, bool over_switch = false);

  // Each of these stores an operand in the open segment and gives the task to append.
  static Task NotifyTask(Kind kind, NotifyId notify) { return {.kind = kind, .operand = notify}; }
  static Task EventTask(Kind kind, EventId event) { return {.kind = kind, .operand = event}; }
  Task CountTask(Kind kind, CountOperand count) {
    return {.kind = kind, .operand = Push(open_->counts, count)};
  }
  Task MoveTask(Kind kind, const Move& move, DataType dtype = DataType::kInvalid,
                ReduceOp reduce = ReduceOp::kInvalid) {
    return {kind, dtype, reduce, false, Push(open_->moves, move)};
  }
  Task LocalReduceTask(Move move, Address second_source, DataType dtype, ReduceOp reduce);
  Task DoorbellTask(Kind kind, QueueId queue, std::span<const Task> requests, bool complete,
                    bool template_form = false);
  Task CallTask(Kind kind, Call call) {
    return {.kind = kind, .operand = Push(open_->calls, std::move(call))};
  }
  Task ActivityTask(Kind kind, Activity activity) {
    return {.kind = kind, .operand = Push(open_->activities, std::move(activity))};
  }
  Task AccessTask(Kind kind, Range range) {
    return {.kind = kind, .operand = Push(open_->accesses, range)};
  }
  // Stores in the open segment a copy of what `task`, of `segment`, refers to.
  Task CopyTask(const Segment& segment, Task task);

  void Append(StreamId stream, Task task) { DraftOf(stream).tasks.push_back(task); }
  // For readers of files, which give a line with every task.
  void Append(StreamId stream, Task task, uint32_t line) { Append(stream, task, TaskOrigin{line}); }
  void Append(StreamId stream, Task task, TaskOrigin origin);

  // What `stream` has been given since the last Flush, and the operand of a move among that.
  std::span<const Task> Drafted(StreamId stream) const;
  const Move& MoveOf(Task task) const { return open_->moves[task.operand]; }
  // Appends the last `count` drafted tasks of `stream` again for each of `moves`. One of them must
  // be a move, whose operand is replaced, and the others must name notifies.
  void RepeatWithMoves(StreamId stream, size_t count, std::span<const Move> moves);

  // Packs the tasks appended so far. Calling it after each rank keeps the drafts in cache.
  void Flush();
  // The mode of the tasks appended from here on.
  void SetMode(ExpansionMode mode);
  // Promises that `stream` gets no task after the open segment.
  void Close(StreamId stream) { open_->closed.push_back(stream); }
  // Promises that no task after the open segment records `event` or waits for it.
  void CloseEvent(EventId event) { open_->closed_events.push_back(event); }

  // Ends the open segment and hands it over; the writer keeps nothing of it.
  SegmentPtr TakeSegment();
  // Ends the open segment and keeps it for Finish.
  void EndSegment() { schedule_.segments.push_back(TakeSegment()); }
  Schedule Finish() &&;

 private:
  struct Draft {
    StreamId stream = 0;
    Arena<Task> tasks;
    std::vector<TaskOrigin> origins;  // may be shorter than `tasks`
  };

  template <typename Table, typename Row>
  [[gnu::always_inline]] static uint32_t Push(Table& table, Row&& row) {
    table.push_back(std::forward<Row>(row));
    return static_cast<uint32_t>(table.size() - 1);
  }

  Draft& DraftOf(StreamId stream) {
    const uint32_t draft = draft_of_stream_[stream];
    return draft != kNoId ? drafts_[draft] : OpenDraft(stream);
  }
  Draft& OpenDraft(StreamId stream);
  void PackOrigins(std::span<const TaskOrigin> origins);
  uint32_t AddWideNumber(uint64_t number);

  Schedule schedule_;
  std::shared_ptr<Segment> open_ = std::make_shared<Segment>();
  ExpansionMode mode_ = ExpansionMode::kHost;
  std::vector<Draft> drafts_;  // the first `open_drafts_` are in use; the rest keep their memory
  uint32_t open_drafts_ = 0;
  Arena<uint32_t> draft_of_stream_;
  absl::flat_hash_map<uint64_t, ChannelId> channels_;
};

// The same tasks in segments of at most `most_tasks` tasks a stream. Every forked stream becomes a
// user stream, since a cut may fall anywhere in it.
Schedule SplitIntoSegments(Schedule schedule, uint32_t most_tasks);

}  // namespace hcclsim
