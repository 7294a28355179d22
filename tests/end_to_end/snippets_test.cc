// The manual's C++ snippets, word for word, with what each takes for granted and what it claims.
#include "hccl/formats/schedule_file.h"
#include "hccl/workload/build.h"  // from //hccl/workload
#include "simulator/check/matchers.h"
#include "simulator/profile/activity.h"
#include "tasks/descriptors/text.h"
#include "tasks/descriptors/to_sqe.h"
#include "tasks/testing/matchers.h"  // from the test-only //tasks/testing
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using testing::HasSubstr;

class Snippets : public testing::Test {
 protected:
  const Cluster cluster = Must(Cluster::FromPreset("a2:1x8"));
  const Schedule schedule =
      Must(BuildCollective({.count = 1 << 20}, cluster, {.algorithm = "ring"})).schedule;
};

TEST_F(Snippets, Checking) {
  std::vector<std::string> warnings;
  const Schedule broken = Must(
      ReadScheduleFile(test::FileText("tests/data/schedules/notify_before_data.jsonl"), warnings));

  EXPECT_THAT(schedule, IsValid());
  EXPECT_THAT(schedule, IsValidOn(cluster, {.deterministic = true}));
  EXPECT_THAT(broken, HasFinding(FindingKind::kRace, HasSubstr("1:ccl[0, 8)")));
}

TEST_F(Snippets, Encodings) {
  const encoding::Bytes bytes_from_my_driver =
      Must(Encode(Chip::k950, TaskLocalCopy{.dst = 0x2000, .src = 0x1000, .size = 1024}));
  testing::internal::CaptureStdout();

  const TaskLocalCopy copy = {.dst = 0x2000, .src = 0x1000, .size = 1024};
  fmt::print("{}\n", copy);
  // Task TaskType::LOCAL_COPY: src[0x1000] dst[0x2000] size[0x400] kind MemcpyKind::D2D

  EXPECT_THAT(bytes_from_my_driver, encoding::SqesEq(Chip::k950, *Encode(Chip::k950, copy)));
  // On failure: in which length is 512, expected 1024

  EXPECT_EQ(
      testing::internal::GetCapturedStdout(),
      "Task TaskType::LOCAL_COPY: src[0x1000] dst[0x2000] size[0x400] kind MemcpyKind::D2D\n");
  testing::StringMatchResultListener failure;
  EXPECT_FALSE(testing::ExplainMatchResult(
      encoding::SqesEq(Chip::k950, bytes_from_my_driver),
      Must(Encode(Chip::k950, TaskLocalCopy{.dst = 0x2000, .src = 0x1000, .size = 512})),
      &failure));
  EXPECT_EQ(failure.str(), "in which length is 512, expected 1024");
}

TEST_F(Snippets, Profiles) {
  testing::internal::CaptureStdout();

  struct Printer : profile::ActivitySubscriber {
    void OnHccl(const profile::HcclRecord& call) override {
      fmt::print("{} {} GB/s\n", call.name, call.bandwidth);
    }
  } printer;
  profile::ActivityRecorder recorder(schedule.resources, cluster, printer);
  recorder.Enable(profile::ActivityKind::kHccl);
  absl::StatusOr<Timing> timing = Simulate(schedule, cluster, {.observers = recorder.Observers()});

  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::MatchesRegex("(HcclAllReduce [0-9.]+ GB/s\n){8}"));
  EXPECT_TRUE(Must(timing).finished());
}

TEST_F(Snippets, Workloads) {
  Workload workload = *Workload::Create(8);
  const CommId pair = *workload.AddComm("pair", {0, 1});
  absl::Status status = workload.Add(Compute{120 * kMicrosecond}, {.name = "matmul"});
  status.Update(workload.Add(RankCall{.op = OpType::kAllReduce, .count = 4096}, {.comm = pair}));
  absl::StatusOr<BuiltWorkload> built = BuildWorkload(workload, cluster);

  Must(status);
  ASSERT_EQ(test::ErrorOf(built), "OK");
  EXPECT_THAT(built->schedule, IsValidOn(cluster));
  EXPECT_GT(Must(Simulate(built->schedule, cluster)).time, 120 * kMicrosecond);
}

}  // namespace
}  // namespace hcclsim
