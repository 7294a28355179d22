// Predictions beside times that were measured on hardware, and a cluster fitted to those times.
#pragma once

#include "simulator/analysis/calibrate.h"
#include "simulator/job/request.h"

namespace hcclsim::job {

struct CompareRequest {
  // Paths of hccl_test logs, measurement CSVs, trace JSON, communication.json or SQLite exports.
  std::vector<std::string> files;
  // These three say what a log does not. `op` also picks one operator from a profile.
  std::optional<OpType> op;
  DataType dtype = DataType::kFp32;
  std::optional<TimingMode> timing;
  BuildRequest build;
  ClusterRequest cluster;  // by default the preset of each row's chip
};

struct CompareResult {
  std::optional<Cluster> cluster;  // if the request gave one
  Measurements measured;
  std::vector<double> predicted_us;  // for each row
  Accuracy accuracy;
};

absl::StatusOr<CompareResult> Compare(const CompareRequest& request, const Context& context = {});

struct CalibrateRequest {
  CompareRequest measured;       // its cluster is the one to start from, and is required
  std::vector<std::string> fit;  // figures such as "hccs.rate"; by default all
  bool leave_one_out = false;
};

struct FitErrors {
  Errors mean;
  std::vector<std::pair<std::string, Errors>> series;
};

struct CalibrateResult {
  Cluster cluster;  // the fitted one
  std::vector<FittedFigure> figures;
  FitErrors before;
  FitErrors after;
  // With `leave_one_out`: each operator and rank count, as predicted by a fit without it.
  std::optional<FitErrors> held_out;
  std::vector<std::string> skipped;  // the rows that were not used, and why
};

absl::StatusOr<CalibrateResult> Calibrate(const CalibrateRequest& request,
                                          const Context& context = {});

}  // namespace hcclsim::job
