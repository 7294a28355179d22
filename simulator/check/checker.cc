#include "simulator/check/checker.h"

#include "simulator/check/walk.h"

namespace hcclsim {
namespace {

std::unique_ptr<check::Walk> StartWalk(const Resources& resources, Cluster cluster,
                                       const CheckOptions& options, bool advances_meter) {
  return std::make_unique<check::Walk>(
      resources, std::move(cluster),
      check::Walk::Options{options.deterministic, options.forget_every},
      check::Progress(options.progress, advances_meter));
}

}  // namespace

Checker::Checker(const Resources& resources, Cluster cluster, CheckOptions options)
    : walk_(StartWalk(resources, std::move(cluster), options, /*advances_meter=*/false)) {}
Checker::~Checker() = default;

void Checker::Feed(SegmentPtr segment) { walk_->Feed(std::move(segment)); }
std::vector<Finding> Checker::Finish() { return walk_->Finish(); }
std::string Checker::Drawing() const { return walk_->Drawing(); }

std::vector<Finding> Check(const Schedule& schedule, const Cluster& cluster, CheckOptions options) {
  if (options.progress != nullptr) {
    uint64_t tasks = 0;
    for (const SegmentPtr& segment : schedule.segments) tasks += segment->tasks.size();
    options.progress->StartPhase("checking", tasks);
  }
  const std::unique_ptr<check::Walk> walk =
      StartWalk(schedule.resources, cluster, options, /*advances_meter=*/true);
  for (const SegmentPtr& segment : schedule.segments) walk->Feed(segment);
  return walk->Finish();
}

}  // namespace hcclsim
