// Test vectors as JSON Lines: one line out for each line in. docs/encodings.md has their keys.
#pragma once

#include <string>
#include <vector>

#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "tasks/progress_meter.h"

namespace hcclsim::vectors {

// Each gives the members of its answer, without braces.
absl::StatusOr<std::string> EncodeVector(const Json& line);    // adds "hex"
absl::StatusOr<std::string> DecodeVector(const Json& line);    // adds "task" and "fields"
absl::StatusOr<std::string> DescribeVector(const Json& line);  // adds "text", or else "fields"
absl::StatusOr<std::string> ParseLogLine(std::string_view line);

enum class Conversion : uint8_t { kEncode, kDecode, kDescribe };

// A refused line gets an answer with "error". Once all are written, the first refusal is returned.
absl::Status ConvertLines(std::string_view text, Conversion conversion, Output& out,
                          ProgressMeter* progress = nullptr);

// Whether `text` starts like a file of vectors and not like a job.
bool LooksLikeVectors(std::string_view text);

// Fails on a key of `object` that is repeated or not among `known`.
absl::Status RefuseOtherKeys(const Json& object, std::span<const std::string_view> known);

// Appends "key":value to a list of members. Numbers of more than 32 bits go as hex in quotes.
void AddMember(std::string& members, std::string_view key, std::string_view json);
void AddNumber(std::string& members, std::string_view key, uint64_t number, bool wide);

}  // namespace hcclsim::vectors
