#include "hccl/job_logs/plog.h"

#include <algorithm>

#include "hccl/job_logs/plog_errors.h"
#include "hccl/job_logs/plog_line.h"
#include "hccl/text/file.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kEntry = "Entry-Hccl";

// The kinds of line that describe a creation. Each comes once for one communicator.
enum Wording : uint32_t { kEntryLine = 1, kKeyInfo = 2, kSuccessLine = 4 };

uint16_t FileIndex(RankLog& log, const std::string& file) {
  if ((log.files.empty() || log.files.back() != file) && log.files.size() < UINT16_MAX) {
    log.files.push_back(file);
  }
  return static_cast<uint16_t>(log.files.size() - 1);
}

// An editor may drop the break after the last line.
bool EndsAsWholeLinesDo(std::string_view line) {
  line = Trimmed(line);
  return line.empty() || line.ends_with("].") || line.find(":success") != kNowhere ||
         (line.ends_with(']') && line.find("deviceId[") != kNowhere) ||
         (line.find(kModule) == kNowhere && line.find("):") != kNowhere);
}

// "rankIds[input rankIds: rank[0] = 4, rank[1] = 5]"
std::vector<Rank> ListedMembers(std::string_view message) {
  std::vector<Rank> members;
  for (size_t at = 0; (at = message.find("] = ", at)) != kNowhere;) {
    at += 4;
    const auto rank = Decimal(message.substr(at, message.find_first_not_of("0123456789", at) - at));
    if (!rank || *rank >= kMaxRanks) return {};
    members.push_back(static_cast<Rank>(*rank));
  }
  return members;
}

}  // namespace

class PlogReader::State {
 public:
  void Read(std::string_view text, const std::string& file, const std::string& folder) {
    file_ = &file;
    folder_ = &folder;
    process_ = nullptr;
    line_ = 0;
    if (!file.substr(file.rfind('/') + 1).starts_with("plog")) {
      ReadConsoleTimeouts(text, file, job_);
    }
    while (!text.empty()) {
      const size_t end = std::min(text.find('\n'), text.size());
      ++line_;
      // A killed writer leaves its line open, so one line of the file may hold several.
      const std::string_view whole = text.substr(0, end);
      for (size_t at = whole.find(kModule); at != kNowhere;) {
        const size_t start = at + kModule.size();
        at = whole.find(kModule, start);
        if (const std::optional<PlogLine> line = ParsePlogLine(whole.substr(start, at - start))) {
          ReadLine(*line);
        }
      }
      if (end == text.size() && process_ != nullptr && !EndsAsWholeLinesDo(whole)) {
        for (auto& [number, device] : process_->devices) device.log.cut_off = true;
      }
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (process_ == nullptr) return;
    for (auto& [number, device] : process_->devices) device.log.steps.shrink_to_fit();
  }

  LoggedJob& job() { return job_; }

 private:
  // What one thread's later lines refer to.
  struct Thread {
    std::optional<uint32_t> device;
    std::optional<size_t> nameless;  // its latest creation, until a line names that
    Membership key_info;
    std::optional<size_t> failure;
    size_t call = SIZE_MAX;  // its latest, on `device`
    uint64_t items = 0;      // of that call, if it is a batch
  };
  struct Naming {
    std::string name;  // with "#2" from its second creation on
    uint32_t generation = 1;
    bool called = false;
    bool may_be_gone = false;  // A line of destruction need not say which communicator it means.
  };
  struct ProcessState {
    size_t index = 0;
    std::map<uint64_t, Thread> threads;
    std::map<std::string, Naming, std::less<>> names;
    std::map<std::pair<std::string, Rank>, size_t> creations;
  };

  void ReadLine(const PlogLine& line) {
    if (process_ == nullptr || process_->id != line.process) {
      const auto [entry, added] = states_.try_emplace({*folder_, line.process});
      if (added) {
        entry->second.index = job_.processes.size();
        job_.processes.push_back({.folder = *folder_, .id = line.process, .first_file = *file_});
      }
      state_ = &entry->second;
      process_ = &job_.processes[state_->index];
    }
    process_->first_us = std::min(process_->first_us, line.time_us);
    process_->last_us = std::max(process_->last_us, line.time_us);
    const std::string_view message = line.message;
    if (message.starts_with(kEntry)) {
      const std::string_view rest = message.substr(kEntry.size());
      if (std::optional<CallLine> call = ParseCallLine(rest)) return AddCall(*call, line);
      return ReadOtherEntry(rest, line);
    }
    if (message.starts_with("Hccl") && message.find(":success") != kNowhere) return;
    if (message.starts_with("Entry-Hcom")) {
      if (message.find("count[") != kNowhere) ++job_.graph_mode_calls;
    } else if (message.find("SendRecvItem") != kNowhere) {
      AddItem(message, ThreadOf(line));
    } else if (message.find("Key Info]") != kNowhere) {
      ReadKeyInfo(line);
    } else if (message.find("sub commm identifier") != kNowhere) {
      Create(kSuccessLine, MembershipIn(message, "identifier", "rankNum"), line);
    } else if (message.find("Task run failed") != kNowhere) {
      AddFailureLine(line);
    } else {
      ReadReportLine(message, *file_, line_, job_);
    }
  }

  Thread& ThreadOf(const PlogLine& line) { return state_->threads[line.thread]; }

  Naming& NamingOf(std::string_view name) {
    const auto found = state_->names.find(name);
    if (found != state_->names.end()) return found->second;
    return state_->names.emplace(name, Naming{std::string(name)}).first->second;
  }

  static Membership MembershipIn(std::string_view message, std::string_view name,
                                 std::string_view size) {
    return {.name = std::string(FieldOf(message, name).value_or("")),
            .position = RankOf(message, "rank").value_or(kEveryRank),
            .size = RankOf(message, size).value_or(0)};
  }

  void ReadOtherEntry(std::string_view rest, const PlogLine& line) {
    if (rest.starts_with("CommDestroy")) {
      for (auto& [number, device] : process_->devices) device.log.destroyed = true;
      for (auto& [name, naming] : state_->names) naming.may_be_gone = true;
    } else if (rest.starts_with("CommInitRootInfo")) {
      Create(kEntryLine, MembershipIn(rest, "identifier", "ranks"), line);
    } else if (rest.starts_with("CommInitClusterInfo")) {
      Create(kEntryLine, MembershipIn(rest, "commId", "ranks"), line);
    } else if (rest.starts_with("CreateSubCommConfig")) {
      Membership created = MembershipIn(rest, "identifier", "rankNum");
      if (const std::optional<Rank> position = RankOf(rest, "subCommRankId")) {
        created = {.position = *position, .members = ListedMembers(rest)};
        created.size = static_cast<Rank>(created.members.size());
      }
      Create(kEntryLine, std::move(created), line);
    } else if (rest.substr(0, rest.find(':')).ends_with("GraphMode")) {
      ++job_.graph_mode_calls;
    }
  }

  void ReadKeyInfo(const PlogLine& line) {
    Thread& thread = ThreadOf(line);
    const std::optional<Rank> position = RankOf(line.message, "userRank");
    if (!position) {
      thread.key_info = MembershipIn(line.message, "identifier", "rankSize");
      return;
    }
    process_->address = FieldOf(line.message, "hostIp").value_or("");
    process_->server = FieldOf(line.message, "server").value_or("");
    if (const auto physical = RankOf(line.message, "devicePhyId"); physical && thread.device) {
      process_->physical_devices[*thread.device] = *physical;
    }
    thread.key_info.position = *position;
    if (!thread.key_info.name.empty()) Create(kKeyInfo, std::exchange(thread.key_info, {}), line);
  }

  void Create(Wording wording, Membership described, const PlogLine& line) {
    if (described.position >= kMaxRanks) return;
    Thread& thread = ThreadOf(line);
    if (const auto device = RankOf(line.message, "deviceLogicId")) thread.device = device;
    std::vector<LoggedProcess::Creation>& creations = process_->creations;
    std::optional<size_t> index = std::exchange(thread.nameless, std::nullopt);
    if (described.name.empty() || wording == kEntryLine ||
        (index && creations[*index].membership.position != described.position)) {
      index.reset();
    }
    if (described.name.empty()) {
      thread.nameless = creations.size();
    } else {
      Naming& naming = NamingOf(described.name);
      const auto known = state_->creations.find({naming.name, described.position});
      const bool is_known = known != state_->creations.end();
      const bool repeats = is_known && (creations[known->second].wordings & wording) != 0;
      if (naming.called && (repeats || naming.may_be_gone)) {
        ++naming.generation;
        naming = {fmt::format("{}#{}", described.name, naming.generation), naming.generation};
      } else if (is_known && !index) {
        index = known->second;
      }
      described.name = naming.name;
      state_->creations[{naming.name, described.position}] = index.value_or(creations.size());
    }
    if (!index) creations.push_back({{.created_us = line.time_us}, thread.device, line.thread});
    LoggedProcess::Creation& creation = creations[index.value_or(creations.size() - 1)];
    creation.wordings |= wording;
    creation.membership.name = std::move(described.name);
    creation.membership.position = described.position;
    creation.membership.size = std::max(creation.membership.size, described.size);
    if (!described.members.empty()) creation.membership.members = std::move(described.members);
  }

  void AddCall(CallLine& call, const PlogLine& line) {
    Thread& thread = ThreadOf(line);
    if (!call.array.empty()) return AddArray(call.array, thread);
    if (call.device && call.device != thread.device) thread.device = call.device;
    if (!thread.device && process_->devices.size() == 1) {
      thread.device = process_->devices.begin()->first;
    }
    const uint32_t number = thread.device.value_or(kNoId);
    process_->device_of_thread[line.thread] = number;
    auto& [log, memberships, lost_a_call] = process_->devices[number];
    thread.call = SIZE_MAX;
    log.destroyed = false;
    lost_a_call |= call.communicator.empty() || memberships.size() == UINT16_MAX;
    log.cut_off = lost_a_call || !call.whole;
    if (lost_a_call) return;
    Naming& naming = NamingOf(call.communicator);
    naming.called = true;
    naming.may_be_gone = false;
    auto found = memberships.find(naming.name);
    if (found == memberships.end()) {
      found = memberships.emplace(naming.name, log.memberships.size()).first;
      log.memberships.push_back({.name = naming.name});
    }
    Membership& membership = log.memberships[found->second];
    Step& step = call.step;
    if (call.position) membership.position = *call.position;
    membership.collectives += step.IsCollective() ? 1 : 0;
    if (!call.whole && !log.steps.empty()) step.stream = log.steps.back().stream;
    step.time_us = line.time_us;
    step.line = line_;
    step.file = FileIndex(log, *file_);
    step.membership = found->second;
    thread.call = log.steps.size();
    thread.items = call.items;
    log.steps.push_back(step);
  }

  // The thread's latest call, with its lists; or two nulls.
  std::pair<Step*, Lists*> LatestCall(const Thread& thread) {
    const auto device = process_->devices.find(thread.device.value_or(kNoId));
    if (device == process_->devices.end() || thread.call >= device->second.log.steps.size()) {
      return {};
    }
    RankLog& log = device->second.log;
    Step& step = log.steps[thread.call];
    if (step.extra == kNoId) {
      step.extra = static_cast<uint32_t>(log.lists.size());
      log.lists.emplace_back();
    }
    return {&step, &log.lists[step.extra]};
  }

  // "sendCounts[0..3]/8=[1, 2, 3, 4]". The lists count as known once they are whole.
  void AddArray(std::string_view array, const Thread& thread) {
    const size_t slash = array.find("]/");
    const size_t equals = array.find("=[");
    const size_t end = array.find(']', equals);
    if (array.find("Counts[") > slash || slash > equals || end == kNowhere) return;
    const auto [step, lists] = LatestCall(thread);
    if (step == nullptr || (step->op != OpType::kAllToAllV && !HasBlockCounts(step->op))) return;
    const bool both = step->op == OpType::kAllToAllV;
    std::vector<uint64_t>& list =
        both && array.starts_with("recv") ? lists->recv_counts : lists->counts;
    for (const std::string_view value : Split(array.substr(equals + 2, end - equals - 2), ",")) {
      if (const std::optional<uint64_t> count = Decimal(value)) list.push_back(*count);
    }
    const std::optional<uint64_t> length = Decimal(array.substr(slash + 2, equals - slash - 2));
    const bool whole =
        lists->counts.size() == length && (!both || lists->recv_counts.size() == length);
    step->known =
        static_cast<uint8_t>(whole ? step->known | kKnowsLists : step->known & ~kKnowsLists);
  }

  void AddItem(std::string_view message, const Thread& thread) {
    const std::optional<uint64_t> direction = NumberOf(message, "SendRecvType");
    const std::optional<Rank> peer = RankOf(message, "remoteRank");
    const std::optional<uint64_t> count = NumberOf(message, "count");
    const std::optional<uint64_t> type = NumberOf(message, "dataType");
    const auto [step, lists] = LatestCall(thread);
    if (step == nullptr || step->op != OpType::kBatchSendRecv || !direction || !peer || !count ||
        !type || *type >= EnumNames<DataType>::kMembers.size()) {
      return;
    }
    lists->transfers.push_back({*direction == 1, *peer, *count, static_cast<DataType>(*type)});
    // An item without a buffer has no line.
    if (lists->transfers.size() <= thread.items) step->known |= kKnowsLists;
  }

  void AddFailureLine(const PlogLine& line) {
    Thread& thread = ThreadOf(line);
    if (!thread.failure || line.message.find("base information") != kNowhere) {
      thread.failure = process_->failures.size();
      process_->failures.push_back(
          {.membership = {.stuck = StuckCall{{.line = line_}}}, .file = *file_});
    }
    LoggedProcess::Failure& failure = process_->failures[*thread.failure];
    const std::string name = failure.membership.name;
    ReadFailureLine(line.message, failure);
    if (failure.membership.name != name) {
      failure.membership.name = NamingOf(failure.membership.name).name;
    }
  }

  LoggedJob job_;
  std::map<std::pair<std::string, uint64_t>, ProcessState> states_;
  // Of the line that is being read.
  const std::string* file_ = nullptr;
  const std::string* folder_ = nullptr;
  uint32_t line_ = 0;
  LoggedProcess* process_ = nullptr;
  ProcessState* state_ = nullptr;
};

PlogReader::PlogReader() : state_(std::make_unique<State>()) {}
PlogReader::~PlogReader() = default;

void PlogReader::Read(std::string_view text, const std::string& file, const std::string& folder) {
  state_->Read(text, file, folder);
}

bool PlogReader::empty() const {
  const LoggedJob& job = state_->job();
  return job.reports.empty() && job.heartbeats.empty() &&
         std::ranges::all_of(job.processes, [](const LoggedProcess& process) {
           return process.creations.empty() && process.failures.empty() && process.devices.empty();
         });
}

absl::StatusOr<History> PlogReader::Finish() && { return HistoryOf(std::move(state_->job())); }

}  // namespace hcclsim::job_logs
