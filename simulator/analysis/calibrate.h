// Fits a cluster's figures to measurements. docs/accuracy.md gives the method.
#pragma once

#include "simulator/analysis/figure_fit.h"

namespace hcclsim {

struct FittedFigure {
  std::string name;
  double before = 0;
  double after = 0;
  // False if the rows say nothing of it, or cannot tell it from other figures.
  bool determined = false;
};

struct Calibration {
  ClusterDescription description;
  std::vector<FittedFigure> figures;
};

// `rows` are all of the chip of `start`. `names` are the figures to fit; by default, every rate,
// time and efficiency that is above 0. The name "site" stands for the host's constant and floor.
absl::StatusOr<Calibration> Calibrate(std::span<const Measurement> rows,
                                      const ClusterDescription& start,
                                      const std::vector<std::string>& names,
                                      const BuildOptions& options,
                                      std::span<const FigureRange> ranges = {});

// Each row as predicted by a fit, from `start`, that saw no row of its operator and rank count.
absl::StatusOr<std::vector<double>> PredictHeldOut(std::span<const Measurement> rows,
                                                   const ClusterDescription& start,
                                                   const std::vector<std::string>& names,
                                                   const BuildOptions& options);

}  // namespace hcclsim
