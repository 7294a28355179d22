#include "simulator/output/run_output.h"

#include "hccl/text/json.h"
#include "hccl/text/numbers.h"
#include "simulator/check/finding_text.h"
#include "simulator/output/explanation.h"
#include "simulator/output/real_job_output.h"
#include "simulator/report/page.h"

namespace hcclsim::output {
namespace {

std::string Counted(uint64_t count, std::string_view one, std::string_view many = "") {
  return count == 1     ? fmt::format("1 {}", one)
         : many.empty() ? fmt::format("{} {}s", count, one)
                        : fmt::format("{} {}", count, many);
}

std::string JobText(const job::Job& job, Rank ranks) {
  std::string what = job.file.empty() ? "" : Quoted(job.file) + ": ";
  if (job.collective != nullptr) {
    what += fmt::format("{} of {} {}, ", LowerNameOf(job.collective->op),
                        BytesText(DataSizeOf(*job.collective, ranks)),
                        LowerNameOf(job.collective->dtype));
  }
  if (job.repeat > 1) what += fmt::format("{} times, ", job.repeat);
  return fmt::format("{}{} on {}, {}", what, Counted(ranks, "rank"), NameOf(job.cluster.chip()),
                     Counted(job.cluster.ServerOf(ranks - 1) + 1, "server"));
}

std::string TasksText(const TaskCounts& counts) {
  std::string kinds;
  for (size_t type = 0; type < counts.by_type.size(); ++type) {
    const uint64_t count = counts.by_type[type];
    if (count > 0) {
      kinds += fmt::format("{} {} {}", kinds.empty() ? ":" : ",", count,
                           KindName(static_cast<Kind>(type)));
    }
  }
  return fmt::format("{}{}", counts.tasks, kinds);
}

}  // namespace

void PrintCheck(const job::CheckResult& result, Output& out) {
  out.Write(FindingsText(result.findings, result.file));
  if (result.data && result.data->findings.empty()) {
    out.Print("real bytes: {} agree with the reference in each of {} interleavings\n",
              BytesText(result.data->bytes_compared), result.data->interleavings);
  }
  out.Print("{} ({} ranks, {} tasks{})\n", VerdictText(result.findings), result.ranks, result.tasks,
            result.result_checked ? "" : "; no result is claimed, so none is checked");
}

void PrintCheckJson(const job::CheckResult& result, Output& out) {
  out.Print(R"({{{},"ranks":{},"tasks":{},"result_checked":{})",
            FindingsJsonMembers(result.findings), result.ranks, result.tasks,
            result.result_checked);
  if (result.data) {
    out.Print(R"(,"data":{{"interleavings":{},"bytes_compared":{},"agrees":{}}})",
              result.data->interleavings, result.data->bytes_compared,
              result.data->findings.empty());
  }
  out.Write("}\n");
}

void PrintRun(const job::RunResult& result, Output& out) {
  const auto line = [&](std::string_view label, std::string_view text) {
    out.Print("{:<13}{}\n", label, text);
  };
  const job::Job& job = result.job;
  line("job", JobText(job, result.ranks));
  if (!job.reason.empty()) line("algorithm", fmt::format("{} ({})", job.algorithm, job.reason));
  if (!job.hccl_algorithm.empty()) line("in HCCL", job.hccl_algorithm);
  const Timing& timing = result.timing;
  line("time", timing.finished() ? fmt::format("{:.3f} us", ToMicroseconds(timing.time))
                                 : "never finishes");
  if (const auto& range = result.time_range) {
    line("range", fmt::format("{:.1f} to {:.1f} us for four of five measurements", range->low_us,
                              range->high_us));
  }
  if (const auto& bandwidth = result.bandwidth) {
    line("bandwidth", fmt::format("{:.2f} GB/s algorithm, {:.2f} GB/s bus", bandwidth->algorithm,
                                  bandwidth->bus));
  }
  if (const auto& exposure = result.exposure) {
    line("compute", fmt::format("{:.3f} us", exposure->compute_us));
    line("exposed", fmt::format("{:.3f} us of calls that no compute hides", exposure->exposed_us));
  }
  line("tasks", TasksText(result.counts));
  line("transfers", fmt::format("{}, {} in all", result.counts.transfers,
                                BytesText(result.counts.transferred_bytes)));
  const job::RankNeeds& needs = result.needs;
  line("a rank needs", fmt::format("{}, {}, {}", Counted(needs.streams, "stream"),
                                   Counted(needs.notifies, "notify", "notifies"),
                                   Counted(needs.queues, "send queue")));
  if (!timing.loads.empty() && timing.time > 0) {
    const LinkLoad& link = timing.loads.front().busiest;
    line("busiest link", fmt::format("{}: {}, {:.0f}% of its capacity", link.name,
                                     BytesText(static_cast<uint64_t>(link.bytes)),
                                     100 * link.busy_us() / ToMicroseconds(timing.time)));
  }
  if (!result.note.empty() && timing.finished()) line("note", result.note);
  for (const std::string& assumption : job.assumptions) line("assumed", assumption);
  if (result.checked) line("check", VerdictText(result.findings));
  if (!result.findings.empty()) out.Print("\n{}", FindingsText(result.findings, job.file));
  if (result.exposure && !result.exposure->calls.empty()) PrintExposure(*result.exposure, out);
  if (result.explanation) PrintExplanation(*result.explanation, timing, out);
}

void PrintRunJson(const job::RunResult& result, Output& out) {
  const job::Job& job = result.job;
  out.Print(
      R"({{"ranks":{},"algorithm":{},"tasks":{},"transfers":{},"transferred_bytes":{},"streams_per_rank":{},"notifies_per_rank":{})",
      result.ranks, JsonString(job.algorithm), result.counts.tasks, result.counts.transfers,
      result.counts.transferred_bytes, result.needs.streams, result.needs.notifies);
  if (!job.reason.empty()) out.Print(R"(,"reason":{})", JsonString(job.reason));
  if (!job.hccl_algorithm.empty())
    out.Print(R"(,"hccl_algorithm":{})", JsonString(job.hccl_algorithm));
  const Timing& timing = result.timing;
  if (timing.finished()) out.Print(R"(,"time_us":{})", ToMicroseconds(timing.time));
  if (const auto& range = result.time_range) {
    out.Print(R"(,"time_low_us":{},"time_high_us":{})", range->low_us, range->high_us);
  }
  if (const auto& bandwidth = result.bandwidth) {
    out.Print(R"(,"algorithm_bandwidth":{},"bus_bandwidth":{})", bandwidth->algorithm,
              bandwidth->bus);
  }
  if (!timing.loads.empty()) {
    out.Print(R"(,"busiest_link":{})", JsonString(timing.loads.front().busiest.name));
  }
  if (!result.note.empty()) out.Print(R"(,"note":{})", JsonString(result.note));
  if (result.checked || !result.findings.empty()) {
    out.Print(",{}", FindingsJsonMembers(result.findings));
  }
  if (!job.assumptions.empty()) {
    out.Print(R"(,"assumptions":{})", report::JsonList(job.assumptions, JsonString));
  }
  if (result.exposure) PrintExposureMember(*result.exposure, out);
  if (result.explanation) PrintExplanationMember(*result.explanation, timing, out);
  out.Write("}\n");
}

void PrintCallsJson(const job::RunResult& result, Output& out) {
  out.Write(report::JsonList(result.calls, [](const job::TimedCall& call) {
    return fmt::format(
        R"({{"rank":{},"stream":{},"comm":{},"op":{},"algorithm":{},"count":{},"bytes":{},"start_us":{},"end_us":{}}})",
        call.rank, call.stream, JsonString(call.comm),
        call.op ? JsonString(LowerNameOf(*call.op)) : "null", JsonString(call.algorithm),
        call.count, call.bytes, call.start_us, call.end_us);
  }));
}

void PrintTasksJson(const job::RunResult& result, Output& out) {
  out.Write(report::JsonList(result.tasks, [](const job::TimedTask& task) {
    return fmt::format(
        R"({{"rank":{},"stream":{},"task":"{}","name":{},"peer":{},"bytes":{},"start_us":{},"end_us":{}}})",
        task.rank, task.stream, KindName(task.kind), JsonString(task.name),
        task.peer ? std::to_string(*task.peer) : "null", task.bytes, task.start_us, task.end_us);
  }));
}

}  // namespace hcclsim::output
