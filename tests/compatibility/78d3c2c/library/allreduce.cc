// What `hcclsim run --op allreduce --size 64M --cluster a2:2x8` does, through the library.
#include "hccl/collectives/collectives.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/engine/engine.h"

using namespace hcclsim;

int main() {
  const Cluster cluster = Cluster::FromPreset("a2:2x8").value();
  const Built built =
      BuildCollective({.op = OpType::kAllReduce, .count = 16 << 20}, cluster).value();
  const std::vector<Finding> findings = Check(built.schedule, cluster);
  const Timing timing = Simulate(built.schedule, cluster).value();
  fmt::print("{}: {:.3f} us, {}\n", built.choice.name, ToMicroseconds(timing.time),
             VerdictText(findings));
  return HasError(findings) ? 1 : 0;
}
