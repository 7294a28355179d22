#include "hccl/codegen/operator_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "hccl/codegen/entry_file.h"
#include "hccl/text/file.h"
#include "hccl/text/json.h"

namespace hcclsim::codegen {
namespace {

// What each rank acquires, for all programs together.
std::vector<RankProgram> NeedsOf(const Operator& op) {
  std::vector<RankProgram> needs(op.programs[0].ranks.size());
  for (const Program& program : op.programs) {
    for (size_t rank = 0; rank < needs.size(); ++rank) {
      const RankProgram& own = program.ranks[rank];
      needs[rank].threads = std::max(needs[rank].threads, own.threads);
      needs[rank].thread_notifies = std::max(needs[rank].thread_notifies, own.thread_notifies);
      for (const auto& [key, notifies] : own.channels) {
        needs[rank].channels[key] = std::max(needs[rank].channels[key], notifies);
      }
    }
  }
  return needs;
}

// By HcclDataType, a bit for each HcclReduceOp that all of the operator's reduces can do.
std::vector<std::string> TypeRows(const Operator& op) {
  const Chip chip = op.cluster.chip();
  std::set<Transport> transports;
  bool reduces_locally = false;
  for (const Program& program : op.programs) {
    for (Rank rank = 0; rank < program.ranks.size(); ++rank) {
      for (const auto& primitive : program.ranks[rank].primitives) {
        reduces_locally = reduces_locally || primitive.verb == Verb::kReduce;
        if (primitive.verb != Verb::kReadReduce && primitive.verb != Verb::kWriteReduce) continue;
        transports.insert(primitive.channel.link == Link::kRoce
                              ? Transport::kRdma
                              : op.cluster.TransportBetween(rank, primitive.channel.peer).value());
      }
    }
  }
  const auto works = [&](DataType type, ReduceOp reduce) {
    // Before the 950, HCOMM's local reduce takes what the A2's SDMA takes.
    const bool locally = !reduces_locally || chip == Chip::k950 || chip == Chip::kIdeal ||
                         CanReduceInline(Chip::kA2, Transport::kSdma, type, reduce);
    return locally && std::ranges::all_of(transports, [&](Transport transport) {
             return CanReduceInline(chip, transport, type, reduce);
           });
  };
  std::vector<std::string> rows;
  for (size_t index = 0; index < EnumNames<DataType>::kMembers.size(); ++index) {
    const auto type = static_cast<DataType>(index);
    uint32_t bits = 0;
    for (const ReduceOp reduce :
         {ReduceOp::kSum, ReduceOp::kProd, ReduceOp::kMax, ReduceOp::kMin}) {
      bits |= works(type, reduce) ? 1U << static_cast<unsigned>(reduce) : 0;
    }
    rows.push_back(
        fmt::format("    {{{}, 0b{:04b}}},  // {}\n", SizeOf(type), bits, LowerNameOf(type)));
  }
  return rows;
}

std::string PlanHeader(const Operator& op, const std::vector<RankProgram>& needs) {
  // The start of what aclrtGetSocName gives, by Chip.
  constexpr std::array kSocNames = {"",          "Ascend910", "Ascend910B", "Ascend910_93",
                                    "Ascend950", "Ascend310P"};
  const auto ranks = static_cast<Rank>(needs.size());
  std::vector<uint32_t> server_sizes(op.cluster.ServerOf(ranks - 1) + 1);
  size_t most_channels = 1;
  for (Rank rank = 0; rank < ranks; ++rank) {
    ++server_sizes[op.cluster.ServerOf(rank)];
    most_channels = std::max(most_channels, needs[rank].channels.size());
  }
  const bool has_pods = op.cluster.PodOf(0) != op.cluster.PodOf(ranks - 1);
  const EntryForm& form = *EntryFormOf(op.collective.op);
  return fmt::format(
      R"(// The cluster and the calls that this operator was made for.
#pragma once

#include "program.h"

namespace op {{

constexpr char kName[] = "{}";
constexpr char kChip[] = "{}";
constexpr uint32_t kRanks = {};
constexpr uint32_t kServerSizes[] = {{{}}};
constexpr uint32_t kLayers = {};
constexpr bool kRepeatsChannels = {};

constexpr Layout kLayout = Layout::{};
constexpr bool kScales = {};  // to any count
constexpr bool kWorksInPlace = {};

// By HcclDataType. `reductions` has a bit for each HcclReduceOp that the tasks can do.
constexpr struct {{
  uint32_t bytes;
  uint32_t reductions;
}} kTypes[] = {{
{}}};

constexpr uint32_t kMostThreads = {};
constexpr uint32_t kMostChannels = {};
constexpr uint32_t kProgramCount = {};
extern const Needs kNeeds[kRanks];
extern const Program kPrograms[kProgramCount];
extern const List<Task> kTasks[kProgramCount][kRanks];

}}  // namespace op
)",
      op.entry, kSocNames.at(static_cast<size_t>(op.cluster.chip())), ranks,
      fmt::join(server_sizes, ", "),
      has_pods                  ? 3
      : server_sizes.size() > 1 ? 2
                                : 1,
      op.cluster.chip() == Chip::k950, form.layout, op.scales,
      op.collective.op == OpType::kBroadcast || (op.scales && form.layout != "kExchange"),
      fmt::join(TypeRows(op), ""), std::ranges::max(needs, {}, &RankProgram::threads).threads,
      most_channels, op.programs.size());
}

std::string ResourcesFile(const Operator& op, const std::vector<RankProgram>& needs) {
  constexpr std::array kLinks = {"kNearest", "kSwitched", "kRoce"};
  Output out;
  out.Write(
      "// What each rank acquires, and the sizes of the plan.\n#include \"plan.h\"\n\n"
      "namespace op {\nnamespace {\n");
  for (size_t rank = 0; rank < needs.size(); ++rank) {
    if (needs[rank].channels.empty()) continue;
    out.Print("\nconstexpr Channel kChannelsOfRank{}[] = {{\n", rank);
    for (size_t index = 0; const auto& [key, notifies] : needs[rank].channels) {
      out.Print("    {{{}, Link::{}, {}, {}}},  // channel {}\n", key.peer,
                kLinks.at(static_cast<size_t>(key.link)), key.copy, notifies, index++);
    }
    out.Write("};\n");
  }
  out.Write("\n");
  for (const Program& program : op.programs) {
    out.Print("constexpr uint64_t kBlockCells{}[] = {{", program.root);
    for (size_t block = 0; block < program.block_bytes.size(); ++block) {
      out.Print("{}{},", block % 16 == 0 ? "\n    " : " ",
                program.block_bytes[block] / program.cell_bytes);
    }
    out.Write("\n};\n");
  }
  out.Write("\n}  // namespace\n\nconst Needs kNeeds[kRanks] = {\n");
  for (size_t rank = 0; rank < needs.size(); ++rank) {
    out.Print("    {{{}, {}, {}}},\n", needs[rank].threads, needs[rank].thread_notifies,
              needs[rank].channels.empty() ? "{}" : fmt::format("All(kChannelsOfRank{})", rank));
  }
  out.Write("};\n\nconst Program kPrograms[kProgramCount] = {\n");
  for (const Program& program : op.programs) {
    out.Print("    {{{0}, {1}, {2}, {3}, All(kBlockCells{0})}},\n", program.root,
              program.cell_bytes,
              std::gcd(program.cell_bytes, op.cluster.limits().reduce_alignment),
              program.ccl_bytes / program.cell_bytes);
  }
  out.Write("};\n\n}  // namespace op\n");
  return out.text();
}

std::string TaskText(const Primitive& task, uint64_t cell_bytes, const RankProgram& needs) {
  constexpr std::array kVerbs = {"Copy",   "Reduce",     "Write",          "WriteReduce",
                                 "Read",   "ReadReduce", "RecordOnThread", "WaitOnThread",
                                 "Record", "Wait",       "Drain"};
  const auto place = [&](Place at) {
    return at.space == Space::kCcl
               ? fmt::format("Ccl({})", at.offset / cell_bytes)
               : fmt::format("{}({}, {})", at.space == Space::kInput ? "Input" : "Output", at.block,
                             at.offset / cell_bytes);
  };
  const Verb verb = task.verb;
  const bool local =
      verb <= Verb::kReduce || verb == Verb::kRecordOnThread || verb == Verb::kWaitOnThread;
  std::vector<std::string> arguments;
  if (!local) {
    arguments.push_back(
        std::to_string(std::distance(needs.channels.begin(), needs.channels.find(task.channel))));
  }
  if (verb == Verb::kRecordOnThread) arguments.push_back(std::to_string(task.target));
  if (task.bytes > 0) {
    arguments.insert(arguments.end(),
                     {place(task.dst), place(task.src), std::to_string(task.bytes / cell_bytes)});
  } else if (verb != Verb::kDrain) {
    arguments.push_back(std::to_string(task.notify));
  }
  return fmt::format("    On({}).{}({}),{}\n", task.thread, kVerbs.at(static_cast<size_t>(verb)),
                     fmt::join(arguments, ", "),
                     local ? "" : fmt::format("  // rank {}", task.channel.peer));
}

std::string TasksFile(const Operator& op, const std::vector<RankProgram>& needs) {
  Output out;
  out.Write(
      "// The tasks of each rank, for one window of the data. program.h explains the words.\n"
      "#include \"plan.h\"\n\nnamespace op {\nnamespace {\n");
  std::string table;
  for (const Program& program : op.programs) {
    table += "    {\n";
    for (size_t rank = 0; rank < needs.size(); ++rank) {
      const std::string name = HasRoot(op.collective.op)
                                   ? fmt::format("kRoot{}Rank{}", program.root, rank)
                                   : fmt::format("kRank{}", rank);
      const std::vector<Primitive>& tasks = program.ranks[rank].primitives;
      table += tasks.empty() ? "        {},\n" : fmt::format("        All({}),\n", name);
      if (tasks.empty()) continue;
      out.Print("\nconstexpr Task {}[] = {{\n", name);
      for (const Primitive& task : tasks)
        out.Write(TaskText(task, program.cell_bytes, needs[rank]));
      out.Write("};\n");
    }
    table += "    },\n";
  }
  out.Print(
      "\n}}  // namespace\n\nconst List<Task> kTasks[kProgramCount][kRanks] = {{\n{}}};\n\n"
      "}}  // namespace op\n",
      table);
  return out.text();
}

std::string Readme(const Operator& op) {
  const auto ranks = op.programs[0].ranks.size();
  const bool one_root = HasRoot(op.collective.op) && op.programs.size() < ranks;
  return fmt::format(R"md(# {0}

A custom {1} for the AI CPU, for {2} ranks on chip `{3}`. hcclsim wrote it from:

    {4}

It has run on the simulator only, and never on an NPU.

It serves {5}{6}. It refuses any other call, and a communicator of another shape, with
`HCCL_E_NOT_SUPPORT` and the reason on standard error. At the planned size the simulator gives it {7:.1f} us.

```sh
make ASCEND_HOME_PATH="$(hcclsim flags --prefix)"
hcclsim exec --cluster CLUSTER --op {1} --thorough --entry {0} ./libop.so
```

Keep `libop_kernel.so` and `op_kernel.json` beside `libop.so`.

| File | Holds |
|---|---|
| `entry.cc` | The function `{0}` |
| `host.cc` | The checks of a call, its threads and channels, and the launch |
| `kernel.cc` | The loop over windows of the data |
| `tasks.cc` | The tasks of each rank |
| `resources.cc`, `plan.h` | Channels, sizes and the shape of the cluster |
)md",
                     op.entry, LowerNameOf(op.collective.op), ranks, NameOf(op.cluster.chip()),
                     JsonString(op.origin), op.scales ? "any count" : "the planned size",
                     one_root ? fmt::format(", with root {}", op.programs[0].root) : "",
                     op.planned_us);
}

}  // namespace

absl::Status CheckOperator(OpType op, std::string_view entry) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
  if (entry.empty() || entry.find_first_not_of(kLetters) != std::string_view::npos ||
      (entry[0] >= '0' && entry[0] <= '9')) {
    return Invalid("the entry is {}; use letters, digits and '_', and no digit first",
                   Quoted(entry));
  }
  if (EntryFormOf(op) != nullptr) return absl::OkStatus();
  return Invalid(
      "in {} a rank does not know the sizes of the others' blocks, so no tasks can be fixed "
      "for it; use alltoallvc",
      LowerNameOf(op));
}

std::vector<SourceFile> FilesOf(const Operator& op) {
  const std::vector<RankProgram> needs = NeedsOf(op);
  std::vector<SourceFile> files = FixedFiles();
  files.push_back({"entry.cc", EntryFile(*EntryFormOf(op.collective.op), op.entry)});
  files.push_back({"plan.h", PlanHeader(op, needs)});
  files.push_back({"resources.cc", ResourcesFile(op, needs)});
  files.push_back({"tasks.cc", TasksFile(op, needs)});
  files.push_back({"README.md", Readme(op)});
  return files;
}

}  // namespace hcclsim::codegen
