#include "simulator/report/timeline.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "hccl/text/json.h"
#include "tasks/descriptors/text.h"
#include "tasks/descriptors/unpack.h"

namespace hcclsim::report {
namespace {

constexpr uint64_t kMostBars = 40'000;
constexpr Rank kMostRanks = 64;

// parts.js has a colour for each.
enum class Look : uint8_t { kWait, kSignal, kTransfer, kLocal, kCompute, kLaunch, kStuck, kCall };

struct Bar {
  Picoseconds start = 0;
  Picoseconds end = 0;
  Look look = Look::kWait;
  bool critical = false;
  uint32_t text = 0;
};

Look LookOf(const Resources& resources, const TaskSpan& span) {
  const Segment& segment = *span.segment;
  const Task task = *span.task;
  if (IsMove(task.kind)) {
    const Channel& channel = resources.channels[segment.moves[task.operand].channel];
    return channel.from == channel.to ? Look::kLocal : Look::kTransfer;
  }
  if (task.kind == Kind::kCompute) {
    return resources.streams[span.stream].role == StreamRole::kHost ? Look::kLaunch
                                                                    : Look::kCompute;
  }
  if (task.kind == Kind::kCallBegin || task.kind == Kind::kCallEnd) return Look::kLaunch;
  const bool waits = task.kind == Kind::kWait || task.kind == Kind::kWaitValue ||
                     task.kind == Kind::kWaitBits || task.kind == Kind::kEventWait || task.complete;
  return waits ? Look::kWait : Look::kSignal;
}

// In the words of a schedule file.
std::string ShortText(const Resources& resources, const Segment& segment, Task task) {
  const std::string_view kind = KindName(task.kind);
  if (IsMove(task.kind)) {
    const Move& move = segment.moves[task.operand];
    return fmt::format("{} {} -> {}, {} bytes", kind, resources.AddressText(move.src),
                       resources.AddressText(move.dst), move.bytes);
  }
  if (task.kind <= Kind::kWait || task.kind == Kind::kNotify) {
    return fmt::format("{} {}", kind, resources.NotifyText(task.operand));
  }
  if (task.kind == Kind::kCompute || task.kind == Kind::kMark) {
    return fmt::format("{} {}", kind, segment.activities[task.operand].name);
  }
  if (task.kind != Kind::kCallBegin || segment.calls[task.operand].claim == nullptr) {
    return std::string(kind);
  }
  const Call& call = segment.calls[task.operand];
  // Both sides of a transfer claim the same send.
  const bool receives = call.claim->op == OpType::kSend && call.output.bytes > call.input.bytes;
  return fmt::format("{} {} on {}", kind, LowerNameOf(receives ? OpType::kRecv : call.claim->op),
                     resources.comms[call.comm].name);
}

std::vector<bool> ChooseRanks(const RunSubject& run, const CriticalPath& path) {
  const Resources& resources = run.schedule.resources;
  std::vector<uint64_t> tasks(resources.ranks);
  for (const SegmentPtr& segment : run.schedule.segments) {
    for (const Run& part : segment->runs) tasks[resources.streams[part.stream].rank] += part.tasks;
  }
  std::vector<bool> shown(resources.ranks);
  uint64_t bars = 0;
  Rank count = 0;
  const auto show = [&](Rank rank, bool always) {
    if (rank >= resources.ranks || shown[rank] ||
        (!always && count > 0 && (count >= kMostRanks || bars + tasks[rank] > kMostBars * 4 / 5))) {
      return;
    }
    shown[rank] = true;
    bars += tasks[rank];
    ++count;
  };
  for (const Finding& finding : run.findings) {
    for (const TaskPlace& task : finding.tasks) show(task.rank, /*always=*/true);
  }
  for (const Rank rank : path.ranks) show(rank, /*always=*/false);
  for (Rank rank = 0; rank < resources.ranks; ++rank) show(rank, /*always=*/false);
  return shown;
}

class Timeline : public Observer {
 public:
  Timeline(const RunSubject& run, const CriticalPath& path)
      : run_(run),
        resources_(run.schedule.resources),
        shown_(ChooseRanks(run, path)),
        path_ranks_(path.ranks),
        critical_(path.spans),
        ran_(resources_.streams.size()),
        bars_left_(resources_.ranks,
                   kMostBars / static_cast<uint64_t>(std::ranges::count(shown_, true))) {
    std::ranges::sort(critical_);
    for (const Finding& finding : run.findings) {
      for (const TaskPlace& task : finding.tasks) {
        if (run.complete) named_[{task.rank, task.stream, task.index}] = "null";
      }
    }
  }

  void OnSpan(const TaskSpan& span) override {
    const bool critical = passed_ < critical_.size() && critical_[passed_] == span.id;
    passed_ += critical ? 1 : 0;
    end_ = std::max(end_, span.end);
    const Stream& stream = resources_.streams[span.stream];
    if (!critical && !shown_[stream.rank]) return;
    Bar bar = {span.start, span.end, LookOf(resources_, span), critical};
    if (critical) AddToPath(span, bar);
    // A wait is idle until its signal is sent, so the path holds only the signal's flight.
    if (bar.look == Look::kWait) bar.critical = false;
    if (!shown_[stream.rank]) return;
    if (span.queue == kNoId) return ran_[span.stream].push_back(bar);
    if (!Spend(stream.rank)) return;
    bar.text = Intern(ShortText(resources_, *span.segment, *span.task));
    lanes_[{stream.rank, LaneKind::kQueue, resources_.queues[span.queue].number}].push_back(bar);
  }

  void AddTo(Page& page) {
    if (run_.exposure != nullptr) AddCalls(*run_.exposure);
    const UnpackedSchedule unpacked(run_.schedule, run_.cluster.chip());
    for (const StreamId id : unpacked.streams()) {
      if (shown_[resources_.streams[id].rank]) AddStream(unpacked, id);
    }
    const auto bars_json = [](const std::vector<Bar>& bars) {
      return JsonList(bars, [](const Bar& bar) {
        return fmt::format("[{},{},{},{:d},{}]", ToMicroseconds(bar.start), ToMicroseconds(bar.end),
                           static_cast<int>(bar.look), bar.critical, bar.text);
      });
    };
    // The ranks on the path come first, in its order.
    std::vector<std::pair<LaneKey, std::vector<Bar>>> lanes(std::move_iterator(lanes_.begin()),
                                                            std::move_iterator(lanes_.end()));
    std::ranges::stable_sort(lanes, {}, [&](const auto& lane) {
      return std::ranges::find(path_ranks_, std::get<0>(lane.first));
    });
    const auto lane_json = [&](const auto& lane) {
      return fmt::format(R"({{"name":"{}","bars":{}}})", LaneName(lane.first),
                         bars_json(lane.second));
    };
    page.timeline =
        fmt::format(R"({{"end":{},"path":{},"lanes":{},"texts":{}}})", ToMicroseconds(end_),
                    bars_json(path_), JsonList(lanes, lane_json), JsonList(texts_, JsonString));
    page.findings = JsonList(run_.findings, [&](const Finding& finding) {
      const auto task_json = [&](const TaskPlace& task) {
        const auto bar = named_.find({task.rank, task.stream, task.index});
        return fmt::format(
            R"({{"text":{},"bar":{}}})",
            JsonString(
                fmt::format("rank {} stream {} #{}{}: {}", task.rank, task.stream, task.index,
                            task.line > 0 ? fmt::format(" (line {})", task.line) : "", task.text)),
            bar == named_.end() ? "null" : bar->second);
      };
      return fmt::format(R"({{"kind":"{}","error":{},"message":{},"tasks":{}}})",
                         NameOf(finding.kind), finding.severity == Severity::kError,
                         JsonString(finding.message), JsonList(finding.tasks, task_json));
    });
    if (const auto count = static_cast<Rank>(std::ranges::count(shown_, true));
        count < resources_.ranks) {
      page.notes.push_back(
          fmt::format("The timeline shows {} of {} ranks; the critical path and the heat map cover "
                      "all. --trace writes every task for Perfetto.",
                      count, resources_.ranks));
    }
    if (left_out_ > 0) {
      page.notes.push_back(fmt::format(
          "The timeline leaves out the last {} tasks of the ranks that it shows.", left_out_));
    }
  }

 private:
  enum class LaneKind : uint8_t { kCalls, kStream, kQueue };
  using LaneKey = std::tuple<Rank, LaneKind, uint32_t>;  // with the stream's or queue's number

  std::string LaneName(const LaneKey& lane) const {
    constexpr auto kNames = std::to_array<std::string_view>({"calls", "stream", "queue"});
    const auto [rank, kind, number] = lane;
    if (kind == LaneKind::kStream && hosts_.contains(rank) && hosts_.at(rank) == number) {
      return fmt::format("rank {} host", rank);
    }
    return fmt::format("rank {} {} {}", rank, kNames[static_cast<size_t>(kind)], number);
  }

  std::string TextOn(StreamId stream, const Segment& segment, Task task) const {
    return task.kind == Kind::kCompute && resources_.streams[stream].role == StreamRole::kHost
               ? "host: " + segment.activities[task.operand].name
               : ShortText(resources_, segment, task);
  }

  void AddCalls(const profile::Exposure& exposure) {
    for (const auto& [rank, stream, call, time, exposed] : exposure.spans) {
      if (!shown_[rank] || !Spend(rank)) continue;
      lanes_[{rank, LaneKind::kCalls, stream}].push_back(
          {.start = time.start * 1000,
           .end = time.end * 1000,
           .look = Look::kCall,
           .text = Intern(
               fmt::format("{}\n{}, {:.3f} us exposed", CallText(exposure, exposure.calls[call]),
                           exposure.calls[call].algorithm, static_cast<double>(exposed) / 1e3))});
    }
  }

  uint32_t Intern(std::string text) {
    const auto [entry, added] = text_ids_.try_emplace(text, texts_.size());
    if (added) texts_.push_back(std::move(text));
    return entry->second;
  }

  bool Spend(Rank rank) {
    if (bars_left_[rank] == 0) {
      ++left_out_;
      return false;
    }
    --bars_left_[rank];
    return true;
  }

  // A long path is drawn in stretches, each as its last task.
  void AddToPath(const TaskSpan& span, Bar bar) {
    const size_t stride = critical_.size() / kMostBars + 1;
    if ((critical_.size() - passed_) % stride != 0) return;
    bar.start = path_.empty() ? 0 : path_.back().end;
    if (bar.end <= bar.start) return;
    const bool is_wait = bar.look == Look::kWait;
    if (is_wait) bar.look = Look::kSignal;
    bar.text = Intern(fmt::format("rank {}: {}{}", resources_.streams[span.stream].rank,
                                  is_wait ? "the signal that ends " : "",
                                  TextOn(span.stream, *span.segment, *span.task)));
    path_.push_back(bar);
  }

  // The task at which a stream hangs lasts to the end. Those behind it show only if a finding names
  // them.
  void AddStream(const UnpackedSchedule& unpacked, StreamId id) {
    const Stream& stream = resources_.streams[id];
    if (stream.role == StreamRole::kHost) hosts_[stream.rank] = stream.number;
    const LaneKey key = {stream.rank, LaneKind::kStream, stream.number};
    const std::vector<Bar>& ran = ran_[id];
    std::vector<Bar>& bars = lanes_[key];
    size_t position = 0;
    unpacked.Walk(id, [&](const PlacedTask& placed) {
      const bool is_descriptor = IsDescriptor(placed.task.kind);
      const size_t at = position++;
      const Picoseconds stopped = ran.empty() ? 0 : ran.back().end;
      Bar bar =
          at < ran.size() ? ran[at] : Bar{at == ran.size() ? stopped : end_, end_, Look::kStuck};
      const auto named =
          is_descriptor ? named_.find({stream.rank, stream.number, placed.index}) : named_.end();
      if (named != named_.end()) {
        named->second = fmt::format(R"(["{}",{}])", LaneName(key), bars.size());
      } else if (at != ran.size() && (at > ran.size() || (!is_descriptor && bar.start == bar.end) ||
                                      !Spend(stream.rank))) {
        return true;
      }
      const std::string text = TextOn(id, *placed.segment, placed.task);
      bar.text =
          Intern(is_descriptor ? fmt::format("{}\n{}", text, unpacked.DescriptorOf(placed)) : text);
      bars.push_back(bar);
      return true;
    });
  }

  const RunSubject& run_;
  const Resources& resources_;
  const std::vector<bool> shown_;
  const std::vector<Rank>& path_ranks_;
  std::vector<uint64_t> critical_;
  size_t passed_ = 0;  // of those
  Picoseconds end_ = 0;
  std::vector<std::vector<Bar>> ran_;  // by stream, one for each task
  std::vector<uint64_t> bars_left_;    // by rank
  uint64_t left_out_ = 0;
  std::vector<Bar> path_;
  std::map<LaneKey, std::vector<Bar>> lanes_;
  std::map<Rank, uint32_t> hosts_;
  std::map<std::tuple<Rank, uint32_t, uint64_t>, std::string>
      named_;  // where a finding's task is drawn
  absl::flat_hash_map<std::string, uint32_t> text_ids_;
  std::vector<std::string> texts_;
};

}  // namespace

absl::Status AddTimeline(const RunSubject& run, const CriticalPath& path, Page& page) {
  Timeline timeline(run, path);
  HCCLSIM_RETURN_IF_ERROR(
      Simulate(run.schedule, run.cluster, {run.timing, {&timeline}, run.progress}).status());
  timeline.AddTo(page);
  return absl::OkStatus();
}

}  // namespace hcclsim::report
