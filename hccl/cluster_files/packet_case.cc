// An ns-3-UB case: topology.csv gives the links, transport_channel.csv the usable paths, and
// traffic.csv the writes and their order.
#include <algorithm>

#include "hccl/cluster_files/readers.h"
#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "tasks/schedule_writer.h"

namespace hcclsim {
namespace {

// Packet headers take the rest: a flow alone on a 400 Gbps link reaches 392 Gbps.
constexpr double kPayloadShare = 392.0 / 400;

using Cells = std::vector<std::string>;

class CaseReader {
 public:
  explicit CaseReader(std::string folder) : folder_(std::move(folder)) {}

  absl::StatusOr<PacketCase> Read() {
    HCCLSIM_RETURN_IF_ERROR(ForEachRow("node.csv", {"nodeId", "nodeType"}, &CaseReader::AddNodes));
    if (ranks_ == 0) return Invalid("{}/node.csv lists no DEVICE", folder_);
    description_.servers = {ServerOfSize(ranks_)};
    HCCLSIM_RETURN_IF_ERROR(ForEachRow(
        "topology.csv", {"nodeId1", "portId1", "nodeId2", "portId2", "bandwidth", "delay"},
        &CaseReader::AddLink));
    HCCLSIM_RETURN_IF_ERROR(ForEachRow("transport_channel.csv",
                                       {"nodeId1", "portId1", "nodeId2", "portId2"},
                                       &CaseReader::AddRoute));
    HCCLSIM_RETURN_IF_ERROR(ForEachRow("traffic.csv",
                                       {"sourceNodeId", "destNodeId", "dataSize(Byte)", "opType",
                                        "delay", "phaseId", "dependOnPhases"},
                                       &CaseReader::AddWrite));
    HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, At(folder_, Cluster::Create(description_)));
    HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(folder_ + "/traffic.csv", Build()));
    return PacketCase{std::move(cluster), std::move(schedule)};
  }

 private:
  struct Write {
    Rank from = 0;
    Rank to = 0;
    uint64_t bytes = 0;
    double delay_us = 0;
    std::vector<uint64_t> after_phases;
  };

  absl::Status ForEachRow(std::string_view file, const std::vector<std::string_view>& columns,
                          absl::Status (CaseReader::*add)(const Cells&)) {
    const std::string path = fmt::format("{}/{}", folder_, file);
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<CsvRow> rows,
                             At(path, ReadCsvColumns(text, columns)));
    for (const CsvRow& row : rows) {
      HCCLSIM_RETURN_IF_ERROR(
          At(fmt::format("{}: line {}", path, row.line), (this->*add)(row.cells)));
    }
    return absl::OkStatus();
  }

  absl::Status AddNodes(const Cells& cells) {
    if (SameName(cells[1], "SWITCH")) return absl::OkStatus();
    if (!SameName(cells[1], "DEVICE")) {
      return Invalid("nodeType is {}; use DEVICE or SWITCH", Quoted(cells[1]));
    }
    const size_t dots = cells[0].find("..");
    const std::string first = cells[0].substr(0, dots);
    HCCLSIM_RETURN_IF_ERROR(At("the first device", ParseUnsigned(first, ranks_, ranks_).status()));
    HCCLSIM_ASSIGN_OR_RETURN(
        const uint64_t last,
        ParseUnsigned(dots == std::string::npos ? first : cells[0].substr(dots + 2), ranks_,
                      kMaxRanks - 1));
    ranks_ = static_cast<Rank>(last + 1);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> NodeNamed(const std::string& id) const {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t node, ParseUnsigned(id));
    return fmt::format("{}{}", node < ranks_ ? "" : "switch", node);
  }

  absl::Status AddLink(const Cells& cells) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string a, NodeNamed(cells[0]));
    HCCLSIM_ASSIGN_OR_RETURN(const std::string b, NodeNamed(cells[2]));
    HCCLSIM_ASSIGN_OR_RETURN(const double rate, ParseRate(cells[4]));
    HCCLSIM_ASSIGN_OR_RETURN(const double delay_us, ParseMicroseconds(cells[5]));
    const bool direct = !a.starts_with("switch") && !b.starts_with("switch");
    const LinkKind kind = direct ? LinkKind::kUbMesh : LinkKind::kUbClos;
    description_.graph.push_back({a, b, kind, rate * kPayloadShare});
    description_.link(kind).latency_us =
        std::max(description_.link(kind).latency_us, delay_us * (direct ? 1 : 2));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t port_a, At("portId1", ParseUnsigned(cells[1])));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t port_b, At("portId2", ParseUnsigned(cells[3])));
    neighbours_[{a, port_a}] = b;
    neighbours_[{b, port_b}] = a;
    return absl::OkStatus();
  }

  absl::Status AddRoute(const Cells& cells) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string a, NodeNamed(cells[0]));
    HCCLSIM_ASSIGN_OR_RETURN(const std::string b, NodeNamed(cells[2]));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t port_a, At("portId1", ParseUnsigned(cells[1])));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t port_b, At("portId2", ParseUnsigned(cells[3])));
    const std::string after_a = neighbours_[{a, port_a}];
    const std::string before_b = neighbours_[{b, port_b}];
    if (after_a.empty() || before_b.empty()) {
      return Invalid("port {} of node {} or port {} of node {} is on no link of topology.csv",
                     Quoted(cells[1]), a, Quoted(cells[3]), b);
    }
    std::vector<std::string> route = {a, after_a, before_b, b};
    if (after_a == b) route = {a, b};
    route.erase(std::unique(route.begin(), route.end()), route.end());
    description_.routes.push_back(std::move(route));
    return absl::OkStatus();
  }

  absl::Status AddWrite(const Cells& cells) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t from,
                             At("sourceNodeId", ParseUnsigned(cells[0], 0, ranks_ - 1)));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t to,
                             At("destNodeId", ParseUnsigned(cells[1], 0, ranks_ - 1)));
    if (from == to) return Invalid("both nodes are {}; they must differ", from);
    Write write{static_cast<Rank>(from), static_cast<Rank>(to)};
    HCCLSIM_ASSIGN_OR_RETURN(write.bytes, At("dataSize", ParseBytes(cells[2])));
    if (write.bytes > UINT32_MAX) {
      return Invalid("dataSize is {}; use less than 4 GiB", Quoted(cells[2]));
    }
    if (!SameName(cells[3], "URMA_WRITE")) {
      return Invalid("opType is {}; use URMA_WRITE", Quoted(cells[3]));
    }
    HCCLSIM_ASSIGN_OR_RETURN(write.delay_us, At("delay", ParseMicroseconds(cells[4])));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t phase, At("phaseId", ParseUnsigned(cells[5])));
    for (const std::string_view after : Split(cells[6], " ")) {
      if (after.empty()) continue;
      HCCLSIM_ASSIGN_OR_RETURN(write.after_phases.emplace_back(),
                               At("dependOnPhases", ParseUnsigned(after)));
    }
    phases_[phase].push_back(static_cast<EventId>(writes_.size()));
    writes_.push_back(std::move(write));
    return absl::OkStatus();
  }

  // A write waits for each write of the phases that it depends on, which can be the square of all.
  absl::Status CheckDependencies() const {
    constexpr uint64_t kMostWaits = 400'000'000;
    uint64_t waits = 0;
    for (const Write& write : writes_) {
      for (const uint64_t phase : write.after_phases) {
        if (!phases_.contains(phase)) {
          return Invalid("a write depends on phase {}, which no row has", phase);
        }
        waits += phases_.at(phase).size();
      }
    }
    if (waits <= kMostWaits) return absl::OkStatus();
    return Invalid("the dependencies are {} tasks ({}), over the limit of {}; use smaller phases",
                   waits, BytesText(waits * sizeof(Task)), kMostWaits);
  }

  // Each write has a stream, a queue and an event of its own, which it records when it is complete.
  absl::StatusOr<Schedule> Build() const {
    HCCLSIM_RETURN_IF_ERROR(CheckDependencies());
    ScheduleWriter writer(ranks_);
    const CommId world = writer.AddWorld();
    std::vector<uint64_t> sent(ranks_);
    std::vector<uint64_t> received(ranks_);
    for (const Write& write : writes_) {
      sent[write.from] = std::max(sent[write.from], write.bytes);
      received[write.to] += write.bytes;
      writer.AddEvent();
    }
    std::vector<Call> calls;
    std::vector<Address> landing;
    std::vector<EventId> begun;
    for (Rank rank = 0; rank < ranks_; ++rank) {
      if (received[rank] > kMaxBufferBytes) {
        return Invalid("node {} receives {} bytes; the most is 2 TiB", rank, received[rank]);
      }
      calls.push_back({world,
                       rank,
                       {writer.AddBuffer(rank, "input", sent[rank], true), sent[rank]},
                       {writer.AddBuffer(rank, "output", 0, true), 0}});
      landing.push_back(writer.AddBuffer(rank, "ccl", received[rank], false));
      begun.push_back(writer.AddEvent());
      const StreamId main = writer.AddStream(rank, 0, StreamRole::kUser);
      writer.Append(main, writer.CallTask(Kind::kCallBegin, calls.back()));
      writer.Append(main, ScheduleWriter::EventTask(Kind::kEventRecord, begun.back()));
    }
    std::vector<uint32_t> streams(ranks_);
    for (EventId id = 0; id < writes_.size(); ++id) {
      const Write& write = writes_[id];
      const uint32_t number = ++streams[write.from];
      const StreamId stream = writer.AddStream(write.from, number, StreamRole::kUser);
      writer.Append(stream, ScheduleWriter::EventTask(Kind::kEventWait, begun[write.from]));
      for (const uint64_t phase : write.after_phases) {
        for (const EventId event : phases_.at(phase)) {
          writer.Append(stream, ScheduleWriter::EventTask(Kind::kEventWait, event));
        }
      }
      if (write.delay_us > 0) {
        writer.Append(stream,
                      writer.ActivityTask(
                          Kind::kCompute,
                          {"delay", static_cast<Picoseconds>(write.delay_us * kMicrosecond)}));
      }
      const Address src = calls[write.from].input.address;
      const Task request = writer.MoveTask(
          Kind::kWrite, {src, landing[write.to], write.bytes,
                         writer.ChannelBetween(src, landing[write.to], Transport::kUb)});
      landing[write.to] += write.bytes;
      writer.Append(stream, writer.DoorbellTask(
                                Kind::kUbSend,
                                writer.AddQueue({write.from, number, write.to, Transport::kUb}),
                                {&request, 1}, true));
      writer.Append(stream, ScheduleWriter::EventTask(Kind::kEventRecord, id));
      writer.Append(write.from, ScheduleWriter::EventTask(Kind::kEventWait, id));
    }
    for (Rank rank = 0; rank < ranks_; ++rank) {
      writer.Append(rank, writer.CallTask(Kind::kCallEnd, calls[rank]));
    }
    return std::move(writer).Finish();
  }

  std::string folder_;
  Rank ranks_ = 0;
  ClusterDescription description_{
      .chip = Chip::k950};  // The packet simulator has no overheads or limits.
  std::map<std::pair<std::string, uint64_t>, std::string> neighbours_;  // by node and port
  std::vector<Write> writes_;
  std::map<uint64_t, std::vector<EventId>> phases_;
};

}  // namespace

absl::StatusOr<PacketCase> LoadPacketCase(const std::string& folder) {
  return CaseReader(folder).Read();
}

}  // namespace hcclsim
