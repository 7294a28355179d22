// The parts that requests are made of, and the context that every call of this package takes.
//
// A field that is left empty takes its default. A field that is set where it has no meaning is an
// error, so that no part of a request is silently ignored.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hccl/cluster/description.h"
#include "hccl/collectives/collectives.h"
#include "tasks/progress_meter.h"

namespace hcclsim::job {

struct Context {
  // Shows the phase and its progress. Once it is interrupted, the call throws Interrupted.
  ProgressMeter* progress = nullptr;
  // Called on the caller's thread. Without it, warnings are dropped.
  std::function<void(std::string_view warning)> warn;
  // The caller's own name for a field of a request, for messages. The default is "`root`".
  std::function<std::string(std::string_view field)> name_of;
  // It must outlive the jobs that are opened with it.
  const AlgorithmRegistry* registry = &AlgorithmRegistry::BuiltIn();
};

struct File {
  std::string name;                 // a path; "-" is standard input
  std::optional<std::string> text;  // if set, nothing is read and `name` is only for messages
};

struct ClusterRequest {
  // A preset such as "a2:2x8", or the path of a cluster file or a rank table.
  std::optional<std::string> spec;
  std::optional<Chip> chip;             // of a rank table
  std::optional<std::string> topology;  // the path of a version 2.0 rank table's topology file
  std::vector<LinkFault> link_faults;
  std::vector<LateRank> late_ranks;
  std::optional<Cluster> loaded;  // used in place of `spec`, `chip` and `topology`
};

// An operator without its size.
struct OperatorRequest {
  std::optional<OpType> op;
  std::optional<DataType> dtype;   // fp32
  std::optional<ReduceOp> reduce;  // sum
  std::optional<Rank> root;        // 0
  bool in_place = false;
  bool zero_copy = false;
  bool deterministic = false;
};

// Set exactly one.
struct SizeRequest {
  std::optional<uint64_t> count;  // elements, as the HCCL call counts them
  std::optional<uint64_t> bytes;  // hccl_test's data_size
  // For an uneven operator: one row of element counts, or a matrix with row = sender.
  std::optional<std::vector<std::vector<uint64_t>>> counts;
  std::optional<File> counts_file;  // the same as CSV
};

// BuildOptions gives the meanings and the defaults.
struct BuildRequest {
  std::optional<std::string> algo;  // also "best", the fastest in simulation
  std::optional<uint64_t> buffsize;
  std::optional<ExpansionMode> expansion_mode;
  std::optional<double> split_ratio;
  std::optional<WqeMode> wqe_mode;
  bool aiv_only = false;
};

// The default is a2:1x8, or one server of the topology file if that alone is given.
absl::StatusOr<Cluster> OpenCluster(const ClusterRequest& request, const Context& context = {});

}  // namespace hcclsim::job
