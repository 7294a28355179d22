// Runs a custom operator through the driver, whose plan this writes.
#include <cstdlib>
#include <map>

#include "simulator/runtime/run.h"
#include "simulator/runtime/server/debug_info.h"

namespace hcclsim::runtime {
namespace {

// The values of HcclCMDType.
int CommandCode(OpType op) {
  using enum OpType;
  const std::map<OpType, int> codes = {
      {kBroadcast, 1},   {kAllReduce, 2},      {kReduce, 3},        {kSend, 4},
      {kRecv, 5},        {kAllGather, 6},      {kReduceScatter, 7}, {kAllToAllV, 8},
      {kAllToAllVC, 9},  {kAllToAll, 10},      {kScatter, 12},      {kBatchSendRecv, 13},
      {kAllGatherV, 16}, {kReduceScatterV, 17}};
  return codes.at(op);
}

std::string PlanText(const Collective& collective, const Cluster& cluster, uint64_t repeat) {
  const Rank ranks = cluster.ranks();
  std::string plan = fmt::format(
      "{} {} {} {} {} {} {} {}\n", CommandCode(collective.op), static_cast<int>(collective.dtype),
      static_cast<int>(collective.reduce), collective.root,
      HasMatrix(collective.op) ? 0 : collective.count, SizeOf(collective.dtype), repeat, ranks);
  std::map<uint32_t, int> devices;  // taken so far, by server
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Aliasing aliasing =
        Aliased(collective) ? AliasingOf(collective, ranks, rank) : Aliasing();
    plan += fmt::format("{} {} {} {:d} {} {}\n",
                        devices[cluster.chip() == Chip::kIdeal ? 0 : cluster.ServerOf(rank)]++,
                        InputBytes(collective, ranks, rank), OutputBytes(collective, ranks, rank),
                        Aliased(collective), aliasing.input_offset, aliasing.output_offset);
  }
  for (const uint64_t count :
       HasMatrix(collective.op) ? DenseCounts(collective, ranks) : collective.counts)
    plan += fmt::format("{}\n", count);
  return plan;
}

}  // namespace

absl::StatusOr<ProgramRun> RunOperator(const CustomOperator& custom, const Collective& collective,
                                       RunOptions options) {
  constexpr Rank kMostRanks = 512;
  constexpr int kCannotLoad = 2;
  constexpr int kDeclined = 3;
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, options.cluster.ranks()));
  if (options.cluster.ranks() > kMostRanks) {
    return Invalid(
        "the driver starts a process for each rank, and at most {}; use a smaller cluster",
        kMostRanks);
  }
  const bool pair = collective.op == OpType::kSend || collective.op == OpType::kRecv;
  if (pair != (custom.entry.find(',') != std::string::npos)) {
    return Invalid(
        "the entry is {}; use SEND_SYMBOL,RECV_SYMBOL for send and recv, and one symbol for any "
        "other operator",
        Quoted(custom.entry));
  }
  options.input = PlanText(collective, options.cluster, custom.repeat);
  options.launch = 0;
  const std::string library =
      custom.library.find('/') == std::string::npos ? "./" + custom.library : custom.library;
  options.watch_calls = false;
  for (const std::string& needed : NeededLibraries(library)) {
    if (needed.starts_with("libasan.so")) options.sanitizer = needed;
  }
  if (options.data != DataMode::kNone) options.data = DataMode::kMove;
  const std::vector<std::string> command = {options.toolkit + "/bin/driver", library, custom.entry};
  HCCLSIM_ASSIGN_OR_RETURN(ProgramRun run, RunProgram(command, options));
  if (run.exit_status == kCannotLoad && run.ranks == 0) {
    return Invalid("cannot load {} from {}; it must be an extern \"C\" function",
                   Quoted(custom.entry), Quoted(custom.library));
  }
  if (run.exit_status == kDeclined) {
    run.declined = true;
    run.failure = "the operator refuses this call on every rank";
  }
  // The driver's own status adds nothing to the cause.
  if (const size_t status = run.failure.rfind("; the program exited");
      status != std::string::npos) {
    run.failure.resize(status);
  } else if (run.failure.starts_with("the program exited")) {
    run.failure = HasError(run.findings) ? "" : "the operator failed";
  }
  // Few operators need test data, and which do shows only after their tasks have begun to run.
  if (run.unproved_calls > 0 && options.data == DataMode::kMove && run.failure.empty() &&
      !HasError(run.findings)) {
    options.data = DataMode::kGenerate;
    return RunProgram(command, options);
  }
  return run;
}

}  // namespace hcclsim::runtime
