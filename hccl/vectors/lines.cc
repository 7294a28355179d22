#include "hccl/vectors/lines.h"

#include <absl/strings/str_join.h>

#include "hccl/text/json_files.h"

namespace hcclsim::vectors {
namespace {

absl::StatusOr<std::string> Convert(JsonLines& lines, Conversion conversion) {
  static constexpr auto kKeys =
      std::to_array<std::string_view>({"chip", "format", "task", "op", "fields", "hex", "text"});
  if (conversion == Conversion::kDescribe && !lines.text().starts_with('{') &&
      !lines.text().starts_with("/*")) {
    return ParseLogLine(lines.text());
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Json json, lines.Parse());
  std::vector<std::string> notes;  // A line may carry its own, but no misspelling.
  HCCLSIM_RETURN_IF_ERROR(json.CheckKeys(kKeys, notes));
  if (conversion == Conversion::kDescribe) return DescribeVector(json);
  return conversion == Conversion::kEncode ? EncodeVector(json) : DecodeVector(json);
}

}  // namespace

absl::Status ConvertLines(std::string_view text, Conversion conversion, Output& out,
                          ProgressMeter* progress) {
  if (progress != nullptr) progress->StartPhase("converting", text.size());
  absl::Status first_refusal;
  uint64_t lines_read = 0;
  uint64_t refusals = 0;
  for (JsonLines lines(text); lines.Next() && !out.failed();) {
    ++lines_read;
    if (progress != nullptr) progress->Advance(lines.text().size() + 1);
    const absl::StatusOr<std::string> members = Convert(lines, conversion);
    if (members.ok()) {
      out.Print("{{{}}}\n", *members);
      continue;
    }
    out.Print("{{\"line\":{},\"error\":{}}}\n", lines.number(),
              JsonString(MessageOf(members.status())));
    if (refusals++ == 0) {
      first_refusal = At(fmt::format("line {}", lines.number()), members.status());
    }
  }
  if (lines_read == 0) return Invalid("the file is empty; give one JSON object on each line");
  return At(fmt::format("{} of {} lines refused, first", refusals, lines_read), first_refusal);
}

bool LooksLikeVectors(std::string_view text) {
  JsonLines lines(text);
  lines.Next();
  // The first line itself may be the broken one, so it is not parsed.
  const auto holds = [line = Lowered(lines.text())](std::string_view key) {
    return line.find(key) != std::string::npos;
  };
  return lines.text().starts_with('{') && !holds("\"hccl-") && !holds("\"hccl_") &&
         (holds("\"chip\"") || holds("\"fields\"") || holds("\"format\""));
}

absl::Status RefuseOtherKeys(const Json& object, std::span<const std::string_view> known) {
  std::vector<std::string> others;
  HCCLSIM_RETURN_IF_ERROR(object.CheckKeys(known, others));
  if (others.empty()) return absl::OkStatus();
  return Invalid("{} has no {}; it has {}", object.Path(), Quoted(others[0]),
                 absl::StrJoin(std::vector<std::string>(known.begin(), known.end()), ", "));
}

void AddMember(std::string& members, std::string_view key, std::string_view json) {
  members += fmt::format("{}\"{}\":{}", members.empty() ? "" : ",", key, json);
}

void AddNumber(std::string& members, std::string_view key, uint64_t number, bool wide) {
  AddMember(members, key, wide ? fmt::format("\"{:#x}\"", number) : fmt::format("{}", number));
}

}  // namespace hcclsim::vectors
