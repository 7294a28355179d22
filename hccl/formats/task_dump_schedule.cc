// Turns the task lines of a dump into a schedule.
#include "hccl/formats/claim_size.h"
#include "hccl/formats/link_tasks.h"
#include "hccl/formats/task_dump.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

// Local notifies keep their topic as their number. Those of links are numbered from here.
constexpr uint64_t kFirstOfLinks = 1'000'000'000;

// The text after "key=", up to the next comma or bracket that is not its own. Empty if it is
// missing.
std::string_view Field(std::string_view fields, std::string_view key) {
  const size_t at = fields.find(fmt::format("{}=", key));
  if (at == std::string_view::npos) return "";
  const std::string_view rest = fields.substr(at + key.size() + 1);
  const size_t end = rest.find_first_of(",[]");
  return rest.substr(0,
                     end != std::string_view::npos && rest[end] == '[' ? rest.find(']') + 1 : end);
}

absl::StatusOr<uint64_t> Number(std::string_view fields, std::string_view key, uint64_t most) {
  const std::string_view text = Field(fields, key);
  return text.empty() ? Invalid("{} is missing", key) : At(key, ParseUnsigned(text, 0, most));
}

class Lowering {
 public:
  Lowering(const TaskDump& dump, const std::optional<Collective>& claim, const Cluster& cluster)
      : dump_(dump),
        claim_(claim),
        over_ub_(cluster.chip() == Chip::k950),
        writer_(dump.ranks),
        notifies_used_(dump.ranks) {}

  absl::StatusOr<Schedule> Lower() && {
    Call call{.comm = writer_.AddWorld(), .algorithm = dump_.test};
    if (claim_) call.claim = std::make_shared<const Collective>(*claim_);
    if (!claim_) HCCLSIM_RETURN_IF_ERROR(SizeUserBuffers());
    std::vector<Task> begins;
    for (Rank rank = 0; rank < dump_.ranks; ++rank) {
      const UserBuffers user =
          claim_ ? writer_.AddUserBuffers(rank, *claim_, dump_.ranks, rank)
                 : UserBuffers{WholeBuffer(rank, "input"), WholeBuffer(rank, "output")};
      call.position = rank;
      call.input = user.input;
      call.output = user.output;
      buffers_[{rank, "input"}] = user.input.address;
      buffers_[{rank, "output"}] = user.output.address;
      writer_.Append(named_.StreamOf(rank, 0),
                     begins.emplace_back(writer_.CallTask(Kind::kCallBegin, call)), 0);
    }
    HCCLSIM_RETURN_IF_ERROR(
        ForEachTask([&](const Site& site, std::string_view kind, std::string_view fields) {
          return LowerTask(site, kind, fields);
        }));
    for (Rank rank = 0; rank < dump_.ranks; ++rank) {
      writer_.Append(named_.StreamOf(rank, 0),
                     {.kind = Kind::kCallEnd, .operand = begins[rank].operand}, 0);
    }
    return std::move(writer_).Finish();
  }

 private:
  struct Site {
    Rank rank = 0;
    uint32_t stream = 0;
    uint32_t line = 0;
  };

  template <typename Visit>
  absl::Status ForEachTask(Visit visit) {
    for (const TaskDump::StreamLines& stream : dump_.streams) {
      for (const auto& [line, text] : stream.tasks) {
        // "Kind[fields]" on the 910 family, "[Kind]:[fields]" on the 950.
        const std::string_view from_kind = text.substr(text.starts_with('[') ? 1 : 0);
        const bool whole =
            text.ends_with(']') && std::ranges::count(text, '[') == std::ranges::count(text, ']');
        const absl::Status status =
            whole ? visit(Site{stream.rank, stream.number, line},
                          from_kind.substr(0, from_kind.find_first_of("[]")), text)
                  : Invalid("this task is cut off");
        if (!status.ok()) return At(fmt::format("line {}", line), status);
      }
    }
    return absl::OkStatus();
  }

  // A call has to know its buffers when it begins, so they are measured first.
  absl::Status SizeUserBuffers() {
    return ForEachTask([&](const Site& site, std::string_view, std::string_view fields) {
      for (const std::string_view key : {"srcSlice", "dstSlice", "localSlice", "remoteSlice"}) {
        if (Field(fields, key).empty()) continue;
        HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, key == "remoteSlice" ? Peer(fields) : site.rank);
        HCCLSIM_RETURN_IF_ERROR(Slice(rank, fields, key).status());
      }
      return absl::OkStatus();
    });
  }

  Range WholeBuffer(Rank rank, const std::string& name) {
    const auto [entry, added] = buffers_.try_emplace({rank, name});
    if (added) entry->second = writer_.AddBuffer(rank, name, 0, false);
    return {entry->second, writer_.resources().BufferAt(entry->second).bytes};
  }

  absl::StatusOr<Range> Slice(Rank rank, std::string_view fields, std::string_view key) {
    static constexpr auto kTypes = std::to_array<std::string_view>(
        {"input", "output", "ccl", "input_ccl", "output_ccl", "scratch"});
    constexpr std::string_view kStart = "DataSlice[BufferType::";
    const std::string_view slice = Field(fields, key);
    if (!slice.starts_with(kStart)) {
      return Invalid("{} is {}; use {}TYPE, offset=N, size=N]", key,
                     slice.empty() ? "missing" : Quoted(slice), kStart);
    }
    HCCLSIM_ASSIGN_OR_RETURN(
        const size_t type,
        At(key, ParseChoice(slice.substr(kStart.size(), slice.find(',') - kStart.size()), kTypes)));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t offset,
                             At(key, Number(slice, "offset", kMaxBufferBytes - 1)));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bytes,
                             At(key, Number(slice, "size", kMaxBufferBytes - offset)));
    const Address base = WholeBuffer(rank, std::string(kTypes[type])).address;
    if (!writer_.resources().BufferAt(base).user) {
      writer_.GrowBuffer(BufferOf(base), offset + bytes);
    }
    return Range{base + offset, bytes};
  }

  absl::StatusOr<Rank> Peer(std::string_view fields) const {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t peer, Number(fields, "remoteRank", UINT32_MAX));
    if (peer >= dump_.ranks) {
      return Invalid("remoteRank is {}, but the dump ends with rank {}; it is cut off", peer,
                     dump_.ranks - 1);
    }
    return static_cast<Rank>(peer);
  }

  // The way to the task's peer. Each stream has its own queues, as the dump does not tell links
  // apart.
  absl::StatusOr<Queue> LinkOf(const Site& site, std::string_view fields) {
    HCCLSIM_ASSIGN_OR_RETURN(const Rank peer, Peer(fields));
    const std::string_view protocol = Field(fields, "prototyp");
    if (!protocol.ends_with("::SDMA") && !protocol.ends_with("::RDMA")) {
      return Invalid("the link is {}; use LinkProtoStub::SDMA or LinkProtoStub::RDMA",
                     Quoted(protocol));
    }
    const Transport transport = over_ub_                       ? Transport::kUb
                                : protocol.ends_with("::RDMA") ? Transport::kRdma
                                                               : Transport::kSdma;
    const auto number = static_cast<uint32_t>(
        queues_.try_emplace({site.rank, site.stream, peer, transport}, queues_.size())
            .first->second);
    return Queue{site.rank, number, peer, transport};
  }

  absl::StatusOr<NotifyId> NotifyOf(Rank sender, Rank receiver, std::string_view fields) {
    const std::string name = fmt::format("{} {} {}", Field(fields, "notifyType"),
                                         Field(fields, "topicId"), Field(fields, "notifyId"));
    if (name == "  ") return Invalid("notifyType, topicId or notifyId is missing");
    const auto [entry, added] = link_notifies_.try_emplace(
        {sender, receiver, name + std::string(Field(fields, "prototyp"))});
    if (added) {
      entry->second = writer_.AddNotify(receiver, kFirstOfLinks + notifies_used_[receiver]++);
    }
    return entry->second;
  }

  absl::StatusOr<Task> MoveTask(Kind kind, Range src, Range dst, Transport transport,
                                std::string_view fields) {
    if (src.bytes != dst.bytes) {
      return Invalid("the source has {} bytes and the destination {}; they must be equal",
                     src.bytes, dst.bytes);
    }
    const Move move{src.address, dst.address, src.bytes,
                    writer_.ChannelBetween(src.address, dst.address, transport)};
    if (!IsReduce(kind)) return writer_.MoveTask(kind, move);
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t type_code,
                             Number(fields, "dataType", static_cast<uint64_t>(DataType::kFp8e8m0)));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t op_code,
                             Number(fields, "reduceOp", static_cast<uint64_t>(ReduceOp::kMin)));
    const auto dtype = static_cast<DataType>(type_code);
    const auto op = static_cast<ReduceOp>(op_code);
    return kind == Kind::kLocalReduce ? writer_.LocalReduceTask(move, dst.address, dtype, op)
                                      : writer_.MoveTask(kind, move, dtype, op);
  }

  absl::StatusOr<Task> LocalTask(const Site& site, Kind kind, std::string_view fields) {
    if (!IsMove(kind)) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t topic, Number(fields, "topicId", kFirstOfLinks - 1));
      return ScheduleWriter::NotifyTask(kind, named_.NotifyOf(site.rank, topic));
    }
    HCCLSIM_ASSIGN_OR_RETURN(const Range src, Slice(site.rank, fields, "srcSlice"));
    HCCLSIM_ASSIGN_OR_RETURN(const Range dst, Slice(site.rank, fields, "dstSlice"));
    return MoveTask(kind, src, dst, Transport::kSdma, fields);
  }

  absl::StatusOr<Task> LinkTask(const Queue& link, Kind kind, std::string_view fields) {
    if (!IsMove(kind)) {
      HCCLSIM_ASSIGN_OR_RETURN(const NotifyId notify, kind == Kind::kWait
                                                          ? NotifyOf(link.peer, link.rank, fields)
                                                          : NotifyOf(link.rank, link.peer, fields));
      return ScheduleWriter::NotifyTask(kind, notify);
    }
    HCCLSIM_ASSIGN_OR_RETURN(const Range local, Slice(link.rank, fields, "localSlice"));
    HCCLSIM_ASSIGN_OR_RETURN(const Range remote, Slice(link.peer, fields, "remoteSlice"));
    const bool writes = kind == Kind::kWrite || kind == Kind::kWriteReduce;
    return MoveTask(kind, writes ? local : remote, writes ? remote : local, link.transport, fields);
  }

  absl::Status LowerTask(const Site& site, std::string_view name, std::string_view fields) {
    using enum Kind;
    static constexpr auto kNames = std::to_array<std::string_view>(
        {"LocalCopy", "LocalReduce", "LocalPostTo", "LocalWaitFrom", "Read", "Write", "ReadReduce",
         "WriteReduce", "Post", "Wait"});
    static constexpr std::array kKinds = {kLocalCopy, kLocalReduce, kLocalRecord, kWait,   kRead,
                                          kWrite,     kReadReduce,  kWriteReduce, kNotify, kWait};
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index, At("the kind of task", ParseChoice(name, kNames)));
    const Kind kind = kKinds[index];
    const StreamId stream = named_.StreamOf(site.rank, site.stream);
    if (kNames[index].starts_with("Local")) {
      HCCLSIM_ASSIGN_OR_RETURN(const Task task, LocalTask(site, kind, fields));
      writer_.Append(stream, task, site.line);
      return absl::OkStatus();
    }
    HCCLSIM_ASSIGN_OR_RETURN(const Queue link, LinkOf(site, fields));
    HCCLSIM_ASSIGN_OR_RETURN(const Task task, LinkTask(link, kind, fields));
    if (kind == kWait) {
      writer_.Append(stream, task, site.line);
    } else {
      // As in HCCL's checkers, a move is complete before the next task of its stream.
      AppendOverLink(writer_, named_, stream, link, {&task, 1}, /*complete=*/IsMove(kind),
                     site.line);
    }
    return absl::OkStatus();
  }

  const TaskDump& dump_;
  const std::optional<Collective>& claim_;
  const bool over_ub_;
  ScheduleWriter writer_;
  NamedResources named_{writer_};
  absl::flat_hash_map<std::pair<Rank, std::string>, Address> buffers_;
  absl::flat_hash_map<std::tuple<Rank, Rank, std::string>, NotifyId> link_notifies_;
  absl::flat_hash_map<std::tuple<Rank, uint32_t, Rank, Transport>, size_t> queues_;
  std::vector<uint32_t> notifies_used_;
};

}  // namespace

absl::StatusOr<Schedule> ScheduleOfDump(const TaskDump& dump,
                                        const std::optional<Collective>& claim,
                                        const Cluster& cluster) {
  HCCLSIM_RETURN_IF_ERROR(dump.damage);
  if (dump.tasks == 0) {
    return Invalid("line {}: the dump that starts here has no task; is it cut off?",
                   dump.first_line);
  }
  if (claim) HCCLSIM_RETURN_IF_ERROR(ValidateClaim(*claim, dump.ranks));
  return Lowering(dump, claim, cluster).Lower();
}

}  // namespace hcclsim
