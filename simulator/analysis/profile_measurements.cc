// Collectives in a real profile. Their times include waiting for peers.
#include <filesystem>

#include "hccl/job_logs/folder.h"
#include "simulator/analysis/measurements.h"

namespace hcclsim {
namespace {

using job_logs::Capture;
using job_logs::GroupShape;
using job_logs::ProfiledCall;

// Gives `row`, which has the cluster's shape, that of the call's own group.
absl::Status Reshape(GroupShape shape, Measurement& row) {
  if (shape.size > row.ranks)
    return Invalid("it has {} ranks and the cluster {}", shape.size, row.ranks);
  if (shape.size == row.ranks) return absl::OkStatus();
  const Rank per_server =
      std::min(shape.per_server > 0 ? shape.per_server : shape.size, row.ranks / row.servers);
  if (shape.size % per_server != 0)
    return Invalid("its {} ranks do not fill whole servers", shape.size);
  row.ranks = shape.size;
  row.servers = shape.size / per_server;
  return absl::OkStatus();
}

absl::StatusOr<Measurement> MeasurementOf(const Capture& capture, const ProfiledCall& call,
                                          GroupShape shape, Measurement row) {
  HCCLSIM_ASSIGN_OR_RETURN(row.op, call.op());
  if (!call.dtype.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(row.dtype, ParseEnum<DataType>(call.dtype));
  }
  if (call.peer && IsPointToPoint(row.op)) {
    shape = {2, capture.groups.at(call.group).far_peers.contains(*call.peer) ? Rank{1} : Rank{2}};
  }
  if (shape.size == 0) return Invalid("the size of its communicator is not known");
  HCCLSIM_RETURN_IF_ERROR(Reshape(shape, row));
  HCCLSIM_ASSIGN_OR_RETURN(row.data_size, DataSizeOf(capture, call, row.ranks, row.dtype));
  if (call.end <= call.start) return Invalid("it has no duration");
  row.listed_bytes = row.data_size;
  row.time_us = static_cast<double>(call.end - call.start) / 1e3;
  if (call.first_transfer && *call.first_transfer < call.end) {
    row.transfer_us = static_cast<double>(call.end - *call.first_transfer) / 1e3;
  }
  row.in_application = true;
  row.series += ": " + LowerNameOf(row.op);
  return row;
}

// A lone communication.json has no links to show a group's size, so its calls span the cluster.
absl::StatusOr<Measurements> MeasurementsOf(std::span<const Capture> captures,
                                            const std::string& name, bool is_folder,
                                            const MeasurementContext& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const Measurement base, RowOf(context, name));
  Measurements read;
  for (const Capture& capture : captures) {
    std::map<std::string, GroupShape> shapes;
    for (const auto& [key, group] : capture.groups) {
      shapes[key] = ShapeOf(captures, key);
      if (shapes[key].size == 0 && !is_folder) shapes[key].size = base.ranks;
    }
    for (const ProfiledCall& call : capture.calls) {
      if (context.op && call.op().value_or(*context.op) != *context.op) continue;
      absl::StatusOr<Measurement> row = MeasurementOf(capture, call, shapes[call.group], base);
      if (row.ok()) {
        read.rows.push_back(*std::move(row));
      } else {
        read.skipped.push_back(
            fmt::format("{}{}: {}", Quoted(call.name),
                        is_folder && capture.rank ? fmt::format(" of rank {}", *capture.rank) : "",
                        MessageOf(row.status())));
      }
    }
  }
  std::ranges::stable_sort(read.rows, {}, [](const Measurement& row) {
    return std::tuple(row.op, row.ranks, row.servers);
  });
  return read;
}

}  // namespace

absl::StatusOr<Measurements> ReadProfileJson(std::string_view text, const std::string& name,
                                             const MeasurementContext& context) {
  Capture capture;
  HCCLSIM_RETURN_IF_ERROR(job_logs::ReadProfileJson(text, capture));
  return MeasurementsOf({&capture, 1}, name, /*is_folder=*/false, context);
}

absl::StatusOr<Measurements> ReadProfileDatabase(const std::string& path,
                                                 const MeasurementContext& context) {
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    HCCLSIM_ASSIGN_OR_RETURN(const job_logs::JobFiles files, job_logs::FindJobFiles(path));
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Capture> captures, ReadCaptures(files));
    return MeasurementsOf(captures, path, /*is_folder=*/true, context);
  }
  Capture capture;
  HCCLSIM_RETURN_IF_ERROR(ReadDatabase(path, capture));
  return MeasurementsOf({&capture, 1}, path, /*is_folder=*/false, context);
}

}  // namespace hcclsim
