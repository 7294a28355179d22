#include "simulator/analysis/error_ranges.h"

#include <algorithm>

namespace hcclsim {
namespace {

// Each chip's sizes ascend.
constexpr auto kRanges = std::to_array<ErrorRange>({
#include "simulator/analysis/error_ranges.inc"
});

}  // namespace

const ErrorRange* ErrorRangeOf(Chip chip, TimingMode timing, uint64_t bytes) {
  const ErrorRange* found = nullptr;
  for (const ErrorRange& range : kRanges) {
    if (range.chip == chip && range.on_host == (timing != TimingMode::kDevice) &&
        range.least_bytes <= bytes) {
      found = &range;
    }
  }
  return found;
}

double LeastClearGain(Chip chip, TimingMode timing, uint64_t bytes) {
  if (chip == Chip::kIdeal) return 0;
  if (const ErrorRange* own = ErrorRangeOf(chip, timing, bytes)) return own->median;
  double largest = 0;
  for (const ErrorRange& range : kRanges) {
    if (&range == ErrorRangeOf(range.chip, timing, bytes))
      largest = std::max(largest, range.median);
  }
  return largest;
}

std::string WhyUnmeasured(const Cluster& cluster, Rank ranks) {
  constexpr Rank kMostMeasuredRanks = 128;
  constexpr Rank kA2MeshRanks = 8;
  const Chip chip = cluster.chip();
  if (chip == Chip::k950) return "no measurement of the 950 is known";
  if (ErrorRangeOf(chip, TimingMode::kDevice, 0) == nullptr) {
    return fmt::format("the {} has only a few measurements, from one site", NameOf(chip));
  }
  if (ranks > kMostMeasuredRanks) {
    return fmt::format("no measurement of more than {} ranks is known", kMostMeasuredRanks);
  }
  const Rank last = ranks - 1;
  if ((chip == Chip::kA2 ? cluster.ServerOf(last) : cluster.PodOf(last)) > 0) {
    return "only single transfers were measured over RoCE, no whole collective";
  }
  return chip == Chip::kA2 && ranks > kA2MeshRanks ? "nothing was measured over a Box16's PCIe"
                                                   : "";
}

}  // namespace hcclsim
