#include "simulator/runtime/ccu/loop_time.h"

#include <numeric>

#include "hccl/cluster/fabric.h"

namespace hcclsim::ccu {
namespace {

// For how long each link is busy, by Link::key.
using Load = absl::flat_hash_map<uint64_t, double>;

double TimeAt(double rate, double bytes) { return rate > 0 ? 1e3 * bytes / rate : 0; }

Path PathOf(const Cluster& cluster, Rank rank, const Step& step) {
  if (step.channel == nullptr) return cluster.fabric().PathBetween(rank, rank, Transport::kSdma);
  const Rank peer = step.channel->peer;
  return cluster.fabric().PathBetween(step.reads ? peer : rank, step.reads ? rank : peer,
                                      Transport::kUb, step.channel->over_switch);
}

// A reduction of buffers is one task for each operand after the first.
double TasksOf(const Step& step) {
  return step.op == Op::kMove ? 1 : static_cast<double>(step.sources.size() - 1);
}

double BytesOf(const Step& step) { return TasksOf(step) * static_cast<double>(step.bytes); }

void AddLoad(const Path& path, double bytes, Load& load) {
  for (const Route& route : path.routes) {
    for (const Hop& hop : route) {
      load[hop.link.key()] += TimeAt(hop.rate, bytes / static_cast<double>(path.routes.size()));
    }
  }
}

double Busiest(const Path& path, Load& load) {
  double most = 0;
  for (const Route& route : path.routes) {
    for (const Hop& hop : route) most = std::max(most, load[hop.link.key()]);
  }
  return most;
}

}  // namespace

LoopTime::LoopTime(const Cluster& cluster, Rank rank, std::span<const Step> body) {
  const ClusterDescription& description = cluster.description();
  const ModeFigures& mode = description.mode(kModeOfLoops);
  const double task = mode.task_us * kMicrosecond;
  Load whole;
  for (size_t first = 0; first < body.size();) {
    if (body[first].op == Op::kWait) {
      steps_.push_back({&body[first++], task});
      continue;
    }
    // The moves between two waits share their links.
    Load together;
    std::vector<Path> paths;
    for (size_t index = first; index < body.size() && body[index].op != Op::kWait; ++index) {
      paths.push_back(PathOf(cluster, rank, body[index]));
      AddLoad(paths.back(), BytesOf(body[index]), together);
      AddLoad(paths.back(), BytesOf(body[index]), whole);
    }
    for (const Path& path : paths) {
      const Step& step = body[first++];
      const LinkFigures& link = description.link(path.kind);
      Load own;
      AddLoad(path, BytesOf(step), own);
      const double alone =
          std::max({Busiest(path, own), TimeAt(link.stream_rate, BytesOf(step)),
                    TimeAt(step.channel == nullptr ? mode.copy_rate : mode.StreamRateOn(link),
                           BytesOf(step))});
      steps_.push_back({&step, TasksOf(step) * (task + link.latency_us * kMicrosecond) + task,
                        std::max(Busiest(path, together),
                                 alone / (step.reduction ? description.reduce_efficiency : 1))});
    }
  }
  for (const auto& [link, busy] : whole) pace_ = std::max(pace_, busy);
}

std::vector<double> LoopTime::Timeline(double slices) const {
  double now = 0;
  std::vector<double> times;
  std::vector<std::pair<const Step*, double>> ends;
  for (const auto& [step, fixed, for_each_slice] : steps_) {
    if (step->op == Op::kWait) {
      for (const auto& [move, end] : ends) {
        if (move->signal == step->signal && (move->mask & step->mask) != 0)
          now = std::max(now, end);
      }
      now += fixed;
    } else {
      ends.emplace_back(step, now + fixed + slices * for_each_slice);
    }
    times.push_back(now);
  }
  return times;
}

double LoopTime::Trip(double slices) const { return steps_.empty() ? 0 : Timeline(slices).back(); }

std::vector<double> LoopTime::Latencies() const {
  std::vector<double> times = Timeline(0);
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  return times;
}

double LoopTime::Total(uint64_t passes, uint64_t copies, double slices) const {
  const double trip = Trip(slices);
  const uint64_t turns = (passes + copies - 1) / copies;
  const auto paces = [&](uint64_t count) { return static_cast<double>(count) * slices * pace_; };
  return std::max(paces(passes - 1) + trip,
                  paces((passes - 1) % copies) + static_cast<double>(turns) * trip);
}

}  // namespace hcclsim::ccu
