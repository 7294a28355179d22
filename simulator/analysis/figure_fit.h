// Finds the values of chosen figures that predict measurements best.
#pragma once

#include "simulator/analysis/compare.h"

namespace hcclsim {

// What a figure can physically be.
struct FigureRange {
  std::string name;
  double least = 0;
  double most = 0;
};

struct FigureFit {
  ClusterDescription description;
  std::vector<bool> determined;  // for each chosen figure
};

// `figures` are indices into FiguresOf, of figures above 0. With `by_site`, each site has overheads
// of its own during the fit.
absl::StatusOr<FigureFit> SolveFigures(std::span<const Measurement> rows,
                                       const ClusterDescription& start,
                                       const std::vector<size_t>& figures, bool by_site,
                                       const BuildOptions& options,
                                       std::span<const FigureRange> ranges);

}  // namespace hcclsim
