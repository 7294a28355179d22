// Hangs, crashes, and the verdict on a run.
#include "hccl/cluster/description.h"
#include "simulator/check/checker.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

std::string SetText(const std::set<Rank>& ranks) {
  return RanksText(std::vector<Rank>(ranks.begin(), ranks.end()));
}

// Once calls are left unissued, the tasks around them are incomplete, which is no fault of theirs.
bool FollowsFromUnissuedCalls(const Finding& finding) {
  return finding.kind == FindingKind::kDeadlock || finding.kind == FindingKind::kUnconsumedSignal ||
         (finding.kind == FindingKind::kRace && finding.tasks.size() < 2);
}

// For the streams that stand for the CCU's missions and moves, which the device does not count.
Cluster WithMoreStreams(const Cluster& cluster, uint64_t streams) {
  if (streams == 0) return cluster;
  ClusterDescription description = cluster.description();
  description.limits.streams += std::min(streams, Limits::kNone - description.limits.streams);
  return Cluster::Create(std::move(description)).value_or(cluster);
}

}  // namespace

void Machine::Disconnect(SessionId id) {
  const auto found = sessions_.find(id);
  if (found == sessions_.end()) return;
  const Session& session = found->second;
  if (session.device) devices_[session.rank].abandoned = true;
  for (Rank rank = 0; session.speaks_for_process && rank < devices_.size(); ++rank) {
    if (devices_[rank].process != session.process) continue;
    devices_[rank].abandoned = true;
    if (session.said_goodbye && devices_[rank].live_comms > 0) early_exits_.push_back(rank);
  }
  if (session.speaks_for_process && !session.said_goodbye) NoteCrash(session.process);
  std::erase_if(answers_, [&](const auto& answer) { return answer.first == id; });
  sessions_.erase(found);
}

// A launcher ends every process once one has failed, so only the first to go is the cause.
void Machine::NoteCrash(uint64_t process) {
  std::set<Rank> ranks;
  bool busy = false;
  for (Rank rank = 0; rank < devices_.size(); ++rank) {
    if (devices_[rank].process != process) continue;
    ranks.insert(rank);
    busy = busy || devices_[rank].live_comms > 0 || !meetings_.empty();
  }
  if (!busy || failed_ || crashed()) return;
  run_.failure =
      early_exits_.empty()
          ? fmt::format("the process of {} crashed or was killed", SetText(ranks))
          : fmt::format("rank {} exited early, with a communicator still open", early_exits_[0]);
}

std::set<SessionId> Machine::Waiting() const {
  std::set<SessionId> waiting;
  for (const auto& [id, session] : sessions_) {
    if (session.wait) waiting.insert(id);
  }
  return waiting;
}

// Whether the rank has taken part, and will queue no more on the communicators that it had.
bool Machine::HasLeft(Rank rank) const {
  const bool driven = std::ranges::any_of(
      sessions_, [&](const auto& entry) { return entry.second.driven.contains(rank); });
  return devices_[rank].ever_driven && (!driven || devices_[rank].live_comms == 0);
}

bool Machine::IsHopeless(const Wait& wait, const std::set<SessionId>& hopeless) const {
  const auto can_move = [&](auto concerns) {
    return std::ranges::any_of(sessions_, [&](const auto& entry) {
      return concerns(entry.second) && !hopeless.contains(entry.first);
    });
  };
  const auto holds = [](Rank rank) {
    return [rank](const Session& session) { return session.device && session.rank == rank; };
  };
  if (const auto meeting = meetings_.find(wait.meeting); meeting != meetings_.end()) {
    // Any device may take a free seat, so it is hopeless only when too few are left.
    const auto& seats = meeting->second->seats;
    size_t possible = 0;
    for (Rank rank = 0; rank < devices_.size(); ++rank) {
      const bool seated =
          std::ranges::any_of(seats, [&](const auto& seat) { return seat && seat->first == rank; });
      const bool held = std::ranges::any_of(
          sessions_, [&](const auto& entry) { return holds(rank)(entry.second); });
      possible += seated || (held ? can_move(holds(rank)) : !devices_[rank].abandoned) ? 1 : 0;
    }
    return possible < seats.size();
  }
  std::set<Rank> needed(wait.peers.begin(), wait.peers.end());
  needed.insert(wait.rank);
  for (std::vector<Rank> open(needed.begin(), needed.end()); !open.empty();) {
    const Rank rank = open.back();
    open.pop_back();
    const Device& device = devices_[rank];
    if (device.unrecorded_events > 0 && can_move(holds(rank))) return false;
    if (!HasLeft(rank) &&
        can_move([&](const Session& session) { return session.driven.contains(rank); })) {
      return false;
    }
    std::vector<Rank> awaited = recorder_.queue().AwaitedBy(rank);
    if (recorder_.WaitsOnNotify(rank)) {
      awaited.insert(awaited.end(), device.channel_peers.begin(), device.channel_peers.end());
    }
    for (const Rank other : awaited) {
      if (needed.insert(other).second) open.push_back(other);
    }
  }
  return true;
}

std::set<SessionId> Machine::Hopeless() const {
  std::set<SessionId> hopeless = Waiting();
  for (size_t before = 0; hopeless.size() != std::exchange(before, hopeless.size());) {
    for (const SessionId id : std::set(hopeless)) {
      if (!IsHopeless(*sessions_.at(id).wait, hopeless)) hopeless.erase(id);
    }
  }
  return hopeless;
}

std::vector<Finding> Machine::CallFindings() const {
  const std::optional<Finding> stuck = recorder_.StuckCalls();
  if (!stuck) return {};
  std::set<Rank> absent;
  for (Rank rank = 0; rank < devices_.size(); ++rank) {
    for (const Rank awaited : recorder_.queue().AwaitedBy(rank)) {
      if (HasLeft(awaited) && recorder_.queue().AwaitedBy(awaited).empty()) absent.insert(awaited);
    }
  }
  if (absent.empty()) return {*stuck};
  return {
      {FindingKind::kMismatch, Severity::kError,
       fmt::format("{} exited, or left the communicator, without making a call that others made",
                   SetText(absent)),
       stuck->tasks},
      *stuck};
}

void Machine::Judge(std::vector<Finding> faults, std::string_view hang) {
  failed_ = true;
  if (faults.empty() && !crashed()) {
    ccu_.Abandon();
    recorder_.EndSegment();
  }
  Checker checker(resources(), WithMoreStreams(cluster_, ccu_.MostStreams()));
  for (const SegmentPtr& segment : recorder_.SettleSegments()) checker.Feed(segment);
  std::vector<Finding> findings = checker.Finish();
  if (options_.draw) run_.drawing = checker.Drawing();
  if (!faults.empty() || crashed()) std::erase_if(findings, FollowsFromUnissuedCalls);
  findings.insert(findings.begin(), faults.begin(), faults.end());
  for (Finding& finding : recorder_.claims().Findings()) {
    findings.insert(finding.kind == FindingKind::kMismatch ? findings.begin() : findings.end(),
                    std::move(finding));
  }
  findings.insert(findings.end(), ccu_host_.warnings().begin(), ccu_host_.warnings().end());
  if (idle_fences_ > 0) {
    findings.push_back(
        {.kind = FindingKind::kUnsupported,
         .severity = Severity::kWarning,
         .message = fmt::format("HcommChannelFenceOnThread does nothing on chip {}; to wait for "
                                "RDMA transfers, use HcommChannelDrainOnThread",
                                NameOf(cluster_.chip())),
         .count = idle_fences_});
  }
  for (Finding& finding : findings) {
    if (finding.kind == FindingKind::kDeadlock) ExplainFullQueues(finding);
    ccu::Reword(finding);
  }
  if (!hang.empty()) {
    const auto cause = std::ranges::find(findings, FindingKind::kDeadlock, &Finding::kind);
    if (cause != findings.end()) cause->message = fmt::format("{}: {}", hang, cause->message);
    if (cause == findings.end()) {
      findings.insert(findings.begin(),
                      {.kind = FindingKind::kDeadlock, .message = std::string(hang)});
    }
  }
  run_.findings = std::move(findings);
}

void Machine::Fail(Finding finding) { Judge({std::move(finding)}, ""); }

void Machine::DeclareHang(std::string_view preface) {
  std::map<std::string, std::set<Rank>> blocked;
  std::set<Rank> peers;
  std::string hang(preface);
  for (const auto& [id, session] : sessions_) {
    if (!session.wait) continue;
    blocked[session.wait->what].insert(session.wait->rank);
    peers.insert(session.wait->peers.begin(), session.wait->peers.end());
  }
  for (const auto& [what, ranks] : blocked) {
    hang += fmt::format(", with {} in {}", SetText(ranks), what);
  }
  if (!peers.empty()) {
    hang += fmt::format("; {} never asked for the other end of a channel", SetText(peers));
  }
  for (const auto& [key, meeting] : meetings_) {
    std::set<Rank> empty;
    for (Rank position = 0; position < meeting->seats.size(); ++position) {
      if (!meeting->seats[position]) empty.insert(position);
    }
    hang += fmt::format("; {} of a communicator of {} never joined it", SetText(empty),
                        meeting->seats.size());
  }
  if (!early_exits_.empty()) {
    hang += fmt::format("; {} exited early", SetText({early_exits_.begin(), early_exits_.end()}));
  }
  Judge(CallFindings(), hang);
}

void Machine::Conclude() {
  if (failed_) return;
  if (std::optional<Finding> finding = Advance()) return Fail(*std::move(finding));
  Judge(crashed() ? std::vector<Finding>() : CallFindings(), "");
}

ProgramRun Machine::TakeRun() {
  run_.findings.insert(run_.findings.begin(), refusals_.begin(), refusals_.end());
  run_.ranks = static_cast<Rank>(std::ranges::count(devices_, true, &Device::ever_driven));
  run_.unproved_calls = recorder_.claims().unproved_calls();
  run_.notes = recorder_.TakeNotes();
  run_.schedule = recorder_.TakeSchedule();
  return std::move(run_);
}

}  // namespace hcclsim::runtime
