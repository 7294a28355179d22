#include "tasks/schedule.h"

#include <numeric>

namespace hcclsim {

std::string_view KindName(Kind kind) {
  static constexpr std::array<std::string_view, 29> kNames = {
      "local_record", "remote_record",   "wait",           "wait_value",
      "post_bits",    "wait_bits",       "post_value",     "local_copy",
      "local_reduce", "p2p_memcpy",      "sdma_reduce",    "rdma_send",
      "ub_send",      "local_addr_copy", "ub_direct_send", "write_value",
      "write",        "write_reduce",    "read",           "read_reduce",
      "notify",       "call_begin",      "call_end",       "compute",
      "mark",         "host_read",       "host_write",     "event_record",
      "event_wait"};
  return kNames[static_cast<size_t>(kind)];
}

uint64_t Resources::NumberOf(NotifyId notify) const {
  const uint32_t number = notifies[notify].number;
  return number < kFirstWideNumber ? number : wide_notify_numbers[number - kFirstWideNumber];
}

std::string Resources::AddressText(Address address) const {
  const Buffer& buffer = BufferAt(address);
  return fmt::format("{}:{}+{}", buffer.rank, buffer.name, OffsetOf(address));
}

std::string Resources::NotifyText(NotifyId notify) const {
  return fmt::format("{}:{}", notifies[notify].owner, NumberOf(notify));
}

void Resources::Locate(TaskOrigin origin, TaskPlace& place) const {
  place.line = origin.line;
  if (sources.empty() || (origin.line == 0 && origin.source == 0)) return;
  place.file = sources[origin.source].file;
  place.return_address = sources[origin.source].return_address;
  place.function = sources[origin.source].function;
  place.callers = sources[origin.source].callers;
}

std::string_view Resources::LabelOf(Labelled table, uint32_t id) const {
  const auto found = labels.find({table, id});
  return found == labels.end() ? std::string_view() : found->second;
}

void TaskCounts::Add(const Resources& resources, const Segment& segment) {
  // Several tables, so that a count does not wait for the store of the one before.
  constexpr size_t kTables = 4;
  std::array<std::array<uint32_t, static_cast<size_t>(Kind::kEventWait) + 1>, kTables> seen = {};
  const std::span<const Task> all = segment.tasks;
  for (size_t first = 0; first + kTables <= all.size(); first += kTables) {
    // Here and below, because the hardware's prefetcher stops at the end of each page.
    __builtin_prefetch(&all[first] + 256);
#pragma GCC unroll 4
    for (size_t table = 0; table < kTables; ++table) {
      ++seen[table][static_cast<size_t>(all[first + table].kind)];
    }
  }
  for (const Task& task : all.last(all.size() % kTables)) ++seen[0][static_cast<size_t>(task.kind)];
  for (size_t type = 0; type < by_type.size(); ++type) {
    for (const auto& table : seen) by_type[type] += table[type];
  }
  tasks = std::reduce(by_type.begin(), by_type.end());

  uint64_t remote = 0;
  uint64_t remote_bytes = 0;
  for (const Move& move : segment.moves) {
    __builtin_prefetch(&move + 64);
    const Channel& channel = resources.channels[move.channel];
    if (channel.from == channel.to) continue;
    ++remote;
    remote_bytes += move.bytes;
  }
  transfers += remote;
  transferred_bytes += remote_bytes;
}

TaskCounts CountTasks(const Schedule& schedule) {
  TaskCounts counts;
  for (const SegmentPtr& segment : schedule.segments) counts.Add(schedule.resources, *segment);
  return counts;
}

absl::Status Repeat(Schedule& schedule, uint64_t times) {
  if (times == 0) return Invalid("a schedule cannot run 0 times; use 1 or more");
  if (times == 1) return absl::OkStatus();
  const std::vector<SegmentPtr> once = schedule.segments;
  for (const SegmentPtr& segment : once) {
    if (schedule.resources.events > 0 || !segment->closed.empty()) {
      return Invalid("a saved schedule of several calls cannot be repeated; repeat its workload");
    }
  }
  for (uint64_t time = 1; time < times; ++time) {
    schedule.segments.insert(schedule.segments.end(), once.begin(), once.end());
  }
  return absl::OkStatus();
}

}  // namespace hcclsim
