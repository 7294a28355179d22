// Reads a schedule file: its first line and its definitions.
#include "hccl/formats/collective_json.h"
#include "hccl/formats/schedule_file.h"
#include "hccl/formats/schedule_reader.h"
#include "hccl/text/reduction.h"

namespace hcclsim {
namespace internal {
namespace {

constexpr auto kHeaderKeys = std::to_array<std::string_view>(
    {"format",    "version",     "ranks",     "op",          "count",         "dtype",
     "reduce",    "root",        "in_place",  "zero_copy",   "deterministic", "counts",
     "displs",    "recv_displs", "ccl_bytes", "input_bytes", "output_bytes",  "tasks",
     "algorithm", "mode",        "explicit",  "pair_counts", "cluster"});
constexpr auto kDefinitionKeys = std::to_array<std::string_view>(
    {"define", "rank",        "name",       "bytes",     "user",          "alias",
     "stream", "id",          "ranks",      "op",        "count",         "dtype",
     "reduce", "root",        "in_place",   "zero_copy", "deterministic", "counts",
     "displs", "recv_displs", "pair_counts"});

using Keys = std::vector<std::string_view>;

Keys WithClaimKeys(Keys keys) {
  keys.insert(keys.end(), {"op", "count", "dtype", "reduce", "root", "in_place", "zero_copy",
                           "deterministic", "counts", "displs", "recv_displs", "pair_counts"});
  return keys;
}

absl::Status CheckHeaderKeys(const Json& header, KeyChecker& checker) {
  Keys keys = {"format", "version", "ranks", "tasks", "mode", "explicit", "cluster"};
  if (header["explicit"].Bool().value_or(false)) {
    keys.insert(keys.end(), {"dtype", "reduce"});
    return checker.Check(header, kHeaderKeys, keys, "the first line of an explicit file");
  }
  keys.insert(keys.end(), {"algorithm", "ccl_bytes"});
  if (!SameName(header["op"].Text(), "none")) {
    return checker.Check(header, kHeaderKeys, WithClaimKeys(keys), "a first line with an operator");
  }
  keys.insert(keys.end(),
              {"op", "input_bytes", "output_bytes", "dtype", "reduce", "in_place", "zero_copy"});
  return checker.Check(header, kHeaderKeys, keys, "a first line with no operator");
}

Keys KeysOfDefinition(std::string_view what) {
  if (SameName(what, "buffer")) return {"define", "rank", "name", "bytes", "user", "alias"};
  if (SameName(what, "comm")) return {"define", "name", "ranks"};
  if (SameName(what, "claim")) return WithClaimKeys({"define", "id", "ranks"});
  return {"define", "rank", "stream"};
}

absl::StatusOr<uint64_t> ReadBufferBytes(const Json& value) {
  return value.present() ? ReadByteSize(value, kMaxBufferBytes) : 0;
}

}  // namespace

absl::Status ScheduleReader::ReadHeader(const Json& header) {
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(header["dtype"], dtype_));
  HCCLSIM_RETURN_IF_ERROR(ReadReduction(header["reduce"], reduce_));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(header["mode"], mode_));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(header["explicit"], explicit_));
  writer_.SetMode(mode_);
  if (!explicit_) return BeginTheOnlyCall(header);
  if (header["op"].present()) {
    return header["op"].Refuse("a claim line instead, as this file is explicit");
  }
  return absl::OkStatus();
}

absl::Status ScheduleReader::BeginTheOnlyCall(const Json& header) {
  Call call{.comm = writer_.AddWorld(), .algorithm = header["algorithm"].Text()};
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ccl_bytes, ReadBufferBytes(header["ccl_bytes"]));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t input_bytes, ReadBufferBytes(header["input_bytes"]));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t output_bytes, ReadBufferBytes(header["output_bytes"]));
  bool in_place = false;
  bool zero_copy = false;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(header["in_place"], in_place));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(header["zero_copy"], zero_copy));
  if (!SameName(header["op"].Text(), "none")) {
    HCCLSIM_ASSIGN_OR_RETURN(Collective claim, ReadCollective(header, ranks_));
    call.claim = std::make_shared<const Collective>(std::move(claim));
  }
  open_calls_.resize(ranks_);
  for (Rank rank = 0; rank < ranks_; ++rank) {
    call.position = rank;
    if (call.claim != nullptr) {
      const UserBuffers user = writer_.AddUserBuffers(rank, *call.claim, ranks_, rank);
      call.input = user.input;
      call.output = user.output;
    } else {
      call.input = {writer_.AddBuffer(rank, "input", input_bytes, !zero_copy), input_bytes};
      call.output = {in_place ? writer_.AddAlias("output", call.input.address, output_bytes)
                              : writer_.AddBuffer(rank, "output", output_bytes, !zero_copy),
                     output_bytes};
    }
    buffers_[{rank, "input"}] = call.input.address;
    buffers_[{rank, "output"}] = call.output.address;
    buffers_[{rank, "ccl"}] = writer_.AddBuffer(rank, "ccl", ccl_bytes, false);
    const Task begin = writer_.CallTask(Kind::kCallBegin, call);
    writer_.Append(named_.StreamOf(rank, 0), begin, 0);
    open_calls_[rank].push_back({begin});
  }
  return absl::OkStatus();
}

absl::StatusOr<Rank> ScheduleReader::ReadRank(const Json& value) const {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rank, value.Unsigned(0, ranks_ - 1));
  return static_cast<Rank>(rank);
}

absl::StatusOr<StreamId> ScheduleReader::ReadStream(const Json& line, StreamRole role) {
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, ReadRank(line["rank"]));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, line["stream"].Unsigned(0, UINT32_MAX));
  return named_.StreamOf(rank, static_cast<uint32_t>(number), role);
}

absl::Status ScheduleReader::ReadDefinition(const Json& line) {
  const std::string what = line["define"].Text();
  HCCLSIM_RETURN_IF_ERROR(
      keys_.Check(line, kDefinitionKeys, KeysOfDefinition(what), "this definition"));
  if (SameName(what, "buffer")) return DefineBuffer(line);
  if (SameName(what, "comm")) return DefineComm(line);
  if (SameName(what, "claim")) return DefineClaim(line);
  const bool is_host = SameName(what, "host");
  if (!is_host && !SameName(what, "worker"))
    return line["define"].Refuse("buffer, comm, claim, host or worker");
  const StreamRole role = is_host ? StreamRole::kHost : StreamRole::kForked;
  HCCLSIM_ASSIGN_OR_RETURN(const StreamId id, ReadStream(line, role));
  const Stream& stream = resources().streams[id];
  if (stream.role == role && (is_host || stream.number != 0)) return absl::OkStatus();
  return line["stream"].Refuse(is_host ? "a number that no device stream of this rank has"
                                       : "a number above 0 that no earlier line gives this rank");
}

absl::Status ScheduleReader::DefineBuffer(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, ReadRank(line["rank"]));
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, line["name"].String());
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bytes, ReadByteSize(line["bytes"], kMaxBufferBytes));
  bool user = false;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["user"], user));
  if (resources().buffers.size() >= kMaxBuffers) {
    return Invalid("a schedule holds at most {} buffers", kMaxBuffers);
  }
  const std::pair key(rank, std::string(name));
  if (buffers_.contains(key)) {
    return line["name"].Refuse("a name that no other buffer of this rank has");
  }
  if (!line["alias"].present()) {
    buffers_[key] = writer_.AddBuffer(rank, key.second, bytes, user);
    return absl::OkStatus();
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Range place, ReadOwnRange(line["alias"], line["bytes"], rank));
  if (OffsetOf(place.address) + bytes > resources().BufferAt(place.address).bytes) {
    return line["alias"].Refuse(fmt::format("a place with {} bytes of its buffer after it", bytes));
  }
  buffers_[key] = writer_.AddAlias(key.second, place.address, bytes);
  return absl::OkStatus();
}

absl::Status ScheduleReader::DefineComm(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, line["name"].String());
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> members, line["ranks"].Items());
  Communicator communicator{.name = std::string(name)};
  if (comms_.contains(communicator.name)) {
    return line["name"].Refuse("a name that no other communicator has");
  }
  Comm& comm = comms_[communicator.name];
  for (const Json& member : members) {
    HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, ReadRank(member));
    if (!comm.positions.try_emplace(rank, communicator.members.size()).second) {
      return member.Refuse("each rank once");
    }
    communicator.members.push_back(rank);
  }
  comm.id = writer_.AddComm(std::move(communicator));
  return absl::OkStatus();
}

absl::Status ScheduleReader::DefineClaim(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t id, line["id"].Unsigned());
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ranks, line["ranks"].Unsigned(1, ranks_));
  if (claims_.contains(id)) return line["id"].Refuse("a number that no other claim has");
  HCCLSIM_ASSIGN_OR_RETURN(Collective claim, ReadCollective(line, static_cast<Rank>(ranks)));
  claims_[id] = {static_cast<Rank>(ranks), std::make_shared<const Collective>(std::move(claim))};
  return absl::OkStatus();
}

absl::StatusOr<Schedule> ScheduleReader::Finish() && {
  writer_.SetMode(mode_);
  for (StreamId stream = 0; stream < open_calls_.size(); ++stream) {
    if (open_calls_[stream].empty()) continue;
    const OpenCall& open = open_calls_[stream].back();
    if (explicit_) {
      return Invalid("line {}: this call_begin has no call_end; is the file cut off?", open.line);
    }
    writer_.Append(stream, {.kind = Kind::kCallEnd, .operand = open.begin.operand}, 0);
  }
  return std::move(writer_).Finish();
}

}  // namespace internal

absl::StatusOr<Schedule> ReadScheduleFile(std::string_view text, std::vector<std::string>& warnings,
                                          ProgressMeter* progress) {
  if (progress != nullptr) progress->StartPhase("reading", text.size());
  KeyChecker keys(warnings);
  std::optional<internal::ScheduleReader> reader;
  std::optional<uint64_t> promised_lines;
  uint64_t lines_read = 0;
  JsonLines lines(text);
  const auto read_header = [&](const Json& header) -> absl::Status {
    if (!SameName(header["format"].Text(), "hccl-schedule")) {
      return header["format"].Refuse("\"hccl-schedule\" on the first line");
    }
    HCCLSIM_RETURN_IF_ERROR(header["version"].Unsigned(1, 1).status());
    HCCLSIM_RETURN_IF_ERROR(internal::CheckHeaderKeys(header, keys));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ranks, header["ranks"].Unsigned(1, kMaxRanks));
    if (header["tasks"].present()) {
      HCCLSIM_ASSIGN_OR_RETURN(promised_lines, header["tasks"].Unsigned());
    }
    return reader.emplace(static_cast<Rank>(ranks), keys).ReadHeader(header);
  };
  const auto read_line = [&]() -> absl::Status {
    HCCLSIM_ASSIGN_OR_RETURN(const Json line, lines.Parse());
    if (!reader) return read_header(line);
    ++lines_read;
    if (line["task"].present()) return reader->ReadTask(line, lines.number());
    if (line["format"].present()) {
      return Invalid("a second schedule starts here; keep one in a file");
    }
    if (line["define"].present()) return reader->ReadDefinition(line);
    std::vector<std::string> others;
    HCCLSIM_RETURN_IF_ERROR(
        line.CheckKeys(std::to_array<std::string_view>({"task", "define"}), others));
    return Invalid("there is neither task nor define; give one");
  };
  uint32_t last_line = 0;
  while (lines.Next()) {
    last_line = lines.number();
    keys.StartLine(last_line);
    if (progress != nullptr) progress->Advance(lines.text().size() + 1);
    if (const absl::Status status = read_line(); !status.ok()) {
      return At(fmt::format("line {}", last_line), status);
    }
  }
  if (!reader) {
    return Invalid(
        "line 1: the file is empty; a schedule starts with a line whose format is "
        "\"hccl-schedule\"");
  }
  if (promised_lines && *promised_lines != lines_read) {
    return Invalid("line {}: the first line says that {} lines follow it, but {} do; {}", last_line,
                   *promised_lines, lines_read,
                   lines_read < *promised_lines
                       ? "the file is cut off, or \"tasks\" needs correcting after an edit"
                       : "correct or remove \"tasks\"");
  }
  return std::move(*reader).Finish();
}

absl::StatusOr<std::string> ClusterOfScheduleFile(std::string_view text) {
  JsonLines lines(text);
  if (!lines.Next()) return "";
  HCCLSIM_ASSIGN_OR_RETURN(const Json header, lines.Parse());
  if (!header["cluster"].present()) return "";
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view cluster, header["cluster"].String());
  return std::string(cluster);
}

absl::StatusOr<Schedule> LoadScheduleFile(const std::string& path,
                                          std::vector<std::string>& warnings) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(path, ReadScheduleFile(text, warnings)));
  schedule.resources.sources = {{path}};
  return schedule;
}

}  // namespace hcclsim
