#include "simulator/output/explanation.h"

#include "hccl/text/json.h"
#include "hccl/text/numbers.h"

namespace hcclsim::output {

void PrintExplanation(const job::Explanation& explanation, const Timing& timing, Output& out) {
  const CriticalPath& path = explanation.critical_path;
  const std::optional<Bound>& bound = explanation.bound;
  const double total_us = ToMicroseconds(timing.time);
  const auto percent = [&](double time_us) { return total_us > 0 ? 100 * time_us / total_us : 0; };
  out.Print("\nCritical path: {} tasks and steps on {} ranks, {} of them transfers\n",
            path.spans.size(), path.ranks.size(), path.transfers);
  for (size_t expense = 0; expense < path.expenses.size(); ++expense) {
    const double time_us = ToMicroseconds(path.expenses[expense]);
    if (static_cast<Expense>(expense) >= Expense::kCompute && time_us == 0) continue;
    out.Print("  {:<12}{:>14.3f} us{:>7.1f}%\n", NameOf(static_cast<Expense>(expense)), time_us,
              percent(time_us));
  }
  out.Print("  {:<12}{:>14.3f} us\n", "total", total_us);
  if (explanation.aligned_size) {
    out.Print(
        "\nUnaligned addresses take {:.0f}% of the time. The nearest size that avoids them is "
        "--size {}\n",
        percent(ToMicroseconds(path.expenses[static_cast<size_t>(Expense::kAlignment)])),
        *explanation.aligned_size);
  }
  if (!timing.loads.empty()) {
    out.Print("\nLinks\n  {:<12}{:>11}{:>8}{:>7}  {}\n", "class", "bytes", "links", "load",
              "busiest, whose load that is");
  }
  for (const LinkKindLoad& load : timing.loads) {
    out.Print("  {:<12}{:>11}{:>8}{:>6.0f}%  {}{}\n", NameOf(load.busiest.kind),
              BytesText(load.bytes), load.links, percent(load.busiest.busy_us()), load.busiest.name,
              &load == timing.loads.data() ? "  <- bottleneck" : "");
  }
  if (bound && !bound->cut.empty()) {
    out.Print(
        "\nLower bound: {:.3f} us ({:.3f} for the bytes, {:.3f} of latency); the schedule reaches "
        "{:.0f}% of that speed\nThe tightest cut is a {}: {}\n",
        bound->total_us(), bound->bandwidth_us, bound->latency_us, percent(bound->total_us()),
        bound->cut, bound->place);
  }
}

void PrintExplanationMember(const job::Explanation& explanation, const Timing& timing,
                            Output& out) {
  const CriticalPath& path = explanation.critical_path;
  const std::optional<Bound>& bound = explanation.bound;
  out.Write(R"(,"explain":{"critical_path_us":{)");
  for (size_t expense = 0; expense < path.expenses.size(); ++expense) {
    out.Print(R"({}"{}":{})", expense == 0 ? "" : ",", NameOf(static_cast<Expense>(expense)),
              ToMicroseconds(path.expenses[expense]));
  }
  out.Write(R"(},"links":[)");
  for (const LinkKindLoad& load : timing.loads) {
    out.Print(R"({}{{"class":"{}","bytes":{},"links":{},"busiest":{},"load":{}}})",
              &load == timing.loads.data() ? "" : ",", NameOf(load.busiest.kind), load.bytes,
              load.links, JsonString(load.busiest.name),
              timing.time > 0 ? load.busiest.busy_us() / ToMicroseconds(timing.time) : 0);
  }
  out.Write("]");
  if (bound) {
    out.Print(R"(,"bound_us":{})", bound->total_us());
    if (!bound->cut.empty()) {
      out.Print(R"(,"bound_cut":{})", JsonString(fmt::format("{}: {}", bound->cut, bound->place)));
    }
  }
  if (explanation.aligned_size) out.Print(R"(,"aligned_size":{})", *explanation.aligned_size);
  out.Write("}");
}

}  // namespace hcclsim::output
