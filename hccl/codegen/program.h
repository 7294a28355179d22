// A schedule as calls of CANN's primitives, which files/program.h.in spells out.
#pragma once

#include <map>

#include "hccl/cluster/cluster.h"
#include "tasks/schedule.h"

namespace hcclsim::codegen {

enum class Space : uint8_t { kCcl, kInput, kOutput };

struct Place {
  Space space = Space::kCcl;
  uint32_t block = 0;   // of the input or the output
  uint64_t offset = 0;  // in the block or the CCL buffer
};

enum class Verb : uint8_t {
  kCopy,
  kReduce,
  kWrite,
  kWriteReduce,
  kRead,
  kReadReduce,
  kRecordOnThread,
  kWaitOnThread,
  kRecord,
  kWait,
  kDrain
};

enum class Link : uint8_t { kNearest, kSwitched, kRoce };

// Two queues to one peer need two channels, since a channel has one queue at each end.
struct ChannelKey {
  Rank peer = 0;
  Link link = Link::kNearest;
  uint32_t copy = 0;

  friend auto operator<=>(const ChannelKey&, const ChannelKey&) = default;
};

struct Primitive {
  Verb verb = Verb::kCopy;
  uint32_t thread = 0;
  ChannelKey channel;
  uint32_t target = 0;  // the thread that a record is for
  uint32_t notify = 0;
  Place dst;
  Place src;
  uint64_t bytes = 0;  // within one block, if a place is in one
};

struct RankProgram {
  // A wait comes after its record, also in the order of all ranks together. So no queue of a thread
  // fills with tasks that wait for a later one.
  std::vector<Primitive> primitives;
  uint32_t threads = 1;
  uint32_t thread_notifies = 1;             // the most that one has; 0 of thread 0 starts the call
  std::map<ChannelKey, uint32_t> channels;  // with the number of their notifies
};

struct Program {
  Rank root = 0;
  std::vector<RankProgram> ranks;
  std::vector<uint64_t> block_bytes;  // in an AlltoAll, by sender and then by receiver
  uint64_t cell_bytes = 0;            // divides every offset and size
  uint64_t ccl_bytes = 0;
};

// `schedule` is valid, and is one call of `collective`. Fails on a task that no primitive makes.
absl::StatusOr<Program> ProgramOf(const Schedule& schedule, const Collective& collective,
                                  const Cluster& cluster);

}  // namespace hcclsim::codegen
