// communication.json and communication_matrix.json. Sizes are in 10^6 bytes and times in ms.
#include <algorithm>
#include <map>

#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

std::string Mega(uint64_t number) { return Short(static_cast<double>(number) / 1e6, 6); }
std::string Millis(Nanoseconds time) { return Mega(static_cast<uint64_t>(time)); }
template <typename A, typename B>
std::string Quotient(A dividend, B divisor) {
  return divisor == 0 ? "0"
                      : Short(static_cast<double>(dividend) / static_cast<double>(divisor), 4);
}

// Appends "key":value to the members of an object.
void Add(std::string& members, std::string_view key, std::string_view value) {
  members += fmt::format("{}\"{}\":{}", members.empty() ? "" : ",", key, value);
}

struct Traffic {
  uint64_t bytes = 0;
  Nanoseconds time = 0;
  uint64_t transfers = 0;

  void operator+=(const Traffic& other) {
    bytes += other.bytes;
    time += other.time;
    transfers += other.transfers;
  }
  double rate() const {
    return time == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(time);
  }
  std::string Members() const {
    return fmt::format(R"json("Transit Size(MB)":{},"Transit Time(ms)":{})json", Mega(bytes),
                       Millis(time));
  }
  std::string MembersWithRate() const {
    return fmt::format(R"json({},"Bandwidth(GB/s)":{})json", Members(), Quotient(bytes, time));
  }
};

Traffic TrafficOf(const TaskRecord& task) { return {task.bytes, task.time.length(), 1}; }
bool IsTransfer(const TaskRecord& task) { return IsMove(task.kind) && task.peer != task.rank; }

std::string_view MatrixType(const TaskRecord& task) {
  const std::string_view link = LinkName(task);
  if (link == "ON_CHIP") return "LOCAL";
  return link == "ROCE" ? "RDMA" : link == "HCCS_SW" ? "HCCS" : link;
}

// "SDMA" sums every link but RDMA, and its own distribution is of the links that have no key.
constexpr std::array<std::string_view, 5> kLinkKeys = {"RDMA", "HCCS", "PCIE", "SDMA", "SIO"};
constexpr size_t kRdma = 0;
constexpr size_t kSdma = 3;

struct OpInfo {
  Nanoseconds elapse = 0;
  Nanoseconds transit = 0;
  Nanoseconds wait = 0;
  Nanoseconds synchronization = 0;
  std::array<Traffic, kLinkKeys.size()> links;
  std::array<std::map<uint64_t, Traffic>, kLinkKeys.size()> sizes;

  void operator+=(const OpInfo& other) {
    elapse += other.elapse;
    transit += other.transit;
    wait += other.wait;
    synchronization += other.synchronization;
    for (size_t link = 0; link < links.size(); ++link) {
      links[link] += other.links[link];
      for (const auto& [size, traffic] : other.sizes[link]) sizes[link][size] += traffic;
    }
  }
};

// Times cover the call's own stream and the requests that it rang. A wait that runs beside such a
// request counts as transit only, so the parts never exceed the whole.
OpInfo InfoOf(const CallRecord& call, std::span<const TaskRecord* const> tasks) {
  OpInfo info = {.elapse = call.time.length()};
  Intervals transits;
  Intervals waits;
  for (const TaskRecord* task : tasks) {
    if (task->stream == call.stream && IsWait(task->kind)) waits.push_back(task->time);
    if (!IsTransfer(*task)) continue;
    if (task->stream == call.stream) transits.push_back(task->time);
    const auto key = std::ranges::find(kLinkKeys, MatrixType(*task));
    const size_t link =
        key == kLinkKeys.end() ? kSdma : static_cast<size_t>(key - kLinkKeys.begin());
    info.links[link] += TrafficOf(*task);
    info.sizes[link][task->bytes] += TrafficOf(*task);
    if (link != kRdma && link != kSdma) info.links[kSdma] += TrafficOf(*task);
  }
  transits = Union(std::move(transits));
  waits = Minus(Union(std::move(waits)), transits);
  info.transit = LengthWithin(transits, call.time);
  info.wait = LengthWithin(waits, call.time);
  info.synchronization =
      LengthWithin(waits, {call.time.start, transits.empty() ? call.time.end : transits[0].start});
  return info;
}

// A total has no `start`.
std::string EntryOf(const OpInfo& info, std::optional<Nanoseconds> start) {
  std::string times;
  if (start) Add(times, "Start Timestamp(us)", Micros(*start));
  Add(times, "Elapse Time(ms)", Millis(info.elapse));
  Add(times, "Transit Time(ms)", Millis(info.transit));
  Add(times, "Wait Time(ms)", Millis(info.wait));
  Add(times, "Synchronization Time(ms)", Millis(info.synchronization));
  Add(times, "Idle Time(ms)", Millis(info.elapse - info.transit - info.wait));
  Add(times, "Wait Time Ratio", Quotient(info.wait, info.wait + info.transit));
  Add(times, "Synchronization Time Ratio",
      Quotient(info.synchronization, info.synchronization + info.transit));
  std::string links;
  for (size_t link = 0; link < kLinkKeys.size(); ++link) {
    std::string sizes;
    uint64_t large = 0;
    for (const auto& [size, traffic] : info.sizes[link]) {
      Add(sizes, Mega(size), fmt::format("[{},{}]", traffic.transfers, Millis(traffic.time)));
      if (link != kSdma && size > (link == kRdma ? 500'000U : 32'000'000U)) {
        large += traffic.transfers;
      }
    }
    std::string members = start ? info.links[link].MembersWithRate() : info.links[link].Members();
    if (start) Add(members, "Large Packet Ratio", Quotient(large, info.links[link].transfers));
    Add(members, "Size Distribution", "{" + sizes + "}");
    Add(links, kLinkKeys[link], "{" + members + "}");
  }
  return fmt::format(
      R"({{"Communication Time Info":{{{}}},"Communication Bandwidth Info":{{{}}}}})", times,
      links);
}

uint64_t GroupHash(const RankProfile& profile, const CallRecord& call) {
  return HashId(profile.resources.comms[call.comm].name);
}
std::string KeyOf(const RankProfile& profile, const CallRecord& call) {
  return fmt::format("{}@{}", OpName(profile.resources, call), GroupHash(profile, call));
}

// Calls `write` with the calls of each innermost object, and writes what lies around them.
void Nest(const RankProfile& profile, Nesting nesting, Output& out,
          const std::function<void(const std::vector<size_t>&)>& write) {
  const bool flat = nesting == Nesting::kFlat;
  std::vector<std::array<std::vector<size_t>, 2>> groups(flat ? 1 : profile.steps.size());
  for (size_t index = 0; index < profile.calls.size(); ++index) {
    const CallRecord& call = profile.calls[index];
    groups[flat ? 0 : profile.StepAt(call.time.start)][flat || IsPointToPoint(call.op) ? 0 : 1]
        .push_back(index);
  }
  out.Write("{");
  if (flat) write(groups[0][0]);
  for (size_t step = 0; !flat && step < groups.size(); ++step) {
    out.Print(R"({}"step{}":{{"p2p":{{)", step == 0 ? "" : ",\n",
              profile.has_steps() ? fmt::format("{}", step + 1) : "");
    write(groups[step][0]);
    out.Write(R"(},"collective":{)");
    write(groups[step][1]);
    out.Write("}}");
  }
  out.Write("}\n");
}

struct LinkUse {
  std::string_view type;
  Traffic traffic;
  const CallRecord* call = nullptr;

  std::string Members() const {
    return fmt::format(R"("Transport Type":"{}",{})", type, traffic.MembersWithRate());
  }
};

// By the peer's position. The rank's own link is always there: msprof-analyze learns ranks from it.
std::map<Rank, LinkUse> LinksOf(const RankProfile& profile, size_t index) {
  const CallRecord& call = profile.calls[index];
  std::map<Rank, LinkUse> links = {{profile.PositionOf(call, profile.rank), {"LOCAL", {}, &call}}};
  for (const TaskRecord* task : profile.tasks_of_call[index]) {
    if (!IsMove(task->kind) || task->kind == Kind::kLocalReduce) continue;
    links.try_emplace(profile.PositionOf(call, task->peer), LinkUse{MatrixType(*task), {}, &call})
        .first->second.traffic += TrafficOf(*task);
  }
  return links;
}

std::string LinkKey(const RankProfile& profile, const CallRecord& call, Rank peer) {
  return fmt::format("{}-{}", profile.PositionOf(call, profile.rank), peer);
}

// PyTorch's pools: ReduceScatter counts as Reduce, and the uneven forms as their base.
std::string PoolOf(OpType op) {
  const std::string type = Lowered(OpTypeName(op));
  for (const char* pool : {"allreduce", "allgather", "alltoall", "batchsendrecv", "reduce"}) {
    if (type.find(pool) != std::string::npos) return pool;
  }
  return type.substr(5, type.size() - 6);
}

void WritePools(const RankProfile& profile, const std::vector<size_t>& calls, Output& out) {
  std::map<std::pair<std::string, uint64_t>, std::map<Rank, std::vector<LinkUse>>> pools;
  for (const size_t index : calls) {
    auto& pool = pools[{PoolOf(profile.calls[index].op), GroupHash(profile, profile.calls[index])}];
    for (const auto& [peer, use] : LinksOf(profile, index)) pool[peer].push_back(use);
  }
  std::string_view comma;
  for (auto& [pool, links] : pools) {
    std::map<std::string_view, std::string> picks;
    for (auto& [peer, uses] : links) {
      std::ranges::stable_sort(uses, std::greater(),
                               [](const LinkUse& use) { return use.traffic.rate(); });
      const std::string key = LinkKey(profile, *uses[0].call, peer);
      const size_t count = uses.size();
      for (const auto& [pick, index] : {std::pair("top1", size_t{0}),
                                        {"middle", count / 2},
                                        {"bottom1", count - 1},
                                        {"bottom2", count - 2},
                                        {"bottom3", count - 3}}) {
        if (index < count) {
          Add(picks[pick], key,
              fmt::format(R"({{{},"Op Name":"{}"}})", uses[index].Members(),
                          OpName(profile.resources, *uses[index].call)));
        }
      }
      LinkUse total = {uses[0].type};
      for (const LinkUse& use : uses) total.traffic += use.traffic;
      Add(picks["total"], key, "{" + total.Members() + "}");
    }
    for (const auto& [pick, members] : picks) {
      out.Print("{}\"{}-{}@{}\":{{{}}}", std::exchange(comma, ",\n"), pool.first, pick, pool.second,
                members);
    }
  }
}

}  // namespace

void WriteCommunication(const RankProfile& profile, Nesting nesting, Output& out) {
  Nest(profile, nesting, out, [&](const std::vector<size_t>& calls) {
    OpInfo total;
    for (const size_t index : calls) {
      const CallRecord& call = profile.calls[index];
      const OpInfo info = InfoOf(call, profile.tasks_of_call[index]);
      out.Print("\"{}\":{},\n", KeyOf(profile, call), EntryOf(info, call.time.start));
      total += info;
    }
    if (!calls.empty()) {
      out.Print("\"{}\":{}", nesting == Nesting::kFlat ? "Total HCCL Operators" : "Total Op Info",
                EntryOf(total, std::nullopt));
    }
  });
}

void WriteCommunicationMatrix(const RankProfile& profile, Nesting nesting, Output& out) {
  Nest(profile, nesting, out, [&](const std::vector<size_t>& calls) {
    if (nesting == Nesting::kByStep) return WritePools(profile, calls, out);
    std::string_view comma;
    for (const size_t index : calls) {
      std::string members;
      for (const auto& [peer, use] : LinksOf(profile, index)) {
        Add(members, LinkKey(profile, *use.call, peer), "{" + use.Members() + "}");
      }
      out.Print("{}\"{}\":{{{}}}", std::exchange(comma, ",\n"),
                KeyOf(profile, profile.calls[index]), members);
    }
  });
}

}  // namespace hcclsim::profile
