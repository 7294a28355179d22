// The search at one size: every algorithm at the given buffer size, then the split ratio and the
// buffer size for the leaders.
#include <algorithm>
#include <map>
#include <numeric>

#include "hccl/cluster/fabric.h"
#include "hccl/collectives/selection.h"
#include "hccl/synthesis/synthesis.h"
#include "simulator/analysis/error_ranges.h"
#include "simulator/analysis/settings.h"
#include "simulator/analysis/trial.h"

namespace hcclsim {
namespace {

// Unless the user names it, a candidate with this many times the tasks of HCCL's own choice is not
// tried.
constexpr uint64_t kTaskAllowance = 4;
constexpr uint64_t kLeastAllowance = 100'000;
// On a chip's own wiring, a larger search leaves out synthesis, which would be most of its cost.
constexpr Rank kMostRanksWithSynthesis = 64;

std::vector<Rank> AllRanksOf(const Cluster& cluster) {
  std::vector<Rank> ranks(cluster.ranks());
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

// One call by `members`, while the cluster's other ranks do nothing.
absl::StatusOr<Built> BuildAmong(std::span<const Rank> members, const Collective& collective,
                                 const Cluster& cluster, const BuildOptions& options) {
  if (members.size() == cluster.ranks() && std::ranges::is_sorted(members)) {
    return BuildCollective(collective, cluster, options);
  }
  const auto size = static_cast<Rank>(members.size());
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, size));
  ScheduleBuilder builder(cluster, options.wqe_mode);
  Invocation call = {builder.writer().AddComm({"members", {members.begin(), members.end()}}),
                     std::make_shared<const Collective>(collective)};
  for (Rank position = 0; position < size; ++position) {
    const Rank rank = members[position];
    const UserBuffers buffers = builder.writer().AddUserBuffers(rank, collective, size, position);
    call.members.push_back({rank, builder.UserThread(rank), buffers.input, buffers.output});
  }
  HCCLSIM_ASSIGN_OR_RETURN(Choice choice, AppendCollective(builder, call, options));
  return Built{std::move(builder).Finish(), std::move(choice)};
}

// No run of `schedule` is shorter than its busiest link needs, or its longest stream's overheads.
double LeastMicroseconds(const Schedule& schedule, const Cluster& cluster) {
  const Resources& resources = schedule.resources;
  std::vector<double> stream_us(resources.streams.size());
  std::vector<double> channel_bytes(resources.channels.size());
  double least = 0;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      const ModeFigures& mode = cluster.description().mode(run.mode);
      const double least_signal_us = std::min(mode.task_us, mode.ForkMicroseconds());
      for (const Task& task : segment->TasksOf(run)) {
        if (!IsDescriptor(task.kind)) continue;
        const bool may_fork = task.kind == Kind::kLocalRecord || task.kind == Kind::kWait;
        stream_us[run.stream] += may_fork ? least_signal_us : mode.task_us;
      }
      least = std::max(least, stream_us[run.stream]);
    }
    for (const Move& move : segment->moves) {
      channel_bytes[move.channel] += static_cast<double>(move.bytes);
    }
  }
  absl::flat_hash_map<uint64_t, double> link_us;
  for (size_t id = 0; id < channel_bytes.size(); ++id) {
    const Channel& channel = resources.channels[id];
    const Path path = cluster.fabric().PathBetween(channel.from, channel.to, channel.transport,
                                                   channel.over_switch);
    if (path.routes.size() != 1) continue;
    for (const Hop& hop : path.routes[0]) {
      double& busy_us = link_us[hop.link.key()];
      busy_us += channel_bytes[id] / hop.rate / 1e3;
      least = std::max(least, busy_us);
    }
  }
  return least;
}

// The algorithms that are tried for `op` at one level of a combination, in their order.
std::vector<const Algorithm*> TriedAt(uint32_t LevelOrder::* level,
                                      const AlgorithmRegistry& registry, OpType op) {
  std::vector<const Algorithm*> tried;
  for (const Algorithm& algorithm : registry.all()) {
    const bool serves =
        level == &LevelOrder::top ? algorithm.Supports(op) : ServesBelowTop(algorithm, op);
    if (algorithm.level_order.*level != 0 && serves) tried.push_back(&algorithm);
  }
  std::ranges::stable_sort(tried, {},
                           [&](const Algorithm* one) { return one->level_order.*level; });
  return tried;
}

class Search {
 public:
  struct Candidate {
    BuildOptions options;
    Point point;
  };

  // The meter of `options` advances by one for each algorithm that Best or Default tries.
  Search(std::vector<Rank> members, const Collective& collective, const Cluster& cluster,
         BuildOptions options, TimingMode timing)
      : members_(std::move(members)),
        collective_(collective),
        cluster_(cluster),
        topology_(cluster, members_),
        options_(std::move(options)),
        timing_(timing),
        progress_(options_.progress),
        part_(progress_) {
    options_.progress = &part_;
  }

  absl::StatusOr<Candidate> Default() {
    options_.algorithm = "auto";
    HCCLSIM_ASSIGN_OR_RETURN(const Built built,
                             BuildAmong(members_, collective_, cluster_, options_));
    default_tasks_ = CountTasks(built.schedule).tasks;
    return Best({"auto"}, false);
  }

  // After Default: passes over what is far larger than it, or cannot beat its time.
  void MustBeat(double time_us) {
    cutoff_us_ = time_us;
    options_.max_tasks = std::clamp(kTaskAllowance * default_tasks_, kLeastAllowance, kMaxTasks);
  }

  // The fastest of `algorithms` that passes the check. An earlier one wins a tie.
  absl::StatusOr<Candidate> Best(const std::vector<std::string>& algorithms, bool vary_buffer) {
    std::vector<Candidate> field;
    for (const std::string& algorithm : algorithms) {
      BuildOptions options = options_;
      options.algorithm = algorithm;
      HCCLSIM_RETURN_IF_ERROR(Enter(options, field));
      if (progress_ != nullptr) progress_->Advance(1);
      options.fixed_split_ratio = true;
      HCCLSIM_ASSIGN_OR_RETURN(const Selection selection,
                               Select(collective_, cluster_, topology_, options));
      // HCCL's own choice is compared as HCCL would run it.
      if (!selection.choice.uses_split_ratio || !NamesAlgorithms(algorithm)) continue;
      for (const double ratio : {0.2, 0.3, 0.4, 0.6, 0.7, 0.8}) {
        options.split_ratio = ratio;
        HCCLSIM_RETURN_IF_ERROR(Enter(options, field));
      }
    }
    SortByTime(field);
    constexpr size_t kLeaders = 2;
    for (size_t leader = 0, leaders = std::min(field.size(), vary_buffer ? kLeaders : 0);
         leader < leaders; ++leader) {
      BuildOptions options = field[leader].options;
      for (const uint64_t megabytes : {50U, 100U, 400U, 800U, 1600U}) {
        options.buffsize = megabytes << 20;
        const uint64_t bytes = DataSizeOf(collective_, cluster_.ranks());
        // Both buffers hold all of the data with room to spare, so the schedule is the same.
        if (2 * bytes <= std::min(options.buffsize, options_.buffsize) ||
            options.buffsize < uint64_t{128} * cluster_.ranks()) {
          continue;
        }
        HCCLSIM_RETURN_IF_ERROR(Enter(options, field));
      }
    }
    SortByTime(field);
    for (Candidate& candidate : field) {
      HCCLSIM_ASSIGN_OR_RETURN(candidate.point, Tried(candidate.options, true));
      if (candidate.point.verdict == "success") return candidate;
    }
    return Invalid("no algorithm tried is valid for {} on this cluster; `hcclsim run` shows why",
                   LowerNameOf(collective_.op));
  }

 private:
  static void SortByTime(std::vector<Candidate>& field) {
    std::ranges::stable_sort(field, {},
                             [](const Candidate& candidate) { return candidate.point.time_us; });
  }

  absl::Status Enter(const BuildOptions& options, std::vector<Candidate>& field) {
    const absl::StatusOr<Point> point = Tried(options, false);
    if (point.ok() && point->verdict != "failed") field.push_back({options, *point});
    const bool does_not_fit =
        absl::IsResourceExhausted(point.status()) || absl::IsFailedPrecondition(point.status());
    return does_not_fit ? absl::OkStatus() : point.status();
  }

  absl::StatusOr<Point> Time(const BuildOptions& options, bool check) const {
    HCCLSIM_ASSIGN_OR_RETURN(const Built built,
                             BuildAmong(members_, collective_, cluster_, options));
    if (!check && cutoff_us_ && LeastMicroseconds(built.schedule, cluster_) > *cutoff_us_) {
      return absl::ResourceExhaustedError("it cannot win");
    }
    return TryBuilt(built, cluster_, options, timing_, check);
  }

  // Many spellings come to the same schedule, which is timed once.
  absl::StatusOr<Point> Tried(const BuildOptions& options, bool check) {
    HCCLSIM_ASSIGN_OR_RETURN(const Selection selection,
                             Select(collective_, cluster_, topology_, options));
    const auto [entry, added] = tried_.try_emplace(
        {selection.choice.name, selection.choice.mode, options.buffsize, options.split_ratio});
    absl::StatusOr<Point>& point = entry->second;
    if (added || (check && point.ok() && point->verdict == "NULL")) {
      point = Time(options, check);
    }
    return point;
  }

  std::vector<Rank> members_;
  const Collective& collective_;
  const Cluster& cluster_;
  Topology topology_;
  BuildOptions options_;
  TimingMode timing_;
  ProgressMeter* progress_;
  ProgressMeter part_;
  uint64_t default_tasks_ = 0;
  std::optional<double> cutoff_us_;
  std::map<std::tuple<std::string, ExpansionMode, uint64_t, double>, absl::StatusOr<Point>> tried_;
};

std::vector<std::string> AlgorithmsOn(const Topology& topology, OpType op, const Cluster& cluster,
                                      const AlgorithmRegistry& registry) {
  std::vector<std::string> names = {"auto"};
  for (const Algorithm& algorithm : registry.all()) {
    const bool fits_chip = !algorithm.whole_call || algorithm.whole_call_chip == cluster.chip();
    if (fits_chip && algorithm.Supports(op)) names.push_back(algorithm.name);
  }
  const Rank most_ranks =
      cluster.description().graph.empty() ? kMostRanksWithSynthesis : kMostSynthRanks;
  const auto with_synthesis = [&] {
    if (topology.size() <= most_ranks && registry.Find(kSynth) == nullptr)
      names.emplace_back(kSynth);
    return names;
  };
  if (op == OpType::kAllToAll || HasMatrix(op) || topology.servers() == 1) return with_synthesis();
  std::vector<std::string> middles = {""};
  if (topology.extent(1) > 1 && topology.extent(2) > 1) {
    middles.clear();
    for (const Algorithm* middle : TriedAt(&LevelOrder::middle, registry, op)) {
      middles.push_back(middle->name + "+");
    }
  }
  for (const Algorithm* inside : TriedAt(&LevelOrder::in_server, registry, op)) {
    const std::vector<Chip>& chips = inside->level_order.server_chips;
    if (!chips.empty() && std::ranges::count(chips, cluster.chip()) == 0) continue;
    for (const std::string& middle : middles) {
      for (const Algorithm* top : TriedAt(&LevelOrder::top, registry, op)) {
        names.push_back(fmt::format("{}+{}{}", inside->name, middle, top->name));
      }
    }
  }
  return with_synthesis();
}

absl::StatusOr<BuildOptions> BestOf(const std::vector<std::string>& all, Search search,
                                    const BuildOptions& options) {
  // Another algorithm may be valid where the default is not.
  if (const auto by_default = search.Default(); by_default.ok()) {
    search.MustBeat(by_default->point.time_us);
  }
  HCCLSIM_ASSIGN_OR_RETURN(Search::Candidate best, search.Best(all, false));
  best.options.progress = options.progress;
  best.options.max_tasks = options.max_tasks;
  return best.options;
}

}  // namespace

std::vector<std::string> AllAlgorithmsFor(OpType op, const Cluster& cluster,
                                          const AlgorithmRegistry& registry) {
  return AlgorithmsOn(Topology(cluster, AllRanksOf(cluster)), op, cluster, registry);
}

absl::StatusOr<BuildOptions> BestOptions(const Collective& collective, const Cluster& cluster,
                                         const BuildOptions& options, TimingMode timing) {
  const std::vector<std::string> all = AllAlgorithmsFor(collective.op, cluster, *options.registry);
  if (options.progress != nullptr) options.progress->StartPhase("searching", 1 + all.size());
  return BestOf(all, Search(AllRanksOf(cluster), collective, cluster, options, timing), options);
}

absl::StatusOr<BuildOptions> BestOptionsAmong(std::span<const Rank> members,
                                              const Collective& collective, const Cluster& cluster,
                                              const BuildOptions& options, TimingMode timing) {
  return BestOf(AlgorithmsOn(Topology(cluster, members), collective.op, cluster, *options.registry),
                Search({members.begin(), members.end()}, collective, cluster, options, timing),
                options);
}

absl::StatusOr<Study> Tune(const StudyPlan& plan) {
  const OpType op = plan.collective.op;
  const std::vector<std::string> settable = SettableAlgorithms(plan.cluster, op);
  std::vector<std::string> all = plan.algorithms.empty() ? settable : plan.algorithms;
  if (plan.algorithms.empty()) {
    std::ranges::copy(AllAlgorithmsFor(op, plan.cluster, *plan.options.registry),
                      std::back_inserter(all));
  }
  const auto points_at = [&](const Collective& call, uint64_t bytes,
                             size_t) -> absl::StatusOr<std::vector<Point>> {
    Search search(AllRanksOf(plan.cluster), call, plan.cluster, plan.options, plan.timing);
    HCCLSIM_ASSIGN_OR_RETURN(Search::Candidate by_default, search.Default());
    if (plan.algorithms.empty()) search.MustBeat(by_default.point.time_us);
    HCCLSIM_ASSIGN_OR_RETURN(Search::Candidate by_setting, search.Best(settable, true));
    HCCLSIM_ASSIGN_OR_RETURN(Search::Candidate best, search.Best(all, true));
    if (plan.algorithms.empty() && by_setting.point.time_us <= best.point.time_us) {
      best = by_setting;
    }
    if (by_setting.options.algorithm != "auto") {
      by_setting.point.hccl_algo = by_setting.options.algorithm;
    }
    by_default.point.series = "default";
    by_setting.point.series = "settable";
    std::vector<Point> points = {best.point, by_setting.point, by_default.point};
    for (const Entrant& entrant : plan.entrants) {
      if (entrant.bytes != bytes) continue;
      ProgressMeter part(plan.options.progress);
      HCCLSIM_ASSIGN_OR_RETURN(
          Point point,
          At(entrant.name, TrySchedule(*entrant.schedule, plan.cluster, plan.timing, true, &part)));
      point.algorithm = entrant.name;
      point.series = "entrant";
      if (point.verdict == "success" && point.time_us < points[0].time_us) points[0] = point;
      points.push_back(std::move(point));
    }
    points[0].series = "best";
    const double clear = 1 + LeastClearGain(plan.cluster.chip(), plan.timing, bytes);
    for (Point& winner : std::span(points).first(2)) {
      const double default_us = by_default.point.time_us;
      winner.within_error = winner.time_us < default_us && default_us < winner.time_us * clear;
    }
    return points;
  };
  StartStudyPhase(plan, "tuning", 1 + settable.size() + all.size());
  return RunStudy(plan, true, 1, points_at);
}

}  // namespace hcclsim
