// Count matrices, measurements, shards, HCCL_ALGO strings, quantities and text encodings.
// Seeds: ../shared/data/measured/raw/hccl_test/*.log
// ../shared/data/measured/raw/profiler/*8_rank0/communication.json Seed lines:
// bench/accuracy/collectives.csv
#include <cstdint>
#include <string>

#include "hccl/collectives/selection.h"
#include "hccl/text/csv.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"
#include "simulator/analysis/measurements.h"
#include "simulator/analysis/study.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const MeasurementContext context{Cluster::Ideal(8), OpType::kAllReduce};
  const std::string header =
      "series,chip,servers,ranks,op,dtype,bytes,bytes_meaning,time_us,tool,mode,source\n";
  for (const std::string& measurements : {text, header + text}) {
    ReadMeasurements(measurements, "fuzz", context).IgnoreError();
  }
  for (const size_t rows : {size_t{1}, size_t{3}}) ReadCounts(text, rows, 3).IgnoreError();
  ReadStudy(text).IgnoreError();
  ParseHcclAlgo(text, OpType::kAllReduce).IgnoreError();
  ParseBytes(text).IgnoreError();
  ParseRate(text).IgnoreError();
  ParseMicroseconds(text).IgnoreError();
  DecodeText(text).IgnoreError();
  return 0;
}
