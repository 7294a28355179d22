// simulator/job as a C++ program sees it. The commands' answers are held in tests/end_to_end.
#include <filesystem>

#include "hccl/formats/schedule_file.h"
#include "simulator/job/run.h"
#include "simulator/job/sweep.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::HasSubstr;

job::JobRequest Gather() {
  return {.collective = {.op = OpType::kAllGather, .dtype = DataType::kInt8},
          .size = {.count = 25'000},
          .cluster = {.spec = "ideal:4"}};
}
// Three steps, each of three latencies and 25,000 bytes at 25 GB/s.
constexpr double kGatherUs = 12;

TEST(Job, AnOperatorItsFileAndItsWorkloadTakeTheSameTime) {
  const job::Job opened = Must(job::Open(Gather()));
  const std::string path = testing::TempDir() + "gather.jsonl";
  Must(SaveScheduleFile(*opened.schedule, path));
  std::vector<std::string> warnings;
  const job::File workload{"in memory", R"({"format":"hccl-workload","version":1,"ranks":4})"
                                        "\n"
                                        R"({"call":"allgather","count":25000,"dtype":"int8"})"};
  for (const job::Job& same :
       {opened, Must(job::Open({.file = job::File{path}})), Must(job::Open({.file = workload})),
        Must(job::FromSchedule(Must(LoadScheduleFile(path, warnings)), opened.cluster))}) {
    const job::RunResult result = Must(job::Run(same, {.list_calls = true}));
    EXPECT_TRUE(result.valid());
    EXPECT_EQ(result.time_us(), kGatherUs);
    EXPECT_EQ(result.counts.transfers, 12U);
    EXPECT_EQ(result.calls.size(), 4U);
    EXPECT_EQ(result.job.schedule, nullptr);
  }
}

job::JobRequest WorkloadOf(const std::string& lines, const std::string& algo = "auto") {
  const std::string header =
      R"({"format":"hccl-workload","version":1,"ranks":8,"comms":{"upper":[4,5,6,7]}})";
  return {.file = job::File{"calls", header + "\n" + lines},
          .build = {.algo = algo},
          .cluster = {.spec = "a2:2x4"}};
}

TEST(Job, AWorkloadLineNamesItsOwnAlgorithm) {
  const auto run = [](const std::string& lines) {
    return job::Run(Must(job::Open(WorkloadOf(lines, "ring"))));
  };
  EXPECT_EQ(Must(run(R"({"call":"allreduce","count":4096,"algo":"rhd"}
{"call":"allreduce","count":4096})"))
                .job.algorithm,
            "rhd, ring");
  EXPECT_THAT(ErrorOf(run(R"({"call":"alltoall","count":1,"algo":"rhd"})")),
              HasSubstr("line 2: rhd has no alltoall"));
  EXPECT_THAT(ErrorOf(run(R"({"call":"allgather","count":1,"comm":"upper","ranks":[4],"algo":"nb"}
{"call":"allgather","count":1,"comm":"upper","ranks":[5,6,7],"algo":"nhr"})")),
              HasSubstr("algo is \"nhr\" for rank 5, and \"nb\""));
}

TEST(Job, BestOnAWorkloadIsTheBestOfEachCommunicator) {
  const auto time_of = [](job::JobRequest request) {
    return Must(job::Run(Must(job::Open(std::move(request))))).time_us().value();
  };
  const std::string line = R"({"call":"allgather","count":64,"comm":"upper"})";
  const double alone = time_of({.collective = {.op = OpType::kAllGather},
                                .size = {.count = 64},
                                .build = {.algo = "best"},
                                .cluster = {.spec = "a2:1x4"}});
  EXPECT_EQ(time_of(WorkloadOf(line, "best")), alone);
  EXPECT_LT(alone, time_of(WorkloadOf(line, "ring")));
}

TEST(Job, WarnsOnceOfACallThatHcclWouldRefuse) {
  std::vector<std::string> warnings;
  const job::Context context = {
      .warn = [&](std::string_view text) { warnings.emplace_back(text); }};
  job::JobRequest request = WorkloadOf(R"({"call":"allreduce","count":8,"dtype":"uint8"})");
  request.repeat = 3;
  EXPECT_TRUE(Must(job::Run(Must(job::Open(request, context)), {}, context)).valid());
  const job::Job opened = Must(job::Open(
      {.collective = {.op = OpType::kAllReduce, .dtype = DataType::kFp64}, .size = {.count = 8}},
      context));
  EXPECT_EQ(opened.hccl_algorithm, "AllReduceMeshExecutor");
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("calls: line 2: HCCL would refuse"),
                                             HasSubstr("on a2 it has no allreduce of fp64")));
}

TEST(Job, MessagesNameFieldsInTheCallersWords) {
  job::JobRequest request = Gather();
  request.size.bytes = 4;
  EXPECT_EQ(ErrorOf(job::Open(request)), "give exactly one of `count`, `size` and `counts`");
  const job::Context context{
      .name_of = [](std::string_view field) { return fmt::format("<{}>", field); }};
  request = Gather();
  request.repeat = 0;
  EXPECT_THAT(ErrorOf(job::Open(request, context)), HasSubstr("<repeat>: \"0\" is not"));
}

TEST(Job, ValuesThatNoFlagCanGiveAreRefused) {
  const job::Job opened = Must(job::Open(Gather()));
  EXPECT_THAT(ErrorOf(job::Run(opened, {.profile = {.summary = "op_summary", .ranks = {4}}})),
              HasSubstr("there is no rank 4; use 0 to 3"));
  EXPECT_THAT(ErrorOf(job::Sweep({.collective = Gather().collective, .shard = {0, 2}})),
              HasSubstr("there is no share 0 of 2"));
  EXPECT_THAT(ErrorOf(job::FromSchedule(Schedule(), opened.cluster)), HasSubstr("has 0 ranks"));
}

TEST(Progress, AStudyCountsToItsTotal) {
  ProgressMeter meter;
  job::SweepRequest request{.collective = Gather().collective,
                            .sizes = {.first = 1024, .last = 16384, .factor = 2},
                            .build = {.algo = "ring,mesh"},
                            .shard = {2, 2}};
  const Study study = Must(job::Sweep(request, {.progress = &meter}));
  EXPECT_STREQ(meter.Read().phase, "sweeping");
  EXPECT_EQ(meter.Read().total, study.points.size());
  EXPECT_EQ(meter.Read().done, study.points.size());
  Must(job::Tune(request, {.progress = &meter}));
  EXPECT_STREQ(meter.Read().phase, "tuning");
  EXPECT_EQ(meter.Read().done, meter.Read().total);
}

TEST(Progress, AnInterruptedMeterStopsTheCall) {
  ProgressMeter meter;
  meter.Interrupt();
  const job::Context context{.progress = &meter};
  const job::Job opened = Must(job::Open(Gather()));
  EXPECT_THROW(job::Open(Gather(), context).IgnoreError(), Interrupted);
  EXPECT_THROW(job::Check(opened, {.data = true}, context).IgnoreError(), Interrupted);
  EXPECT_THROW(job::Tune({.collective = Gather().collective}, context).IgnoreError(), Interrupted);
}

TEST(Progress, AnInterruptedSaveLeavesNoFile) {
  ProgressMeter meter;
  meter.Interrupt();
  const std::string folder = testing::TempDir() + "interrupted";
  std::filesystem::create_directory(folder);
  const job::Job opened = Must(job::Open(Gather()));
  EXPECT_THROW(SaveScheduleFile(*opened.schedule, folder + "/a.jsonl", &meter).IgnoreError(),
               Interrupted);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

}  // namespace
}  // namespace hcclsim
