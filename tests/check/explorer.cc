#include "tests/check/explorer.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace hcclsim::test {
namespace {

enum class Action { kBegin, kEnd, kMove, kSet, kOverwrite, kTake, kTakeAll, kRing, kDrain };

struct Touch {
  Place place;
  int size = 0;
  std::string how;  // "read", "write", or the operator of an atomic reduce
};

struct Instruction {
  Action action = Action::kMove;
  const Step* step = nullptr;
  int rank = 0;
  size_t target = 0;  // a notify or a queue
  char bits = 1;
  std::vector<Touch> touches;
  std::string requests;  // instruction numbers
};

// Instruction numbers left in each stream, then in each queue; then one byte for each notify.
using State = std::vector<std::string>;

// One byte of memory. It has no terms when it is unwritten or spoilt.
struct Byte {
  std::multiset<std::array<int, 3>> terms;  // call, rank and offset of each input byte in it
  std::string tree;

  friend bool operator==(const Byte&, const Byte&) = default;
};

bool Overlap(Place one, int one_size, Place other, int other_size) {
  return one.rank == other.rank && one.buffer == other.buffer &&
         one.offset < other.offset + other_size && other.offset < one.offset + one_size;
}

class Explorer {
 public:
  explicit Explorer(Program program) : program_(std::move(program)) {
    for (int rank = 0; rank < program_.ranks; ++rank) program_.streams[{rank, 0}];
    for (const auto& [stream, steps] : program_.streams) {
      const auto [rank, number] = stream;
      const std::vector<Touch> user = {{{rank, kIn, 0}, program_.BytesOf(kIn), "write"},
                                       {{rank, kOut, 0}, program_.BytesOf(kOut), "write"}};
      std::string code;
      if (number == 0) code += Add({.action = Action::kBegin, .rank = rank, .touches = user});
      for (const Step& step : steps) code += Compile(step, rank);
      if (number == 0) code += Add({.action = Action::kEnd, .rank = rank, .touches = user});
      start_.emplace_back();
      for (int call = 0; call < program_.repeat; ++call) start_.back() += code;
    }
    start_.resize(start_.size() + queues_.size());
    start_.emplace_back(notifies_.size(), '\0');
  }

  std::set<std::string> Verdict() {
    if (faults_[2].empty()) Search();
    for (size_t stage = 2; stage <= 4; ++stage) {
      if (!faults_[stage].empty()) return faults_[stage];
    }
    if (program_.op != "none") RunOnce();
    return faults_[5].empty() ? warnings_ : faults_[5];
  }

 private:
  char Add(Instruction instruction) {
    code_.push_back(std::move(instruction));
    return static_cast<char>(code_.size() - 1);
  }
  const Instruction& At(char number) const { return code_[static_cast<unsigned char>(number)]; }
  size_t QueueLane(size_t queue) const { return program_.streams.size() + queue; }

  std::string Compile(const Step& step, int rank) {
    Instruction instruction{.step = &step, .rank = rank};
    if (step.name == "ub_send") {
      instruction.action = Action::kRing;
      instruction.target = queues_.try_emplace({rank, step.queue}, queues_.size()).first->second;
      for (const Step& request : step.requests) instruction.requests += Compile(request, rank);
      std::string code(1, Add(instruction));
      return step.complete ? code + Add({.action = Action::kDrain, .target = instruction.target})
                           : code;
    }
    if (step.size == 0) {
      instruction.action = step.name == "wait_value"       ? Action::kTakeAll
                           : step.name == "post_value"     ? Action::kOverwrite
                           : step.name.starts_with("wait") ? Action::kTake
                                                           : Action::kSet;
      instruction.target =
          notifies_.try_emplace({step.owner, step.notify}, notifies_.size()).first->second;
      instruction.bits = static_cast<char>(std::max(step.value, 1U));
      return {Add(instruction)};
    }
    const bool local_reduce = step.name == "local_reduce";
    instruction.touches = {{step.dst, step.size,
                            step.name.ends_with("reduce") && !local_reduce ? step.reduce : "write"},
                           {step.src, step.size, "read"}};
    if (local_reduce) instruction.touches.push_back({step.src2, step.size, "read"});
    for (const Touch& touch : instruction.touches) {
      if (touch.place.offset + step.size > program_.BytesOf(touch.place.buffer)) {
        faults_[2].insert("out_of_bounds");
      }
      if (Overlap(touch.place, step.size, step.dst, step.size) &&
          touch.place.offset != step.dst.offset) {
        faults_[2].insert("overlap");
      }
    }
    return {Add(instruction)};
  }

  static bool Waits(const Instruction& next) {
    return next.action == Action::kTake || next.action == Action::kTakeAll;
  }

  bool CanRun(const State& state, size_t lane) const {
    if (state[lane].empty()) return false;
    const Instruction& next = At(state[lane][0]);
    if (next.action == Action::kDrain) return state[QueueLane(next.target)].empty();
    return !Waits(next) || (state.back()[next.target] & next.bits) == next.bits;
  }

  void Run(State& state, size_t lane) {
    const Instruction& next = At(state[lane][0]);
    state[lane].erase(0, 1);
    if (next.action == Action::kRing) state[QueueLane(next.target)] += next.requests;
    if (next.action < Action::kSet || next.action > Action::kTakeAll) return;
    char& bits = state.back()[next.target];
    if ((next.action == Action::kSet && (bits & next.bits) != 0) ||
        (next.action == Action::kOverwrite && bits != 0) ||
        (next.action == Action::kTakeAll && bits != next.bits)) {
      faults_[3].insert("lost_signal");
    }
    bits = static_cast<char>(Waits(next)                   ? bits & ~next.bits
                             : next.action == Action::kSet ? bits | next.bits
                                                           : next.bits);
  }

  // Both are next in their lanes.
  void InspectPair(const Instruction& one, const Instruction& other) {
    if (Waits(one) && Waits(other) && one.target == other.target && (one.bits & other.bits) != 0) {
      faults_[3].insert("lost_signal");
    }
    if (one.action == Action::kRing && other.action == Action::kRing &&
        one.target == other.target) {
      faults_[4].insert("race");
    }
    for (const Touch& a : one.touches) {
      for (const Touch& b : other.touches) {
        if (!Overlap(a.place, a.size, b.place, b.size)) continue;
        if (a.how != b.how || a.how == "write") faults_[4].insert("race");
        if (a.how == "sum" && b.how == "sum") warnings_.insert("unordered_reduce");
      }
    }
  }

  void Inspect(const State& state, bool can_run) {
    bool finished = true;
    bool ends_left = false;
    bool moves_left = false;
    for (size_t lane = 0; lane + 1 < state.size(); ++lane) {
      if (state[lane].empty()) continue;
      finished = false;
      for (size_t other = 0; other < lane; ++other) {
        if (!state[other].empty()) InspectPair(At(state[lane][0]), At(state[other][0]));
      }
      ends_left = ends_left || At(state[lane].back()).action == Action::kEnd;
      moves_left = moves_left || At(state[lane][0]).action == Action::kMove;
    }
    if (moves_left && !ends_left) faults_[4].insert("race");
    if (!finished && !can_run) faults_[3].insert("deadlock");
    if (finished && state.back().find_first_not_of('\0') != std::string::npos) {
      faults_[4].insert("unconsumed_signal");
    }
  }

  void Search() {
    absl::flat_hash_set<std::string> seen;
    for (std::vector<State> open = {start_}; !open.empty() && faults_[3].size() < 2;) {
      const State state = std::move(open.back());
      open.pop_back();
      bool can_run = false;
      for (size_t lane = 0; lane + 1 < state.size(); ++lane) {
        if (!CanRun(state, lane)) continue;
        can_run = true;
        State next = state;
        Run(next, lane);
        std::string key = next.back();
        for (size_t part = 0; part + 1 < next.size(); ++part) {
          key += static_cast<char>(next[part].size());
          if (part >= QueueLane(0)) key += next[part];
        }
        if (seen.insert(key).second) open.push_back(std::move(next));
      }
      Inspect(state, can_run);
    }
  }

  Byte& ByteAt(Place place, int index) {
    return memory_[{place.rank, place.buffer, place.offset + index}];
  }

  void Move(const Step& step) {
    std::vector<Byte> result;
    for (int index = 0; index < step.size; ++index) {
      Byte byte = ByteAt(step.src, index);
      if (step.name.ends_with("reduce")) {
        const Place second = step.name == "local_reduce" ? step.src2 : step.dst;
        const int first = index - index % kElement;
        // An element is whole if its bytes are the two halves of the same input elements,
        // everywhere.
        bool sound = step.reduce == "sum" && first + kElement <= step.size;
        for (const Place operand : {step.src, second}) {
          auto halves = ByteAt(operand, first).terms;
          sound =
              sound && !halves.empty() && halves.size() == ByteAt(operand, first + 1).terms.size();
          for (const auto& [call, rank, offset] : halves) {
            sound = sound && offset % kElement == 0 &&
                    ByteAt(operand, first + 1).terms.contains({call, rank, offset + 1});
          }
        }
        const Byte& other = ByteAt(second, index);
        byte.terms.insert(other.terms.begin(), other.terms.end());
        byte = sound ? Byte{byte.terms, fmt::format("({}+{})", std::min(byte.tree, other.tree),
                                                    std::max(byte.tree, other.tree))}
                     : Byte();
      }
      result.push_back(byte);
    }
    for (int index = 0; index < step.size; ++index) {
      ByteAt(step.dst, index) = result[static_cast<size_t>(index)];
    }
  }

  static Byte InputByte(int call, int rank, int offset) {
    return {{{call, rank, offset}}, std::to_string(rank)};
  }

  void Judge(int rank, int call) {
    for (int offset = 0; offset < program_.BytesOf(kIn); ++offset) {
      if (ByteAt({rank, kIn, 0}, offset) != InputByte(call, rank, offset)) {
        faults_[5].insert("input_clobbered");
      }
    }
    for (int offset = 0; offset < program_.BytesOf(kOut); ++offset) {
      const int from = offset % kBlock + (program_.BytesOf(kIn) > kBlock ? rank * kBlock : 0);
      Byte wanted;
      for (int peer = 0; peer < program_.ranks; ++peer) {
        if (program_.BytesOf(kOut) == kBlock || peer == offset / kBlock) {
          wanted.terms.insert({call, peer, from});
        }
      }
      const Byte& held = ByteAt({rank, kOut, 0}, offset);
      if (held.terms != wanted.terms) faults_[5].insert("wrong_result");
      if (program_.op == "allreduce" &&
          trees_.try_emplace({call, offset}, held.tree).first->second != held.tree) {
        warnings_.insert("unordered_reduce");
      }
    }
  }

  // Without races every interleaving gives the same terms, so one is enough.
  void RunOnce() {
    std::map<int, int> calls;
    State state = start_;
    for (size_t lane = 0; lane + 1 < state.size();) {
      if (!CanRun(state, lane)) {
        ++lane;
        continue;
      }
      const Instruction& next = At(state[lane][0]);
      if (next.action == Action::kMove) Move(*next.step);
      if (next.action == Action::kEnd) Judge(next.rank, calls[next.rank]++);
      if (next.action == Action::kBegin) {
        for (int offset = 0; offset < program_.BytesOf(kIn); ++offset) {
          ByteAt({next.rank, kIn, 0}, offset) = InputByte(calls[next.rank], next.rank, offset);
        }
        for (int offset = 0; offset < program_.BytesOf(kOut); ++offset) {
          ByteAt({next.rank, kOut, 0}, offset) = {};
        }
      }
      Run(state, lane);
      lane = 0;
    }
  }

  Program program_;
  std::vector<Instruction> code_;
  std::map<std::pair<int, int>, size_t> notifies_;
  std::map<std::pair<int, int>, size_t> queues_;
  State start_;
  std::array<std::set<std::string>, 6> faults_;  // by stage
  std::set<std::string> warnings_;
  std::map<std::array<int, 3>, Byte> memory_;
  std::map<std::pair<int, int>, std::string> trees_;
};

}  // namespace

std::set<std::string> Explore(const Program& program) { return Explorer(program).Verdict(); }

}  // namespace hcclsim::test
