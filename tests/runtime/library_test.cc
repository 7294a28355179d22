// A libhccl.so of the user's own, and what HCCL's open-source one needs of the toolkit.
#include "tests/runtime/programs.h"

namespace hcclsim {
namespace {

constexpr std::string_view kOwn = "LD_LIBRARY_PATH=own_library ";
constexpr std::string_view kFaulty = "FAULT=1 LD_LIBRARY_PATH=own_library ";

void BuildOwnLibrary() {
  static const Outcome built = Shell(
      R"(mkdir -p own_library && g++ -shared -fPIC -Wall -Werror $SOURCES/tests/runtime/own_library.cc )"
      R"($(hcclsim flags --no-operators) -lhcomm -lc_sec -lunified_dlog -o own_library/libhccl.so && )"
      R"(echo '{"SumKernel":{"opInfo":{"kernelSo":"libhccl.so","functionName":"SumKernel"}}}' >own_library/kernel.json)");
  ASSERT_THAT(built, Ends(0, ""));
}

Outcome WithLibrary(std::string_view variables, const std::string& arguments,
                    const std::string& flags = "") {
  BuildOwnLibrary();
  return Scenario("--cluster 950:2x2 " + flags, arguments, std::string(variables));
}

Outcome Entry(std::string_view variables, const std::string& flags) {
  BuildOwnLibrary();
  return Shell(
      fmt::format("{} hcclsim exec --cluster 950:1x4 --op allreduce --count 100 {} --entry "
                  "HcclAllReduce own_library/libhccl.so",
                  variables, flags));
}

TEST(OwnLibrary, EachPublicCallIsProved) {
  for (const char* scenario : {"even", "uneven 4 processes", "blind_alltoallv", "blind_batch"}) {
    EXPECT_THAT(WithLibrary(kOwn, scenario), Ends(0, HasSubstr("us: valid\n"))) << scenario;
  }
  for (const char* scenario : {"blind_int32", "blind_alltoallv", "blind_batch", "blind_batch 1"}) {
    EXPECT_THAT(WithLibrary(kFaulty, scenario, "--no-data"),
                Ends(1, AllOf(HasSubstr("error: wrong_result"), HasSubstr("should hold"),
                              HasSubstr("done"))))
        << scenario;
  }
  EXPECT_THAT(WithLibrary(kOwn, "unequal_alltoallv"), Ends(1, HasSubstr("error: mismatch")));
}

TEST(OwnLibrary, TheRecordCanBeSavedAndProfiled) {
  EXPECT_THAT(WithLibrary(kOwn, "operators", "--save own.jsonl --profile own_profile"),
              Ends(0, HasSubstr("its batch sends the same bytes more than once; it was compared")));
  EXPECT_THAT(Shell("hcclsim check own.jsonl --cluster 950:2x2 && cat "
                    "own_profile/rank0*/*/communication.json"),
              Ends(0, AllOf(HasSubstr("hcom_allReduce"), HasSubstr("hcom_alltoallv"),
                            HasSubstr("hcom_send"))));
}

TEST(OwnLibrary, ACallThatIsForwardedIsTheBuiltInOne) {
  const Outcome built_in = WithLibrary("", "forwarded", "--json");
  EXPECT_THAT(built_in, Ends(0, HasSubstr("\"valid\":true")));
  EXPECT_EQ(WithLibrary(kOwn, "forwarded", "--json").out, built_in.out);
}

TEST(OwnLibrary, IsFoundBehindAModuleThatTheProgramOpens) {
  BuildOwnLibrary();
  Build("g++ -shared -fPIC $SOURCES/examples/cann/allreduce_threads.cc -o module.so");
  test::TempFile("opener.c",
                 "#include <dlfcn.h>\nint main(void) { return ((int "
                 "(*)(void))dlsym(dlopen(\"./module.so\", RTLD_NOW), \"main\"))(); }");
  EXPECT_THAT(Shell("gcc opener.c -o opener -ldl && hcclsim exec --cluster 950:1x2 -- ./opener"),
              Ends(0, HasSubstr(": 0 wrong")));
  EXPECT_THAT(Shell(fmt::format("{} hcclsim exec --cluster 950:1x2 -- ./opener", kFaulty)),
              Ends(1, HasSubstr("should hold")));
}

TEST(OwnLibrary, ACopyOntoItselfRacesWithNoReader) {
  EXPECT_THAT(Entry("", "--dtype int32 --in-place"), Ends(0, HasSubstr("us: valid\n")));
  EXPECT_EQ(TimeOf(Entry("", "--dtype int32 --in-place --json")),
            TimeOf(Entry("", "--dtype int32 --json")));
}

TEST(KernelCpu, ItsResultIsComparedOnRealBytes) {
  const auto right = Ends(0, AllOf(HasSubstr("is not proved, since a kernel joins"),
                                   HasSubstr("it was compared on the real bytes")));
  const auto wrong = Ends(1, HasSubstr("wrong_result: on real bytes"));
  for (const char* type : {"int64", "fp64"}) {
    EXPECT_THAT(WithLibrary(kOwn, fmt::format("blind_{}", type)), right) << type;
    EXPECT_THAT(WithLibrary(kFaulty, fmt::format("blind_{}", type)), wrong) << type;
    EXPECT_THAT(Entry("", fmt::format("--dtype {} --in-place --repeat 2", type)), right) << type;
    EXPECT_THAT(Entry("FAULT=1", fmt::format("--dtype {}", type)), wrong) << type;
  }
  EXPECT_THAT(Entry("", "--dtype int64 --no-data"),
              Ends(0, HasSubstr("not compared on real bytes")));
}

TEST(RankGraph, DescribesEachChip) {
  EXPECT_THAT(Scenario("--cluster 950:2x2", "rank_graph"),
              Ends(0, HasSubstr("layer 0: types 5 1, ports 1, die 1, links 2:4\n"
                                "layer 1: types 0 0, ports 4, die 0, links 0:4 1:4 2:4\n")));
  EXPECT_THAT(Scenario("--cluster a3:2x2x4", "rank_graph 16"),
              Ends(0, AllOf(HasSubstr("layer 0: types 2 1, ports 1, die 0, links 12:0 13:0 14:3\n"),
                            HasSubstr("links 8:0 9:0 10:0 11:0\n"), HasSubstr("links 0:1 1:1"))));
  EXPECT_THAT(Scenario("--cluster a2:1x16", "rank_graph 16"), Ends(0, HasSubstr(" 6:1 7:2 8:0 ")));
}

TEST(Channels, AreIdentifiedByTheirEndpointsAndUseTheirLink) {
  EXPECT_THAT(Scenario("--cluster 950:2x2", "channel_identity"),
              Ends(0, AllOf(HasSubstr("are on different layers"), HasSubstr("us: valid"))));
  // 96 MB at 48 GB/s, and at twice 96 GB/s.
  EXPECT_NEAR(TimeOf(Scenario("--cluster 950:2x2 --json --no-data", "write_on_mesh")), 2000, 10);
  EXPECT_NEAR(TimeOf(Scenario("--cluster 950:2x2 --json --no-data", "write_on_clos")), 500, 10);
}

TEST(Primitives, DifferBetweenChipsAsInHcomm) {
  EXPECT_THAT(Scenario("--cluster a2:2x1", "fence 2"),
              Ends(1, AllOf(HasSubstr("error: race"), HasSubstr("use HcommChannelDrainOnThread"))));
  EXPECT_THAT(Scenario("--cluster a2:2x1", "drain 2"), Ends(0, HasSubstr("us: valid\n")));
  EXPECT_THAT(Scenario("--cluster 950:2x1x1", "fence 2"), Ends(0, HasSubstr("us: valid\n")));
  EXPECT_THAT(Scenario("--cluster a3:1x2", "wide_reduce 1"),
              Ends(1, AllOf(HasSubstr("int64 1, prod 1, join 5"),
                            HasSubstr("error: unsupported: HcommLocalReduceOnThread"))));
  EXPECT_THAT(
      Scenario("--cluster 950:1x2", "wide_reduce 1"),
      Ends(1, AllOf(HasSubstr("int64 0, prod 0, join 5"),
                    HasSubstr("error: unsupported: HcommThreadJoin"), HasSubstr("1 error"))));
}

TEST(Toolkit, HeadersMayBeNamedWithoutTheirFolderAndComeAfterTheProgramsOwn) {
  test::TempFile("hccl.h", "enum { kOwn };");
  test::TempFile("bare.c", R"(#include <acl_base.h>
#include <error_codes/rt_error_codes.h>
#include <hccl.h>
#include <hccl_inner.h>
#include <hccl_rank_graph.h>
#include <hcomm_diag.h>
int main(void) { return kOwn; })");
  EXPECT_THAT(Shell("gcc -Wall -Werror -fsyntax-only bare.c $(hcclsim flags --cflags) -I."),
              Ends(0, ""));
}

TEST(Toolkit, GivesItsSettingsAndKeepsALog) {
  EXPECT_THAT(Scenario("--cluster 950:1x2", "settings 1"),
              Ends(0, AllOf(HasSubstr("mode 0, algorithm ''"), HasSubstr("[ERROR] level 3"),
                            Not(HasSubstr(" line")))));
  EXPECT_THAT(
      Scenario("", "settings 1", "HCCL_ALGO='level0:NA;level1:NB' ASCEND_GLOBAL_EVENT_ENABLE=1"),
      Ends(0, AllOf(HasSubstr("mode 2, algorithm 'level0:NA;level1:NB'"),
                    HasSubstr("[INFO] a run line"), Not(HasSubstr("an info line")))));
  EXPECT_THAT(Scenario("--expansion-mode aiv", "settings 1", "ASCEND_GLOBAL_LOG_LEVEL=1"),
              Ends(0, AllOf(HasSubstr("mode 1,"), HasSubstr("[INFO] an info line"))));
}

TEST(Toolkit, AProgramWithAddressSanitizerStillRuns) {
  if (std::getenv("HCCLSIM_SANITIZERS") != nullptr) GTEST_SKIP() << "every program has a sanitizer";
  test::TempFile("asan.c", "int main(void) { return 0; }");
  EXPECT_THAT(Shell("gcc -fsanitize=address asan.c -o asan && ASAN_OPTIONS=detect_leaks=0 hcclsim "
                    "exec -- ./asan"),
              Ends(0, HasSubstr("valid")));
}

TEST(Toolkit, AnswersTheLibrarysSmallerCalls) {
  EXPECT_THAT(Scenario("--cluster a3:2x4", "devices 8"), Ends(0, HasSubstr("done")));
  EXPECT_THAT(Scenario("", "notifies"), Ends(0, AllOf(HasSubstr("done"), HasSubstr("us: valid"))));
  EXPECT_THAT(Scenario("", "small_calls"),
              Ends(0, AllOf(HasSubstr("done"), HasSubstr("us: valid"))));
}

}  // namespace
}  // namespace hcclsim
