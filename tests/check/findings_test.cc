// What the checker says about known faults, among them some from public bug reports.
#include <absl/strings/str_split.h>

#include "hccl/formats/schedule_file.h"
#include "hccl/text/json.h"
#include "simulator/check/matchers.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum FindingKind;
using test::Must;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Schedule Read(std::string_view text) {
  std::vector<std::string> warnings;
  return Must(ReadScheduleFile(text, warnings));
}

Schedule Example(std::string_view name) {
  return Read(test::FileText(fmt::format("tests/data/schedules/{}", name)));
}

// A schedule file, written task by task.
class File {
 public:
  File(int ranks, std::string_view header)
      : text_(fmt::format(R"({{"format":"hccl-schedule","version":1,"ranks":{},{}}})"
                          "\n",
                          ranks, header)) {}

  File& On(int rank, int stream = 0) {
    rank_ = rank;
    stream_ = stream;
    return *this;
  }
  File& Line(std::string_view members) {
    text_ += fmt::format("{{{}}}\n", members);
    return *this;
  }
  File& Task(std::string_view task, std::string_view members) {
    return Line(
        fmt::format(R"("rank":{},"stream":{},"task":"{}",{})", rank_, stream_, task, members));
  }
  File& Record(int owner, int id) {
    return Task("remote_record", fmt::format(R"("notify":"{}:{}")", owner, id));
  }
  File& Wait(int id) { return Task("wait", fmt::format(R"("notify":"{}:{}")", rank_, id)); }
  File& Meet(int peer, int id) { return Record(peer, id).Wait(id); }
  File& Move(std::string_view task, std::string_view src, std::string_view dst, uint64_t size,
             std::string_view more = "") {
    return Task(task, fmt::format(R"("src":"{}","dst":"{}","size":{}{})", src, dst, size, more));
  }
  File& Copy(std::string_view src, std::string_view dst, uint64_t size) {
    return Move("p2p_memcpy", src, dst, size);
  }
  Schedule Done() const { return Read(text_); }

 private:
  std::string text_;
  int rank_ = 0;
  int stream_ = 0;
};

std::string At(int rank, std::string_view buffer, int offset = 0) {
  return fmt::format("{}:{}+{}", rank, buffer, offset);
}

std::vector<Finding> FindingsOf(const Schedule& schedule) {
  return Check(schedule, Cluster::Ideal(schedule.resources.ranks));
}

TEST(Examples, GetTheirExpectedVerdicts) {
  const std::string table = test::FileText("tests/data/schedules/EXPECTED.tsv");
  int rows = 0;
  Lines lines(table);
  for (lines.Next(); lines.Next(); ++rows) {
    const std::vector<std::string> cells = absl::StrSplit(std::string(lines.text()), '\t');
    const std::vector<Finding> findings = FindingsOf(Example(cells[0]));
    ASSERT_EQ(HasError(findings), cells[1] == "no") << cells[0] << "\n" << FindingsText(findings);
    if (cells[1] == "no") {
      EXPECT_THAT(cells[2], HasSubstr(std::string(NameOf(findings[0].kind)))) << cells[0];
    }
  }
  EXPECT_EQ(rows, 14);
}

TEST(Examples, ADeadlockShowsItsCycle) {
  EXPECT_THAT(Example("wait_before_record.jsonl"),
              HasFinding(kDeadlock, AllOf(HasSubstr("a cycle of 3 waits"),
                                          HasSubstr("line 3: rank 0 stream 0 task 1: wait 0:0"))));
}

TEST(Examples, ConcurrentInlineReducesWarnUnlessTheOrderMustBeFixed) {
  const Schedule mesh = Example("mesh_reducescatter_3.jsonl");
  EXPECT_THAT(
      mesh, AllOf(IsValid(), HasFinding(kUnorderedReduce), Not(IsValid({.deterministic = true}))));
  EXPECT_THAT(FindingsOf(Example("ring_allreduce_3.jsonl")), testing::IsEmpty());
}

TEST(PublicReports, RecursiveDoublingWithoutTheFoldMissesRanks) {
  File file(6, R"("op":"allreduce","count":1,"ccl_bytes":4)");
  for (int rank = 0; rank < 6; ++rank) {
    file.On(rank).Copy(At(rank, "input"), At(rank, "output"), 4);
    for (int bit = 1; bit < 6; bit *= 2) {
      const int peer = rank ^ bit;
      if (peer >= 6) continue;
      file.Meet(peer, bit)
          .Copy(At(peer, "output"), At(rank, "ccl"), 4)
          .Meet(peer, 10 + bit)
          .Move("sdma_reduce", At(rank, "ccl"), At(rank, "output"), 4);
    }
  }
  EXPECT_THAT(
      file.Done(),
      HasFinding(
          kWrongResult,
          AllOf(HasSubstr("holds the sum of ranks 0-3 from input offset 0; ranks 4-5 are missing"),
                HasSubstr("on ranks 2-3"), HasSubstr("wrote it last"))));
}

TEST(PublicReports, TheElementLeftOverFromSlicingIsNeverWritten) {
  File file(1, R"("op":"allreduce","count":129)");
  for (int slice = 0; slice < 32; ++slice) {
    file.Copy(At(0, "input", slice * 16), At(0, "output", slice * 16), 16);
  }
  EXPECT_THAT(file.Done(),
              HasFinding(kWrongResult, AllOf(HasSubstr("0:output[512, 516) (element 128)"),
                                             HasSubstr("never written"))));
}

TEST(PublicReports, InPlaceAllToAllByDirectWritesRaces) {
  File file(2, R"("op":"alltoall","count":1,"in_place":true,"zero_copy":true)");
  for (int rank = 0; rank < 2; ++rank) {
    file.On(rank)
        .Meet(1 - rank, 0)
        .Copy(At(rank, "input", 4 * (1 - rank)), At(1 - rank, "output", 4 * rank), 4)
        .Meet(1 - rank, 1);
  }
  EXPECT_THAT(file.Done(),
              HasFinding(kRace, AllOf(HasSubstr("line 4:"), HasSubstr("line 9:"),
                                      HasSubstr("reads them"), HasSubstr("writes them"))));
}

TEST(PublicReports, AnOrderThroughAnotherRankCounts) {
  for (const bool cut : {false, true}) {
    File file(2, R"("op":"none","ccl_bytes":16)");
    file.On(0, 1).Copy("0:ccl+0", "0:ccl+8", 8).Record(1, 0);
    if (cut) {
      file.On(1).Record(0, 0).Wait(0);
    } else {
      file.On(1).Wait(0).Record(0, 0);
    }
    file.On(0).Wait(0).Copy("1:ccl+0", "0:ccl+4", 4);
    EXPECT_THAT(file.Done(), cut ? HasFinding(kRace, HasSubstr("0:ccl[4, 8)")) : IsValid());
  }
}

TEST(PublicReports, ABroadcastWithoutOneRecordNamesTheWaitAndTheSilentRank) {
  // Rank 1 is the root, and the chain is 1, 2, 0. Each link has a "ready" and a "done" record.
  for (int removed = 0; removed < 4; ++removed) {
    File file(3, R"("op":"broadcast","count":1,"root":1)");
    int records = 0;
    std::string waiting;
    int silent = 0;
    const auto signal = [&](int from, int to, int id) {
      if (records++ == removed) {
        waiting = fmt::format("rank {} stream 0 waits on notify {}:{}", to, to, id);
        silent = from;
      } else {
        file.On(from).Record(to, id);
      }
      file.On(to).Wait(id);
    };
    for (const auto& [from, to] : {std::pair(1, 2), std::pair(2, 0)}) {
      signal(to, from, 0);
      file.On(from).Copy(At(from, "output"), At(to, "output"), 4);
      signal(from, to, 1);
    }
    EXPECT_THAT(file.Done(),
                HasFinding(kDeadlock,
                           AllOf(HasSubstr(waiting),
                                 HasSubstr(fmt::format("rank {} should have signalled", silent)))));
  }
}

TEST(Repeat, CatchesACallThatTramplesTheBufferOfTheOneBefore) {
  File file(2, R"("op":"allgather","count":1,"ccl_bytes":4)");
  for (int rank = 0; rank < 2; ++rank) {
    // Rank 0 does not hear that rank 1 has finished reading.
    file.On(rank)
        .Copy(At(rank, "input"), At(rank, "ccl"), 4)
        .Copy(At(rank, "input"), At(rank, "output", 4 * rank), 4);
    if (rank == 0) file.Wait(0).Record(1, 0).Wait(1);
    if (rank == 1) file.Record(0, 0).Wait(0).Record(0, 1);
    file.Copy(At(1 - rank, "ccl"), At(rank, "output", 4 - 4 * rank), 4);
    if (rank == 0) file.Record(1, 2);
    if (rank == 1) file.Wait(2);
  }
  Schedule schedule = file.Done();
  EXPECT_THAT(schedule, IsValid());
  Must(Repeat(schedule, 2));
  EXPECT_THAT(schedule, HasFinding(kRace, HasSubstr("0:ccl[0, 4)")));
}

TEST(Findings, TheSameFaultOnManyRanksIsOneFinding) {
  File file(512, R"("op":"none")");
  for (int rank = 0; rank < 512; ++rank) file.On(rank).Record((rank + 1) % 512, 3);
  const std::vector<Finding> findings = FindingsOf(file.Done());
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].count, 512);
  EXPECT_THAT(findings[0].message, HasSubstr("512 like this, on ranks 0-511"));
}

TEST(Findings, LongChainsOfSignalsAreSettledExactly) {
  // Each of many reads is ordered before a write only by a token that passes through every rank.
  constexpr int kRanks = 400;
  for (const bool cut : {false, true}) {
    File file(kRanks, R"("op":"none","ccl_bytes":4000)");
    for (int rank = 0; rank < kRanks; ++rank) {
      file.On(rank);
      if (rank > 0) file.Wait(0);
      for (int read = 0; rank == 0 && read < 1000; ++read) {
        file.Copy(At(0, "ccl", read), At(0, "ccl", 1000 + read), 1);
      }
      if (rank + 1 < kRanks) file.Record(rank + 1, 0);
    }
    if (cut) file.On(0).Copy("0:ccl+2000", "0:ccl+3000", 1).On(kRanks - 1);
    for (int write = 0; write < 1000; ++write) {
      file.Copy(At(kRanks - 1, "ccl"), At(0, "ccl", write), 1);
    }
    file.Copy(At(kRanks - 1, "ccl"), "0:ccl+2000", 1);
    EXPECT_THAT(file.Done(), cut ? HasFinding(kRace, HasSubstr("0:ccl[2000, 2001)")) : IsValid());
  }
}

TEST(Results, SayWhatIsWrongWithAReduction) {
  const auto reduce = [](std::string_view src, uint64_t size, std::string_view more,
                         int times = 1) {
    File file(2, R"("op":"reduce","count":2,"ccl_bytes":8)");
    file.On(1).Meet(0, 0).Wait(1).On(0).Meet(1, 0).Copy("0:input+0", "0:output+0", 8);
    for (; times > 0; --times) file.Move("sdma_reduce", src, "0:output+0", size, more);
    return file.Record(1, 1).Done();
  };
  EXPECT_THAT(reduce("1:input+0", 8, ""), IsValid());
  EXPECT_THAT(reduce("1:input+0", 8, "", 2),
              HasFinding(kWrongResult, HasSubstr("rank 1 is counted more than once")));
  EXPECT_THAT(reduce("1:input+0", 8, R"(,"reduce":"max")"),
              HasFinding(kWrongResult, HasSubstr("type or operator")));
  EXPECT_THAT(reduce("1:input+0", 8, R"(,"dtype":"int32")"),
              HasFinding(kWrongResult, HasSubstr("type or operator")));
  EXPECT_THAT(reduce("1:input+0", 6, ""), HasFinding(kWrongResult, HasSubstr("cuts an element")));
  EXPECT_THAT(reduce("1:input+4", 4, ""), HasFinding(kWrongResult, HasSubstr("different offsets")));
  EXPECT_THAT(reduce("1:ccl+0", 8, ""),
              HasFinding(kWrongResult, HasSubstr("1:ccl+0, which nothing wrote")));
}

TEST(Results, GapsMustStayUnwritten) {
  File file(1, R"("op":"allgatherv","counts":[1],"displs":[1])");
  EXPECT_THAT(file.Copy("0:input+0", "0:output+4", 4).Done(), IsValid());
  EXPECT_THAT(
      file.Copy("0:input+0", "0:output+0", 4).Done(),
      HasFinding(kWrongResult, HasSubstr("0:output[0, 4) (element 0) must stay unwritten")));
}

TEST(Results, RanksThatAddInDifferentOrdersAreNoticed) {
  for (const std::string_view dtype : {"fp32", "int32"}) {
    File file(3, fmt::format(R"("op":"allreduce","count":1,"dtype":"{}")", dtype));
    for (int rank = 0; rank < 3; ++rank) {
      const int next = (rank + 1) % 3;
      const int last = (rank + 2) % 3;
      file.On(rank).Meet(next, 0).Meet(last, 1).Copy(At(rank, "input"), At(rank, "output"), 4);
      file.Move("sdma_reduce", At(next, "input"), At(rank, "output"), 4)
          .Move("sdma_reduce", At(last, "input"), At(rank, "output"), 4)
          .Meet(next, 2)
          .Meet(last, 3);
    }
    EXPECT_THAT(file.Done(), IsValid());
    EXPECT_EQ(
        testing::Value(file.Done(), HasFinding(kUnorderedReduce, HasSubstr("different order"))),
        dtype == "fp32");
  }
}

TEST(Clusters, RefuseWhatTheyCannotDo) {
  const Cluster a2 = Must(Cluster::FromPreset("a2:2x1"));
  const Cluster one_server = Must(Cluster::FromPreset("a2:1x2"));
  const auto file = [] {
    return File(2, R"("op":"none","input_bytes":8,"ccl_bytes":17179869184)");
  };
  EXPECT_THAT(
      file().Copy("0:ccl+0", "1:ccl+0", 8).Done(),
      AllOf(IsValidOn(one_server), HasFindingOn(a2, kUnsupported, HasSubstr("no sdma link"))));
  EXPECT_THAT(file().Copy("1:input+0", "0:ccl+0", 8).Done(),
              HasFindingOn(one_server, kUnsupported, HasSubstr("user buffer")));
  EXPECT_THAT(file().Copy("0:ccl+0", "1:ccl+0", uint64_t{1} << 32).Done(),
              HasFindingOn(one_server, kLimit));
  EXPECT_THAT(file().Move("sdma_reduce", "0:ccl+0", "1:ccl+0", 8, R"(,"reduce":"prod")").Done(),
              HasFindingOn(one_server, kUnsupported, HasSubstr("cannot reduce")));
  EXPECT_THAT(file().Move("sdma_reduce", "0:ccl+4", "1:ccl+0", 8).Done(),
              HasFindingOn(Must(Cluster::FromPreset("910a:1x2")), kUnsupported, HasSubstr("128")));
  EXPECT_THAT(file().Task("post_bits", R"("notify":"0:0","value":1)").Done(),
              HasFindingOn(a2, kUnsupported, HasSubstr("no post_bits")));
  File many = file();
  for (int stream = 1; stream <= 1984; ++stream) many.On(0, stream).Task("mark", R"("name":"")");
  EXPECT_THAT(many.Done(), AllOf(IsValid(), HasFindingOn(a2, kLimit, HasSubstr("1985 streams"))));
}

File ExplicitFile() {
  File file(2, R"("explicit":true)");
  file.Line(R"("define":"comm","name":"w","ranks":[0,1])")
      .Line(R"("define":"host","rank":0,"stream":9)")
      .Line(R"("define":"buffer","rank":0,"name":"x","bytes":16)");
  return file.Line(R"("define":"claim","id":0,"ranks":2,"op":"allreduce","count":0)")
      .Line(R"("define":"claim","id":1,"ranks":2,"op":"allreduce","count":0,"dtype":"fp16")");
}

TEST(ManyCalls, RanksMustAgreeAndAllTakePart) {
  const auto call = [](File& file, int rank, int claim) {
    file.On(rank)
        .Task("call_begin", fmt::format(R"("comm":"w","claim":{})", claim))
        .Task("call_end", R"("name":"")");
  };
  File file = ExplicitFile();
  call(file, 0, 0);
  EXPECT_THAT(file.Done(), HasFinding(kMismatch, HasSubstr("rank 1 is absent from call 0")));
  call(file, 1, 0);
  EXPECT_THAT(file.Done(), IsValid());
  call(file, 0, 0);
  call(file, 1, 1);
  EXPECT_THAT(file.Done(), HasFinding(kMismatch, HasSubstr("disagree on the type of call 1")));
}

TEST(ManyCalls, TheHostMustSynchronizeBeforeItReads) {
  for (const bool synchronizes : {true, false}) {
    File file = ExplicitFile();
    file.On(0, 9)
        .Task("host_write", R"("address":"0:x+0","size":8)")
        .Task("event_record", R"("event":0)");
    file.On(0, 1)
        .Task("event_wait", R"("event":0)")
        .Copy("0:x+0", "0:x+8", 8)
        .Task("event_record", R"("event":1)")
        .On(0, 9);
    if (synchronizes) file.Task("event_wait", R"("event":1)");
    file.Task("host_read", R"("address":"0:x+8","size":8)");
    EXPECT_THAT(file.Done(),
                synchronizes ? IsValid() : HasFinding(kRace, HasSubstr("the host of rank 0")));
  }
}

TEST(Output, JsonAndDrawingHoldTheTasks) {
  const Schedule schedule = Example("substream_not_joined.jsonl");
  Checker checker(schedule.resources, Cluster::Ideal(3));
  checker.Feed(schedule.segments[0]);
  const std::vector<Finding> findings = checker.Finish();
  JsonParser parser;
  const Json json = Must(parser.Parse("{" + FindingsJsonMembers(findings) + "}"));
  EXPECT_FALSE(Must(json["valid"].Bool()));
  const Json task = Must(Must(json["findings"].Items())[0]["tasks"].Items())[0];
  EXPECT_EQ(Must(task["index"].Unsigned()), findings[0].tasks[0].index);
  EXPECT_THAT(checker.Drawing(), AllOf(testing::StartsWith("digraph"), HasSubstr("color=red"),
                                       HasSubstr("color=blue"), HasSubstr("the end of the call")));
}

}  // namespace
}  // namespace hcclsim
