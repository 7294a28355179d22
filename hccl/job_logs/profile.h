// Reads the calls and kernels of one rank from the files of Ascend's profiler.
#pragma once

#include <map>
#include <set>

#include "hccl/job_logs/history.h"

namespace hcclsim::job_logs {

using Nanoseconds = int64_t;

struct ProfiledCall {
  std::string name;   // "hcom_allReduce__586_2_1"
  std::string group;  // the communicator's name, or else its hash, or else its three digits
  Nanoseconds start = 0;
  Nanoseconds end = 0;                        // The call lasts while it waits for its peers too.
  std::optional<Nanoseconds> first_transfer;  // with a peer
  std::optional<uint64_t> count;
  std::string dtype;
  Rank group_size = 0;  // 0: not stated
  std::optional<uint32_t> stream;
  // Where there is no count, the bytes that the rank moved give an estimate.
  double sdma_bytes = 0;
  double rdma_bytes = 0;
  double local_bytes = 0;
  std::optional<Rank> peer;  // the one that it exchanged data with, for a send or receive

  absl::StatusOr<OpType> op() const;
  std::optional<uint64_t> number() const;  // among its communicator's calls, from 0
};

// What a rank's tasks and metadata show of a communicator. Ranks here are positions in it.
struct ProfiledGroup {
  std::string name;  // empty if only its hash is known
  std::vector<Rank> world_ranks;
  std::optional<Rank> position;
  std::set<Rank> near_peers;  // over the links inside a server
  std::set<Rank> far_peers;   // over the network

  void AddPeer(Rank peer, bool over_network);
};

struct Kernel {
  std::string name;
  uint32_t stream = 0;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
};

// An event's record or wait. Neither names its event.
struct EventTask {
  bool waits = false;
  uint32_t stream = 0;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  int64_t issue_order = 0;  // on the host
};

struct Capture {
  std::string file;
  std::optional<Rank> rank;
  Rank world_size = 0;              // 0: not stated
  std::vector<ProfiledCall> calls;  // by start
  std::map<std::string, ProfiledGroup> groups;
  std::vector<Kernel> kernels;
  std::vector<EventTask> events;
};

// One task of a call, as both a trace and a database have it.
struct CommunicationTask {
  Nanoseconds start = 0;
  std::optional<Rank> position;
  std::optional<Rank> peer;
  std::string transport;
  uint64_t bytes = 0;
};
void AddTask(const CommunicationTask& task, ProfiledCall& call, ProfiledGroup& group);

// Each adds what its file says. Give a trace or a database first, and the matrix and the metadata
// last.
absl::Status ReadDatabase(const std::string& path, Capture& capture);
// A trace or a communication.json.
absl::Status ReadProfileJson(std::string_view text, Capture& capture);
absl::Status ReadCommunicationMatrix(std::string_view text, Capture& capture);
absl::Status ReadKernelDetails(std::string_view text, Capture& capture);
absl::Status ReadProfilerMetadata(std::string_view text, Capture& capture);

// The key of a communicator in Capture::groups: the profiler's hash of its name.
std::string GroupKey(std::string_view name);

struct GroupShape {
  Rank size = 0;        // 0: it cannot be known
  Rank per_server = 0;  // 0: the links do not show it
  bool stated = false;  // else it is the least size that the links allow
};
GroupShape ShapeOf(std::span<const Capture> captures, const std::string& group);

// The call's size in bytes, as hccl_test counts it.
absl::StatusOr<uint64_t> DataSizeOf(const Capture& capture, const ProfiledCall& call, Rank ranks,
                                    DataType dtype);

// Kernels become compute, and the waits between streams are kept. Idle time is left out.
absl::StatusOr<History> HistoryOfProfile(std::span<const Capture> captures);

}  // namespace hcclsim::job_logs
