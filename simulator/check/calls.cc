#include "simulator/check/calls.h"

#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

Range Intersection(Range one, Range other) {
  const Address start = std::max(one.address, other.address);
  const Address end = std::min(one.address + one.bytes, other.address + other.bytes);
  return {start, end > start ? end - start : 0};
}

// An AllGather's blocks are one stretch of the inputs, which spares each rank a list of all ranks.
std::vector<OutputPiece> PiecesDemanded(const Collective& claim, Rank ranks, Rank position) {
  if (claim.op == OpType::kAllGather && claim.count > 0) {
    return {{.bytes = OutputBytes(claim, ranks, position)}};
  }
  std::vector<OutputPiece> pieces = ExpectedOutput(claim, ranks, position);
  std::ranges::sort(pieces, {}, &OutputPiece::output_offset);
  return pieces;
}

}  // namespace

Range StorageWithin(const Resources& resources, Range range) {
  if (range.bytes == 0) return {};
  const Buffer& buffer = resources.BufferAt(range.address);
  const uint64_t offset = std::min(OffsetOf(range.address), buffer.bytes);
  return {buffer.storage + offset, std::min(range.bytes, buffer.bytes - offset)};
}

// Input and output may share memory in just one way.
void Calls::WarnOfOddOverlap(const Call& call, TaskNumber task) {
  const Range input = StorageWithin(resources_, call.input);
  const Range output = StorageWithin(resources_, call.output);
  if (Intersection(input, output).bytes == 0) return;
  const auto ranks = static_cast<Rank>(resources_.comms[call.comm].members.size());
  const Aliasing legal = AliasingOf(*call.claim, ranks, call.position);
  if (input.address - legal.input_offset == output.address - legal.output_offset) return;
  log_.Add(FindingKind::kOverlap, "in place", RankOf(call), [&] {
    const bool in_output = legal.output_offset == 0 && input.bytes <= output.bytes;
    const auto offset = static_cast<int64_t>(input.address - output.address);
    return Fault{
        fmt::format("the {0} of {1} on rank {2} overlaps its {3} at offset {4}; in place, it "
                    "must start at offset {5} of the {3}",
                    in_output ? "input" : "output", LowerNameOf(call.claim->op), RankOf(call),
                    in_output ? "output" : "input", in_output ? offset : -offset,
                    in_output ? legal.input_offset : legal.output_offset),
        {{task}},
        Severity::kWarning};
  });
}

void Calls::ForEachNode(NodeVisitor visit) {
  for (auto& [stream, calls] : open_) {
    for (OpenCall& open : calls) visit(open.begin);
  }
  for (CommState& comm : comms_) {
    for (Meeting& meeting : comm.meetings) meeting.outputs.ForEachNode(visit);
  }
}

void Calls::ForEachTask(TaskVisitor visit) {
  for (CommState& comm : comms_) {
    for (Meeting& meeting : comm.meetings) visit(meeting.first_task);
  }
}

// The caller counts as writing the range, which keeps its value.
void Calls::Touch(Range range, Node node) {
  const Range storage = StorageWithin(resources_, range);
  if (storage.bytes == 0) return;
  memory_.Peek(storage, held_);
  memory_.Write(storage.address, held_, node);
}

void Calls::Begin(StreamId stream, const Call& call, TaskNumber task, Node node) {
  Meeting& meeting = Enter(call, task);
  auto& open = open_[stream];
  const bool agreed = SubjectOfDispute(meeting.first_claim.get(), call.claim.get()).empty();
  const bool proved =
      call.claim != nullptr && agreed && std::ranges::none_of(open, &OpenCall::proved);
  open.push_back({call, &meeting, node, proved});
  if (call.claim != nullptr && call.claim->deterministic) ++fixed_order_calls_[RankOf(call)];
  if (!proved) {
    Touch(call.output, node);
    Touch(call.input, node);
    return;
  }
  WarnOfOddOverlap(call, task);
  const Range output = StorageWithin(resources_, call.output);
  Range input = StorageWithin(resources_, call.input);
  input.bytes =
      values_.BytesOfOneSource({values_.InputOf(meeting.values, call.position), input.bytes});
  if (output.bytes > 0) {
    memory_.Write(output.address, {{{output.address, meeting.values, kUnwritten}, output.bytes}},
                  node);
  }
  if (input.bytes > 0) {
    memory_.Write(input.address, {{values_.InputOf(meeting.values, call.position), input.bytes}},
                  node);
  }
}

void Calls::End(StreamId stream, Node node) {
  auto& calls = open_[stream];
  if (calls.empty()) return;
  const OpenCall open = std::move(calls.back());
  calls.pop_back();
  const Call& call = open.call;
  if (open.proved) CheckResult(open, node);
  Touch(call.output, node);
  Touch(call.input, node);
  if (call.claim != nullptr && call.claim->deterministic) --fixed_order_calls_[RankOf(call)];
  ++open.meeting->ended;
  for (CommState& state = comms_[call.comm];
       !state.meetings.empty() && state.meetings.front().ended == state.calls_made.size();
       ++state.oldest) {
    if (state.meetings.front().values != kNoId) values_.EndCall(state.meetings.front().values);
    state.meetings.pop_front();
  }
}

void Calls::CheckResult(const OpenCall& open, Node end) {
  const Call& call = open.call;
  const CallId id = open.meeting->values;
  reported_at_this_end_.clear();
  uint64_t checked = 0;
  for (const OutputPiece& piece :
       PiecesDemanded(*call.claim, static_cast<Rank>(resources_.comms[call.comm].members.size()),
                      call.position)) {
    if (piece.output_offset + piece.bytes > call.output.bytes) {
      log_.Add(FindingKind::kOutOfBounds, "output", RankOf(call), [&] {
        return Fault{fmt::format("the result needs {} bytes of output, and the call gives {}",
                                 piece.output_offset + piece.bytes, call.output.bytes),
                     {orderings_.MentionOf(open.begin)}};
      });
      return;
    }
    CheckUntouched(open, {checked, piece.output_offset - checked}, end);
    const Value value =
        piece.source == kEveryRank ? Value{0, id, kReduced} : values_.InputOf(id, piece.source);
    CheckDemand(open,
                {.range = {call.output.address + piece.output_offset, piece.bytes},
                 .value = value + piece.input_offset},
                end);
    checked = piece.output_offset + piece.bytes;
  }
  CheckUntouched(open, {checked, call.output.bytes - checked}, end);
  if (Intersection(StorageWithin(resources_, call.input), StorageWithin(resources_, call.output))
              .bytes > 0 ||
      Aliased(*call.claim)) {
    return;
  }
  const Piece input{values_.InputOf(id, call.position), call.input.bytes};
  CheckDemand(open,
              {FindingKind::kInputClobbered,
               {call.input.address, values_.BytesOfOneSource(input)},
               input.value,
               true},
              end);
}

// A gap in the output holds what it held when the call began: input where the two share memory.
void Calls::CheckUntouched(const OpenCall& open, Extent gap, Node end) {
  const Call& call = open.call;
  const Range storage = StorageWithin(resources_, {call.output.address + gap.offset, gap.bytes});
  if (storage.bytes == 0) return;
  const Range input = StorageWithin(resources_, call.input);
  const Range shared = Intersection(storage, input);
  const auto check = [&](Address from, Address to, Value value) {
    CheckDemand(open,
                {.range = {call.output.address + gap.offset + (from - storage.address), to - from},
                 .value = value,
                 .untouched = true},
                end);
  };
  const CallId id = open.meeting->values;
  Address rest = storage.address;
  if (shared.bytes > 0) {
    check(rest, shared.address, {rest, id, kUnwritten});
    rest = shared.address + shared.bytes;
    check(shared.address, rest,
          values_.InputOf(id, call.position) + (shared.address - input.address));
  }
  check(rest, storage.address + storage.bytes, {rest, id, kUnwritten});
}

void Calls::CheckDemand(const OpenCall& open, const Demand& demand, Node end) {
  const Range storage = StorageWithin(resources_, demand.range);
  if (storage.bytes == 0) return;
  memory_.Peek(storage, held_);
  uint64_t offset = 0;
  for (const Piece& piece : held_) {
    const Value wanted = demand.value + offset;
    const bool reduced = wanted.form == kReduced && piece.value.call == wanted.call &&
                         piece.value.origin == wanted.origin &&
                         values_.IsFullReduction(piece.value);
    if (reduced) {
      CompareTrees(open, piece, end);
    } else if (piece.value != wanted) {
      const uint64_t bytes = values_.BytesOfOneSource({wanted, values_.BytesOfOneSource(piece)});
      ReportValue(open,
                  {demand.kind, {demand.range.address + offset, bytes}, wanted, demand.untouched},
                  piece.value, end);
    }
    offset += piece.bytes;
  }
}

void Calls::CompareTrees(const OpenCall& open, const Piece& piece, Node end) {
  const Call& call = open.call;
  const Collective& claim = *call.claim;
  if (claim.op != OpType::kAllReduce || !OrderMatters(claim.dtype, claim.reduce)) return;
  const Rank rank = RankOf(call);
  const bool demanded = DemandsFixedOrder(rank);
  // Where the order is open already, this run's trees say nothing more.
  if (orderings_.ReportedReduces(rank,
                                 demanded ? Need::kReducesDemanded : Need::kReducesPreferred)) {
    return;
  }
  open.meeting->outputs.Meet(
      piece.value.origin, {piece.value.origin + piece.bytes, piece.value.form, end},
      [&](Extent extent, const FirstTrees::Seen& first) {
        if (first.form == piece.value.form || !reported_at_this_end_.insert("trees").second) return;
        log_.Add(FindingKind::kUnorderedReduce, demanded ? "ranks demanded" : "ranks preferred",
                 rank, [&] {
                   const Range range{call.output.address + extent.offset, extent.bytes};
                   return Fault{fmt::format("{} is reduced in a different order than on another "
                                            "rank, so the two can round differently",
                                            RangeText(resources_, range)),
                                {orderings_.MentionOf(
                                     memory_.LastWriter(resources_.StorageOf(range.address)),
                                     "wrote it last"),
                                 orderings_.MentionOf(first.node, "has the other order")},
                                demanded ? Severity::kError : Severity::kWarning};
                 });
      });
}

void Calls::ReportValue(const OpenCall& open, const Demand& demand, Value held, Node end) {
  const Address storage = resources_.StorageOf(demand.range.address);
  const Node writer = memory_.LastWriter(storage);
  const bool never_written = writer == open.begin;
  const bool stale =
      held.form != kUnwritten && !IsSpoilt(held.form) && held.call != open.meeting->values;
  const std::string likeness = fmt::format("{} {} {} {} {}", NameOf(demand.kind), demand.untouched,
                                           never_written, stale, std::min(held.form, kFirstTree));
  if (!reported_at_this_end_.insert(likeness).second) return;
  log_.Add(demand.kind, likeness, RankOf(open.call), [&] {
    const bool in_input = demand.kind == FindingKind::kInputClobbered;
    const uint64_t element = SizeOf(open.call.claim->dtype);
    const uint64_t offset =
        demand.range.address - (in_input ? open.call.input : open.call.output).address;
    const uint64_t first = offset / element;
    const uint64_t last = (offset + demand.range.bytes - 1) / element;
    const std::string place =
        fmt::format("{} ({})", RangeText(resources_, demand.range),
                    first == last ? fmt::format("element {}", first)
                                  : fmt::format("elements {}-{}", first, last));
    const std::string wanted = in_input ? "must stay as the caller gave it"
                               : demand.untouched
                                   ? "must stay unwritten"
                                   : "should hold " + values_.Describe(demand.value, resources_);
    std::string found = "holds " + values_.Describe(held, resources_);
    if (stale) found += ", left by another call";
    if (held.form == kInput && !stale && demand.value.form == kReduced) {
      found += "; the other ranks are missing";
    }
    Fault fault{
        fmt::format("{} {}, but {}", place, wanted, never_written ? "was never written" : found)};
    if (IsSpoilt(held.form) && held.call != writer) {
      fault.tasks.push_back(orderings_.MentionOf(held.call, "is that reduce"));
    }
    fault.tasks.push_back(never_written ? orderings_.MentionOf(end)
                                        : orderings_.MentionOf(writer, "wrote it last"));
    return fault;
  });
}

}  // namespace hcclsim::check
