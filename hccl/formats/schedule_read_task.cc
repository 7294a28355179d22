// Reads the task lines of a schedule file.
#include <cmath>

#include "hccl/formats/collective_json.h"
#include "hccl/formats/schedule_reader.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "hccl/text/reduction.h"

namespace hcclsim::internal {
namespace {

constexpr auto kTaskKeys = std::to_array<std::string_view>(
    {"rank",        "stream",   "task",         "notify",    "src",  "dst",     "size",
     "queue",       "requests", "complete",     "value",     "src2", "dtype",   "reduce",
     "transport",   "mode",     "peer",         "template",  "comm", "claim",   "input",
     "input_bytes", "output",   "output_bytes", "algorithm", "name", "time_us", "time_ps",
     "address",     "event",    "over_switch"});
constexpr auto kRequestKeys =
    std::to_array<std::string_view>({"verb", "notify", "src", "dst", "size", "dtype", "reduce"});

constexpr size_t kKinds = static_cast<size_t>(Kind::kEventWait) + 1;

using Keys = std::vector<std::string_view>;

Keys OperandKeys(Kind kind) {
  if (IsMove(kind)) {
    Keys keys = {"src", "dst", "size"};
    if (kind == Kind::kLocalReduce) keys.emplace_back("src2");
    if (IsReduce(kind)) keys.insert(keys.end(), {"dtype", "reduce"});
    if (IsRequest(kind)) return keys;
    keys.emplace_back("transport");
    keys.emplace_back("over_switch");
    return keys;
  }
  if (IsDoorbell(kind)) {
    return {"queue", "requests", "complete", "peer", "template", "transport", "over_switch"};
  }
  if (IsCountTask(kind)) return {"notify", "value"};
  if (IsDescriptor(kind) || kind == Kind::kNotify) return {"notify"};
  if (kind == Kind::kCompute) return {"name", "time_us", "time_ps"};
  if (kind == Kind::kMark) return {"name"};
  if (kind == Kind::kHostRead || kind == Kind::kHostWrite) return {"address", "size"};
  if (kind == Kind::kEventRecord || kind == Kind::kEventWait) return {"event"};
  if (kind == Kind::kCallEnd) return {};
  return {"comm", "claim", "input", "input_bytes", "output", "output_bytes", "algorithm"};
}

const Keys& KeysOf(Kind kind) {
  static const std::array<Keys, kKinds> kByKind = [] {
    std::array<Keys, kKinds> by_kind;
    for (size_t index = 0; index < kKinds; ++index) {
      const auto each = static_cast<Kind>(index);
      by_kind[index] = IsRequest(each) ? Keys{"verb"} : Keys{"rank", "stream", "task", "mode"};
      for (const std::string_view key : OperandKeys(each)) by_kind[index].push_back(key);
    }
    return by_kind;
  }();
  return kByKind[static_cast<size_t>(kind)];
}

absl::StatusOr<Kind> ParseKind(const Json& value, bool request) {
  const std::string_view name = value.is_string() ? *value.String() : "";
  for (const bool exact : {true, false}) {
    for (size_t index = 0; index < kKinds; ++index) {
      const auto kind = static_cast<Kind>(index);
      if (IsRequest(kind) == request &&
          (exact ? name == KindName(kind) : SameName(name, KindName(kind)))) {
        return kind;
      }
    }
  }
  std::string allowed;
  for (size_t index = 0; index < kKinds; ++index) {
    const auto kind = static_cast<Kind>(index);
    if (IsRequest(kind) == request) {
      allowed += fmt::format("{}{}", allowed.empty() ? "one of " : ", ", KindName(kind));
    }
  }
  return value.Refuse(allowed);
}

// Also checks the object's keys. A misspelt one is reported before a kind that it leaves missing.
absl::StatusOr<Kind> ReadKind(const Json& object, bool request, KeyChecker& checker) {
  const KeyChecker::Keys known = request ? KeyChecker::Keys(kRequestKeys) : kTaskKeys;
  absl::StatusOr<Kind> kind = ParseKind(object[request ? "verb" : "task"], request);
  HCCLSIM_RETURN_IF_ERROR(kind.ok() ? checker.Check(object, known, KeysOf(*kind), KindName(*kind))
                                    : checker.Check(object, known, known, "this line"));
  return kind;
}

absl::StatusOr<Picoseconds> ReadDuration(const Json& line) {
  constexpr Picoseconds kHour = 3'600'000'000 * kMicrosecond;
  if (line["time_us"].present() && line["time_ps"].present()) {
    return Invalid("there are both time_us and time_ps; keep one");
  }
  if (!line["time_us"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t time, line["time_ps"].Unsigned(0, kHour));
    return static_cast<Picoseconds>(time);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const double time, line["time_us"].Real());
  if (time < 0 || time > ToMicroseconds(kHour)) return line["time_us"].Refuse("0 to an hour");
  return std::llround(time * kMicrosecond);
}

std::string OnRank(std::string_view what, Rank rank, Kind kind) {
  return fmt::format("{} of rank {}, where this {} runs", what, rank, KindName(kind));
}

}  // namespace

absl::StatusOr<Address> ScheduleReader::ReadAddress(const Json& value) const {
  const std::string_view text = value.is_string() ? *value.String() : "";
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    return value.Refuse("RANK:BUFFER+OFFSET, such as \"0:ccl+8\"");
  }
  const absl::StatusOr<uint64_t> rank =
      ParseUnsigned(Trimmed(text.substr(0, colon)), 0, ranks_ - 1);
  if (!rank.ok()) return value.Refuse(fmt::format("a rank from 0 to {}", ranks_ - 1));
  const std::string_view rest = text.substr(colon + 1);
  const size_t plus = rest.rfind('+');
  const absl::StatusOr<uint64_t> offset =
      plus == std::string_view::npos ? 0 : ParseBytes(rest.substr(plus + 1));
  if (!offset.ok() || *offset >= kMaxBufferBytes) {
    return value.Refuse(fmt::format("an offset from 0 to {}", kMaxBufferBytes - 1));
  }
  std::pair key(static_cast<Rank>(*rank), std::string(rest.substr(0, plus)));
  auto buffer = buffers_.find(key);
  if (buffer == buffers_.end()) {
    buffer = buffers_.find(std::pair(key.first, Lowered(Trimmed(key.second))));
  }
  if (buffer != buffers_.end()) return buffer->second + *offset;
  return value.Refuse(explicit_
                          ? "a buffer that an earlier line defines"
                          : "the buffer input, output or ccl, or one that an earlier line defines");
}

absl::StatusOr<Range> ScheduleReader::ReadOwnRange(const Json& address, const Json& bytes,
                                                   Rank rank) const {
  Range range;
  HCCLSIM_ASSIGN_OR_RETURN(range.address, ReadAddress(address));
  HCCLSIM_ASSIGN_OR_RETURN(range.bytes, ReadByteSize(bytes, kMaxBufferBytes));
  if (resources().BufferAt(range.address).rank != rank) {
    return address.Refuse(fmt::format("memory of rank {}", rank));
  }
  return range;
}

absl::StatusOr<Task> ScheduleReader::ReadSignal(const Json& object, Kind kind, Rank rank) {
  const Json value = object["notify"];
  const std::string_view text = value.is_string() ? *value.String() : "";
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return value.Refuse("OWNER:ID, such as \"1:0\"");
  const absl::StatusOr<uint64_t> owner =
      ParseUnsigned(Trimmed(text.substr(0, colon)), 0, ranks_ - 1);
  const absl::StatusOr<uint64_t> number = ParseUnsigned(Trimmed(text.substr(colon + 1)));
  if (!owner.ok()) return value.Refuse(fmt::format("an owner from 0 to {}", ranks_ - 1));
  if (!number.ok()) return value.Refuse("a non-negative id after the colon");
  const bool local = kind == Kind::kLocalRecord || kind == Kind::kWait ||
                     kind == Kind::kWaitValue || kind == Kind::kWaitBits;
  if (local && *owner != rank) return value.Refuse(OnRank("a notify", rank, kind));
  const NotifyId notify = named_.NotifyOf(static_cast<Rank>(*owner), *number, IsCountTask(kind));
  if (!IsCountTask(kind)) return ScheduleWriter::NotifyTask(kind, notify);
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bits, object["value"].Unsigned(1, UINT32_MAX));
  return writer_.CountTask(kind, {notify, static_cast<uint32_t>(bits)});
}

absl::StatusOr<Task> ScheduleReader::ReadMove(const Json& object, Kind kind, Rank rank,
                                              Transport transport, bool over_switch) {
  Move move;
  HCCLSIM_ASSIGN_OR_RETURN(move.src, ReadAddress(object["src"]));
  HCCLSIM_ASSIGN_OR_RETURN(move.dst, ReadAddress(object["dst"]));
  HCCLSIM_ASSIGN_OR_RETURN(move.bytes, ReadByteSize(object["size"], kMaxBufferBytes));
  const auto is_own = [&](Address address) { return resources().BufferAt(address).rank == rank; };
  const bool local =
      kind == Kind::kLocalCopy || kind == Kind::kLocalReduce || kind == Kind::kLocalAddrCopy;
  const bool writes = kind == Kind::kWrite || kind == Kind::kWriteReduce;
  const bool reads = kind == Kind::kRead || kind == Kind::kReadReduce;
  if ((local || writes) && !is_own(move.src)) {
    return object["src"].Refuse(OnRank("memory", rank, kind));
  }
  if ((local || reads) && !is_own(move.dst)) {
    return object["dst"].Refuse(OnRank("memory", rank, kind));
  }
  if (!is_own(move.src) && !is_own(move.dst)) {
    return Invalid("this {} of rank {} goes from {} to {}; one end must be on its own rank",
                   KindName(kind), rank, Quoted(object["src"].Text()),
                   Quoted(object["dst"].Text()));
  }
  move.channel = writer_.ChannelBetween(move.src, move.dst, transport, over_switch);
  if (!IsReduce(kind)) return writer_.MoveTask(kind, move);
  DataType dtype = dtype_;
  ReduceOp reduce = reduce_;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["dtype"], dtype));
  HCCLSIM_RETURN_IF_ERROR(ReadReduction(object["reduce"], reduce));
  if (kind != Kind::kLocalReduce) return writer_.MoveTask(kind, move, dtype, reduce);
  HCCLSIM_ASSIGN_OR_RETURN(const Address second, ReadAddress(object["src2"]));
  if (!is_own(second)) return object["src2"].Refuse(OnRank("memory", rank, kind));
  return writer_.LocalReduceTask(move, second, dtype, reduce);
}

absl::StatusOr<Task> ScheduleReader::ReadDoorbell(const Json& line, Kind kind, Rank rank) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, line["queue"].Unsigned(0, UINT32_MAX));
  Queue wanted{rank, static_cast<uint32_t>(number), rank,
               kind == Kind::kRdmaSend ? Transport::kRdma : Transport::kUb};
  bool complete = false;
  bool template_form = false;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["transport"], wanted.transport));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["over_switch"], wanted.over_switch));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["complete"], complete));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["template"], template_form));
  std::vector<Rank> peers;
  if (line["peer"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(peers.emplace_back(), ReadRank(line["peer"]));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> items, line["requests"].Items());
  std::vector<Task> requests;
  for (const Json& item : items) {
    HCCLSIM_ASSIGN_OR_RETURN(const Kind verb, ReadKind(item, /*request=*/true, keys_));
    HCCLSIM_ASSIGN_OR_RETURN(
        const Task request, verb == Kind::kNotify
                                ? ReadSignal(item, verb, rank)
                                : ReadMove(item, verb, rank, wanted.transport, wanted.over_switch));
    requests.push_back(request);
    const bool reads = verb == Kind::kRead || verb == Kind::kReadReduce;
    peers.push_back(verb == Kind::kNotify
                        ? resources().notifies[request.operand].owner
                        : resources().BufferAt(*ReadAddress(item[reads ? "src" : "dst"])).rank);
  }
  // A request that stays on this rank does not decide whom the queue serves.
  std::erase(peers, rank);
  if (!peers.empty()) wanted.peer = peers.front();
  const QueueId id = named_.QueueOf(wanted);
  const Queue& queue = resources().queues[id];
  for (const Rank peer : peers) {
    if (peer != queue.peer) {
      return Invalid(
          "queue {} of rank {} serves rank {}, and is used here for rank {}; a queue serves one "
          "peer",
          number, rank, queue.peer, peer);
    }
  }
  if (queue.transport != wanted.transport) {
    return Invalid(
        "queue {} of rank {} carries {}, and is used here for {}; give each transport its own "
        "queue",
        number, rank, NameOf(queue.transport), NameOf(wanted.transport));
  }
  if (queue.over_switch != wanted.over_switch) {
    return Invalid(
        "queue {} of rank {} is used with and without over_switch; give each link its own queue",
        number, rank);
  }
  return writer_.DoorbellTask(kind, id, requests, complete, template_form);
}

absl::StatusOr<Task> ScheduleReader::ReadCallBegin(const Json& line, Rank rank) {
  const auto comm = comms_.find(line["comm"].Text());
  if (comm == comms_.end() || !comm->second.positions.contains(rank)) {
    return line["comm"].Refuse(
        fmt::format("a communicator with rank {} that an earlier line defines", rank));
  }
  Call call{.comm = comm->second.id,
            .position = comm->second.positions[rank],
            .algorithm = line["algorithm"].Text()};
  if (line["input"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(call.input, ReadOwnRange(line["input"], line["input_bytes"], rank));
  }
  if (line["output"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(call.output, ReadOwnRange(line["output"], line["output_bytes"], rank));
  }
  if (line["claim"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t id, line["claim"].Unsigned());
    const auto claim = claims_.find(id);
    const auto members = static_cast<Rank>(comm->second.positions.size());
    if (claim == claims_.end() || claim->second.ranks != members) {
      return line["claim"].Refuse(
          fmt::format("a claim for {} ranks that an earlier line defines", members));
    }
    call.claim = claim->second.collective;
  }
  return writer_.CallTask(Kind::kCallBegin, std::move(call));
}

absl::StatusOr<Task> ScheduleReader::ReadStep(const Json& line, Kind kind, StreamId stream,
                                              uint32_t line_number) {
  const Rank rank = resources().streams[stream].rank;
  if (kind == Kind::kCompute || kind == Kind::kMark) {
    HCCLSIM_ASSIGN_OR_RETURN(const Picoseconds time, kind == Kind::kMark ? 0 : ReadDuration(line));
    return writer_.ActivityTask(kind, {line["name"].Text(), time});
  }
  if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
    // A device may write a word of a peer, as the CCU does with a channel's variable.
    Rank owner = rank;
    if (kind == Kind::kHostWrite && resources().streams[stream].role != StreamRole::kHost) {
      HCCLSIM_ASSIGN_OR_RETURN(const Address address, ReadAddress(line["address"]));
      owner = resources().BufferAt(address).rank;
    }
    HCCLSIM_ASSIGN_OR_RETURN(const Range range, ReadOwnRange(line["address"], line["size"], owner));
    return writer_.AccessTask(kind, range);
  }
  if (kind == Kind::kEventRecord || kind == Kind::kEventWait) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, line["event"].Unsigned());
    const auto [entry, added] = events_.try_emplace(number);
    Event& event = entry->second;
    if (added) event.id = writer_.AddEvent();
    if (kind == Kind::kEventRecord && event.record_line != 0) {
      return Invalid("event {} is already recorded on line {}; use a new event for each record",
                     number, event.record_line);
    }
    if (kind == Kind::kEventRecord) event.record_line = line_number;
    return ScheduleWriter::EventTask(kind, event.id);
  }
  if (!explicit_) return Invalid("{} needs \"explicit\":true on the first line", KindName(kind));
  open_calls_.resize(resources().streams.size());
  std::vector<OpenCall>& open = open_calls_[stream];
  if (kind == Kind::kCallBegin) {
    HCCLSIM_ASSIGN_OR_RETURN(const Task begin, ReadCallBegin(line, rank));
    open.push_back({begin, line_number});
    return begin;
  }
  if (open.empty()) return Invalid("this call_end has no call_begin before it on its stream");
  const Task end{.kind = Kind::kCallEnd, .operand = open.back().begin.operand};
  open.pop_back();
  return end;
}

absl::Status ScheduleReader::ReadTask(const Json& line, uint32_t line_number) {
  HCCLSIM_ASSIGN_OR_RETURN(const Kind kind, ReadKind(line, /*request=*/false, keys_));
  HCCLSIM_ASSIGN_OR_RETURN(const StreamId stream, ReadStream(line, StreamRole::kUser));
  const Rank rank = resources().streams[stream].rank;
  if (resources().streams[stream].role == StreamRole::kHost && kind < Kind::kCompute) {
    return line["task"].Refuse(
        "compute, mark, host_read, host_write, event_record or event_wait on a host stream");
  }
  ExpansionMode mode = mode_;
  Transport transport = Transport::kSdma;
  bool over_switch = false;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["over_switch"], over_switch));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["mode"], mode));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["transport"], transport));
  HCCLSIM_ASSIGN_OR_RETURN(const Task task,
                           IsMove(kind)         ? ReadMove(line, kind, rank, transport, over_switch)
                           : IsDoorbell(kind)   ? ReadDoorbell(line, kind, rank)
                           : IsDescriptor(kind) ? ReadSignal(line, kind, rank)
                                                : ReadStep(line, kind, stream, line_number));
  writer_.SetMode(mode);
  writer_.Append(stream, task, line_number);
  return absl::OkStatus();
}

}  // namespace hcclsim::internal
