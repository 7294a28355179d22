// The parts of one HCCL line of a plog file. Private to this package.
#pragma once

#include <optional>
#include <string_view>

#include "hccl/job_logs/history.h"

namespace hcclsim::job_logs {

inline constexpr std::string_view kModule = "HCCL(";

struct PlogLine {
  uint64_t process = 0;
  uint64_t thread = 0;
  int64_t time_us = 0;
  std::string_view message;
};

// `text` follows kModule. Empty if its prefix is not whole.
std::optional<PlogLine> ParsePlogLine(std::string_view text);
// "2026-05-03-21:30:00.572.336", in microseconds of the host's own clock.
std::optional<int64_t> ParsePlogTime(std::string_view text);
std::optional<uint64_t> Decimal(std::string_view text);

// The value of the first `key[value]` or `key:[value]`. Empty if it is absent or cut off.
std::optional<std::string_view> FieldOf(std::string_view message, std::string_view key);
std::optional<uint64_t> NumberOf(std::string_view message, std::string_view key);
std::optional<Rank> RankOf(std::string_view message, std::string_view key);

// The operator that a tag starts with.
std::optional<OpType> OperatorOfTag(std::string_view tag);
// Both take "float16" and "sum", and also "DataType::FP16" and "ReduceOp::SUM".
void ReadType(std::optional<std::string_view> text, Step& step);
void ReadReduction(std::optional<std::string_view> text, Step& step);

struct CallLine {
  Step step;
  std::string_view communicator;  // empty if the tag is cut off
  std::optional<Rank> position;
  std::optional<uint32_t> device;
  uint64_t items = 0;  // of a batch
  bool whole = false;
  // If the line only adds an array to the call before: "sendCounts[0..3]/8=[1, 2, 3, 4]".
  std::string_view array;
};

// `text` follows "Entry-Hccl". Empty if it is no call of an operator.
std::optional<CallLine> ParseCallLine(std::string_view text);

}  // namespace hcclsim::job_logs
