// Damped Gauss-Newton on the logarithms of figures and times, so that figures stay positive and an
// error counts the same at every size.
#include "simulator/analysis/calibrate.h"

#include <algorithm>
#include <cmath>
#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/Core>
#include <map>
#include <set>

#include "simulator/analysis/parallel.h"

namespace hcclsim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostIterations = 30;
constexpr double kProbe = 0.01;  // the step of a difference quotient
// A residual beyond this counts in proportion and not squared, so that an outlier does not steer.
constexpr double kOutlier = 0.03;
// A figure is determined if 1% of noise on each row leaves it within a quarter.
constexpr double kNoise = 0.01;
constexpr double kLoosest = 0.25;
// A larger schedule repeats the chunks of a smaller one, at many times the cost.
constexpr uint64_t kMostTasks = 40'000;
constexpr uint64_t kLargeRowsKept = 3;

class Fit {
 public:
  // `progress` advances by one for each iteration of Solve.
  Fit(const ClusterDescription& start, std::vector<size_t> figures, ProgressMeter* progress)
      : start_(start), figures_(std::move(figures)), progress_(progress) {}

  // Each series weighs the same, and within it the large sizes as much as the rest.
  absl::Status AddRows(std::span<const Measurement> rows, BuildOptions options) {
    ProgressMeter part(progress_);
    options.progress = &part;
    std::vector<const Measurement*> by_size;
    for (const Measurement& row : rows) by_size.push_back(&row);
    std::ranges::stable_sort(by_size, {}, &Measurement::data_size);
    std::map<std::pair<std::string, bool>, double> counts;
    const auto group = [](const Measurement& row) {
      return std::pair(row.series, row.listed_bytes >= kLargeBytes);
    };
    std::set<std::string> complete;
    for (const Measurement* row : by_size) {
      if (complete.contains(row->series)) continue;
      HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, ClusterFor(*row, &start_));
      HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, ScheduleFor(*row, cluster, options));
      const bool enough = ++counts[group(*row)] >= kLargeRowsKept && group(*row).second;
      if (enough && CountTasks(schedule).tasks > kMostTasks) complete.insert(row->series);
      rows_.push_back({row, std::move(schedule)});
    }
    weights_.resize(static_cast<Index>(rows_.size()));
    for (Index index = 0; index < weights_.size(); ++index) {
      weights_[index] = 1 / counts[group(*RowAt(index).measured)];
    }
    return absl::OkStatus();
  }

  // Moves `change`, the logarithm of each figure over its start, to the best fit of the rows that
  // are not `held_out`.
  absl::Status Solve(VectorXd& change, const std::function<bool(const Measurement&)>& held_out) {
    VectorXd weights = weights_;
    for (Index index = 0; index < weights.size(); ++index) {
      if (held_out && held_out(*RowAt(index).measured)) weights[index] = 0;
    }
    HCCLSIM_ASSIGN_OR_RETURN(VectorXd residuals, Residuals(change, weights));
    double damping = 1e-6;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      HCCLSIM_RETURN_IF_ERROR(Differentiate(change, residuals, weights));
      // The pull back to the start fades as the fit gets exact.
      const double pull =
          std::max(1e-12, 0.01 * Loss(residuals, weights) / std::max(weights.sum(), 1e-9));
      const auto objective = [&](const VectorXd& of, const VectorXd& at) {
        return Loss(of, weights) + pull * at.squaredNorm();
      };
      const double before = objective(residuals, change);
      double after = before;
      for (int attempt = 0; attempt < 8 && after >= before; ++attempt) {
        const VectorXd trial = Bounded(change + Step(residuals, weights, change, pull, damping));
        HCCLSIM_ASSIGN_OR_RETURN(const VectorXd trial_residuals, Residuals(trial, weights));
        after = std::min(before, objective(trial_residuals, trial));
        damping = after < before ? damping / 4 : damping * 10 + pull;
        if (after >= before) continue;
        change = trial;
        residuals = trial_residuals;
      }
      if (progress_ != nullptr) progress_->Advance(1);
      if (after > before * 0.999) break;
    }
    return absl::OkStatus();
  }

  ClusterDescription DescriptionAt(const VectorXd& change) const {
    ClusterDescription description = start_;
    const std::vector<Figure> all = FiguresOf(description);
    for (size_t index = 0; index < figures_.size(); ++index) {
      const Figure& figure = all[figures_[index]];
      *figure.value = std::clamp(*figure.value * std::exp(change[static_cast<Index>(index)]),
                                 std::max(figure.least, 1e-3), figure.most);
    }
    return description;
  }

  // After Solve: the standard error of each figure's logarithm.
  VectorXd Uncertainty() const {
    const MatrixXd identity = MatrixXd::Identity(slopes_.cols(), slopes_.cols());
    const MatrixXd information = slopes_.transpose().lazyProduct(slopes_) + 1e-9 * identity;
    const Eigen::LDLT<MatrixXd> factors(information);
    VectorXd errors(slopes_.cols());
    for (Index index = 0; index < errors.size(); ++index) {
      const VectorXd column = factors.solve(VectorXd(identity.col(index)));
      errors[index] = kNoise * std::sqrt(std::abs(column[index]));
    }
    return errors;
  }

 private:
  struct Row {
    const Measurement* measured;
    Schedule schedule;
  };

  const Row& RowAt(Index index) const { return rows_[static_cast<size_t>(index)]; }

  static double Loss(const VectorXd& residuals, const VectorXd& weights) {
    return 2 * kOutlier *
           (weights.array() *
            ((residuals.array().square() + kOutlier * kOutlier).sqrt() - kOutlier))
               .sum();
  }

  // Keeps each figure within its range.
  VectorXd Bounded(VectorXd change) const {
    ClusterDescription start = start_;
    ClusterDescription moved = DescriptionAt(change);
    const std::vector<Figure> from = FiguresOf(start);
    const std::vector<Figure> to = FiguresOf(moved);
    for (size_t index = 0; index < figures_.size(); ++index) {
      change[static_cast<Index>(index)] =
          std::log(*to[figures_[index]].value / *from[figures_[index]].value);
    }
    return change;
  }

  // The minimum of the linearised loss, by reweighted least squares.
  VectorXd Step(const VectorXd& residuals, const VectorXd& weights, const VectorXd& change,
                double pull, double damping) const {
    VectorXd step = VectorXd::Zero(change.size());
    for (int round = 0; round < 20; ++round) {
      const VectorXd left = residuals + slopes_.lazyProduct(step);
      const VectorXd robust =
          weights.array() * kOutlier / (left.array().square() + kOutlier * kOutlier).sqrt();
      const MatrixXd weighted = robust.asDiagonal() * slopes_;
      MatrixXd normal = weighted.transpose().lazyProduct(slopes_);
      normal.diagonal().array() += pull + damping;
      step = Eigen::LDLT<MatrixXd>(normal).solve(
          VectorXd(-weighted.transpose().lazyProduct(residuals) - pull * change));
    }
    return step / std::max(1.0, step.cwiseAbs().maxCoeff());
  }

  // log(predicted / measured) of the rows with a weight.
  absl::StatusOr<VectorXd> Residuals(const VectorXd& change, const VectorXd& weights) const {
    const ClusterDescription description = DescriptionAt(change);
    VectorXd residuals = VectorXd::Zero(weights.size());

    const auto evaluate = [&](Index index) -> absl::Status {
      const Measurement& measured = *RowAt(index).measured;
      if (weights[index] == 0) return absl::OkStatus();
      ProgressMeter part(progress_);
      part.Advance(0);
      HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, ClusterFor(measured, &description));
      HCCLSIM_ASSIGN_OR_RETURN(
          const double time_us,
          PredictedMicroseconds(measured, RowAt(index).schedule, cluster, &part));
      residuals[index] = std::log(std::max(time_us, 1e-6) / measured.time_us);
      return absl::OkStatus();
    };
    HCCLSIM_RETURN_IF_ERROR(ParallelFor(rows_.size(), [&](size_t turn) {
      return evaluate(static_cast<Index>(rows_.size() - 1 - turn));
    }));
    return residuals;
  }

  // Whether a row's schedule can depend on a figure at all: those of another mode cannot.
  static bool Reaches(const Row& row, std::string_view figure) {
    const absl::StatusOr<ExpansionMode> mode =
        ParseEnum<ExpansionMode>(figure.substr(0, figure.find('.')));
    return !mode.ok() || *mode == row.schedule.segments[0]->runs[0].mode;
  }

  absl::Status Differentiate(const VectorXd& change, const VectorXd& residuals,
                             const VectorXd& weights) {
    slopes_.resize(weights.size(), change.size());
    ClusterDescription here = DescriptionAt(change);
    const std::vector<Figure> all = FiguresOf(here);
    for (Index column = 0; column < change.size(); ++column) {
      const Figure& figure = all[figures_[static_cast<size_t>(column)]];
      const double probe = *figure.value * std::exp(kProbe) > figure.most ? -kProbe : kProbe;
      VectorXd reached = weights;
      for (Index index = 0; index < reached.size(); ++index) {
        reached[index] *= Reaches(RowAt(index), figure.name) ? 1 : 0;
      }
      HCCLSIM_ASSIGN_OR_RETURN(
          const VectorXd moved,
          Residuals(change + probe * VectorXd::Unit(change.size(), column), reached));
      slopes_.col(column) = (reached.array() > 0).select((moved - residuals) / probe, 0);
    }
    return absl::OkStatus();
  }

  const ClusterDescription& start_;
  std::vector<size_t> figures_;  // indices into FiguresOf
  ProgressMeter* progress_;
  std::vector<Row> rows_;
  VectorXd weights_;
  MatrixXd slopes_;  // row x figure
};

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
  if (free.empty()) return Invalid("the cluster has no figure above 0 to fit");
  std::set<size_t> chosen;
  for (const std::string& name : names) {
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index,
                             At("the figure to fit", ParseChoice(name, free_names)));
    chosen.insert(free[index]);
  }
  return names.empty() ? free : std::vector(chosen.begin(), chosen.end());
}

}  // namespace

absl::StatusOr<Calibration> Calibrate(std::span<const Measurement> rows,
                                      const ClusterDescription& start,
                                      const std::vector<std::string>& names,
                                      const BuildOptions& options, std::span<const FigureRange>) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<size_t> figures, FiguresToFit(start, names));
  if (options.progress != nullptr) options.progress->StartPhase("fitting", kMostIterations);
  Fit fit(start, figures, options.progress);
  HCCLSIM_RETURN_IF_ERROR(fit.AddRows(rows, options));
  VectorXd change = VectorXd::Zero(static_cast<Index>(figures.size()));
  HCCLSIM_RETURN_IF_ERROR(fit.Solve(change, nullptr));
  const VectorXd uncertainty = fit.Uncertainty();

  Calibration calibration{fit.DescriptionAt(change), {}};
  ClusterDescription unfitted = start;
  const std::vector<Figure> before = FiguresOf(unfitted);
  const std::vector<Figure> after = FiguresOf(calibration.description);
  for (size_t index = 0; index < figures.size(); ++index) {
    const Figure& figure = after[figures[index]];
    *figure.value = std::stod(fmt::format("{:.4g}", *figure.value));
    const FittedFigure& fitted = calibration.figures.emplace_back(
        FittedFigure{figure.name, *before[figures[index]].value, *figure.value,
                     uncertainty[static_cast<Index>(index)] < kLoosest});
    if (fitted.after != fitted.before) {
      calibration.description.basis[figure.name] =
          fitted.determined ? "fitted" : "fitted, but not determined by the data";
    }
  }
  return calibration;
}

absl::StatusOr<std::vector<double>> PredictHeldOut(std::span<const Measurement> rows,
                                                   const ClusterDescription& start,
                                                   const std::vector<std::string>& names,
                                                   const BuildOptions& options) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<size_t> figures, FiguresToFit(start, names));
  ProgressMeter part(options.progress);
  BuildOptions of_group = options;
  of_group.progress = &part;
  Fit fit(start, figures, &part);
  HCCLSIM_RETURN_IF_ERROR(fit.AddRows(rows, options));
  std::map<std::pair<OpType, Rank>, std::vector<size_t>> groups;
  for (size_t index = 0; index < rows.size(); ++index) {
    groups[{rows[index].op, rows[index].ranks}].push_back(index);
  }
  std::vector<double> predicted(rows.size());
  if (options.progress != nullptr) options.progress->StartPhase("leaving one out", groups.size());
  for (const auto& group : groups) {
    VectorXd change = VectorXd::Zero(static_cast<Index>(figures.size()));
    HCCLSIM_RETURN_IF_ERROR(fit.Solve(change, [&](const Measurement& row) {
      return std::pair(row.op, row.ranks) == group.first;
    }));
    const ClusterDescription description = fit.DescriptionAt(change);
    std::vector<Measurement> held_out;
    held_out.reserve(group.second.size());
    for (const size_t index : group.second) held_out.push_back(rows[index]);
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<double> times,
                             Predict(held_out, &description, of_group));
    for (size_t index = 0; index < times.size(); ++index) {
      predicted[group.second[index]] = times[index];
    }
    if (options.progress != nullptr) options.progress->Advance(1);
  }
  return predicted;
}

}  // namespace hcclsim
