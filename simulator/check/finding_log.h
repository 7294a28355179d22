// Collects faults, folds the alike into one finding, and puts causes before their symptoms.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "simulator/check/history.h"

namespace hcclsim::check {

struct Fault {
  std::string message;
  std::vector<Mention> tasks;
  Severity severity = Severity::kError;
};

class FindingLog {
 public:
  explicit FindingLog(const History& history) : history_(history) {}

  // Faults of one kind and `likeness` are one finding. Only the first is asked to describe itself.
  void Add(FindingKind kind, std::string likeness, Rank rank, absl::FunctionRef<Fault()> describe);
  // Gives Finding::ranks to the mismatch of that likeness.
  void SetOutvotedRanks(const std::string& likeness, std::vector<Rank> ranks);
  bool Has(FindingKind kind) const { return counts_[static_cast<size_t>(kind)] > 0; }
  void ForEachTask(TaskVisitor visit);

  // Drops what an earlier stage makes meaningless.
  std::vector<Finding> Finish();
  // After Finish: the tasks of the first finding.
  std::span<const Mention> FirstTasks() const;

 private:
  struct Entry {
    FindingKind kind = FindingKind::kDeadlock;
    Fault fault;
    uint64_t count = 0;
    absl::flat_hash_set<Rank> ranks;
    std::vector<Rank> outvoted;
  };

  bool IsSymptom(FindingKind kind) const;

  const History& history_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::pair<FindingKind, std::string>, size_t> entry_of_;
  std::array<uint64_t, EnumNames<FindingKind>::kMembers.size()> counts_ = {};
};

}  // namespace hcclsim::check
