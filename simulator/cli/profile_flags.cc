#include "simulator/cli/profile_flags.h"

#include <sys/stat.h>

namespace hcclsim::cli {

std::vector<Flag> ProfileFlags() {
  return {{"--profile", "DIR", "Write a folder for each rank, as Ascend's profiler does"},
          {"--profile-ranks", "LIST", "The ranks for --profile and --summary, as in 0,8-15"},
          {"--summary", "NAME",
           "Print only this msprof summary, such as op_summary; of rank 0 unless other ranks are "
           "profiled"},
          {"--trace", "FILE", "Write all ranks as one Perfetto trace"},
          {"--force", "", "Replace an existing profile or trace"}};
}

absl::StatusOr<std::unique_ptr<profile::Profile>> StartProfile(const Arguments& arguments,
                                                               const Resources& resources,
                                                               const Cluster& cluster,
                                                               profile::ProfileOptions options) {
  const bool by_rank = arguments.Has("--profile") || arguments.Has("--summary");
  if (!by_rank && arguments.Has("--profile-ranks")) {
    return Invalid("--profile-ranks needs --profile or --summary");
  }
  if (!by_rank && !arguments.Has("--trace")) return nullptr;
  if (arguments.Has("--summary")) {
    if (arguments.Has("--json")) return Invalid("--summary prints CSV; leave out --json");
    HCCLSIM_RETURN_IF_ERROR(
        At("--summary", profile::ParseSummaryName(arguments.Text("--summary")).status()));
  }
  if (!arguments.Has("--force")) {
    if (arguments.Has("--profile")) {
      HCCLSIM_RETURN_IF_ERROR(profile::CheckNoProfileIn(arguments.Text("--profile")));
    }
    if (struct stat trace{}; stat(arguments.Text("--trace").c_str(), &trace) == 0 &&
                             S_ISREG(trace.st_mode) && trace.st_size > 0) {
      return Invalid("{} already exists; give another file, or --force to replace it",
                     Quoted(arguments.Text("--trace")));
    }
  }
  if (!arguments.Has("--profile")) options.ranks = {0};
  HCCLSIM_RETURN_IF_ERROR(arguments.Read(
      "--profile-ranks", options.ranks,
      [&](std::string_view text) { return profile::ParseRanks(text, resources.ranks); }));
  options.whole_trace = arguments.Has("--trace");
  return std::make_unique<profile::Profile>(resources, cluster, std::move(options));
}

absl::Status FinishProfile(const Arguments& arguments, profile::Profile& profile, Output& out) {
  if (arguments.Has("--profile")) {
    HCCLSIM_RETURN_IF_ERROR(
        profile.WriteFolders(arguments.Text("--profile"), arguments.Has("--force")));
  }
  if (arguments.Has("--trace")) {
    HCCLSIM_RETURN_IF_ERROR(WriteFile(arguments.Text("--trace"),
                                      [&](Output& file) { return profile.WriteTrace(file); }));
  }
  if (!arguments.Has("--summary")) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t rows,
                           profile.WriteSummary(arguments.Text("--summary"), out));
  if (rows == 0) {
    Warn(fmt::format("this run has no rows for {}; docs/profiles.md says what each summary needs",
                     arguments.Text("--summary")));
  }
  return absl::OkStatus();
}

}  // namespace hcclsim::cli
