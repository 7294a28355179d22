// All that a CCU kernel can do. Lengths are bytes, and the destination comes first.
#pragma once

#include <type_traits>

#include "ccu_array.hpp"
#include "ccu_control_flow_macro.h"
#include "ccu_local_addr.hpp"
#include "ccu_loop.hpp"
#include "ccu_remote_addr.hpp"

namespace AscendC {
namespace ccu {

using LoopConfig = CcuLoopConfig;
using LoopGroupConfig = CcuLoopGroupConfig;
using LoopCfg = CcuLoopCfg;
using LoopGroupCfg = CcuLoopGroupCfg;

// This end's variable of a channel, which the peer writes.
template <typename T>
T GetResByChannel(ChannelHandle channel, uint32_t index) {
  static_assert(std::is_same<T, Variable>::value, "a channel gives only variables");
  uint64_t handle = 0;
  detail::Require(CcuVariableCreateByChannel(channel, index, &handle));
  return T(detail::Existing{handle});
}

// The variable starts with launch argument `id`, wherever in the kernel this call stands.
inline CcuResult LoadArg(const Variable& variable, uint32_t id) {
  return CcuLoadArg(variable.handle, id);
}

// 8 bytes of this device's memory for each variable. These block.
inline CcuResult Load(uint64_t address, const Variable& variable) {
  return CcuLoadVar(address, variable.handle, 1);
}
inline CcuResult Load(uint64_t address, Array<Variable>& variables, uint32_t count) {
  return CcuLoadVar(address, variables[0].handle, count);
}
inline CcuResult Load(const Variable& address, const Variable& variable) {
  return CcuLoadVarFromVarAddr(address.handle, variable.handle, 1);
}
inline CcuResult Load(const Variable& address, Array<Variable>& variables, uint32_t count) {
  return CcuLoadVarFromVarAddr(address.handle, variables[0].handle, count);
}
inline CcuResult Store(uint64_t address, const Variable& variable) {
  return CcuStoreVar(address, variable.handle, 1);
}
inline CcuResult Store(uint64_t address, Array<Variable>& variables, uint32_t count) {
  return CcuStoreVar(address, variables[0].handle, count);
}
inline CcuResult Store(const Variable& address, const Variable& variable) {
  return CcuStoreVarToVarAddr(address.handle, variable.handle, 1);
}
inline CcuResult Store(const Variable& address, Array<Variable>& variables, uint32_t count) {
  return CcuStoreVarToVarAddr(address.handle, variables[0].handle, count);
}

// A record sets the bits of `mask`. A wait blocks until all of them are set, and clears them.
inline CcuResult EventRecord(const Event& event, uint16_t mask = 1) {
  return CcuEventRecord(event.handle, mask);
}
inline CcuResult EventWait(const Event& event, uint16_t mask = 1) {
  return CcuEventWait(event.handle, mask);
}
// Between the kernels of one round.
inline CcuResult EventRecord(const char* tag, uint16_t mask = 1) {
  return CcuLocalNotifyRecord(tag, mask);
}
inline CcuResult EventWait(const char* tag, uint16_t mask = 1) {
  return CcuLocalNotifyWait(tag, mask);
}
// A record goes to the peer's end of the channel. It is no fence: it may overtake any move.
inline CcuResult NotifyRecord(ChannelHandle channel, uint32_t index, uint16_t mask = 1) {
  return CcuNotifyRecord(channel, index, mask);
}
inline CcuResult NotifyWait(ChannelHandle channel, uint32_t index, uint16_t mask = 1) {
  return CcuNotifyWait(channel, index, mask);
}
// Writes the peer's variable of the channel, and then sets bits of its notify.
inline CcuResult WriteVariableWithNotify(ChannelHandle channel, const Variable& value,
                                         uint32_t variable, uint32_t notify, uint16_t mask = 1) {
  return CcuWriteVariableWithNotify(channel, value.handle, variable, notify, mask);
}

// A move runs beside all that follows it, and sets the bits of `mask` in `event` when it ends.
inline CcuResult LocalCopy(const LocalAddr& dst, const LocalAddr& src, const Variable& bytes,
                           const Event& event, uint16_t mask = 1) {
  return CcuLocalCopyMemToMem(dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult LocalCopy(const CcuBuffer& dst, const LocalAddr& src, const Variable& bytes,
                           const Event& event, uint16_t mask = 1) {
  return CcuLocalCopyMemToBuffer(dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult LocalCopy(const LocalAddr& dst, const CcuBuffer& src, const Variable& bytes,
                           const Event& event, uint16_t mask = 1) {
  return CcuLocalCopyBufferToMem(dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult Read(ChannelHandle channel, const LocalAddr& dst, const RemoteAddr& src,
                      const Variable& bytes, const Event& event, uint16_t mask = 1) {
  return CcuReadMemToMem(channel, dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult Read(ChannelHandle channel, const CcuBuffer& dst, const RemoteAddr& src,
                      const Variable& bytes, const Event& event, uint16_t mask = 1) {
  return CcuReadMemToBuffer(channel, dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult Write(ChannelHandle channel, const RemoteAddr& dst, const LocalAddr& src,
                       const Variable& bytes, const Event& event, uint16_t mask = 1) {
  return CcuWriteMemToMem(channel, dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult Write(ChannelHandle channel, const RemoteAddr& dst, const CcuBuffer& src,
                       const Variable& bytes, const Event& event, uint16_t mask = 1) {
  return CcuWriteBufferToMem(channel, dst.handle, src.handle, bytes.handle, event.handle, mask);
}
inline CcuResult LocalReduce(const LocalAddr& dst, const LocalAddr& src, const Variable& bytes,
                             HcclDataType type, HcclReduceOp op, const Event& event,
                             uint16_t mask = 1) {
  return CcuLocalMemReduce(dst.handle, src.handle, bytes.handle, type, op, event.handle, mask);
}
inline CcuResult ReadReduce(ChannelHandle channel, const LocalAddr& dst, const RemoteAddr& src,
                            const Variable& bytes, HcclDataType type, HcclReduceOp op,
                            const Event& event, uint16_t mask = 1) {
  return CcuReadMemToMemReduce(channel, dst.handle, src.handle, bytes.handle, type, op,
                               event.handle, mask);
}
inline CcuResult WriteReduce(ChannelHandle channel, const RemoteAddr& dst, const LocalAddr& src,
                             const Variable& bytes, HcclDataType type, HcclReduceOp op,
                             const Event& event, uint16_t mask = 1) {
  return CcuWriteMemToMemReduce(channel, dst.handle, src.handle, bytes.handle, type, op,
                                event.handle, mask);
}
// Reduces 2 to 8 buffers, in order, into the first.
inline CcuResult LocalReduce(const CcuBuffer* buffers, uint32_t count, HcclDataType type,
                             HcclDataType result_type, HcclReduceOp op, const Variable& bytes,
                             const Event& event, uint16_t mask = 1) {
  std::vector<CcuBufferHandle> handles;
  for (uint32_t index = 0; buffers != nullptr && index < count; ++index)
    handles.push_back(buffers[index].handle);
  return CcuLocalBufferReduce(handles.data(), static_cast<uint32_t>(handles.size()), type,
                              result_type, op, bytes.handle, event.handle, mask);
}

}  // namespace ccu
}  // namespace AscendC
