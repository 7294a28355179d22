// The built program, as a user or a script drives it.
#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Hcclsim;
using test::Must;
using test::Outcome;
using testing::HasSubstr;

// One top-level value of a command's JSON output, as text.
std::string Value(const std::string& arguments, std::string_view key) {
  const Outcome outcome = Hcclsim(arguments + " --json");
  EXPECT_EQ(outcome.err, "") << arguments;
  JsonParser parser;
  return Must(parser.Parse(outcome.out))[key].Text();
}

TEST(Run, PrintsTimeBandwidthTasksAndTheBusiestLink) {
  const Outcome outcome = Hcclsim("run --op AllReduce --size 64MiB --cluster a2:2x8");
  EXPECT_EQ(outcome.status, 0);
  for (const char* text :
       {"time ", "GB/s bus", "rdma_send", "busiest link hccs", "streams", "check        valid"}) {
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST(Run, DescribesOnlyTheServersThatTheJobUses) {
  const std::string report = test::TempFile("servers.html", "");
  const std::string out =
      Hcclsim("run examples/workloads/data_parallel.jsonl --cluster a2:2x8 --report " + report).out;
  EXPECT_NE(test::FileText(report).find("8 ranks of a2 in 1 server"), std::string::npos);
  EXPECT_THAT(out, HasSubstr("8 ranks on a2, 1 server\n"));
  EXPECT_THAT(out, testing::Not(HasSubstr("RoCE")));
}

TEST(Run, TakesOtherNamesOfTypesAndChips) {
  for (const auto& [other, own] :
       {std::pair("float16 --cluster 910b:1x8", "fp16 --cluster a2:1x8"),
        std::pair("bfloat16 --cluster 910C:1x16", "bf16 --cluster a3:1x16")}) {
    const std::string job = "run --op allreduce --size 1M --dtype ";
    const Outcome outcome = Hcclsim(job + other);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, Hcclsim(job + own).out);
  }
}

TEST(Run, TakesARealRankTable) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string job = "run --op allreduce --size 64M --cluster ";
  EXPECT_EQ(Value(job + test::SharedData("ranktables/v1_yolov5_8p.json"), "time_us"),
            Value(job + "a2:1x8", "time_us"));
}

TEST(Run, GivesTheTextbookTimeAndItsMultipleWhenRepeated) {
  const std::string ring = "run --op all_gather --count 25000 --cluster ideal:5";
  EXPECT_EQ(std::stod(Value(ring, "time_us")), 4 * (3 + 4));
  EXPECT_EQ(std::stod(Value(ring + " --repeat 3", "time_us")), 3 * 4 * (3 + 4));
  EXPECT_EQ(Value(ring, "transfers"), "20");
  EXPECT_EQ(Value(ring, "valid"), "true");
  EXPECT_EQ(Value(ring + " --no-check", "valid"), "");
}

TEST(Run, AHangHasAFindingAndNoTime) {
  for (const std::string flag : {"", " --no-check"}) {
    const std::string job = "run tests/data/schedules/wait_before_record.jsonl" + flag;
    EXPECT_EQ(Hcclsim(job).status, 1);
    EXPECT_EQ(Value(job, "time_us"), "");
    EXPECT_THAT(Value(job, "findings"), HasSubstr("deadlock"));
  }
}

TEST(Run, SaysWhenNoMeasurementStandsBehindIt) {
  EXPECT_THAT(Value("run --op allreduce --size 1M --cluster 950:1x8", "note"),
              HasSubstr("no measurement of the 950"));
  EXPECT_THAT(Value("run --op allreduce --size 1M --cluster a3:9x16", "note"),
              HasSubstr("more than 128 ranks"));
  EXPECT_EQ(Value("run --op allreduce --size 1M --cluster a3:1x16", "note"), "");
}

TEST(Run, GivesARangeOnlyWhereMeasurementsSupportOne) {
  const std::string job = "run --op allreduce --size 64M --cluster ";
  const double time_us = std::stod(Value(job + "a2:1x8", "time_us"));
  EXPECT_LT(std::stod(Value(job + "a2:1x8", "time_low_us")), time_us);
  EXPECT_GT(std::stod(Value(job + "a2:1x8", "time_high_us")), time_us);
  for (const char* cluster : {"a2:2x8", "950:1x8", "910a:1x4"}) {
    EXPECT_EQ(Value(job + cluster, "time_low_us"), "");
    EXPECT_THAT(Value(job + cluster, "note"), HasSubstr("has no range"));
  }
}

// Seven reduces of 4,000,004 bytes share the rate of the device that they go to.
TEST(Run, ExplainsAnUnalignedReduceScatter) {
  const std::string job =
      "run --op reducescatter --explain --cluster a2:1x8,transfer.unaligned_reduce_rate=14 --size ";
  const std::string unaligned = job + "32000032";
  const double others_us = std::stod(Value(job + "31981568", "time_us")) / 2;
  EXPECT_NEAR(std::stod(Value(unaligned, "time_us")), 7 * 4000004 / 14e3 + others_us, others_us);
  EXPECT_THAT(Hcclsim(unaligned).out, testing::AllOf(HasSubstr("  alignment "),
                                                     HasSubstr("avoids them is --size 31981568")));
  EXPECT_THAT(Hcclsim(job + "31981568").out, testing::Not(HasSubstr("align")));
}

// In place, an AllGather has no copy to make before its transfers.
TEST(Tune, MarksAGainThatIsWithinTheModelsError) {
  const auto tuned = [](const std::string& memory_rate) {
    const std::string job =
        "--op allgather --size 256M --cluster a2:1x2,memory.rate=" + memory_rate;
    const std::string mine =
        test::TempFile("mine.jsonl", Hcclsim("export --zero-copy --in-place " + job).out);
    return Hcclsim("tune --algo mesh --with " + mine + " " + job).out;
  };
  EXPECT_THAT(tuned("2000"), HasSubstr("1.01x ~"));
  // Staging adds a copy at 40 GB/s to a transfer at about 18.8 GB/s.
  EXPECT_THAT(tuned("40"), HasSubstr("1.47x\n"));
}

TEST(Run, BestIsNoSlowerThanAuto) {
  const std::string job = "run --op allgather --size 4M --cluster a2:4x4 --algo ";
  EXPECT_LE(std::stod(Value(job + "best", "time_us")), std::stod(Value(job + "auto", "time_us")));
}

TEST(Export, ReadsBackToTheSameResult) {
  const std::string counts = test::TempFile("counts.csv", "0;5;700\n9;0;0\n3000;1;2\n");
  for (const auto& [job, cluster] : std::initializer_list<std::pair<std::string, const char*>>{
           {"--op allreduce --size 3M --buffsize 1", "a2:2x3"},
           {"--op reducescatter --count 1001 --in-place --algo rhd", "ideal:6"},
           {"--op allgather --size 1M --zero-copy --wqe-mode dwqe", "950:2x2"},
           {"--op allreduce --size 32M", "a3:1x4"},
           {"--op reduce --count 77 --root 2 --reduce prod --repeat 2", "910a:1x8"},
           {"--op alltoallv --counts " + counts, "a2:1x3"}}) {
    const std::string built = fmt::format("{} --cluster {}", job, cluster);
    const std::string read =
        fmt::format("{} --cluster {}",
                    test::TempFile("exported.jsonl", Hcclsim("export " + built).out), cluster);
    for (const char* key : {"time_us", "tasks", "transfers", "valid"}) {
      EXPECT_EQ(Value("run " + read, key), Value("run " + built, key)) << job << ": " << key;
    }
  }
}

TEST(Cluster, PrintsAFileThatCanBeEdited) {
  std::string text = Hcclsim("cluster ideal:2").out;
  text.replace(text.find("rate = 25"), 9, "rate = 50");
  EXPECT_EQ(std::stod(Value("run --op send --size 100000 --zero-copy --cluster " +
                                test::TempFile("fast.toml", text),
                            "time_us")),
            3 + 2);
  EXPECT_EQ(Value("cluster a3:2x3x4", "servers"), "6");
}

TEST(Sweep, PrintsALogThatCompareReadsWithoutError) {
  const std::string log = test::TempFile(
      "sweep.log", Hcclsim("sweep --op allgather -b 64K -e 16M -f 4 --timing host-loop").out);
  EXPECT_THAT(test::FileText(log),
              testing::ContainsRegex("\n65536 {13}\\| [0-9. ]{14} \\| [0-9. ]{20} \\| success\n"));
  EXPECT_LT(std::stod(Value("compare --op allgather --cluster a2:1x8 " + log, "error")), 1e-4);
}

TEST(Sweep, ShowsProgressOnlyOnATerminal) {
  const std::string sweep = "./hcclsim sweep --op allgather -b 1K -e 4K -f 2 --csv";
  EXPECT_THAT(test::Shell("script --quiet --command '" + sweep + "' /dev/null").out,
              HasSubstr("#] 3/3"));
  EXPECT_EQ(test::Shell(sweep).err, "");
}

// The job comes through a pipe that stays empty, so the command lasts as long as the test wants.
TEST(Progress, ALongCommandShowsItsPhaseOnATerminalAndErasesIt) {
  const std::string job = "tests/data/schedules/ring_allreduce_3.jsonl";
  const Outcome slow = test::Shell(fmt::format(
      "mkfifo {0}.job && {{ script --quiet --flush --command './hcclsim check {0}.job' /dev/null "
      ">{0}.out </dev/null & }} && timeout 60 sh -c 'until grep -q reading {0}.out; do sleep 0.1; "
      "done'; "
      "cat {1} >{0}.job && wait && cat {0}.out",
      testing::TempDir() + "slow", job));
  EXPECT_THAT(slow.out, testing::ContainsRegex("^\rreading, [2-9] s"));
  EXPECT_THAT(slow.out, HasSubstr("\r\x1b[Kvalid (3 ranks"));
}

TEST(Findings, OnScheduleFilesAndXmlNameTheirFileAndLine) {
  const std::string xml = test::TempFile(
      "stuck.xml",
      "<algo name=\"stuck\" nchunksperloop=\"2\" ngpus=\"2\" coll=\"allgather\" inplace=\"0\">\n"
      "<gpu id=\"0\" i_chunks=\"1\" o_chunks=\"2\" s_chunks=\"0\"/>\n"
      "<gpu id=\"1\" i_chunks=\"1\" o_chunks=\"2\" s_chunks=\"0\">\n"
      "<tb id=\"0\" send=\"-1\" recv=\"0\" chan=\"0\">\n"
      "<step s=\"0\" type=\"r\" srcbuf=\"i\" srcoff=\"0\" dstbuf=\"o\" dstoff=\"0\" cnt=\"1\" "
      "depid=\"-1\" deps=\"-1\" hasdep=\"0\"/>\n</tb></gpu></algo>\n");
  const std::string schedule = test::TempFile(
      "stuck.jsonl", R"({"format":"hccl-schedule","version":1,"ranks":1,"op":"none"})"
                     "\n\n"
                     R"({"rank":0,"stream":0,"task":"wait","notify":"0:0"})");
  for (const auto& [file, line] : {std::pair(xml, 5), {schedule, 3}}) {
    for (const std::string command : {"check", "run --no-check"}) {
      EXPECT_THAT(Hcclsim(fmt::format("{} {} --json", command, file)).out,
                  HasSubstr(fmt::format(R"("file":"{}","line":{},)", file, line)));
    }
  }
}

TEST(Shards, MergeToTheUnshardedResultUnderGnuParallel) {
  for (const std::string command : {"sweep", "tune"}) {
    const std::string job =
        command + " --op allreduce -b 4K -e 4M -f 4 --cluster a2:2x2 --algo ring,rhd,mesh+nhr";
    const std::string folder = testing::TempDir() + command;
    const Outcome merged = test::Shell(
        fmt::format("mkdir {0} && HOME={0} parallel --will-cite './hcclsim {1} --json --shard "
                    "{{}}/4 > {0}/{{}}.json' ::: 1 2 3 4 && ./hcclsim {2} --merge {0}/*.json",
                    folder, job, command));
    EXPECT_EQ(merged.status, 0) << merged.err;
    EXPECT_EQ(merged.out, Hcclsim(job).out);
  }
}

TEST(Tune, AUsersScheduleCanWin) {
  const std::string job = "--op allreduce --size 32M --cluster a2:2x2";
  const std::string mine =
      test::TempFile("mine.jsonl", Hcclsim("export --zero-copy --algo ring " + job).out);
  const Outcome outcome = Hcclsim(fmt::format("tune {} --algo mesh_oneshot --with {}", job, mine));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("32 MiB +\".*(mine.jsonl|\\.\\.\\.)\""));
}

TEST(BadInput, GetsExitTwoAndOneMessage) {
  for (const auto& [arguments, message] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"frobnicate", "\"frobnicate\" is not a command"},
           {"run", "give a file, or an operator"},
           {"run --op allreduce", "exactly one of --count, --size and --counts"},
           {"run --op allreduse --count 1", "--op: \"allreduse\" is not one of allreduce"},
           {"run --op allreduce --count 18446744073709551616",
            "--count: \"18446744073709551616\" is not a whole number"},
           {"run --op allgather --count 18446744073709551615", "the most is"},
           {"run --op allreduce --count -1", "-1"},
           {"run --op allreduce --size 64Q", "--size: \"64Q\" is not a size"},
           {"run --op allreduce --size 1M --dtype fp33", "--dtype: \"fp33\""},
           {"run --op allreduce --size 1M --dtype half", "bf16"},
           {"run --op allreduce --size 1M --cluster mine.tmol", "cannot open \"mine.tmol\""},
           {"run --op allreduce --size 1M --cluster mine", "no such file"},
           {"run --op reduce --size 1M --root 8", "root is 8; use 0 to 7"},
           {"run --op allreduce --size 1M --buffsize 0", "--buffsize: \"0\""},
           {"run --op alltoall --size 1M --in-place", "no alltoall in place"},
           {"run --op allreduce --size 1M --slow-link 0-9:0.5", "from 0 to 7"},
           {"run --op allreduce --size 1M --cluster missing.json", "cannot open \"missing.json\""},
           {"run --op allreduce --size 1M --bogus", "--bogus"},
           {"run --op allreduce --size 64M --algo ring --cluster ideal:100000", "over the limit"},
           {"run /dev/zero", "byte 0 is zero"},
           {"run tests/data/schedules/contention_6.jsonl --cluster ideal:2",
            "the file has 6 ranks"},
           {"sweep --op allreduce -b 2M -e 1M", "is above the last"},
           {"export --op allreduce --size 1M >/dev/full",
            "cannot write standard output: No space left"}}) {
    const Outcome outcome = Hcclsim(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << arguments;
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
  EXPECT_THAT(Hcclsim("export --op allreduce --size 1M --cluster ideal:128 | head -c 1").err,
              HasSubstr("Broken pipe"));
}

TEST(Examples, AreValid) {
  EXPECT_THAT(test::Shell("examples/hypercube_allgather").out, testing::StartsWith("valid; "));
  EXPECT_THAT(test::Shell("examples/registered_algorithm").out,
              testing::ContainsRegex("^mesh\\+one_peer +[0-9.]+ us, valid\n"));
}

}  // namespace
}  // namespace hcclsim
