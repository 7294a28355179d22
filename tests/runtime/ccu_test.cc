// CCU kernels, built and run as their authors do.
#include <cmath>
#include <ostream>

#include "tests/runtime/programs.h"

namespace hcclsim {
namespace {

Outcome Kernel(const std::string& name, const std::string& flags = "") {
  Build("g++ -std=c++14 -g $SOURCES/tests/runtime/ccu_kernels.cc -o ccu_kernels");
  const bool two_servers = name == "two_dies" || name == "other_die";
  return Shell(fmt::format(
      "hcclsim exec --cluster 950:{}x2 --expansion-mode ccu_sched {} -- ./ccu_kernels {} {}",
      two_servers ? 2 : 1, flags, name, two_servers ? 4 : 2));
}

TEST(Ccu, RightKernelsLeaveTheRightBytes) {
  for (const char* name : {"arithmetic", "precision", "two_dies", "instances", "whole_dies",
                           "ways_to_loop", "copy_loop"}) {
    EXPECT_THAT(Kernel(name), Ends(0, AllOf(HasSubstr("ended"), Not(HasSubstr("warning")))))
        << name;
  }
}

TEST(Ccu, ThePeersTokenOnTheSourceOfAWriteIsOnlyAWarning) {
  EXPECT_THAT(Kernel("peer_token_on_source"),
              Ends(0, HasSubstr("warning: out_of_bounds: the local source")));
}

TEST(Ccu, HeadersAreFoundWithAndWithoutTheirFolders) {
  Build(
      "g++ -std=c++14 -fsyntax-only -include ccu/ccu_launch.h -include ccu_primitives.hpp -x c++ "
      "/dev/null");
}

struct Broken {
  const char* name;
  const char* kind;
  const char* words;

  friend void PrintTo(const Broken& broken, std::ostream* out) { *out << broken.name; }
};

class BrokenKernel : public testing::TestWithParam<Broken> {};

TEST_P(BrokenKernel, GetsItsFindingAtItsLine) {
  const auto& [name, kind, words] = GetParam();
  const Outcome outcome = Kernel(name);
  EXPECT_THAT(outcome, Ends(1, AllOf(HasSubstr(fmt::format("error: {}:", kind)), HasSubstr(words),
                                     Not(HasSubstr("BAD")))));
  const std::string expected = "expect ";
  const std::string line =
      outcome.out.starts_with(expected)
          ? outcome.out.substr(expected.size(), outcome.out.find('\n') - expected.size())
          : "ccu_kernels.cc:";
  EXPECT_THAT(outcome.err, HasSubstr(line));
}

// clang-format off
INSTANTIATE_TEST_SUITE_P(Ccu, BrokenKernel, testing::ValuesIn(std::vector<Broken>{
    {"early_signal", "race", "malloc1[0, 64)"},
    {"never_awaited", "unconsumed_signal", "CCU event 0 of die 1"},
    {"early_reuse", "race", "ccu_buffers0[0, 64)"},
    {"early_variable", "race", "CCU variable 1 of the channel"},
    {"unsent_variable", "race", "read before its value is sure to be there"},
    {"overwritten_variable", "race", "overwritten before it is read"},
    {"overwritten_by_next_launch", "race", "overwritten before it is read"},
    {"cycle", "deadlock", "a cycle of 2 waits"},
    {"no_record", "deadlock", "bit 2 of CCU event 0"},
    {"lost_bit", "lost_signal", "CCU notify 3 of the channel"},
    {"bit_left_set", "unconsumed_signal", "still holds 0x8"},
    {"unwritten_register", "unsupported", "the length comes from a register that was never written"},
    {"no_buffer", "out_of_bounds", "is 0x1000, which lies in no buffer"},
    {"past_the_end", "out_of_bounds", "leaves its buffer, which has 65536 bytes"},
    {"other_rank", "out_of_bounds", "the channel's peer"},
    {"wrong_token", "out_of_bounds", "the token of the source"},
    {"other_die", "unsupported", "uses a port of die 0"},
    {"zero_bytes", "unsupported", "it moves 0 bytes"},
    {"too_many_bytes", "limit", "268435457 bytes, and one move takes at most 268435456"},
    {"shared_buffer", "race", "share buffer 0"},
    {"shared_event", "lost_signal", "share bit 0 of event 1"},
    {"past_the_buffers", "out_of_bounds", "reaches buffer 6, and the kernel has 4"},
    {"past_the_events", "out_of_bounds", "steps 6 events on, and only 3 follow"},
    {"overlapping_slices", "race", "malloc1[32, 64)"},
    {"no_iterations", "unsupported", "0 iterations"},
    {"endless", "deadlock", "a loop never ends"},
    {"wrong_result", "wrong_result", "should hold the input of rank"},
    {"product", "unsupported", "cannot reduce fp16 by prod"},
    {"int64", "unsupported", "cannot reduce int64 by sum"},
    {"narrow_sum", "unsupported", "cannot reduce int8 buffers into int8 by sum"},
    {"next_chip", "unsupported", "the 950's CCU lacks this operation"},
    {"all_of_next_chip", "unsupported", "the 950's CCU lacks this operation"},
    {"record_in_loop", "unsupported", "only moves, reductions and waits"},
    {"tag_without_waiter", "unsupported", "no kernel of the round waits on the tag"},
    {"two_rounds_at_once", "race", "the same registers"},
    {"argument_count", "unsupported", "it has 1 arguments, and the kernel loads 1 ids below 2"},
    {"slots", "unsupported", "the index is 8, and a channel has 8"},
    {"too_many_copies", "limit", "needs 4 loop engines, and the kernel has reserved 3"},
    {"variables", "limit", "needs 401 variables, and its instance on die 1 has 400"},
    {"addresses", "limit", "needs 401 addresses, and its instance on die 1 has 400"},
    {"events", "limit", "needs 49 events, and its instance on die 1 has 48"},
    {"buffers", "limit", "needs 129 buffers, and its instance on die 1 has 128"},
    {"loop_engines", "limit", "needs 17 loop engines, and its instance on die 1 has 16"},
    {"missions", "limit", "needs 1 missions, and its instance on die 0 has 0 left of 2"},
    {"instructions", "limit", "needs 32769 instructions, and die 0 has 32768"},
    {"whole_die", "limit", "needs 185 loop engines, and die 0 has 184 left of 200"},
    {"channels", "limit", "needs 129 CCU channels, and die 1 has 128"},
}));
// clang-format on

uint64_t NumberOf(const Outcome& json, const std::string& key) {
  return std::stoull(json.out.substr(json.out.find('"' + key + "\":") + key.size() + 3));
}

// The kinds of the findings of a JSON result.
std::set<std::string> KindsOf(const Outcome& json) {
  std::set<std::string> kinds;
  const std::vector<std::string> parts = absl::StrSplit(json.out, R"("kind":")");
  for (size_t index = 1; index < parts.size(); ++index) {
    kinds.insert(parts[index].substr(0, parts[index].find('"')));
  }
  return kinds;
}

TEST(Ccu, ASummaryHasTheVerdictBytesAndTimeOfItsExpansion) {
  Build("g++ -std=c++14 $SOURCES/tests/runtime/ccu_loops.cc -o ccu_loops");
  int shorter = 0;
  int broken = 0;
  for (int seed = 0; seed < 36; ++seed) {
    const auto run = [&](int expand) {
      return Shell(
          fmt::format("HCCLSIM_CCU_EXPAND={} hcclsim exec --cluster 950:1x8 --expansion-mode "
                      "ccu_ms --launch 0us "
                      "--json -- ./ccu_loops {}",
                      expand, seed));
    };
    const Outcome summary = run(0);
    const Outcome expansion = run(1);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, expansion.err));
    ASSERT_THAT(expansion.err, HasSubstr("shape"));
    EXPECT_EQ(summary.status, expansion.status);
    EXPECT_EQ(KindsOf(summary), KindsOf(expansion));
    broken += expansion.status;
    if (expansion.status != 0) continue;
    EXPECT_EQ(summary.err, expansion.err);
    EXPECT_NEAR(TimeOf(summary), TimeOf(expansion), 0.05 * TimeOf(expansion));
    shorter += 2 * NumberOf(summary, "tasks") < NumberOf(expansion, "tasks") ? 1 : 0;
  }
  EXPECT_GE(shorter, 12);
  EXPECT_GE(broken, 2);
}

Outcome Example(const std::string& name, const std::string& flags,
                const std::string& defines = "") {
  const std::string library = fmt::format("./lib{}{}.so", name, defines);
  Build(fmt::format("g++ -std=c++14 -g -shared -fPIC {} $SOURCES/examples/cann/ccu/{}.cc -o {}",
                    defines, name, library));
  return Shell(fmt::format("hcclsim exec --expansion-mode ccu_ms --op {} {} --entry {} {}", name,
                           flags, name == "allgather" ? "CcuAllGather" : "CcuAllReduce", library));
}

TEST(Ccu, TheExamplesAreProved) {
  for (const char* name : {"allgather", "allreduce"}) {
    for (const char* flags :
         {"--cluster 950:1x8 --count 1100003 --repeat 2", "--cluster 950:1x3 --count 2 --in-place",
          "--cluster 950:1x1 --count 5000", "--cluster 950:1x4 --count 9001 --dtype fp16"}) {
      EXPECT_THAT(Example(name, flags), Ends(0, Not(HasSubstr("warning")))) << name << flags;
    }
  }
  EXPECT_THAT(Example("allgather", "--cluster 950:1x8 --size 1M", "-DEARLY_SIGNAL"),
              Ends(1, AllOf(HasSubstr("error: race:"), HasSubstr("allgather.cc:"))));
}

// Each link of the mesh carries an eighth of the data twice, at 48 GB/s.
TEST(Ccu, TheStepsOfALoopOverlapAndItsTasksDoNotGrowWithItsBytes) {
  const Outcome small = Example("allreduce", "--cluster 950:1x8 --size 4M --no-data --json");
  const Outcome large = Example("allreduce", "--cluster 950:1x8 --size 512M --no-data --json");
  ASSERT_THAT(large, Ends(0, HasSubstr(R"("valid":true)")));
  EXPECT_LE(NumberOf(large, "tasks"), 3 * NumberOf(small, "tasks"));
  const double link_us = 2 * (64 << 20) / 48e3;
  EXPECT_GT(TimeOf(large), link_us);
  EXPECT_LT(TimeOf(large), 1.1 * link_us);
}

TEST(Ccu, TimesComeFromTheClusterFileAndAreSaidToBeUnmeasured) {
  const Outcome usual = Kernel("copy_loop", "--json");
  const Outcome slow = Shell(
      "hcclsim exec --cluster 950:1x2,ccu_sched.launch_us=12 --expansion-mode ccu_sched --json -- "
      "./ccu_kernels copy_loop 2");
  EXPECT_NEAR(TimeOf(slow) - TimeOf(usual), 10, 1e-3);
  EXPECT_THAT(Kernel("copy_loop"), Ends(0, HasSubstr("no measurement")));
}

TEST(Ccu, ASavedRunKeepsItsVerdictAndTime) {
  const Outcome run =
      Example("allreduce", "--cluster 950:1x4 --count 600001 --save ccu.jsonl --json");
  const Outcome again = Shell("hcclsim run ccu.jsonl --json");
  ASSERT_THAT(again, Ends(0, HasSubstr(R"("valid":true)")));
  EXPECT_NEAR(TimeOf(again), TimeOf(run), 1e-3);
}

TEST(Ccu, AutoPicksWhatHcclsLibraryPicks) {
  size_t calls = 0;
  const std::string table = test::FileText("tests/data/hccl_library/ccu_picks_950.csv");
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(table, '\n'))) {
    if (!line.starts_with("950:")) continue;
    const std::vector<std::string> cells = absl::StrSplit(line, ',');
    EXPECT_THAT(
        Shell(fmt::format("hcclsim run --json --cluster {} --expansion-mode {} --op {} --size {}",
                          cells[0], cells[1], cells[2], cells[3])),
        Ends(0, HasSubstr(fmt::format(R"("hccl_algorithm":"{}")", cells[4]))))
        << line;
    ++calls;
  }
  EXPECT_GT(calls, 80U);
}

TEST(Ccu, ModesFallBackInTurn) {
  const auto run = [](const char* flags) {
    return Shell(
        fmt::format("hcclsim run --cluster 950:1x8 --expansion-mode ccu_ms --size 1M {}", flags));
  };
  EXPECT_THAT(run("--op alltoall"), Ends(0, HasSubstr("falls back from ccu_ms; ccu_sched mode")));
  for (const char* flags : {"--op allreduce --reduce prod", "--op allreduce --dtype int64",
                            "--op allgather --in-place", "--op send"}) {
    EXPECT_THAT(run(flags), Ends(0, HasSubstr("falls back from ccu_ms; aicpu mode"))) << flags;
  }
}

TEST(Ccu, NeedsA950InACcuMode) {
  Kernel("copy_loop");
  EXPECT_THAT(Shell("hcclsim exec --cluster 950:1x2 -- ./ccu_kernels copy_loop 2"),
              Ends(1, HasSubstr("use --expansion-mode ccu_sched")));
  EXPECT_THAT(Shell("hcclsim exec --cluster a2:1x2 -- ./ccu_kernels copy_loop 2"),
              Ends(1, HasSubstr("the CCU is not supported on chip a2")));
  EXPECT_THAT(Shell("hcclsim run --op allreduce --size 1M --expansion-mode ccu_ms"),
              Ends(2, HasSubstr("needs the CCU of a 950")));
}

}  // namespace
}  // namespace hcclsim
