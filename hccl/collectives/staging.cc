#include "hccl/collectives/staging.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace hcclsim {
namespace {

// The bytes of a range that are still to be copied.
class Pending {
 public:
  explicit Pending(Extent range) {
    if (range.bytes > 0) begin_by_end_[range.end()] = range.offset;
  }

  bool Covers(Extent range) const {
    const auto piece = begin_by_end_.lower_bound(range.end());
    return piece != begin_by_end_.end() && piece->second <= range.offset;
  }

  // Removes and gives what is pending of `range`.
  std::vector<Extent> Take(Extent range) {
    std::vector<Extent> taken;
    for (auto piece = begin_by_end_.upper_bound(range.offset);
         piece != begin_by_end_.end() && piece->second < range.end();) {
      const auto [end, begin] = *piece;
      const uint64_t from = std::max(begin, range.offset);
      taken.push_back({from, std::min(end, range.end()) - from});
      if (begin < from) begin_by_end_[from] = begin;
      if (end > range.end()) {
        piece->second = range.end();
        break;
      }
      piece = begin_by_end_.erase(piece);
    }
    return taken;
  }

 private:
  std::map<uint64_t, uint64_t> begin_by_end_;
};

Action Copy(Space to, Space from, Extent range, Verb verb, uint32_t step) {
  return {.src = range.offset,
          .dst = range.offset,
          .bytes = range.bytes,
          .step = step,
          .src_space = from,
          .dst_space = to,
          .verb = verb};
}

bool WritesVector(const Action& action) {
  return action.verb != Verb::kSend && action.dst_space == Space::kWork;
}
bool ReadsVector(const Action& action) {
  return action.verb != Verb::kReceive && action.src_space == Space::kWork;
}

void PullLastStepToOutput(Plan& plan, Pending& output) {
  const uint32_t last = plan.actions().back().step;
  const auto last_step =
      plan.actions() | std::views::reverse |
      std::views::take_while([&](const Action& action) { return action.step == last; });
  if (std::ranges::any_of(last_step,
                          [](const Action& action) { return action.verb == Verb::kLocalAfter; })) {
    return;
  }
  for (Action& action : last_step) {
    const Extent range{action.dst, action.bytes};
    if (!WritesVector(action) || action.combine != Combine::kCopy || !plan.Pulls(action.peer) ||
        !output.Covers(range)) {
      continue;
    }
    output.Take(range);
    action.dst_space = Space::kOutput;
  }
}

// Whether the last step pulls a reduce onto a wanted range that no other action touches. Only A3
// does this; the 910A could not, as its reduces need addresses that are aligned alike.
bool CanReduceInOutput(Plan& plan, const Action& action, const Pending& output) {
  const auto overlaps = [&](uint64_t offset, uint64_t bytes) {
    return offset < action.dst + action.bytes && action.dst < offset + bytes;
  };
  const auto touches = [&](const Action& other) {
    return &other != &action && ((ReadsVector(other) && overlaps(other.src, other.bytes)) ||
                                 (WritesVector(other) && overlaps(other.dst, other.bytes)));
  };
  return plan.setting().chip == Chip::kA3 && action.step == plan.actions().back().step &&
         action.verb == Verb::kReceive && action.combine == Combine::kReduce &&
         WritesVector(action) && plan.Pulls(action.peer) &&
         output.Covers({action.dst, action.bytes}) && std::ranges::none_of(plan.actions(), touches);
}

std::vector<Action> OverlappedCopies(Plan& plan, Extent given, Extent wanted, Pending& output,
                                     bool in_output) {
  std::vector<Action>& actions = plan.actions();
  const uint32_t first = actions.front().step;
  const uint32_t last = actions.back().step;
  std::vector<Action> copies;
  Pending input(given);
  const auto stage = [&](Extent range, uint32_t step, Space to) {
    for (const Extent piece : input.Take(range)) {
      copies.push_back(step == first
                           ? Copy(to, Space::kInput, piece, Verb::kLocalBefore, step)
                           : Copy(to, Space::kInput, piece, Verb::kLocalBeside, step - 1));
    }
  };
  for (Action& action : actions) {
    if (ReadsVector(action)) stage({action.src, action.bytes}, action.step, Space::kWork);
    if (!WritesVector(action)) continue;
    // What a copy overwrites was sent straight from the input, and is not needed again.
    if (action.combine == Combine::kCopy) input.Take({action.dst, action.bytes});
    if (CanReduceInOutput(plan, action, output)) {
      action.dst_space = Space::kOutput;
      output.Take({action.dst, action.bytes});
    }
    stage({action.dst, action.bytes}, action.step, action.dst_space);
  }
  for (const Action& action : actions | std::views::reverse) {
    if (!WritesVector(action)) continue;
    for (const Extent piece : output.Take({action.dst, action.bytes})) {
      copies.push_back(
          action.step == last
              ? Copy(Space::kOutput, Space::kWork, piece, Verb::kLocalAfter, last)
              : Copy(Space::kOutput, Space::kWork, piece, Verb::kLocalBeside, action.step + 1));
    }
  }
  // What no step changes is the caller's own input.
  for (const Extent piece : (in_output ? input : output).Take(wanted)) {
    copies.push_back(Copy(Space::kOutput, Space::kInput, piece, Verb::kLocalBeside, first));
  }
  return copies;
}

}  // namespace

void AddStaging(Plan& plan, Extent given, Extent wanted, Staging staging) {
  std::vector<Action>& actions = plan.actions();
  if (actions.empty()) {
    actions.push_back(Copy(Space::kOutput, Space::kInput, wanted, Verb::kLocalBefore, 0));
    return;
  }
  Pending output(WorksInOutput(staging) ? Extent{} : wanted);
  if (plan.setting().sdma_pulls) PullLastStepToOutput(plan, output);
  if (staging == Staging::kOverlapped || staging == Staging::kAsA3Rings ||
      staging == Staging::kOverlappedInOutput) {
    const std::vector<Action> copies =
        OverlappedCopies(plan, given, wanted, output, WorksInOutput(staging));
    actions.insert(actions.end(), copies.begin(), copies.end());
    std::ranges::stable_sort(actions, {}, &Action::step);
    return;
  }
  actions.insert(actions.begin(), Copy(Space::kWork, Space::kInput, given, Verb::kLocalBefore,
                                       actions.front().step));
  for (const Extent piece : output.Take(wanted)) {
    actions.push_back(
        Copy(Space::kOutput, Space::kWork, piece, Verb::kLocalAfter, actions.back().step));
  }
}

void ContinueInScratch(Plan& plan, uint32_t step, Extent own) {
  std::vector<Action>& actions = plan.actions();
  const auto first = std::ranges::lower_bound(actions, step, {}, &Action::step);
  for (Action& action : std::ranges::subrange(first, actions.end())) {
    if (action.src_space == Space::kWork) action.src_space = Space::kScratch;
    if (action.dst_space == Space::kWork) action.dst_space = Space::kScratch;
  }
  if (own.bytes > 0) {
    actions.insert(first, Copy(Space::kScratch, Space::kWork, own, Verb::kLocalBefore, step));
  }
}

void StageOwnSlice(Plan& plan, Extent own, absl::FunctionRef<uint64_t(uint64_t)> place_of) {
  std::vector<Action>& actions = plan.actions();
  for (Action& action : actions) {
    if (action.combine == Combine::kReduce) {
      action.src_space = Space::kInput;
      action.dst = place_of(action.dst);
    } else {
      action.dst_space = Space::kOutput;
      action.src = place_of(action.src);
    }
  }
  if (own.bytes == 0) return;
  const bool ends_reducing = actions.back().combine == Combine::kReduce;
  Action in = Copy(Space::kWork, Space::kInput, own, Verb::kLocalBefore, actions.front().step);
  Action out = Copy(Space::kOutput, Space::kWork, own,
                    ends_reducing ? Verb::kLocalAfter : Verb::kLocalBeside, actions.back().step);
  in.dst = out.src = place_of(own.offset);
  actions.insert(actions.begin(), in);
  actions.push_back(out);
}

}  // namespace hcclsim
