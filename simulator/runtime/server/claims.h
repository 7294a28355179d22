// The results that a program's calls claim, matched between ranks.
//
// A call's tasks are recorded before all is known about it: an AlltoAllV needs every rank's counts,
// and a kernel may yet compute with its own CPU, which no task stands for. So each rank's Call
// holds a claim of its own at first, and Settle gives the one that the checker is to prove. A
// result that it cannot prove is compared on real bytes as the call runs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <map>

#include "hccl/workload/notes.h"
#include "hccl/workload/rank_call.h"
#include "simulator/runtime/run.h"
#include "simulator/runtime/server/output_check.h"

namespace hcclsim::runtime {

inline bool Overlap(Range a, Range b) {
  return std::max(a.address, b.address) < std::min(a.address + a.bytes, b.address + b.bytes);
}

class Claims {
 public:
  // `bytes_of` gives the memory of a range; empty if it has none.
  Claims(const Resources& resources, DataMode data,
         std::function<std::span<std::byte>(Range)> bytes_of)
      : resources_(resources), data_(data), bytes_of_(std::move(bytes_of)) {}

  // As the program queues it. `call.claim` must be shared with no other call. `row` is set where
  // the claim lacks the counts of the other ranks.
  void Open(const Call& call, std::optional<RankCall> row = std::nullopt);
  // Gives up the proof of an open call, on all of its ranks. `reason` follows "since".
  void CompareBytes(const Call& call, std::string_view reason);
  void Close(const Call& call);

  // As the data plane passes it. `place` is the call's key in CallNotes.
  void OnBegin(const Call& call, CallNotes::key_type place);
  void OnEnd(const Call& call);

  // Puts the final claim, or none, in a call that was opened here.
  void Settle(Call& call, CallNotes& notes) const;
  uint64_t unproved_calls() const;
  std::vector<Finding> Findings() const;

 private:
  struct Part {
    Call call;
    std::optional<RankCall> row;
    std::optional<CallNotes::key_type> place;
    Bytes output;
    bool input_changed = false;
  };
  // The k-th claims of the members of one communicator.
  struct Match {
    uint64_t ordinal = 0;
    std::vector<Part> parts;
    std::vector<Bytes> inputs;
    size_t opened = 0;  // each of these three counts ranks
    size_t closed = 0;
    size_t ended = 0;
    bool agreed = false;
    std::shared_ptr<const Collective> from_rows;
    std::string_view unproved_since;
    bool compared = false;

    bool unproved() const { return agreed && !unproved_since.empty(); }
    bool may_need_bytes() const { return closed < parts.size() || unproved(); }
    const Collective& ClaimOf(const Part& part) const {
      return from_rows ? *from_rows : *part.call.claim;
    }
  };

  Match* Find(const Call& call) const;
  void Agree(Match& match);
  void Compare(Match& match);
  void Report(FindingKind kind, std::string message);
  std::string NameOf(const Match& match) const;

  const Resources& resources_;
  const DataMode data_;
  const std::function<std::span<std::byte>(Range)> bytes_of_;
  std::map<CommId, std::deque<Match>> matches_;
  absl::flat_hash_map<std::pair<CommId, Rank>, uint64_t> opened_;
  absl::flat_hash_map<const Collective*, Match*> by_claim_;
  std::vector<Finding> faults_;  // the first of each kind
};

}  // namespace hcclsim::runtime
