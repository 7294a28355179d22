// How far measurements lie from predictions, at sites that the fit did not see.
#pragma once

#include "simulator/engine/engine.h"

namespace hcclsim {

struct ErrorRange {
  Chip chip = Chip::kIdeal;
  bool on_host = false;      // of host loops and single calls, and not of device times
  uint64_t least_bytes = 0;  // it holds from this data size up to that of the next
  double low = 1;            // four of five measured times lie between these multiples
  double high = 1;
  double median = 0;  // absolute error, as a fraction
};

// Null if the chip has too few measurements.
const ErrorRange* ErrorRangeOf(Chip chip, TimingMode timing, uint64_t bytes);
// The least gain, as a fraction, that the model can tell. On a chip without a range, the largest of
// the other chips'.
double LeastClearGain(Chip chip, TimingMode timing, uint64_t bytes);
// Why no range holds for the first `ranks` ranks of a real cluster; empty if one does.
std::string WhyUnmeasured(const Cluster& cluster, Rank ranks);

}  // namespace hcclsim
