#include "simulator/runtime/server/claims.h"

#include "simulator/data/test_data.h"

namespace hcclsim::runtime {
namespace {

bool IsSameCall(const Collective& a, const Collective& b) {
  return std::tie(a.op, a.dtype, a.count, a.counts) == std::tie(b.op, b.dtype, b.count, b.counts) &&
         (!Reduces(a.op) || a.reduce == b.reduce) && (!HasRoot(a.op) || a.root == b.root);
}

}  // namespace

Claims::Match* Claims::Find(const Call& call) const {
  const auto found = by_claim_.find(call.claim.get());
  return found == by_claim_.end() ? nullptr : found->second;
}

std::string Claims::NameOf(const Match& match) const {
  const Call& call = match.parts[0].call;
  return fmt::format("call {} of communicator {} ({})", match.ordinal,
                     Quoted(resources_.comms[call.comm].name), LowerNameOf(call.claim->op));
}

void Claims::Report(FindingKind kind, std::string message) {
  const auto earlier = std::ranges::find(faults_, kind, &Finding::kind);
  if (earlier != faults_.end()) {
    ++earlier->count;
  } else {
    faults_.push_back({.kind = kind, .message = std::move(message)});
  }
}

void Claims::Open(const Call& call, std::optional<RankCall> row) {
  std::deque<Match>& matches = matches_[call.comm];
  const uint64_t ordinal = opened_[{call.comm, call.position}]++;
  if (ordinal == matches.size()) {
    const size_t ranks = resources_.comms[call.comm].members.size();
    matches.push_back({ordinal, std::vector<Part>(ranks), std::vector<Bytes>(ranks)});
  }
  Match& match = matches[ordinal];
  match.parts[call.position] = {call, std::move(row)};
  by_claim_[call.claim.get()] = &match;
  if (++match.opened == match.parts.size()) Agree(match);
}

// Where whole claims differ, they are kept, and the checker says how.
void Claims::Agree(Match& match) {
  const Call& first = match.parts[0].call;
  std::vector<const RankCall*> rows;
  for (const Part& part : match.parts) {
    if (!IsSameCall(*first.claim, *part.call.claim)) return;
    if (part.row) rows.push_back(&*part.row);
  }
  if (rows.size() == match.parts.size()) {
    const std::vector<Rank>& members = resources_.comms[first.comm].members;
    if (const std::optional<Disagreement> disagreement = FindDisagreement(rows, members)) {
      return Report(FindingKind::kMismatch,
                    fmt::format("the ranks disagree on {}: {}", NameOf(match), disagreement->text));
    }
    Collective whole = AgreedCollective(rows);
    if (const absl::Status status = Validate(whole, static_cast<Rank>(members.size()));
        !status.ok()) {
      return Report(FindingKind::kUnsupported,
                    fmt::format("{}: {}", NameOf(match), MessageOf(status)));
    }
    match.from_rows = std::make_shared<const Collective>(std::move(whole));
  }
  match.agreed = true;
}

void Claims::CompareBytes(const Call& call, std::string_view reason) {
  if (Match* match = Find(call)) match->unproved_since = reason;
}

void Claims::Close(const Call& call) {
  if (Match* match = Find(call)) ++match->closed;
}

void Claims::OnBegin(const Call& call, CallNotes::key_type place) {
  Match* match = Find(call);
  if (match == nullptr) return;
  Part& part = match->parts[call.position];
  part.place = place;
  if (data_ < DataMode::kCompare || !match->may_need_bytes()) return;
  const std::span<std::byte> input = bytes_of_(part.call.input);
  if (data_ == DataMode::kGenerate) {
    TestData(*call.claim, static_cast<Rank>(match->parts.size()), match->ordinal)
        .Fill(call.position, 0, input);
  }
  match->inputs[call.position].assign(input.begin(), input.end());
}

void Claims::OnEnd(const Call& call) {
  Match* match = Find(call);
  if (match == nullptr || data_ < DataMode::kCompare) return;
  if (Part& part = match->parts[call.position]; match->may_need_bytes()) {
    const std::span<std::byte> output = bytes_of_(part.call.output);
    part.output.assign(output.begin(), output.end());
    part.input_changed =
        !Overlap(part.call.input, part.call.output) &&
        !std::ranges::equal(bytes_of_(part.call.input), match->inputs[call.position]);
  }
  if (++match->ended < match->parts.size()) return;
  if (match->unproved()) Compare(*match);
  match->inputs = std::vector<Bytes>();
  for (Part& part : match->parts) part.output = Bytes();
}

void Claims::Compare(Match& match) {
  match.compared = true;
  OutputCheck check(match.inputs, /*exact=*/data_ == DataMode::kGenerate);
  for (const Part& part : match.parts) {
    const Rank rank = resources_.comms[part.call.comm].members[part.call.position];
    if (const std::optional<uint64_t> wrong =
            check.FirstWrongElement(match.ClaimOf(part), part.call.position, part.output)) {
      Report(FindingKind::kWrongResult,
             fmt::format("on real bytes, {} leaves element {} of rank {}'s output wrong",
                         NameOf(match), *wrong, rank));
    }
    if (part.input_changed) {
      Report(FindingKind::kInputClobbered,
             fmt::format("on real bytes, {} changes the input of rank {}", NameOf(match), rank));
    }
  }
}

void Claims::Settle(Call& call, CallNotes& notes) const {
  const Match* match = Find(call);
  if (match == nullptr) return;
  const Part& part = match->parts[call.position];
  if (part.row) call.claim = match->from_rows;
  if (!match->unproved()) return;
  call.claim = nullptr;
  if (!part.place) return;
  const Collective& claim = *part.call.claim;
  const uint64_t count = claim.count > 0 ? claim.count : call.input.bytes / SizeOf(claim.dtype);
  notes.try_emplace(*part.place, CallNote{claim.op, call.comm, claim.dtype, count, call.input.bytes,
                                          call.output.bytes});
}

uint64_t Claims::unproved_calls() const {
  uint64_t calls = 0;
  for (const auto& [comm, matches] : matches_) {
    calls += static_cast<uint64_t>(std::ranges::count_if(matches, &Match::unproved));
  }
  return calls;
}

std::vector<Finding> Claims::Findings() const {
  std::map<std::pair<std::string_view, bool>, Finding> warnings;
  for (const auto& [comm, matches] : matches_) {
    for (const Match& match : matches) {
      if (!match.unproved()) continue;
      const std::string_view instead =
          match.compared             ? "it was compared on the real bytes of this run"
          : data_ == DataMode::kNone ? "with --no-data it is not compared on real bytes either"
                                     : "it was not compared on real bytes either";
      std::string message = fmt::format("the result of {} is not proved, since {}; {}",
                                        NameOf(match), match.unproved_since, instead);
      Finding& warning =
          warnings
              .try_emplace({match.unproved_since, match.compared},
                           Finding{FindingKind::kUnsupported, Severity::kWarning, message, {}, 0})
              .first->second;
      ++warning.count;
      // The order of the communicators differs between runs, and the one that is named must not.
      if (message < warning.message) warning.message = std::move(message);
    }
  }
  std::vector<Finding> findings = faults_;
  for (const auto& [likeness, warning] : warnings) findings.push_back(warning);
  return findings;
}

}  // namespace hcclsim::runtime
