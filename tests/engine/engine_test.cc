#include "simulator/engine/engine.h"

#include <random>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/collectives.h"
#include "hccl/formats/schedule_file.h"
#include "hccl/text/csv.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using testing::HasSubstr;

Schedule Parse(const std::string& text) {
  std::vector<std::string> warnings;
  return Must(ReadScheduleFile(text, warnings));
}

Schedule TwoRanks(const std::string& tasks) {
  return Parse(
      R"({"format":"hccl-schedule","version":1,"ranks":2,"op":"none","input_bytes":0,"output_bytes":0,"ccl_bytes":100000})"
      "\n" +
      tasks);
}

Timing Time(const Schedule& schedule, std::string_view cluster = "",
            TimingMode mode = TimingMode::kDevice) {
  return Must(Simulate(schedule,
                       cluster.empty() ? Cluster::Ideal(schedule.resources.ranks)
                                       : Must(Cluster::FromPreset(cluster)),
                       {.timing = mode}));
}

double Microseconds(const Schedule& schedule, std::string_view cluster = "") {
  const Timing timing = Time(schedule, cluster);
  EXPECT_TRUE(timing.finished());
  return ToMicroseconds(timing.time);
}

TEST(Engine, GivesThePublishedTimes) {
  int timed = 0;
  for (const CsvRow& row : Must(ReadCsv(test::FileText("tests/data/schedules/EXPECTED.tsv")))) {
    if (row.line == 1 || row.cells.size() < 4 || row.cells[3].empty()) continue;
    EXPECT_NEAR(Microseconds(Parse(test::FileText("tests/data/schedules/" + row.cells[0]))),
                std::stod(row.cells[3]), 1e-4)
        << row.cells[0];
    ++timed;
  }
  EXPECT_EQ(timed, 5);
}

Picoseconds TimeInPieces(Schedule whole, uint32_t tasks, std::string_view cluster) {
  const Schedule schedule = SplitIntoSegments(std::move(whole), tasks);
  Engine engine(schedule.resources, Must(Cluster::FromPreset(cluster)));
  for (const SegmentPtr& segment : schedule.segments) engine.Feed(segment);
  return Must(engine.Finish()).time;
}

TEST(Engine, GivesTheSameTimeWholeAndInSegments) {
  for (const auto& [spec, op, algorithm] : {std::tuple("a2:2x4", OpType::kAllReduce, "auto"),
                                            {"ideal:5", OpType::kAllReduce, "rhd"},
                                            {"ideal:7", OpType::kAllReduce, "ring"},
                                            {"950:2x3", OpType::kAllToAll, "mesh"},
                                            {"a3:2x1x4", OpType::kAllGather, "auto"}}) {
    const auto build = [&] {
      return Must(BuildCollective({.op = op, .count = 300'001}, Must(Cluster::FromPreset(spec)),
                                  {.algorithm = algorithm, .buffsize = 1 << 20}))
          .schedule;
    };
    const Picoseconds whole = Time(build(), spec).time;
    for (const uint32_t tasks : {1U, 3U, 17U}) {
      EXPECT_EQ(TimeInPieces(build(), tasks, spec), whole) << spec << " in pieces of " << tasks;
    }
  }
  const std::string contention = test::FileText("tests/data/schedules/contention_6.jsonl");
  EXPECT_EQ(TimeInPieces(Parse(contention), 1, "ideal:6"), Time(Parse(contention)).time);
}

TEST(Engine, DenseTrafficTakesTheSameTimeWholeAndInSegments) {
  const Cluster cluster = Must(Cluster::FromPreset("a3:2x16"));
  Collective call{.op = OpType::kAllToAllVC, .dtype = DataType::kInt8};
  std::mt19937 random(1);
  for (int pair = 0; pair < 32 * 32; ++pair) call.counts.push_back(500'000 + random() % 1'000'000);
  Schedule schedule = Must(BuildCollective(call, cluster, {.algorithm = "mesh"})).schedule;
  const Picoseconds whole = Must(Simulate(schedule, cluster)).time;
  EXPECT_EQ(TimeInPieces(std::move(schedule), 300, "a3:2x16"), whole);
}

TEST(Engine, CountsMovesOnItsMeterAndStopsWhenInterrupted) {
  const Cluster cluster = Cluster::Ideal(4);
  const Collective call = Must(WithCount({.op = OpType::kAllGather}, 4, 1000));
  const Schedule schedule = Must(BuildCollective(call, cluster, {.algorithm = "ring"})).schedule;
  ProgressMeter meter;
  Must(Simulate(schedule, cluster, {.progress = &meter}));
  EXPECT_STREQ(meter.Read().phase, "timing");
  EXPECT_GE(meter.Read().done, 4U * 3);
  EXPECT_EQ(meter.Read().done, meter.Read().total);
  meter.Interrupt();
  EXPECT_THROW(Simulate(schedule, cluster, {.progress = &meter}).IgnoreError(), Interrupted);
}

TEST(Engine, LetsGoOfASegmentOnceItIsDone) {
  const Cluster cluster = Cluster::Ideal(4);
  ScheduleBuilder builder(cluster);
  const Invocation call = Must(builder.WorldCall({.count = 4096}));
  Engine engine(builder.writer().resources(), cluster);
  std::vector<std::weak_ptr<const Segment>> fed;
  for (int times = 0; times < 4; ++times) {
    Must(AppendCollective(builder, call, {.algorithm = "mesh"}));
    SegmentPtr segment = builder.writer().TakeSegment();
    fed.push_back(segment);
    engine.Feed(std::move(segment));
  }
  EXPECT_TRUE(fed[0].expired() && fed[1].expired());
  EXPECT_TRUE(Must(engine.Finish()).finished());
}

constexpr std::string_view kWrite =
    R"("queue":0,"requests":[{"verb":"write","src":"0:ccl+0","dst":"1:ccl+0","size":25000})";

TEST(Engine, ADoorbellHoldsItsStreamOnlyWhenToldToComplete) {
  for (const std::string_view kind : {"rdma_send", "ub_send", "ub_direct_send", "write_value"}) {
    const std::string head = fmt::format(R"({{"rank":0,"stream":0,"task":"{}",{})", kind, kWrite);
    EXPECT_EQ(Microseconds(TwoRanks(head + "]}")), 0) << kind;
    EXPECT_EQ(Microseconds(TwoRanks(head + R"(],"complete":true})")), 2) << kind;
    EXPECT_EQ(Microseconds(TwoRanks(head + R"(,{"verb":"notify","notify":"1:0"}]}
{"rank":1,"stream":0,"task":"wait","notify":"1:0"})")),
              3)
        << kind;
  }
}

TEST(Engine, CountNotifiesWaitForTheirBits) {
  const std::string copy =
      R"({"rank":0,"stream":2,"task":"p2p_memcpy","src":"0:ccl+0","dst":"1:ccl+0","size":50000})"
      "\n";
  EXPECT_EQ(Microseconds(
                TwoRanks(copy + R"({"rank":0,"stream":1,"task":"post_bits","notify":"0:0","value":2}
{"rank":0,"stream":2,"task":"post_bits","notify":"0:0","value":4}
{"rank":0,"stream":0,"task":"wait_value","notify":"0:0","value":6})")),
            3);
  EXPECT_EQ(Microseconds(TwoRanks(
                copy + R"({"rank":0,"stream":2,"task":"post_value","notify":"0:0","value":3}
{"rank":0,"stream":1,"task":"wait_bits","notify":"0:0","value":2}
{"rank":0,"stream":0,"task":"wait_bits","notify":"0:0","value":1})")),
            3);
}

TEST(Engine, LocalTasksTakeTheTimeOfTheirBytesInMemory) {
  for (const std::string_view task :
       {R"("local_copy")", R"("local_addr_copy")",
        R"("local_reduce","src2":"0:ccl+50000","dtype":"fp32","reduce":"sum")"}) {
    const Schedule schedule = TwoRanks(fmt::format(
        R"({{"rank":0,"stream":0,"task":{},"src":"0:ccl+0","dst":"0:ccl+50000","size":50000}})",
        task));
    EXPECT_EQ(Microseconds(schedule), 0) << task;
    EXPECT_EQ(Microseconds(schedule, "ideal:2,memory.rate=10,memory.latency_us=0.5"), 5.5) << task;
  }
}

TEST(Engine, TwoRecordsBeforeAWaitMergeWhicheverStreamIsListedFirst) {
  const auto records = [](int rank) {
    return fmt::format(R"({{"rank":{},"stream":0,"task":"remote_record","notify":"{}:0"}})"
                       "\n",
                       rank, 1 - rank);
  };
  const auto waits = [](int rank) {
    return fmt::format(R"({{"rank":{0},"stream":0,"task":"wait","notify":"{0}:0"}})"
                       "\n",
                       rank);
  };
  for (const int sender : {0, 1}) {
    const std::string slow = fmt::format(
        R"({{"rank":{0},"stream":0,"task":"p2p_memcpy","src":"{0}:ccl+0","dst":"{1}:ccl+0","size":50000}})"
        "\n",
        1 - sender, sender);
    EXPECT_FALSE(Time(TwoRanks(records(sender) + records(sender) + slow + waits(1 - sender) +
                               waits(1 - sender)))
                     .finished());
  }
}

TEST(Engine, AHangNamesWhoWaitsForWhat) {
  const Timing cycle = Time(Parse(test::FileText("tests/data/schedules/wait_before_record.jsonl")));
  ASSERT_EQ(cycle.findings.size(), 1);
  EXPECT_THAT(cycle.findings[0].message, HasSubstr("3 streams wait for each other in a cycle"));
  const Timing silent = Time(TwoRanks(R"({"rank":1,"stream":0,"task":"local_record","notify":"1:1"}
{"rank":1,"stream":0,"task":"wait","notify":"1:7"})"));
  ASSERT_EQ(silent.findings.size(), 1);
  EXPECT_THAT(
      silent.findings[0].message,
      HasSubstr("rank 1 stream 0 is stuck at wait on notify 1:7, which no task is left to signal"));
  EXPECT_EQ(silent.findings[0].tasks[0].index, 1);
  EXPECT_EQ(silent.findings[0].tasks[0].line, 3);
}

TEST(Engine, AHangIsTracedThroughSegmentsThatHaveNotBegun) {
  const Timing cycle = Time(
      SplitIntoSegments(Parse(test::FileText("tests/data/schedules/wait_before_record.jsonl")), 1));
  ASSERT_EQ(cycle.findings.size(), 1);
  EXPECT_THAT(cycle.findings[0].message, HasSubstr("3 streams wait for each other in a cycle"));
}

// Every port sends and receives 63 blocks at 25 GB/s, after a latency and between two signals.
TEST(Engine, ThousandsOfStreamsAtOnceTakeTheTimeOfTheirPorts) {
  const Schedule schedule =
      Must(BuildCollective({.op = OpType::kAllToAll, .count = 25'000, .zero_copy = true},
                           Cluster::Ideal(64), {.algorithm = "mesh"}))
          .schedule;
  EXPECT_EQ(Time(schedule).time, (63 * 4 + 3) * kMicrosecond);
}

TEST(Engine, ChargesEachOverheadOnce) {
  const Schedule copy = TwoRanks(
      R"({"rank":0,"stream":0,"task":"p2p_memcpy","src":"0:ccl+0","dst":"1:ccl+8","size":50000})");
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.launch_us=10,host.task_us=0.25"), 13.25);
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.floor_us=40"), 40);
  EXPECT_EQ(Microseconds(copy, "ideal:2,port.stream_rate=10"), 6);
  EXPECT_EQ(Microseconds(copy, "ideal:2,transfer.alignment=16,transfer.unaligned_efficiency=0.5"),
            5);
  constexpr std::string_view kHost = "ideal:2,timing.host_loop_us=100,timing.single_call_us=7";
  EXPECT_EQ(Time(copy, kHost, TimingMode::kHostLoop).time, 100 * kMicrosecond);
  EXPECT_EQ(Time(copy, kHost, TimingMode::kSingleCall).time, 10 * kMicrosecond);
}

TEST(Engine, ALaunchInALoopDelaysOnlyCallsThatAreShorterThanTheInterval) {
  const Schedule copy = TwoRanks(  // 3 us
      R"({"rank":0,"stream":0,"task":"p2p_memcpy","src":"0:ccl+0","dst":"1:ccl+8","size":50000})");
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.launch_us=2,host.interval_us=9"), 5);
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.launch_us=2,host.interval_us=4"), 4);
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.launch_us=2,host.interval_us=1"), 3);
  // Launches cannot follow each other faster than one takes.
  EXPECT_EQ(Microseconds(copy, "ideal:2,host.launch_us=20,host.interval_us=1"), 20);
  EXPECT_EQ(Time(copy, "ideal:2,host.launch_us=2,host.interval_us=1", TimingMode::kSingleCall).time,
            5 * kMicrosecond);
}

TEST(Engine, ASignalWithinARankHasItsOwnCost) {
  const Schedule relay = TwoRanks(R"({"rank":0,"stream":0,"task":"local_record","notify":"0:1"}
{"rank":0,"stream":1,"task":"wait","notify":"0:1"}
{"rank":0,"stream":1,"task":"remote_record","notify":"1:1"}
{"rank":1,"stream":0,"task":"wait","notify":"1:1"})");
  EXPECT_EQ(Microseconds(relay, "ideal:2,host.task_us=10"), 4 * 10 + 1);
  EXPECT_EQ(Microseconds(relay, "ideal:2,host.task_us=10,host.fork_us=2"), 2 * 2 + 2 * 10 + 1);
}

TEST(Engine, AModeMayHaveItsOwnSignal) {
  const auto signal = [](std::string_view mode) {
    return TwoRanks(fmt::format(
        R"({{"rank":0,"stream":0,"task":"remote_record","notify":"1:1","mode":"{}"}}
{{"rank":1,"stream":0,"task":"wait","notify":"1:1"}})",
        mode));
  };
  EXPECT_EQ(Microseconds(signal("aiv"), "ideal:2,aiv.signal_us=0.25"), 0.25);
  EXPECT_EQ(Microseconds(signal("host"), "ideal:2,aiv.signal_us=0.25"), 1);
}

TEST(Engine, TheTransfersOfAPairShareTheBytesInFlight) {
  const auto copies = [](std::string_view mode, int streams) {
    std::string tasks;
    for (int stream = 0; stream < streams; ++stream) {
      tasks += fmt::format(
          R"({{"rank":0,"stream":{0},"task":"p2p_memcpy","src":"0:ccl+0","dst":"1:ccl+{1}","size":20000,"mode":"{2}"}})"
          "\n",
          stream, 20000 * stream, mode);
    }
    return TwoRanks(tasks);
  };
  // 5,000 bytes in each microsecond of latency, on a link that carries 25,000.
  constexpr std::string_view kCluster = "ideal:2,aiv.in_flight_bytes=5000";
  EXPECT_NEAR(Microseconds(copies("aiv", 1), kCluster), 1 + 4, 1e-5);
  EXPECT_NEAR(Microseconds(copies("aiv", 3), kCluster), 1 + 3 * 4, 1e-5);
  EXPECT_NEAR(Microseconds(copies("host", 3), kCluster), 1 + 3 * 0.8, 1e-5);
}

TEST(Engine, OnlySdmaIsSlowedByShiftedAddresses) {
  const auto time = [](std::string_view mode, int offset) {
    return Microseconds(
        TwoRanks(fmt::format(
            R"({{"rank":0,"stream":0,"task":"p2p_memcpy","src":"0:ccl+0","dst":"1:ccl+{}","size":50000,"mode":"{}"}})",
            offset, mode)),
        "a2:1x2,transfer.shifted_rate=1");
  };
  EXPECT_GT(time("host", 128), 50);
  EXPECT_LT(time("host", 0), 10);
  EXPECT_EQ(time("aiv", 128), time("aiv", 0));
}

TEST(Engine, RefusesATimeBeyondItsLimit) {
  const Cluster slow = Must(Cluster::FromPreset("ideal:8,bandwidth=1MB/s"));
  const Schedule schedule = Must(BuildCollective({.count = uint64_t{1} << 39, .zero_copy = true},
                                                 slow, {.algorithm = "ring"}))
                                .schedule;
  EXPECT_THAT(test::ErrorOf(Simulate(schedule, slow)), HasSubstr("40 days"));
}

// SimGrid's time for these flows, of which one latency is the transfer's own.
TEST(Engine, UnevenAllToAllTakesSimGridsTimePlusTwoHandshakes) {
  Collective uneven{.op = OpType::kAllToAllVC, .dtype = DataType::kInt8, .zero_copy = true};
  constexpr uint64_t kBlock = 1 << 20;
  for (uint64_t i = 0; i < 64; ++i) {
    for (uint64_t j = 0; j < 64; ++j) {
      uneven.counts.push_back(kBlock / 2 + kBlock * ((131 * i + 71 * j + 17 * i * j) % 256) / 256);
    }
  }
  EXPECT_NEAR(
      Microseconds(
          Must(BuildCollective(uneven, Cluster::Ideal(64), {.algorithm = "mesh"})).schedule),
      3913.01 + 2, 3913.01 * 2e-3);  // The traffic is dense.
}

TEST(Engine, IsWithinATenthOfThePacketSimulations) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<std::string_view> columns = {"case", "makespan_us"};
  const std::vector<CsvRow> cases =
      Must(ReadCsvColumns(test::FileText(test::SharedData("measured/ns3ub/cases.csv")), columns));
  EXPECT_EQ(cases.size(), 6);
  for (const CsvRow& row : cases) {
    const PacketCase packets =
        Must(LoadPacketCase(test::SharedData("measured/ns3ub/" + row.cells[0])));
    EXPECT_NEAR(ToMicroseconds(Must(Simulate(packets.schedule, packets.cluster)).time) /
                    std::stod(row.cells[1]),
                1, 0.1)
        << row.cells[0];
  }
}

}  // namespace
}  // namespace hcclsim
