// How long each call of a workload takes, and how much of that no compute on its rank hides. A
// call's time includes its waiting for peers.
#pragma once

#include "simulator/profile/tracker.h"

namespace hcclsim::profile {

struct Exposure {
  // A collective has the largest time and the largest exposed time among its ranks.
  struct Call {
    std::string name;  // the caller's own; may be empty
    std::string algorithm;
    CommId comm = 0;
    OpType op = OpType::kInvalid;
    DataType dtype = DataType::kInvalid;
    uint64_t count = 0;
    uint64_t bytes = 0;
    double start_us = 0;  // on the rank that starts first
    double time_us = 0;
    double exposed_us = 0;
  };
  // Each sum is that of the member for which it is largest.
  struct Comm {
    std::string name;
    Rank ranks = 0;
    uint64_t calls = 0;
    double time_us = 0;
    double exposed_us = 0;
  };
  // One rank's part in a call.
  struct Span {
    Rank rank = 0;
    uint32_t stream = 0;
    uint32_t call = 0;
    Interval time;
    Nanoseconds exposed = 0;
  };

  std::vector<Call> calls;  // by start
  std::vector<Comm> comms;  // by CommId
  std::vector<Span> spans;
  // On the rank for which each is largest: the time in which some compute runs, and that in which
  // some call runs and no compute does.
  double compute_us = 0;
  double exposed_us = 0;
  bool asked_for = false;  // so a long list of calls is not cut short
};

class ExposureMeter : RecordSink {
 public:
  // `notes` may be null. Both must outlive the meter.
  ExposureMeter(const Resources& resources, const CallNotes* notes)
      : resources_(resources), tracker_(resources, notes, *this) {}

  Observer& observer() { return tracker_; }
  Exposure Finish();

 private:
  void OnTask(const TaskRecord& task) override;
  void OnCall(const CallRecord& call) override { calls_.push_back(call); }

  const Resources& resources_;
  CallTracker tracker_;
  std::vector<std::vector<Interval>> compute_;  // by rank
  std::vector<CallRecord> calls_;
};

}  // namespace hcclsim::profile
