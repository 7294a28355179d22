// One rank as a process of a Perfetto trace, in the Chrome trace format.
#include <algorithm>
#include <cmath>

#include "hccl/text/json.h"
#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

using Time = Line::Time;

// Rows are numbered across the whole trace, since Perfetto takes a thread id to be unique.
class Rows {
 public:
  enum class Of : uint8_t { kHost, kCalls, kStream, kQueue };

  Rows(uint64_t pid, uint64_t& used, Output& out) : pid_(pid), used_(used), out_(out) {}

  // The "pid" and "tid" members.
  const std::string& Place(Of of, uint32_t number) {
    const auto [entry, added] = places_.try_emplace({of, number});
    if (!added) return entry->second;
    entry->second = fmt::format(R"(,"pid":{},"tid":{})", pid_, ++used_);
    constexpr std::array<std::string_view, 4> kNames = {"host", "calls on stream", "stream",
                                                        "queue"};
    out_.Print(",\n{{\"name\":\"thread_name\",\"ph\":\"M\"{},\"args\":{{\"name\":\"{} {}\"}}}}",
               entry->second, kNames[static_cast<size_t>(of)], number);
    return entry->second;
  }

 private:
  uint64_t pid_;
  uint64_t& used_;
  Output& out_;
  absl::flat_hash_map<std::pair<Of, uint32_t>, std::string> places_;
};

// A counter for each kind of link: the rate at which data leaves this rank over it. A transfer
// counts at its mean rate, from its first byte to its last.
void WriteLoads(const RankProfile& profile, uint64_t pid, Output& out) {
  std::array<std::vector<std::pair<Nanoseconds, int64_t>>, kLinkKinds> changes;  // in MB/s
  const auto add = [&](const TaskRecord& task) {
    if (task.time.end <= task.first_byte) return;
    const int64_t rate = std::llround(1e3 * static_cast<double>(task.bytes) /
                                      static_cast<double>(task.time.end - task.first_byte));
    changes[static_cast<size_t>(task.link)].insert(
        changes[static_cast<size_t>(task.link)].end(),
        {{task.first_byte, rate}, {task.time.end, -rate}});
  };
  for (const TaskRecord& task : profile.tasks) {
    if (IsMove(task.kind) && !task.reads && task.peer != task.rank) add(task);
  }
  std::ranges::for_each(profile.read_by_peers, add);
  Line line;
  for (size_t kind = 0; kind < kLinkKinds; ++kind) {
    auto& steps = changes[kind];
    std::ranges::sort(steps);
    int64_t load = 0;
    for (size_t index = 0; index < steps.size(); ++index) {
      load += steps[index].second;
      if (index + 1 < steps.size() && steps[index + 1].first == steps[index].first) continue;
      line << ",\n{\"name\":\"" << NameOf(static_cast<LinkKind>(kind)) << R"( out","ph":"C","pid":)"
           << pid << R"(,"ts":)" << Time{steps[index].first} << R"(,"args":{"GB/s":)" << Time{load}
           << "}}";
      out.Write(line.Take());
    }
  }
}

}  // namespace

void WritePerfettoEvents(const RankProfile& profile, uint64_t& rows_used, Output& out) {
  using enum Rows::Of;
  const uint64_t pid = uint64_t{profile.rank} + 1;
  out.Print(
      ",\n{{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":{},\"args\":{{\"name\":\"rank {} "
      "(simulated)\"}}}}",
      pid, profile.rank);
  Rows rows(pid, rows_used, out);
  Line line;
  const auto slice = [&](std::string_view place, Interval time) -> Line& {
    return line << R"(,"ph":"X")" << place << R"(,"ts":)" << Time{time.start} << R"(,"dur":)"
                << Time{time.length()};
  };
  constexpr std::string_view kOpen = ",\n{\"name\":";
  const auto launch = [&](Interval time, Interval device) {
    if (time.length() == 0 || time.end > device.start) return;  // It is no step of the host's.
    line << kOpen << "\"launch\"";
    slice(rows.Place(kHost, 0), time) << "}";
  };
  for (const CallRecord& call : profile.calls) {
    launch(call.launch, call.time);
    line << kOpen << "\"" << OpName(profile.resources, call) << "\"";
    slice(rows.Place(kCalls, call.stream), call.time)
        << R"(,"args":{"comm":)" << JsonString(profile.resources.comms[call.comm].name)
        << R"(,"algorithm":)" << JsonString(profile.names.NameOf(call.algorithm)) << R"(,"count":)"
        << call.count << R"(,"dtype":")" << NameOf(call.dtype) << "\"}}";
    out.Write(line.Take());
  }
  for (const TaskRecord& task : profile.tasks) {
    launch(task.launch, task.time);
    const std::string& place = task.on_host           ? rows.Place(kHost, 0)
                               : IsRequest(task.kind) ? rows.Place(kQueue, task.queue)
                                                      : rows.Place(kStream, task.stream);
    if (task.kind == Kind::kCompute || task.kind == Kind::kMark) {
      std::string_view name = profile.names.NameOf(task.name);
      if (task.kind == Kind::kMark && name.starts_with(kUserMark)) {
        name.remove_prefix(kUserMark.size());
      }
      line << kOpen << JsonString(name);
      slice(place, task.time) << "}";
      out.Write(line.Take());
      continue;
    }
    line << kOpen << "\"" << KindName(task.kind) << "\"";
    slice(place, task.time) << R"(,"args":{"peer":)" << task.peer;
    if (IsMove(task.kind)) {
      line << R"(,"bytes":)" << task.bytes << R"(,"link":")" << NameOf(task.link) << "\"";
    }
    const bool signals = !IsMove(task.kind) && !IsDoorbell(task.kind);
    if (signals) line << R"(,"notify":)" << task.notify;
    line << "}}";
    if (signals) {
      // An arrow ends inside its wait, at the last instant, so that it never points back in time.
      const bool waits = IsWait(task.kind);
      line << kOpen << R"("signal","cat":"signal","ph":)" << (waits ? R"("f","bp":"e")" : R"("s")")
           << R"(,"id":)" << (waits ? task.signal : task.span) << place << R"(,"ts":)"
           << Time{waits ? std::max(task.time.start, task.time.end - 1) : task.time.start} << "}";
    }
    out.Write(line.Take());
  }
  WriteLoads(profile, pid, out);
}

}  // namespace hcclsim::profile
