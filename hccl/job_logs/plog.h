// Reads HCCL's lines from the plog files of many hosts, and its timeouts from console output.
#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "hccl/job_logs/history.h"

namespace hcclsim::job_logs {

// What the lines of one process say, before they are sorted by device and given a world rank.
struct LoggedProcess {
  // A communicator, as its creation lines describe it. It has no name if they give none.
  struct Creation {
    Membership membership;
    std::optional<uint32_t> device;
    uint64_t thread = 0;
    uint32_t wordings = 0;  // a bit for each kind of line that has described it
  };
  // The lines of one failed task.
  struct Failure {
    Membership membership;  // with its `stuck` call
    std::optional<uint32_t> device;
    std::string file;
  };
  struct Device {
    RankLog log;
    std::map<std::string, uint16_t, std::less<>> memberships;
    bool lost_a_call = false;  // Its communicator is not known, so no later call has a number.
  };

  std::string folder;  // of its host
  uint64_t id = 0;
  std::string address;
  std::string server;  // the id that heartbeats use; without a rank table, the address
  std::map<uint32_t, uint32_t> physical_devices;  // by logical device
  int64_t first_us = INT64_MAX;
  int64_t last_us = INT64_MIN;
  std::vector<Creation> creations;
  std::vector<Failure> failures;
  std::map<uint32_t, Device> devices;  // kNoId stands for a device that is not stated
  std::map<uint64_t, uint32_t> device_of_thread;
  std::string first_file;
};

struct LoggedJob {
  // A heartbeat's report, with the address and device that it blames.
  struct Heartbeat {
    Report report;
    std::string address;
    std::optional<uint64_t> device;
  };

  std::vector<LoggedProcess> processes;
  std::vector<Heartbeat> heartbeats;
  std::vector<Report> reports;
  uint64_t graph_mode_calls = 0;
};

class PlogReader {
 public:
  PlogReader();
  ~PlogReader();

  // `folder` stands for the host. Give each process's files in the order of their times.
  void Read(std::string_view text, const std::string& file, const std::string& folder);
  // Whether no line so far has told anything about a communicator or an error.
  bool empty() const;
  absl::StatusOr<History> Finish() &&;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Keeps the latest run of the job, numbers its ranks and their calls, and joins its groups.
absl::StatusOr<History> HistoryOf(LoggedJob job);

}  // namespace hcclsim::job_logs
