// Writes a schedule file.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <set>

#include "hccl/formats/collective_json.h"
#include "hccl/formats/schedule_file.h"

namespace hcclsim {
namespace {

bool IsCallStep(Kind kind) { return kind == Kind::kCallBegin || kind == Kind::kCallEnd; }

bool IsWholeBuffer(const Resources& resources, Range range, std::string_view name) {
  if (range.address == 0 || OffsetOf(range.address) != 0) return false;
  const Buffer& buffer = resources.BufferAt(range.address);
  return buffer.name == name && buffer.bytes == range.bytes && buffer.user;
}

// Whether the first line of a file that states `first` would give `rank` this call.
bool FollowsFromFirstLine(const Resources& resources, const Call& call, const Call& first,
                          Rank rank) {
  if (call.position != rank || call.comm != first.comm || call.algorithm != first.algorithm ||
      !IsWholeBuffer(resources, call.input, "input") ||
      !IsWholeBuffer(resources, call.output, "output")) {
    return false;
  }
  const Address input = resources.StorageOf(call.input.address);
  const Address output = resources.StorageOf(call.output.address);
  const bool apart = input == call.input.address && output == call.output.address;
  if (call.claim == nullptr || first.claim == nullptr) {
    return call.claim == first.claim && apart && call.input.bytes == first.input.bytes &&
           call.output.bytes == first.output.bytes;
  }
  const Collective& claim = *call.claim;
  if (call.claim != first.claim && claim != *first.claim) return false;
  const Aliasing aliasing = AliasingOf(claim, resources.ranks, rank);
  return call.input.bytes == InputBytes(claim, resources.ranks, rank) &&
         call.output.bytes == OutputBytes(claim, resources.ranks, rank) &&
         (Aliased(claim) ? input - aliasing.input_offset == output - aliasing.output_offset
                         : apart);
}

// The call that the first line can state, if every stream 0 is that call and there is no other.
const Call* OnlyCall(const Schedule& schedule) {
  const Resources& resources = schedule.resources;
  if (resources.comms.size() != 1 || resources.comms[0].name != "world" ||
      resources.comms[0].members.size() != resources.ranks) {
    return nullptr;
  }
  enum Phase : uint8_t { kBefore, kInside, kAfter };
  std::vector<Phase> phases(resources.ranks, kBefore);
  const Call* first = nullptr;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      const Stream& stream = resources.streams[run.stream];
      Phase& phase = phases[stream.rank];
      for (const Task& task : segment->TasksOf(run)) {
        if (stream.number != 0) {
          if (IsCallStep(task.kind)) return nullptr;
        } else if (phase != (task.kind == Kind::kCallBegin ? kBefore : kInside)) {
          return nullptr;
        } else if (task.kind == Kind::kCallEnd) {
          phase = kAfter;
        } else if (task.kind == Kind::kCallBegin) {
          const Call& call = segment->calls[task.operand];
          if (first == nullptr) first = &call;
          if (!FollowsFromFirstLine(resources, call, *first, stream.rank)) return nullptr;
          phase = kInside;
        }
      }
    }
  }
  return std::ranges::count(phases, kAfter) == resources.ranks ? first : nullptr;
}

// One size for every rank's CCL buffer; empty if that would hide an access past the end of one.
std::optional<uint64_t> CommonCclBytes(const Schedule& schedule) {
  const Resources& resources = schedule.resources;
  uint64_t most = 0;
  for (const Buffer& buffer : resources.buffers) {
    if (buffer.name != "ccl") continue;
    if (buffer.user || &resources.BufferAt(buffer.storage) != &buffer) return std::nullopt;
    most = std::max(most, buffer.bytes);
  }
  const auto hidden = [&](Address address, uint64_t bytes) {
    const Buffer& buffer = resources.BufferAt(address);
    return OffsetOf(address) + bytes > buffer.bytes && buffer.bytes != most && buffer.name == "ccl";
  };
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Move& move : segment->moves) {
      if (hidden(move.src, move.bytes) || hidden(move.dst, move.bytes) ||
          (move.second_source != kNoId &&
           hidden(segment->second_sources[move.second_source], move.bytes))) {
        return std::nullopt;
      }
    }
  }
  return most;
}

// A call on a forked stream pays for no launch, so a file must say which these are.
std::set<StreamId> WorkersWithCalls(const Schedule& schedule) {
  std::set<StreamId> workers;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      if (schedule.resources.streams[run.stream].role == StreamRole::kForked &&
          std::ranges::any_of(segment->TasksOf(run), IsCallStep, &Task::kind)) {
        workers.insert(run.stream);
      }
    }
  }
  return workers;
}

class FileWriter {
 public:
  FileWriter(const Schedule& schedule, Output& out)
      : schedule_(schedule), resources_(schedule.resources), out_(out) {
    const std::optional<uint64_t> ccl_bytes = CommonCclBytes(schedule);
    only_call_ = ccl_bytes ? OnlyCall(schedule) : nullptr;
    ccl_bytes_ = ccl_bytes.value_or(0);
    if (only_call_ != nullptr && only_call_->claim != nullptr) {
      dtype_ = only_call_->claim->dtype;
      if (only_call_->claim->reduce != ReduceOp::kInvalid) reduce_ = only_call_->claim->reduce;
    }
    if (!schedule.segments.empty() && !schedule.segments[0]->runs.empty()) {
      mode_ = schedule.segments[0]->runs[0].mode;
    }
    for (const Buffer& buffer : resources_.buffers) {
      const std::string name = JsonString(buffer.name);
      buffer_names_.push_back(name.substr(1, name.size() - 2));
    }
  }

  void Write(std::string_view cluster, ProgressMeter* progress) {
    const std::vector<std::string> definitions = Definitions();
    uint64_t lines = definitions.size();
    for (const SegmentPtr& segment : schedule_.segments) {
      for (const Task& task : segment->tasks) lines += IsImplied(task) ? 0 : 1;
    }
    if (progress != nullptr) progress->StartPhase("writing", lines);
    WriteHeader(cluster, lines);
    for (const std::string& definition : definitions) out_.Print("{{\"define\":{}}}\n", definition);
    for (const SegmentPtr& segment : schedule_.segments) {
      for (const Run& run : segment->runs) {
        if (out_.failed()) return;
        if (progress != nullptr) progress->Advance(run.tasks);
        for (const Task& task : segment->TasksOf(run)) {
          if (!IsImplied(task)) WriteTask(*segment, run, task);
        }
      }
    }
  }

 private:
  bool IsImplied(const Task& task) const { return only_call_ != nullptr && IsCallStep(task.kind); }

  void WriteHeader(std::string_view cluster, uint64_t lines) {
    out_.Print(R"({{"format":"hccl-schedule","version":1,"ranks":{},)", resources_.ranks);
    if (only_call_ == nullptr) {
      out_.Write(R"("explicit":true)");
    } else {
      out_.Write(only_call_->claim != nullptr
                     ? CollectiveMembers(*only_call_->claim, resources_.ranks)
                     : fmt::format(R"("op":"none","input_bytes":{},"output_bytes":{})",
                                   only_call_->input.bytes, only_call_->output.bytes));
      out_.Print(R"(,"ccl_bytes":{})", ccl_bytes_);
      if (!only_call_->algorithm.empty()) {
        out_.Print(R"(,"algorithm":{})", JsonString(only_call_->algorithm));
      }
    }
    if (mode_ != ExpansionMode::kHost) out_.Print(R"(,"mode":"{}")", NameOf(mode_));
    if (!cluster.empty()) out_.Print(R"(,"cluster":{})", JsonString(cluster));
    out_.Print(",\"tasks\":{}}}\n", lines);
  }

  std::vector<std::string> Definitions() {
    std::vector<std::string> lines;
    for (BufferId id = 0; id < resources_.buffers.size(); ++id) {
      const Buffer& buffer = resources_.buffers[id];
      if (only_call_ != nullptr &&
          (buffer.name == "input" || buffer.name == "output" || buffer.name == "ccl")) {
        continue;
      }
      lines.push_back(fmt::format(R"("buffer","rank":{},"name":"{}","bytes":{}{})", buffer.rank,
                                  buffer_names_[id], buffer.bytes,
                                  buffer.storage != BaseOf(id)
                                      ? ",\"alias\":" + AddressJson(buffer.storage)
                                  : buffer.user ? ",\"user\":true"
                                                : ""));
    }
    for (const Stream& stream : resources_.streams) {
      if (stream.role == StreamRole::kHost) {
        lines.push_back(fmt::format(R"("host","rank":{},"stream":{})", stream.rank, stream.number));
      }
    }
    if (only_call_ != nullptr) return lines;
    for (const StreamId id : WorkersWithCalls(schedule_)) {
      const Stream& stream = resources_.streams[id];
      lines.push_back(fmt::format(R"("worker","rank":{},"stream":{})", stream.rank, stream.number));
    }
    absl::flat_hash_set<std::string> taken;
    for (const Communicator& comm : resources_.comms) {
      std::string name = comm.name;
      while (!taken.insert(JsonString(name)).second) name += fmt::format("#{}", comm_names_.size());
      comm_names_.push_back(JsonString(name));
      std::string members;
      for (const Rank member : comm.members) {
        members += fmt::format("{}{}", members.empty() ? "" : ",", member);
      }
      lines.push_back(fmt::format(R"("comm","name":{},"ranks":[{}])", comm_names_.back(), members));
    }
    for (const SegmentPtr& segment : schedule_.segments) {
      for (const Call& call : segment->calls) {
        const auto ranks = static_cast<Rank>(resources_.comms[call.comm].members.size());
        const size_t id = claim_ids_.size();
        if (call.claim == nullptr ||
            !claim_ids_.try_emplace({call.claim.get(), call.comm}, id).second) {
          continue;
        }
        lines.push_back(fmt::format(R"("claim","id":{},"ranks":{},{})", id, ranks,
                                    CollectiveMembers(*call.claim, ranks)));
      }
    }
    return lines;
  }

  std::string AddressJson(Address address) const {
    return fmt::format("\"{}:{}+{}\"", resources_.BufferAt(address).rank,
                       buffer_names_[BufferOf(address)], OffsetOf(address));
  }

  void WriteTask(const Segment& segment, const Run& run, const Task& task) {
    const Stream& stream = resources_.streams[run.stream];
    out_.Print(R"({{"rank":{},"stream":{},"task":"{}")", stream.rank, stream.number,
               KindName(task.kind));
    WriteOperands(segment, task);
    if (run.mode != mode_) out_.Print(R"(,"mode":"{}")", NameOf(run.mode));
    out_.Write("}\n");
  }

  void WriteOperands(const Segment& segment, const Task& task) {
    const Kind kind = task.kind;
    if (IsMove(kind)) {
      WriteMove(segment, task);
    } else if (IsDoorbell(kind)) {
      WriteDoorbell(segment, task);
    } else if (IsCountTask(kind)) {
      const CountOperand& count = segment.counts[task.operand];
      out_.Print(R"(,"notify":"{}","value":{})", resources_.NotifyText(count.notify), count.value);
    } else if (IsDescriptor(kind) || kind == Kind::kNotify) {
      out_.Print(R"(,"notify":"{}")", resources_.NotifyText(task.operand));
    } else if (kind == Kind::kCallBegin) {
      WriteCall(segment.calls[task.operand]);
    } else if (kind == Kind::kCompute || kind == Kind::kMark) {
      const Activity& activity = segment.activities[task.operand];
      out_.Print(R"(,"name":{})", JsonString(activity.name));
      if (kind == Kind::kCompute) out_.Print(R"(,"time_ps":{})", activity.time);
    } else if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
      const Range& range = segment.accesses[task.operand];
      out_.Print(R"(,"address":{},"size":{})", AddressJson(range.address), range.bytes);
    } else if (kind != Kind::kCallEnd) {
      out_.Print(R"(,"event":{})", task.operand);
    }
  }

  void WriteMove(const Segment& segment, const Task& task) {
    const Move& move = segment.moves[task.operand];
    out_.Print(R"(,"src":{})", AddressJson(move.src));
    if (task.kind == Kind::kLocalReduce) {
      out_.Print(R"(,"src2":{})", AddressJson(segment.second_sources[move.second_source]));
    }
    out_.Print(R"(,"dst":{},"size":{})", AddressJson(move.dst), move.bytes);
    if (IsReduce(task.kind) && task.dtype != dtype_) {
      out_.Print(R"(,"dtype":"{}")", LowerNameOf(task.dtype));
    }
    if (IsReduce(task.kind) && task.reduce != reduce_) {
      out_.Print(R"(,"reduce":"{}")", LowerNameOf(task.reduce));
    }
    if (IsRequest(task.kind)) return;
    const Channel& channel = resources_.channels[move.channel];
    if (channel.transport != Transport::kSdma) {
      out_.Print(R"(,"transport":"{}")", NameOf(channel.transport));
    }
    if (channel.over_switch) out_.Write(R"(,"over_switch":true)");
  }

  void WriteDoorbell(const Segment& segment, const Task& task) {
    const Doorbell& doorbell = segment.doorbells[task.operand];
    const Queue& queue = resources_.queues[doorbell.queue];
    out_.Print(R"(,"queue":{},"requests":[)", queue.number);
    std::string_view separator;
    for (const Task& request : segment.RequestsOf(doorbell)) {
      out_.Print(R"({}{{"verb":"{}")", std::exchange(separator, ","), KindName(request.kind));
      WriteOperands(segment, request);
      out_.Write("}");
    }
    out_.Write("]");
    if (doorbell.requests == 0) out_.Print(R"(,"peer":{})", queue.peer);
    if (task.complete) out_.Write(R"(,"complete":true)");
    if (queue.over_switch) out_.Write(R"(,"over_switch":true)");
    if (doorbell.template_form) out_.Write(R"(,"template":true)");
    if (queue.transport != (task.kind == Kind::kRdmaSend ? Transport::kRdma : Transport::kUb)) {
      out_.Print(R"(,"transport":"{}")", NameOf(queue.transport));
    }
  }

  void WriteCall(const Call& call) {
    out_.Print(R"(,"comm":{})", comm_names_[call.comm]);
    if (call.claim != nullptr) {
      out_.Print(R"(,"claim":{})", claim_ids_.at({call.claim.get(), call.comm}));
    }
    for (const auto& [key, range] :
         {std::pair("input", call.input), std::pair("output", call.output)}) {
      if (range.address != 0) {
        out_.Print(R"(,"{0}":{1},"{0}_bytes":{2})", key, AddressJson(range.address), range.bytes);
      }
    }
    if (!call.algorithm.empty()) out_.Print(R"(,"algorithm":{})", JsonString(call.algorithm));
  }

  const Schedule& schedule_;
  const Resources& resources_;
  Output& out_;
  const Call* only_call_ = nullptr;
  uint64_t ccl_bytes_ = 0;
  DataType dtype_ = DataType::kFp32;
  ReduceOp reduce_ = ReduceOp::kSum;
  ExpansionMode mode_ = ExpansionMode::kHost;
  std::vector<std::string> buffer_names_;  // escaped, without quotes
  std::vector<std::string> comm_names_;    // as JSON
  absl::flat_hash_map<std::pair<const Collective*, CommId>, size_t> claim_ids_;
};

}  // namespace

void WriteScheduleFile(const Schedule& schedule, std::string_view cluster, Output& out,
                       ProgressMeter* progress) {
  FileWriter(schedule, out).Write(cluster, progress);
}

void WriteScheduleFile(const Schedule& schedule, Output& out, ProgressMeter* progress) {
  WriteScheduleFile(schedule, "", out, progress);
}

absl::Status SaveScheduleFile(const Schedule& schedule, std::string_view cluster,
                              const std::string& path, ProgressMeter* progress) {
  return WriteFile(path, [&](Output& file) {
    WriteScheduleFile(schedule, cluster, file, progress);
    return absl::OkStatus();
  });
}

absl::Status SaveScheduleFile(const Schedule& schedule, const std::string& path,
                              ProgressMeter* progress) {
  return SaveScheduleFile(schedule, "", path, progress);
}

}  // namespace hcclsim
