// The C++ side of call_cost.py. For each line "OP BYTES CLUSTER CALLS" of its input, it checks and
// times that job CALLS times, and prints the CPU seconds of one call and the job's time.
#include <ctime>
#include <iostream>

#include "simulator/job/run.h"

int main() {
  using namespace hcclsim;
  std::string op;
  std::string cluster;
  uint64_t bytes = 0;
  for (int calls = 0; std::cin >> op >> bytes >> cluster >> calls;) {
    const job::JobRequest request{.collective = {.op = ParseOperator(op).value()},
                                  .size = {.bytes = bytes},
                                  .cluster = {.spec = cluster}};
    double time_us = 0;
    const std::clock_t start = std::clock();
    for (int call = 0; call < calls; ++call) {
      time_us = job::Run(job::Open(request).value()).value().time_us().value();
    }
    fmt::print("{} {}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls,
               time_us);
    std::fflush(stdout);
  }
  return 0;
}
