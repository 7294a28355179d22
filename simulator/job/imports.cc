#include "simulator/job/imports.h"

#include "hccl/formats/msccl.h"
#include "hccl/formats/task_dump.h"
#include "hccl/text/json_files.h"
#include "hccl/text/numbers.h"
#include "simulator/job/resolve.h"

namespace hcclsim::job::internal {
namespace {

Fields DumpField(const JobRequest& request) { return request.dump ? Fields{"dump"} : Fields{}; }

absl::StatusOr<Imported> ImportMsccl(const JobRequest& request, std::string_view text,
                                     const Context& context) {
  constexpr uint64_t kDefaultChunkElements = 1024;
  const std::string& name = request.file->name;
  HCCLSIM_RETURN_IF_ERROR(
      Refuse(context, {FieldsOf(request.build), FieldsOf(request.size), DumpField(request)},
             "MSCCL XML states its own algorithm", {"count", "size"}));
  HCCLSIM_ASSIGN_OR_RETURN(const MscclProgram program, At(name, ReadMsccl(text)));
  OperatorRequest asked = request.collective;
  if (asked.op && asked.op != program.op) {
    return Invalid("{} {} does not apply: {} states its own collective", FieldName(context, "op"),
                   Quoted(LowerNameOf(*asked.op)), name);
  }
  if (!program.op) {
    Warn(context, name + ": the result of this collective is not known, so all else is checked");
  }
  asked.op = program.op.value_or(OpType::kAllReduce);
  SizeRequest size = request.size;
  if (FieldsOf(size).empty()) size.count = program.ChunksInCount() * kDefaultChunkElements;
  HCCLSIM_ASSIGN_OR_RETURN(const Collective collective,
                           CollectiveOf(asked, size, program.ranks(), context));
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster,
                           ClusterForFile(request.cluster, program.ranks(), context));
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule,
                           At(name, ScheduleOfMsccl(program, collective, cluster)));
  return Imported{cluster, std::move(schedule)};
}

std::string DumpList(const std::vector<TaskDump>& dumps) {
  std::string list;
  for (size_t index = 0; index < dumps.size(); ++index) {
    const TaskDump& dump = dumps[index];
    std::string test = dump.test;
    std::ranges::replace_if(test, [](unsigned char letter) { return letter < ' '; }, '?');
    list += fmt::format("\n  {}: line {}, {} ranks, {} tasks{}{}", index + 1, dump.first_line,
                        dump.ranks, dump.tasks, test.empty() ? "" : ", ", test);
  }
  return list;
}

absl::StatusOr<size_t> ChooseDump(const JobRequest& request, const std::vector<TaskDump>& dumps,
                                  const Context& context) {
  if (!request.dump && dumps.size() == 1) return 0;
  const std::string choice = request.dump.value_or("");
  if (const absl::StatusOr<uint64_t> number = ParseUnsigned(choice, 1, dumps.size()); number.ok()) {
    return *number - 1;
  }
  if (!choice.empty() && std::ranges::count(dumps, choice, &TaskDump::test) == 1) {
    return std::ranges::find(dumps, choice, &TaskDump::test) - dumps.begin();
  }
  const std::string field = FieldName(context, "dump");
  return Invalid(
      "{0}{1} holds these dumps; pick one with {2} NUMBER or {2} TEST:{3}",
      request.dump ? fmt::format("{} {} names no single dump. ", field, Quoted(choice)) : "",
      request.file->name, field, DumpList(dumps));
}

absl::StatusOr<Imported> ImportDump(const JobRequest& request, const std::vector<TaskDump>& dumps,
                                    const Context& context) {
  const std::string& name = request.file->name;
  HCCLSIM_RETURN_IF_ERROR(
      Refuse(context, {FieldsOf(request.build)}, "a dump states its own tasks"));
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ChooseDump(request, dumps, context));
  const TaskDump& dump = dumps[index];
  HCCLSIM_RETURN_IF_ERROR(At(name, dump.damage));
  std::optional<Collective> claim;
  if (request.collective.op) {
    HCCLSIM_ASSIGN_OR_RETURN(claim,
                             CollectiveOf(request.collective, request.size, dump.ranks, context));
  } else {
    HCCLSIM_RETURN_IF_ERROR(Refuse(
        context, {FieldsOf(request.collective), FieldsOf(request.size)},
        fmt::format("a dump does not state its operator, so give {} too", FieldName(context, "op")),
        {"deterministic"}));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster,
                           ClusterForFile(request.cluster, dump.ranks, context));
  HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, At(name, ScheduleOfDump(dump, claim, cluster)));
  return Imported{cluster, std::move(schedule)};
}

// Names what a file is that was taken for a job, where that can be told.
absl::Status RefuseOtherFiles(std::string_view text, const Context& context) {
  JsonLines lines(text);
  if (!lines.Next()) return absl::OkStatus();
  const absl::StatusOr<Json> header = lines.Parse();
  if (header.ok() && SameName((*header)["format"].Text(), "hccl-schedule")) return absl::OkStatus();
  for (const char* sign : {"\"server_list\"", "\"group_list\"", "\"rank_list\"", "hccl-cluster"}) {
    if (text.find(sign) != std::string_view::npos) {
      return Invalid("this is a rank table or a cluster file, not a job; give it with {}",
                     FieldName(context, "cluster"));
    }
  }
  if (!header.ok()) return absl::OkStatus();
  return At(fmt::format("line {}", lines.number()),
            (*header)["format"].Refuse(R"("hccl-schedule" or "hccl-workload" on the first line)"));
}

}  // namespace

absl::StatusOr<std::optional<Imported>> ImportForeign(const JobRequest& request,
                                                      std::string_view text,
                                                      const Context& context) {
  const std::string& name = request.file->name;
  JsonLines lines(text);
  // A list is no schedule, but the reader of schedules says why.
  const bool json = !lines.Next() || lines.text().starts_with('{') ||
                    lines.text().starts_with("/*") || lines.text().starts_with("[{") ||
                    lines.text() == "[";
  if (!json || lines.text().find("\"format\"") == std::string_view::npos) {
    if (const std::vector<TaskDump> dumps = FindTaskDumps(text); !dumps.empty()) {
      return ImportDump(request, dumps, context);
    }
  }
  if (lines.text().starts_with('<')) return ImportMsccl(request, text, context);
  HCCLSIM_RETURN_IF_ERROR(At(name, RefuseOtherFiles(text, context)));
  if (!json) {
    return Invalid(
        "{}: line {}: this is not a schedule, a workload, MSCCL XML, or a log with a checker dump",
        name, lines.number());
  }
  HCCLSIM_RETURN_IF_ERROR(Refuse(context, {DumpField(request)}, "this file is not a log"));
  return std::nullopt;
}

}  // namespace hcclsim::job::internal
