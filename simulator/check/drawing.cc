#include "simulator/check/drawing.h"

#include <map>
#include <optional>
#include <set>

#include "simulator/check/call_drawing.h"

namespace hcclsim::check {
namespace {

// A DOT string, broken into left-aligned lines of about `width` letters.
std::string Label(std::string_view text, size_t width) {
  std::string label = "\"";
  size_t column = 0;
  for (const char letter : text) {
    if (letter == ' ' && column >= width) {
      label += "\\l";
      column = 0;
      continue;
    }
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter == '&' ? "&amp;" : std::string(1, letter);
    ++column;
  }
  return label + "\\l\"";
}

std::string Heading(const Finding* finding) {
  return fmt::format(
      "digraph finding {{\n  label={};\n  labelloc=t;\n  newrank=true;\n  node [shape=box, "
      "fontsize=10];\n",
      Label(finding != nullptr ? fmt::format("{}: {}", NameOf(finding->kind), finding->message)
                               : "no finding",
            100));
}

std::string DrawStream(StreamId id, const std::set<TaskNumber>& shown,
                       std::span<const Mention> marked, const History& history) {
  const Stream& stream = history.resources().streams[id];
  std::string dot = fmt::format("  subgraph cluster_{} {{\n    label=\"rank {} stream {}\";\n", id,
                                stream.rank, stream.number);
  std::optional<TaskNumber> previous;
  uint64_t previous_index = 0;
  bool skipped = false;
  for (const FedTask& task : history.TasksOf(id)) {
    if (!shown.contains(task.number)) {
      skipped = true;
      continue;
    }
    const auto mark = std::ranges::find(marked, task.number, &Mention::task);
    const TaskPlace place = history.PlaceOf(mark != marked.end() ? *mark : Mention{task.number});
    const std::string text =
        fmt::format("{}{}: {}", place.index,
                    place.line != 0 ? fmt::format(" (line {})", place.line) : "", place.text);
    dot += fmt::format(
        "    t{} [label={}{}];\n", task.number, Label(text, 36),
        mark != marked.end() ? ", color=red, penwidth=2, style=filled, fillcolor=mistyrose" : "");
    if (previous) {
      dot += fmt::format("    t{} -> t{} [weight=10{}];\n", *previous, task.number,
                         skipped || place.index > previous_index + 1 ? ", style=dotted" : "");
    }
    previous = task.number;
    previous_index = place.index;
    skipped = false;
  }
  return dot + "  }\n";
}

}  // namespace

std::string DrawAround(std::span<const Mention> tasks, const Finding* finding,
                       const History& history, const OrderGraph& graph) {
  std::set<TaskNumber> near;
  for (const Mention& mention : tasks) {
    const std::vector<FedTask> stream = history.TasksOf(history.Find(mention).stream);
    const ptrdiff_t place =
        std::ranges::find(stream, mention.task, &FedTask::number) - stream.begin();
    for (ptrdiff_t index = std::max<ptrdiff_t>(0, place - kNeighboursDrawn);
         index <= place + kNeighboursDrawn && index < std::ssize(stream); ++index) {
      near.insert(stream[static_cast<size_t>(index)].number);
    }
  }
  std::set<TaskNumber> shown = near;
  std::set<std::pair<TaskNumber, TaskNumber>> signals;
  for (Node node = 1; node < graph.size(); ++node) {
    if (graph.SignalOf(node) == kNoNode) continue;
    const TaskNumber from = graph.TaskOf(graph.SignalOf(node));
    const TaskNumber to = graph.TaskOf(node);
    if (from == to || !(near.contains(from) || near.contains(to))) continue;
    signals.emplace(from, to);
    shown.insert({from, to});
  }
  std::set<StreamId> streams;
  for (const TaskNumber task : shown) streams.insert(history.Find({task}).stream);

  std::string dot = Heading(finding);
  for (const StreamId stream : streams) dot += DrawStream(stream, shown, tasks, history);
  for (const auto& [from, to] : signals) {
    dot += fmt::format("  t{} -> t{} [color=blue];\n", from, to);
  }
  const bool cycle =
      finding != nullptr && finding->kind == FindingKind::kDeadlock && tasks.size() > 2;
  for (size_t index = 1; index < tasks.size() + (cycle ? 1 : 0); ++index) {
    dot += fmt::format("  t{} -> t{} [color=red, style=dashed, constraint=false{}];\n",
                       tasks[index - 1].task, tasks[index % tasks.size()].task,
                       cycle ? "" : ", dir=none");
  }
  return dot + "}\n";
}

}  // namespace hcclsim::check

namespace hcclsim {

std::string DrawCalls(std::span<const Finding> findings) {
  if (findings.empty()) return check::Heading(nullptr) + "}\n";
  const Finding& finding = findings[0];
  const std::vector<TaskPlace>& calls = finding.tasks;
  std::string dot = check::Heading(&finding);
  for (size_t index = 0; index < calls.size(); ++index) {
    const TaskPlace& call = calls[index];
    dot += fmt::format(
        "  subgraph cluster_{0} {{\n    label=\"rank {1} stream {2}\";\n    t{0} [label={3}, "
        "color=red, penwidth=2, style=filled, fillcolor=mistyrose];\n  }}\n",
        index, call.rank, call.stream,
        check::Label(call.line != 0 ? fmt::format("line {}: {}", call.line, call.text) : call.text,
                     36));
    // The message says which call waits for which.
    if (index > 0) {
      dot += fmt::format("  t{} -> t{} [color=red, style=dashed, constraint=false, dir=none];\n",
                         index - 1, index);
    }
  }
  return dot + "}\n";
}

}  // namespace hcclsim
