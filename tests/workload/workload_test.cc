#include <random>

#include "hccl/text/json.h"
#include "hccl/workload/build.h"
#include "simulator/analysis/critical_path.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Hcclsim;
using test::Must;
using test::Outcome;
using testing::AllOf;
using testing::HasSubstr;

// `header` has the members after "version".
std::string File(std::string_view header, std::string_view lines) {
  return test::TempFile(
      "workload.jsonl",
      fmt::format("{{\"format\":\"hccl-workload\",\"version\":1,{}}}\n{}", header, lines));
}

// "valid", or the first finding as "kind: message", which `check` and `run` must agree on.
std::string Verdict(const std::string& arguments) {
  std::vector<std::string> verdicts;
  for (const std::string command : {"check --json ", "run --json "}) {
    const Outcome outcome = Hcclsim(command + arguments);
    if (outcome.status == 2) return outcome.err;
    JsonParser parser;
    const Json json = Must(parser.Parse(outcome.out));
    const bool valid = Must(json["valid"].Bool());
    EXPECT_EQ(outcome.status, valid ? 0 : 1);
    const auto findings = Must(json["findings"].Items());
    verdicts.push_back(valid ? "valid"
                             : findings[0]["kind"].Text() + ": " + findings[0]["message"].Text());
  }
  EXPECT_EQ(verdicts[0], verdicts[1]);
  return verdicts[0];
}

double TimeOf(const std::string& arguments) {
  JsonParser parser;
  const Outcome outcome = Hcclsim("run --json " + arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  return Must(Must(parser.Parse(outcome.out))["time_us"].Real());
}

TEST(Mismatch, GroupsRanksByWhatTheyCalled) {
  EXPECT_EQ(Verdict(File(R"("ranks":4)", R"({"call":"allreduce","ranks":[0,1,3],"count":409600}
{"call":"allreduce","ranks":[2],"count":409598})")),
            "mismatch: the ranks of \"world\" disagree on its collective number 1: ranks 0-1, 3: "
            "allreduce of 409600 fp32, sum; rank 2: allreduce of 409598 fp32, sum");
  EXPECT_THAT(
      Verdict(File(R"("ranks":2)", R"({"call":"allreduce","ranks":[0],"count":8,"dtype":"bf16"}
{"call":"allreduce","ranks":[1],"count":8,"dtype":"fp16"})")),
      AllOf(HasSubstr("mismatch"), HasSubstr("8 bfp16"), HasSubstr("8 fp16")));
  EXPECT_THAT(
      Verdict(File(R"("ranks":4)", R"({"call":"allreduce","count":8}
{"call":"allreduce","ranks":[0,1,2],"count":8})")),
      AllOf(HasSubstr("mismatch"), HasSubstr("number 2"), HasSubstr("rank 3: no such call")));
  EXPECT_THAT(
      Verdict(File(R"("ranks":4)", R"({"call":"allgather","ranks":[0],"count":8}
{"call":"alltoall","ranks":[1,2,3],"count":8})")),
      AllOf(HasSubstr("mismatch"), HasSubstr("ranks 1-3: alltoall of 8 fp32; rank 0: allgather")));
  EXPECT_THAT(
      Verdict(File(R"("ranks":2)",
                   R"({"call":"alltoallv","ranks":[0],"send_counts":[0,1],"recv_counts":[0,4]}
{"call":"alltoallv","ranks":[1],"send_counts":[4,0],"recv_counts":[3,0]})")),
      AllOf(HasSubstr("mismatch"), HasSubstr("rank 0 sends 1 to rank 1, which expects 3")));
  EXPECT_THAT(Verdict(File(R"("ranks":2)", R"({"call":"reduce","ranks":[0],"count":8,"root":0}
{"call":"reduce","ranks":[1],"count":8,"root":1})")),
              AllOf(HasSubstr("mismatch"), HasSubstr("root 1")));
  EXPECT_THAT(Verdict(File(R"("ranks":2)", R"({"call":"send","ranks":[0],"peer":1,"count":8})")),
              AllOf(HasSubstr("mismatch"), HasSubstr("rank 1 receives nothing")));
}

TEST(Order, OppositeOrdersDeadlockOnOneStreamOnly) {
  const auto lines = [](int stream_of_b) {
    return fmt::format(R"({{"call":"allreduce","comm":"a","ranks":[0],"count":8}}
{{"call":"allreduce","comm":"b","stream":{},"count":8}}
{{"call":"allreduce","comm":"a","ranks":[1],"count":8}})",
                       stream_of_b);
  };
  constexpr std::string_view kHeader = R"("ranks":2,"comms":{"a":[0,1],"b":[0,1]})";
  EXPECT_EQ(Verdict(File(kHeader, lines(0))),
            "deadlock: these calls wait for each other: rank 0 in allreduce of 8 fp32, sum on "
            "\"a\", for rank 1; rank 1 in allreduce of 8 fp32, sum on \"b\", for rank 0");
  EXPECT_THAT(Hcclsim("run --json --no-check " + File(kHeader, lines(0))).out,
              testing::Not(HasSubstr("time_us")));
  EXPECT_EQ(Verdict(File(kHeader, lines(1))), "valid");
}

TEST(Order, BothSendFirstDeadlocksUntilBatched) {
  EXPECT_THAT(Verdict(File(R"("ranks":2)", R"({"call":"send","ranks":[0],"peer":1,"count":8}
{"call":"send","ranks":[1],"peer":0,"count":8}
{"call":"recv","ranks":[0],"peer":1,"count":8}
{"call":"recv","ranks":[1],"peer":0,"count":8})")),
              testing::StartsWith("deadlock"));
  constexpr std::string_view kBatch =
      R"({"call":"batchsendrecv","ranks":[0],"items":[{"call":"send","peer":1,"count":8},{"call":"recv","peer":1,"count":8}]})";
  EXPECT_EQ(Verdict(File(R"("ranks":2)", std::string(kBatch) + R"(
{"call":"batchsendrecv","ranks":[1],"items":[{"call":"send","peer":0,"count":8},{"call":"recv","peer":0,"count":8}]})")),
            "valid");
  EXPECT_EQ(Verdict(File(R"("ranks":2)", std::string(kBatch) + R"(
{"call":"send","ranks":[1],"peer":0,"count":8}
{"call":"recv","ranks":[1],"peer":0,"count":8})")),
            "valid");
}

TEST(Order, ASubgroupMayCallBeforeTheWorld) {
  EXPECT_EQ(Verdict(File(R"("ranks":4,"comms":{"pair":[3,1]})",
                         R"({"call":"broadcast","comm":"pair","count":8,"root":1}
{"call":"allreduce","count":8})")),
            "valid");
}

TEST(Limits, CommunicatorsShareTheChipsStreams) {
  const auto verdict = [](int comms) {
    std::string header = R"("ranks":8,"comms":{"c":[0])";
    std::string lines;
    for (int comm = 0; comm < comms; ++comm) {
      header += fmt::format(R"(,"c{}":[0,1,2,3,4,5,6,7])", comm);
      lines += fmt::format(R"({{"call":"allgather","comm":"c{}","count":8}})", comm) + "\n";
    }
    return Verdict(File(header + "}", lines) + " --cluster a2:1x8 --algo mesh");
  };
  EXPECT_EQ(verdict(20), "valid");
  EXPECT_THAT(verdict(340), testing::StartsWith("limit"));
}

// With no latency, a megabyte takes 40 us at 25 GB/s.
TEST(Time, FollowsFromArithmetic) {
  const std::string two = R"("ranks":2,"comms":{"a":[0,1],"b":[0,1]})";
  const std::string flags = " --zero-copy --cluster ideal,latency=0us";
  const std::string on_a = R"({"call":"allgather","comm":"a","count":250000})"
                           "\n";
  const std::string on_b = R"({"call":"allgather","comm":"b","stream":1,"count":250000})"
                           "\n";
  const std::string compute = R"({"call":"compute","time_us":100})"
                              "\n";
  EXPECT_DOUBLE_EQ(TimeOf(File(two, on_a + compute) + flags), 140);
  EXPECT_DOUBLE_EQ(TimeOf(File(two, on_a + compute) + flags + " --repeat 3"), 420);
  EXPECT_DOUBLE_EQ(TimeOf(File(two, compute + on_b) + flags), 100) << "streams overlap";
  EXPECT_DOUBLE_EQ(TimeOf(File(two, compute +
                                        R"({"call":"wait","stream":1,"for":0})"
                                        "\n" +
                                        on_b) +
                          flags),
                   140);
  EXPECT_DOUBLE_EQ(TimeOf(File(two, on_a + on_b) + flags), 80) << "communicators share links";
  EXPECT_DOUBLE_EQ(TimeOf(File(two, compute +
                                        R"({"call":"allgather","comm":"b","count":250000})"
                                        "\n" +
                                        on_b) +
                          flags),
                   180)
      << "a communicator keeps its order across streams";
  EXPECT_DOUBLE_EQ(TimeOf(File(two + R"(,"launch_us":70)", on_a + on_a + on_a) + flags), 250)
      << "the host sets the pace";
  EXPECT_DOUBLE_EQ(TimeOf(File(two, R"({"call":"host","ranks":[1],"time_us":500})"
                                    "\n" +
                                        on_a) +
                          flags),
                   540);
}

TEST(Buckets, FuseNeighboursUpToTheirSize) {
  const auto lines = [](int calls, int count) {
    std::string text;
    for (int call = 0; call < calls; ++call) {
      text += fmt::format(R"({{"call":"allreduce","count":{}}})", count) + "\n";
    }
    return text;
  };
  const std::string bucketed = R"("ranks":4,"bucket_bytes":"4K")";
  const double fused = TimeOf(File(bucketed, lines(8, 256)));
  EXPECT_DOUBLE_EQ(fused, TimeOf(File(R"("ranks":4)", lines(2, 1024))));
  EXPECT_LT(fused, TimeOf(File(R"("ranks":4)", lines(8, 256))) / 3);
  const std::string parted = lines(1, 256) +
                             R"({"call":"step","ranks":[2]})"
                             "\n" +
                             lines(1, 256);
  const double apart = TimeOf(File(bucketed, parted));
  EXPECT_DOUBLE_EQ(apart, TimeOf(File(R"("ranks":4)", parted)));
}

TEST(Examples, AreValidOnEveryChip) {
  for (const std::string name :
       {"data_parallel", "tensor_parallel", "pipeline_parallel", "mixture_of_experts"}) {
    for (const std::string cluster : {"ideal", "a2:2x4", "a3:1x8", "950:1x8"}) {
      EXPECT_EQ(Verdict(fmt::format("examples/workloads/{}.jsonl --repeat 2 --cluster {}", name,
                                    cluster)),
                "valid")
          << name << cluster;
    }
  }
  const std::string pipeline = "examples/workloads/pipeline_parallel.jsonl";
  const std::string exported = test::TempFile("exported.jsonl", Hcclsim("export " + pipeline).out);
  EXPECT_DOUBLE_EQ(TimeOf(exported), TimeOf(pipeline));
  const Outcome data =
      Hcclsim("check --data " + File(R"("ranks":3,"comms":{"p":[2,0]})",
                                     R"({"call":"allreduce","count":9,"in_place":true}
{"call":"allgatherv","comm":"p","counts":[3,1],"displs":[2,0],"stream":1}
{"call":"alltoallvc","counts":[[1,2,3],[0,0,1],[4,0,2]]}
{"call":"batchsendrecv","ranks":[1],"items":[{"call":"recv","peer":0,"count":5},{"call":"recv","peer":2,"count":5}]}
{"call":"send","ranks":[0,2],"peer":1,"count":5})"));
  EXPECT_EQ(data.status, 0) << data.out << data.err;
}

TEST(BadInput, NamesItsLine) {
  for (const auto& [line, error] : std::vector<std::pair<std::string, std::string>>{
           {R"({"call":"allreduce"})", "count is missing"},
           {R"({"call":"allreduce","cuont":8})", "did you mean \"count\""},
           {R"({"call":"allreduce","count":-1})", "count is -1"},
           {R"({"call":"allredcue","count":8})", "is not one of"},
           {R"({"call":"allreduce","count":8,"comm":"tp"})", "no communicator \"tp\""},
           {R"({"call":"allreduce","count":8,"comm":"pair","ranks":[2]})", "rank 2 is not in"},
           {R"({"call":"allreduce","count":8,"ranks":[1,1]})", "listed twice"},
           {R"({"call":"allreduce","count":18446744073709551615})", ""},
           {R"({"call":"broadcast","count":8,"comm":"pair","root":2})", "root"},
           {R"({"call":"send","count":8,"ranks":[0],"peer":0})", "itself"},
           {R"({"call":"alltoallv","send_counts":[1],"recv_counts":[1]})",
            "send_counts has 1 numbers; this call takes 4"},
           {R"({"call":"compute","time_us":-1})", "time_us is -1"},
           {R"({"call":"compute")", ""}}) {
    EXPECT_THAT(Verdict(File(R"("ranks":4,"comms":{"pair":[0,1]})", line)),
                AllOf(HasSubstr("line 2: "), HasSubstr(error)));
  }
}

TEST(LongWorkloads, ALateFaultIsFoundAlikeWithAndWithoutForgetting) {
  const Cluster cluster = Cluster::Ideal(2);
  Workload workload = Must(Workload::Create(2));
  workload.settings() = {.launch = kMicrosecond, .repeat = 1000};
  Must(workload.Add(RankCall{.count = 64}));
  Schedule schedule = Must(BuildWorkload(workload, cluster)).schedule;
  auto& late = const_cast<Segment&>(*schedule.segments.at(5));
  std::ranges::find(late.tasks, Kind::kSdmaReduce, &Task::kind)->kind = Kind::kP2pMemcpy;
  const std::vector<Finding> found = Check(schedule, cluster, {.forget_every = 0});
  EXPECT_EQ(found.at(0).kind, FindingKind::kWrongResult);
  EXPECT_EQ(FindingsText(found),
            FindingsText(Check(schedule, cluster, {.forget_every = UINT64_MAX})));
}

TEST(LongWorkloads, NeitherAnIdleStreamNorAWaitingBatchKeepsSegmentsInMemory) {
  const Cluster cluster = Cluster::Ideal(3);
  Workload workload = Must(Workload::Create(3));
  const CommId pair = Must(workload.AddComm("pair", {0, 1}));
  const auto batch_with = [](Rank peer) {
    return RankCall{.op = OpType::kBatchSendRecv, .transfers = {{true, peer, 8}, {false, peer, 8}}};
  };
  Must(workload.Add(Compute{1'000'000 * kMicrosecond}, {.ranks = {2}}));
  Must(workload.Add(batch_with(0), {.ranks = {2}}));
  for (int call = 0; call < 5000; ++call) Must(workload.Add(RankCall{.count = 64}, {.comm = pair}));
  Must(workload.Add(StreamWait{0}, {.comm = pair, .stream = 1}));
  Must(workload.Add(RankCall{.count = 64}, {.comm = pair, .stream = 1}));
  Must(workload.Add(batch_with(2), {.ranks = {0}}));

  const std::unique_ptr<WorkloadBuild> build = Must(WorkloadBuild::Create(workload, cluster));
  Checker checker(build->resources(), cluster, {.forget_every = 0});
  Engine engine(build->resources(), cluster);
  std::vector<std::weak_ptr<const Segment>> in_memory;
  size_t segments = 0;
  Must(build->MakeSegments([&](const SegmentPtr& segment) {
    checker.Feed(segment);
    engine.Feed(segment);
    in_memory.push_back(segment);
    std::erase_if(in_memory, [](const auto& earlier) { return earlier.expired(); });
    EXPECT_LE(in_memory.size(), 4U);
    ++segments;
  }));
  EXPECT_GT(segments, 30U);
  EXPECT_EQ(FindingsText(checker.Finish()), "");
  EXPECT_TRUE(Must(engine.Finish()).finished());
}

// A program in which all ranks follow one order cannot be wrong, whatever it holds.
TEST(Builder, RandomProgramsInOneOrderAreValidAndTimeAlikeInSegments) {
  std::mt19937 random(6);
  const auto below = [&](uint32_t bound) { return static_cast<uint32_t>(random() % bound); };
  for (const char* spec : {"ideal:6", "a2:2x3", "950:1x6"}) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    Workload workload = Must(Workload::Create(6));
    workload.settings() = {.launch = below(2) * kMicrosecond, .bucket_bytes = 4096};
    Must(workload.AddComm("odd", {5, 1, 3}));
    Must(workload.AddComm("low", {0, 1}));
    for (int step = 0; step < 300; ++step) {
      Placement placement = {.comm = below(3), .stream = below(3)};
      const std::vector<Rank>& members = workload.comms()[placement.comm].members;
      constexpr std::array kOps = {OpType::kAllReduce, OpType::kAllGather, OpType::kReduceScatter,
                                   OpType::kBroadcast, OpType::kReduce,    OpType::kScatter,
                                   OpType::kAllToAll};
      const uint32_t choice = below(11);
      const uint64_t count = below(300);
      if (choice < kOps.size()) {
        Must(workload.Add(RankCall{.op = kOps[choice],
                                   .count = count,
                                   .dtype = DataType::kInt32,
                                   .root = HasRoot(kOps[choice]) ? below(2) : 0,
                                   .in_place = choice < 3 && below(2) == 0},
                          placement));
      }
      if (choice == 7) Must(workload.Add(Compute{below(50) * kMicrosecond}, placement));
      if (choice == 8) Must(workload.Add(StreamWait{below(3)}, placement));
      for (Rank side = 0; choice > 8 && side < 2; ++side) {
        placement.ranks = {members[side]};
        RankCall call = {.op = OpType::kBatchSendRecv, .transfers = {{side == 1, 1 - side, count}}};
        if (choice == 10) call.transfers.insert(call.transfers.end(), 2, {side == 0, 1 - side, 7});
        Must(workload.Add(call, placement));
      }
    }
    const BuiltWorkload built = Must(BuildWorkload(workload, cluster));
    EXPECT_GT(built.schedule.segments.size(), 2U);
    EXPECT_EQ(FindingsText(built.findings) + FindingsText(Check(built.schedule, cluster)), "")
        << spec;

    EXPECT_EQ(FindingsText(Check(built.schedule, cluster, {.forget_every = 0})), "") << spec;

    const std::unique_ptr<WorkloadBuild> build = Must(WorkloadBuild::Create(workload, cluster));
    CriticalPathFinder dropping(build->resources(), /*drop_every=*/1);
    CriticalPathFinder keeping(build->resources(), /*drop_every=*/UINT32_MAX);
    Engine engine(build->resources(), cluster, {.observers = {&dropping, &keeping}});
    Must(build->MakeSegments([&](SegmentPtr segment) { engine.Feed(std::move(segment)); }));
    EXPECT_EQ(Must(engine.Finish()).time, Must(Simulate(built.schedule, cluster)).time) << spec;
    EXPECT_EQ(dropping.Find().spans, keeping.Find().spans) << spec;
    EXPECT_EQ(dropping.Find().expenses, keeping.Find().expenses) << spec;
  }
}

}  // namespace
}  // namespace hcclsim
