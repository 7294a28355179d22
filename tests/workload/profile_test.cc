#include <absl/strings/str_split.h>

#include <map>
#include <set>

#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::FileText;
using test::Hcclsim;
using test::Must;
using test::Outcome;
using test::Shell;
using testing::HasSubstr;
using Names = std::set<std::string>;

std::string NewPath(const std::string& name) { return test::TempFile(name, "") + ".d"; }

struct JsonFile {
  explicit JsonFile(const std::string& path) : root(Must(parser.Parse(FileText(path)))) {}
  JsonParser parser;
  Json root;
};

// The folder of one rank.
struct Folder {
  Folder(const std::string& profile, int rank)
      : path(fmt::format("{}/rank{}_ascend_pt", profile, rank)) {}
  std::string Torch(const std::string& name) const {
    return path + "/ASCEND_PROFILER_OUTPUT/" + name;
  }
  std::string Summary(const std::string& stem) const {
    return fmt::format(
        "{}/PROF_000001_19700101000000000_SIMULATED/mindstudio_profiler_output/"
        "{}_19700101000000.csv",
        path, stem);
  }
  std::string path;
};

std::vector<std::string> Cells(std::string_view line) {
  return absl::StrSplit(std::string(line), ',');
}

// By its exact spelling: "task type" marks a task of HCCL, and "Task Type" one of the hardware.
bool HasArgument(const Json& event, std::string_view name) {
  const auto arguments = event["args"].Members();
  return arguments.ok() && std::ranges::any_of(*arguments, [&](const auto& argument) {
           return argument.first == name;
         });
}

// For files without quoted cells. Only rows that hold `word` count.
double ColumnSum(const std::string& path, const std::string& column, std::string_view word = "") {
  const std::string text = FileText(path);
  Lines lines(text);
  lines.Next();
  const std::vector<std::string> header = Cells(lines.text());
  const auto index = static_cast<size_t>(std::ranges::find(header, column) - header.begin());
  double sum = 0;
  while (lines.Next()) {
    EXPECT_EQ(Cells(lines.text()).size(), header.size()) << path;
    if (lines.text().find(word) != std::string_view::npos) {
      sum += std::stod(Cells(lines.text()).at(index));
    }
  }
  return sum;
}

TEST(Profile, TotalsAgreeAcrossAllFilesAndWithTheRun) {
  int runs = 0;
  for (const std::string job :
       {"examples/workloads/data_parallel.jsonl --repeat 2 --cluster a2:2x4",
        "examples/workloads/pipeline_parallel.jsonl --cluster a2:2x2",
        "examples/workloads/mixture_of_experts.jsonl --cluster 950:1x8",
        "--op allreduce --size 16M --cluster a3:1x4"}) {
    SCOPED_TRACE(job);
    const std::string profile = NewPath(fmt::format("totals{}", runs++));
    const JsonFile run(test::TempFile(
        "run.json", Hcclsim(fmt::format("run --json {} --profile {}", job, profile)).out));
    double matrix_bytes = 0;
    double link_bytes = 0;
    double tasks = 0;
    double last_end = 0;
    for (int rank = 0; rank < static_cast<int>(Must(run.root["ranks"].Unsigned())); ++rank) {
      const Folder folder(profile, rank);
      std::map<std::string, double> timeline;
      const JsonFile trace(folder.Torch("trace_view.json"));
      for (const Json& event : Must(trace.root.Items())) {
        if (event["ph"].Text() != "X") continue;
        const bool is_op = event["args"]["alg_type"].present();
        timeline[is_op ? "op" : event["name"].Text()] += Must(event["dur"].Real());
        if (HasArgument(event, "Task Type") && event["args"]["Task Type"].Text() != "AI_CORE") {
          ++tasks;
        }
        if (HasArgument(event, "Task Type")) timeline["task"] += Must(event["dur"].Real());
        if (is_op || event["name"].Text() == "Computing") {
          last_end = std::max(last_end, Must(event["ts"].Real()) + Must(event["dur"].Real()));
        }
      }
      double elapse = 0;
      const JsonFile communication(folder.Torch("communication.json"));
      const JsonFile matrix(folder.Torch("communication_matrix.json"));
      for (const auto& [step, sides] : Must(communication.root.Members())) {
        for (const auto& [side, ops] : Must(sides.Members())) {
          if (const Json total = ops["Total Op Info"]; total.present()) {
            elapse += 1e3 * Must(total["Communication Time Info"]["Elapse Time(ms)"].Real());
            EXPECT_LE(Must(total["Communication Time Info"]["Idle Time(ms)"].Real()), elapse);
            for (const char* link : {"SDMA", "RDMA"}) {
              link_bytes +=
                  1e6 *
                  Must(total["Communication Bandwidth Info"][link]["Transit Size(MB)"].Real());
            }
          }
          for (const auto& [key, links] : Must(matrix.root[step][side].Members())) {
            for (const auto& [link, use] : Must(links.Members())) {
              if (key.find("-total@") != std::string_view::npos &&
                  use["Transport Type"].Text() != "LOCAL") {
                matrix_bytes += 1e6 * Must(use["Transit Size(MB)"].Real());
              }
            }
          }
        }
      }
      EXPECT_GT(elapse, 0);
      EXPECT_NEAR(timeline["op"], elapse, 1e-6);
      EXPECT_NEAR(ColumnSum(folder.Summary("communication_statistic"), "Total Time(us)"), elapse,
                  1e-6);
      EXPECT_NEAR(ColumnSum(folder.Summary("op_summary"), "Task Duration(us)", "COMMUNICATION"),
                  elapse, 1e-6);
      EXPECT_NEAR(ColumnSum(folder.Torch("kernel_details.csv"), "Duration(us)", "COMMUNICATION"),
                  elapse, 1e-6);
      EXPECT_NEAR(ColumnSum(folder.Summary("task_time"), "task_time(us)"), timeline["task"], 1e-5);
      for (const char* row :
           {"Computing", "Communication", "Communication(Not Overlapped)", "Free"}) {
        EXPECT_NEAR(ColumnSum(folder.Torch("step_trace_time.csv"), row), timeline[row], 1e-6)
            << row;
      }
    }
    EXPECT_NEAR(matrix_bytes, Must(run.root["transferred_bytes"].Real()), 0.5);
    EXPECT_NEAR(link_bytes, matrix_bytes, 0.5);
    EXPECT_EQ(tasks, Must(run.root["tasks"].Real()));
    EXPECT_NEAR(last_end, Must(run.root["time_us"].Real()), 1e-3);
  }
}

TEST(Profile, TheNineSummariesHoldWhatArithmeticGives) {
  const std::string job = test::TempFile(
      "nine.jsonl",
      R"({"format":"hccl-workload","version":1,"ranks":2,"name":"net","launch_us":5,"bucket_bytes":"2M"}
{"call":"mark","name":"fp_start"}
{"call":"compute","name":"matmul","time_us":120.5}
{"call":"allreduce","name":"w","count":200000,"in_place":true}
{"call":"allreduce","name":"b","count":56000,"in_place":true}
{"call":"mark","name":"bp_end"}
{"call":"compute","name":"adam","time_us":30}
{"call":"step"})");
  const auto summary = [&](std::string_view name) {
    return Hcclsim(
               fmt::format(
                   "run {} --cluster ideal,latency=0us --buffsize 1 --profile-ranks 1 --summary {}",
                   job, name))
        .out;
  };
  EXPECT_THAT(summary("op_summary"), HasSubstr("\n1,4294967295,N/A,N/A,hcom_allReduce__"));
  EXPECT_THAT(summary("op_summary"),
              HasSubstr(",hcom_allReduce_,N/A,COMMUNICATION,125.500\t,40.960,0.000000,0,N/A,"));
  EXPECT_EQ(summary("npu_mem"),
            "Device_id,event,ddr(KB),hbm(KB),memory(KB),timestamp(us)\n1,APP,0,2048,2048,0."
            "000\t\n1,APP,0,3048,3048,125.500\t\n1,APP,0,2048,2048,166.460\t\n");
  EXPECT_THAT(summary("npu_module_mem"),
              HasSubstr("Total "
                        "Reserved(KB),Device\n1,HCCL,0.000\t,2048,NPU:1\n1,APP,0.000\t,0,NPU:1\n1,"
                        "APP,125.500\t,1000,NPU:1\n"));
  EXPECT_EQ(summary("API"),
            "Device_id,Level,API "
            "Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance\nhost,acl,hcom_allReduce_,5,1,5,"
            "5,5,0\nhost,node,launch,15,3,5,5,5,0\n");
  EXPECT_THAT(summary("fusion_op"), HasSubstr("_0_1,w;b,1000,1000,0,1000,3000\n"));
  EXPECT_THAT(summary("task_time"),
              HasSubstr("task_stop(us)\n1,matmul,AI_CORE,0,0,120.500,5.000\t,125.500\t\n"));
  EXPECT_THAT(summary("step_trace"),
              HasSubstr("Model ID,Reduce Start(us),Reduce "
                        "Duration(us)\n1,1,0.000\t,166.460\t,196.460\t,196.460,166.460,30.000,N/"
                        "A,4294967295,125.500\t,40.960\n"));
  EXPECT_THAT(summary("communication_statistic"),
              HasSubstr("Ratio(%)\n1,hcom_allReduce_,1,40.96,40.96,40.96,40.96,100\n"));
  EXPECT_THAT(summary("op_statistic"),
              HasSubstr("Ratio(%)\n1,matmul,AI_CORE,1,120.5,120.5,120.5,120.5,80.066\n1,adam,AI_"
                        "CORE,1,30,30,30,30,19.934\n"));
  EXPECT_THAT(Hcclsim("run --op allreduce --count 8 --summary nope").err,
              HasSubstr("op_summary, npu_mem"));
}

// Every path of keys, without the parts that name a step, group, link or size.
void AddKeys(const Json& value, const std::string& path, Names& keys) {
  keys.insert(path);
  if (!value.is_object()) return;
  for (const auto& [key, member] : Must(value.Members())) {
    std::string kept;
    for (const char letter : key.substr(0, key.find('@'))) {
      kept += std::isdigit(letter) != 0 ? "" : std::string(1, letter);
    }
    AddKeys(member, fmt::format("{}/{}", path, kept), keys);
  }
}

Names ShapeOf(const Folder& folder) {
  Names shape;
  for (const std::string name : {"communication.json", "communication_matrix.json"}) {
    AddKeys(JsonFile(folder.Torch(name)).root, name, shape);
  }
  const JsonFile trace(folder.Torch("trace_view.json"));
  for (const Json& event : Must(trace.root.Items())) {
    if (HasArgument(event, "task type")) AddKeys(event, event["name"].Text(), shape);
    if (event["args"]["alg_type"].present()) AddKeys(event, "op", shape);
    if (HasArgument(event, "Task Type")) AddKeys(event, "hardware", shape);
  }
  for (const std::string name : {"kernel_details.csv", "step_trace_time.csv", "op_statistic.csv",
                                 "api_statistic.csv", "npu_module_mem.csv"}) {
    const std::string text = FileText(folder.Torch(name));
    // Hardware counters follow the last column that a simulation can fill.
    for (const std::string& column :
         Cells(text.substr(0, std::min(text.find_first_of("\r\n"), text.find(",aicore_time"))))) {
      shape.insert(fmt::format("{}/{}", name, column));
    }
  }
  return shape;
}

TEST(Profile, HasTheKeysColumnsAndTaskNamesOfARealCapture) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string profile = NewPath("real");
  const std::string job = test::TempFile(
      "real.jsonl", R"({"format":"hccl-workload","version":1,"ranks":8,"repeat":4,"launch_us":5}
{"call":"compute","time_us":100}
{"call":"allreduce","count":4097000})");
  ASSERT_EQ(
      Hcclsim(fmt::format("run {} --cluster a2:1x8 --profile {} --profile-ranks 0", job, profile))
          .status,
      0);
  const Names real = ShapeOf(Folder(test::SharedData("profiler/allreduce_8rank_2025"), 0));
  Names ours = ShapeOf(Folder(profile, 0));
  // What newer versions of the profiler add.
  std::erase_if(ours, [](const std::string& key) {
    return key.ends_with("/Device_id") || key.ends_with("/rank_size") || key.ends_with("/relay") ||
           key.ends_with("/retry");
  });
  EXPECT_GT(real.size(), 200U);
  EXPECT_THAT(ours, testing::ContainerEq(real));
}

TEST(Profile, ShowsALaunchThatOverlapsTheCallBefore) {
  EXPECT_THAT(Hcclsim("run --op allreduce --size 64M --cluster a3:1x2,aicpu.launch_us=30 "
                      "--summary api_statistic")
                  .out,
              testing::HasSubstr("host,node,launch,30"));
}

TEST(Profile, NamesStayText) {
  const std::string profile = NewPath("names");
  const std::string job = test::TempFile(
      "names.jsonl",
      R"({"format":"hccl-workload","version":1,"ranks":2,"name":"@net","comms":{"../\"g\"\n":[0,1]},"launch_us":1}
{"call":"compute","name":"=SUM(\"a\",1)\nb","time_us":1}
{"call":"mark","name":"step"}
{"call":"allreduce","comm":"../\"g\"\n","count":8})");
  ASSERT_EQ(Hcclsim(fmt::format("run {0} --profile {1} --trace {1}.json", job, profile)).status, 0);
  const Folder folder(profile, 0);
  EXPECT_THAT(FileText(folder.Summary("op_statistic")),
              HasSubstr("\n0,\"'=SUM(\"\"a\"\",1)\nb\",AI_CORE,1,"));
  EXPECT_EQ(Shell("ls " + profile).out, "rank0_ascend_pt\nrank1_ascend_pt\n");
  EXPECT_TRUE(JsonFile(folder.path + "/profiler_metadata.json")
                  .root["parallel_group_info"]["../\"g\"\n"]
                  .present());
  EXPECT_TRUE(JsonFile(folder.Torch("communication.json")).root["step"].present());
  Names names;
  const JsonFile timeline(folder.Torch("trace_view.json"));
  for (const Json& event : Must(timeline.root.Items())) {
    names.insert({event["name"].Text(), event["args"]["name"].Text()});
  }
  EXPECT_THAT(names, testing::IsSupersetOf({"=SUM(\"a\",1)\nb", "Group ../\"g\"\n Communication"}));
  EXPECT_TRUE(JsonFile(profile + ".json").root["traceEvents"].is_array());
}

TEST(Profile, KeepsAnEarlierOneUnlessForcedAndLeavesNoHalfFile) {
  const std::string profile = NewPath("kept");
  const std::string run = "./hcclsim run --op allreduce --size 1M --profile " + profile;
  ASSERT_EQ(Shell(run + " --profile-ranks 0,2-3").status, 0);
  Shell("touch " + profile + "/notes.txt");
  const std::string earlier = "notes.txt\nrank0_ascend_pt\nrank2_ascend_pt\nrank3_ascend_pt\n";
  EXPECT_THAT(Shell(run).err, HasSubstr("--force"));
  const Outcome cut_short = Shell("trap '' XFSZ; ulimit -f 8; " + run + " --force");
  EXPECT_EQ(cut_short.status, 2) << cut_short.err;
  EXPECT_EQ(Shell("ls -A " + profile).out, earlier);
  EXPECT_EQ(Shell(run + " --force --profile-ranks 7").status, 0);
  EXPECT_EQ(Shell("ls -A " + profile).out, "notes.txt\nrank7_ascend_pt\n");
  EXPECT_THAT(Shell(run + " --force --profile-ranks 8").err, HasSubstr("--profile-ranks"));
}

TEST(Trace, HasAnArrowToEachWaitAndLoadsThatAddUpToTheBytes) {
  const std::string path = NewPath("trace");
  const JsonFile run(test::TempFile(
      "run.json",
      Hcclsim("run --json --op allreduce --size 64M --cluster a2:2x4 --trace " + path).out));
  const JsonFile trace(path);
  std::map<std::string, double> starts;
  std::vector<std::pair<std::string, double>> ends;
  std::map<std::string, std::pair<double, double>> counters;  // the latest time and rate
  size_t waits = 0;
  double bytes = 0;
  for (const Json& event : Must(trace.root["traceEvents"].Items())) {
    const std::string phase = event["ph"].Text();
    const double time = event["ts"].Real().value_or(0);
    if (phase == "s") starts[event["id"].Text()] = time;
    if (phase == "f") ends.emplace_back(event["id"].Text(), time);
    if (phase == "X" && event["name"].Text() == "wait") ++waits;
    if (phase != "C") continue;
    auto& [since, rate] = counters[event["pid"].Text() + event["name"].Text()];
    bytes += (time - since) * rate * 1e3;
    since = time;
    rate = Must(event["args"]["GB/s"].Real());
  }
  EXPECT_EQ(ends.size(), waits);
  EXPECT_EQ(counters.size(), 16U);  // HCCS and RoCE on each rank
  for (const auto& [id, time] : ends) EXPECT_LE(starts.at(id), time);
  EXPECT_NEAR(bytes / Must(run.root["transferred_bytes"].Real()), 1, 1e-3);
}

}  // namespace
}  // namespace hcclsim
