// The round trip of `codegen`: write an operator, build it against the prefix, and run it.
#include <regex>

#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Hcclsim;
using test::Outcome;
using ::testing::HasSubstr;
using ::testing::Not;

double TimeIn(const Outcome& outcome) {
  std::smatch match;
  const bool found = std::regex_search(outcome.out, match, std::regex(R"("time_us":([0-9.e+]+))"));
  EXPECT_TRUE(found) << outcome.out << outcome.err;
  return found ? std::stod(match[1]) : 0;
}

std::string Folder(const std::string& name) { return testing::TempDir() + name; }

void Make(const std::string& folder) {
  const Outcome made = test::Shell(fmt::format(
      "make -s -j2 -C {} CXXFLAGS=-Werror ASCEND_HOME_PATH=\"$(./hcclsim flags --prefix)\"",
      folder));
  ASSERT_EQ(made.status, 0) << made.err;
}

struct Case {
  std::string name;
  std::string call;  // the flags that `codegen` and `exec` share
  std::string size;
  std::string algorithm;
};

class RoundTrip : public testing::TestWithParam<Case> {};

TEST_P(RoundTrip, IsValidForEveryCountAndTakesThePlannedTime) {
  const auto& [name, call, size, algorithm] = GetParam();
  const std::string folder = Folder(name);
  const double planned_us = TimeIn(
      Hcclsim(fmt::format("codegen {} {} --algo {} -o {} --json", call, size, algorithm, folder)));
  ASSERT_NO_FATAL_FAILURE(Make(folder));
  const std::string exec = fmt::format("exec {} --entry Generated {}/libop.so", call, folder);
  const Outcome run = Hcclsim(fmt::format("{} {} --no-data --json", exec, size));
  ASSERT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_NEAR(TimeIn(run), planned_us, 0.1 * planned_us);
  const Outcome thorough = Hcclsim(exec + " --thorough");
  EXPECT_EQ(thorough.status, 0) << thorough.out << thorough.err;
}

INSTANTIATE_TEST_SUITE_P(
    Codegen, RoundTrip,
    testing::Values(
        Case{"slow_link", "--op allreduce --cluster a2:1x4 --slow-link 0-1:0.25", "--size 256M",
             "synth"},
        Case{"uneven_servers", "--op allgather --cluster a2:3+2", "--size 80M", "synth"},
        Case{"forwarding", "--op alltoall --cluster tests/data/graphs/ring8.toml", "--size 64M",
             "synth"},
        Case{"two_layers", "--op reducescatter --cluster 950:2x2", "--size 64M", "auto"},
        Case{"roots", "--op broadcast --cluster a3:1x4", "--size 32M", "nhr"},
        Case{"uneven_blocks", "--op allgatherv --cluster 910a:1x3", "--size 3M", "ring"}),
    [](const auto& info) { return info.param.name; });

TEST(Codegen, AScheduleFileServesItsOwnSizeAndShapeAndItsNameStaysText) {
  const std::string schedule =
      test::TempFile("ring\n*\\\"```.jsonl",
                     Hcclsim("export --op allgather --count 64 --algo ring --cluster a2:1x3").out);
  const std::string folder = Folder("file");
  const std::string command =
      fmt::format("codegen '{}' --cluster a2:1x3 --entry Mine -o {}", schedule, folder);
  ASSERT_EQ(Hcclsim(command).status, 0);
  EXPECT_THAT(test::FileText(folder + "/README.md"), HasSubstr(R"(ring\u000a*\\\"```.jsonl")"));
  ASSERT_NO_FATAL_FAILURE(Make(folder));
  const auto exec = [&](std::string_view flags) {
    return Hcclsim(fmt::format("exec --op allgather {} --entry Mine {}/libop.so", flags, folder));
  };
  EXPECT_EQ(exec("--count 64 --cluster a2:1x3 --repeat 2").status, 0);
  EXPECT_THAT(exec("--count 65 --cluster a2:1x3").err,
              HasSubstr("Mine: block 0 has 260 bytes, and the plan has 256"));
  const Outcome other = exec("--count 64 --cluster a2:2+1");
  EXPECT_EQ(other.status, 1);
  EXPECT_THAT(
      other.err,
      HasSubstr("the plan is for servers of 3 ranks, and this communicator has servers of 2+1"));

  EXPECT_THAT(Hcclsim(command).err, HasSubstr("exists; use another folder, or --force"));
  EXPECT_EQ(Hcclsim(command + " --force").status, 0);
}

TEST(Codegen, WritesNothingForAJobThatIsWrongOrHasNoOperator) {
  const std::string folder = Folder("refused");
  for (const auto& [flags, status, message] :
       {std::tuple("--op allgather --count 8 --algo mesh --cluster tests/data/graphs/ring8.toml", 1,
                   "nothing was written"),
        {"--op allgather --count 8 --zero-copy", 2, "--zero-copy: a custom operator reaches only"},
        {"--op allgather --count 0", 2, "the job has no data"},
        {"--op alltoallv --count 8", 2, "use alltoallvc"},
        {"--op allgather --count 8 --entry 'a(); b'", 2, "use letters, digits and '_'"}}) {
    const Outcome outcome = Hcclsim(fmt::format("codegen {} -o {}", flags, folder));
    EXPECT_EQ(outcome.status, status) << flags;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(message));
    EXPECT_THAT(test::Shell("ls " + folder).out, Not(HasSubstr("Makefile")));
  }
}

}  // namespace
}  // namespace hcclsim
