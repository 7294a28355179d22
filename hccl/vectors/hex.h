// Hex as people paste it from logs.
#pragma once

#include "hccl/vectors/formats.h"

namespace hcclsim::vectors {

// Bytes in memory order, with any spaces, commas and "0x".
absl::StatusOr<encoding::Bytes> ParseHexBytes(std::string_view text);

struct PastedEntries {
  Dialect dialect;
  encoding::Bytes bytes;
  std::string_view reading;  // "bytes", "32-bit words" or "64-bit words"
  absl::StatusOr<std::vector<std::string>> vectors;
};

// Reads bytes or little-endian words, after any log prefix on each line. Groups of eight digits can
// be either; no entry is valid both ways, so the reading that decodes is taken, or else the one
// with a known type. An empty `format` is settled in the same way, among those that carry a type.
absl::StatusOr<PastedEntries> DecodePasted(std::string_view chip, std::string_view format,
                                           std::string_view text);

}  // namespace hcclsim::vectors
