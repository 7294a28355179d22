// The profiler's SQLite export.
#include <sqlite3.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "hccl/job_logs/profile.h"

namespace hcclsim::job_logs {
namespace {

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Number(int column) const { return sqlite3_column_int64(statement_, column); }
  Nanoseconds Time(int column) const {
    return std::clamp<int64_t>(Number(column), 0, INT64_MAX / 2);
  }
  std::optional<Rank> RankAt(int column) const {
    const bool fits = sqlite3_column_type(statement_, column) != SQLITE_NULL &&
                      Number(column) >= 0 && Number(column) < kMaxRanks;
    return fits ? std::optional(static_cast<Rank>(Number(column))) : std::nullopt;
  }
  std::string Text(int column) const {
    const unsigned char* value = sqlite3_column_text(statement_, column);
    return value != nullptr ? reinterpret_cast<const char*>(value) : "";
  }

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  explicit Database(const std::string& path) {
    sqlite3* opened = nullptr;
    sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
    database_.reset(opened);
    // A view could compute without end.
    if (opened != nullptr) sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  }

  // Fails with NotFound if a table or column is missing.
  absl::Status Each(const std::string& query, const std::function<void(const Row&)>& visit) const {
    sqlite3_stmt* prepared = nullptr;
    const int result = sqlite3_prepare_v2(database_.get(), query.c_str(), -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared,
                                                                           sqlite3_finalize);
    if (result == SQLITE_ERROR) return absl::NotFoundError(sqlite3_errmsg(database_.get()));
    int state = result;
    while (prepared != nullptr && (state = sqlite3_step(prepared)) == SQLITE_ROW)
      visit(Row(prepared));
    return state == SQLITE_DONE ? absl::OkStatus() : Invalid("{}", sqlite3_errmsg(database_.get()));
  }

  // For a table that some exports leave out.
  absl::Status EachIfThere(const std::string& query,
                           const std::function<void(const Row&)>& visit) const {
    const absl::Status status = Each(query, visit);
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

// Gives each call's index, by its opId.
absl::StatusOr<std::map<int64_t, size_t>> ReadCalls(const Database& database, Capture& capture) {
  std::map<int64_t, size_t> calls;
  const auto add = [&](const Row& row) {
    const std::string group = GroupKey(row.Text(1));
    capture.groups[group].name = row.Text(1);
    calls[row.Number(7)] = capture.calls.size();
    capture.calls.push_back({.name = row.Text(0),
                             .group = group,
                             .start = row.Time(2),
                             .end = row.Time(3),
                             .count = static_cast<uint64_t>(row.Number(4)),
                             .dtype = row.Text(5),
                             .group_size = row.RankAt(6).value_or(0)});
  };
  absl::Status status;
  // Older exports lack rankSize.
  for (const std::string_view ranks : {"rankSize", "0"}) {
    status = database.Each(
        fmt::format("SELECT name.value, comm.value, startNs, endNs, count, type.name, {}, opId "
                    "FROM COMMUNICATION_OP JOIN STRING_IDS name ON name.id = opName "
                    "LEFT JOIN STRING_IDS comm ON comm.id = groupName "
                    "LEFT JOIN ENUM_HCCL_DATA_TYPE type ON type.id = dataType ORDER BY startNs",
                    ranks),
        add);
    if (!absl::IsNotFound(status)) break;
  }
  if (status.ok()) return calls;
  return Invalid("{}; use the profiler's ascend_pytorch_profiler_RANK.db or msprof_TIME.db",
                 MessageOf(status));
}

}  // namespace

absl::Status ReadDatabase(const std::string& path, Capture& capture) {
  const Database database(path);
  HCCLSIM_ASSIGN_OR_RETURN(const auto calls, ReadCalls(database, capture));
  HCCLSIM_RETURN_IF_ERROR(database.EachIfThere(
      "SELECT opId, startNs, streamId, srcRank, dstRank, transport.name, size "
      "FROM COMMUNICATION_TASK_INFO JOIN TASK USING (globalTaskId) "
      "LEFT JOIN ENUM_HCCL_TRANSPORT_TYPE transport ON transport.id = transportType ORDER BY endNs",
      [&](const Row& row) {
        const auto found = calls.find(row.Number(0));
        if (found == calls.end()) return;
        ProfiledCall& call = capture.calls[found->second];
        call.stream = static_cast<uint32_t>(row.Number(2));  // of its last task
        AddTask({row.Time(1), row.RankAt(3), row.RankAt(4), row.Text(5),
                 static_cast<uint64_t>(row.Number(6))},
                call, capture.groups[call.group]);
      }));
  HCCLSIM_RETURN_IF_ERROR(database.EachIfThere(
      "SELECT value, streamId, startNs, endNs FROM COMPUTE_TASK_INFO "
      "JOIN TASK USING (globalTaskId) JOIN STRING_IDS ON id = name",
      [&](const Row& row) {
        capture.kernels.push_back(
            {row.Text(0), static_cast<uint32_t>(row.Number(1)), row.Time(2), row.Time(3)});
      }));
  HCCLSIM_RETURN_IF_ERROR(database.EachIfThere(
      "SELECT value = 'EVENT_WAIT', streamId, startNs, endNs, connectionId FROM TASK "
      "JOIN STRING_IDS ON id = taskType WHERE value IN ('EVENT_WAIT', 'EVENT_RECORD')",
      [&](const Row& row) {
        capture.events.push_back({row.Number(0) != 0, static_cast<uint32_t>(row.Number(1)),
                                  row.Time(2), row.Time(3), row.Number(4)});
      }));
  HCCLSIM_RETURN_IF_ERROR(
      database.EachIfThere("SELECT rankId FROM RANK_DEVICE_MAP", [&](const Row& row) {
        if (!capture.rank) capture.rank = row.RankAt(0);
      }));
  std::string groups;
  HCCLSIM_RETURN_IF_ERROR(
      database.EachIfThere("SELECT value FROM META_DATA WHERE name = 'parallel_group_info'",
                           [&](const Row& row) { groups = row.Text(0); }));
  return groups.empty()
             ? absl::OkStatus()
             : ReadProfilerMetadata(R"({"parallel_group_info":)" + groups + "}", capture);
}

}  // namespace hcclsim::job_logs
