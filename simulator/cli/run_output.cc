#include "simulator/cli/run_output.h"

#include "hccl/text/json.h"
#include "hccl/text/numbers.h"
#include "simulator/check/finding_text.h"

namespace hcclsim::cli {
namespace {

// The most that any one rank needs.
struct Needs {
  uint32_t streams = 0;
  uint32_t notifies = 0;
  uint32_t queues = 0;
};

Needs NeedsOf(const Resources& resources) {
  std::vector<Needs> by_rank(resources.ranks);
  Needs most;
  for (const Stream& stream : resources.streams) {
    if (stream.role != StreamRole::kHost) {
      most.streams = std::max(most.streams, ++by_rank[stream.rank].streams);
    }
  }
  for (const Notify& notify : resources.notifies) {
    most.notifies = std::max(most.notifies, ++by_rank[notify.owner].notifies);
  }
  for (const Queue& queue : resources.queues) {
    most.queues = std::max(most.queues, ++by_rank[queue.rank].queues);
  }
  return most;
}

struct Bandwidth {
  double algorithm = 0;  // GB/s
  double bus = 0;
};

std::optional<Bandwidth> BandwidthOf(const Job& job, const Timing& timing) {
  if (job.collective == nullptr || timing.time == 0) return std::nullopt;
  const Rank ranks = job.schedule.resources.ranks;
  const double rate = static_cast<double>(DataSizeOf(*job.collective, ranks)) *
                      static_cast<double>(job.repeat) * 1e3 / static_cast<double>(timing.time);
  return Bandwidth{rate, rate * BusFactor(job.collective->op, ranks)};
}

// What the prediction rests on, when that is not a measurement; docs/accuracy.md has the rest.
std::string Caveat(const Job& job) {
  const Chip chip = job.cluster.chip();
  if (chip == Chip::kIdeal) return "";
  if (chip == Chip::k950 || chip == Chip::k300I) {
    return fmt::format("no measurement of the {} stands behind this time", NameOf(chip));
  }
  if (job.schedule.resources.ranks > 32) {
    return "no measurement of more than 32 ranks stands behind this time";
  }
  if (chip == Chip::k910A) {
    return "only single tasks were measured on the 910a, no whole collective";
  }
  const Rank last = job.schedule.resources.ranks - 1;
  const bool over_roce =
      (chip == Chip::kA2 ? job.cluster.ServerOf(last) : job.cluster.PodOf(last)) > 0;
  return over_roce ? "only single transfers were measured over RoCE, no whole collective" : "";
}

std::string Counted(uint64_t count, std::string_view one, std::string_view many = "") {
  return count == 1     ? fmt::format("1 {}", one)
         : many.empty() ? fmt::format("{} {}s", count, one)
                        : fmt::format("{} {}", count, many);
}

}  // namespace

void PrintRunText(const Job& job, const RunResult& result, Output& out) {
  const auto line = [&](std::string_view label, std::string_view text) {
    out.Print("{:<13}{}\n", label, text);
  };
  const Rank ranks = job.schedule.resources.ranks;
  std::string what = job.file.empty() ? "" : Quoted(job.file) + ": ";
  if (job.collective != nullptr) {
    what += fmt::format("{} of {} {}, ", LowerNameOf(job.collective->op),
                        BytesText(DataSizeOf(*job.collective, ranks)),
                        LowerNameOf(job.collective->dtype));
  }
  if (job.repeat > 1) what += fmt::format("{} times, ", job.repeat);
  line("job",
       fmt::format("{}{} on {}, {}", what, Counted(ranks, "rank"), NameOf(job.cluster.chip()),
                   Counted(job.cluster.ServerOf(ranks - 1) + 1, "server")));
  if (!job.reason.empty()) line("algorithm", fmt::format("{} ({})", job.algorithm, job.reason));
  const Timing& timing = result.timing;
  line("time", timing.finished() ? fmt::format("{:.3f} us", ToMicroseconds(timing.time))
                                 : "never finishes");
  if (const std::optional<Bandwidth> bandwidth = BandwidthOf(job, timing)) {
    line("bandwidth", fmt::format("{:.2f} GB/s algorithm, {:.2f} GB/s bus", bandwidth->algorithm,
                                  bandwidth->bus));
  }
  std::string kinds;
  for (size_t type = 0; type < result.counts.by_type.size(); ++type) {
    const uint64_t count = result.counts.by_type[type];
    if (count > 0) {
      kinds += fmt::format("{} {} {}", kinds.empty() ? ":" : ",", count,
                           KindName(static_cast<Kind>(type)));
    }
  }
  line("tasks", fmt::format("{}{}", result.counts.tasks, kinds));
  line("transfers", fmt::format("{}, {} in all", result.counts.transfers,
                                BytesText(result.counts.transferred_bytes)));
  const Needs needs = NeedsOf(job.schedule.resources);
  line("a rank needs", fmt::format("{}, {}, {}", Counted(needs.streams, "stream"),
                                   Counted(needs.notifies, "notify", "notifies"),
                                   Counted(needs.queues, "send queue")));
  if (!timing.loads.empty() && timing.time > 0) {
    const LinkLoad& link = timing.loads.front().busiest;
    line("busiest link", fmt::format("{}: {}, {:.0f}% of its capacity", link.name,
                                     BytesText(static_cast<uint64_t>(link.bytes)),
                                     100 * link.busy_us() / ToMicroseconds(timing.time)));
  }
  if (const std::string caveat = Caveat(job); !caveat.empty() && timing.finished()) {
    line("note", caveat);
  }
  if (result.checked) line("check", VerdictText(result.findings));
  if (!result.findings.empty()) out.Print("\n{}", FindingsText(result.findings, job.file));
}

void PrintRunMembers(const Job& job, const RunResult& result, Output& out) {
  const Needs needs = NeedsOf(job.schedule.resources);
  out.Print(
      R"("ranks":{},"algorithm":{},"tasks":{},"transfers":{},"transferred_bytes":{},"streams_per_rank":{},"notifies_per_rank":{})",
      job.schedule.resources.ranks, JsonString(job.algorithm), result.counts.tasks,
      result.counts.transfers, result.counts.transferred_bytes, needs.streams, needs.notifies);
  if (!job.reason.empty()) out.Print(R"(,"reason":{})", JsonString(job.reason));
  const Timing& timing = result.timing;
  if (timing.finished()) out.Print(R"(,"time_us":{})", ToMicroseconds(timing.time));
  if (const std::optional<Bandwidth> bandwidth = BandwidthOf(job, timing)) {
    out.Print(R"(,"algorithm_bandwidth":{},"bus_bandwidth":{})", bandwidth->algorithm,
              bandwidth->bus);
  }
  if (!timing.loads.empty()) {
    out.Print(R"(,"busiest_link":{})", JsonString(timing.loads.front().busiest.name));
  }
  if (const std::string caveat = Caveat(job); !caveat.empty()) {
    out.Print(R"(,"note":{})", JsonString(caveat));
  }
  if (result.checked || !result.findings.empty()) {
    out.Print(",{}", FindingsJsonMembers(result.findings));
  }
}

}  // namespace hcclsim::cli
