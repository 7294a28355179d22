// The program behind `hcclsim exec --entry`: a process for each rank, which calls a custom operator
// with the arguments of its HCCL namesake and claims that operator's result.
//
//   driver LIBRARY SYMBOL[,SYMBOL]    with the plan, as driver_plan.cc writes it, on standard input
#include <dlfcn.h>
#include <hccl/hccl.h>
#include <hcclsim/call.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <numeric>
#include <set>
#include <string>
#include <vector>

namespace {

// The exit status, of a rank and of the whole.
enum Status : uint8_t { kDone, kFailed, kBadInput, kDeclined };

struct Seat {
  int device = 0;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
  bool aliased = false;
  uint64_t input_offset = 0;
  uint64_t output_offset = 0;
};

struct Plan {
  int op = 0;
  int type = 0;
  int reduce = 0;
  uint32_t root = 0;
  uint64_t count = 0;
  uint64_t element = 0;
  uint64_t repeat = 0;
  std::vector<Seat> seats;
  std::vector<uint64_t> counts;
};

Plan ReadPlan() {
  Plan plan;
  size_t ranks = 0;
  std::cin >> plan.op >> plan.type >> plan.reduce >> plan.root >> plan.count >> plan.element >>
      plan.repeat >> ranks;
  plan.seats.resize(ranks);
  for (Seat& seat : plan.seats) {
    std::cin >> seat.device >> seat.input_bytes >> seat.output_bytes >> seat.aliased >>
        seat.input_offset >> seat.output_offset;
  }
  for (uint64_t count = 0; std::cin >> count;) plan.counts.push_back(count);
  return plan;
}

// A row or column of the counts, and where each block starts.
struct Blocks {
  Blocks(const Plan& plan, size_t first, size_t stride) {
    for (size_t peer = 0; peer < plan.seats.size() && first + peer * stride < plan.counts.size();
         ++peer) {
      counts.push_back(plan.counts[first + peer * stride]);
    }
    offsets.resize(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), uint64_t{0});
  }

  std::vector<uint64_t> counts;
  std::vector<uint64_t> offsets;
};

struct Entries {
  void* first = nullptr;
  void* receive = nullptr;  // of a pair that sends and receives
};

template <typename Function>
Function* As(Function*, void* entry) {
  return reinterpret_cast<Function*>(entry);
}
// The entry, with the signature of a built-in operator that this program does not link.
#define LIKE(function, entry) As(static_cast<decltype(&(function))>(nullptr), entry)

HcclResult CallPointToPoint(const Plan& plan, const Entries& entries, uint32_t rank, char* send,
                            char* recv, HcclComm comm, aclrtStream stream) {
  const size_t ranks = plan.seats.size();
  const auto type = static_cast<HcclDataType>(plan.type);
  const Blocks sent(plan, rank * ranks, 1);
  const Blocks received(plan, rank, ranks);
  std::vector<HcclSendRecvItem> items;
  // In the order of the matrix on every rank, so that single sends cannot wait for each other.
  for (uint32_t from = 0; from < ranks; ++from) {
    for (uint32_t to = 0; from == rank && to < ranks; ++to) {
      if (sent.counts[to] > 0) {
        items.push_back(
            {HCCL_SEND, send + sent.offsets[to] * plan.element, sent.counts[to], type, to});
      }
    }
    if (received.counts[from] > 0) {
      items.push_back({HCCL_RECV, recv + received.offsets[from] * plan.element,
                       received.counts[from], type, from});
    }
  }
  if (items.empty()) return HCCL_SUCCESS;
  if (plan.op == HCCL_CMD_BATCH_SEND_RECV) {
    return LIKE(HcclBatchSendRecv, entries.first)(items.data(), static_cast<uint32_t>(items.size()),
                                                  comm, stream);
  }
  for (const HcclSendRecvItem& item : items) {
    const HcclResult result =
        LIKE(HcclSend, item.sendRecvType == HCCL_SEND ? entries.first : entries.receive)(
            item.buf, item.count, type, item.remoteRank, comm, stream);
    if (result != HCCL_SUCCESS) return result;
  }
  return HCCL_SUCCESS;
}

HcclResult Call(const Plan& plan, const Entries& entries, uint32_t rank, char* send, char* recv,
                HcclComm comm, aclrtStream stream) {
  const auto type = static_cast<HcclDataType>(plan.type);
  const auto reduce = static_cast<HcclReduceOp>(plan.reduce);
  const Blocks all(plan, 0, 1);
  const Blocks sent(plan, rank * plan.seats.size(), 1);
  const Blocks received(plan, rank, plan.seats.size());
  void* const entry = entries.first;
  switch (plan.op) {
    case HCCL_CMD_ALLREDUCE:
      return LIKE(HcclAllReduce, entry)(send, recv, plan.count, type, reduce, comm, stream);
    case HCCL_CMD_REDUCE:
      return LIKE(HcclReduce, entry)(send, recv, plan.count, type, reduce, plan.root, comm, stream);
    case HCCL_CMD_BROADCAST:
      return LIKE(HcclBroadcast, entry)(send, plan.count, type, plan.root, comm, stream);
    case HCCL_CMD_ALLGATHER:
      return LIKE(HcclAllGather, entry)(send, recv, plan.count, type, comm, stream);
    case HCCL_CMD_REDUCE_SCATTER:
      return LIKE(HcclReduceScatter, entry)(send, recv, plan.count, type, reduce, comm, stream);
    case HCCL_CMD_SCATTER:
      return LIKE(HcclScatter, entry)(send, recv, plan.count, type, plan.root, comm, stream);
    case HCCL_CMD_ALLTOALL:
      return LIKE(HcclAlltoAll, entry)(send, plan.count, type, recv, plan.count, type, comm,
                                       stream);
    case HCCL_CMD_ALLTOALLVC:
      return LIKE(HcclAlltoAllVC, entry)(send, plan.counts.data(), type, recv, type, comm, stream);
    case HCCL_CMD_ALLTOALLV:
      return LIKE(HcclAlltoAllV, entry)(send, sent.counts.data(), sent.offsets.data(), type, recv,
                                        received.counts.data(), received.offsets.data(), type, comm,
                                        stream);
    case HCCL_CMD_ALLGATHER_V:
      return LIKE(HcclAllGatherV, entry)(send, all.counts[rank], recv, all.counts.data(),
                                         all.offsets.data(), type, comm, stream);
    case HCCL_CMD_REDUCE_SCATTER_V:
      return LIKE(HcclReduceScatterV, entry)(send, all.counts.data(), all.offsets.data(), recv,
                                             all.counts[rank], type, reduce, comm, stream);
    default:
      return CallPointToPoint(plan, entries, rank, send, recv, comm, stream);
  }
}

char* Allocate(uint64_t bytes) {
  void* memory = nullptr;
  return aclrtMalloc(&memory, std::max<uint64_t>(bytes, 1), ACL_MEM_MALLOC_HUGE_FIRST) ==
                 ACL_SUCCESS
             ? static_cast<char*>(memory)
             : nullptr;
}

Status RunRank(const Plan& plan, const Entries& entries, const HcclRootInfo& info, uint32_t rank) {
  const Seat& seat = plan.seats[rank];
  setenv("HCCLSIM_RANK", std::to_string(rank).c_str(), 1);
  HcclComm comm = nullptr;
  aclrtStream stream = nullptr;
  if (aclInit(nullptr) != ACL_SUCCESS || aclrtSetDevice(seat.device) != ACL_SUCCESS ||
      aclrtCreateStream(&stream) != ACL_SUCCESS ||
      HcclCommInitRootInfo(static_cast<uint32_t>(plan.seats.size()), &info, rank, &comm) !=
          HCCL_SUCCESS) {
    return kFailed;
  }
  char* send =
      Allocate(seat.aliased ? std::max(seat.input_bytes, seat.output_bytes) : seat.input_bytes);
  char* recv = seat.aliased ? send : Allocate(seat.output_bytes);
  if (send == nullptr || recv == nullptr) return kFailed;
  send += seat.input_offset;
  recv += seat.output_offset;
  const HcclsimCall claim{static_cast<HcclCMDType>(plan.op),
                          send,
                          recv,
                          plan.count,
                          static_cast<HcclDataType>(plan.type),
                          static_cast<HcclReduceOp>(plan.reduce),
                          plan.root,
                          plan.counts.empty() ? nullptr : plan.counts.data()};
  for (uint64_t call = 0; call < plan.repeat; ++call) {
    if (HcclsimBeginClaim(&claim, comm, stream) != HCCL_SUCCESS) return kFailed;
    if (const HcclResult result = Call(plan, entries, rank, send, recv, comm, stream);
        result != HCCL_SUCCESS) {
      std::cerr << "hcclsim: the operator returned " + std::to_string(result) + " on rank " +
                       std::to_string(rank) + "\n";
      return result == HCCL_E_NOT_SUPPORT || result == HCCL_E_PARA ? kDeclined : kFailed;
    }
    if (HcclsimEndClaim(comm, stream) != HCCL_SUCCESS) return kFailed;
  }
  return aclrtSynchronizeStream(stream) == ACL_SUCCESS && HcclCommDestroy(comm) == HCCL_SUCCESS
             ? kDone
             : kFailed;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return kBadInput;
  const Plan plan = ReadPlan();
  const std::string symbols = argv[2];
  const size_t comma = symbols.find(',');
  // Lazily, since operators refer to code that only the vendor's compiler can build.
  void* library = dlopen(argv[1], RTLD_LAZY);
  Entries entries;
  if (library != nullptr) entries.first = dlsym(library, symbols.substr(0, comma).c_str());
  if (entries.first != nullptr) entries.receive = dlsym(library, symbols.substr(comma + 1).c_str());
  if (entries.receive == nullptr) {
    std::cerr << "hcclsim: " << dlerror() << "\n";
    return kBadInput;
  }
  HcclRootInfo info;
  HcclGetRootInfo(&info);
  for (uint32_t rank = 0; rank < plan.seats.size(); ++rank) {
    const pid_t child = fork();
    if (child <= 0) return child == 0 ? RunRank(plan, entries, info, rank) : kFailed;
  }
  std::set<int> statuses;
  for (int status = 0; wait(&status) > 0;) {
    statuses.insert(WIFEXITED(status) ? WEXITSTATUS(status) : kFailed);
  }
  return statuses == std::set<int>{kDone}       ? kDone
         : statuses == std::set<int>{kDeclined} ? kDeclined
                                                : kFailed;
}
