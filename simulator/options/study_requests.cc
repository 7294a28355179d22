// The flags of `sweep`, `tune`, `compare` and `calibrate`.
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "simulator/options/requests.h"
#include "simulator/options/step_request.h"

namespace hcclsim::options {
namespace {

absl::StatusOr<Shard> ParseShard(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, "/");
  if (parts.size() != 2) return Invalid("{} is not I/N, as in 2/8", Quoted(text));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t count, ParseUnsigned(parts[1], 1, 100'000));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t index, ParseUnsigned(parts[0], 1, count));
  return Shard{static_cast<uint32_t>(index), static_cast<uint32_t>(count)};
}

std::vector<job::File> FilesOf(const Arguments& arguments, const std::string& flag) {
  std::vector<job::File> files;
  for (const std::string& path : arguments.All(flag)) files.push_back({path});
  return files;
}

}  // namespace

absl::StatusOr<SizeRange> ReadSizeRange(const Arguments& arguments) {
  SizeRange range;
  if (arguments.Has("--size")) {
    HCCLSIM_RETURN_IF_ERROR(
        RefuseFlags(arguments, {{"--minbytes"}, {"--maxbytes"}}, "--size gives the one size"));
  }
  for (const std::string flag : {"--minbytes", "--size"}) {
    HCCLSIM_RETURN_IF_ERROR(arguments.Read(flag, range.first, ParseBytes));
  }
  for (const std::string flag : {"--maxbytes", "--size"}) {
    HCCLSIM_RETURN_IF_ERROR(arguments.Read(flag, range.last, ParseBytes));
  }
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--stepfactor", range.factor, ParseReal));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--stepbytes", range.step, ParseBytes));
  return range;
}

std::vector<Flag> SweepFlags(bool is_search) {
  std::vector<Flag> build = BuildFlags();
  build[0] = {"--algo", "A,B",
              is_search ? "Search only these; by default every algorithm and combination of levels"
                        : "Algorithms to run, or all; default auto"};
  return Joined(
      {OperatorFlags(),
       {{"-b,--minbytes", "BYTES", "The first size; default 64M"},
        {"-e,--maxbytes", "BYTES", "The last size; default 64M"},
        {"-f,--stepfactor", "FACTOR", "Multiply the size by this"},
        {"-i,--stepbytes", "BYTES", "Or add this; by default a tenth of the range"},
        {"--size", "BYTES", "One size only"},
        {"--shard", "I/N", "Do only share I of N, from 1; merge the JSON of all with --merge"},
        TimingFlag()},
       build,
       ClusterFlags()});
}

absl::StatusOr<job::SweepRequest> ReadSweepRequest(const Arguments& arguments) {
  if (arguments.Has("shards")) {
    return Invalid("{} is not a flag; files go with --merge", Quoted(arguments.Text("shards")));
  }
  job::SweepRequest request{.check = !arguments.Has("--no-check"),
                            .schedules = FilesOf(arguments, "--with")};
  HCCLSIM_ASSIGN_OR_RETURN(request.cluster, ReadClusterRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.collective, ReadOperatorRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.build, ReadBuildRequest(arguments));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--timing", request.timing, ParseEnum<TimingMode>));
  HCCLSIM_ASSIGN_OR_RETURN(request.sizes, ReadSizeRange(arguments));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--shard", request.shard, ParseShard));
  return request;
}

absl::StatusOr<std::vector<job::File>> ReadShards(const Arguments& arguments) {
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(
      arguments, Joined({SweepFlags(/*is_search=*/false), {{"--with"}, {"--no-check"}}}),
      "--merge takes all of that from the shards"));
  return FilesOf(arguments, "shards");
}

absl::StatusOr<job::JobRequest> ReadStepRequest(const Arguments& arguments) {
  if (arguments.All("shards").size() > 1)
    return Invalid("give one workload; shards go with --merge");
  HCCLSIM_RETURN_IF_ERROR(RefuseFlags(arguments,
                                      {{"--minbytes"},
                                       {"--maxbytes"},
                                       {"--stepfactor"},
                                       {"--stepbytes"},
                                       {"--shard"},
                                       {"--with"},
                                       {"--tuner-json"},
                                       {"--csv"}},
                                      "a workload is tuned as a whole"));
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, ReadJobRequest(arguments));
  request.file = job::File{arguments.Text("shards")};
  return request;
}

std::vector<Flag> CompareFlags() {
  return Joined(
      {{{"files", "FILE",
         "hccl_test logs, a measurement CSV, trace JSON, communication.json, a profiler's SQLite "
         "export, or a profile folder",
         true},
        {"--op", "OPERATOR", "The operator of a log; also picks one from a profile"},
        {"--dtype", "TYPE", "The data type of a log; default fp32"},
        {"--timing", "MODE",
         "What a log's times cover: host-loop (default), device (hccl_test -t 1) or single-call"}},
       BuildFlags(),
       ClusterFlags()});
}

absl::StatusOr<job::CompareRequest> ReadCompareRequest(const Arguments& arguments) {
  job::CompareRequest request{.files = arguments.All("files")};
  HCCLSIM_ASSIGN_OR_RETURN(request.cluster, ReadClusterRequest(arguments));
  HCCLSIM_ASSIGN_OR_RETURN(request.build, ReadBuildRequest(arguments));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--op", request.op, ParseOperator));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--dtype", request.dtype, ParseEnum<DataType>));
  HCCLSIM_RETURN_IF_ERROR(arguments.Read("--timing", request.timing, ParseEnum<TimingMode>));
  return request;
}

std::vector<Flag> FitFlags() {
  return {
      {"--fit", "A,B",
       "The figures to fit, such as hccs.rate, or site for the host's two overheads; by default "
       "all"},
      {"--leave-one-out", "", "Also predict each operator and rank count from a fit without it"}};
}

absl::StatusOr<job::CalibrateRequest> ReadCalibrateRequest(const Arguments& arguments) {
  job::CalibrateRequest request{.leave_one_out = arguments.Has("--leave-one-out")};
  HCCLSIM_ASSIGN_OR_RETURN(request.measured, ReadCompareRequest(arguments));
  for (const std::string& list : arguments.All("--fit")) {
    for (const std::string_view name : Split(list, ",")) request.fit.emplace_back(name);
  }
  return request;
}

}  // namespace hcclsim::options
