// What the author of an operator sees: lines, faults, the thorough test, and the prefix.
#include "tests/runtime/programs.h"

namespace hcclsim {
namespace {

Outcome Pair(const std::string& mode, const std::string& compile = "-g",
             const std::string& flags = "--size 1K") {
  const std::string folder = fmt::format("pair{}", std::hash<std::string>()(compile));
  Build(fmt::format(
      "mkdir {0} && cd {0} && cp $SOURCES/tests/data/operators/pair* . && g++ {1} -shared "
      "-fPIC pair_op.cpp -o libpair.so",
      folder, compile));
  return Shell(fmt::format(
      "cd {} && MODE={} hcclsim exec --cluster 950:1x2 --op allgather {} --entry Pair ./libpair.so",
      folder, mode, flags));
}

// "pair_op.cpp:30", for the first line that holds `text`.
std::string LineOf(const std::string& text) {
  const std::string source = test::FileText("tests/data/operators/pair_op.cpp");
  return fmt::format("pair_op.cpp:{}", 1 + Count(source.substr(0, source.find(text)), "\n"));
}

TEST(Lines, AHangIsTheDeadlockAtItsWait) {
  for (const char* compile : {"-g", "-g -O2 -Wno-array-bounds"}) {
    const Outcome outcome = Pair("hang", compile);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err + outcome.out, testing::StartsWith("error: deadlock"));
    EXPECT_THAT(
        outcome.out,
        AllOf(HasSubstr("\n  " + LineOf("WaitOnThread(t, a->ch, 1") + ": in PairKernel: rank"),
              testing::ContainsRegex("notify 1 of the channel to rank [01], acquired at " +
                                     LineOf("HcclChannelAcquire")),
              HasSubstr("is thread 0, acquired at " + LineOf("HcclThreadAcquire("))));
  }
}

TEST(Lines, NameBothTasksOfARaceAndTheTaskThatLeavesItsBuffer) {
  const std::string write = LineOf("HcommWriteOnThread");
  EXPECT_THAT(Pair("race"), Ends(1, AllOf(HasSubstr(write), HasSubstr(LineOf("Is(\"race\")")),
                                          HasSubstr("is the HCCL buffer"),
                                          HasSubstr("is the operator's send buffer"))));
  EXPECT_THAT(Pair("oob"), Ends(1, AllOf(HasSubstr("error: out_of_bounds"), HasSubstr(write))));
  EXPECT_THAT(Pair("race", "-g", "--size 1K --json").out, HasSubstr(R"("function":"PairKernel")"));
  EXPECT_THAT(Pair("race", ""),
              Ends(1, AllOf(HasSubstr("build with -g"), Not(HasSubstr("pair_op")))));
}

TEST(Lines, GiveTheCallersOfAHelperEvenWhenItIsInlined) {
  Build("g++ -g -shared -fPIC $SOURCES/examples/cann/ring_allgather_host.cc -o libring_g.so");
  for (const char* level : {"O0", "O2"}) {
    Build(fmt::format(
        "mkdir {0} && cd {0} && cp $SOURCES/examples/cann/ring* . && g++ -g -{0} -shared -fPIC "
        "-DMISSING_WAIT ring_allgather_kernel.cc -o libring_allgather_kernel.so",
        level));
    EXPECT_THAT(
        Shell(fmt::format(
            "cd {}; hcclsim exec --op allgather --size 8K --entry RingAllGather ../libring_g.so",
            level)),
        Ends(1, testing::ContainsRegex(
                    "ring_allgather_kernel.cc:[0-9]+: in GatherWindow: [^\n]*\n +called "
                    "from ring_allgather_kernel.cc:[0-9]+ in RingKernel\n")));
  }
}

TEST(SilentFaults, AreErrorsAtTheirLines) {
  EXPECT_THAT(Pair("none"), Ends(0, HasSubstr("us: valid")));
  for (const auto& [mode, words] : {std::pair("index", "index is 9, and only 2"),
                                    {"segv", "ranks 0-1 crashed: signal 11"},
                                    {"hostptr", "host memory"}}) {
    EXPECT_THAT(Pair(mode), Ends(1, AllOf(HasSubstr(words),
                                          HasSubstr(LineOf(fmt::format("Is(\"{}\")", mode))))));
  }
  EXPECT_THAT(Pair("deep"),
              Ends(1, AllOf(HasSubstr("depth of 2048"), HasSubstr(LineOf("i < 10000")))));
  EXPECT_THAT(Pair("none", "-g -fsanitize=address"), Ends(0, HasSubstr("us: valid")));
  EXPECT_THAT(
      Pair("heap", "-g -fsanitize=address"),
      Ends(1, HasSubstr("AddressSanitizer: heap-buffer-overflow at " + LineOf("Is(\"heap\")"))));
}

// The main thread has one task before the loop and two in each round. When the kernel queues its
// last, the first wait of the loop must be among the 2047 that the queue holds.
TEST(SilentFaults, AQueueHoldsExactlyItsDepthLessOne) {
  const auto with_rounds = [](int rounds) {
    Build(fmt::format(
        "mkdir deep{0} && cd deep{0} && cp $SOURCES/tests/data/operators/pair.json . && sed "
        "s/10000/{0}/ "
        "$SOURCES/tests/data/operators/pair_op.cpp >op.cc && g++ -shared -fPIC op.cc -o libpair.so",
        rounds));
    return Shell(
        fmt::format("cd deep{}; MODE=deep hcclsim exec --cluster 950:1x2 --op allgather --size 1K "
                    "--entry Pair libpair.so",
                    rounds));
  };
  EXPECT_THAT(with_rounds(1024), Ends(0, HasSubstr("us: valid")));
  EXPECT_THAT(with_rounds(1025), Ends(1, HasSubstr("depth of 2048")));
}

TEST(Insight, AnOperatorStandsBesideAutoAndIsExplainedAndDrawn) {
  const std::string time = fmt::format(
      "{:.3f} us", TimeOf(Shell("hcclsim run --json --cluster 950:1x2 --op allgather --size 1K")));
  EXPECT_THAT(Pair("none", "-g", "--size 1K --explain --report ../pair.html"),
              Ends(0, AllOf(HasSubstr("\nauto         " + time), HasSubstr("\nbound "),
                            HasSubstr("Critical path"))));
  EXPECT_THAT(Shell("cat pair.html").out, HasSubstr("Pair"));
  EXPECT_EQ(Pair("race", "-g", "--size 1K --dot ../pair.dot --report ../race.html").status, 1);
  EXPECT_THAT(Shell("cat pair.dot").out, AllOf(HasSubstr("digraph"), HasSubstr("local_copy")));
  EXPECT_THAT(Scenario("--explain --report even.html", "even"),
              Ends(0, HasSubstr("Critical path")));
}

TEST(SavedSchedules, RememberTheirClusterAndMode) {
  const double original = TimeOf(Pair("none", "-g", "--size 1K --json --save ../pair.jsonl"));
  EXPECT_NEAR(TimeOf(Shell("hcclsim run --json pair.jsonl")), original, 1e-4);
  EXPECT_LT(TimeOf(Shell("hcclsim run --json pair.jsonl --cluster ideal")), original / 2);
  for (const char* cluster :
       {"a3:2x2x4", "950:4+2", "a2:2x2 --slow-link 0-1:0.5 --expansion-mode aiv",
        "ideal:4,latency=7us"}) {
    const std::string job = fmt::format("--op allreduce --size 1M --cluster {}", cluster);
    EXPECT_EQ(TimeOf(Shell("hcclsim export " + job + " | hcclsim run --json -")),
              TimeOf(Shell("hcclsim run --json " + job)))
        << cluster;
  }
  EXPECT_THAT(Shell("sed 1s/950:1x2/nothing/ pair.jsonl | hcclsim run -"),
              Ends(2, HasSubstr("the cluster of the first line")));
}

TEST(Thorough, GivesTheSmallestFailingCaseAsACommand) {
  // The operator has no loop, so it fails once its block is larger than the HCCL buffer of 2 MiB.
  const Outcome outcome = Pair("none", "-g", "--thorough --buffsize 1 --dtype fp32");
  const std::string command = "hcclsim exec --op allgather --buffsize 1 --cluster 950:1x2 --count ";
  EXPECT_THAT(outcome,
              Ends(1, HasSubstr("\n  " + command +
                                "524289 --dtype fp32 --no-data --entry Pair ./libpair.so\n")));
  EXPECT_EQ(Pair("none", "-g", "--buffsize 1 --count 524288").status, 0);
  // It also takes every element for 4 bytes.
  EXPECT_THAT(Pair("none", "-g", "--thorough"), Ends(1, HasSubstr("--count 1 --dtype int8 ")));
  EXPECT_THAT(Pair("race", "-g", "--thorough --json"),
              Ends(1, HasSubstr(" --count 1 --entry Pair")));
  EXPECT_THAT(Pair("none", "-g", "--thorough --size 1K"), Ends(2, HasSubstr("--size")));
}

TEST(Thorough, PassesTheBuiltInOperators) {
  for (const char* name : {"Reduce", "AlltoAllV", "AllGatherV"}) {
    EXPECT_THAT(
        Shell(fmt::format("hcclsim exec --thorough --cluster 950:1x3 --op {0} --entry Hccl{0} "
                          "$(hcclsim flags --prefix)/lib64/libhccl.so",
                          name)),
        Ends(0, HasSubstr("cases on 950:1x2, 950:1x3: valid")));
  }
}

TEST(Prefix, IsWritableAndTakesOnlyAFolderOfItsOwn) {
  EXPECT_THAT(Shell("hcclsim prefix \"it's here\" && cd it* && touch opp/vendors/cust/mine && echo "
                    ">lib64/libhccl.so && "
                    "hcclsim prefix . && ls opp/vendors/cust/mine && . ./set_env.sh && cd "
                    "\"$ASCEND_HOME_PATH\" && "
                    "cmp lib64/libhccl.so $(hcclsim flags --prefix)/lib64/libhccl.so && test -s "
                    "lib64/libhccl.so && "
                    "ls include/hcomm pkg_inc/hccl/hccl.h devlib/device/libccl_kernel.so && "
                    "toolkit/toolchain/hcc/bin/aarch64-target-linux-gnu-gcc -mcpu=tsv110 -c -x c "
                    "/dev/null -o x.o"),
              Ends(0, HasSubstr("/it's here\n")));
  EXPECT_THAT(Shell("mkdir full; touch full/file; hcclsim prefix full"),
              Ends(2, HasSubstr("holds something else")));
  EXPECT_THAT(Shell("hcclsim prefix full/file/below"), Ends(2, HasSubstr("cannot write")));
}

Outcome OneThread(const std::string& cluster, const std::string& scenario) {
  Build("g++ -std=c++14 $SOURCES/tests/runtime/one_thread.cc -o one_thread");
  return Shell(fmt::format("hcclsim exec --cluster {} -- ./one_thread {}", cluster, scenario));
}

TEST(Groups, LetOneThreadDriveEveryRank) {
  for (const char* cluster : {"a2:1x3", "950:1x3"}) {
    EXPECT_THAT(OneThread(cluster, "transfers"), Ends(0, HasSubstr("done")));
  }
  EXPECT_THAT(OneThread("a2:1x3", "collectives"), Ends(0, HasSubstr("done")));
  EXPECT_THAT(OneThread("950:1x3", "collectives"), Ends(1, HasSubstr("on the 950 no collective")));
  test::TempFile("three.json", R"({"version":"1.0","server_list":[{"server_id":"a","device":[
      {"device_id":"0","rank_id":"0"},{"device_id":"1","rank_id":"1"},{"device_id":"2","rank_id":"2"}]}]})");
  EXPECT_THAT(OneThread("three.json", "table"), Ends(0, HasSubstr("done")));
}

TEST(HostCopies, RunInTheOrderOfTheirStream) {
  EXPECT_THAT(OneThread("a2:1x3", "host_copies"), Ends(0, HasSubstr("done")));
}

TEST(Exports, TheRestAnswerOrSayThatTheyAreNotSupported) {
  EXPECT_THAT(OneThread("a2:1x3", "queries"), Ends(0, HasSubstr("done")));
  const Outcome outcome = OneThread("a2:1x3", "unsupported");
  EXPECT_THAT(outcome, Ends(1, AllOf(HasSubstr("34 refused\ndone"),
                                     HasSubstr("error: unsupported: HcommReadNbiOnThread"))));
  EXPECT_EQ(Count(outcome.err, ": not supported by the simulator"), 35 + 3);
}

TEST(Exports, EachIsCalledByAProgramOfTheseTests) {
  const Outcome missing = Shell(
      "g++ -c $SOURCES/tests/runtime/ccu_kernels.cc $(hcclsim flags --cflags); "
      "lib=$(hcclsim flags --prefix)/lib64; { nm -u ccu_kernels.o; cat $SOURCES/tests/runtime/*.cc "
      "$SOURCES/tests/runtime/*.h "
      "$SOURCES/examples/cann/*.cc; nm -D -u $lib/libhccl.so; strings $lib/libhcclsim_watch.so; } "
      ">called; "
      "for name in $(nm -D --defined-only -j $lib/libhcclsim_runtime.so); do "
      "grep -qw $name called || echo $name; done");
  EXPECT_THAT(missing, Ends(0, ""));
}

}  // namespace
}  // namespace hcclsim
