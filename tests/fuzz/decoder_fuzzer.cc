// Whatever decodes must encode to the same bytes, and anything at all can be dumped. An input is an
// entry, the same as pasted text, and a vector whose bytes start the search near valid entries.
// Seed lines: tests/data/encodings/vectors.jsonl
#include <cstdlib>

#include "hccl/vectors/hex.h"
#include "hccl/vectors/lines.h"

namespace hcclsim::vectors {
namespace {

void TryEveryFormat(encoding::ByteSpan bytes) {
  for (const std::string_view chip : {"a2", "a3", "950"}) {
    for (const std::string_view format : EnumNames<Format>::kMembers) {
      const absl::StatusOr<Dialect> dialect = ParseDialect(chip, format);
      if (!dialect.ok() || (chip == "a3" && dialect->format != Format::kDbAddress)) continue;
      if (const encoding::Layouts layouts = LayoutsOf(*dialect);
          !layouts.empty() && bytes.size() <= 256) {
        encoding::Dump(layouts, bytes);
      }
      const absl::StatusOr<std::string> decoded = VectorOf(*dialect, bytes);
      if (!decoded.ok()) continue;
      JsonParser parser;
      const absl::StatusOr<std::string> encoded = EncodeVector(*parser.Parse("{" + *decoded + "}"));
      if (!encoded.ok() || !encoded->ends_with(JsonString(encoding::HexOf(bytes)))) std::abort();
    }
  }
}

void Try(std::string_view text) {
  TryEveryFormat({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  DecodePasted("950", "", text).IgnoreError();
  JsonParser parser;
  const absl::StatusOr<Json> line = parser.Parse(text);
  if (!line.ok()) return;
  EncodeVector(*line).IgnoreError();
  DecodeVector(*line).IgnoreError();
  if (const auto bytes = ParseHexBytes((*line)["hex"].Text()); bytes.ok()) TryEveryFormat(*bytes);
}

}  // namespace
}  // namespace hcclsim::vectors

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hcclsim::vectors::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
