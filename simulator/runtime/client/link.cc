#include "simulator/runtime/client/link.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "simulator/runtime/client/call_site.h"
#include "simulator/runtime/client/crashes.h"

namespace hcclsim::client {
namespace {

struct Process {
  std::mutex mutex;
  pid_t pid = 0;  // that connected; a forked child connects anew
  std::string folder;
  int socket = -1;
  pid_t own_server = 0;
  int lifeline = -1;  // its closing tells `own_server` that the program is over
  Facts facts;
};

// Never destroyed: a program's own destructors may still call in.
Process& ThisProcess() {
  static auto* const process = new Process;
  return *process;
}

struct ThreadLink {
  int socket = -1;
  pid_t pid = 0;
  ThreadState state;
  std::map<std::vector<uintptr_t>, uint64_t> sites;  // by call stack
  SignalStack signal_stack;
};

// A key's destructor runs when a thread ends but not at exit(), so the main thread keeps its link.
ThreadLink& ThisThread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* link) {
      close(static_cast<ThreadLink*>(link)->socket);
      delete static_cast<ThreadLink*>(link);
    });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new ThreadLink);
  return *static_cast<ThreadLink*>(pthread_getspecific(key));
}

uint64_t LauncherRank() {
  for (const char* name : {"HCCLSIM_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (!Variable(name).empty()) return std::strtoull(Variable(name).c_str(), nullptr, 10);
  }
  return wire::kUnset;
}

Reply Exchange(std::string_view caller, int socket, const Message& request, int* file = nullptr) {
  std::optional<Message> answer =
      request.Send(socket) ? Message::Receive(socket, file) : std::nullopt;
  if (!answer) return Refuse(caller, Outcome::kFailed, "the simulator cannot be reached");
  const auto outcome = static_cast<Outcome>(answer->Take());
  return outcome == Outcome::kOk ? Reply{outcome, *std::move(answer)}
                                 : Refuse(caller, outcome, answer->TakeText());
}

Reply Hello(int socket, int* heap_file) {
  return Exchange("connecting", socket,
                  {static_cast<uint64_t>(Verb::kHello), wire::kVersion,
                   static_cast<uint64_t>(getpid()), LauncherRank(), heap_file != nullptr},
                  heap_file);
}

// Without `exec`, the program starts a simulator of its own: the one that this library was built
// with.
void StartOwnServer(Process& process) {
  constexpr int kLifeline = 3;
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&StartOwnServer), &library);
  std::string program = RealPath(library.dli_fname);
  program = program.substr(0, program.rfind('/')) + "/../../hcclsim";
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], kLifeline);
  const std::array<const char*, 5> arguments = {program.c_str(), "exec", "--serve", "3", nullptr};
  const int error = posix_spawn(&process.own_server, program.c_str(), &actions, nullptr,
                                const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  process.lifeline = ends[0];
  if (error != 0) Refuse(program, Outcome::kFailed, std::strerror(error));
  if (std::optional<Message> greeting = Message::Receive(process.lifeline)) {
    process.folder = greeting->TakeText();
  }
}

void Open(Process& process) {
  if (process.socket >= 0) close(process.socket);
  process.pid = getpid();
  process.own_server = 0;
  process.facts.devices = 0;
  if (process.folder.empty()) process.folder = Variable(wire::kFolderVariable);
  if (process.folder.empty() && !Variable(wire::kClusterVariable).empty()) StartOwnServer(process);
  if (process.folder.empty()) {
    Refuse("no simulator", Outcome::kFailed,
           "run this program under `hcclsim exec`, or name a cluster as in HCCLSIM_CLUSTER=a2:1x8");
    return;
  }
  process.socket = wire::ConnectIn(process.folder);
  int heap_file = -1;
  Reply reply = Hello(process.socket, &heap_file);
  if (!reply.ok()) return;
  void* heap = process.facts.heap != nullptr
                   ? process.facts.heap
                   : mmap(nullptr, wire::kHeapBytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_NORESERVE, heap_file, 0);
  if (heap == MAP_FAILED) Refuse("mapping device memory", Outcome::kNoMemory, std::strerror(errno));
  close(heap_file);
  if (heap == MAP_FAILED) return;
  madvise(heap, wire::kHeapBytes, MADV_DONTDUMP);
  process.facts = {static_cast<uint32_t>(reply.message.Take()), reply.message.TakeText(),
                   static_cast<char*>(heap)};
  WatchForCrashes();
}

// Null, with the reason printed, when there is no simulator.
ThreadLink* ConnectedThread() {
  ThreadLink& link = ThisThread();
  if (link.pid == getpid()) return &link;
  if (Connect() == nullptr) return nullptr;
  if (link.socket >= 0) close(link.socket);
  link.socket = wire::ConnectIn(ThisProcess().folder);
  link.pid = getpid();
  return Hello(link.socket, nullptr).ok() ? &link : nullptr;
}

uint64_t SiteOf(std::string_view caller, ThreadLink& link) {
  const auto [site, added] = link.sites.try_emplace(CallStack());
  if (added) {
    const Message request = Message{static_cast<uint64_t>(Verb::kDefineSite), 0}.PutAll(
        DescribeSite(caller, site->first));
    if (request.Send(link.socket)) {
      Message reply = Message::Receive(link.socket).value_or(Message());
      reply.Take();
      site->second = reply.Take();
    }
  }
  return site->second;
}

// Programs often ignore what these return.
bool IsPrimitive(std::string_view function) {
  return function.starts_with("Hcomm") &&
         (function.ends_with("OnThread") || function.starts_with("HcommThread") ||
          function == "HcommCcuKernelLaunch");
}

bool QueuesWork(Verb verb) {
  using enum Verb;
  constexpr std::array kVerbs = {kHostAccess,   kCopyOnStream, kSyncStream,   kSyncDevice,
                                 kRecordEvent,  kWaitEvent,    kCall,         kBeginClaim,
                                 kBeginKernel,  kMove,         kSignalThread, kSignalChannel,
                                 kSignalNotify, kDrainChannel, kFenceChannel, kCcuLaunch};
  return std::ranges::count(kVerbs, verb) > 0;
}

// A process that ends without this has crashed.
__attribute__((destructor)) void SayGoodbye() {
  const Process& process = ThisProcess();
  if (process.pid != getpid()) return;
  if (Message{static_cast<uint64_t>(Verb::kGoodbye)}.Send(process.socket)) {
    Message::Receive(process.socket);
  }
  if (process.own_server == 0) return;
  std::fflush(nullptr);
  shutdown(process.lifeline, SHUT_RDWR);
  waitpid(process.own_server, nullptr, 0);
}

}  // namespace

aclError Reply::acl() const {
  constexpr std::array kCodes = {ACL_SUCCESS,
                                 ACL_ERROR_RT_PARAM_INVALID,
                                 ACL_ERROR_INVALID_PARAM,
                                 ACL_ERROR_RT_CONTEXT_NULL,
                                 ACL_ERROR_RT_MEMORY_ALLOCATION,
                                 ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                                 ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
                                 ACL_ERROR_RT_MEMORY_ALLOCATION,
                                 ACL_ERROR_RT_PARAM_INVALID};
  return kCodes[static_cast<size_t>(outcome)];
}

HcclResult Reply::hccl() const {
  constexpr std::array kCodes = {HCCL_SUCCESS,   HCCL_E_PARA,    HCCL_E_PTR,
                                 HCCL_E_RUNTIME, HCCL_E_MEMORY,  HCCL_E_NOT_SUPPORT,
                                 HCCL_E_TIMEOUT, HCCL_E_UNAVAIL, HCCL_E_INTERNAL};
  return kCodes[static_cast<size_t>(outcome)];
}

ThreadState& CurrentThread() { return ThisThread().state; }

Reply Refuse(std::string_view caller, Outcome outcome, std::string_view reason) {
  if (CurrentThread().describing || reason.empty()) return {outcome};
  std::fputs(("hcclsim: " + std::string(caller) + ": " + std::string(reason) + "\n").c_str(),
             stderr);
  if (IsPrimitive(caller) && outcome != Outcome::kFailed) {
    Ask(caller, Verb::kRefusal,
        Message{static_cast<uint64_t>(outcome)}.PutText(std::string(reason)));
  }
  return {outcome};
}

const Facts* Connect() {
  Process& process = ThisProcess();
  const std::lock_guard lock(process.mutex);
  if (process.pid != getpid()) Open(process);
  return process.facts.devices > 0 ? &process.facts : nullptr;
}

uint64_t CurrentSite(std::string_view caller) {
  ThreadLink* link = ConnectedThread();
  return link == nullptr ? 0 : SiteOf(caller, *link);
}

Reply Ask(std::string_view caller, Verb verb, const Message& arguments) {
  if (ConnectedThread() == nullptr) return {Outcome::kFailed};
  ThreadLink& link = ThisThread();
  if (link.state.public_call && QueuesWork(verb)) {
    const Message call = *std::exchange(link.state.public_call, std::nullopt);
    // A call that is forwarded unchanged to the built-in operator is proved as that.
    link.state.claimed = (verb != Verb::kCall || arguments != call) &&
                         Ask("proving a call", Verb::kBeginPublicCall, call).ok();
  }
  return Exchange(caller, link.socket,
                  Message{static_cast<uint64_t>(verb), SiteOf(caller, link)}.PutAll(arguments));
}

uint64_t ToWire(const void* pointer) {
  if (pointer == nullptr) return wire::kNullPointer;
  const Facts* facts = Connect();
  const uint64_t offset =
      facts == nullptr ? wire::kHostPointer : NumberOf(pointer) - NumberOf(facts->heap);
  return offset < wire::kHeapBytes ? offset : wire::kHostPointer;
}

void* FromWire(uint64_t pointer) { return Connect()->heap + pointer; }

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string RealPath(const char* path) {
  std::array<char, PATH_MAX> real = {};
  return realpath(path, real.data()) != nullptr ? real.data() : path;
}

}  // namespace hcclsim::client
