#include "simulator/cli/job_imports.h"

#include "hccl/formats/msccl.h"
#include "hccl/formats/task_dump.h"
#include "hccl/text/json_files.h"
#include "hccl/text/numbers.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Imported> ImportMsccl(Arguments arguments, const std::string& path,
                                     std::string_view text, const ClusterForRanks& cluster_for) {
  constexpr uint64_t kDefaultChunkElements = 1024;
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, Joined({BuildFlags(), {{"--counts"}, DumpFlag()}}),
                                      "MSCCL XML states its own algorithm"));
  HCCLSIM_ASSIGN_OR_RETURN(const MscclProgram program, At(path, ReadMsccl(text)));
  if (arguments.Has("--op") &&
      (!program.op || !SameName(arguments.Text("--op"), NameOf(*program.op)))) {
    return Invalid("--op {} does not apply: {} states its own collective",
                   Quoted(arguments.Text("--op")), path);
  }
  if (!program.op) {
    Warn(fmt::format("{}: the result of this collective is not known, so all else is checked",
                     path));
  }
  arguments.Set("--op", {LowerNameOf(program.op.value_or(OpType::kAllReduce))});
  if (!arguments.Has("--count") && !arguments.Has("--size")) {
    arguments.Set("--count", {std::to_string(program.ChunksInCount() * kDefaultChunkElements)});
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Collective collective, ReadCollective(arguments, program.ranks()));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, cluster_for(program.ranks()));
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule,
                           At(path, ScheduleOfMsccl(program, collective, cluster)));
  return Imported{cluster, std::move(schedule)};
}

absl::StatusOr<size_t> ChooseDump(const Arguments& arguments, const std::string& path,
                                  const std::vector<TaskDump>& dumps) {
  const std::string choice = arguments.Text("--dump");
  if (!arguments.Has("--dump") && dumps.size() == 1) return 0;
  if (const absl::StatusOr<uint64_t> number = ParseUnsigned(choice, 1, dumps.size()); number.ok()) {
    return *number - 1;
  }
  if (!choice.empty() && std::ranges::count(dumps, choice, &TaskDump::test) == 1) {
    return std::ranges::find(dumps, choice, &TaskDump::test) - dumps.begin();
  }
  std::string list;
  for (size_t index = 0; index < dumps.size(); ++index) {
    const TaskDump& dump = dumps[index];
    std::string test = dump.test;
    std::ranges::replace_if(test, [](unsigned char letter) { return letter < ' '; }, '?');
    list += fmt::format("\n  {}: line {}, {} ranks, {} tasks{}{}", index + 1, dump.first_line,
                        dump.ranks, dump.tasks, test.empty() ? "" : ", ", test);
  }
  return Invalid("{}{} holds these dumps; pick one with --dump NUMBER or --dump TEST:{}",
                 arguments.Has("--dump")
                     ? fmt::format("--dump {} names no single dump. ", Quoted(choice))
                     : "",
                 path, list);
}

absl::StatusOr<Imported> ImportDump(const Arguments& arguments, const std::string& path,
                                    const std::vector<TaskDump>& dumps,
                                    const ClusterForRanks& cluster_for) {
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, BuildFlags(), "a dump states its own tasks"));
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ChooseDump(arguments, path, dumps));
  const TaskDump& dump = dumps[index];
  HCCLSIM_RETURN_IF_ERROR(At(path, dump.damage));
  std::optional<Collective> claim;
  if (arguments.Has("--op")) {
    HCCLSIM_ASSIGN_OR_RETURN(claim, ReadCollective(arguments, dump.ranks));
  } else {
    std::vector<Flag> of_operator = Joined({OperatorFlags(), SizeFlags()});
    std::erase_if(of_operator, [](const Flag& flag) { return flag.name == "--deterministic"; });
    HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, of_operator,
                                        "a dump does not state its operator, so give --op too"));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, cluster_for(dump.ranks));
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(path, ScheduleOfDump(dump, claim, cluster)));
  return Imported{cluster, std::move(schedule)};
}

// Names what a file is that was taken for a job, where that can be told.
absl::Status RefuseOtherFiles(std::string_view text) {
  JsonLines lines(text);
  if (!lines.Next()) return absl::OkStatus();
  const absl::StatusOr<Json> header = lines.Parse();
  if (header.ok() && SameName((*header)["format"].Text(), "hccl-schedule")) return absl::OkStatus();
  for (const char* sign : {"\"server_list\"", "\"group_list\"", "\"rank_list\"", "hccl-cluster"}) {
    if (text.find(sign) != std::string_view::npos) {
      return Invalid("this is a rank table or a cluster file, not a job; give it with --cluster");
    }
  }
  if (!header.ok()) return absl::OkStatus();
  return At(fmt::format("line {}", lines.number()),
            (*header)["format"].Refuse(R"("hccl-schedule" or "hccl-workload" on the first line)"));
}

}  // namespace

Flag DumpFlag() {
  return {"--dump", "NUMBER",
          "Which dump of a log that holds several, by number or by the name of its test"};
}

absl::StatusOr<std::optional<Imported>> ImportJob(const Arguments& arguments,
                                                  const std::string& path, std::string_view text,
                                                  const ClusterForRanks& cluster_for) {
  JsonLines lines(text);
  // A list is no schedule, but the reader of schedules says why.
  const bool json = !lines.Next() || lines.text().starts_with('{') ||
                    lines.text().starts_with("/*") || lines.text().starts_with("[{") ||
                    lines.text() == "[";
  if (!json || lines.text().find("\"format\"") == std::string_view::npos) {
    if (const std::vector<TaskDump> dumps = FindTaskDumps(text); !dumps.empty()) {
      return ImportDump(arguments, path, dumps, cluster_for);
    }
  }
  if (lines.text().starts_with('<')) return ImportMsccl(arguments, path, text, cluster_for);
  HCCLSIM_RETURN_IF_ERROR(At(path, RefuseOtherFiles(text)));
  if (!json) {
    return Invalid(
        "{}: line {}: this is not a schedule, a workload, MSCCL XML, or a log with a checker dump",
        path, lines.number());
  }
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments, {DumpFlag()}, "this file is not a log"));
  return std::nullopt;
}

}  // namespace hcclsim::cli
