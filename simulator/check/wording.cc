#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

std::string MoveText(const Resources& resources, const Segment& segment, const Task& task) {
  const Move& move = segment.moves[task.operand];
  std::string text = resources.AddressText(move.src);
  if (task.kind == Kind::kLocalReduce) {
    text += " and " + resources.AddressText(segment.second_sources[move.second_source]);
  }
  text += fmt::format(" -> {}, {}", resources.AddressText(move.dst), Counted(move.bytes, "byte"));
  if (IsReduce(task.kind)) {
    text += fmt::format(", {} {}", LowerNameOf(task.dtype), LowerNameOf(task.reduce));
  }
  return text;
}

std::string DoorbellText(const Resources& resources, const Segment& segment, const Task& task) {
  const Doorbell& doorbell = segment.doorbells[task.operand];
  const Queue& queue = resources.queues[doorbell.queue];
  return fmt::format("on queue {} to rank {}, {}", queue.number, queue.peer,
                     doorbell.requests == 1
                         ? TaskText(resources, segment, segment.RequestsOf(doorbell)[0])
                         : Counted(doorbell.requests, "request"));
}

std::string OperandText(const Resources& resources, const Segment& segment, const Task& task) {
  const Kind kind = task.kind;
  if (IsMove(kind)) return MoveText(resources, segment, task);
  if (IsDoorbell(kind)) return DoorbellText(resources, segment, task);
  if (IsCountTask(kind)) {
    const CountOperand& count = segment.counts[task.operand];
    return fmt::format("{}, value {:#x}", resources.NotifyText(count.notify), count.value);
  }
  if (IsDescriptor(kind) || kind == Kind::kNotify) return resources.NotifyText(task.operand);
  if (kind == Kind::kCompute || kind == Kind::kMark) return segment.activities[task.operand].name;
  if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
    return RangeText(resources, segment.accesses[task.operand]);
  }
  return fmt::format("{}", task.operand);
}

using Names = std::vector<std::pair<Labelled, uint32_t>>;

void ListOperands(const Segment& segment, const Task& task, Names& names) {
  const Kind kind = task.kind;
  if (IsMove(kind)) {
    const Move& move = segment.moves[task.operand];
    names.emplace_back(Labelled::kBuffer, BufferOf(move.src));
    names.emplace_back(Labelled::kBuffer, BufferOf(move.dst));
  } else if (IsDoorbell(kind)) {
    const Doorbell& doorbell = segment.doorbells[task.operand];
    names.emplace_back(Labelled::kQueue, doorbell.queue);
    if (doorbell.requests == 1) ListOperands(segment, segment.RequestsOf(doorbell)[0], names);
  } else if (IsCountTask(kind)) {
    names.emplace_back(Labelled::kNotify, segment.counts[task.operand].notify);
  } else if (IsDescriptor(kind) || kind == Kind::kNotify) {
    names.emplace_back(Labelled::kNotify, task.operand);
  } else if (kind == Kind::kHostRead || kind == Kind::kHostWrite) {
    names.emplace_back(Labelled::kBuffer, BufferOf(segment.accesses[task.operand].address));
  }
}

std::string ResourceText(const Resources& resources, Labelled table, uint32_t id) {
  switch (table) {
    case Labelled::kBuffer:
      return fmt::format("{}:{}", resources.buffers[id].rank, resources.buffers[id].name);
    case Labelled::kStream:
      return fmt::format("rank {} stream {}", resources.streams[id].rank,
                         resources.streams[id].number);
    case Labelled::kQueue:
      return fmt::format("rank {} queue {}", resources.queues[id].rank,
                         resources.queues[id].number);
    case Labelled::kNotify:
      break;
  }
  return resources.NotifyText(id);
}

}  // namespace

std::vector<std::string> LabelNotes(const Resources& resources, StreamId stream,
                                    const Segment& segment, const Task& task) {
  Names names = {{Labelled::kStream, stream}};
  ListOperands(segment, task, names);
  std::vector<std::string> notes;
  for (const auto& [table, id] : names) {
    if (const std::string_view label = resources.LabelOf(table, id); !label.empty()) {
      notes.push_back(
          Printable(fmt::format("{} is {}", ResourceText(resources, table, id), label)));
    }
  }
  return notes;
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    printable +=
        byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return printable;
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string RanksText(std::span<const Rank> ranks) {
  constexpr size_t kMostParts = 8;
  std::vector<std::string> parts;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (parts.size() == kMostParts) {
      parts.push_back(fmt::format("{} more", ranks.size() - first));
      break;
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    parts.push_back(last == first ? fmt::format("{}", ranks[first])
                                  : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t index = 0; index < parts.size(); ++index) {
    text += (index == 0 ? "" : index + 1 == parts.size() ? " and " : ", ") + parts[index];
  }
  return text;
}

std::string RangeText(const Resources& resources, Range range) {
  const Buffer& buffer = resources.BufferAt(range.address);
  const uint64_t offset = OffsetOf(range.address);
  return fmt::format("{}:{}[{}, {})", buffer.rank, buffer.name, offset, offset + range.bytes);
}

std::string TaskText(const Resources& resources, const Segment& segment, const Task& task) {
  if (task.kind == Kind::kCallBegin || task.kind == Kind::kCallEnd) {
    return fmt::format("the {} of the call ({})", task.kind == Kind::kCallBegin ? "start" : "end",
                       ClaimText(segment.calls[task.operand].claim.get()));
  }
  return fmt::format("{} {}", KindName(task.kind), OperandText(resources, segment, task));
}

std::string ClaimText(const Collective* claim) {
  if (claim == nullptr) return "no result claimed";
  std::string text = fmt::format(
      "{} of {}{}", LowerNameOf(claim->op),
      claim->counts.empty() && !HasMatrix(claim->op) ? fmt::format("{} ", claim->count) : "",
      LowerNameOf(claim->dtype));
  if (Reduces(claim->op)) text += " by " + LowerNameOf(claim->reduce);
  if (HasRoot(claim->op)) text += fmt::format(", root {}", claim->root);
  return text;
}

std::string BufferFamily(const Buffer& buffer) {
  std::string family = buffer.name;
  std::erase_if(family, [](char letter) { return letter >= '0' && letter <= '9'; });
  return family;
}

}  // namespace hcclsim::check
