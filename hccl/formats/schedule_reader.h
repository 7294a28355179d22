// The state of one read of a schedule file. Private to this package.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "hccl/formats/named_resources.h"
#include "hccl/text/json_files.h"

namespace hcclsim::internal {

class ScheduleReader {
 public:
  ScheduleReader(Rank ranks, KeyChecker& keys) : ranks_(ranks), keys_(keys), writer_(ranks) {}

  absl::Status ReadHeader(const Json& header);
  absl::Status ReadDefinition(const Json& line);
  absl::Status ReadTask(const Json& line, uint32_t line_number);
  absl::StatusOr<Schedule> Finish() &&;

 private:
  struct Claim {
    Rank ranks = 0;
    std::shared_ptr<const Collective> collective;
  };
  struct Comm {
    CommId id = 0;
    absl::flat_hash_map<Rank, Rank> positions;
  };
  struct Event {
    EventId id = 0;
    uint32_t record_line = 0;
  };
  struct OpenCall {
    Task begin;
    uint32_t line = 0;
  };

  // schedule_read.cc
  absl::Status BeginTheOnlyCall(const Json& header);
  absl::Status DefineBuffer(const Json& line);
  absl::Status DefineComm(const Json& line);
  absl::Status DefineClaim(const Json& line);
  absl::StatusOr<Rank> ReadRank(const Json& value) const;
  absl::StatusOr<StreamId> ReadStream(const Json& line, StreamRole role);

  // schedule_read_task.cc
  absl::StatusOr<Address> ReadAddress(const Json& value) const;
  absl::StatusOr<Range> ReadOwnRange(const Json& address, const Json& bytes, Rank rank) const;
  absl::StatusOr<Task> ReadSignal(const Json& object, Kind kind, Rank rank);
  absl::StatusOr<Task> ReadMove(const Json& object, Kind kind, Rank rank, Transport transport,
                                bool over_switch);
  absl::StatusOr<Task> ReadDoorbell(const Json& line, Kind kind, Rank rank);
  absl::StatusOr<Task> ReadCallBegin(const Json& line, Rank rank);
  absl::StatusOr<Task> ReadStep(const Json& line, Kind kind, StreamId stream, uint32_t line_number);
  const Resources& resources() const { return writer_.resources(); }

  const Rank ranks_;
  KeyChecker& keys_;
  ScheduleWriter writer_;
  NamedResources named_{writer_};
  bool explicit_ = false;
  DataType dtype_ = DataType::kFp32;
  ReduceOp reduce_ = ReduceOp::kSum;
  ExpansionMode mode_ = ExpansionMode::kHost;
  absl::flat_hash_map<std::pair<Rank, std::string>, Address> buffers_;
  absl::flat_hash_map<std::string, Comm> comms_;
  absl::flat_hash_map<uint64_t, Claim> claims_;
  absl::flat_hash_map<uint64_t, Event> events_;
  std::vector<std::vector<OpenCall>> open_calls_;  // by stream
};

}  // namespace hcclsim::internal
