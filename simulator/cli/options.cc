#include "simulator/cli/options.h"

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/sizes.h"
#include "hccl/text/csv.h"
#include "hccl/text/numbers.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Rank> ParseRank(std::string_view text) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rank, ParseUnsigned(text, 0, kMaxRanks - 1));
  return static_cast<Rank>(rank);
}

absl::StatusOr<LinkFault> ParseLinkFault(std::string_view text, bool dead) {
  const std::vector<std::string_view> parts = Split(text, ":");
  const std::vector<std::string_view> ends = Split(parts[0], "-");
  if (ends.size() != 2 || parts.size() != (dead ? 1 : 2)) {
    return Invalid("{} is not {}", Quoted(text),
                   dead ? "A-B, as in 0-1" : "A-B:FACTOR, as in 0-1:0.5");
  }
  LinkFault fault;
  HCCLSIM_ASSIGN_OR_RETURN(fault.a, ParseRank(ends[0]));
  HCCLSIM_ASSIGN_OR_RETURN(fault.b, ParseRank(ends[1]));
  if (!dead) {
    HCCLSIM_ASSIGN_OR_RETURN(fault.factor, ParseReal(parts[1]));
  }
  return fault;
}

absl::StatusOr<LateRank> ParseLateRank(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ":");
  if (parts.size() != 2) return Invalid("{} is not RANK:TIME, as in 3:50us", Quoted(text));
  LateRank late;
  HCCLSIM_ASSIGN_OR_RETURN(late.rank, ParseRank(parts[0]));
  HCCLSIM_ASSIGN_OR_RETURN(late.delay_us, ParseMicroseconds(parts[1]));
  return late;
}

// HCCL_BUFFSIZE counts MB, so a bare number does too.
absl::StatusOr<uint64_t> ParseBuffsize(std::string_view text) {
  if (!ParseReal(text).ok()) return ParseBytes(text);
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t megabytes, ParseUnsigned(text, 1, 1 << 20));
  return megabytes << 20;
}

absl::StatusOr<Collective> WithCountsFile(Collective collective, Rank ranks,
                                          const std::string& path) {
  if (!HasMatrix(collective.op) && !HasBlockCounts(collective.op)) {
    return Invalid(
        "{} has one count; use --count or --size, or an uneven operator such as alltoallv",
        LowerNameOf(collective.op));
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  HCCLSIM_ASSIGN_OR_RETURN(collective.counts,
                           At(path, ReadCounts(text, HasMatrix(collective.op) ? ranks : 1, ranks)));
  return collective;
}

}  // namespace

std::vector<Flag> Joined(std::initializer_list<std::vector<Flag>> groups) {
  std::vector<Flag> flags;
  for (const std::vector<Flag>& group : groups) {
    flags.insert(flags.end(), group.begin(), group.end());
  }
  return flags;
}

Flag JsonFlag() { return {"--json", "", "Print one JSON value"}; }

std::vector<Flag> ClusterFlags() {
  return {
      {"--cluster", "SPEC",
       "A preset such as a2:2x8, a3:2x2x16, 950:8+4 or ideal:16; a cluster file; or a rank table"},
      {"--chip", "CHIP", "The chip of a rank table: 910a, a2, a3, 950 or 300i"},
      {"--topology", "FILE", "The topology file of a version 2.0 rank table"},
      {"--slow-link", "A-B:FACTOR",
       "What if the link from rank A to rank B ran at this share of its rate", true},
      {"--dead-link", "A-B", "What if it were down", true},
      {"--late-rank", "RANK:TIME", "What if this rank started late, as in 3:50us", true}};
}

absl::StatusOr<Cluster> WithFaults(const Arguments& arguments, Cluster cluster) {
  if (!arguments.Has("--slow-link") && !arguments.Has("--dead-link") &&
      !arguments.Has("--late-rank")) {
    return cluster;
  }
  ClusterDescription description = cluster.description();
  for (const std::string flag : {"--slow-link", "--dead-link"}) {
    for (const std::string& text : arguments.All(flag)) {
      HCCLSIM_ASSIGN_OR_RETURN(description.link_faults.emplace_back(),
                               At(flag, ParseLinkFault(text, flag == "--dead-link")));
    }
  }
  for (const std::string& text : arguments.All("--late-rank")) {
    HCCLSIM_ASSIGN_OR_RETURN(description.late_ranks.emplace_back(),
                             At("--late-rank", ParseLateRank(text)));
  }
  return Cluster::Create(std::move(description));
}

absl::StatusOr<Cluster> ReadCluster(const Arguments& arguments, const std::string& spec) {
  ClusterSource source;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--chip", source.chip, ParseEnum<Chip>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--topology", source.topology, ReadText));
  if (arguments.Has("--topology") && source.topology.empty()) {
    return Invalid("--topology: {} is empty", Quoted(arguments.Text("--topology")));
  }
  // A topology file by itself describes one server.
  const bool alone =
      arguments.Has("--topology") && !arguments.Has("--cluster") && !arguments.Has("spec");
  HCCLSIM_ASSIGN_OR_RETURN(
      Cluster cluster,
      alone ? At("--topology", hcclsim::ReadCluster(source.topology, {source.chip, ""}))
            : At("cluster", LoadCluster(spec, source)));
  return WithFaults(arguments, std::move(cluster));
}

std::vector<Flag> OperatorFlags() {
  return {{"--op", "OPERATOR",
           "allreduce, reducescatter[v], allgather[v], alltoall[v[c]], broadcast, reduce, scatter, "
           "send, recv or batchsendrecv"},
          {"--dtype", "TYPE", "fp32 (default), fp16, bf16, int8, int32, ..."},
          {"--reduce", "OP", "sum (default), prod, max or min"},
          {"--root", "RANK", "Default 0"},
          {"--in-place", "", "Input and output share memory"},
          {"--zero-copy", "", "Peers address the caller's buffers, without staging"},
          {"--deterministic", "", "A fixed order of reduction"}};
}

absl::StatusOr<Collective> ReadOperator(const Arguments& arguments) {
  if (!arguments.Has("--op")) return Invalid("give an operator, as in --op allreduce");
  Collective collective{.in_place = arguments.Has("--in-place"),
                        .zero_copy = arguments.Has("--zero-copy"),
                        .deterministic = arguments.Has("--deterministic")};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--op", collective.op, ParseOperator));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--dtype", collective.dtype, ParseEnum<DataType>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--reduce", collective.reduce, ParseEnum<ReduceOp>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--root", collective.root, ParseRank));
  return collective;
}

std::vector<Flag> SizeFlags() {
  return {{"--count", "N", "Elements, as the HCCL call counts them"},
          {"--size", "BYTES", "hccl_test's data_size, such as 64M"},
          {"--counts", "FILE", "CSV of element counts: one row, or a matrix with row = sender"}};
}

absl::StatusOr<Collective> ReadCollective(const Arguments& arguments, Rank ranks) {
  HCCLSIM_ASSIGN_OR_RETURN(Collective collective, ReadOperator(arguments));
  if (std::ranges::count_if(SizeFlags(),
                            [&](const Flag& flag) { return arguments.Has(flag.name); }) != 1) {
    return Invalid("give exactly one of --count, --size and --counts");
  }
  HCCLSIM_RETURN_IF_ERROR(arguments.Read(
      "--count", collective, [&](std::string_view text) -> absl::StatusOr<Collective> {
        HCCLSIM_ASSIGN_OR_RETURN(const uint64_t count, ParseUnsigned(text));
        return CompactWithCount(collective, ranks, count);
      }));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read(
      "--size", collective, [&](std::string_view text) -> absl::StatusOr<Collective> {
        HCCLSIM_ASSIGN_OR_RETURN(const uint64_t bytes, ParseBytes(text));
        return CompactWithDataSize(collective, ranks, bytes);
      }));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--counts", collective, [&](const std::string& path) {
    return WithCountsFile(collective, ranks, path);
  }));
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, ranks));
  return collective;
}

std::vector<Flag> BuildFlags() {
  return {{"--algo", "NAME",
           "auto (default), best, a name from `hcclsim algorithms`, one for each level as in "
           "mesh+nhr, or an HCCL_ALGO string"},
          {"--buffsize", "MB", "HCCL_BUFFSIZE; default 200"},
          {"--expansion-mode", "MODE", "host, aicpu or aiv; by default, as HCCL picks"},
          {"--split-ratio", "SHARE", "The mesh-first share of the parallel algorithm; default 0.5"},
          {"--wqe-mode", "MODE", "How a UB queue is rung: db_send (default), dwqe or write_value"}};
}

absl::StatusOr<BuildOptions> ReadBuildOptions(const Arguments& arguments) {
  BuildOptions options{.algorithm = arguments.Text("--algo", "auto")};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--buffsize", options.buffsize, ParseBuffsize));
  if (!SameName(arguments.Text("--expansion-mode"), "auto")) {
    HCCLSIM_RETURN_IF_ERROR(
        arguments.Read("--expansion-mode", options.mode, ParseEnum<ExpansionMode>));
  }
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--split-ratio", options.split_ratio, ParseReal));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--wqe-mode", options.wqe_mode, ParseEnum<WqeMode>));
  return options;
}

Flag TimingFlag() {
  return {"--timing", "MODE", "What the time covers: device (default), host-loop or single-call"};
}

absl::StatusOr<TimingMode> ReadTiming(const Arguments& arguments) {
  return At("--timing", ParseEnum<TimingMode>(arguments.Text("--timing", "device")));
}

absl::Status WriteText(const std::string& path, std::string_view text) {
  return WriteFile(path, [&](Output& file) {
    file.Write(text);
    return absl::OkStatus();
  });
}

absl::Status RefuseFlags(const Arguments& arguments, const std::vector<Flag>& flags,
                         std::string_view why) {
  for (const Flag& flag : flags) {
    if (arguments.Has(flag.name)) return Invalid("{} does not apply: {}", flag.name, why);
  }
  return absl::OkStatus();
}

}  // namespace hcclsim::cli
