// Numbers and quantities, to and from text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tasks/status.h"

namespace hcclsim {

// Decimal, or hex after "0x". A fraction of zeros, as spreadsheets write it, is accepted.
absl::StatusOr<uint64_t> ParseUnsigned(std::string_view text, uint64_t least = 0,
                                       uint64_t most = UINT64_MAX);
absl::StatusOr<double> ParseReal(std::string_view text);  // finite
// "4096", "64M", "64MB", "64MiB" or "1.5G". Every suffix is binary, as in hccl_test.
absl::StatusOr<uint64_t> ParseBytes(std::string_view text);
// "25GB/s", "200Gbps" or "200Gb/s", as GB/s (10^9 bytes a second). Above zero.
absl::StatusOr<double> ParseRate(std::string_view text);
// "1us", "20ns", "1.5ms" or "2s", as microseconds. At most an hour.
absl::StatusOr<double> ParseMicroseconds(std::string_view text);

std::string BytesText(uint64_t bytes);  // "64 MiB", "1.5 KiB", "100 B"

}  // namespace hcclsim
