#include "tasks/schedule_writer.h"

#include <numeric>

namespace hcclsim {

ScheduleWriter::ScheduleWriter(Rank ranks) { schedule_.resources.ranks = ranks; }

Address ScheduleWriter::AddBuffer(Rank rank, std::string name, uint64_t bytes, bool user) {
  std::vector<Buffer>& buffers = schedule_.resources.buffers;
  const Address base = BaseOf(static_cast<BufferId>(buffers.size()));
  buffers.push_back({rank, std::move(name), bytes, user, base});
  return base;
}

Address ScheduleWriter::AddAlias(std::string name, Address place, uint64_t bytes) {
  const Buffer& host = resources().BufferAt(place);
  const Address base = AddBuffer(host.rank, std::move(name), bytes, host.user);
  schedule_.resources.buffers.back().storage = resources().StorageOf(place);
  return base;
}

UserBuffers ScheduleWriter::AddUserBuffers(Rank rank, const Collective& collective, Rank ranks,
                                           Rank position, std::string_view suffix) {
  const std::string input_name = fmt::format("input{}", suffix);
  const std::string output_name = fmt::format("output{}", suffix);
  Range input{0, InputBytes(collective, ranks, position)};
  Range output{0, OutputBytes(collective, ranks, position)};
  const Aliasing aliasing = AliasingOf(collective, ranks, position);
  if (!Aliased(collective)) {
    input.address = AddBuffer(rank, input_name, input.bytes, true);
    output.address = AddBuffer(rank, output_name, output.bytes, true);
  } else if (input.bytes > output.bytes) {
    input.address = AddBuffer(rank, input_name, input.bytes, true);
    output.address = AddAlias(output_name, input.address + aliasing.output_offset, output.bytes);
  } else {
    output.address = AddBuffer(rank, output_name, output.bytes, true);
    input.address = AddAlias(input_name, output.address + aliasing.input_offset, input.bytes);
  }
  return {input, output};
}

void ScheduleWriter::GrowBuffer(BufferId buffer, uint64_t least_bytes) {
  uint64_t& bytes = schedule_.resources.buffers[buffer].bytes;
  bytes = std::max(bytes, least_bytes);
}

StreamId ScheduleWriter::AddStream(Rank rank, uint32_t number, StreamRole role) {
  draft_of_stream_.push_back(kNoId);
  return Push(schedule_.resources.streams, Stream{rank, number, role});
}

uint32_t ScheduleWriter::AddWideNumber(uint64_t number) {
  return Resources::kFirstWideNumber + Push(schedule_.resources.wide_notify_numbers, number);
}

CommId ScheduleWriter::AddWorld() {
  Communicator world{"world", std::vector<Rank>(resources().ranks)};
  std::iota(world.members.begin(), world.members.end(), 0);
  return AddComm(std::move(world));
}

SourceId ScheduleWriter::AddSource(TaskSource source) {
  std::vector<TaskSource>& sources = schedule_.resources.sources;
  if (sources.empty()) sources.emplace_back();
  return Push(sources, std::move(source));
}

ChannelId ScheduleWriter::ChannelBetween(Address src, Address dst, Transport transport,
                                         bool over_switch) {
  const Channel channel{resources().BufferAt(src).rank, resources().BufferAt(dst).rank, transport,
                        over_switch};
  const uint64_t key = (uint64_t{channel.from} * kMaxRanks + channel.to) * 8 +
                       static_cast<uint64_t>(transport) + (over_switch ? 4 : 0);
  const auto [entry, added] = channels_.try_emplace(key);
  if (added) entry->second = AddChannel(channel);
  return entry->second;
}

Task ScheduleWriter::LocalReduceTask(Move move, Address second_source, DataType dtype,
                                     ReduceOp reduce) {
  move.second_source = Push(open_->second_sources, second_source);
  return MoveTask(Kind::kLocalReduce, move, dtype, reduce);
}

Task ScheduleWriter::DoorbellTask(Kind kind, QueueId queue, std::span<const Task> requests,
                                  bool complete, bool template_form) {
  const Doorbell doorbell{queue, static_cast<uint32_t>(open_->requests.size()),
                          static_cast<uint32_t>(requests.size()), template_form};
  open_->requests.append(requests);
  return {.kind = kind, .complete = complete, .operand = Push(open_->doorbells, doorbell)};
}

Task ScheduleWriter::CopyTask(const Segment& segment, Task task) {
  const Kind kind = task.kind;
  if (kind == Kind::kLocalReduce) {
    const Move& move = segment.moves[task.operand];
    return LocalReduceTask(move, segment.second_sources[move.second_source], task.dtype,
                           task.reduce);
  }
  if (IsMove(kind)) return MoveTask(kind, segment.moves[task.operand], task.dtype, task.reduce);
  if (IsCountTask(kind)) return CountTask(kind, segment.counts[task.operand]);
  if (IsDoorbell(kind)) {
    const Doorbell& doorbell = segment.doorbells[task.operand];
    std::vector<Task> requests;
    for (const Task& request : segment.RequestsOf(doorbell)) {
      requests.push_back(CopyTask(segment, request));
    }
    return DoorbellTask(kind, doorbell.queue, requests, task.complete, doorbell.template_form);
  }
  if (kind == Kind::kCallBegin || kind == Kind::kCallEnd) {
    return CallTask(kind, segment.calls[task.operand]);
  }
  if (kind == Kind::kCompute || kind == Kind::kMark) {
    return ActivityTask(kind, segment.activities[task.operand]);
  }
  if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
    return AccessTask(kind, segment.accesses[task.operand]);
  }
  return task;
}

void ScheduleWriter::Append(StreamId stream, Task task, TaskOrigin origin) {
  Draft& draft = DraftOf(stream);
  draft.origins.resize(draft.tasks.size());
  draft.tasks.push_back(task);
  draft.origins.push_back(origin);
}

std::span<const Task> ScheduleWriter::Drafted(StreamId stream) const {
  const uint32_t draft = draft_of_stream_[stream];
  return draft == kNoId ? std::span<const Task>() : drafts_[draft].tasks;
}

void ScheduleWriter::RepeatWithMoves(StreamId stream, size_t count, std::span<const Move> moves) {
  if (moves.empty()) return;
  Arena<Task>& tasks = DraftOf(stream).tasks;
  const size_t first = tasks.size();
  const size_t total = count * moves.size();
  tasks.reserve(first + total);
  // Each copy doubles what there is to copy from.
  while (tasks.size() < first + total) {
    const size_t have = tasks.size() - first;
    tasks.append({&tasks[first - count], std::min(have + count, total - have)});
  }
  Task* move =
      std::find_if(&tasks[first], tasks.end(), [](Task task) { return IsMove(task.kind); });
  // Each stream's moves start at another place in their stretch. Stretches are often a power of two
  // long, and the moves that all streams make at one time would then fall in one set of the cache.
  const size_t turn = size_t{2} * stream % moves.size();
  auto operand = static_cast<uint32_t>(open_->moves.size());
  for (size_t index = turn; index < moves.size(); ++index) move[index * count].operand = operand++;
  for (size_t index = 0; index < turn; ++index) move[index * count].operand = operand++;
  open_->moves.append(moves.subspan(turn));
  open_->moves.append(moves.first(turn));
}

ScheduleWriter::Draft& ScheduleWriter::OpenDraft(StreamId stream) {
  if (open_drafts_ == drafts_.size()) drafts_.emplace_back();
  draft_of_stream_[stream] = open_drafts_;
  Draft& draft = drafts_[open_drafts_++];
  draft.stream = stream;
  return draft;
}

// For the tasks that are packed next. A table stays empty while all its entries would be 0.
void ScheduleWriter::PackOrigins(std::span<const TaskOrigin> origins) {
  const auto pack = [&](uint32_t TaskOrigin::* field, Arena<uint32_t>& table) {
    const auto read = [&](const TaskOrigin& origin) { return origin.*field; };
    if (std::ranges::none_of(origins, read)) return;
    table.resize(open_->tasks.size());
    table.append(origins, read);
  };
  pack(&TaskOrigin::line, open_->lines);
  pack(&TaskOrigin::source, open_->sources);
}

void ScheduleWriter::Flush() {
  for (Draft& draft : std::span(drafts_).first(open_drafts_)) {
    open_->runs.push_back({draft.stream, static_cast<uint32_t>(open_->tasks.size()),
                           static_cast<uint32_t>(draft.tasks.size()), mode_});
    if (!draft.origins.empty()) PackOrigins(draft.origins);
    open_->tasks.append(draft.tasks);
    draft_of_stream_[draft.stream] = kNoId;
    draft.tasks.clear();
    draft.origins.clear();
  }
  if (!open_->lines.empty()) open_->lines.resize(open_->tasks.size());
  if (!open_->sources.empty()) open_->sources.resize(open_->tasks.size());
  open_drafts_ = 0;
}

void ScheduleWriter::SetMode(ExpansionMode mode) {
  if (mode != mode_) Flush();
  mode_ = mode;
}

SegmentPtr ScheduleWriter::TakeSegment() {
  Flush();
  return std::exchange(open_, std::make_shared<Segment>());
}

Schedule ScheduleWriter::Finish() && {
  SegmentPtr last = TakeSegment();
  if (!last->runs.empty()) schedule_.segments.push_back(std::move(last));
  return std::move(schedule_);
}

Schedule SplitIntoSegments(Schedule schedule, uint32_t most_tasks) {
  ScheduleWriter writer(schedule.resources.ranks);
  for (Stream& stream : schedule.resources.streams) {
    if (stream.role == StreamRole::kForked) stream.role = StreamRole::kUser;
    writer.AddStream(stream.rank, stream.number, stream.role);
  }
  for (const SegmentPtr& segment : schedule.segments) {
    // Each piece takes the next tasks of every stream, from the stream's first unfinished run.
    std::vector<Run> rest(segment->runs.begin(), segment->runs.end());
    while (!rest.empty()) {
      std::vector<uint32_t> room(schedule.resources.streams.size(), std::max(most_tasks, 1U));
      for (Run& run : rest) {
        writer.SetMode(run.mode);
        for (; run.tasks > 0 && room[run.stream] > 0;
             --run.tasks, --room[run.stream], ++run.first_task) {
          const Task task = writer.CopyTask(*segment, segment->tasks[run.first_task]);
          writer.Append(run.stream, task, segment->OriginOf(run.first_task));
        }
      }
      std::erase_if(rest, [](const Run& run) { return run.tasks == 0; });
      writer.EndSegment();
    }
  }
  schedule.segments = std::move(writer).Finish().segments;
  return schedule;
}

}  // namespace hcclsim
