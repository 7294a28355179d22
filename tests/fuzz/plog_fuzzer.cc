// Any plog files that read must be diagnosed and replayed without a crash. Form feeds part files.
// Seed group: tests/data/logs/rank_missing_call/debug/plog/* tests/data/inputs/plog.log
// Seeds: tests/data/inputs/plog.log tests/data/logs/dtype_differs_950/debug/plog/*
#include "hccl/job_logs/plog.h"
#include "tests/fuzz/use_history.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  job_logs::PlogReader reader;
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  while (!rest.empty()) {
    const size_t end = std::min(rest.find('\f'), rest.size() - 1) + 1;
    reader.Read(rest.substr(0, end), "job.log", "");
    rest.remove_prefix(end);
  }
  UseHistory(std::move(reader).Finish());
  return 0;
}
