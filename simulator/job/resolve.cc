#include "simulator/job/resolve.h"

#include <algorithm>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/collectives/sizes.h"
#include "hccl/text/csv.h"
#include "hccl/text/file.h"

namespace hcclsim::job {
namespace internal {
namespace {

Fields ThoseSet(std::initializer_list<std::pair<std::string_view, bool>> fields) {
  Fields names;
  for (const auto& [name, is_set] : fields) {
    if (is_set) names.push_back(name);
  }
  return names;
}

absl::StatusOr<std::vector<uint64_t>> JoinedRows(std::span<const std::vector<uint64_t>> rows,
                                                 size_t height, size_t width) {
  if (rows.size() != height) {
    return Invalid("the table is {} x {}; this operator on {} ranks needs {} x {}", rows.size(),
                   rows.empty() ? 0 : rows[0].size(), width, height, width);
  }
  std::vector<uint64_t> counts;
  for (size_t row = 0; row < height; ++row) {
    if (rows[row].size() != width) {
      return Invalid("row {} has {} counts; give {}, one for each rank", row, rows[row].size(),
                     width);
    }
    counts.insert(counts.end(), rows[row].begin(), rows[row].end());
  }
  return counts;
}

absl::StatusOr<Collective> WithCounts(Collective collective, const SizeRequest& size, Rank ranks,
                                      const Context& context) {
  if (!HasMatrix(collective.op) && !HasBlockCounts(collective.op)) {
    return Invalid("{} has one count; use {} or {}, or an uneven operator such as alltoallv",
                   LowerNameOf(collective.op), FieldName(context, "count"),
                   FieldName(context, "size"));
  }
  const Rank rows = HasMatrix(collective.op) ? ranks : 1;
  if (size.counts) {
    HCCLSIM_ASSIGN_OR_RETURN(collective.counts, JoinedRows(*size.counts, rows, ranks));
    return collective;
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, TextOf(*size.counts_file, context));
  HCCLSIM_ASSIGN_OR_RETURN(collective.counts,
                           At(size.counts_file->name, ReadCounts(text, rows, ranks)));
  return collective;
}

}  // namespace

std::string FieldName(const Context& context, std::string_view field) {
  return context.name_of ? context.name_of(field) : fmt::format("`{}`", field);
}

void Warn(const Context& context, std::string_view warning) {
  if (context.warn) context.warn(warning);
}

void WarnOfFile(const Context& context, const std::string& name,
                std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) Warn(context, fmt::format("{}: {}", name, warning));
}

void StartPhase(const Context& context, const char* phase, uint64_t total) {
  if (context.progress == nullptr) return;
  context.progress->StartPhase(phase, total);
  context.progress->Advance(0);
}

Fields FieldsOf(const ClusterRequest& request) {
  const auto dead_links = std::ranges::count(request.link_faults, 0.0, &LinkFault::factor);
  return ThoseSet({{"cluster", request.spec || request.loaded},
                   {"chip", request.chip.has_value()},
                   {"topology", request.topology.has_value()},
                   {"slow_link", dead_links < std::ssize(request.link_faults)},
                   {"dead_link", dead_links > 0},
                   {"late_rank", !request.late_ranks.empty()}});
}

Fields FieldsOf(const OperatorRequest& request) {
  return ThoseSet({{"op", request.op.has_value()},
                   {"dtype", request.dtype.has_value()},
                   {"reduce", request.reduce.has_value()},
                   {"root", request.root.has_value()},
                   {"in_place", request.in_place},
                   {"zero_copy", request.zero_copy},
                   {"deterministic", request.deterministic}});
}

Fields FieldsOf(const SizeRequest& request) {
  return ThoseSet({{"count", request.count.has_value()},
                   {"size", request.bytes.has_value()},
                   {"counts", request.counts.has_value()},
                   {"counts", request.counts_file.has_value()}});
}

Fields FieldsOf(const BuildRequest& request) {
  return ThoseSet({{"algo", request.algo.has_value()},
                   {"buffsize", request.buffsize.has_value()},
                   {"expansion_mode", request.expansion_mode || request.aiv_only},
                   {"split_ratio", request.split_ratio.has_value()},
                   {"wqe_mode", request.wqe_mode.has_value()}});
}

absl::Status Refuse(const Context& context, std::initializer_list<Fields> groups,
                    std::string_view why, const Fields& allowed) {
  for (const Fields& fields : groups) {
    for (const std::string_view field : fields) {
      if (std::ranges::find(allowed, field) != allowed.end()) continue;
      return Invalid("{} does not apply: {}", FieldName(context, field), why);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TextOf(File file, const Context& context) {
  if (file.text) return *std::move(file.text);
  // While standard input is open, the terminal belongs to whoever writes that input.
  if (file.name != "-") StartPhase(context, "reading");
  return ReadText(file.name);
}

absl::StatusOr<Cluster> WithFaults(const ClusterRequest& request, Cluster cluster) {
  if (request.link_faults.empty() && request.late_ranks.empty()) return cluster;
  ClusterDescription description = cluster.description();
  std::ranges::copy(request.link_faults, std::back_inserter(description.link_faults));
  std::ranges::copy(request.late_ranks, std::back_inserter(description.late_ranks));
  return Cluster::Create(std::move(description));
}

absl::StatusOr<Cluster> ClusterForFile(ClusterRequest request, Rank ranks, const Context& context) {
  std::string spec = request.spec.value_or("ideal");
  if (const std::string_view preset = Split(spec, ",")[0]; Lowered(preset) == "ideal") {
    spec.insert(preset.size(), fmt::format(":{}", ranks));
  }
  if (request.spec || !request.topology) request.spec = spec;
  HCCLSIM_ASSIGN_OR_RETURN(Cluster cluster, OpenCluster(request, context));
  if (cluster.ranks() >= ranks) return cluster;
  return Invalid("the file has {} ranks and {}{} has {}; use a cluster of {} or more", ranks,
                 FieldName(context, "cluster"), request.loaded ? "" : " " + Quoted(spec),
                 cluster.ranks(), ranks);
}

absl::StatusOr<Collective> UnsizedCollectiveOf(const OperatorRequest& request,
                                               const Context& context) {
  if (!request.op) return Invalid("give an operator, as in {} allreduce", FieldName(context, "op"));
  return Collective{.op = *request.op,
                    .dtype = request.dtype.value_or(DataType::kFp32),
                    .reduce = request.reduce.value_or(ReduceOp::kSum),
                    .root = request.root.value_or(0),
                    .in_place = request.in_place,
                    .zero_copy = request.zero_copy,
                    .deterministic = request.deterministic};
}

absl::StatusOr<Collective> CollectiveOf(const OperatorRequest& request, const SizeRequest& size,
                                        Rank ranks, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const Collective unsized, UnsizedCollectiveOf(request, context));
  const Fields given = FieldsOf(size);
  if (given.size() != 1) {
    return Invalid("give exactly one of {}, {} and {}", FieldName(context, "count"),
                   FieldName(context, "size"), FieldName(context, "counts"));
  }
  absl::StatusOr<Collective> sized = size.count   ? CompactWithCount(unsized, ranks, *size.count)
                                     : size.bytes ? CompactWithDataSize(unsized, ranks, *size.bytes)
                                                  : WithCounts(unsized, size, ranks, context);
  if (!sized.ok()) return At(FieldName(context, given[0]), sized.status());
  HCCLSIM_RETURN_IF_ERROR(Validate(*sized, ranks));
  return sized;
}

BuildOptions OptionsOf(const BuildRequest& request, const Context& context) {
  const BuildOptions defaults;
  return {.algorithm = request.algo.value_or(defaults.algorithm),
          .buffsize = request.buffsize.value_or(defaults.buffsize),
          .mode = request.aiv_only ? ExpansionMode::kAiv : request.expansion_mode,
          .split_ratio = request.split_ratio.value_or(defaults.split_ratio),
          .wqe_mode = request.wqe_mode.value_or(defaults.wqe_mode),
          .registry = context.registry,
          .progress = context.progress,
          .aiv_only = request.aiv_only,
          .fixed_split_ratio = request.split_ratio.has_value()};
}

}  // namespace internal

absl::StatusOr<Cluster> OpenCluster(const ClusterRequest& request, const Context& context) {
  using namespace internal;
  if (request.loaded) {
    HCCLSIM_RETURN_IF_ERROR(Refuse(context, {FieldsOf(request)}, "the cluster is already loaded",
                                   {"cluster", "slow_link", "dead_link", "late_rank"}));
    return WithFaults(request, *request.loaded);
  }
  if (request.spec != "-") StartPhase(context, "reading");
  std::vector<std::string> warnings;
  ClusterSource source{.chip = request.chip, .warnings = &warnings};
  const std::string topology = FieldName(context, "topology");
  if (request.topology) {
    HCCLSIM_ASSIGN_OR_RETURN(source.topology, At(topology, ReadText(*request.topology)));
    if (source.topology.empty()) {
      return Invalid("{}: {} is empty", topology, Quoted(*request.topology));
    }
  }
  HCCLSIM_ASSIGN_OR_RETURN(
      Cluster cluster, request.topology && !request.spec
                           ? At(topology, ReadCluster(source.topology, {source.chip, ""}))
                           : At("cluster", LoadCluster(request.spec.value_or("a2:1x8"), source)));
  WarnOfFile(context, request.spec.value_or(""), warnings);
  return WithFaults(request, std::move(cluster));
}

}  // namespace hcclsim::job
