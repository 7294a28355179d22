// The orderings that a valid schedule must have, and the finding for each one that it lacks.
#pragma once

#include "simulator/check/finding_log.h"
#include "simulator/check/order_graph.h"

namespace hcclsim::check {

// Why one task must be before another.
enum class Need : uint8_t {
  kAccesses,          // they touch the same bytes, and one writes
  kDoorbells,         // they ring one queue
  kWaitBeforeRecord,  // or the record can fall on a notify that is still set
  kWaitBeforeWait,    // or they compete for one record
  kPostValueApart,    // or a post_value can overwrite a bit
  kWaitValueApart,    // or a stray bit can block a wait_value
  kReducesPreferred,  // or the order of a floating-point reduction is open
  kReducesDemanded,   // the same, where it has to be fixed
};

struct Ordering {
  Node earlier = kNoNode;
  Node later = kNoNode;
  Need need = Need::kAccesses;
  uint64_t subject = 0;  // a byte of storage that both touch, a NotifyId or a QueueId
  Node shown = kNoNode;  // the task to name, when `later` only stands for the arrival at it
};

class Orderings {
 public:
  Orderings(OrderGraph& graph, const History& history, FindingLog& log, Progress& progress)
      : graph_(graph), history_(history), log_(log), progress_(progress) {}

  // True if it is known to hold. Otherwise it is reported, now or by Settle, or else Settle proves
  // it.
  bool Require(const Ordering& ordering) {
    const Answer answer = graph_.Ask(ordering.earlier, ordering.later);
    if (answer != Answer::kYes) [[unlikely]]
      Doubt(ordering, answer);
    return answer == Answer::kYes;
  }
  void Settle();
  // After Settle.
  void Renumber(const Renumbering& nodes);
  // Reports each move that is before none of `ends`, unless it is already part of a race.
  void RequireMovesBefore(std::span<const Node> ends);
  // Whether an open order of reduction into this rank's memory is already reported.
  bool ReportedReduces(Rank rank, Need need) const { return open_reduces_.contains({rank, need}); }

  Mention MentionOf(Node node, std::string part = "") const {
    return {graph_.TaskOf(node), graph_.RequestOf(node), std::move(part)};
  }

 private:
  void Doubt(const Ordering& ordering, Answer answer);
  bool CanChangeVerdict(Need need) const;
  void Report(const Ordering& ordering);
  Fault DescribeAccesses(const Ordering& ordering) const;
  Fault DescribeSignals(const Ordering& ordering) const;

  OrderGraph& graph_;
  const History& history_;
  FindingLog& log_;
  Progress& progress_;
  std::vector<Ordering> postponed_;
  absl::flat_hash_set<Node> racing_;
  absl::flat_hash_set<std::pair<Rank, Need>> open_reduces_;
  std::array<bool, 8> reported_ = {};  // by Need
  Ordering last_reported_;
};

}  // namespace hcclsim::check
