// Damped Gauss-Newton on the logarithms of figures and times, so that figures stay positive and an
// error counts the same at every size.
#include "simulator/analysis/figure_fit.h"

#include <algorithm>
#include <cmath>
#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/Core>
#include <map>
#include <set>

#include "simulator/analysis/parallel.h"
#include "simulator/analysis/site.h"

namespace hcclsim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostIterations = 30;
// Iterations in a row that gain almost nothing. After a single one, the next may gain much again.
constexpr int kMostStalls = 3;
constexpr double kProbe = 0.01;  // the step of a difference quotient
// A residual beyond this counts in proportion and not squared, so that an outlier does not steer.
constexpr double kOutlier = 0.03;
// A figure is determined if 1% of noise on each row leaves it within a quarter.
constexpr double kNoise = 0.01;
constexpr double kLoosest = 0.25;
// A larger schedule repeats the chunks of a smaller one, at many times the cost.
constexpr uint64_t kMostTasks = 20'000;
constexpr uint64_t kLargeRowsKept = 3;
constexpr size_t kMostRowsInGroup = 8;

// The large rows of a series, or its other rows.
std::pair<std::string, bool> GroupOf(const Measurement& row) {
  return {row.series, row.listed_bytes >= kLargeBytes};
}

// An even choice from each group, in order of size.
std::vector<const Measurement*> RowsToFit(std::span<const Measurement> rows) {
  std::map<std::pair<std::string, bool>, std::vector<const Measurement*>> groups;
  for (const Measurement& row : rows) groups[GroupOf(row)].push_back(&row);
  std::vector<const Measurement*> chosen;
  for (auto& [key, group] : groups) {
    std::ranges::stable_sort(group, {}, &Measurement::data_size);
    const size_t count = std::min(group.size(), kMostRowsInGroup);
    for (size_t index = 0; index < count; ++index) {
      chosen.push_back(group[(2 * index + 1) * group.size() / (2 * count)]);
    }
  }
  std::ranges::stable_sort(chosen, {}, &Measurement::data_size);
  return chosen;
}

class Fit {
 public:
  // `progress` advances by one for each iteration of Solve. With `by_site`, each site has overheads
  // of its own for each way of timing on the host, which are fitted between the iterations.
  Fit(const ClusterDescription& start, std::vector<size_t> figures,
      std::span<const FigureRange> ranges, bool by_site, ProgressMeter* progress)
      : start_(start),
        figures_(std::move(figures)),
        ranges_(ranges),
        by_site_(by_site),
        progress_(progress) {}

  // Each series weighs the same, and within it the large sizes as much as the rest.
  absl::Status AddRows(std::span<const Measurement> rows, BuildOptions options) {
    ProgressMeter part(progress_);
    options.progress = &part;
    std::map<std::pair<std::string, bool>, double> counts;
    std::set<std::string> complete;
    for (const Measurement* row : RowsToFit(rows)) {
      if (complete.contains(row->series)) continue;
      HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, ClusterFor(*row, &start_));
      HCCLSIM_ASSIGN_OR_RETURN(Schedule schedule, ScheduleFor(*row, cluster, options));
      const bool enough = ++counts[GroupOf(*row)] >= kLargeRowsKept && GroupOf(*row).second;
      if (enough && CountTasks(schedule).tasks > kMostTasks) complete.insert(row->series);
      Overheads* overheads = nullptr;
      if (by_site_ && row->timing != TimingMode::kDevice) {
        overheads = &sites_.try_emplace({row->site, row->timing}, OverheadsOf(start_, row->timing))
                         .first->second;
      }
      rows_.push_back({row, std::move(schedule), overheads});
    }
    weights_.resize(static_cast<Index>(rows_.size()));
    for (Index index = 0; index < weights_.size(); ++index) {
      weights_[index] = 1 / counts[GroupOf(*RowAt(index).measured)];
    }
    return absl::OkStatus();
  }

  // Moves `change`, the logarithm of each figure over its start, to the best fit.
  absl::Status Solve(VectorXd& change) {
    const VectorXd& weights = weights_;
    HCCLSIM_ASSIGN_OR_RETURN(VectorXd residuals, Residuals(change, weights));
    double damping = 1e-6;
    int stalls = 0;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      if (by_site_) {
        HCCLSIM_RETURN_IF_ERROR(FitSites(change, weights));
        HCCLSIM_ASSIGN_OR_RETURN(residuals, Residuals(change, weights));
      }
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
        const VectorXd trial = BoundedStep(residuals, weights, change, pull, damping);
        HCCLSIM_ASSIGN_OR_RETURN(const VectorXd trial_residuals, Residuals(trial, weights));
        after = std::min(before, objective(trial_residuals, trial));
        damping = after < before ? damping / 4 : damping * 10 + pull;
        if (after >= before) continue;
        change = trial;
        residuals = trial_residuals;
      }
      if (progress_ != nullptr) progress_->Advance(1);
      stalls = after > before * 0.998 ? stalls + 1 : 0;
      if (stalls == kMostStalls) break;
    }
    return absl::OkStatus();
  }

  ClusterDescription DescriptionAt(const VectorXd& change) const {
    ClusterDescription description = start_;
    const std::vector<Figure> all = FiguresWithRanges(description);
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
    Overheads* overheads;  // null if they are those of the description
  };

  std::vector<Figure> FiguresWithRanges(ClusterDescription& description) const {
    std::vector<Figure> all = FiguresOf(description);
    for (Figure& figure : all) {
      const auto range = std::ranges::find(ranges_, figure.name, &FigureRange::name);
      if (range == ranges_.end()) continue;
      figure.least = range->least;
      figure.most = range->most;
    }
    return all;
  }

  absl::Status FitSites(const VectorXd& change, VectorXd weights) {
    for (Index index = 0; index < weights.size(); ++index) {
      if (RowAt(index).overheads == nullptr) weights[index] = 0;
    }
    HCCLSIM_ASSIGN_OR_RETURN(const VectorXd device_us, Times(change, weights));
    for (auto& [site, overheads] : sites_) {
      std::vector<SiteSample> samples;
      for (Index index = 0; index < weights.size(); ++index) {
        if (RowAt(index).overheads != &overheads) continue;
        samples.push_back({device_us[index], RowAt(index).measured->time_us, weights[index]});
      }
      overheads = FitOverheads(samples, overheads);
    }
    return absl::OkStatus();
  }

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

  // A figure that would leave its range stays at its end, and the others are solved without it.
  VectorXd BoundedStep(const VectorXd& residuals, const VectorXd& weights, const VectorXd& change,
                       double pull, double damping) const {
    constexpr double kUnmoved = 1e-9;
    constexpr double kHeld = 1e9;
    VectorXd dampings = VectorXd::Constant(change.size(), damping);
    for (;;) {
      const VectorXd step = Step(residuals, weights, change, pull, dampings);
      VectorXd trial = Bounded(change + step);
      bool holds_more = false;
      for (Index index = 0; index < step.size(); ++index) {
        if (dampings[index] == kHeld || std::abs(step[index]) < kUnmoved ||
            std::abs(trial[index] - change[index]) >= kUnmoved) {
          continue;
        }
        dampings[index] = kHeld;
        holds_more = true;
      }
      if (!holds_more) return trial;
    }
  }

  // The minimum of the linearised loss, by reweighted least squares.
  VectorXd Step(const VectorXd& residuals, const VectorXd& weights, const VectorXd& change,
                double pull, const VectorXd& dampings) const {
    VectorXd step = VectorXd::Zero(change.size());
    for (int round = 0; round < 20; ++round) {
      const VectorXd left = residuals + slopes_.lazyProduct(step);
      const VectorXd robust =
          weights.array() * kOutlier / (left.array().square() + kOutlier * kOutlier).sqrt();
      const MatrixXd weighted = robust.asDiagonal() * slopes_;
      MatrixXd normal = weighted.transpose().lazyProduct(slopes_);
      normal.diagonal().array() += pull + dampings.array();
      step = Eigen::LDLT<MatrixXd>(normal).solve(
          VectorXd(-weighted.transpose().lazyProduct(residuals) - pull * change));
    }
    return step / std::max(1.0, step.cwiseAbs().maxCoeff());
  }

  // Of the rows with a weight. One that has overheads of its own is timed without any.
  absl::StatusOr<VectorXd> Times(const VectorXd& change, const VectorXd& weights) const {
    const ClusterDescription description = DescriptionAt(change);
    ClusterDescription bare = description;
    for (const TimingMode timing : kTimingModes) SetOverheads(bare, timing, {});
    VectorXd times = VectorXd::Zero(weights.size());
    const auto evaluate = [&](Index index) -> absl::Status {
      const Row& row = RowAt(index);
      if (weights[index] == 0) return absl::OkStatus();
      ProgressMeter part(progress_);
      part.Advance(0);
      HCCLSIM_ASSIGN_OR_RETURN(
          const Cluster cluster,
          ClusterFor(*row.measured, row.overheads != nullptr ? &bare : &description));
      HCCLSIM_ASSIGN_OR_RETURN(times[index],
                               PredictedMicroseconds(*row.measured, row.schedule, cluster, &part));
      return absl::OkStatus();
    };
    HCCLSIM_RETURN_IF_ERROR(ParallelFor(rows_.size(), [&](size_t turn) {
      return evaluate(static_cast<Index>(rows_.size() - 1 - turn));
    }));
    return times;
  }

  // log(predicted / measured) of the rows with a weight.
  absl::StatusOr<VectorXd> Residuals(const VectorXd& change, const VectorXd& weights) const {
    HCCLSIM_ASSIGN_OR_RETURN(VectorXd values, Times(change, weights));
    for (Index index = 0; index < values.size(); ++index) {
      const Row& row = RowAt(index);
      if (weights[index] == 0) continue;
      const double time_us =
          row.overheads != nullptr ? row.overheads->TimeOf(values[index]) : values[index];
      values[index] = std::log(std::max(time_us, 1e-6) / row.measured->time_us);
    }
    return values;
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
    const std::vector<Figure> all = FiguresWithRanges(here);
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
  std::span<const FigureRange> ranges_;
  bool by_site_;
  ProgressMeter* progress_;
  std::map<std::pair<std::string, TimingMode>, Overheads> sites_;
  std::vector<Row> rows_;
  VectorXd weights_;
  MatrixXd slopes_;  // row x figure
};

}  // namespace

absl::StatusOr<FigureFit> SolveFigures(std::span<const Measurement> rows,
                                       const ClusterDescription& start,
                                       const std::vector<size_t>& figures, bool by_site,
                                       const BuildOptions& options,
                                       std::span<const FigureRange> ranges) {
  if (options.progress != nullptr) options.progress->StartPhase("fitting", kMostIterations);
  Fit fit(start, figures, ranges, by_site, options.progress);
  HCCLSIM_RETURN_IF_ERROR(fit.AddRows(rows, options));
  VectorXd change = VectorXd::Zero(static_cast<Index>(figures.size()));
  HCCLSIM_RETURN_IF_ERROR(fit.Solve(change));
  FigureFit result{fit.DescriptionAt(change), {}};
  for (const double error : fit.Uncertainty()) result.determined.push_back(error < kLoosest);
  return result;
}

}  // namespace hcclsim
