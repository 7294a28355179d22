// A schedule: what every stream of every rank does. Each source makes one, each consumer reads one.
//
// It is plain data in two parts. `Resources` names the things that tasks refer to by dense ids, and
// only grows. The tasks come in immutable segments, so that a consumer can work on a schedule that
// is still being made and let go of what is done. A stream's tasks are its runs, in order, through
// the segments in order. Use ScheduleWriter to make one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tasks/address.h"
#include "tasks/arena.h"
#include "tasks/collective.h"
#include "tasks/enums.h"
#include "tasks/finding.h"

namespace hcclsim {

using StreamId = uint32_t;
using QueueId = uint32_t;
using NotifyId = uint32_t;
using ChannelId = uint32_t;
using CommId = uint32_t;
using EventId = uint32_t;
using SourceId = uint32_t;
inline constexpr uint32_t kNoId = UINT32_MAX;

// What a task does, and which table its `operand` indexes.
enum class Kind : uint8_t {
  // The 16 descriptors, numbered as in TaskType.
  kLocalRecord,    // Resources::notifies
  kRemoteRecord,   // Resources::notifies
  kWait,           // Resources::notifies
  kWaitValue,      // Segment::counts
  kPostBits,       // Segment::counts
  kWaitBits,       // Segment::counts
  kPostValue,      // Segment::counts
  kLocalCopy,      // Segment::moves
  kLocalReduce,    // Segment::moves; dst = op(src, second source)
  kP2pMemcpy,      // Segment::moves
  kSdmaReduce,     // Segment::moves; dst = op(dst, src), atomically
  kRdmaSend,       // Segment::doorbells
  kUbSend,         // Segment::doorbells
  kLocalAddrCopy,  // Segment::moves
  kUbDirectSend,   // Segment::doorbells
  kWriteValue,     // Segment::doorbells
  // Requests. They stand in Segment::requests and run on their doorbell's queue.
  kWrite,        // Segment::moves
  kWriteReduce,  // Segment::moves
  kRead,         // Segment::moves
  kReadReduce,   // Segment::moves
  kNotify,       // Resources::notifies
  // Steps that only the simulator knows.
  kCallBegin,    // Segment::calls
  kCallEnd,      // Segment::calls; ends the stream's latest open call
  kCompute,      // Segment::activities; holds its stream, or the host, for a time
  kMark,         // Segment::activities; a named instant
  kHostRead,     // Segment::accesses
  kHostWrite,    // Segment::accesses
  kEventRecord,  // an EventId, which is recorded once only
  kEventWait,    // an EventId; any number of waits pass once it is recorded
};

constexpr Kind KindOf(TaskType type) { return static_cast<Kind>(type); }
constexpr TaskType TypeOf(Kind descriptor) { return static_cast<TaskType>(descriptor); }
constexpr bool IsDescriptor(Kind kind) { return kind <= Kind::kWriteValue; }
constexpr bool IsRequest(Kind kind) { return kind >= Kind::kWrite && kind <= Kind::kNotify; }
constexpr bool IsCountTask(Kind kind) {
  return kind >= Kind::kWaitValue && kind <= Kind::kPostValue;
}
constexpr bool IsDoorbell(Kind kind) {
  return kind == Kind::kRdmaSend || kind == Kind::kUbSend || kind == Kind::kUbDirectSend ||
         kind == Kind::kWriteValue;
}
constexpr bool IsMove(Kind kind) {
  return (kind >= Kind::kLocalCopy && kind <= Kind::kSdmaReduce) || kind == Kind::kLocalAddrCopy ||
         (kind >= Kind::kWrite && kind <= Kind::kReadReduce);
}
constexpr bool IsAtomicReduce(Kind kind) {
  return kind == Kind::kSdmaReduce || kind == Kind::kWriteReduce || kind == Kind::kReadReduce;
}
constexpr bool IsReduce(Kind kind) { return IsAtomicReduce(kind) || kind == Kind::kLocalReduce; }

// The word for it in a schedule file: "p2p_memcpy", "write_reduce", "call_begin".
std::string_view KindName(Kind kind);

struct Task {
  Kind kind = Kind::kMark;
  DataType dtype = DataType::kInvalid;  // of a reduce
  ReduceOp reduce = ReduceOp::kInvalid;
  bool complete = false;  // a doorbell that holds its stream until its queue has finished
  uint32_t operand = 0;
};
static_assert(sizeof(Task) == 8);

struct Move {
  Address src = 0;
  Address dst = 0;
  uint64_t bytes = 0;
  ChannelId channel = 0;
  uint32_t second_source = kNoId;  // of a local reduce; indexes Segment::second_sources
};

struct CountOperand {
  NotifyId notify = 0;
  uint32_t value = 0;
};

struct Doorbell {
  QueueId queue = 0;
  uint32_t first_request = 0;
  uint32_t requests = 0;
  bool template_form = false;  // an RDMA send of the 910A's graph mode
};

struct Activity {
  std::string name;
  Picoseconds time = 0;
};

// One rank's part in a call. The k-th calls that the members of a communicator make on it belong
// together. The caller owns input and output before the call begins and after it ends.
struct Call {
  CommId comm = 0;
  Rank position = 0;  // of this rank in the communicator
  Range input;
  Range output;
  std::shared_ptr<const Collective> claim;  // null: no result is claimed
  std::string algorithm;
};

// Consecutive tasks of one stream.
struct Run {
  StreamId stream = 0;
  uint32_t first_task = 0;
  uint32_t tasks = 0;
  ExpansionMode mode = ExpansionMode::kHost;
};

// A file that tasks were read from, or a place in a program that issued them.
struct TaskSource {
  std::string file;
  uint64_t return_address = 0;  // in the program; 0 for a file
  std::string function;         // these two as in TaskPlace
  std::vector<SourceFrame> callers;
};

// Where a task came from. The default says that this is not known.
struct TaskOrigin {
  uint32_t line = 0;    // from 1
  SourceId source = 0;  // indexes Resources::sources
};

struct Segment {
  Arena<Run> runs;
  Arena<Task> tasks;
  Arena<Task> requests;
  Arena<Move> moves;
  Arena<Address> second_sources;
  Arena<CountOperand> counts;
  Arena<Doorbell> doorbells;
  Arena<Range> accesses;
  std::vector<Activity> activities;
  std::vector<Call> calls;
  Arena<uint32_t> lines;         // the file line of each task; empty when there is no file
  std::vector<StreamId> closed;  // streams that get no task in any later segment
  Arena<SourceId> sources;       // the source of each task; empty when every one is 0
  Arena<EventId> closed_events;  // events that no later segment records or waits for

  // Of tasks[index].
  TaskOrigin OriginOf(size_t index) const {
    return {lines.empty() ? 0 : lines[index], sources.empty() ? 0 : sources[index]};
  }
  std::span<const Task> TasksOf(const Run& run) const {
    return {tasks.data() + run.first_task, run.tasks};
  }
  std::span<const Task> RequestsOf(const Doorbell& doorbell) const {
    return {requests.data() + doorbell.first_request, doorbell.requests};
  }
};

struct Buffer {
  Rank rank = 0;
  std::string name;  // "input", "output", "ccl", ...; unique on its rank
  uint64_t bytes = 0;
  bool user = false;    // the caller's memory, which peers may touch only under zero-copy
  Address storage = 0;  // its own base, or the place in another buffer that it aliases
};

enum class StreamRole : uint8_t {
  kUser,    // starts work by itself; calls begin and end here
  kForked,  // in each segment it first waits for work of that segment, so it never starts by itself
  kHost,    // the rank's CPU: only compute, marks, accesses and events
};

struct Stream {
  Rank rank = 0;
  uint32_t number = 0;  // local to the rank
  StreamRole role = StreamRole::kUser;
};

struct Queue {
  Rank rank = 0;
  uint32_t number = 0;  // local to the rank
  Rank peer = 0;
  Transport transport = Transport::kRdma;
  bool over_switch = false;  // as in Channel
};

// Binary, unless count tasks name it.
struct Notify {
  Rank owner = 0;
  uint32_t number = 0;  // local to the owner; but see Resources::NumberOf
};

// The way that data takes from one rank to another, or within one. The cluster gives its routes.
struct Channel {
  Rank from = 0;
  Rank to = 0;
  Transport transport = Transport::kSdma;
  bool over_switch = false;  // takes the switched layer, even where a direct link joins the two
};

struct Communicator {
  std::string name;
  std::vector<Rank> members;
};

// The tables of Resources whose rows can have a label.
enum class Labelled : uint8_t { kBuffer, kStream, kQueue, kNotify };

struct Resources {
  Rank ranks = 0;
  std::vector<Buffer> buffers;
  Arena<Stream> streams;
  Arena<Queue> queues;
  Arena<Notify> notifies;
  Arena<Channel> channels;
  std::vector<Communicator> comms;
  uint32_t events = 0;
  // Notify numbers too wide for Notify::number, which then holds kFirstWideNumber + an index.
  static constexpr uint32_t kFirstWideNumber = 1U << 31;
  std::vector<uint64_t> wide_notify_numbers;
  // The first is the file that the whole schedule was read from. Empty when nothing names one.
  std::vector<TaskSource> sources;
  // What a program's author calls a resource, by its table and its id there.
  std::map<std::pair<Labelled, uint32_t>, std::string> labels;

  const Buffer& BufferAt(Address address) const { return buffers[BufferOf(address)]; }
  // The same byte with aliasing undone: equal results are the same memory.
  Address StorageOf(Address address) const { return BufferAt(address).storage + OffsetOf(address); }
  uint64_t NumberOf(NotifyId notify) const;

  std::string AddressText(Address address) const;               // "1:ccl+8"
  std::string NotifyText(NotifyId notify) const;                // "1:0"
  std::string_view LabelOf(Labelled table, uint32_t id) const;  // empty if it has none
  // Sets the fields of `place` that say where its task came from.
  void Locate(TaskOrigin origin, TaskPlace& place) const;
};

using SegmentPtr = std::shared_ptr<const Segment>;

struct Schedule {
  Resources resources;
  std::vector<SegmentPtr> segments;
};

struct TaskCounts {
  std::array<uint64_t, 16> by_type = {};  // indexed by TaskType
  uint64_t tasks = 0;                     // descriptors only
  uint64_t transfers = 0;                 // data moves between two ranks
  uint64_t transferred_bytes = 0;

  void Add(const Resources& resources, const Segment& segment);
};

TaskCounts CountTasks(const Schedule& schedule);

// Makes every stream do its tasks `times` times, back to back. Not for a schedule with events.
absl::Status Repeat(Schedule& schedule, uint64_t times);

}  // namespace hcclsim
