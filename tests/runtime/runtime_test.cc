// Programs and custom operators under `exec`.
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/runtime/programs.h"

namespace hcclsim {
namespace {

void BuildRing(const std::string& folder, const std::string& macro) {
  Build("g++ -shared -fPIC $SOURCES/examples/cann/ring_allgather_host.cc -o libring_allgather.so");
  Build(
      "g++ $SOURCES/examples/cann/ring_allgather_main.cc $PWD/libring_allgather.so -o "
      "ring_allgather");
  Build(fmt::format(
      "mkdir {0} && cp $SOURCES/examples/cann/*.json {0} && g++ -shared -fPIC {1} "
      "$SOURCES/examples/cann/ring_allgather_kernel.cc -o {0}/libring_allgather_kernel.so",
      folder, macro));
}

TEST(Examples, ThreadsGetTheRightBytesAndTheSameTimesOnEveryRun) {
  Build("g++ $SOURCES/examples/cann/allreduce_threads.cc -o threads");
  const Outcome first =
      Shell("hcclsim exec --cluster a2:1x8 --profile out --save saved.jsonl -- ./threads | sort");
  EXPECT_EQ(Count(first.out, ": 0 wrong"), 8) << first.out << first.err;
  EXPECT_THAT(first.err, AllOf(HasSubstr("8 ranks queued"), Not(HasSubstr("not valid"))));
  EXPECT_THAT(
      Shell("hcclsim check saved.jsonl --cluster a2:1x8 && cat out/rank7*/*/communication.json"),
      Ends(0, HasSubstr("hcom_allReduce")));
  const Outcome alone = Shell("HCCLSIM_CLUSTER=a2:1x8 ./threads | sort");
  EXPECT_EQ(alone.out, first.out);
  EXPECT_EQ(alone.err, first.err);
  EXPECT_THAT(Shell("./threads"), Ends(1, HasSubstr("HCCLSIM_CLUSTER")));
}

TEST(Examples, MpiProcessesSpanServers) {
  Build("mpicxx $SOURCES/examples/cann/allreduce_mpi.cc -o mpi");
  const Outcome outcome = Shell("hcclsim exec --cluster 950:2x2 -- mpirun -n 4 ./mpi");
  EXPECT_THAT(outcome, Ends(0, HasSubstr("4 ranks queued")));
  EXPECT_EQ(Count(outcome.out, ": 0 wrong"), 4);
}

TEST(Examples, TheCustomOperatorIsRightAndProved) {
  BuildRing("right", "");
  EXPECT_EQ(
      Count(Shell("cd right; hcclsim exec --cluster 950:1x4 -- ../ring_allgather").out, ": right"),
      4);
  const std::string driver =
      "cd right; hcclsim exec --op allgather --entry RingAllGather ../libring_allgather.so ";
  for (const char* flags :
       {"--cluster a2:2x2 --buffsize 1 --repeat 2", "--cluster 950:2x2 --in-place",
        "--cluster ideal:3", "--cluster 950:1x2"}) {
    EXPECT_THAT(Shell(driver + "--size 6M " + flags), Ends(0, HasSubstr("us: valid"))) << flags;
  }
  EXPECT_THAT(Shell(driver + "-b 64K -e 256K -f 2 --algo ring,mesh --cluster a2:1x4"),
              Ends(0, AllOf(HasSubstr("RingAllGather"), HasSubstr("mesh"), HasSubstr("262144"))));
  EXPECT_THAT(Shell("hcclsim exec --op allgather --count 1 --entry Nothing libring_allgather.so"),
              Ends(2, HasSubstr("cannot load \"Nothing\"")));
}

TEST(Examples, BrokenOperatorsGetTheirFindings) {
  BuildRing("right", "");
  BuildRing("no_wait", "-DMISSING_WAIT");
  BuildRing("offset", "-DWRONG_OFFSET");
  const std::string exec = "; hcclsim exec --cluster 950:1x4 -- ../ring_allgather";
  EXPECT_THAT(Shell("cd no_wait" + exec),
              Ends(1, AllOf(HasSubstr("error: race"), HasSubstr("error: unconsumed_signal"))));
  EXPECT_THAT(Shell("cd offset" + exec),
              Ends(1, AllOf(HasSubstr("error: wrong_result"),
                            HasSubstr("should hold the input of rank 1"))));
  EXPECT_THAT(Shell("cd right" + exec + " mismatch"),
              Ends(1, AllOf(HasSubstr("error: mismatch"), HasSubstr("1000 int32"))));
}

TEST(Operators, AllFourteenGiveTheRightBytes) {
  for (const char* cluster : {"a2:1x6", "a2:2x3", "950:2x3", "ideal:6"}) {
    EXPECT_THAT(Scenario(fmt::format("--cluster {}", cluster), "operators 6"),
                Ends(0, HasSubstr("done")))
        << cluster;
  }
  EXPECT_THAT(Scenario("--cluster a3:1x4", "operators 4 processes"), Ends(0, HasSubstr("done")));
}

TEST(Operators, TheDriverKnowsEverySignature) {
  for (const char* name : {"AllReduce", "Reduce", "Broadcast", "AllGather", "AllGatherV",
                           "ReduceScatter", "ReduceScatterV", "Scatter", "AlltoAll", "AlltoAllV",
                           "AlltoAllVC", "BatchSendRecv", "Send"}) {
    EXPECT_THAT(Shell(fmt::format("hcclsim exec --cluster a2:1x3 --op {0} --count 9 --dtype int32 "
                                  "--entry Hccl{0}{1} $(hcclsim flags --prefix)/lib64/libhccl.so",
                                  name, name == std::string("Send") ? ",HcclRecv" : "")),
                Ends(0, HasSubstr("us: valid")))
        << name;
  }
}

TEST(Operators, AProgramsOwnLibraryReplacesThem) {
  test::TempFile(
      "own.cc",
      "#include <hccl/hccl.h>\nHcclResult HcclAllReduce(void*, void*, uint64_t, HcclDataType, "
      "HcclReduceOp, HcclComm, aclrtStream) { puts(\"mine\"); return HCCL_SUCCESS; }");
  Build("g++ $SOURCES/examples/cann/allreduce_threads.cc -o threads");
  EXPECT_THAT(Shell("mkdir own; g++ -shared -fPIC own.cc $(hcclsim flags --no-operators) -o "
                    "own/libhccl.so && LD_LIBRARY_PATH=own hcclsim exec -- ./threads"),
              Ends(1, AllOf(HasSubstr("mine"), HasSubstr("queued 0 tasks"),
                            HasSubstr("error: wrong_result"))));
}

TEST(Primitives, EachKindMovesTheRightBytesAloneAndInABatch) {
  for (const char* cluster : {"a2:1x2", "950:1x2", "950:2x1"}) {
    for (const char* scenario : {"primitives 2", "batch 2"}) {
      EXPECT_THAT(Scenario(fmt::format("--cluster {}", cluster), scenario),
                  Ends(0, HasSubstr("done")))
          << cluster << " " << scenario;
    }
  }
}

TEST(Communicators, ComeFromInitAllOrARankTable) {
  EXPECT_THAT(Scenario("", "init_all 3"), Ends(0, HasSubstr("3 ranks queued")));
  EXPECT_THAT(Scenario("--hang-timeout 1 --cluster a2:1x2", "init_all 3"),
              Ends(1, HasSubstr("BAD")));
  EXPECT_THAT(Scenario("", "rank_table 2"), Ends(1, HasSubstr("cannot open")));
  test::TempFile("table.json",
                 "\xEF\xBB\xBF"
                 R"({"version":"1.0","server_list":[{"server_id":"a","device":[
      {"device_id":"0","rank_id":"0"}, // from a manual
      {"device_id":"1","rank_id":"1"},]}]})");
  EXPECT_THAT(Scenario("--cluster table.json", "rank_table 2 processes"),
              Ends(0, HasSubstr("2 ranks queued")));
}

TEST(Examples, TheKernelFileMayBeSavedOnWindowsWithComments) {
  BuildRing("saved", "");
  EXPECT_THAT(Shell("cd saved; rm *.json; (echo '// note'; sed '1s/{/{\"remark\":1,/; "
                    "s/opInfo/OPINFO/; s/$/\\r/' "
                    "$SOURCES/examples/cann/*.json) | iconv -t UTF-16 >ring_allgather_kernel.json; "
                    "hcclsim exec --cluster 950:1x4 -- ../ring_allgather"),
              Ends(0, HasSubstr(": right")));
}

TEST(NoData, GivesTheSameProofAndTimeInLittleMemory) {
  BuildRing("right", "");
  BuildRing("offset", "-DWRONG_OFFSET");
  const std::string exec =
      "hcclsim exec --json --op allgather --entry RingAllGather ../libring_allgather.so --cluster "
      "950:2x8 ";
  const Outcome moved = Shell("cd right; " + exec + "--size 1M");
  EXPECT_THAT(Shell("cd right; " + exec + "--size 1M --no-data"), Ends(0, moved.out));
  // Moving the bytes would take 8 GiB for the outputs alone.
  EXPECT_THAT(Shell("cd right; " + exec + "--size 512M --no-data"),
              Ends(0, HasSubstr("\"valid\":true")));
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  EXPECT_LT(children.ru_maxrss, 1 << 20) << "KiB";
  EXPECT_THAT(Shell("cd offset; " + exec + "--size 512M --no-data"),
              Ends(1, HasSubstr("wrong_result")));
}

TEST(Libraries, ExportOnlyCAndHavePkgConfigFiles) {
  EXPECT_THAT(Shell("nm -D --defined-only $(hcclsim flags --prefix)/lib64/*.so | grep ' . '"),
              Ends(0, AllOf(HasSubstr(" T aclInit"), Not(HasSubstr("_Z")))));
  test::TempFile("plain.c",
                 "#include <hccl/hccl.h>\nint main(void) { return puts(aclrtGetSocName()) < 0; }");
  EXPECT_THAT(Shell("gcc plain.c $(PKG_CONFIG_PATH=$(hcclsim flags --prefix)/lib64/pkgconfig "
                    "pkg-config --cflags --libs hccl) -o plain && HCCLSIM_CLUSTER=950:1x2 ./plain"),
              Ends(0, HasSubstr("Ascend950")));
}

TEST(Clocks, EventsReportWhatRunPredicts) {
  const double predicted = TimeOf(Shell(
      "hcclsim run --json --cluster a2:1x4 --op allreduce --count 50 --dtype int32 --repeat 4"));
  const Outcome held = Scenario("--cluster a2:1x4", "held_stream");
  EXPECT_THAT(held, Ends(0, HasSubstr("done")));
  EXPECT_NEAR(std::stod(held.out), predicted, predicted / 20);
}

TEST(Settings, ComeFromTheEnvironment) {
  EXPECT_THAT(Scenario("--cluster 950:2x2", "queries", "HCCL_BUFFSIZE=3"),
              Ends(1, AllOf(HasSubstr("staging 6 MB"),
                            HasSubstr("AIV kernels and their engine are not supported"),
                            HasSubstr("only 1 were acquired"), HasSubstr("not valid: 1 error"),
                            HasSubstr("aclprofInit: not supported"))));
  EXPECT_THAT(Scenario("--cluster a2:1x4 --algo mesh", "float_sum"),
              Ends(0, HasSubstr("unordered_reduce")));
  EXPECT_THAT(Scenario("--cluster a2:1x4 --algo mesh", "float_sum", "HCCL_DETERMINISTIC=true"),
              Ends(0, Not(HasSubstr("unordered_reduce"))));
  const auto time_with = [](const char* name) {
    return TimeOf(Scenario("--json --cluster a2:8x1", "float_sum 8",
                           fmt::format("HCCL_ALGO='level0:NA;level1:{}'", name)));
  };
  EXPECT_GT(time_with("ring"), time_with("NHR"));
}

TEST(Faults, AreFoundEvenWhenTheProgramExitsWithZero) {
  EXPECT_THAT(Scenario("", "mismatch"),
              Ends(1, AllOf(HasSubstr("error: mismatch"), HasSubstr("48 int32"),
                            HasSubstr("rank 0: synchronize failed"), HasSubstr("done"))));
  EXPECT_THAT(Scenario("", "read_early"),
              Ends(1, AllOf(HasSubstr("error: race"), HasSubstr("host_read"))));
  EXPECT_THAT(Scenario("", "free_early"),
              Ends(1, AllOf(HasSubstr("error: race"), HasSubstr("host_write"))));
  EXPECT_THAT(Scenario("", "too_long"), Ends(1, HasSubstr("error: out_of_bounds")));
  EXPECT_THAT(Shell("hcclsim exec -- ./no_such_program"), Ends(2, HasSubstr("cannot run")));
}

TEST(Hangs, AreReportedWithTheirCause) {
  EXPECT_THAT(Scenario("", "both_send"),
              Ends(1, AllOf(HasSubstr("the program hangs, with ranks 0-1 in a synchronize"),
                            HasSubstr("rank 1: synchronize failed"))));
  EXPECT_THAT(Scenario("", "absent"), Ends(1, AllOf(HasSubstr("mismatch: rank 3 exited"),
                                                    Not(HasSubstr("--hang-timeout")))));
  EXPECT_THAT(Scenario("", "crash 4 processes"),
              Ends(1, HasSubstr("the process of rank 3 crashed")));
}

TEST(Hangs, LeaveNothingBehindAfterATimeoutOrAnInterruption) {
  const Outcome timed_out = Scenario("--hang-timeout 1", "asleep 4 processes");
  EXPECT_THAT(timed_out, Ends(1, HasSubstr("no rank has made a call for 1 s")));
  const Outcome interrupted = Shell(
      "timeout --foreground --preserve-status -s INT 1 hcclsim exec -- ./scenarios asleep 4 "
      "processes");
  EXPECT_EQ(interrupted.status, 128 + SIGINT);
  for (const Outcome& outcome : {timed_out, interrupted}) {
    const std::vector<std::string> words =
        absl::StrSplit(outcome.out.substr(outcome.out.find("sleeping")), absl::ByAnyChar(" \n"));
    EXPECT_NE(access(("/proc/" + words[1]).c_str(), F_OK), 0);
    EXPECT_EQ(words[2], "700");
    EXPECT_NE(access(words[3].c_str(), F_OK), 0);
  }
}

}  // namespace
}  // namespace hcclsim
