// From the lines of processes to the history of ranks.
#include <algorithm>
#include <functional>
#include <set>

#include "hccl/job_logs/plog.h"

namespace hcclsim::job_logs {
namespace {

// One device of one process.
struct Draft {
  RankLog log;
  int64_t first_us = 0;
  int64_t last_us = 0;
  std::string address;
  std::string server;
  std::optional<uint32_t> physical_device;
  std::vector<Membership> nameless;  // creations whose lines give no name
  bool only_failures = true;
};

Membership& MembershipNamed(RankLog& log, const std::string& name) {
  const auto found = std::ranges::find(log.memberships, name, &Membership::name);
  return found != log.memberships.end() ? *found : log.memberships.emplace_back(Membership{name});
}

void TakeCreation(const Membership& created, Membership& own) {
  own.position = created.position;
  own.size = created.size;
  own.members = created.members;
  own.created_us = created.created_us;
  own.first = own.trusted_from = 1;
  own.all_transfers = true;
}

// A communicator's first failure is the one that matters.
void TakeFailure(const Membership& failed, const std::string& file, RankLog& log) {
  Membership& own = MembershipNamed(log, failed.name);
  if (own.stuck || log.files.size() >= UINT16_MAX) return;
  own.stuck = failed.stuck;
  own.stuck.value().call.file = static_cast<uint16_t>(log.files.size());
  log.files.push_back(file);
  own.size = std::max(own.size, failed.size);
  if (own.position == kEveryRank) own.position = failed.position;
}

void AddDrafts(LoggedProcess& process, std::vector<Draft>& all) {
  std::map<uint32_t, Draft> drafts;
  for (auto& [number, device] : process.devices) {
    if (!device.log.steps.empty())
      drafts[number] = {.log = std::move(device.log), .only_failures = false};
  }
  const auto draft_of = [&](std::optional<uint32_t> device) -> Draft& {
    if (device && drafts.size() == 1 && drafts.contains(kNoId)) {
      auto node = drafts.extract(kNoId);
      node.key() = *device;
      drafts.insert(std::move(node));
    }
    return !device && drafts.size() == 1 ? drafts.begin()->second : drafts[device.value_or(kNoId)];
  };
  for (LoggedProcess::Creation& creation : process.creations) {
    if (!creation.device && process.device_of_thread.contains(creation.thread)) {
      creation.device = process.device_of_thread[creation.thread];
    }
    Draft& draft = draft_of(creation.device);
    draft.only_failures = false;
    if (creation.membership.name.empty()) {
      draft.nameless.push_back(creation.membership);
    } else {
      TakeCreation(creation.membership, MembershipNamed(draft.log, creation.membership.name));
    }
  }
  for (const LoggedProcess::Failure& failure : process.failures) {
    if (failure.membership.name.empty()) continue;
    TakeFailure(failure.membership, failure.file, draft_of(failure.device).log);
  }
  for (auto& [number, draft] : drafts) {
    RankLog& log = draft.log;
    log.host = process.folder.empty() || process.address.empty()
                   ? process.folder + process.address
                   : fmt::format("{} at {}", process.folder, process.address);
    log.process = process.id;
    if (number != kNoId) log.device = number;
    if (log.files.empty()) log.files.push_back(process.first_file);
    draft.first_us = process.first_us;
    draft.last_us = process.last_us;
    draft.address = process.address;
    draft.server = process.server;
    draft.physical_device =
        process.physical_devices.contains(number) ? process.physical_devices[number] : log.device;
    all.push_back(std::move(draft));
  }
}

using Seat = std::pair<std::string, Rank>;  // a communicator's name, and a rank in it

// A device's own log has another process id than its rank, and error logs may lie in a folder of
// their own. Their failures go to the latest process that has that rank.
void MergeLoneFailures(std::vector<Draft>& drafts) {
  std::map<Seat, Draft*> owners;
  for (Draft& draft : drafts) {
    if (draft.only_failures) continue;
    for (const Membership& own : draft.log.memberships) owners[{own.name, own.position}] = &draft;
  }
  for (Draft& draft : drafts) {
    if (!draft.only_failures) continue;
    std::erase_if(draft.log.memberships, [&](const Membership& failed) {
      const auto owner = owners.find({failed.name, failed.position});
      if (owner == owners.end() || failed.position == kEveryRank) return false;
      if (draft.last_us >= owner->second->first_us) {
        TakeFailure(failed, draft.log.files[failed.stuck.value().call.file], owner->second->log);
      }
      return true;
    });
  }
  std::erase_if(drafts, [](const Draft& draft) {
    return draft.log.memberships.empty() && draft.nameless.empty();
  });
}

// A log folder keeps the files of earlier runs. These use the same names again, or else names of
// their own at another time. `drafts` are in the order of their first lines.
void KeepLatestRun(std::vector<Draft>& drafts, std::vector<std::string>& notes) {
  const size_t all = drafts.size();
  std::map<Seat, const Draft*> seats;
  int64_t latest_start = INT64_MIN;
  for (const Draft& draft : drafts) {
    for (const Membership& own : draft.log.memberships) {
      if (own.position == kEveryRank) continue;
      const Draft* const before = std::exchange(seats[{own.name, own.position}], &draft);
      if (before != nullptr && before->last_us < draft.first_us &&
          before->first_us >= latest_start) {
        latest_start = draft.first_us;
      }
    }
  }
  std::erase_if(drafts, [&](const Draft& draft) { return draft.last_us < latest_start; });

  // The run is all that is linked to the latest process, by a name or by running at the same time.
  std::set<std::string> names;
  std::vector<bool> kept(drafts.size());
  int64_t start = std::ranges::max_element(drafts, {}, &Draft::last_us)->last_us;
  for (bool grew = true; grew;) {
    grew = false;
    for (size_t index = drafts.size(); index-- > 0;) {
      const std::vector<Membership>& own = drafts[index].log.memberships;
      if (kept[index] ||
          (drafts[index].last_us < start &&
           std::ranges::none_of(own, [&](auto& one) { return names.contains(one.name); }))) {
        continue;
      }
      kept[index] = grew = true;
      start = std::min(start, drafts[index].first_us);
      for (const Membership& one : own) names.insert(one.name);
    }
  }
  std::vector<Draft> latest;
  for (size_t index = 0; index < drafts.size(); ++index) {
    if (kept[index]) latest.push_back(std::move(drafts[index]));
  }
  drafts = std::move(latest);
  if (drafts.size() < all) {
    notes.push_back(fmt::format(
        "the folder holds several runs; the latest is read, and {} earlier processes are left out",
        all - drafts.size()));
  }
}

// Gives a name that has no creation line the nameless creation that alone can be its own.
void NameCreations(std::vector<Draft>& drafts, bool has_world_ranks) {
  std::map<std::string, std::vector<Rank>> users;
  for (const Draft& draft : drafts) {
    for (const Membership& own : draft.log.memberships) users[own.name].push_back(draft.log.rank);
  }
  for (Draft& draft : drafts) {
    for (Membership& own : draft.log.memberships) {
      if (own.first != 0) continue;
      const std::vector<Rank>& ranks = users[own.name];
      std::vector<const Membership*> fitting;
      for (const Membership& created : draft.nameless) {
        const auto lists = [&](Rank rank) { return std::ranges::count(created.members, rank) > 0; };
        const bool fits = created.members.empty()
                              ? own.position == kEveryRank ? ranks.size() == drafts.size()
                                                           : own.position == created.position
                              : has_world_ranks && std::ranges::all_of(ranks, lists);
        if (fits) fitting.push_back(&created);
      }
      const auto exact = [&](const Membership* one) { return one->members.size() == ranks.size(); };
      if (std::ranges::any_of(fitting, exact)) std::erase_if(fitting, std::not_fn(exact));
      if (!fitting.empty() && std::ranges::all_of(fitting, [&](const Membership* one) {
            return one->members == fitting[0]->members && one->position == fitting[0]->position;
          })) {
        TakeCreation(*fitting[0], own);
      }
    }
  }
}

// A rank that made no call on a sub-communicator has no line with its name. It is still a member if
// it made a communicator of the same ranks that no other name accounts for.
void AddSilentMembers(std::vector<Draft>& drafts) {
  std::map<std::vector<Rank>, std::set<std::string>> names;  // by members
  for (const Draft& draft : drafts) {
    for (const Membership& own : draft.log.memberships) {
      if (!own.members.empty()) names[own.members].insert(own.name);
    }
  }
  for (Draft& draft : drafts) {
    for (const Membership& created : draft.nameless) {
      const auto found = names.find(created.members);
      if (found == names.end() ||
          std::ranges::count(draft.nameless, created.members, &Membership::members) <
              std::ssize(found->second)) {
        continue;
      }
      for (const std::string& name : found->second) {
        Membership& own = MembershipNamed(draft.log, name);
        if (own.first == 0) TakeCreation(created, own);
      }
    }
  }
}

// No line names the world. It is the communicator that most processes have a rank in.
void NumberRanks(std::vector<Draft>& drafts, std::vector<std::string>& notes) {
  struct Candidate {
    size_t processes = 0;
    size_t size = 0;
    int64_t created_us = INT64_MAX;
  };
  std::map<std::string, Candidate> candidates;
  for (const Draft& draft : drafts) {
    for (const Membership& own : draft.log.memberships) {
      if (own.position == kEveryRank) continue;
      Candidate& candidate = candidates[own.name];
      ++candidate.processes;
      candidate.size = std::max<size_t>({candidate.size, own.size, own.position + 1});
      candidate.created_us = std::min(candidate.created_us, own.created_us);
    }
  }
  const auto world = std::ranges::max_element(candidates, {}, [](const auto& named) {
    return std::tuple(named.second.processes, named.second.size, -named.second.created_us);
  });
  const bool spans_all = world != candidates.end() && world->second.size >= drafts.size();
  std::set<Rank> taken;
  std::vector<RankLog*> unnumbered;
  for (Draft& draft : drafts) {
    const std::vector<Membership>& own = draft.log.memberships;
    const auto found =
        spans_all ? std::ranges::find(own, world->first, &Membership::name) : own.end();
    if (found == own.end() || found->position == kEveryRank) {
      unnumbered.push_back(&draft.log);
    } else {
      taken.insert(draft.log.rank = found->position);
    }
  }
  std::ranges::stable_sort(unnumbered, {}, [](const RankLog* log) {
    return std::tie(log->host, log->device, log->process);
  });
  std::vector<Rank> assumed;
  Rank next = 0;
  for (RankLog* log : unnumbered) {
    while (taken.contains(next)) ++next;
    assumed.push_back(log->rank = next++);
  }
  if (assumed.empty()) return;
  notes.push_back(fmt::format(
      "no line gives the world rank of {} of the processes; in the order of host and device, they "
      "are called {} here",
      assumed.size(), RanksText(assumed)));
}

// A failure line has its call's number and time of issue. It numbers a log whose start is lost,
// and shows whether lines were dropped.
void NumberCalls(RankLog& log, uint16_t index) {
  Membership& own = log.memberships[index];
  if (!own.stuck || own.stuck->number == 0 || !own.stuck->call.IsCollective()) return;
  StuckCall& stuck = *own.stuck;
  uint64_t logged = 0;  // up to the stuck call
  const Step* latest = nullptr;
  for (const Step& step : log.steps) {
    if (step.membership != index || !step.IsCollective()) continue;
    if (step.time_us > stuck.call.time_us) break;
    ++logged;
    latest = &step;
  }
  const bool found = latest != nullptr &&
                     (latest->op == OpType::kBarrier ||
                      (latest->op == stuck.call.op &&
                       (!latest->Knows(kKnowsCount) || !stuck.call.Knows(kKnowsCount) ||
                        latest->op == OpType::kAllToAll || latest->count == stuck.call.count)));
  if (!found) {
    if (stuck.number > own.collectives) own.first = own.trusted_from = 0;
  } else if (logged < stuck.number) {
    // With the creation line there, the lost lines may have been anywhere before.
    const bool has_start = own.first == 1;
    own.first = stuck.number - logged + 1;
    own.trusted_from = has_start ? stuck.number : own.first;
    own.all_transfers = false;
  } else if (own.first == 1) {
    stuck.number = logged;  // Calls on the vector cores are counted apart.
  } else if (logged == stuck.number) {
    own.first = own.trusted_from = 1;
  }
}

// A failure line need not give a transfer's side or peer, but the call line of its number does.
void FindStuckTransfer(RankLog& log, uint16_t index) {
  Membership& own = log.memberships[index];
  if (!own.stuck || own.stuck->call.IsCollective()) return;
  StuckCall& stuck = *own.stuck;
  if (own.size == 2 && own.position < 2) stuck.awaited = 1 - own.position;
  if (!own.all_transfers || stuck.call.op == OpType::kBatchSendRecv) return;
  uint64_t number = 0;
  for (const Step& step : log.steps) {
    const bool counts = step.op == OpType::kSend || step.op == OpType::kRecv;
    if (step.membership != index || !counts || ++number != stuck.number) continue;
    if (step.count != stuck.call.count || !step.Knows(kKnowsPeer)) return;
    stuck.call = step;
    stuck.awaited = step.peer;
    return;
  }
}

void NoteLimits(const LoggedJob& job, History& history) {
  std::vector<Rank> cut;
  std::vector<Rank> silent;
  for (RankLog& log : history.logs) {
    if (log.cut_off) cut.push_back(log.rank);
    if (!log.steps.empty()) continue;
    silent.push_back(log.rank);
    // The setting may be off for this rank alone.
    for (Membership& own : log.memberships) {
      own.first = own.trusted_from = 0;
      own.all_transfers = false;
    }
  }
  if (!cut.empty()) {
    history.notes.push_back(
        fmt::format("the log of {} ends in the middle of a line, as when a process is killed",
                    RankSetText(cut)));
  }
  if (!silent.empty() || history.logs.empty()) {
    history.notes.push_back(fmt::format(
        "the logs{} hold no calls; HCCL writes them if the job runs with HCCL_ENTRY_LOG_ENABLE=1",
        silent.size() == history.logs.size() ? "" : " of " + RankSetText(silent)));
  }
  if (job.graph_mode_calls > 0) {
    history.notes.push_back(
        fmt::format("{} calls in graph mode are left out, since their lines need not name a "
                    "communicator",
                    job.graph_mode_calls));
  }
}

}  // namespace

absl::StatusOr<History> HistoryOf(LoggedJob job) {
  History history = {.reports = std::move(job.reports)};
  std::vector<Draft> drafts;
  std::ranges::stable_sort(job.processes, {}, &LoggedProcess::first_us);
  for (LoggedProcess& process : job.processes) {
    std::map<std::pair<std::string, std::optional<uint32_t>>, Rank> positions;
    for (const auto& [own, device, thread, wordings] : process.creations) {
      const Rank other = positions.try_emplace({own.name, device}, own.position).first->second;
      if (own.name.empty() || !device || other == own.position) continue;
      return Invalid(
          "process {} on device {} is both rank {} and rank {} of {}; process ids repeat across "
          "hosts, so give each host's files a folder of their own",
          process.id, *device, other, own.position, Quoted(own.name));
    }
    AddDrafts(process, drafts);
  }
  MergeLoneFailures(drafts);
  if (drafts.size() > kMaxRanks) return Invalid("the logs are of over {} ranks", kMaxRanks);
  if (!drafts.empty()) KeepLatestRun(drafts, history.notes);
  NameCreations(drafts, /*has_world_ranks=*/false);
  NumberRanks(drafts, history.notes);
  NameCreations(drafts, /*has_world_ranks=*/true);
  AddSilentMembers(drafts);
  for (auto& [report, address, device] : job.heartbeats) {
    for (const Draft& draft : drafts) {
      const bool is_host = draft.address == address || draft.server == address;
      if (is_host && draft.physical_device == device) report.rank = draft.log.rank;
    }
    report.text += fmt::format(" on host {}{}", Plain(address),
                               device ? fmt::format(", device {}", *device) : "");
    history.reports.push_back(std::move(report));
  }
  for (Draft& draft : drafts) {
    RankLog& log = history.logs.emplace_back(std::move(draft.log));
    for (size_t index = 0; index < std::min<size_t>(log.memberships.size(), UINT16_MAX); ++index) {
      NumberCalls(log, static_cast<uint16_t>(index));
      FindStuckTransfer(log, static_cast<uint16_t>(index));
    }
  }
  NoteLimits(job, history);
  HCCLSIM_RETURN_IF_ERROR(JoinGroups(history));
  return history;
}

}  // namespace hcclsim::job_logs
