// Collectives in a real profile. Their times include waiting for peers.
#include <sqlite3.h>

#include <cmath>
#include <memory>

#include "hccl/collectives/collectives.h"
#include "hccl/text/json.h"
#include "simulator/analysis/measurements.h"

namespace hcclsim {
namespace {

// One operator as a profile has it. Where it has no count, the bytes that the rank moved tell it.
struct ProfiledCall {
  std::string name;  // "hcom_allReduce__586_2_1"
  double time_us = 0;
  std::optional<uint64_t> count;
  std::string dtype;
  uint64_t ranks = 0;  // 0: not stated
  double moved_bytes = 0;
};

absl::StatusOr<Measurement> MeasurementOf(const ProfiledCall& call, Measurement row) {
  const std::string_view type = std::string_view(call.name).substr(5, call.name.find('_', 5) - 5);
  HCCLSIM_ASSIGN_OR_RETURN(row.op, ParseOperator(SameName(type, "receive") ? "recv" : type));
  const bool pair = row.op == OpType::kSend || row.op == OpType::kRecv;
  if (HasBlockCounts(row.op) || (HasMatrix(row.op) && !pair)) {
    return Invalid("a profile does not hold its counts for each rank");
  }
  if (!call.dtype.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(row.dtype, ParseEnum<DataType>(call.dtype));
  }
  if (call.ranks > row.ranks) {
    return Invalid("it has {} ranks and the cluster {}", call.ranks, row.ranks);
  }
  if (call.ranks > 0 && call.ranks < row.ranks) {
    const uint64_t per_server = row.ranks / row.servers;
    if (call.ranks > per_server && call.ranks % per_server != 0) {
      return Invalid("its {} ranks do not fill whole servers", call.ranks);
    }
    row.ranks = static_cast<Rank>(call.ranks);
    row.servers = static_cast<uint32_t>((call.ranks + per_server - 1) / per_server);
  }
  const bool whole = pair || row.op == OpType::kAllReduce || row.op == OpType::kReduce ||
                     row.op == OpType::kBroadcast;
  const double bytes =
      call.count ? static_cast<double>(*call.count) * SizeOf(row.dtype) * (whole ? 1 : row.ranks)
                 : call.moved_bytes / BusFactor(row.op, row.ranks);
  const bool has_size = bytes >= 1 && bytes <= kMaxBufferBytes;
  if (!has_size) return Invalid("its size is not recorded");
  if (call.time_us < 1e-3) return Invalid("it has no duration");
  row.listed_bytes = row.data_size = static_cast<uint64_t>(std::llround(bytes));
  row.time_us = call.time_us;
  row.in_application = true;
  row.series += ": " + LowerNameOf(row.op);
  return row;
}

absl::StatusOr<Measurements> MeasurementsOf(const std::vector<ProfiledCall>& calls,
                                            const std::string& name,
                                            const MeasurementContext& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const Measurement base, RowOf(context, name));
  Measurements read;
  for (const ProfiledCall& call : calls) {
    if (!Lowered(call.name).starts_with("hcom_")) continue;
    absl::StatusOr<Measurement> row = MeasurementOf(call, base);
    if (!row.ok()) {
      read.skipped.push_back(fmt::format("{}: {}", Quoted(call.name), MessageOf(row.status())));
    } else if (!context.op || row->op == *context.op) {
      read.rows.push_back(*std::move(row));
    }
  }
  return read;
}

// communication.json nests its operators under steps and kinds, or not at all.
void CollectEntries(const Json& node, std::vector<ProfiledCall>& calls) {
  for (const auto& [key, value] :
       node.Members().value_or(std::vector<std::pair<std::string_view, Json>>())) {
    const Json times = value["Communication Time Info"];
    if (!times.present()) {
      CollectEntries(value, calls);
      continue;
    }
    const auto megabytes = [links = value["Communication Bandwidth Info"]](std::string_view link) {
      return links[link]["Transit Size(MB)"].Real().value_or(0);
    };
    calls.push_back({.name = std::string(key),
                     .time_us = times["Elapse Time(ms)"].Real().value_or(0) * 1e3,
                     .moved_bytes = (megabytes("SDMA") + megabytes("RDMA")) * 1e6});
  }
}

}  // namespace

absl::StatusOr<Measurements> ReadProfileJson(std::string_view text, const std::string& name,
                                             const MeasurementContext& context) {
  JsonParser parser;
  HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(text));
  std::vector<ProfiledCall> calls;
  const Json events = root.is_array() ? root : root["traceEvents"];
  if (!events.present()) CollectEntries(root, calls);
  for (const Json& event : events.Items().value_or(std::vector<Json>())) {
    const Json args = event["args"];
    if (!SameName(event["ph"].Text(), "X") || !args["count"].present()) continue;
    calls.push_back({event["name"].Text(), event["dur"].Real().value_or(0),
                     args["count"].Unsigned().value_or(0), args["data_type"].Text(),
                     args["rank_size"].Unsigned().value_or(0)});
  }
  return MeasurementsOf(calls, name, context);
}

absl::StatusOr<Measurements> ReadProfileDatabase(const std::string& path,
                                                 const MeasurementContext& context) {
  sqlite3* opened = nullptr;
  sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  sqlite3_stmt* prepared = nullptr;
  // Older exports lack rankSize.
  for (const std::string_view ranks : {"rankSize", "0"}) {
    const std::string query = fmt::format(
        "SELECT name.value, (endNs - startNs) / 1e3, count, type.name, {} FROM COMMUNICATION_OP "
        "JOIN STRING_IDS name ON name.id = opName "
        "LEFT JOIN ENUM_HCCL_DATA_TYPE type ON type.id = dataType ORDER BY startNs",
        ranks);
    if (prepared == nullptr) sqlite3_prepare_v2(opened, query.c_str(), -1, &prepared, nullptr);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                             sqlite3_finalize);
  if (prepared == nullptr) {
    return Invalid("{}; use the profiler's ascend_pytorch_profiler_RANK.db or msprof_TIME.db",
                   sqlite3_errmsg(opened));
  }
  const auto text = [&](int column) {
    const unsigned char* value = sqlite3_column_text(prepared, column);
    return std::string(value != nullptr ? reinterpret_cast<const char*>(value) : "");
  };
  std::vector<ProfiledCall> calls;
  int state = SQLITE_ROW;
  while ((state = sqlite3_step(prepared)) == SQLITE_ROW) {
    calls.push_back({text(0), sqlite3_column_double(prepared, 1),
                     static_cast<uint64_t>(sqlite3_column_int64(prepared, 2)), text(3),
                     static_cast<uint64_t>(sqlite3_column_int64(prepared, 4))});
  }
  if (state != SQLITE_DONE) return Invalid("{}", sqlite3_errmsg(opened));
  return MeasurementsOf(calls, path, context);
}

}  // namespace hcclsim
