// The host's calls for the CCU: instances, tables of counts, registering and launching.
#include <hccl/hccl_ccu_res.h>
#include <hcomm/ccu/ccu_launch.h>
#include <hcomm/ccu/ccu_res.h>

#include <cstring>
#include <mutex>

#include "simulator/runtime/client/ccu_tracer.h"

using namespace hcclsim::client;
namespace ccu = hcclsim::ccu;

namespace {

struct CountTable {
  uint32_t die = 0;
  ccu::Counts counts = {};
};

struct CountTables {
  std::recursive_mutex mutex;
  std::map<uint64_t, CountTable> by_handle;
  uint64_t made = 0;
};

// Never destroyed: a program's own destructors may still call in.
CountTables& Tables() {
  static auto* const tables = new CountTables;
  return *tables;
}

CcuResult BadArgument(const char* caller, const std::string& reason) {
  return CcuResultOf(Refuse(caller, Outcome::kBadArgument, reason));
}

template <typename Use>
CcuResult WithTable(const char* caller, HcommCcuResDescHandle handle, Use use) {
  const std::lock_guard lock(Tables().mutex);
  const auto found = Tables().by_handle.find(handle);
  if (found != Tables().by_handle.end()) return use(found->second);
  Refuse(caller, Outcome::kBadArgument, "the table of counts is unknown or destroyed");
  return CCU_E_NOT_FOUND;
}

template <typename Use>
CcuResult WithCount(const char* caller, HcommCcuResDescHandle handle, int type, Use use) {
  return WithTable(caller, handle, [&](CountTable& table) {
    if (type < 0 || type >= ccu::kResourceTypes) {
      return BadArgument(caller, "the type is " + std::to_string(type) + "; use 0 to 6");
    }
    use(table.counts[static_cast<size_t>(type)]);
    return CCU_SUCCESS;
  });
}

// Of what `instance` holds, or for 0 of what the die has left.
CcuResult FillTable(const char* caller, CcuInsHandle instance, HcommCcuResDescHandle handle) {
  return WithTable(caller, handle, [&](CountTable& table) {
    Reply reply = Ask(caller, Verb::kCcuCounts, {instance, table.die});
    for (uint64_t& count : table.counts) count = reply.message.Take();
    return CcuResultOf(reply);
  });
}

template <typename Number>
Reply AskForNumber(const char* caller, Verb verb, const Message& request, Number* number) {
  if (number == nullptr) return NullArgument(caller);
  Reply reply = Ask(caller, verb, request);
  if (reply.ok()) *number = static_cast<Number>(reply.message.Take());
  return reply;
}

HcclResult QueryInstance(const char* caller, HcclComm comm, bool assigned, CcuInsHandle* instance,
                         uint32_t* count) {
  if (count == nullptr) return NullArgument(caller).hccl();
  const Reply reply =
      AskForNumber(caller, Verb::kCcuInstanceOfComm, {NumberOf(comm), assigned}, instance);
  *count = reply.ok() && *instance != 0 ? 1 : 0;
  return reply.ok() && *count == 0 ? HCCL_E_UNAVAIL : reply.hccl();
}

// Kernels pass addresses as plain numbers, so the simulator must know where this process has the
// device memory.
uint64_t HeapBase() { return Connect() != nullptr ? NumberOf(Connect()->heap) : 0; }

}  // namespace

HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count) {
  return QueryInstance(__func__, comm, /*assigned=*/false, instances, count);
}

HcclResult HcclCommQueryAssignedCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count) {
  return QueryInstance(__func__, comm, /*assigned=*/true, instances, count);
}

HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance) {
  return Ask(__func__, Verb::kCcuAssignInstance, {NumberOf(comm), instance}).hccl();
}

CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t bytes, uint64_t* token) {
  if (address == 0 || bytes == 0) return BadArgument(__func__, "the address or the size is 0");
  return CcuResultOf(
      AskForNumber(__func__, Verb::kCcuToken, {HeapBase(), ToWire(HandleOf(address))}, token));
}

CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* table) {
  if (table == nullptr) return CcuResultOf(NullArgument(__func__));
  if (die >= ccu::kDies) {
    return BadArgument(__func__, "the die is " + std::to_string(die) + "; use 0 or 1");
  }
  const std::lock_guard lock(Tables().mutex);
  Tables().by_handle[*table = ++Tables().made] = {die};
  return CCU_SUCCESS;
}

CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle table) {
  return WithTable(__func__, table, [&](CountTable&) {
    Tables().by_handle.erase(table);
    return CCU_SUCCESS;
  });
}

CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle table, HcommCcuResType type,
                                   uint32_t count) {
  return WithCount(__func__, table, type, [&](uint64_t& held) { held = count; });
}

CcuResult HcommCcuInsResDescQueryNum(HcommCcuResDescHandle table, HcommCcuResType type,
                                     uint32_t* count) {
  if (count == nullptr) return CcuResultOf(NullArgument(__func__));
  return WithCount(__func__, table, type,
                   [&](uint64_t held) { *count = static_cast<uint32_t>(held); });
}

CcuResult HcommCcuInsResDescQueryDieId(HcommCcuResDescHandle table, uint32_t* die) {
  if (die == nullptr) return CcuResultOf(NullArgument(__func__));
  return WithTable(__func__, table, [&](const CountTable& found) {
    *die = found.die;
    return CCU_SUCCESS;
  });
}

CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle table) {
  return FillTable(__func__, 0, table);
}

CcuResult HcommCcuInsQueryResDesc(CcuInsHandle instance, HcommCcuResDescHandle table) {
  return instance == 0 ? BadArgument(__func__, "the instance is 0")
                       : FillTable(__func__, instance, table);
}

CcuResult HcommCcuKernelQueryResReq(const void* function, const void** arguments, uint32_t count,
                                    HcommCcuResDescHandle table) {
  ccu::Trace trace;
  const CcuResult traced = Tracer::Run(__func__, function, arguments, count, trace);
  if (traced != CCU_SUCCESS) return traced;
  return WithTable(__func__, table, [&](CountTable& found) {
    found.counts = trace.needs;
    return CCU_SUCCESS;
  });
}

CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* tables, uint32_t count,
                            CcuInsHandle* instance) {
  if (tables == nullptr) return CcuResultOf(NullArgument(__func__));
  if (count == 0 || count > ccu::kDies) {
    return BadArgument(__func__, "there are " + std::to_string(count) + " tables; use 1 or 2");
  }
  Message request{count};
  for (uint32_t index = 0; index < count; ++index) {
    const CcuResult found = WithTable(__func__, tables[index], [&](const CountTable& table) {
      request.Put(table.die);
      for (const uint64_t number : table.counts) request.Put(number);
      return CCU_SUCCESS;
    });
    if (found != CCU_SUCCESS) return found;
  }
  return CcuResultOf(AskForNumber(__func__, Verb::kCcuCreateInstance, request, instance));
}

CcuResult HcommCcuInsCreateDefault(const uint32_t*, uint32_t, CcuInsHandle* instance) {
  return CcuResultOf(AskForNumber(__func__, Verb::kCcuCreateInstance, {0}, instance));
}

CcuResult HcommCcuInsDestroy(CcuInsHandle instance) {
  return CcuResultOf(Ask(__func__, Verb::kCcuDestroyInstance, {instance}));
}

CcuResult HcommCcuVariableAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                                CcuVariableHandle* reserved) {
  return CcuResultOf(
      AskForNumber(__func__, Verb::kCcuReserve, {instance, die, ccu::kVariables, count}, reserved));
}

CcuResult HcommCcuEventAlloc(CcuInsHandle instance, uint8_t die, uint32_t count,
                             CcuEventHandle* reserved) {
  return CcuResultOf(
      AskForNumber(__func__, Verb::kCcuReserve, {instance, die, ccu::kEvents, count}, reserved));
}

CcuResult HcommCcuVariableGetAddr(CcuVariableHandle reserved, uint32_t index, uint64_t* address) {
  return CcuResultOf(AskForNumber(__func__, Verb::kCcuReservedAddress,
                                  {reserved, ccu::kVariables, index}, address));
}

CcuResult HcommCcuEventGetAddr(CcuEventHandle reserved, uint32_t index, uint64_t* address) {
  return CcuResultOf(
      AskForNumber(__func__, Verb::kCcuReservedAddress, {reserved, ccu::kEvents, index}, address));
}

CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance) {
  return CcuResultOf(Ask(__func__, Verb::kCcuBeginRound, {instance}));
}

CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char* name,
                                 const void* function, const void** arguments, uint32_t count,
                                 CcuKernelHandle* kernel) {
  if (kernel == nullptr) return CcuResultOf(NullArgument(__func__));
  ccu::Trace trace;
  if (const CcuResult traced = Tracer::Run(__func__, function, arguments, count, trace);
      traced != CCU_SUCCESS) {
    Ask(__func__, Verb::kCcuAbortRound, {instance});
    return traced;
  }
  Message request{instance, die};
  ccu::PutTrace(trace, request.PutText(name != nullptr ? name : ""));
  return CcuResultOf(AskForNumber(__func__, Verb::kCcuRegister, request, kernel));
}

CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance) {
  return CcuResultOf(Ask(__func__, Verb::kCcuEndRound, {instance}));
}

CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count) {
  return CcuResultOf(AskForNumber(__func__, Verb::kCcuArguments, {kernel}, count));
}

CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* arguments,
                               uint32_t count) {
  if (thread == 0 || kernel == 0) return BadArgument(__func__, "the thread or the kernel is 0");
  if (arguments == nullptr && count > 0) return CcuResultOf(NullArgument(__func__));
  std::vector<uint64_t> values(count);
  if (count > 0) std::memcpy(values.data(), arguments, count * sizeof(uint64_t));
  Message request{thread, kernel, HeapBase(), Variable("HCCLSIM_CCU_EXPAND") == "1"};
  return CcuResultOf(Ask(__func__, Verb::kCcuLaunch, request.PutList(values.data(), count)));
}
