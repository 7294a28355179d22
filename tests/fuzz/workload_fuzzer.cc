// Any workload that reads must build, or be refused, without a crash.
// Seeds: examples/workloads/*.jsonl tests/data/inputs/workload.jsonl
#include "hccl/workload/build.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  std::vector<std::string> warnings;
  absl::StatusOr<Workload> workload =
      ReadWorkloadFile({reinterpret_cast<const char*>(data), size}, warnings);
  if (!workload.ok() || workload->ranks() > 16 || workload->settings().repeat > 4) return 0;
  const Cluster cluster = Cluster::Ideal(workload->ranks());
  // Large counts would make more tasks than there is time for.
  BuildWorkload(*std::move(workload), cluster, {.build = {.max_tasks = 20'000}}).IgnoreError();
  return 0;
}
