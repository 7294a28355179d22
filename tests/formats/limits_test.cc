// Input past the limits of docs/architecture.md, and output that cannot be written.
#include <array>
#include <span>

#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Outcome;
using test::Shell;
using test::TempFile;
using testing::AllOf;
using testing::HasSubstr;

// A shell prefix that allows 2 GB. ASan reserves terabytes of addresses, so it has its own limit.
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HCCLSIM_LIMIT_MEMORY "ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=2000 "
#endif
#endif
#ifndef HCCLSIM_LIMIT_MEMORY
#define HCCLSIM_LIMIT_MEMORY "ulimit -v 2000000; "
#endif

std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// With far less memory than the job would take. A sanitizer reserves terabytes of addresses, so it
// gets no such limit.
void ExpectRefused(const std::string& arguments, const testing::Matcher<std::string>& message) {
  const Outcome outcome =
      Shell(R"([ -n "$HCCLSIM_SANITIZERS" ] || ulimit -d 800000; ./hcclsim )" + arguments);
  EXPECT_EQ(outcome.status, 2) << arguments;
  EXPECT_THAT(outcome.err, message) << arguments;
}

std::string WorkloadFile(std::string_view header, std::string_view calls) {
  return TempFile(
      "workload.jsonl",
      fmt::format(R"({{"format":"hccl-workload","version":1,{}}}{}{})", header, "\n", calls));
}

constexpr std::string_view kAllReduce = "{\"call\":\"allreduce\",\"count\":16777216}\n";

TEST(Limits, AFlatRingOnAHundredThousandRanksIsRefusedWithItsSizeAndAnAlternative) {
  const auto advice =
      AllOf(HasSubstr("is about"), HasSubstr("iB), over the limit"), HasSubstr("rhd"));
  for (const char* command : {"run", "check", "export", "describe", "encode", "sweep"}) {
    ExpectRefused(
        fmt::format("{} --op allreduce --size 64M --algo ring --cluster ideal:100000", command),
        advice);
  }
  ExpectRefused("run --algo ring " + WorkloadFile(R"("ranks":100000)", kAllReduce), advice);
  ExpectRefused("run --algo ring " +
                    WorkloadFile(R"("ranks":100000,"launch_us":1,"repeat":1000)", kAllReduce),
                advice);
  ExpectRefused("compare --algo ring " +
                    TempFile("measured.csv",
                             "series,chip,servers,ranks,op,dtype,bytes,bytes_meaning,time_us,mode\n"
                             "a,a2,12500,100000,allreduce,fp32,64M,message,1,device\n"),
                advice);
}

TEST(Limits, CallsThatFitOnlyOneByOneAreRefusedWhereAllAreKept) {
  const auto advice = AllOf(HasSubstr("line 2"), HasSubstr("made 1000 times"), HasSubstr("rhd"));
  const std::string repeated = WorkloadFile(R"("ranks":512,"repeat":1000)", kAllReduce);
  ExpectRefused("check --data --algo ring " + repeated, advice);
  ExpectRefused("run --algo ring --report $TEST_TMPDIR/page.html " + repeated, advice);
}

// A ring on 512 ranks is 2 x 511 x 512 transfers of 5 tasks, so the 153rd passes 400 million.
TEST(Limits, AWorkloadIsRefusedAtTheCallThatPassesTheLimit) {
  const auto advice =
      AllOf(HasSubstr("line 154: "), HasSubstr("about 4.01e+08 tasks"), HasSubstr("rhd"));
  ExpectRefused("export --algo ring " + WorkloadFile(R"("ranks":512)", Repeated(kAllReduce, 1000)),
                advice);
  std::string all_differ;
  for (int call = 0; call < 1000; ++call) {
    all_differ += fmt::format("{{\"call\":\"allreduce\",\"count\":{}}}\n", (4096 + call) * 4096);
  }
  ExpectRefused("export --algo ring " + WorkloadFile(R"("ranks":512)", all_differ), advice);
  ExpectRefused(
      "export --algo ring " + WorkloadFile(R"("ranks":512,"bucket_bytes":"128M")", all_differ),
      HasSubstr("the calls up to here"));
}

TEST(Limits, AMatrixIsRefusedBeforeItIsMade) {
  const auto size = HasSubstr("alltoallv on 8192 ranks");
  ExpectRefused("run --op alltoallv --size 64M --cluster ideal:8192 --repeat 10", size);
  ExpectRefused("sweep --op alltoallv --size 1G --algo mesh --cluster ideal:8192", size);
  ExpectRefused("compare --algo mesh " +
                    TempFile("measured.csv",
                             "series,chip,servers,ranks,op,dtype,bytes,bytes_meaning,time_us,mode\n"
                             "a,a3,512,8192,alltoallv,fp32,1G,message,1,device\n"),
                size);
  const std::string ones = "[" + Repeated("1,", 8191) + "1]";
  ExpectRefused(
      "check --data " +
          WorkloadFile(
              R"("ranks":8192,"repeat":2)",
              fmt::format(R"({{"call":"alltoallv","send_counts":{0},"recv_counts":{0}}})", ones)),
      size);
}

TEST(Limits, RepeatsShareTheLimitBeforeTheCallIsBuilt) {
  ExpectRefused("run --op allreduce --size 64M --algo ring --cluster ideal:4096 --repeat 1000",
                AllOf(HasSubstr("1000 calls share"), HasSubstr("is about"), HasSubstr("rhd")));
}

TEST(Limits, AnAllToAllIsAdvisedWhatWouldHelpIt) {
  ExpectRefused("run --op alltoall --size 64M --algo mesh --cluster ideal:100000",
                HasSubstr("; use fewer ranks\n"));
  ExpectRefused("run --op alltoallv --size 8G --algo mesh --cluster ideal:4096 --buffsize 1",
                HasSubstr("; use a larger buffer size"));
}

TEST(Limits, AShortFileCannotAskForTheSquareOfManyRanks) {
  const std::string header = R"({"format":"hccl-schedule","version":1,)";
  ExpectRefused("check " + TempFile("wide", header + R"("ranks":262145,"op":"none"})"),
                HasSubstr("1 to 262144"));
  ExpectRefused(
      "check " + TempFile("wide", header + R"("ranks":100000,"op":"alltoall","count":1})"),
      HasSubstr("10000000000 blocks"));
  std::string claims = header + R"("ranks":4096,"explicit":true})";
  for (int id = 0; id < 100; ++id) {
    claims += fmt::format(
        "\n{{\"define\":\"claim\",\"id\":{},\"ranks\":4096,\"op\":\"send\",\"count\":1}}", id);
  }
  // Their matrices would take 13 GB.
  EXPECT_EQ(
      test::Shell(HCCLSIM_LIMIT_MEMORY "./hcclsim check " + TempFile("claims", claims)).status, 0);
  ExpectRefused(
      "run " + WorkloadFile(
                   R"("ranks":100000)",
                   fmt::format(R"({{"call":"alltoallv","send_counts":[{0}],"recv_counts":[{0}]}})",
                               Repeated("1,", 100'000))),
      HasSubstr("at most 8192 ranks"));
  const std::string traffic =
      TempFile("traffic.csv",
               "sourceNodeId,destNodeId,dataSize(Byte),opType,delay,phaseId,dependOnPhases\n" +
                   Repeated("0,1,8,URMA_WRITE,0,0,\n0,1,8,URMA_WRITE,0,1,0\n", 20'001));
  Shell("cp -rL --no-preserve=mode tests/data/inputs/case $TEST_TMPDIR; cp " + traffic +
        " $TEST_TMPDIR/case");
  ExpectRefused("run $TEST_TMPDIR/case", HasSubstr("400040001 tasks"));
}

TEST(Limits, HoldForTheSizeOfAFileAndForNesting) {
  Shell("truncate --size 5G $TEST_TMPDIR/huge");
  ExpectRefused("run $TEST_TMPDIR/huge", HasSubstr("over the limit of 4 GiB"));
  constexpr size_t kDeep = 200'000;
  const std::string lists = Repeated("[", kDeep) + Repeated("]", kDeep);
  const std::string json = TempFile("deep.json", "{\"a\":" + lists + "}");
  for (const char* command : {"run", "cluster", "sweep --merge", "compare", "decode"}) {
    ExpectRefused(fmt::format("{} {}", command, json), HasSubstr("nest more than 64 deep"));
  }
  for (const std::string& toml :
       {"a = " + lists, Repeated("a.", kDeep) + "a = 1", "[" + Repeated("'='.", kDeep) + "a]",
        "b = \"\"\"'\"\"\"\"\n" + Repeated("1.", kDeep) + "1 = 1"}) {
    ExpectRefused("cluster " + TempFile("deep.toml", toml), HasSubstr("nest more than 64 deep"));
  }
  std::string xml = test::FileText("tests/data/imports/swap.xml");
  xml.replace(xml.find("/>"), 2,
              ">" + Repeated("<a>", kDeep) + Repeated("</a>", kDeep) + "</step>");
  ExpectRefused("run " + TempFile("deep.xml", xml),
                HasSubstr("line 3: an element stands inside a <step>"));
}

TEST(Limits, DotsAndBracketsInTomlTextAreNoNesting) {
  const std::string noise = Repeated(".[", 100);
  const std::string file = TempFile(
      "noisy.toml", fmt::format("{1}# {0}\n[[servers]]\ndevices = 1\nname = \"\\\"{0}\"\n", noise,
                                "format = 'hccl-cluster'\nversion = 1\nchip = 'a2'\n"));
  EXPECT_THAT(test::Hcclsim("cluster " + file).out, HasSubstr(noise));
}

// Each ends in the flag that takes a file to write.
constexpr auto kFileWriters = std::to_array<const char*>(
    {"run --op allreduce --size 1M --report", "run --op allreduce --size 1M --force --trace",
     "check tests/data/schedules/notify_before_data.jsonl --dot",
     "sweep --op allreduce --size 1M --report",
     "tune --op allreduce --size 1M --cluster a2:1x2 --settings",
     "tune --merge tests/data/inputs/study.json --tuner-json",
     "compare tests/data/inputs/measurements.csv --report",
     "calibrate tests/data/inputs/measurements.csv --cluster a2:1x2 --fit hccs.rate -o",
     "exec --op allreduce --count 4 --cluster a2:1x2 --entry HcclAllReduce $(./hcclsim flags "
     "--prefix)/lib64/libhccl.so --save"});

TEST(FailedWrites, AFullDiskIsAnErrorAndLosesNoEarlierFile) {
  for (const char* command : kFileWriters) {
    ExpectRefused(fmt::format("{} /dev/full", command),
                  HasSubstr("cannot write \"/dev/full\": No space left"));
  }
  // `exec` keeps device memory in a file, so it cannot start under this limit.
  for (const char* command : std::span(kFileWriters).first(kFileWriters.size() - 1)) {
    for (const char* name : {"earlier", "link"}) {
      const Outcome outcome = Shell(fmt::format(
          "at=$(mktemp -dp $TEST_TMPDIR); echo kept >$at/earlier; ln -s earlier $at/link; "
          "(trap '' XFSZ; ulimit -f 0; ./hcclsim {} $at/{} 2>&1 >/dev/null; echo exit $?) | cat; "
          "cat $at/earlier; ls $at",
          command, name));
      EXPECT_THAT(outcome.out, testing::EndsWith("File too large\nexit 2\nkept\nearlier\nlink\n"))
          << command;
    }
  }
}

TEST(FailedWrites, AReplacedFileKeepsItsLinkAndItsMode) {
  const Outcome outcome = Shell(fmt::format(
      "at=$(mktemp -dp $TEST_TMPDIR); echo old >$at/page; chmod 640 $at/page; ln -s page $at/link; "
      "./hcclsim {0} $at/link >/dev/null; stat -c '%F %a' $at/link $at/page; head -c 2 $at/page; "
      "./hcclsim {0} /dev/stderr 2>$at/opened >/dev/null; cmp $at/opened $at/page && echo same",
      kFileWriters[0]));
  EXPECT_EQ(outcome.out, "symbolic link 777\nregular file 640\n<!same\n");
}

TEST(FailedWrites, EveryCommandReportsAFullOrClosedStandardOutput) {
  Shell("mkfifo $TEST_TMPDIR/pipe");
  for (const char* command :
       {"run --op send --size 1M", "run --op send --size 1M --summary op_summary",
        "check --op send --size 1M", "export --op send --size 1M", "describe --op send --size 1M",
        "encode tests/data/inputs/vectors.jsonl", "decode tests/data/inputs/vectors.jsonl",
        "sweep --op send", "tune --merge tests/data/inputs/study.json",
        "compare tests/data/inputs/measurements.csv",
        "calibrate tests/data/inputs/measurements.csv --cluster a2:1x2 --fit hccs.rate", "cluster",
        "algorithms", "flags", "--help", "--version"}) {
    ExpectRefused(fmt::format("{} >/dev/full", command),
                  HasSubstr("cannot write standard output: No space left"));
    // The pipe's only reader is closed before the program starts.
    ExpectRefused(fmt::format("{} 3<>$TEST_TMPDIR/pipe >$TEST_TMPDIR/pipe 3<&-", command),
                  HasSubstr("cannot write standard output: Broken pipe"));
  }
}

}  // namespace
}  // namespace hcclsim
