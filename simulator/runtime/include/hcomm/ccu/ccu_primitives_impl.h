/* The binary interface under the classes of ccu_primitives.hpp. Each function adds to the trace of
 * the kernel that the calling thread is registering. */
#pragma once

#include "ccu_types.h"
#include "hccl/hccl_types.h"
#include "hccl/hcomm_primitives.h"

#ifdef __cplusplus
extern "C" {
#endif

CcuResult CcuVariableAlloc(CcuVariableHandle* variable);
CcuResult CcuAddressAlloc(CcuAddressHandle* address);
CcuResult CcuEventAlloc(CcuEventHandle* event);
CcuResult CcuBufferAlloc(CcuBufferHandle* buffer);
CcuResult CcuLocalAddrAlloc(CcuLocalAddrHandle* place, CcuAddressHandle* address,
                            CcuVariableHandle* token);
CcuResult CcuRemoteAddrAlloc(CcuRemoteAddrHandle* place, CcuAddressHandle* address,
                             CcuVariableHandle* token);
CcuResult CcuBlockVariableAlloc(CcuVariableHandle* variables, uint32_t count);
CcuResult CcuBlockEventAlloc(CcuEventHandle* events, uint32_t count);
CcuResult CcuBlockBufferAlloc(CcuBufferHandle* buffers, uint32_t count);
CcuResult CcuVariableCreateByChannel(ChannelHandle channel, uint32_t index,
                                     CcuVariableHandle* variable);
CcuResult CcuVariableGetByIndex(CcuVariableHandle reserved, uint32_t index,
                                CcuVariableHandle* variable);
CcuResult CcuEventGetByIndex(CcuEventHandle reserved, uint32_t index, CcuEventHandle* event);

CcuResult CcuVariableAssignImm(CcuVariableHandle result, uint64_t value);
CcuResult CcuVariableAssignVar(CcuVariableHandle result, CcuVariableHandle value);
CcuResult CcuVariableAddVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuAddressAssignImm(CcuAddressHandle result, uint64_t value);
CcuResult CcuAddressAssignAddr(CcuAddressHandle result, CcuAddressHandle value);
CcuResult CcuAddressAssignVar(CcuAddressHandle result, CcuVariableHandle value);
CcuResult CcuAddressAddVarToAddr(CcuAddressHandle result, CcuAddressHandle left,
                                 CcuVariableHandle right);
CcuResult CcuAddressAddAddrToAddr(CcuAddressHandle result, CcuAddressHandle left,
                                  CcuAddressHandle right);
CcuResult CcuAddressAddAssignVar(CcuAddressHandle result, CcuVariableHandle right);

CcuResult CcuLoadArg(CcuVariableHandle result, uint32_t id);
CcuResult CcuLoadVar(uint64_t address, CcuVariableHandle first, uint32_t count);
CcuResult CcuLoadVarFromVarAddr(CcuVariableHandle address, CcuVariableHandle first, uint32_t count);
CcuResult CcuStoreVar(uint64_t address, CcuVariableHandle first, uint32_t count);
CcuResult CcuStoreVarToVarAddr(CcuVariableHandle address, CcuVariableHandle first, uint32_t count);

CcuResult CcuEventRecord(CcuEventHandle event, uint16_t mask);
CcuResult CcuEventWait(CcuEventHandle event, uint16_t mask);
CcuResult CcuLocalNotifyRecord(const char* tag, uint16_t mask);
CcuResult CcuLocalNotifyWait(const char* tag, uint16_t mask);
CcuResult CcuNotifyRecord(ChannelHandle channel, uint32_t index, uint16_t mask);
CcuResult CcuNotifyWait(ChannelHandle channel, uint32_t index, uint16_t mask);
CcuResult CcuWriteVariableWithNotify(ChannelHandle channel, CcuVariableHandle value,
                                     uint32_t variable, uint32_t notify, uint16_t mask);

CcuResult CcuLocalCopyMemToMem(CcuLocalAddrHandle dst, CcuLocalAddrHandle src,
                               CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuLocalCopyMemToBuffer(CcuBufferHandle dst, CcuLocalAddrHandle src,
                                  CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuLocalCopyBufferToMem(CcuLocalAddrHandle dst, CcuBufferHandle src,
                                  CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuLocalMemReduce(CcuLocalAddrHandle dst, CcuLocalAddrHandle src, CcuVariableHandle bytes,
                            HcclDataType type, HcclReduceOp op, CcuEventHandle event,
                            uint16_t mask);
CcuResult CcuReadMemToMem(ChannelHandle channel, CcuLocalAddrHandle dst, CcuRemoteAddrHandle src,
                          CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuReadMemToBuffer(ChannelHandle channel, CcuBufferHandle dst, CcuRemoteAddrHandle src,
                             CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuReadMemToMemReduce(ChannelHandle channel, CcuLocalAddrHandle dst,
                                CcuRemoteAddrHandle src, CcuVariableHandle bytes, HcclDataType type,
                                HcclReduceOp op, CcuEventHandle event, uint16_t mask);
CcuResult CcuWriteMemToMem(ChannelHandle channel, CcuRemoteAddrHandle dst, CcuLocalAddrHandle src,
                           CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuWriteBufferToMem(ChannelHandle channel, CcuRemoteAddrHandle dst, CcuBufferHandle src,
                              CcuVariableHandle bytes, CcuEventHandle event, uint16_t mask);
CcuResult CcuWriteMemToMemReduce(ChannelHandle channel, CcuRemoteAddrHandle dst,
                                 CcuLocalAddrHandle src, CcuVariableHandle bytes, HcclDataType type,
                                 HcclReduceOp op, CcuEventHandle event, uint16_t mask);
CcuResult CcuLocalBufferReduce(CcuBufferHandle* buffers, uint32_t count, HcclDataType type,
                               HcclDataType result_type, HcclReduceOp op, CcuVariableHandle bytes,
                               CcuEventHandle event, uint16_t mask);

/* A branch or software loop. The Pop functions give null unless the block before has just ended. */
CcuResult CcuIfBegin(CcuVariableHandle variable, uint64_t value, CcuConditionType condition,
                     const char* label);
void _CcuIfStackPush(const char* label);
CcuResult CcuFlushPendingIfs(void);
void _CcuIfStackMarkBodyDone(void);
const char* _CcuIfStackPopForElse(void);
CcuResult CcuIfElse(const char* label);
CcuResult CcuIfEnd(const char* label);
CcuResult CcuWhileBegin(CcuVariableHandle variable, uint64_t value, CcuConditionType condition,
                        const char* label);
CcuResult CcuWhileEnd(const char* label);
CcuResult CcuDoWhileBegin(const char* label);
void _CcuDoWhileStackPush(const char* label);
const char* _CcuDoWhileStackPopForWhile(void);
CcuResult CcuDoWhileEnd(CcuVariableHandle variable, uint64_t value, CcuConditionType condition,
                        const char* label);

/* The look-up gives 0 for a function that this kernel has not traced yet. */
CcuResult CcuFuncBlockLookup(const void* key, uint64_t* function);
CcuResult CcuFuncBlockBegin(const void* key, uint64_t* function);
CcuResult CcuFuncDefineInArg(uint64_t function, CcuVariableHandle parameter);
CcuResult CcuFuncBlockEnd(uint64_t function);
CcuResult CcuFuncCall(uint64_t function, const CcuVariableHandle* arguments, uint32_t count);

CcuResult CcuLoopCreate(CcuLoop* loop);
CcuResult _CcuLoopBodyEnter(CcuLoop loop);
CcuResult _CcuLoopBodyExit(CcuLoop loop);
CcuResult CcuLoopGroupCreate(CcuLoopGroup* group, uint32_t engines,
                             const CcuLoopGroupConfig* config);
CcuResult CcuLoopGroupCreateCfg(CcuLoopGroup* group, uint32_t engines,
                                const CcuLoopGroupCfg* config);
CcuResult CcuLoopGroupCreateFromVar(CcuLoopGroup* group, uint32_t engines,
                                    CcuVariableHandle parallel, CcuVariableHandle offsets);
CcuResult CcuLoopGroupAddLoop(CcuLoopGroup group, CcuLoop loop, const CcuLoopConfig* config);
CcuResult CcuLoopGroupAddLoopCfg(CcuLoopGroup group, CcuLoop loop, const CcuLoopCfg* config);
CcuResult CcuLoopGroupAddLoopFromVar(CcuLoopGroup group, CcuLoop loop, CcuVariableHandle config);

/* Those of the next chip. A kernel that uses one cannot be registered. */
CcuResult CcuVariableSubVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableMulVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableAndVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableOrVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                CcuVariableHandle right);
CcuResult CcuVariableXorVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableShlVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableShrVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                 CcuVariableHandle right);
CcuResult CcuVariableAddImmToVar(CcuVariableHandle result, CcuVariableHandle left, uint16_t right);
CcuResult CcuVariableSubImmToVar(CcuVariableHandle result, CcuVariableHandle left, uint16_t right);
CcuResult CcuVariableMulImmToVar(CcuVariableHandle result, CcuVariableHandle left, uint16_t right);
CcuResult CcuVariableNotVar(CcuVariableHandle result, CcuVariableHandle value);
CcuResult CcuAddressAddImmToAddr(CcuAddressHandle result, CcuAddressHandle left, uint16_t right);
CcuResult CcuIfBeginVar(CcuVariableHandle left, CcuVariableHandle right, CcuConditionType condition,
                        const char* label);
CcuResult CcuWhileBeginVar(CcuVariableHandle left, CcuVariableHandle right,
                           CcuConditionType condition, const char* label);
CcuResult CcuDoWhileEndVar(CcuVariableHandle left, CcuVariableHandle right,
                           CcuConditionType condition, const char* label);
CcuResult CcuLoopGroupCreateFromVarV2(CcuLoopGroup* group, uint32_t engines,
                                      CcuVariableHandle parallel, CcuVariableHandle offsets,
                                      CcuVariableHandle variable_step);
CcuResult CcuLoopGroupAddLoopFromVarV2(CcuLoopGroup group, CcuLoop loop,
                                       CcuVariableHandle iterations, CcuVariableHandle step,
                                       CcuVariableHandle engine);

#ifdef __cplusplus
}
#endif
