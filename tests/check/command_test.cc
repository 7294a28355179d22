// `hcclsim check` on files that other tools wrote.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "hccl/text/file.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Hcclsim;
using test::Outcome;
using test::TempFile;
using testing::AllOf;
using testing::HasSubstr;

MATCHER_P2(Ends, status, text, "") {
  *result_listener << "exit " << arg.status << "\n" << arg.out << arg.err;
  return arg.status == status && testing::Value(status == 2 ? arg.err : arg.out, text);
}

std::string Edited(const std::string& text, const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(text, {{from, to}});
}

Outcome CheckText(const std::string& text, std::string_view flags = "") {
  return Hcclsim(fmt::format("check {} {}", TempFile("job", text), flags));
}

// Each of two ranks sends its input, and adds what it receives once its other thread block has
// sent.
std::string SwapXml() { return test::FileText("tests/data/imports/swap.xml"); }

TEST(Msccl, IsCheckedAndTimedAtAChosenSize) {
  const std::string file = TempFile("swap.xml", SwapXml());
  EXPECT_THAT(Hcclsim("check --data --dtype bf16 " + file),
              Ends(0, HasSubstr("agree with the reference")));
  EXPECT_THAT(Hcclsim("check --cluster a2:2x1 " + file), Ends(0, HasSubstr("valid")));
  // One latency and 25 MB at 25 GB/s, then one latency for the signal.
  EXPECT_THAT(Hcclsim("run --json --size 25000000 " + file),
              Ends(0, HasSubstr("\"time_us\":1002")));
  EXPECT_THAT(Hcclsim("check --count 3 " + file), Ends(2, HasSubstr("2 equal chunks")));
}

TEST(Msccl, FaultsNameTheirLines) {
  EXPECT_THAT(CheckText(Edited(SwapXml(), R"(depid="0")", R"(depid="-1")")),
              Ends(1, AllOf(HasSubstr("race"), HasSubstr("job:3:"), HasSubstr("job:4:"))));
  EXPECT_THAT(CheckText(Edited(SwapXml(), R"(hasdep="1")", R"(hasdep="0")")),
              Ends(1, HasSubstr("deadlock")));
  EXPECT_THAT(CheckText(Edited(SwapXml(), R"(srcoff="0")", R"(srcoff="1")")),
              Ends(1, HasSubstr("out_of_bounds")));
  EXPECT_THAT(CheckText(Edited(SwapXml(), R"(cnt="2" depid="0")", R"(cnt="1" depid="0")")),
              Ends(2, HasSubstr("the other end of this message")));
  EXPECT_THAT(CheckText(Edited(SwapXml(), "rrc", "ra")), Ends(2, HasSubstr("line 4: type")));
  EXPECT_THAT(CheckText(Edited(SwapXml(), R"( chan="0")", "")),
              Ends(2, HasSubstr("line 3: <tb> needs the attribute chan")));
  EXPECT_THAT(CheckText(SwapXml().substr(0, 300)),
              Ends(2, AllOf(HasSubstr("line 4"), HasSubstr("cut off"))));
}

TEST(Msccl, PublicSamplesGetTheVerdictOfAnIndependentReplay) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string table = test::FileText(test::SharedData("msccl/SOURCES.tsv"));
  int rows = 0;
  Lines lines(table);
  for (lines.Next(); lines.Next(); ++rows) {
    const std::vector<std::string> cells = absl::StrSplit(std::string(lines.text()), '\t');
    const bool clean = cells.back() == "clean";
    const std::string wanted = clean                              ? "agree with the reference"
                               : cells.back().starts_with("race") ? "error: race"
                                                                  : "error: wrong_result";
    EXPECT_THAT(Hcclsim("check --data " + test::SharedData("msccl/" + cells[0])),
                Ends(clean ? 0 : 1, HasSubstr(wanted)))
        << cells[0];
  }
  EXPECT_EQ(rows, 14);
}

// An AllGather of 16 bytes on two ranks, in the format of the 950's checker.
std::string Dump950(const std::string& test_name) {
  return Edited(test::FileText("tests/data/imports/allgather_950.log"), "A.b", test_name);
}

TEST(Dumps, The950DialectIsCheckedWithOrWithoutItsOperator) {
  EXPECT_THAT(CheckText(Dump950("A.b")), Ends(0, HasSubstr("no result is claimed")));
  EXPECT_THAT(CheckText(Dump950("A.b"), "--op allgather --count 4 --cluster 950:1x2"),
              Ends(0, HasSubstr("valid (2 ranks")));
  EXPECT_THAT(CheckText(Dump950("A.b"), "--op alltoall --count 4"),
              Ends(1, HasSubstr("wrong_result")));
  EXPECT_THAT(CheckText(Edited("\n" + Dump950("A.b"), "\n", "\r\n12:00:01 ")),
              Ends(0, HasSubstr("14 tasks")));
}

TEST(Dumps, ALogWithSeveralListsThem) {
  const std::string log =
      Dump950("A.good") + Edited(Dump950("A.bad"), "[Wait]:[remoteRank=0, notifyId=1",
                                 "[Wait]:[remoteRank=0, notifyId=2");
  EXPECT_THAT(CheckText(log), Ends(2, AllOf(HasSubstr("1: line 4, 2 ranks, 14 tasks, A.good"),
                                            HasSubstr("2: line 28"))));
  EXPECT_THAT(CheckText(log, "--dump A.good"), Ends(0, HasSubstr("valid")));
  EXPECT_THAT(CheckText(log, "--dump 2"), Ends(1, HasSubstr("deadlock")));
}

TEST(Dumps, ACutIsNoticedWhereverItFalls) {
  const std::string log = Dump950("A.b");
  for (size_t length = 0; length + 1 < log.size(); length += 37) {
    EXPECT_THAT(CheckText(log.substr(0, length)), Ends(2, HasSubstr("line "))) << length;
  }
}

TEST(Dumps, PublicSamplesGetTheirVerdicts) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto check = [](std::string_view rest) {
    return Hcclsim(fmt::format("check {}/{}", test::SharedData("taskdumps"), rest));
  };
  EXPECT_THAT(check("alltoallv_a2_2x2.txt --op alltoallv --dtype int8 --count 262144 --data"),
              Ends(0, HasSubstr("agree")));
  EXPECT_THAT(check("alltoallv_a2_4x4.txt --op alltoallv --dtype int8 --count 65408"),
              Ends(0, HasSubstr("valid")));
  EXPECT_THAT(check("alltoallv_a2_4x4.txt --cluster a2:4x4"), Ends(0, HasSubstr("valid")));
  const Outcome failing = check("reducescatter_a3_16r_unmatched_post.txt");
  EXPECT_THAT(
      failing,
      Ends(1, testing::ContainsRegex("unconsumed_signal[^\n]*16 like this, on ranks 0-15")));
  EXPECT_THAT(failing, Ends(1, testing::ContainsRegex(
                                   "race[^\n]*output[^\n]*16 like this, on ranks "
                                   "0-15.\n[^\n]*local_copy[^\n]*\n[^\n]*the end of the call")));
}

TEST(CheckCommand, DrawsAFindingAndRefusesOtherFiles) {
  const std::string dot = TempFile("finding.dot", "");
  EXPECT_THAT(Hcclsim("check tests/data/schedules/notify_before_data.jsonl --json --dot " + dot),
              Ends(1, HasSubstr(R"("valid":false,"findings":[{"kind":"race")")));
  EXPECT_THAT(test::FileText(dot), HasSubstr("digraph"));
  EXPECT_THAT(CheckText("a,b\n1,2\n"), Ends(2, HasSubstr("not a schedule")));
}

}  // namespace
}  // namespace hcclsim
