// Flight-recorder dumps, as a pickle or as JSON. The input is the dump of rank 1, and then of ranks
// 0 and 2 with one bit changed, so that they nearly agree.
// Seeds: tests/data/logs/recorder_op_differs/hccl_trace_rank_? tests/data/inputs/recorder.json
#include "hccl/job_logs/recorder.h"
#include "tests/fuzz/use_history.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  if (size < 2) return 0;
  std::string bytes(reinterpret_cast<const char*>(data), size);
  std::vector<job_logs::RankLog> dumps;
  for (const Rank rank : {1U, 0U, 2U}) {
    absl::StatusOr<job_logs::RankLog> dump = job_logs::ReadRecorderDump(bytes, "dump", rank);
    if (dump.ok()) dumps.push_back(*std::move(dump));
    bytes[std::hash<std::string>()(bytes) % size] ^= 1;
  }
  UseHistory(job_logs::HistoryOfDumps(std::move(dumps)));
  return 0;
}
