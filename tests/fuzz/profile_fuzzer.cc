// A profile's text files. Form feeds part a trace or communication.json, a matrix, the kernels and
// the metadata.
// Seeds: tests/data/inputs/trace.json tests/data/inputs/communication.json
// Seed group: tests/data/inputs/profile/?_*
#include "hccl/job_logs/profile.h"
#include "tests/fuzz/use_history.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim::job_logs;
  const std::vector<std::string_view> parts =
      hcclsim::Split({reinterpret_cast<const char*>(data), size}, "\f");
  const std::array readers = {ReadProfileJson, ReadCommunicationMatrix, ReadKernelDetails,
                              ReadProfilerMetadata};
  std::array<Capture, 2> captures = {Capture{.rank = 0}, Capture{.rank = 1}};
  for (size_t index = 0; index < std::min(parts.size(), readers.size()); ++index) {
    readers[index](parts[index], captures[0]).IgnoreError();
  }
  ReadProfileJson(parts.back(), captures[1]).IgnoreError();
  UseHistory(HistoryOfProfile(captures));
  return 0;
}
