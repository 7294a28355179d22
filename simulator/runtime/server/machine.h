// The simulated cluster as programs see it: it answers their requests, and knows when they hang.
// It knows nothing of sockets or processes' lives, which are the server's.
#pragma once

#include <map>
#include <set>

#include "simulator/runtime/ccu/interpreter.h"
#include "simulator/runtime/ccu/registry.h"
#include "simulator/runtime/run.h"
#include "simulator/runtime/server/ccu_host.h"
#include "simulator/runtime/server/recorder.h"
#include "simulator/runtime/wire.h"

namespace hcclsim::runtime {

using wire::Message;
using SessionId = int;  // one thread's link, or a process's own

// Of a thread's ring of tasks, as HCOMM has it. One slot always stays empty.
inline constexpr size_t kQueueDepth = 2048;
// As CommEngine numbers them. The engines before these run on a CPU.
inline constexpr uint64_t kAivEngine = 4;
inline constexpr uint64_t kCcuEngine = 5;

class Machine {
 public:
  Machine(const RunOptions& options, Heap& heap);

  // Answers at once, or later when the request has to wait.
  void Handle(SessionId session, Message request);
  // The link has closed.
  void Disconnect(SessionId session);
  // Runs what is queued, if anyone waits, and gives all the answers that are ready.
  std::vector<std::pair<SessionId, Message>> TakeAnswers();
  bool WantsHeap(SessionId session) const { return sessions_.at(session).speaks_for_process; }

  // The sessions that wait, and of those the ones that nothing can ever release.
  std::set<SessionId> Waiting() const;
  std::set<SessionId> Hopeless() const;
  // Ends the run: what waits fails, and so does all that follows.
  void DeclareHang(std::string_view preface);
  bool failed() const { return failed_; }
  bool crashed() const { return !run_.failure.empty(); }
  // Ends the run unless it has ended, and checks and times the record.
  void Conclude();
  const std::vector<Finding>& findings() const { return run_.findings; }
  // Ends the machine's life.
  ProgramRun TakeRun();

 private:
  using Answer = absl::StatusOr<Message>;

  struct Wait {
    std::string what;
    Rank rank = 0;
    std::function<std::optional<Answer>()> poll;
    std::vector<Rank> peers;  // whose requests it needs, beside what the rank's streams wait for
    std::string meeting;      // the communicator that it is joining
  };
  struct KernelTask {
    Thread thread = 0;
    SiteId site = 0;
    Work work;
  };
  struct Kernel {
    Thread stream = 0;
    std::vector<KernelTask> tasks;  // not yet submitted
  };
  // A kernel's wait for room in the queue of a thread.
  struct FullQueue {
    Thread kernel_stream = 0;
    Thread thread = 0;
    SiteId site = 0;
  };
  struct Session {
    uint64_t process = 0;
    uint64_t launcher_rank = wire::kUnset;
    bool speaks_for_process = false;
    bool said_goodbye = false;
    std::optional<uint64_t> device;
    Rank rank = 0;              // of that device
    std::set<Rank> driven;      // the ranks that it has queued work for
    SiteId site = 0;            // of its latest request
    std::string noted_refusal;  // its latest one that is a finding already
    std::optional<Wait> wait;
    std::optional<Kernel> kernel;
  };
  struct Device {
    uint64_t allocated = 0;
    uint64_t allocations = 0;
    uint64_t host_copies = 0;
    uint64_t process = 0;   // that last used it
    uint32_t notifies = 0;  // from aclrtCreateNotify
    uint32_t live_comms = 0;
    uint32_t unrecorded_events = 0;  // that a stream waits for
    bool ever_driven = false;
    bool abandoned = false;  // a thread that had it has ended, and none has taken it since
    uint64_t default_stream = 0;
    std::vector<uint64_t> streams;
    std::vector<Thread> spare_threads;
    std::set<Rank> channel_peers;
  };
  // One rank's call that is claimed and has not ended.
  struct OpenClaim {
    Call call;
    ExpansionMode mode = ExpansionMode::kAiCpu;
    std::vector<std::pair<Thread, Call>> transfers;  // of a batch, each on a thread of its own
    bool launched_ccu = false;
  };
  // An ACL stream, or a thread of a custom operator.
  struct Lane {
    Thread thread = 0;
    uint64_t notifies = 0;
    std::vector<OpenClaim> claims;  // that are open on it
  };
  struct Event {
    bool waits_for_next_record = false;
    EventId latest = kNoId;
    EventId awaited = kNoId;  // before its record
    Rank awaited_on = 0;
    bool reset_when_recorded = false;
  };
  struct Member {
    CommId comm = 0;
    Rank position = 0;
    Rank rank = 0;
    CommSettings settings;
    EventId latest_end = kNoId;
    Thread latest_thread = kNoId;
    std::map<uint64_t, std::vector<uint64_t>> threads;            // by engine
    std::vector<Thread> claim_threads;                            // for the transfers of a batch
    std::map<std::pair<bool, Rank>, uint64_t> transfers_claimed;  // by direction and peer
    uint64_t own_ccu = 0;                                         // these two are CCU instances
    uint64_t assigned_ccu = 0;
    std::vector<uint32_t> ccu_channel_dies;
  };
  struct Meeting {
    std::vector<std::optional<std::pair<Rank, CommSettings>>> seats;
    std::vector<uint64_t> members;  // once all have come
  };
  // What tells the channels between two ranks apart.
  struct ChannelKey {
    uint64_t engine = 0;
    uint64_t protocol = 0;
    bool over_switch = false;
    uint64_t position = 0;  // on the 950, among the equal descriptions of one call

    friend auto operator<=>(const ChannelKey&, const ChannelKey&) = default;
  };
  struct ChannelEnd {
    ChannelHandle handle;
    CommId comm = 0;
    Rank rank = 0;
    Rank peer = 0;
    uint8_t tag = 0;
    uint64_t notifies = 0;
    std::string name;  // for its rank's author
    bool over_switch = false;
    std::optional<uint32_t> ccu_die;  // of a channel of the CCU
  };
  // Objects by the handles that programs hold.
  template <typename T>
  class Table {
   public:
    explicit Table(std::string_view noun) : noun_(noun) {}
    uint64_t Add(const T& value) { return items_.emplace(++made_, value).first->first; }
    void Erase(uint64_t handle) { items_.erase(handle); }
    absl::StatusOr<T*> Find(uint64_t handle) {
      const auto found = items_.find(handle);
      if (found == items_.end()) {
        return absl::OutOfRangeError(fmt::format("the {} is null, unknown or destroyed", noun_));
      }
      return &found->second;
    }

   private:
    std::string_view noun_;
    uint64_t made_ = 0;
    absl::node_hash_map<uint64_t, T> items_;
  };

  // machine.cc
  Answer Dispatch(Session& session, wire::Verb verb, Message& request);
  void Reply(SessionId session, const Answer& answer);
  void Drive(Session& session, Rank rank);
  void Fail(Finding finding);
  void Label(Labelled table, uint32_t id, std::string label) {
    recorder_.builder().writer().Label(table, id, std::move(label));
  }
  // ", acquired at op.cc:46", for the request at hand.
  std::string Where(std::string_view verb) const {
    return recorder_.sites().Where(verb, asking_->site);
  }
  const Resources& resources() const { return recorder_.resources(); }

  // machine_acl.cc
  Answer Hello(Session& session, Message& request);
  std::vector<Rank> VisibleRanks(const Session& session) const;
  absl::StatusOr<Rank> RankOfDevice(const Session& session, uint64_t device) const;
  Answer DescribeDevice(const Session& session, wire::Verb verb, Message& request);
  Answer SetDevice(Session& session, uint64_t device, bool reset);
  absl::StatusOr<Rank> CurrentRank(const Session& session) const;
  // The address of a pointer into the memory of `rank`, or of any rank for kEveryRank.
  absl::StatusOr<Address> Resolve(uint64_t pointer, Rank rank, std::string_view what);
  Answer Malloc(Session& session, uint64_t bytes);
  Answer Free(uint64_t pointer);
  Answer MallocForHost(Session& session, Message& request);
  Answer FreeForHost(uint64_t pointer);
  Answer HostAccess(Message& request);
  Answer CopyOnStream(Session& session, Message& request);
  uint64_t NewStream(Rank rank);
  absl::StatusOr<Lane*> FindStream(Session& session, uint64_t handle);
  Answer Synchronize(Session& session, std::string what, Rank rank, std::vector<EventId> events,
                     std::function<void()> then = nullptr);
  Answer SyncStreams(Session& session, const std::vector<uint64_t>& handles, bool destroy);
  Answer UseEvent(Session& session, wire::Verb verb, Message& request);
  Answer ElapsedTime(Message& request);
  Answer CreateNotify(const Session& session);

  // machine_comm.cc
  Answer JoinComm(Session& session, Message& request);
  Answer DescribeComm(uint64_t handle);
  void OpenComm(Meeting& meeting, std::string name);
  Answer LeaveComm(uint64_t handle);
  absl::StatusOr<ProgramCall> ReadCall(const Member& member, Message& request, wire::Verb verb);
  Answer QueueCall(Session& session, wire::Verb verb, Message& request);

  // machine_claims.cc
  Call ClaimedCall(const ProgramCall& program, bool row_only) const;
  void BeginClaim(Lane& lane, const ProgramCall& program);
  void BeginPublicCall(Member& member, Lane& lane, const ProgramCall& program, ExpansionMode mode);
  std::vector<Call> ClaimTransfers(Member& member, const ProgramCall& program);
  void ClaimOwnTransfers(const Member& member, const ProgramCall& program,
                         std::vector<Call>& calls);
  void BeginBatch(Member& member, Thread stream, const std::vector<Call>& calls, OpenClaim& open);
  void EndClaim(Lane& lane);
  // Of the claims that are open on `rank`; with `written`, only those whose output it overlaps.
  void GiveUpProofs(Rank rank, std::string_view reason,
                    std::optional<Range> written = std::nullopt);

  // machine_channels.cc
  wire::Wiring WiringOfChip() const;
  Answer Link(Message& request);
  absl::StatusOr<uint64_t> OpenChannelEnd(Member& member, Rank peer, const ChannelKey& key);
  Answer AcquireChannels(Session& session, Message& request);
  absl::StatusOr<ChannelEnd*> FindChannel(uint64_t handle, Rank rank);
  Answer StagingBuffer(Message& request);

  // machine_custom.cc
  absl::Status CheckEngine(uint64_t engine) const;
  Answer AcquireThreads(Message& request);
  Answer StreamAsThread(Session& session, Message& request);
  Answer BeginKernel(Session& session, uint64_t stream);
  void SubmitTasks(Kernel& kernel);
  Answer JoinThread(Session& session, uint64_t handle);
  Answer EndKernel(Session& session, uint64_t result);
  Answer QueuePrimitive(Session& session, wire::Verb verb, Message& request);
  absl::StatusOr<Work> MoveWork(Thread own, Message& request);
  absl::StatusOr<Work> ThreadSignalWork(const Lane& lane, Message& request);
  absl::StatusOr<Work> NotifyWork(Rank rank, Message& request);
  absl::StatusOr<Work> PrimitiveWork(const Lane& lane, wire::Verb verb, Message& request);
  absl::StatusOr<Work> ChannelWork(Rank rank, wire::Verb verb, Message& request);

  // machine_ccu.cc
  absl::Status CheckHasCcu() const;
  // Makes a finding of a status that is not OK, at `site` or else at the request's.
  absl::Status NoteCcuRefusal(const absl::Status& status, SiteId site = 0);
  // The program has gone on to launch something, so a shortage before was no fault.
  void ExcuseShortages();
  absl::StatusOr<uint64_t> CreateCcuInstance(Rank rank, const ccu::DieCounts& counts, bool of_comm);
  Answer CreateCcuInstance(Rank rank, Message& request);
  Answer CcuInstanceOfComm(wire::Verb verb, Message& request);
  void ReleaseCcu(const Member& member);
  absl::StatusOr<ccu::Channel> CcuChannelOf(uint64_t handle, Rank rank);
  Answer RegisterCcuKernel(Rank rank, Message& request);
  Picoseconds CcuLaunchCost(Rank rank, uint64_t arguments);
  Answer LaunchCcuKernel(Session& session, Message& request);
  Answer UseCcu(Session& session, wire::Verb verb, Message& request);
  // As Recorder::Advance, with the missions of the CCU.
  std::optional<Finding> Advance();

  // machine_faults.cc
  void NoteFault(FindingKind kind, const std::string& message, Rank rank, SiteId site);
  absl::Status OutOfBounds(const std::string& message);
  Answer NoteRefusal(Session& session, Message& request);
  Answer NoteSignal(Session& session, Message& request);
  void ExplainFullQueues(Finding& deadlock) const;

  // machine_watch.cc
  bool IsHopeless(const Wait& wait, const std::set<SessionId>& hopeless) const;
  bool HasLeft(Rank rank) const;
  void NoteCrash(uint64_t process);
  std::vector<Finding> CallFindings() const;
  void Judge(std::vector<Finding> faults, std::string_view hang);

  const RunOptions& options_;
  const Cluster cluster_;
  Heap& heap_;
  Recorder recorder_;
  CcuHost ccu_host_{recorder_, heap_};
  ccu::Registry ccu_registry_;
  ccu::Interpreter ccu_{ccu_host_};
  std::map<SessionId, Session> sessions_;
  Session* asking_ = nullptr;  // during Handle
  std::vector<std::pair<SessionId, Message>> answers_;
  std::vector<Device> devices_;
  Table<Lane> lanes_{"stream or thread"};
  Table<Event> events_{"event"};
  Table<NotifyId> notifies_{"notify"};
  Table<Member> members_{"communicator"};
  Table<ChannelEnd> channels_{"channel"};
  std::map<std::string, std::shared_ptr<Meeting>> meetings_;
  std::map<std::tuple<CommId, Rank, Rank, uint8_t>, uint64_t> channel_ends_;
  // By communicator and pair of ranks, the lower first. A key's index is its tag in the builder.
  std::map<std::tuple<CommId, Rank, Rank>, std::vector<ChannelKey>> channel_keys_;
  std::map<CommId, size_t> members_left_;
  std::vector<Rank> early_exits_;
  std::vector<Finding> refusals_;  // of arguments that never became tasks
  std::string crash_cause_;
  std::set<Rank> crashed_ranks_;
  std::map<EventId, FullQueue> full_queues_;  // by the event that gives room
  uint64_t idle_fences_ = 0;                  // on RDMA channels, where the program needs a drain
  bool uses_clocks_ = false;
  bool failed_ = false;
  ProgramRun run_;
};

}  // namespace hcclsim::runtime
