// Whatever parses must print as text that parses to the same value.
// Seed lines: tests/data/encodings/describe.jsonl
#include <cstdlib>

#include "hccl/vectors/lines.h"
#include "tasks/descriptors/text.h"

namespace {

template <typename Parse>
void CheckRoundTrip(std::string_view text, Parse parse) {
  const auto value = parse(text);
  if (!value.ok()) return;
  const absl::StatusOr<std::string> printed = hcclsim::Describe(*value);
  if (!printed.ok() || parse(*printed) != value) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  CheckRoundTrip(text, hcclsim::ParseDescriptor);
  CheckRoundTrip(text, hcclsim::ParseCollOpParams);
  hcclsim::Output out;
  ConvertLines(text, hcclsim::vectors::Conversion::kDescribe, out).IgnoreError();
  return 0;
}
