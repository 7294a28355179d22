#include "simulator/data/data_check.h"

#include <absl/container/flat_hash_map.h>

#include <cstring>

#include "simulator/data/buffer_memory.h"
#include "simulator/data/test_data.h"

namespace hcclsim {
namespace {

// Plays the callers: gives each call its input, and judges its output.
class Callers final : public BufferMemory {
 public:
  Callers(const Resources& resources, uint32_t seed, DataCheck& outcome, ProgressMeter* progress)
      : BufferMemory(resources, progress), seed_(seed), outcome_(outcome) {}

  void OnStep(StreamId stream, const Segment& segment, const Task& task) override {
    if (task.kind == Kind::kCallBegin) Begin(open_[stream], segment.calls[task.operand]);
    if (task.kind != Kind::kCallEnd || open_[stream].empty()) return;
    if (open_[stream].back().judged) Judge(open_[stream].back());
    open_[stream].pop_back();
  }

 private:
  static constexpr std::byte kUnwritten{0xA5};

  struct OpenCall {
    const Call* call = nullptr;
    uint64_t ordinal = 0;
    bool judged = false;  // it has a claim, and stands in no other call that has one
  };
  // A reduction that every rank must end with is worked out once.
  struct Reference {
    std::vector<std::byte> bytes;
    Rank readers = 0;
  };

  Rank RanksOf(const Call& call) const {
    return static_cast<Rank>(resources_.comms[call.comm].members.size());
  }
  TestData DataOf(const OpenCall& open) const {
    return {*open.call->claim, RanksOf(*open.call),
            (open.ordinal * resources_.comms.size() + open.call->comm) * 31 + seed_};
  }

  void Begin(std::vector<OpenCall>& open, const Call& call) {
    const bool judged = call.claim != nullptr && std::ranges::none_of(open, &OpenCall::judged);
    open.push_back({&call, calls_made_[{call.comm, call.position}]++, judged});
    if (!judged) return;
    std::ranges::fill(SpanOf(call.output), kUnwritten);
    DataOf(open.back()).Fill(call.position, 0, SpanOf(call.input));
  }

  void Judge(const OpenCall& open) {
    const Call& call = *open.call;
    const TestData data = DataOf(open);
    const std::span<std::byte> input = SpanOf(call.input);
    const std::span<std::byte> output = SpanOf(call.output);
    std::byte* const shared = std::max(input.data(), output.data());
    const ptrdiff_t shared_bytes =
        std::min(input.data() + input.size(), output.data() + output.size()) - shared;
    const bool aliased = !input.empty() && !output.empty() && shared_bytes > 0;
    wanted_.assign(output.size(), kUnwritten);
    if (aliased) {
      data.Fill(call.position, static_cast<uint64_t>(shared - input.data()),
                {wanted_.data() + (shared - output.data()), static_cast<size_t>(shared_bytes)});
    }
    for (const OutputPiece& piece : ExpectedOutput(*call.claim, RanksOf(call), call.position)) {
      if (piece.output_offset + piece.bytes > wanted_.size()) continue;
      const std::span<std::byte> place(wanted_.data() + piece.output_offset, piece.bytes);
      if (call.claim->op != OpType::kAllReduce) {
        data.Fill(piece.source, piece.input_offset, place);
        continue;
      }
      Reference& reference = references_[{call.comm, open.ordinal}];
      if (reference.bytes.size() != piece.bytes) {
        reference.bytes.resize(piece.bytes);
        data.Fill(kEveryRank, 0, reference.bytes);
      }
      std::ranges::copy(reference.bytes, place.begin());
      if (++reference.readers == RanksOf(call)) references_.erase({call.comm, open.ordinal});
    }
    Compare(FindingKind::kWrongResult, call.output, call.claim->dtype);
    if (aliased || Aliased(*call.claim)) return;
    wanted_.resize(input.size());
    data.Fill(call.position, 0, wanted_);
    Compare(FindingKind::kInputClobbered, call.input, call.claim->dtype);
  }

  void Compare(FindingKind kind, Range range, DataType dtype) {
    const std::span<std::byte> held = SpanOf(range);
    if (seed_ == 0) outcome_.bytes_compared += held.size();
    if (held.empty() || std::memcmp(held.data(), wanted_.data(), held.size()) == 0) return;
    if (const auto same = std::ranges::find(outcome_.findings, kind, &Finding::kind);
        same != outcome_.findings.end()) {
      ++same->count;
      return;
    }
    const size_t size = SizeOf(dtype);
    const size_t offset =
        static_cast<size_t>(std::ranges::mismatch(held, wanted_).in1 - held.begin()) / size * size;
    const auto hex = [&](std::span<const std::byte> bytes) {
      std::string text = "0x";
      for (size_t index = std::min(offset + size, bytes.size()); index-- > offset;) {
        text += fmt::format("{:02x}", std::to_integer<int>(bytes[index]));
      }
      return text;
    };
    outcome_.findings.push_back(
        {.kind = kind,
         .message = fmt::format(
             "on real bytes, in interleaving {}, the element at {} is {} and should be {}", seed_,
             Quoted(resources_.AddressText(range.address + offset)), hex(held), hex(wanted_))});
  }

  const uint32_t seed_;
  DataCheck& outcome_;
  absl::flat_hash_map<StreamId, std::vector<OpenCall>> open_;
  absl::flat_hash_map<std::pair<CommId, Rank>, uint64_t> calls_made_;
  absl::flat_hash_map<std::pair<CommId, uint64_t>, Reference> references_;
  std::vector<std::byte> wanted_;
};

}  // namespace

absl::StatusOr<DataCheck> CheckOnData(const Schedule& schedule, uint32_t interleavings,
                                      ProgressMeter* progress) {
  const Resources& resources = schedule.resources;
  HCCLSIM_RETURN_IF_ERROR(CheckMemoryFor(schedule));
  if (progress != nullptr) progress->StartPhase("moving real bytes", interleavings);
  DataCheck outcome;
  for (; outcome.interleavings < interleavings && outcome.findings.empty();
       ++outcome.interleavings) {
    Callers callers(resources, outcome.interleavings, outcome, progress);
    HCCLSIM_RETURN_IF_ERROR(callers.Map());
    DataPlane plane(resources, callers, outcome.interleavings);
    for (const SegmentPtr& segment : schedule.segments) plane.Feed(segment);
    if (progress != nullptr) progress->Advance(1);
    for (StreamId id = 0; id < resources.streams.size() && outcome.findings.empty(); ++id) {
      if (plane.BlockedAt(id) == nullptr) continue;
      outcome.findings.push_back(
          {.kind = FindingKind::kDeadlock,
           .message = fmt::format(
               "on real bytes, in interleaving {}, rank {} stream {} waits for ever",
               outcome.interleavings, resources.streams[id].rank, resources.streams[id].number)});
    }
  }
  return outcome;
}

}  // namespace hcclsim
