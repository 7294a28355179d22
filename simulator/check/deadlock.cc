#include "simulator/check/deadlock.h"

#include <bit>
#include <map>
#include <optional>

#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

// A notify or an event, and one of its bits.
using SignalKey = std::tuple<bool, uint32_t, int>;

// Calls visit(key, request) for each thing that the task sets.
template <typename Visit>
void ForEachSignal(const FedTask& fed, Visit visit) {
  const Task& task = fed.task;
  if (task.kind == Kind::kLocalRecord || task.kind == Kind::kRemoteRecord ||
      task.kind == Kind::kEventRecord) {
    visit(SignalKey(task.kind == Kind::kEventRecord, task.operand, 0), kNoId);
  } else if (task.kind == Kind::kPostBits || task.kind == Kind::kPostValue) {
    const CountOperand& count = fed.segment->counts[task.operand];
    for (uint32_t bits = count.value; bits != 0; bits &= bits - 1) {
      visit(SignalKey(false, count.notify, std::countr_zero(bits)), kNoId);
    }
  } else if (IsDoorbell(task.kind)) {
    const std::span<const Task> requests =
        fed.segment->RequestsOf(fed.segment->doorbells[task.operand]);
    for (uint32_t index = 0; index < requests.size(); ++index) {
      if (requests[index].kind == Kind::kNotify) {
        visit(SignalKey(false, requests[index].operand, 0), index);
      }
    }
  }
}

SignalKey KeyOf(const FedTask& wait, int bit) {
  const Task& task = wait.task;
  return {task.kind == Kind::kEventWait,
          IsCountTask(task.kind) ? wait.segment->counts[task.operand].notify : task.operand, bit};
}

// The other rank that a task's data comes from or goes to.
std::optional<Rank> DataPeer(const Resources& resources, const FedTask& fed) {
  const auto peer_of = [&](const Task& task) -> std::optional<Rank> {
    if (!IsMove(task.kind)) return std::nullopt;
    const Channel& channel = resources.channels[fed.segment->moves[task.operand].channel];
    if (channel.from == channel.to) return std::nullopt;
    return channel.from == resources.streams[fed.stream].rank ? channel.to : channel.from;
  };
  if (!IsDoorbell(fed.task.kind)) return peer_of(fed.task);
  for (const Task& request : fed.segment->RequestsOf(fed.segment->doorbells[fed.task.operand])) {
    if (const std::optional<Rank> peer = peer_of(request)) return peer;
  }
  return std::nullopt;
}

// The other rank whose notify a task sets.
std::optional<Rank> SignalledPeer(const Resources& resources, const FedTask& fed) {
  std::optional<Rank> peer;
  ForEachSignal(fed, [&](const SignalKey& key, uint32_t) {
    if (std::get<0>(key)) return;
    const Rank owner = resources.notifies[std::get<1>(key)].owner;
    if (owner != resources.streams[fed.stream].rank) peer = owner;
  });
  return peer;
}

struct Suspect {
  Rank rank = 0;
  Mention evidence;
};

// A notify does not say who is meant to set it, so this goes by the best evidence there is.
std::optional<Suspect> SilentRank(const FedTask& wait, const SignalKey& key,
                                  const History& history) {
  const Resources& resources = history.resources();
  const Rank rank = resources.streams[wait.stream].rank;
  std::optional<Suspect> recorded_before;
  std::map<Rank, TaskNumber>
      unannounced;  // by peer: a move to or from `rank` with no signal to it since
  std::map<StreamId, FedTask> last_of_sibling;
  history.ForEachTask([](StreamId) { return true; },
                      [&](const FedTask& task) {
                        const Stream& stream = resources.streams[task.stream];
                        ForEachSignal(task, [&](const SignalKey& set, uint32_t request) {
                          if (set == key) {
                            recorded_before = {
                                stream.rank,
                                {task.number, request,
                                 "its last record, which an earlier wait takes or which is lost"}};
                          }
                        });
                        if (task.excerpted) return;
                        if (DataPeer(resources, task) == rank) {
                          unannounced[stream.rank] = task.number;
                        }
                        if (SignalledPeer(resources, task) == rank) unannounced.erase(stream.rank);
                        if (stream.rank == rank && task.stream != wait.stream &&
                            stream.number != 0 && stream.role != StreamRole::kHost) {
                          last_of_sibling[task.stream] = task;
                        }
                      });
  if (recorded_before || std::get<0>(key)) return recorded_before;

  const std::vector<FedTask> own = history.TasksOf(wait.stream);
  const auto here = std::ranges::find(own, wait.number, &FedTask::number);
  if (const std::optional<Rank> peer =
          here + 1 == own.end() ? std::nullopt : DataPeer(resources, here[1])) {
    if (unannounced.empty()) {
      return Suspect{*peer, {here[1].number, kNoId, "the move that the wait guards"}};
    }
  }
  if (!unannounced.empty()) {
    return Suspect{unannounced.begin()->first,
                   {unannounced.begin()->second, kNoId, "no signal follows this move"}};
  }
  for (const auto& [stream, last] : last_of_sibling) {
    bool signals = false;
    ForEachSignal(last, [&](const SignalKey&, uint32_t) { signals = true; });
    if (!signals) return Suspect{rank, {last.number, kNoId, "this stream ends without a record"}};
  }
  if (here == own.begin()) return std::nullopt;
  const auto place = static_cast<size_t>(here - own.begin());
  for (size_t distance = 1; distance < own.size(); ++distance) {
    for (const size_t index : {place + distance, place - distance}) {
      if (index >= own.size()) continue;
      std::optional<Rank> peer = DataPeer(resources, own[index]);
      if (!peer) peer = SignalledPeer(resources, own[index]);
      if (peer) {
        return Suspect{
            *peer, {own[index].number, kNoId, "the nearest task of this stream that names a peer"}};
      }
    }
  }
  // The stream names no peer, so look for one that names its rank.
  std::optional<Suspect> partner;
  history.ForEachTask([](StreamId) { return true; },
                      [&](const FedTask& task) {
                        if (!partner && DataPeer(resources, task) == rank) {
                          partner = {resources.streams[task.stream].rank,
                                     {task.number, kNoId, "exchanges data with the waiting rank"}};
                        }
                      });
  return partner;
}

Fault DescribeSilence(const FedTask& wait, const SignalKey& key, size_t blocked,
                      const History& history) {
  const auto [is_event, id, bit] = key;
  const Mention mention{wait.number, kNoId, "waits for ever"};
  const bool counts = IsCountTask(wait.task.kind);
  std::string awaited = fmt::format("event {}", id);
  if (!is_event) {
    const std::string_view label = history.resources().LabelOf(Labelled::kNotify, id);
    awaited = label.empty() ? fmt::format("{}notify {}", counts ? "count " : "",
                                          history.resources().NotifyText(id))
                            : std::string(label);
    if (counts) awaited = fmt::format("bit {} of {}", bit, awaited);
  }
  Fault fault{
      fmt::format("{} waits on {}, and no record of it is left", history.WhereIs(mention), awaited),
      {mention}};
  if (const std::optional<Suspect> suspect = SilentRank(wait, key, history)) {
    fault.message += fmt::format("; rank {} should have signalled", suspect->rank);
    fault.tasks.push_back(suspect->evidence);
  }
  if (blocked > 1) fault.message += fmt::format("; {} streams are blocked in all", blocked);
  return fault;
}

// A blocked stream's dependence on another: the record that it needs stands behind that one's wait.
struct Dependence {
  size_t on = SIZE_MAX;
  Mention record;
};

Fault DescribeCycle(size_t start, std::span<const BlockedStream> blocked,
                    const std::vector<Dependence>& needs, const History& history) {
  constexpr size_t kMostShown = 8;
  Fault fault;
  std::string route;
  size_t length = 0;
  for (size_t at = start; length == 0 || at != start; at = needs[at].on, ++length) {
    if (length == kMostShown) route += "... -> ";
    if (length >= kMostShown) continue;
    const Mention& record = needs[at].record;
    const TaskPlace place = history.PlaceOf(record);
    route += history.WhereIs({blocked[at].wait.number}) + " -> ";
    fault.tasks.push_back(
        {blocked[at].wait.number, kNoId,
         fmt::format("needs rank {} stream {} task {}{}, which is held up", place.rank,
                     place.stream, place.index,
                     place.line != 0 ? fmt::format(", line {}", place.line) : "")});
  }
  fault.message =
      fmt::format("a cycle of {}, each for a record that stands behind the next: {}{}",
                  Counted(length, "wait"), route, history.WhereIs({blocked[start].wait.number}));
  return fault;
}

}  // namespace

void ReportDeadlocks(std::span<const BlockedStream> blocked, std::span<const FedTask> unrun,
                     const History& history, FindingLog& log) {
  const Resources& resources = history.resources();
  const auto rank_of = [&](size_t index) {
    return resources.streams[blocked[index].wait.stream].rank;
  };
  absl::flat_hash_map<StreamId, size_t> index_of_stream;
  for (size_t index = 0; index < blocked.size(); ++index) {
    index_of_stream[blocked[index].wait.stream] = index;
  }
  absl::flat_hash_map<SignalKey, Dependence> next_record;
  for (const FedTask& task : unrun) {
    ForEachSignal(task, [&](const SignalKey& key, uint32_t request) {
      next_record.try_emplace(key,
                              Dependence{index_of_stream.at(task.stream), {task.number, request}});
    });
  }

  std::vector<Dependence> needs(blocked.size());
  for (size_t index = 0; index < blocked.size(); ++index) {
    const FedTask& wait = blocked[index].wait;
    for (uint32_t bits = blocked[index].missing_bits; bits != 0; bits &= bits - 1) {
      const SignalKey key = KeyOf(wait, std::countr_zero(bits));
      const auto record = next_record.find(key);
      needs[index] = record != next_record.end() ? record->second : Dependence();
      if (record != next_record.end()) continue;
      log.Add(FindingKind::kDeadlock, std::string(KindName(wait.task.kind)), rank_of(index),
              [&] { return DescribeSilence(wait, key, blocked.size(), history); });
      break;
    }
  }

  // Every other stream leads to one of those waits, or into a cycle.
  std::vector<size_t> visited_from(blocked.size(), SIZE_MAX);
  for (size_t start = 0; start < blocked.size(); ++start) {
    size_t at = start;
    for (; at != SIZE_MAX && visited_from[at] == SIZE_MAX; at = needs[at].on) {
      visited_from[at] = start;
    }
    if (at == SIZE_MAX || visited_from[at] != start) continue;
    log.Add(FindingKind::kDeadlock, "cycle", rank_of(at),
            [&] { return DescribeCycle(at, blocked, needs, history); });
  }
}

}  // namespace hcclsim::check
