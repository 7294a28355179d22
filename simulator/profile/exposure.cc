#include "simulator/profile/exposure.h"

#include <algorithm>

#include "hccl/workload/rank_call.h"
#include "simulator/profile/rank_profile.h"

namespace hcclsim::profile {
namespace {

double Microseconds(Nanoseconds time) { return static_cast<double>(time) / 1e3; }

double TotalMicroseconds(const Intervals& intervals) {
  return Microseconds(LengthWithin(intervals, {0, INT64_MAX}));
}

}  // namespace

void ExposureMeter::OnTask(const TaskRecord& task) {
  if (task.kind != Kind::kCompute) return;
  compute_.resize(resources_.ranks);
  compute_[task.rank].push_back(task.time);
}

Exposure ExposureMeter::Finish() {
  tracker_.Finish();
  compute_.resize(resources_.ranks);
  for (Intervals& compute : compute_) compute = Union(std::move(compute));
  std::ranges::stable_sort(calls_, {}, [](const CallRecord& call) {
    return std::tuple(call.time.start, call.rank, call.number);
  });

  struct Member {
    uint64_t collectives = 0;
    Nanoseconds time = 0;
    Nanoseconds exposed = 0;
  };
  Exposure exposure;
  for (const Communicator& comm : resources_.comms) {
    exposure.comms.push_back({comm.name, static_cast<Rank>(comm.members.size())});
  }
  absl::flat_hash_map<std::pair<CommId, Rank>, Member> members;
  absl::flat_hash_map<std::pair<CommId, uint64_t>, uint32_t> collectives;
  std::vector<Intervals> busy(resources_.ranks);
  for (const CallRecord& record : calls_) {
    Member& member = members[{record.comm, record.rank}];
    Exposure::Comm& comm = exposure.comms[record.comm];
    auto index = static_cast<uint32_t>(exposure.calls.size());
    if (!IsPointToPoint(record.op)) {
      index = collectives.try_emplace({record.comm, member.collectives++}, index).first->second;
    }
    if (index == exposure.calls.size()) {
      exposure.calls.push_back({record.note != nullptr ? record.note->name : "",
                                tracker_.NameOf(record.algorithm), record.comm, record.op,
                                record.dtype, record.count, record.bytes,
                                Microseconds(record.time.start)});
      ++comm.calls;
    }
    const Nanoseconds exposed =
        record.time.length() - LengthWithin(compute_[record.rank], record.time);
    Exposure::Call& call = exposure.calls[index];
    call.time_us = std::max(call.time_us, Microseconds(record.time.length()));
    call.exposed_us = std::max(call.exposed_us, Microseconds(exposed));
    member.time += record.time.length();
    member.exposed += exposed;
    comm.time_us = std::max(comm.time_us, Microseconds(member.time));
    comm.exposed_us = std::max(comm.exposed_us, Microseconds(member.exposed));
    exposure.spans.push_back({record.rank, record.stream, index, record.time, exposed});
    busy[record.rank].push_back(record.time);
  }
  for (Rank rank = 0; rank < resources_.ranks; ++rank) {
    const Intervals exposed = Minus(Union(std::move(busy[rank])), compute_[rank]);
    exposure.compute_us = std::max(exposure.compute_us, TotalMicroseconds(compute_[rank]));
    exposure.exposed_us = std::max(exposure.exposed_us, TotalMicroseconds(exposed));
  }
  return exposure;
}

}  // namespace hcclsim::profile
