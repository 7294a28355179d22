// Chooses the figures to fit, and adds the sites' overheads. figure_fit.cc has the solver.
#include "simulator/analysis/calibrate.h"

#include <algorithm>
#include <map>
#include <set>

#include "simulator/analysis/site.h"

namespace hcclsim {
namespace {

double Rounded(double value) { return std::stod(fmt::format("{:.4g}", value)); }

bool IsSite(std::string_view name) { return SameName(name, "site"); }

// Takes the figures that are 0, which is "no effect", out of `names`: a fit scales a figure, so it
// cannot move them. Those of a link or mode that the cluster lacks stay, to be refused.
std::vector<std::string> TakeZeroFigures(ClusterDescription start,
                                         std::vector<std::string>& names) {
  const std::vector<Figure> all = FiguresOf(start);
  std::vector<std::string> zeros;
  for (const Figure& figure : all) {
    const std::string section = figure.name.substr(0, figure.name.find('.') + 1);
    const bool in_use = std::ranges::any_of(all, [&](const Figure& other) {
      return other.name.starts_with(section) && !other.whole && *other.value != 0;
    });
    const auto names_it = [&](const std::string& name) { return SameName(name, figure.name); };
    if (*figure.value == 0 && !figure.whole && in_use && std::erase_if(names, names_it) > 0) {
      zeros.push_back(figure.name);
    }
  }
  return zeros;
}

absl::StatusOr<std::vector<size_t>> FiguresToFit(ClusterDescription start,
                                                 const std::vector<std::string>& names) {
  const std::vector<Figure> all = FiguresOf(start);
  std::vector<size_t> free;
  std::vector<std::string_view> free_names;
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].whole || *all[index].value == 0) continue;
    free.push_back(index);
    free_names.push_back(all[index].name);
  }
  if (free.empty() && names.empty()) return Invalid("the cluster has no figure above 0 to fit");
  free_names.emplace_back("site");
  std::set<size_t> chosen;
  for (const std::string& name : names) {
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index,
                             At("the figure to fit", ParseChoice(name, free_names)));
    if (index < free.size()) chosen.insert(free[index]);
  }
  return names.empty() ? free : std::vector(chosen.begin(), chosen.end());
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void Record(FittedFigure figure, Calibration& calibration) {
  if (figure.after != figure.before) {
    calibration.description.basis[figure.name] =
        figure.determined ? "fitted" : "fitted, but not determined by the data";
  }
  calibration.figures.push_back(std::move(figure));
}

// Sets the overheads of one way of timing to the median of the sites' own.
void FitSiteOverheads(std::span<const Measurement> rows, std::span<const double> device_us,
                      TimingMode timing, Calibration& calibration) {
  std::map<std::string, std::pair<std::vector<Measurement>, std::vector<double>>> sites;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].timing != timing) continue;
    sites[rows[index].site].first.push_back(rows[index]);
    sites[rows[index].site].second.push_back(device_us[index]);
  }
  const Overheads before = OverheadsOf(calibration.description, timing);
  std::vector<double> constants;
  std::vector<double> floors;
  for (const auto& [name, site] : sites) {
    const std::vector<SiteSample> samples = SamplesOf(site.first, site.second, timing);
    const Overheads own = FitOverheads(samples, before);
    const auto at_floor = [&](const SiteSample& sample) {
      return sample.device_us + own.constant_us < own.floor_us;
    };
    if (!std::ranges::all_of(samples, at_floor) || own.constant_us != before.constant_us) {
      constants.push_back(own.constant_us);
    }
    if (std::ranges::any_of(samples, at_floor)) {
      floors.push_back(own.floor_us);
    } else if (own.floor_us != before.floor_us) {
      // The rows show only that the floor is no higher than their shortest time.
      const double shortest = std::ranges::min(samples, {}, &SiteSample::device_us).device_us;
      floors.push_back(std::min(before.floor_us, shortest + own.constant_us));
    }
  }
  if (sites.empty()) return;
  const Overheads after = {constants.empty() ? before.constant_us : Rounded(Median(constants)),
                           floors.empty() ? before.floor_us : Rounded(Median(floors))};
  SetOverheads(calibration.description, timing, after);
  const auto [constant, floor] = OverheadNames(timing);
  Record({std::string(constant), before.constant_us, after.constant_us, !constants.empty()},
         calibration);
  Record({std::string(floor), before.floor_us, after.floor_us, !floors.empty()}, calibration);
}

absl::StatusOr<Calibration> FitFigures(std::span<const Measurement> rows,
                                       const ClusterDescription& start,
                                       const std::vector<size_t>& figures, bool by_site,
                                       const BuildOptions& options,
                                       std::span<const FigureRange> ranges) {
  if (figures.empty()) return Calibration{start, {}};
  HCCLSIM_ASSIGN_OR_RETURN(FigureFit fit,
                           SolveFigures(rows, start, figures, by_site, options, ranges));
  Calibration calibration{std::move(fit.description), {}};
  ClusterDescription unfitted = start;
  const std::vector<Figure> before = FiguresOf(unfitted);
  const std::vector<Figure> after = FiguresOf(calibration.description);
  for (size_t index = 0; index < figures.size(); ++index) {
    const Figure& figure = after[figures[index]];
    *figure.value = Rounded(*figure.value);
    Record({figure.name, *before[figures[index]].value, *figure.value, fit.determined[index]},
           calibration);
  }
  return calibration;
}

}  // namespace

absl::StatusOr<Calibration> Calibrate(std::span<const Measurement> rows,
                                      const ClusterDescription& start,
                                      const std::vector<std::string>& names,
                                      const BuildOptions& options,
                                      std::span<const FigureRange> ranges) {
  std::vector<std::string> movable = names;
  const std::vector<std::string> zeros = TakeZeroFigures(start, movable);
  std::vector<size_t> figures;
  if (zeros.empty() || !movable.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(figures, FiguresToFit(start, movable));
  }
  const bool by_site = std::ranges::any_of(names, IsSite);
  HCCLSIM_ASSIGN_OR_RETURN(Calibration calibration,
                           FitFigures(rows, start, figures, by_site, options, ranges));
  for (const std::string& name : zeros) calibration.figures.push_back({name});
  if (!by_site) return calibration;
  // Beside other figures, an overhead on device times could not be told from the chip's own.
  std::vector<Measurement> with_overheads(rows.begin(), rows.end());
  std::erase_if(with_overheads, [&](const Measurement& row) {
    return !figures.empty() && row.timing == TimingMode::kDevice;
  });
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<double> device_us,
                           PredictOnDevice(with_overheads, calibration.description, options));
  for (const TimingMode timing : kTimingModes) {
    FitSiteOverheads(with_overheads, device_us, timing, calibration);
  }
  return calibration;
}

absl::StatusOr<std::vector<double>> PredictHeldOut(std::span<const Measurement> rows,
                                                   const ClusterDescription& start,
                                                   const std::vector<std::string>& names,
                                                   const BuildOptions& options) {
  ProgressMeter part(options.progress);
  BuildOptions of_group = options;
  of_group.progress = &part;
  std::map<std::pair<OpType, Rank>, std::vector<size_t>> groups;
  for (size_t index = 0; index < rows.size(); ++index) {
    groups[{rows[index].op, rows[index].ranks}].push_back(index);
  }
  std::vector<double> predicted(rows.size());
  if (options.progress != nullptr) options.progress->StartPhase("leaving one out", groups.size());
  for (const auto& group : groups) {
    std::vector<Measurement> others(rows.begin(), rows.end());
    std::erase_if(others, [&](const Measurement& row) {
      return std::pair(row.op, row.ranks) == group.first;
    });
    Calibration fit = {start, {}};
    if (!others.empty()) {
      HCCLSIM_ASSIGN_OR_RETURN(fit, Calibrate(others, start, names, of_group));
    }
    std::vector<Measurement> held_out;
    held_out.reserve(group.second.size());
    for (const size_t index : group.second) held_out.push_back(rows[index]);
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<double> times,
                             Predict(held_out, &fit.description, of_group));
    for (size_t index = 0; index < times.size(); ++index) {
      predicted[group.second[index]] = times[index];
    }
    if (options.progress != nullptr) options.progress->Advance(1);
  }
  return predicted;
}

}  // namespace hcclsim
