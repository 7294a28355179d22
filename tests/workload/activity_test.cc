#include "simulator/profile/activity.h"

#include "hccl/workload/build.h"
#include "simulator/profile/names.h"
#include "tests/support/support.h"

namespace hcclsim::profile {
namespace {

using test::Must;
using testing::ElementsAre;
using testing::IsEmpty;

struct Collector : ActivitySubscriber {
  void OnMarker(const MarkerRecord& record) override { markers.push_back(record); }
  void OnKernel(const TimedRecord& record) override { kernels.push_back(record); }
  void OnApi(const TimedRecord& record) override { apis.push_back(record); }
  void OnHccl(const HcclRecord& record) override { hccl.push_back(record); }
  void OnCommunication(const CommunicationRecord& record) override { calls.push_back(record); }

  std::vector<MarkerRecord> markers;
  std::vector<TimedRecord> kernels;
  std::vector<TimedRecord> apis;
  std::vector<HcclRecord> hccl;
  std::vector<CommunicationRecord> calls;
};

TEST(Activity, HashesAsTheProfilerDoes) {
  EXPECT_EQ(HashId("a"), 416611827809U);
  EXPECT_EQ(HashId("hcom_allReduce_"), 11117860560925244622U);
  EXPECT_EQ(HashId("hccl_world_group"), 7415574198778220483U);
}

TEST(Activity, RecordsEachCallAsTheRunGoesAndWrapsTaskIds) {
  constexpr size_t kCalls = 12'000;
  const Cluster cluster = Must(Cluster::FromPreset("ideal:2,latency=0us"));
  Workload workload = Must(Workload::Create(2));
  workload.settings() = {.launch = 100 * kMicrosecond, .repeat = kCalls};
  Must(workload.Add(RankCall{.op = OpType::kAllGather, .count = 250'000}, {.stream = 3}));
  const auto build = Must(WorkloadBuild::Create(workload, cluster, {.zero_copy = true}));
  Collector seen;
  ActivityRecorder recorder(build->resources(), cluster, seen);
  EXPECT_THAT(recorder.Observers(), IsEmpty());
  recorder.Enable(ActivityKind::kCommunication);
  recorder.Enable(ActivityKind::kHccl);
  Engine engine(build->resources(), cluster, {.observers = recorder.Observers()});
  uint64_t tasks = 0;
  Must(build->MakeSegments([&](const SegmentPtr& segment) {
    TaskCounts counts;
    counts.Add(build->resources(), *segment);
    tasks += counts.tasks;
    engine.Feed(segment);
    if (!seen.hccl.empty()) recorder.Disable(ActivityKind::kHccl);
  }));
  EXPECT_GT(seen.calls.size(), kCalls) << "records come before the end";
  Must(engine.Finish());
  ASSERT_EQ(seen.calls.size(), 2 * kCalls);
  EXPECT_LT(seen.hccl.size(), kCalls);
  EXPECT_THAT(seen.apis, IsEmpty());
  EXPECT_EQ(seen.hccl[0].name, "HcclAllGather");
  EXPECT_DOUBLE_EQ(seen.hccl[0].bandwidth, 50);  // 2 MB in 40 us

  std::erase_if(seen.calls, [](const CommunicationRecord& call) { return call.origin.rank != 1; });
  const CommunicationRecord& second = seen.calls[1];
  EXPECT_EQ(std::tuple(second.host.start, second.host.end, second.device.start, second.device.end),
            std::tuple(100'000, 200'000, 200'000, 240'000));
  EXPECT_EQ(std::tuple(second.origin.device_id, second.origin.stream_id, second.correlation_id,
                       second.count),
            std::tuple(1U, 3U, 2U, 250'000U));
  EXPECT_THAT((std::vector{recorder.NameOfHash(second.op_name_hash),
                           recorder.NameOfHash(second.group_name_hash),
                           recorder.NameOfHash(second.algorithm_hash)}),
              ElementsAre("hcom_allGather_", "world", "RING"));
  uint64_t number = 0;
  for (const CommunicationRecord& call : seen.calls) {
    for (const CommunicationTask& task : call.tasks) {
      ASSERT_EQ(task.batch_id * 65536 + task.task_id, number++);
    }
  }
  EXPECT_EQ(number, tasks / 2);
  EXPECT_GT(number, 65536U);
}

TEST(Activity, RangeMarksDoNothingWhileTheirKindIsOff) {
  for (const bool enabled : {false, true}) {
    ScheduleWriter writer(1);
    const StreamId stream = writer.AddStream(0, 0, StreamRole::kUser);
    const StreamId host = writer.AddStream(0, 1, StreamRole::kHost);
    Collector seen;
    ActivityRecorder recorder(writer.resources(), Cluster::Ideal(1), seen);
    recorder.Enable(ActivityKind::kKernel);
    if (enabled) recorder.Enable(ActivityKind::kHccl);
    if (enabled) recorder.Enable(ActivityKind::kMarker);
    {
      const RangeMark user(recorder, writer, stream, "phase", host);
      const RangeMark call(recorder, writer, stream,
                           RangeMark::Hccl{"HcclAllReduce", "group", 4000});
      writer.Append(stream, writer.ActivityTask(Kind::kCompute, {"work", 2 * kMicrosecond}));
    }
    const SegmentPtr segment = writer.TakeSegment();
    Engine engine(writer.resources(), Cluster::Ideal(1), {.observers = recorder.Observers()});
    engine.Feed(segment);
    Must(engine.Finish());
    EXPECT_EQ(seen.kernels.size(), 1U);
    ASSERT_EQ(segment->tasks.size(), enabled ? 7U : 1U);
    ASSERT_EQ(seen.hccl.size(), enabled ? 1U : 0U);
    ASSERT_EQ(seen.markers.size(), enabled ? 4U : 0U);
    if (!enabled) continue;
    EXPECT_DOUBLE_EQ(seen.hccl[0].bandwidth, 2);
    for (const MarkerRecord& marker : seen.markers) {
      EXPECT_EQ(marker.id, 1U);
      EXPECT_EQ(marker.name,
                marker.from_host && marker.flag == MarkerFlag::kStartWithDevice ? "phase" : "");
      EXPECT_EQ(marker.time,
                !marker.from_host && marker.flag == MarkerFlag::kEndWithDevice ? 2000 : 0);
    }
  }
}

}  // namespace
}  // namespace hcclsim::profile
