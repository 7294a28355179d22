#include "hccl/formats/schedule_file.h"

#include "tasks/schedule_writer.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Schedule> Read(std::string_view text) {
  std::vector<std::string> warnings;
  absl::StatusOr<Schedule> schedule = ReadScheduleFile(text, warnings);
  if (schedule.ok()) {
    EXPECT_THAT(warnings, testing::IsEmpty());
  }
  return schedule;
}

std::string Written(const Schedule& schedule) {
  Output out;
  WriteScheduleFile(schedule, out);
  return out.text();
}

std::vector<std::string> SortedTaskLines(const std::string& text) {
  std::vector<std::string> sorted;
  Lines lines(text);
  for (lines.Next(); lines.Next();) sorted.emplace_back(lines.text());
  std::ranges::sort(sorted);
  return sorted;
}

TEST(ScheduleFile, ExportsTheLinesThatItRead) {
  for (const char* name :
       {"ring_allreduce_3", "ring_allreduce_3_rdma", "mesh_reducescatter_3", "contention_6"}) {
    const std::string text = test::FileText(fmt::format("tests/data/schedules/{}.jsonl", name));
    EXPECT_EQ(SortedTaskLines(Written(Must(Read(text)))), SortedTaskLines(text)) << name;
  }
}

TEST(ScheduleFile, ExplicitFormKeepsEveryKindOfLine) {
  const std::string text =
      R"({"format":"hccl-schedule","version":1,"ranks":2,"explicit":true,"tasks":18}
{"define":"buffer","rank":0,"name":"a+\"b","bytes":64,"user":true}
{"define":"buffer","rank":0,"name":"view","bytes":8,"alias":"0:a+\"b+8"}
{"define":"buffer","rank":1,"name":"ccl","bytes":8}
{"define":"host","rank":0,"stream":9}
{"define":"comm","name":"tp","ranks":[1,0]}
{"define":"claim","id":0,"ranks":2,"op":"alltoallv","count":0,"dtype":"int8","reduce":"sum","counts":[[0,1],[2,3]]}
{"rank":0,"stream":9,"task":"host_write","address":"0:view+0","size":8}
{"rank":0,"stream":9,"task":"compute","name":"launch","time_ps":1500}
{"rank":0,"stream":9,"task":"event_record","event":0}
{"rank":0,"stream":0,"task":"event_wait","event":0}
{"rank":0,"stream":0,"task":"call_begin","comm":"tp","claim":0,"input":"0:view+0","input_bytes":5,"algorithm":"x"}
{"rank":0,"stream":0,"task":"post_bits","notify":"0:18446744073709551615","value":5,"mode":"aicpu"}
{"rank":0,"stream":0,"task":"local_reduce","src":"0:view+0","src2":"0:view+2","dst":"0:view+4","size":2,"dtype":"fp16","reduce":"max"}
{"rank":0,"stream":0,"task":"rdma_send","queue":3,"requests":[],"peer":1,"complete":true,"template":true}
{"rank":0,"stream":0,"task":"ub_send","queue":4,"requests":[{"verb":"read","src":"1:ccl+0","dst":"0:view+0","size":8}]}
{"rank":0,"stream":0,"task":"p2p_memcpy","src":"1:ccl+0","dst":"0:view+0","size":8,"transport":"ub"}
{"rank":0,"stream":0,"task":"call_end"}
{"rank":0,"stream":0,"task":"mark","name":"step"}
)";
  EXPECT_EQ(Written(Must(Read(text))), text);
}

TEST(ScheduleFile, RepeatedCallsSurviveExport) {
  Schedule schedule = Must(Read(test::FileText("tests/data/schedules/mesh_allgather_2.jsonl")));
  Must(Repeat(schedule, 3));
  const Schedule again = Must(Read(Written(schedule)));
  EXPECT_EQ(again.segments[0]->calls.size(), 6);
  EXPECT_EQ(CountTasks(again).tasks, CountTasks(schedule).tasks);
}

TEST(ScheduleFile, WarnsOfAnUnknownKey) {
  std::vector<std::string> warnings;
  Must(ReadScheduleFile(
      R"({"format":"hccl-schedule","version":1,"ranks":1,"op":"none","author":"x"})", warnings));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("author")));
}

TEST(ScheduleFile, WarnsOnceOfAKeyOfAnotherKindOfLine) {
  std::vector<std::string> warnings;
  Must(ReadScheduleFile(
      R"({"format":"hccl-schedule","version":1,"ranks":2,"op":"none","ccl_bytes":16,"count":4}
{"define":"host","rank":0,"stream":9,"bytes":8}
{"rank":0,"stream":0,"task":"local_copy","src":"0:ccl+0","dst":"0:ccl+8","size":8,"src2":"0:ccl+0","peer":null}
{"rank":0,"stream":0,"task":"local_record","notify":"0:1","src2":"0:ccl+0","value":1}
{"rank":0,"stream":0,"task":"rdma_send","queue":0,"requests":[{"verb":"notify","notify":"1:0","size":4}]})",
      warnings));
  EXPECT_THAT(
      warnings,
      ElementsAre(HasSubstr("line 1: the key \"count\""), HasSubstr("line 2: the key \"bytes\""),
                  HasSubstr("line 3: the key \"src2\" is ignored; local_copy takes only"),
                  HasSubstr("line 4: the key \"value\""),
                  "line 5: the key \"size\" is ignored; notify takes only verb, notify"));
}

TEST(ScheduleFile, RefusesBadLinesWithTheirPlace) {
  const std::string header =
      R"({"format":"hccl-schedule","version":1,"ranks":3,"op":"allreduce","count":2,"ccl_bytes":8,"tasks":1})"
      "\n";
  const std::pair<std::string, std::string> cases[] = {
      {R"("task":"wait","notify":"1:0"})", "a notify of rank 0"},
      {R"("task":"wait","notify":"3:0"})", "an owner from 0 to 2"},
      {R"("task":"wait","notify":"0:-1"})", "non-negative"},
      {R"("task":"wait","notfy":"0:1"})", "did you mean"},
      {R"("task":"jump"})", "one of local_record"},
      {R"("task":"call_end"})", "explicit"},
      {R"("task":"local_copy","src":"0:ccl+0","dst":"1:ccl+0","size":4})", "memory of rank 0"},
      {R"("task":"local_copy","src":"0:tmp+0","dst":"0:ccl+0","size":4})", "input, output or ccl"},
      {R"("task":"p2p_memcpy","src":"1:ccl+0","dst":"2:ccl+0","size":4})", "its own rank"},
      {R"("task":"rdma_send","queue":0,"requests":[{"verb":"notify","notify":"1:0"},{"verb":"notify","notify":"2:0"}]})",
       "one peer"},
      {R"("task":"wait","noti)", "not valid JSON"},
  };
  for (const auto& [line, reason] : cases) {
    EXPECT_THAT(ErrorOf(Read(fmt::format(R"({}{{"rank":0,"stream":0,{})", header, line))),
                testing::AllOf(HasSubstr("line 2"), HasSubstr(reason)));
  }
  EXPECT_THAT(ErrorOf(Read(header)), HasSubstr("cut off"));
  EXPECT_THAT(ErrorOf(Read("")), HasSubstr("empty"));
}

TEST(Origins, CostNothingUntilATaskHasOneAndSurviveCuts) {
  ScheduleWriter writer(1);
  const StreamId stream = writer.AddStream(0, 0, StreamRole::kUser);
  const Task record = ScheduleWriter::NotifyTask(Kind::kLocalRecord, writer.AddNotify(0, 0));
  writer.Append(stream, record);
  const SegmentPtr plain = writer.TakeSegment();
  EXPECT_TRUE(plain->lines.empty() && plain->sources.empty());

  writer.Append(stream, record, {.line = 7, .source = writer.AddSource({"rank0.log"})});
  writer.Append(stream, record, {.source = writer.AddSource({"libop.so", 0x1234})});
  writer.Append(stream, record);
  const Schedule cut = SplitIntoSegments(std::move(writer).Finish(), 1);
  std::vector<std::string> places;
  for (const SegmentPtr& segment : cut.segments) {
    TaskPlace place;
    cut.resources.Locate(segment->OriginOf(0), place);
    places.push_back(fmt::format("{}:{}:{:x}", place.file, place.line, place.return_address));
  }
  EXPECT_THAT(places, ElementsAre("rank0.log:7:0", "libop.so:0:1234", ":0:0"));
}

}  // namespace
}  // namespace hcclsim
