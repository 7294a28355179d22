// What real HCCL can be told to run, and how to tell it.
#pragma once

#include "simulator/analysis/study.h"

namespace hcclsim {

// "auto", then HCCL_ALGO strings; on the 950, whose HCCL_ALGO leaves no choice, the names that its
// tuner plugin can select.
std::vector<std::string> SettableAlgorithms(const Cluster& cluster, OpType op);

// Consecutive sizes of one series of a search that have the same winner.
struct Stretch {
  const Point* first = nullptr;
  const Point* last = nullptr;
};
std::vector<Stretch> StretchesOf(const Study& search, std::string_view series);

// The environment for one "settable" point, as in "HCCL_ALGO='...' HCCL_BUFFSIZE=200".
std::string EnvironmentOf(const Study& search, const Point& point);
// A shell file with a block for each stretch. HCCL takes one setting, so only the last is active.
std::string SettingsScript(const Study& search);
// The rules for HCCL's tuner plugin, which only the 950's cost-based selector reads.
absl::StatusOr<std::string> TunerJson(const Study& search);

}  // namespace hcclsim
