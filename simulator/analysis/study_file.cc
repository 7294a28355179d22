// A study as JSON, and shards put together again.
#include <algorithm>

#include "hccl/text/json_files.h"
#include "simulator/analysis/study.h"

namespace hcclsim {
namespace {

constexpr std::string_view kFormat = "hccl-study";
constexpr uint64_t kVersion = 1;

template <typename T>
using Field = std::pair<std::string_view, T Point::*>;

constexpr auto kWholeFields = std::to_array<Field<uint64_t>>(
    {{"order", &Point::order}, {"bytes", &Point::bytes}, {"buffsize", &Point::buffsize}});
constexpr auto kRealFields =
    std::to_array<Field<double>>({{"split_ratio", &Point::split_ratio},
                                  {"time_us", &Point::time_us},
                                  {"algorithm_bandwidth", &Point::bandwidth},
                                  {"bound_us", &Point::bound_us}});
constexpr auto kTextFields = std::to_array<Field<std::string>>({{"series", &Point::series},
                                                                {"algorithm", &Point::algorithm},
                                                                {"hccl_algo", &Point::hccl_algo},
                                                                {"check", &Point::verdict},
                                                                {"skipped", &Point::skipped}});

absl::StatusOr<Point> ReadPoint(const Json& json, std::vector<std::string>& ignored) {
  Point point;
  std::vector<std::string_view> keys = {"bus_bandwidth", "uses_split_ratio", "within_error"};
  for (const auto& [key, field] : kWholeFields) {
    const Json value = json[keys.emplace_back(key)];
    HCCLSIM_ASSIGN_OR_RETURN(point.*field,
                             key == "order" ? value.Unsigned() : ReadByteSize(value, UINT64_MAX));
  }
  for (const auto& [key, field] : kRealFields) {
    HCCLSIM_ASSIGN_OR_RETURN(point.*field, json[keys.emplace_back(key)].Real());
  }
  for (const auto& [key, field] : kTextFields) point.*field = json[keys.emplace_back(key)].Text();
  HCCLSIM_RETURN_IF_ERROR(json.CheckKeys(keys, ignored));
  if (const Json uses = json["uses_split_ratio"]; uses.present()) {
    HCCLSIM_ASSIGN_OR_RETURN(point.uses_split_ratio, uses.Bool());
  } else if (const Algorithm* known = AlgorithmRegistry::BuiltIn().Find(point.algorithm)) {
    point.uses_split_ratio = known->uses_split_ratio;
  }
  if (json["within_error"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(point.within_error, json["within_error"].Bool());
  }
  if (point.series.empty()) return json["series"].Refuse("the name of an algorithm");
  if (!point.verdict.empty()) {
    static constexpr auto kVerdicts =
        std::to_array<std::string_view>({"success", "failed", "NULL"});
    HCCLSIM_ASSIGN_OR_RETURN(const size_t verdict,
                             At(json["check"].Path(), ParseChoice(point.verdict, kVerdicts)));
    point.verdict = kVerdicts[verdict];
  }
  // It goes into a shell file, in quotes.
  if (point.hccl_algo.find_first_of("'\n") != std::string::npos) {
    return json["hccl_algo"].Refuse("an HCCL_ALGO string");
  }
  return point;
}

}  // namespace

std::string StudyJson(const Study& study) {
  std::string json = fmt::format(
      R"({{"format":"{}","version":{},"command":"{}","op":"{}","dtype":"{}","chip":"{}","ranks":{},"servers":{},"fingerprint":{},"shard":{},"shards":{},"points":[)",
      kFormat, kVersion, study.is_search ? "tune" : "sweep", LowerNameOf(study.op),
      LowerNameOf(study.dtype), NameOf(study.chip), study.ranks, study.servers,
      JsonString(study.fingerprint), study.shard.index, study.shard.count);
  for (const Point& point : study.points) {
    json += &point == study.points.data() ? "\n{" : ",\n{";
    for (const auto& [key, field] : kWholeFields) {
      json += fmt::format(R"("{}":{},)", key, point.*field);
    }
    for (const auto& [key, field] : kTextFields) {
      if (!(point.*field).empty()) {
        json += fmt::format(R"("{}":{},)", key, JsonString(point.*field));
      }
    }
    if (point.uses_split_ratio) json += R"("uses_split_ratio":true,)";
    if (point.within_error) json += R"("within_error":true,)";
    for (const auto& [key, field] : kRealFields) {
      json += fmt::format(R"("{}":{},)", key, point.*field);
    }
    json +=
        fmt::format(R"("bus_bandwidth":{}}})", point.bandwidth * BusFactor(study.op, study.ranks));
  }
  return json + "\n]}\n";
}

absl::StatusOr<Study> ReadStudy(std::string_view text, std::vector<std::string>& warnings) {
  static constexpr auto kKeys = std::to_array<std::string_view>(
      {"format", "version", "command", "op", "dtype", "chip", "ranks", "servers", "fingerprint",
       "shard", "shards", "points"});
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json json, parser.Parse(text));
  if (!SameName(json["format"].Text(), kFormat)) {
    return json["format"].Refuse("the output of `sweep --json` or `tune --json`");
  }
  HCCLSIM_RETURN_IF_ERROR(json["version"].Unsigned(1, kVersion).status());
  std::vector<std::string> ignored;
  HCCLSIM_RETURN_IF_ERROR(json.CheckKeys(kKeys, ignored));
  const std::string command = Lowered(json["command"].Text());
  if (command != "tune" && command != "sweep") return json["command"].Refuse("sweep or tune");
  Study study{.is_search = command == "tune", .fingerprint = json["fingerprint"].Text()};
  HCCLSIM_ASSIGN_OR_RETURN(study.op, json["op"].As<OpType>());
  HCCLSIM_ASSIGN_OR_RETURN(study.dtype, json["dtype"].As<DataType>());
  HCCLSIM_ASSIGN_OR_RETURN(study.chip, json["chip"].As<Chip>());
  for (const auto& [key, target] : {std::pair("ranks", &study.ranks),
                                    {"servers", &study.servers},
                                    {"shards", &study.shard.count},
                                    {"shard", &study.shard.index}}) {
    HCCLSIM_ASSIGN_OR_RETURN(
        const uint64_t number,
        json[key].Unsigned(1, target == &study.shard.index ? study.shard.count : kMaxRanks));
    *target = static_cast<uint32_t>(number);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> points, json["points"].Items());
  for (const Json& point : points) {
    HCCLSIM_ASSIGN_OR_RETURN(study.points.emplace_back(), ReadPoint(point, ignored));
  }
  for (const std::string& key : ignored) {
    warnings.push_back(fmt::format("ignored the unknown key {}", Quoted(key)));
  }
  return study;
}

absl::StatusOr<Study> MergeShards(std::vector<Study> shards) {
  if (shards.empty()) return Invalid("there is no shard to merge");
  std::ranges::stable_sort(shards, {}, [](const Study& shard) { return shard.shard.index; });
  const auto identity = [](const Study& study) {
    return std::tie(study.is_search, study.op, study.dtype, study.fingerprint, study.shard.count);
  };
  Study whole = shards[0];
  whole.points.clear();
  uint32_t next = 1;
  for (const Study& shard : shards) {
    if (identity(shard) != identity(whole)) {
      return Invalid(
          "shards {} and {} come from different commands; give every shard the same flags",
          whole.shard.index, shard.shard.index);
    }
    if (shard.shard.index < next) return Invalid("shard {} is given twice", shard.shard.index);
    if (shard.shard.index > next) break;
    whole.points.insert(whole.points.end(), shard.points.begin(), shard.points.end());
    ++next;
  }
  if (next <= whole.shard.count) {
    return Invalid("shard {} of {} is missing", next, whole.shard.count);
  }
  std::ranges::stable_sort(whole.points, {}, &Point::order);
  whole.shard = {};
  return whole;
}

}  // namespace hcclsim
