#include "simulator/runtime/server/issuer.h"

#include <absl/strings/str_join.h>

namespace hcclsim::runtime {
namespace {

uint64_t BytesOf(const PeerTransfer& transfer) { return transfer.count * SizeOf(transfer.dtype); }

// A buffer that the rank lacks is empty, at any address of that rank.
Range RangeOf(Address address, Address fallback, uint64_t bytes) {
  return address != 0 ? Range{address, bytes} : Range{fallback, 0};
}

bool SendsOverlap(const ProgramCall& program) {
  std::vector<Range> sent;
  for (size_t index = 0; index < program.transfers.size(); ++index) {
    if (!program.call.transfers[index].receives) {
      sent.push_back({program.transfers[index], BytesOf(program.call.transfers[index])});
    }
  }
  std::ranges::sort(sent, {}, &Range::address);
  return std::ranges::adjacent_find(
             sent, [](Range a, Range b) { return a.address + a.bytes > b.address; }) != sent.end();
}

}  // namespace

QueuedCall Issuer::Hold(Held held) {
  const Stream& stream = resources().streams[held.thread];
  const Held& kept = held_[next_tag_] = std::move(held);
  return {stream.rank,       stream.number,         kept.work ? nullptr : &kept.program.call,
          kept.program.comm, kept.program.position, marks_.sites().OriginOf(kept.site).line,
          {next_tag_++, 0}};
}

QueuedCall Issuer::Hold(Thread thread, SiteId site, Work work) {
  return Hold({.thread = thread, .site = site, .work = std::move(work)});
}
QueuedCall Issuer::Hold(Thread thread, SiteId site, ProgramCall call) {
  return Hold({.thread = thread, .site = site, .program = std::move(call)});
}

void Issuer::Tidy() {
  for (const uint64_t tag : issued_) held_.erase(tag);
  issued_.clear();
}

void Issuer::IssueLocal(const QueuedCall& work) {
  marks_.Mark(HeldFor(work).thread, HeldFor(work).site);
  HeldFor(work).work(builder_, HeldFor(work).thread);
  issued_.push_back(work.tag[0]);
}

absl::Status Issuer::Mismatch(std::string message, std::span<const QueuedCall> witnesses) {
  mismatch_ = {.kind = FindingKind::kMismatch, .message = std::move(message)};
  for (const QueuedCall& call : witnesses) {
    mismatch_->tasks.push_back(
        marks_.sites().PlaceOf(HeldFor(call).site, call.rank, CallText(*call.call)));
    mismatch_->tasks.back().stream = call.stream;
  }
  return Invalid("{}", mismatch_->message);
}

void Issuer::Locate(Finding& finding) const {
  for (TaskPlace& place : finding.tasks) {
    for (const auto& [tag, held] : held_) {
      const TaskOrigin origin = marks_.sites().OriginOf(held.site);
      if (!held.work && origin.line == place.line &&
          resources().streams[held.thread].rank == place.rank) {
        resources().Locate(origin, place);
      }
    }
  }
}

// An algorithm that is named serves the operators that it supports, and HCCL picks for the rest.
absl::Status Issuer::Append(const Invocation& call, BuildOptions options) {
  const Algorithm* named = options.registry->Find(options.algorithm);
  if (named != nullptr ? !named->Supports(call.collective->op)
                       : IsPointToPoint(call.collective->op)) {
    options.algorithm = "auto";
  }
  for (const Invocation::Member& member : call.members) CountCall(member.thread);
  return AppendCollective(builder_, call, options).status();
}

absl::Status Issuer::IssueCollective(std::span<const QueuedCall> by_position) {
  const auto ranks = static_cast<Rank>(by_position.size());
  const CommId comm = by_position[0].comm;
  const uint64_t ordinal = collectives_issued_[comm]++;
  std::vector<const RankCall*> calls;
  for (const QueuedCall& member : by_position) calls.push_back(member.call);
  if (const std::optional<Disagreement> disagreement =
          FindDisagreement(calls, resources().comms[comm].members)) {
    std::vector<QueuedCall> witnesses;
    for (const Rank position : disagreement->witnesses) witnesses.push_back(by_position[position]);
    return Mismatch(fmt::format("the ranks disagree on call {} of communicator {}: {}", ordinal,
                                Quoted(resources().comms[comm].name), disagreement->text),
                    witnesses);
  }
  const CommSettings& settings = HeldFor(by_position[0]).program.settings;
  const auto collective = std::make_shared<Collective>(AgreedCollective(calls));
  collective->deterministic = settings.deterministic;
  HCCLSIM_RETURN_IF_ERROR(Validate(*collective, ranks));
  Invocation call{comm, collective};
  collective->in_place = collective->op != OpType::kBroadcast && !HasMatrix(collective->op);
  for (const QueuedCall& member : by_position) {
    const Held& held = HeldFor(member);
    marks_.Mark(held.thread, held.site);
    const auto [send, recv] = std::pair(held.program.send, held.program.recv);
    const Address fallback = builder_.CclBuffer(comm, member.rank, 2 * settings.build.buffsize);
    call.members.push_back(
        {member.rank, held.thread,
         RangeOf(send, fallback, InputBytes(*collective, ranks, member.position)),
         RangeOf(recv, fallback, OutputBytes(*collective, ranks, member.position))});
    const Aliasing aliasing = AliasingOf(*collective, ranks, member.position);
    if (send == 0 || send - aliasing.input_offset != recv - aliasing.output_offset) {
      collective->in_place = false;
    }
    issued_.push_back(member.tag[0]);
  }
  return Append(call, settings.build);
}

CommId Issuer::CommOf(CommId parent, const std::vector<Rank>& ranks, uint32_t copy) {
  const auto [entry, added] = small_comms_.try_emplace({parent, ranks, copy});
  if (added) {
    entry->second = builder_.writer().AddComm(
        {fmt::format("{} ({}{})", resources().comms[parent].name, absl::StrJoin(ranks, " to "),
                     copy > 0 ? fmt::format(", {}", copy) : ""),
         ranks});
  }
  return entry->second;
}

// A worker for each peer and direction. A call owns its input, so sends of the same bytes share
// one.
void Issuer::AssignWorkers(const QueuedCall& call, Held& held) {
  const bool one_sender = SendsOverlap(held.program);
  std::vector<Thread>& pool = batch_threads_[{call.comm, call.rank}];
  absl::flat_hash_map<std::pair<bool, Rank>, size_t> index_of;
  for (const PeerTransfer& transfer : call.call->transfers) {
    const size_t index =
        index_of
            .try_emplace({transfer.receives, one_sender && !transfer.receives ? 0 : transfer.peer},
                         index_of.size())
            .first->second;
    if (index == pool.size()) pool.push_back(new_thread_(call.rank));
    if (index == held.workers.size()) held.workers.push_back(pool[index]);
    held.worker_of.push_back(pool[index]);
  }
}

void Issuer::OpenTransfers(const QueuedCall& call) {
  Held& held = HeldFor(call);
  marks_.Mark(held.thread, held.site);
  const std::vector<PeerTransfer>& transfers = call.call->transfers;
  CallNote& note = notes_[{held.thread, calls_begun_[held.thread]}] = {call.call->op, call.comm,
                                                                       transfers[0].dtype};
  for (const PeerTransfer& transfer : transfers) {
    note.count += transfer.count;
    (transfer.receives ? note.output_bytes : note.input_bytes) += BytesOf(transfer);
  }
  if (transfers.size() == 1) return;
  AssignWorkers(call, held);
  for (const Thread worker : held.workers) marks_.Mark(worker, held.site);
  ScheduleWriter& writer = builder_.writer();
  writer.SetMode(held.program.settings.build.mode.value_or(ExpansionMode::kHost));
  writer.Append(held.thread,
                writer.CallTask(Kind::kCallBegin,
                                {.comm = CommOf(call.comm, {call.rank}), .algorithm = "batch"}));
  CountCall(held.thread);
  builder_.Fork(held.thread, held.workers);
}

void Issuer::CloseTransfers(const QueuedCall& call) {
  const Held& held = HeldFor(call);
  issued_.push_back(call.tag[0]);
  if (held.workers.empty()) return;
  builder_.Join(held.thread, held.workers);
  ScheduleWriter& writer = builder_.writer();
  writer.Append(held.thread,
                writer.CallTask(Kind::kCallEnd,
                                {.comm = CommOf(call.comm, {call.rank}), .algorithm = "batch"}));
}

absl::Status Issuer::IssueTransfer(Side sender, Side receiver) {
  const PeerTransfer& sent = sender.call.call->transfers[sender.transfer];
  const PeerTransfer& expected = receiver.call.call->transfers[receiver.transfer];
  if (sent.count != expected.count || sent.dtype != expected.dtype) {
    return Mismatch(
        fmt::format("rank {} sends {} on communicator {}, and rank {} expects {}", sender.call.rank,
                    TransferText(sent), Quoted(resources().comms[sender.call.comm].name),
                    receiver.call.rank, TransferText(expected)),
        std::array{sender.call, receiver.call});
  }
  if (sent.count == 0) return absl::OkStatus();
  Invocation call{CommOf(sender.call.comm, {sender.call.rank, receiver.call.rank}),
                  std::make_shared<const Collective>(Collective{
                      .op = OpType::kSend, .dtype = sent.dtype, .counts = {0, sent.count, 0, 0}})};
  for (const auto& [side, index] : {sender, receiver}) {
    const Held& held = HeldFor(side);
    const Address address = held.program.transfers[index];
    const bool sends = call.members.empty();
    call.members.push_back({side.rank,
                            held.workers.empty() ? held.thread : held.worker_of[index],
                            {address, sends ? BytesOf(sent) : 0},
                            {address, sends ? 0 : BytesOf(sent)}});
  }
  return Append(call, HeldFor(sender.call).program.settings.build);
}

}  // namespace hcclsim::runtime
