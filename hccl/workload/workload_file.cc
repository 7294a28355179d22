// The workload file: a header line, then one line for each call.
#include <algorithm>
#include <cmath>

#include "hccl/text/json_files.h"
#include "hccl/text/reduction.h"
#include "hccl/workload/workload.h"

namespace hcclsim {
namespace {

using Keys = std::vector<std::string_view>;

constexpr uint64_t kMostRepeats = 1'000'000;

absl::StatusOr<Picoseconds> ReadMicroseconds(const Json& value) {
  constexpr double kHour = 3.6e9;
  const absl::StatusOr<double> time = value.Real();
  if (!time.ok() || *time < 0 || *time > kHour) {
    return value.Refuse("microseconds, from 0 to 3600000000");
  }
  return std::llround(*time * kMicrosecond);
}

// A missing list is empty. Rows of a matrix are joined.
template <typename Number>
absl::StatusOr<std::vector<Number>> ReadNumbers(const Json& value, bool matrix = false) {
  std::vector<Number> numbers;
  if (!value.present()) return numbers;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> items, value.Items());
  for (const Json& item : items) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> row,
                             matrix&& item.is_array() ? item.Items() : std::vector{item});
    if (item.is_array() && row.size() != items.size()) {
      return item.Refuse(fmt::format("a row of {} numbers", items.size()));
    }
    for (const Json& cell : row) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number,
                               cell.Unsigned(0, std::numeric_limits<Number>::max()));
      numbers.push_back(static_cast<Number>(number));
    }
  }
  return numbers;
}

template <typename Value>
absl::Status ReadOptional(const Json& value, Value& target) {
  if (!value.present()) return absl::OkStatus();
  if constexpr (std::is_enum_v<Value>) {
    HCCLSIM_ASSIGN_OR_RETURN(target, value.As<Value>());
  } else if constexpr (std::is_same_v<Value, bool>) {
    HCCLSIM_ASSIGN_OR_RETURN(target, value.Bool());
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number,
                             value.Unsigned(0, std::numeric_limits<Value>::max()));
    target = static_cast<Value>(number);
  }
  return absl::OkStatus();
}

// A value that goes by two names.
absl::StatusOr<Json> Either(const Json& one, const Json& other) {
  if (one.present() && other.present()) {
    return Invalid("{} and {} mean the same here; keep one", one.Path(), other.Path());
  }
  return one.present() ? one : other;
}

// The keys that mean something on a line whose "call" is `name`.
Keys KeysOfCall(std::string_view name) {
  Keys keys = {"call", "comm", "ranks", "stream", "name", "launch_us"};
  const auto add = [&](const Keys& more) { keys.insert(keys.end(), more.begin(), more.end()); };
  if (SameName(name, "compute") || SameName(name, "host")) add({"time_us"});
  if (SameName(name, "wait")) add({"for"});
  const auto named = [&](OpType op) { return SameName(name, NameOf(op)); };
  const auto found = std::ranges::find_if(AllOperators(), named);
  if (found == AllOperators().end()) return keys;
  const OpType op = *found;
  add({"dtype"});
  if (IsPointToPoint(op)) {
    add(op == OpType::kBatchSendRecv ? Keys{"items"} : Keys{"peer", "count"});
    return keys;
  }
  add({"algo", "in_place", HasBlockCounts(op) || HasMatrix(op) ? "counts" : "count"});
  if (Reduces(op)) add({"reduce"});
  if (HasRoot(op)) add({"root"});
  if (HasBlockCounts(op) || op == OpType::kAllToAllV) add({"displs"});
  if (op == OpType::kAllToAllVC) add({"send_counts"});
  if (op == OpType::kReduceScatterV || op == OpType::kAllToAllV) {
    add({"send_counts", "send_displs"});
  }
  if (op == OpType::kAllGatherV || op == OpType::kAllToAllV) add({"recv_counts", "recv_displs"});
  return keys;
}

class WorkloadReader {
 public:
  explicit WorkloadReader(KeyChecker& keys) : keys_(keys) {}

  absl::StatusOr<Workload> ReadHeader(const Json& header) {
    const Keys known = {"format", "version",   "ranks",        "comms",
                        "name",   "launch_us", "bucket_bytes", "repeat"};
    HCCLSIM_RETURN_IF_ERROR(keys_.Check(header, known, known, "the header"));
    if (!SameName(header["format"].Text(), "hccl-workload")) {
      return header["format"].Refuse("\"hccl-workload\"");
    }
    HCCLSIM_RETURN_IF_ERROR(header["version"].Unsigned(1, 1).status());
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ranks, header["ranks"].Unsigned(1, kMaxRanks));
    HCCLSIM_ASSIGN_OR_RETURN(Workload workload, Workload::Create(static_cast<Rank>(ranks)));
    Workload::Settings& settings = workload.settings();
    if (header["name"].present()) settings.name = header["name"].Text();
    HCCLSIM_ASSIGN_OR_RETURN(
        settings.launch, header["launch_us"].present() ? ReadMicroseconds(header["launch_us"]) : 0);
    HCCLSIM_ASSIGN_OR_RETURN(settings.bucket_bytes,
                             header["bucket_bytes"].present()
                                 ? ReadByteSize(header["bucket_bytes"], kMaxBufferBytes)
                                 : 0);
    HCCLSIM_ASSIGN_OR_RETURN(settings.repeat, header["repeat"].present()
                                                  ? header["repeat"].Unsigned(1, kMostRepeats)
                                                  : 1);
    if (!header["comms"].present()) return workload;
    HCCLSIM_ASSIGN_OR_RETURN(const auto comms, header["comms"].Members());
    for (const auto& [name, value] : comms) {
      HCCLSIM_ASSIGN_OR_RETURN(std::vector<Rank> members, ReadNumbers<Rank>(value));
      HCCLSIM_RETURN_IF_ERROR(workload.AddComm(std::string(name), std::move(members)).status());
    }
    return workload;
  }

  absl::Status ReadEntry(const Json& line, uint32_t number, Workload& workload) {
    static constexpr std::array<std::string_view, 22> kKeys = {
        "call",        "comm",   "ranks",    "stream",      "name",        "launch_us",
        "time_us",     "for",    "count",    "dtype",       "reduce",      "root",
        "peer",        "counts", "displs",   "send_counts", "send_displs", "recv_counts",
        "recv_displs", "items",  "in_place", "algo"};
    const std::string call = Lowered(line["call"].Text());
    HCCLSIM_RETURN_IF_ERROR(keys_.Check(line, kKeys, KeysOfCall(call), call));
    Placement placement = {.name = line["name"].Text(), .line = number};
    HCCLSIM_ASSIGN_OR_RETURN(placement.comm,
                             line["comm"].present() ? workload.FindComm(line["comm"].Text()) : 0);
    HCCLSIM_ASSIGN_OR_RETURN(placement.ranks, ReadNumbers<Rank>(line["ranks"]));
    if (line["ranks"].present() && placement.ranks.empty()) {
      return line["ranks"].Refuse("at least one rank, or leave it out for all");
    }
    HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["stream"], placement.stream));
    if (line["launch_us"].present()) {
      HCCLSIM_ASSIGN_OR_RETURN(placement.launch, ReadMicroseconds(line["launch_us"]));
    }
    if (line["algo"].present()) {
      HCCLSIM_ASSIGN_OR_RETURN(placement.algorithm, line["algo"].String());
      if (placement.algorithm.empty())
        return line["algo"].Refuse("an algorithm, as --algo takes it");
    }
    HCCLSIM_ASSIGN_OR_RETURN(Workload::Action action, ReadAction(line));
    return workload.Add(std::move(action), std::move(placement));
  }

 private:
  absl::StatusOr<Workload::Action> ReadAction(const Json& line) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, line["call"].String());
    if (SameName(name, "step") || SameName(name, "mark")) return Mark{SameName(name, "step")};
    if (SameName(name, "compute") || SameName(name, "host")) {
      HCCLSIM_ASSIGN_OR_RETURN(const Picoseconds time, ReadMicroseconds(line["time_us"]));
      return Compute{time, SameName(name, "host")};
    }
    if (SameName(name, "wait")) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t stream,
                               line["for"].Unsigned(0, Workload::kMostStreams - 1));
      return StreamWait{static_cast<uint32_t>(stream)};
    }
    const absl::StatusOr<OpType> op = ParseOperator(name);
    if (!op.ok()) {
      return Invalid("call: {}, compute, host, wait, mark, step", MessageOf(op.status()));
    }
    return ReadCall(line, *op);
  }

  static absl::StatusOr<PeerTransfer> ReadTransfer(const Json& object, bool receives,
                                                   DataType dtype) {
    PeerTransfer transfer = {.receives = receives, .dtype = dtype};
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t peer, object["peer"].Unsigned(0, kMaxRanks - 1));
    transfer.peer = static_cast<Rank>(peer);
    HCCLSIM_ASSIGN_OR_RETURN(transfer.count, object["count"].Unsigned());
    HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["dtype"], transfer.dtype));
    return transfer;
  }

  absl::Status ReadItems(const Json& list, RankCall& call) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> items, list.Items());
    const Keys known = {"call", "peer", "count", "dtype"};
    for (const Json& item : items) {
      HCCLSIM_RETURN_IF_ERROR(keys_.Check(item, known, known, "an item"));
      const std::string name = item["call"].Text();
      if (!SameName(name, "send") && !SameName(name, "recv")) {
        return item["call"].Refuse("send or recv");
      }
      HCCLSIM_ASSIGN_OR_RETURN(call.transfers.emplace_back(),
                               ReadTransfer(item, SameName(name, "recv"), call.dtype));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<RankCall> ReadCall(const Json& line, OpType op) {
    RankCall call = {.op = op};
    HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["dtype"], call.dtype));
    HCCLSIM_RETURN_IF_ERROR(ReadReduction(line["reduce"], call.reduce));
    HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["in_place"], call.in_place));
    if (HasRoot(op)) HCCLSIM_RETURN_IF_ERROR(ReadOptional(line["root"], call.root));
    if (op == OpType::kBatchSendRecv) {
      HCCLSIM_RETURN_IF_ERROR(ReadItems(line["items"], call));
    } else if (IsPointToPoint(op)) {
      HCCLSIM_ASSIGN_OR_RETURN(call.transfers.emplace_back(),
                               ReadTransfer(line, op == OpType::kRecv, call.dtype));
    } else if (!HasBlockCounts(op) && !HasMatrix(op)) {
      HCCLSIM_ASSIGN_OR_RETURN(call.count, line["count"].Unsigned());
    } else {
      // The names of HCCL's own arguments work too.
      const bool gathers = op == OpType::kAllGatherV;
      HCCLSIM_ASSIGN_OR_RETURN(
          const Json counts, Either(line["counts"], line[gathers ? "recv_counts" : "send_counts"]));
      HCCLSIM_ASSIGN_OR_RETURN(
          const Json displs, Either(line["displs"], line[gathers ? "recv_displs" : "send_displs"]));
      if (!counts.present()) {
        return line[op == OpType::kAllToAllV ? "send_counts" : "counts"].Refuse(
            "a list of element counts");
      }
      HCCLSIM_ASSIGN_OR_RETURN(call.counts,
                               ReadNumbers<uint64_t>(counts, /*matrix=*/op == OpType::kAllToAllVC));
      if (op == OpType::kAllToAllVC) return call;
      HCCLSIM_ASSIGN_OR_RETURN(call.displs, ReadNumbers<uint64_t>(displs));
      if (op != OpType::kAllToAllV) return call;
      HCCLSIM_ASSIGN_OR_RETURN(call.recv_counts, ReadNumbers<uint64_t>(line["recv_counts"]));
      HCCLSIM_ASSIGN_OR_RETURN(call.recv_displs, ReadNumbers<uint64_t>(line["recv_displs"]));
    }
    return call;
  }

  KeyChecker& keys_;
};

}  // namespace

bool IsWorkloadFile(std::string_view text) {
  JsonLines lines(text);
  if (!lines.Next() || !lines.text().starts_with('{')) return false;
  const absl::StatusOr<Json> header = lines.Parse();
  return header.ok() && SameName((*header)["format"].Text(), "hccl-workload");
}

absl::StatusOr<Workload> ReadWorkloadFile(std::string_view text,
                                          std::vector<std::string>& warnings) {
  KeyChecker keys(warnings);
  WorkloadReader reader(keys);
  std::optional<Workload> workload;
  const auto read = [&](JsonLines& lines) -> absl::Status {
    HCCLSIM_ASSIGN_OR_RETURN(const Json line, lines.Parse());
    keys.StartLine(lines.number());
    if (workload) return reader.ReadEntry(line, lines.number(), *workload);
    HCCLSIM_ASSIGN_OR_RETURN(workload, reader.ReadHeader(line));
    return absl::OkStatus();
  };
  for (JsonLines lines(text); lines.Next();) {
    if (const absl::Status status = read(lines); !status.ok()) {
      return At(fmt::format("line {}", lines.number()), status);
    }
  }
  if (!workload || workload->entries().empty()) {
    return Invalid(
        "the workload has no calls; give a header line, and then one line for each call");
  }
  return *std::move(workload);
}

}  // namespace hcclsim
