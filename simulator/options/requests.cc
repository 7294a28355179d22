// The flags that describe a job.
#include "simulator/options/requests.h"

#include "hccl/text/numbers.h"
#include "hccl/text/reduction.h"
#include "simulator/profile/profile.h"

namespace hcclsim::options {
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

absl::Status ReadExpansionMode(std::string_view text, job::BuildRequest& request) {
  static constexpr auto kModes =
      std::to_array<std::string_view>({"host", "aicpu", "aiv", "aiv_only", "ccu_sched", "ccu_ms"});
  if (SameName(text, "auto")) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(text, kModes));
  request.aiv_only = kModes[index] == "aiv_only";
  HCCLSIM_ASSIGN_OR_RETURN(request.expansion_mode,
                           ParseEnum<ExpansionMode>(request.aiv_only ? "aiv" : text));
  return absl::OkStatus();
}

}  // namespace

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

absl::StatusOr<job::ClusterRequest> ReadClusterRequest(const Arguments& arguments) {
  if (arguments.Has("spec") && arguments.Has("--cluster")) {
    return Invalid("give the cluster once: as SPEC or with --cluster");
  }
  job::ClusterRequest request;
  arguments.Copy("spec", request.spec);
  arguments.Copy("--cluster", request.spec);
  arguments.Copy("--topology", request.topology);
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--chip", request.chip, ParseEnum<Chip>));
  for (const std::string flag : {"--slow-link", "--dead-link"}) {
    for (const std::string& text : arguments.All(flag)) {
      HCCLSIM_ASSIGN_OR_RETURN(request.link_faults.emplace_back(),
                               At(flag, ParseLinkFault(text, flag == "--dead-link")));
    }
  }
  for (const std::string& text : arguments.All("--late-rank")) {
    HCCLSIM_ASSIGN_OR_RETURN(request.late_ranks.emplace_back(),
                             At("--late-rank", ParseLateRank(text)));
  }
  return request;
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

absl::StatusOr<job::OperatorRequest> ReadOperatorRequest(const Arguments& arguments) {
  job::OperatorRequest request{.in_place = arguments.Has("--in-place"),
                               .zero_copy = arguments.Has("--zero-copy"),
                               .deterministic = arguments.Has("--deterministic")};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--op", request.op, ParseOperator));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--dtype", request.dtype, ParseEnum<DataType>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--reduce", request.reduce, ParseReduction));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--root", request.root, ParseRank));
  return request;
}

std::vector<Flag> SizeFlags() {
  return {{"--count", "N", "Elements, as the HCCL call counts them"},
          {"--size", "BYTES", "hccl_test's data_size, such as 64M"},
          {"--counts", "FILE", "CSV of element counts: one row, or a matrix with row = sender"}};
}

absl::StatusOr<job::SizeRequest> ReadSizeRequest(const Arguments& arguments) {
  job::SizeRequest request;
  HCCLSIM_RETURN_IF_ERROR(arguments.Read(
      "--count", request.count, [](std::string_view text) { return ParseUnsigned(text); }));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--size", request.bytes, ParseBytes));
  if (arguments.Has("--counts")) request.counts_file = job::File{arguments.Text("--counts")};
  return request;
}

std::vector<Flag> BuildFlags() {
  return {
      {"--algo", "NAME",
       "auto (default), best, synth, a name from `hcclsim algorithms`, one for each level as in "
       "mesh+nhr, or an HCCL_ALGO string"},
      {"--buffsize", "MB", "HCCL_BUFFSIZE; default 200"},
      {"--expansion-mode", "MODE",
       "host, aicpu, aiv (up to its size limits), aiv_only, ccu_sched or ccu_ms; by default, as "
       "HCCL picks"},
      {"--split-ratio", "SHARE", "The mesh-first share of the parallel algorithm; default 0.5"},
      {"--wqe-mode", "MODE", "How a UB queue is rung: db_send (default), dwqe or write_value"}};
}

absl::StatusOr<job::BuildRequest> ReadBuildRequest(const Arguments& arguments) {
  job::BuildRequest request;
  arguments.Copy("--algo", request.algo);
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--buffsize", request.buffsize, ParseBuffsize));
  if (arguments.Has("--expansion-mode")) {
    HCCLSIM_RETURN_IF_ERROR(
        At("--expansion-mode", ReadExpansionMode(arguments.Text("--expansion-mode"), request)));
  }
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--split-ratio", request.split_ratio, ParseReal));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--wqe-mode", request.wqe_mode, ParseEnum<WqeMode>));
  return request;
}

std::vector<Flag> JobFlags() {
  return Joined({{{"file", "FILE",
                   "A schedule, workload, MSCCL XML or checker dump (- is standard input); or the "
                   "folder of a job's logs, dumps or profile, or of an ns-3-UB case"}},
                 OperatorFlags(),
                 SizeFlags(),
                 BuildFlags(),
                 {{"--repeat", "N", "Calls back to back; default 1"},
                  {"--dump", "NUMBER",
                   "Which dump of a log that holds several, by number or by the name of its test"}},
                 ClusterFlags()});
}

Flag TimingFlag() {
  return {"--timing", "MODE", "What the time covers: device (default), host-loop or single-call"};
}

absl::StatusOr<job::JobRequest> ReadJobRequest(const Arguments& arguments) {
  job::JobRequest request;
  if (arguments.Has("file")) request.file = job::File{arguments.Text("file")};
  arguments.Copy("--dump", request.dump);
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--timing", request.timing, ParseEnum<TimingMode>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--repeat", request.repeat, [](std::string_view text) {
    return ParseUnsigned(text, 1, job::kMostRepeats);
  }));
  HCCLSIM_ASSIGN_OR_RETURN(request.cluster, ReadClusterRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.build, ReadBuildRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.collective, ReadOperatorRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.size, ReadSizeRequest(arguments));
  return request;
}

std::vector<Flag> ProfileFlags() {
  return {{"--profile", "DIR", "Write a folder for each rank, as Ascend's profiler does"},
          {"--profile-ranks", "LIST", "The ranks for --profile and --summary, as in 0,8-15"},
          {"--summary", "NAME",
           "Print only this msprof summary, such as op_summary; of rank 0 unless other ranks are "
           "profiled"},
          {"--trace", "FILE", "Write all ranks as one Perfetto trace"},
          {"--force", "", "Replace an existing profile or trace"}};
}

absl::StatusOr<job::RunRequest> ReadRunRequest(const Arguments& arguments, Rank ranks) {
  if (arguments.Has("--summary") && arguments.Has("--json")) {
    return Invalid("--summary prints CSV; leave out --json");
  }
  job::RunRequest request{.check = !arguments.Has("--no-check"),
                          .explain = arguments.Has("--explain"),
                          .profile = {.force = arguments.Has("--force")},
                          .keep_schedule = arguments.Has("--report"),
                          .exposure = arguments.Has("--calls")};
  arguments.Copy("--profile", request.profile.folder);
  arguments.Copy("--trace", request.profile.trace);
  arguments.Copy("--summary", request.profile.summary);
  HCCLSIM_RETURN_IF_ERROR(
      arguments.Read("--profile-ranks", request.profile.ranks,
                     [&](std::string_view text) { return profile::ParseRanks(text, ranks); }));
  return request;
}

}  // namespace hcclsim::options
