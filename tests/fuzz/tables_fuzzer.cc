// Count matrices, measurements in every text form, and the shards of a study, which must also merge
// and print.
// Seeds: tests/data/inputs/*.csv tests/data/inputs/*.log tests/data/inputs/study.json
// Seeds: tests/data/inputs/communication.json tests/data/inputs/trace.json
// Seeds: ../shared/data/measured/raw/hccl_test/*.log
#include <cstdlib>

#include "hccl/text/csv.h"
#include "simulator/analysis/measurements.h"
#include "simulator/analysis/settings.h"
#include "simulator/output/study_output.h"
#include "simulator/report/report.h"

namespace hcclsim {
namespace {

void TryStudy(std::string_view text) {
  std::vector<std::string> warnings;
  const absl::StatusOr<Study> shard = ReadStudy(text, warnings);
  const absl::StatusOr<Study> study = shard.ok() ? MergeShards({*shard}) : shard;
  if (!study.ok()) return;
  if (!ReadStudy(StudyJson(*study), warnings).ok()) std::abort();
  Output out;
  output::PrintStudyCsv(*study, out);
  (study->is_search ? output::PrintSearch : output::PrintSweep)(*study, out);
  report::StudyPage(*study);
  if (!study->is_search) return;
  SettingsScript(*study);
  TunerJson(*study).IgnoreError();
}

}  // namespace
}  // namespace hcclsim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  static const MeasurementContext kContext{Cluster::Ideal(8), OpType::kAllReduce};
  const absl::StatusOr<std::string> text = DecodeText({reinterpret_cast<const char*>(data), size});
  if (!text.ok()) return 0;
  ReadMeasurements(*text, "fuzz", kContext).IgnoreError();
  for (const size_t rows : {size_t{1}, size_t{3}}) {
    const absl::StatusOr<std::vector<uint64_t>> counts = ReadCounts(*text, rows, 3);
    if (counts.ok() && counts->size() != rows * 3) std::abort();
  }
  TryStudy(*text);
  return 0;
}
