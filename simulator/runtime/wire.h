// What a program's library and the simulator say to each other over their socket. Both ends are
// built together, and the first request checks that.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace hcclsim::wire {

inline constexpr uint64_t kVersion = 4;
// Holds the private folder with the socket in it.
inline constexpr const char* kFolderVariable = "HCCLSIM_FOLDER";
inline constexpr const char* kClusterVariable = "HCCLSIM_CLUSTER";

// Every process maps all device memory, each at its own address, so a pointer travels as an offset.
inline constexpr uint64_t kHeapBytes = uint64_t{1} << 42;
inline constexpr uint64_t kNullPointer = 0;
inline constexpr uint64_t kHostPointer = UINT64_MAX;
inline constexpr uint64_t kUnset = UINT64_MAX;

// The first number of a request. The second is the site of the program's call, except in kHello.
// The rest stands before the arrow, and the reply after it. Handles count from 1. "[x]" is a length
// and then that many.
enum class Verb : uint8_t {
  kHello,    // version, process id, rank under a launcher, 1 for the process's own link -> devices;
             // SoC name
  kGoodbye,  // the process exits in order
  kDefineSite,     // the function that is called; a module and an address for each frame -> site
  kCrash,          // signal, or 0 and a sanitizer's words; whether a kernel touched host memory
  kSetDevice,      // device
  kResetDevice,    // device
  kGetDevice,      // -> device
  kDeviceSeat,     // device -> server, pod, physical device
  kDeviceLink,     // device, device -> bits of ACL_RT_DEVS_TOPOLOGY
  kMalloc,         // bytes -> pointer
  kFree,           // pointer
  kMemoryInfo,     // -> free, total
  kHostAccess,     // pointer read, pointer written, bytes
  kCopyOnStream,   // stream, dst, src, bytes -> the mark of its end
  kHasPassed,      // mark -> whether its stream has passed it
  kMallocForHost,  // stream, bytes -> pointer that stands for host memory in a copy
  kFreeForHost,    // pointer
  kRefusal,        // Outcome; why a primitive was refused
  kCreateStream,   // -> stream
  kDestroyStream,  // stream
  kSyncStream,     // stream
  kSyncDevice,     //
  kCreateEvent,    // whether a wait may precede its record -> event
  kDestroyEvent,   // event
  kRecordEvent,    // event, stream
  kResetEvent,     // event
  kWaitEvent,      // event, stream
  kSyncEvent,      // event
  kElapsedTime,    // event, event -> picoseconds
  kCreateNotify,   // -> notify
  kJoinComm,       // ranks, rank, buffer MB, deterministic, mode; key, name, and four variables ->
                   // member, mode, Wiring, [server, pod, device]; name, algorithm
  kCountTableRanks,  // path -> ranks
  kLeaveComm,        // member
  kLink,             // member, src, dst, whether over the switch -> protocol, or kUnset
  kCall,             // member, stream, and a call as PutCall writes it
  kBeginClaim,       // the same
  kBeginPublicCall,  // the same, for a call that a library other than ours serves
  kEndClaim,         // member, stream
  kAcquireThreads,   // member, engine, threads, notifies -> threads
  kStreamAsThread,   // member, stream, notifies -> thread
  kAcquireChannels,  // member, engine, [peer, protocol, whether over the switch, notifies] ->
                     // channels
  kStagingBuffer,    // member, channel or 0 -> pointer, bytes
  kChannelNotifies,  // channel -> notifies
  kReadKernelFile,   // path -> for each kernel its name, library and function
  kBeginKernel,      // stream
  kEndKernel,        // what the kernel returned
  kMove,  // thread, channel or 0, whether it reads, dst, src, count, type or kUnset, operator
  kSignalThread,   // thread, target or 0 to wait, index
  kSignalChannel,  // thread, channel, whether it waits, index
  kSignalNotify,   // thread or stream, notify, whether it waits
  kDrainChannel,   // thread, channel
  kFenceChannel,   // thread, channel
  kJoinThread,     // thread
  // The CCU. "counts" is a number for each type of resource.
  kCcuInstanceOfComm,   // member, whether the assigned one -> instance, or 0 if none is assigned
  kCcuAssignInstance,   // member, instance
  kCcuCreateInstance,   // [die, counts], or none for all that is left -> instance
  kCcuDestroyInstance,  // instance
  kCcuCounts,           // instance, or 0 for what is left; die -> counts
  kCcuReserve,          // instance, die, type, count -> reservation
  kCcuReservedAddress,  // reservation, type, index -> address
  kCcuBeginRound,       // instance
  kCcuRegister,         // instance, die; name, and a trace as PutTrace writes it -> kernel
  kCcuAbortRound,       // instance
  kCcuEndRound,         // instance
  kCcuArguments,        // kernel -> how many it loads
  kCcuToken,            // the process's address of the heap, pointer -> token
  kCcuLaunch,           // thread, kernel, that address, whether to expand loops, [argument]
};

// The first number of a reply. Any but kOk comes with a text that says why.
enum class Outcome : uint8_t {
  kOk,
  kBadArgument,
  kBadPointer,
  kNoDevice,
  kNoMemory,
  kNotSupported,
  kFailed,
  kUnavailable,  // too few of a resource
  kOutOfOrder,   // the call is not allowed at this point
};

// What a rank graph says of the chip. The numbers are those of CommTopo and CommProtocol.
struct Wiring {
  uint64_t server_topology = 0;
  std::array<uint64_t, 3> protocols = {};  // of a rank's endpoint on each layer
  uint64_t switch_ports = 1;               // the rate of a UB Clos endpoint, in mesh links
};

class Message {
 public:
  Message() = default;
  Message(std::initializer_list<uint64_t> numbers) : numbers_(numbers) {}

  Message& Put(uint64_t number);
  Message& PutText(std::string text);
  Message& PutList(const uint64_t* numbers, uint64_t count);
  Message& PutAll(const Message& other);

  // Past the end these give 0 and "".
  uint64_t Take() { return next_number_ < numbers_.size() ? numbers_[next_number_++] : 0; }
  std::string TakeText() { return has_text() ? texts_[next_text_++] : ""; }
  std::vector<uint64_t> TakeList();
  bool has_text() const { return next_text_ < texts_.size(); }

  friend bool operator==(const Message&, const Message&) = default;

  // `file`, if not negative, travels with the message. False when the other end has gone.
  bool Send(int socket, int file = -1) const;
  static std::optional<Message> Receive(int socket, int* file = nullptr);

 private:
  std::vector<uint64_t> numbers_;
  std::vector<std::string> texts_;
  size_t next_number_ = 0;
  size_t next_text_ = 0;
};

// Each gives a socket, or -1 with errno set. A folder's path may be longer than a socket's can be.
int ListenIn(const std::string& folder);
int ConnectIn(const std::string& folder);
inline constexpr const char* kSocketName = "socket";

}  // namespace hcclsim::wire
