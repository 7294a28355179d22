// A checker that forgets against one that does not, and faults whose ends lie far apart.
#include <bitset>

#include "hccl/collectives/collectives.h"
#include "hccl/formats/schedule_file.h"
#include "simulator/check/matchers.h"
#include "simulator/check/order_graph.h"
#include "tests/check/program.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using testing::AllOf;
using testing::HasSubstr;

constexpr CheckOptions kAlwaysForget = {.forget_every = 0};
constexpr CheckOptions kNeverForget = {.forget_every = UINT64_MAX};

// Without the guess at a deadlock's silent rank, which goes by the tasks that are remembered.
std::string ProvenText(std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    if (finding.message.find("no record of it is left") == std::string::npos) continue;
    finding.message = fmt::format("{} waits have no record", finding.count);
    finding.tasks.resize(1);
  }
  return FindingsText(findings);
}

TEST(Forgetting, ChangesNoFindingOfAnEditedProgram) {
  std::mt19937 random(7);
  std::set<FindingKind> kinds;
  for (int trial = 0; trial < 3000; ++trial) {
    test::Program program = trial % 3 == 0   ? test::CorrectProgram(random)
                            : trial % 3 == 1 ? test::SignalTangle(random)
                                             : test::DoorbellTangle(random);
    for (auto edits = random() % 3; edits > 0; --edits) test::Edit(program, random);
    std::vector<std::string> warnings;
    Schedule schedule = Must(ReadScheduleFile(program.File(), warnings));
    Must(Repeat(schedule, 4));
    if (const auto most_tasks = static_cast<uint32_t>(random() % 6); most_tasks > 0) {
      schedule = SplitIntoSegments(std::move(schedule), most_tasks);
    }
    const Cluster cluster = Cluster::Ideal(schedule.resources.ranks);
    const std::vector<Finding> findings = Check(schedule, cluster, kNeverForget);
    ASSERT_EQ(ProvenText(Check(schedule, cluster, kAlwaysForget)), ProvenText(findings))
        << program.File();
    for (const Finding& finding : findings) kinds.insert(finding.kind);
  }
  using enum FindingKind;
  EXPECT_THAT(kinds, testing::IsSupersetOf({kDeadlock, kLostSignal, kUnconsumedSignal, kRace,
                                            kWrongResult, kUnorderedReduce}));
}

// A graph that grows at random, beside its transitive closure.
class GraphAndClosure {
 public:
  static constexpr size_t kNodes = 24'000;

  explicit GraphAndClosure(check::Lane lanes) : lanes_(lanes), before_lane_(lanes) {
    for (check::Lane lane = 0; lane < lanes; ++lane) graph_.AddLane(0);
  }

  check::Node size() const { return graph_.size(); }

  void AddNode(std::mt19937& random) {
    const auto lane = static_cast<check::Lane>(random() % lanes_);
    Closure& before = before_lane_[lane];
    before.set(++added_);
    if (open_.size() < 1 + random() % 20) {
      open_.push_back({graph_.AddSignal(lane, 0), before});
    } else if (random() % 20 == 0) {
      steps_.push_back({graph_.AddStep(lane, 0), added_});
    } else {
      std::swap(open_[random() % open_.size()], open_.back());
      graph_.AddWait(lane, 0, open_.back().node);
      before |= open_.back().before;
      if (random() % 4 != 0) open_.pop_back();
    }
  }

  void Forget(std::mt19937& random) {
    std::erase_if(steps_, [&](const Step&) { return random() % 4 == 0; });
    std::vector<bool> named(graph_.size());
    std::vector<check::Node> signals;
    for (const Step& step : steps_) named[step.node] = true;
    for (const Signal& signal : open_) named[signals.emplace_back(signal.node)] = true;
    check::Progress progress(nullptr, false);
    const check::Renumbering nodes = graph_.Forget(named, graph_.Frontier(signals), {}, progress);
    for (Step& step : steps_) step.node = nodes[step.node];
    for (Signal& signal : open_) signal.node = nodes[signal.node];
  }

  // Asks whether kept steps are before the ends of lanes, and counts the two answers.
  void Compare(std::mt19937& random, std::array<int, 2>& answers) {
    for (int question = 0; question < 200 && !steps_.empty(); ++question) {
      const Step& step = steps_[random() % steps_.size()];
      auto lane = static_cast<check::Lane>(random() % lanes_);
      // Every other question is about a lane that follows the step, since those can be rare.
      while (question % 2 == 0 && !before_lane_[lane][step.bit]) lane = (lane + 1) % lanes_;
      const bool before = before_lane_[lane][step.bit];
      ASSERT_EQ(graph_.Ask(step.node, graph_.Latest(lane)),
                before ? check::Answer::kYes : check::Answer::kNo);
      ++answers[before ? 1 : 0];
    }
  }

 private:
  using Closure = std::bitset<kNodes + 1>;
  struct Step {
    check::Node node;
    size_t bit;
  };
  struct Signal {
    check::Node node;
    Closure before;
  };

  const check::Lane lanes_;
  check::OrderGraph graph_;
  std::vector<Closure> before_lane_;
  std::vector<Step> steps_;
  std::vector<Signal> open_;
  size_t added_ = 0;
};

TEST(Forgetting, KeepsTheOrderOfTheTransitiveClosure) {
  std::mt19937 random(8);
  // With the most lanes, the frontier takes several batches.
  for (const check::Lane lanes : {30U, 300U, 2500U}) {
    GraphAndClosure graph(lanes);
    std::array<int, 2> answers = {};
    for (size_t node = 1; node <= GraphAndClosure::kNodes; ++node) {
      graph.AddNode(random);
      if (node % 2000 == 0) graph.Forget(random);
      if (node % 1000 == 0) graph.Compare(random, answers);
    }
    EXPECT_THAT(answers, testing::Each(testing::Gt(50))) << lanes;
    EXPECT_LT(graph.size(), GraphAndClosure::kNodes / (lanes == 30 ? 10 : 1));
  }
}

// Two ranks that make thousands of calls, and a second stream on rank 1 that takes no part in them.
class FarApart : public testing::TestWithParam<bool> {
 protected:
  static constexpr int kCalls = 3000;

  // Checks each call as a segment, and expects the checker to let go of nearly all.
  void MakeCalls() {
    std::vector<std::weak_ptr<const Segment>> segments;
    for (int call = 0; call < kCalls; ++call) {
      Must(AppendCollective(builder_, call_));
      SegmentPtr segment = builder_.writer().TakeSegment();
      counts_.Add(builder_.writer().resources(), *segment);
      segments.push_back(segment);
      checker_.Feed(std::move(segment));
    }
    EXPECT_GT(std::ranges::count_if(segments, &std::weak_ptr<const Segment>::expired),
              kCalls * 9 / 10);
  }
  void Signal(Thread from, Thread to, uint32_t index) {
    builder_.RecordOnThread(from, to, index);
    builder_.WaitOnThread(to, index);
  }
  // Without the fault there must be no finding.
  void ExpectIfFaulty(const testing::Matcher<std::string>& findings) {
    checker_.Feed(builder_.writer().TakeSegment());
    EXPECT_THAT(FindingsText(checker_.Finish()), faulty() ? findings : "");
  }
  static bool faulty() { return GetParam(); }

  ScheduleBuilder builder_{Cluster::Ideal(2)};
  const Invocation call_ = Must(builder_.WorldCall({.count = 64}));
  const Thread rank0_ = builder_.UserThread(0);
  const Thread rank1_ = builder_.UserThread(1);
  const Thread side_ = builder_.UserThread(1, 1);
  const ChannelHandle from0_ = builder_.Connect(call_.comm, 0, 1);
  const ChannelHandle from1_ = builder_.Connect(call_.comm, 1, 0);
  Checker checker_{builder_.writer().resources(), builder_.cluster(), {.forget_every = 2000}};
  TaskCounts counts_;
};

TEST_P(FarApart, ARace) {
  const Address shared = builder_.writer().AddBuffer(0, "shared", 16, /*user=*/false);
  const Address copy = builder_.writer().AddBuffer(1, "copy", 8, /*user=*/false);
  builder_.LocalCopy(rank0_, shared, shared + 8, 8);
  // Only the calls order rank 0 before rank 1.
  if (faulty()) Signal(rank1_, side_, 0);
  MakeCalls();
  if (!faulty()) Signal(rank1_, side_, 0);
  builder_.Read(side_, from1_, copy, shared, 8);
  Signal(side_, rank1_, 0);
  ExpectIfFaulty(
      AllOf(HasSubstr("race: nothing orders these two accesses to the bytes 0:shared[0, 8)"),
            HasSubstr("rank 0 stream 0 task 0: local_copy"),
            HasSubstr("rank 1 stream 1 task 1: p2p_memcpy")));
  EXPECT_EQ(testing::Value(checker_.Drawing(), HasSubstr("local_copy")), faulty());
}

TEST_P(FarApart, ALostSignal) {
  builder_.Record(rank0_, from0_, 0);
  builder_.Wait(side_, from1_, 0);
  if (!faulty()) Signal(side_, rank1_, 0);
  MakeCalls();
  builder_.Record(rank0_, from0_, 0);
  builder_.Wait(side_, from1_, 0);
  // Each rank has had half of the tasks so far.
  ExpectIfFaulty(
      AllOf(HasSubstr("lost_signal"), HasSubstr("rank 1 stream 1 task 0: wait"),
            HasSubstr(fmt::format("rank 0 stream 0 task {}: remote_record", counts_.tasks / 2))));
}

TEST_P(FarApart, ASignalThatIsNeverConsumed) {
  builder_.Record(rank0_, from0_, 0);
  MakeCalls();
  if (!faulty()) builder_.Wait(rank1_, from1_, 0);
  ExpectIfFaulty(
      AllOf(HasSubstr("unconsumed_signal"), HasSubstr("rank 0 stream 0 task 0: remote_record")));
}

TEST_P(FarApart, AMoveThatNoEndWaitsFor) {
  const Address own = builder_.writer().AddBuffer(1, "own", 16, /*user=*/false);
  builder_.LocalCopy(side_, own, own + 8, 8);
  MakeCalls();
  if (!faulty()) Signal(side_, rank1_, 0);
  ExpectIfFaulty(AllOf(HasSubstr("ordered before no rank's end"),
                       HasSubstr("rank 1 stream 1 task 0: local_copy")));
}

TEST_P(FarApart, AClosedEventWhoseWaitIsHeldUp) {
  ScheduleWriter& writer = builder_.writer();
  const Address own = writer.AddBuffer(1, "own", 16, /*user=*/false);
  const EventId event = writer.AddEvent();
  if (!faulty()) builder_.LocalCopy(rank1_, own, own + 8, 8);
  writer.Append(rank1_, ScheduleWriter::EventTask(Kind::kEventRecord, event));
  const Thread late = builder_.UserThread(0, 1);
  builder_.Wait(side_, from1_, 0);
  writer.Append(side_, ScheduleWriter::EventTask(Kind::kEventWait, event));
  builder_.LocalCopy(side_, own + 8, own, 8);
  writer.CloseEvent(event);
  if (faulty()) builder_.LocalCopy(rank1_, own, own + 8, 8);
  MakeCalls();
  builder_.Record(late, from0_, 0);
  Signal(side_, rank1_, 0);
  ExpectIfFaulty(HasSubstr("race: nothing orders these two accesses to the bytes 1:own"));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutTheFault, FarApart, testing::Bool());

TEST(Progress, CountsEveryTaskAndCanInterrupt) {
  const Cluster cluster = Cluster::Ideal(64);
  const Schedule schedule = Must(BuildCollective({.count = 1 << 16}, cluster)).schedule;
  ProgressMeter meter;
  EXPECT_FALSE(HasError(Check(schedule, cluster, {.progress = &meter})));
  EXPECT_STREQ(meter.Read().phase, "checking");
  EXPECT_GE(meter.Read().total, CountTasks(schedule).tasks);
  EXPECT_EQ(meter.Read().done, meter.Read().total);

  Checker checker(schedule.resources, cluster, {.progress = &meter});
  checker.Feed(schedule.segments[0]);
  EXPECT_EQ(meter.Read().done, meter.Read().total);
  meter.Interrupt();
  EXPECT_THROW(checker.Feed(schedule.segments[0]), Interrupted);
  EXPECT_THROW(Check(schedule, cluster, {.progress = &meter}), Interrupted);
}

}  // namespace
}  // namespace hcclsim
