// Small CCU kernels on two ranks, right and broken. The argument names one. A broken one prints the
// line that its finding must name.
#include "ccu_harness.h"

#define FAULT std::printf("expect ccu_kernels.cc:%d:\n", __LINE__),

namespace {

using ccu::Array;
using ccu::CcuBuffer;
using ccu::Event;
using ccu::Variable;
using Words = std::vector<uint64_t>;

constexpr Peers::Slot kIn = Peers::kInput;
constexpr Peers::Slot kOut = Peers::kOutput;
constexpr HcclDataType kFp16 = HCCL_DATA_TYPE_FP16;
constexpr HcclReduceOp kSum = HCCL_REDUCE_SUM;

// A kernel after its exchange of addresses.
struct Kernel : Peers {
  explicit Kernel(const Device& device, uint16_t awaited = kAllSlots)
      : Peers(device, awaited), me(device.me), peer(1 - me), channel(device.mesh[peer]) {}

  uint32_t me;
  uint32_t peer;
  ChannelHandle channel;
  Event event;
  Variable bytes = Constant(64);
};

using Scenario = std::function<void(Device&)>;

Scenario Running(const std::function<void(Kernel&)>& body, int launches = 1) {
  return [=](Device& device) {
    device.Run(
        [&] {
          Kernel kernel(device);
          body(kernel);
        },
        launches);
  };
}

// The copies of one loop move 4 slices each from the input through a buffer to the output.
Scenario CopyLoop(ccu::LoopGroupConfig group, uint32_t engines = 4, uint64_t iterations = 4) {
  return Running([=](Kernel& k) {
    Array<CcuBuffer> buffers(4);
    Array<Event> events(4);
    const ccu::LocalAddr in = k.Own(kIn);
    const ccu::LocalAddr out = k.Own(kOut);
    const ccu::Func body([&] {
      ccu::LocalCopy(buffers[0], in, k.bytes, events[0]);
      ccu::EventWait(events[0]);
      ccu::LocalCopy(out, buffers[0], k.bytes, events[0]);
      ccu::EventWait(events[0]);
    });
    const ccu::Loop loop(ccu::LoopConfig{256, iterations}, body);
    const ccu::LoopGroup run(group, engines, {loop});
    k.Finish();
  });
}

template <typename T>
Scenario Allocating(uint32_t count) {
  return Running([=](Kernel&) { const std::vector<T> many(count); });
}

ccu::Func store_sum([](const Variable& address, const Variable& left, const Variable& right) {
  CCU_IF(left != 0) { right += left; }
  ccu::Store(address, right);
});

// Sums 1 to n with both kinds of loop, where a move has just brought n from the peer.
void Arithmetic(Device& device) {
  device.SetInput(Words{5 + device.me, 7});
  EXPECT(device.Run([&] {
    Kernel k(device);
    ccu::Read(k.channel, k.Own(kOut), k.At(k.peer, kIn), Constant(16), k.event);
    ccu::EventWait(k.event);
    Array<Variable> loaded(2);
    ccu::Load(k.Of(k.me, kOut), loaded, 2);
    const Variable minus_one = Constant(UINT64_MAX);
    const Variable sum = Constant(0);
    const Variable left = Constant(0);
    left = loaded[0];
    CCU_WHILE(left != 0) {
      sum += left;
      left += minus_one;
    }
    CCU_DO { left += loaded[1]; }
    CCU_WHILE(left != 21);
    const Variable picked = Constant(0);
    CCU_IF(loaded[0] == 5) {
      CCU_IF(loaded[1] == 8) { picked = 1; }
    }
    CCU_ELSE { picked = 2; }
    ccu::CallFunc<store_sum>(Constant(device.output + 16), sum, left);
    ccu::CallFunc<store_sum>(Constant(device.output + 24), picked, left);
    ccu::Store(device.output + 32, left);
    k.Finish();
  }));
  EXPECT(device.Output<uint64_t>(5) ==
         (device.me == 0 ? Words{6, 7, 21 + 21, 2 + 21, 21} : Words{5, 7, 15 + 21, 21, 21}));
}

// In fp16, 2048 + 1 rounds back to 2048. So 2048 + 1 + 1 is 2050 only if it is rounded once.
void Precision(Device& device) {
  constexpr uint16_t k2048 = 0x6800;
  constexpr uint16_t k2050 = 0x6801;
  constexpr uint16_t kOne = 0x3C00;
  constexpr uint16_t kInt8s = 0x649C;  // -100 and 100
  device.SetInput(std::vector<uint16_t>{k2048, kOne, kOne, kInt8s});
  EXPECT(device.Run([&] {
    Kernel k(device);
    Array<CcuBuffer> buffers(3);
    const Variable two = Constant(2);
    const auto await = [&](CcuResult started) {
      OK(started);
      ccu::EventWait(k.event);
    };
    for (uint32_t index = 0; index < 3; ++index) {
      await(ccu::Read(k.channel, buffers[index], k.At(k.peer, kIn, 2 * index), two, k.event));
    }
    await(ccu::LocalReduce(buffers.data(), 3, kFp16, kFp16, kSum, two, k.event));
    await(ccu::LocalCopy(k.Own(kOut), buffers[0], two, k.event));
    await(ccu::LocalCopy(k.Own(kOut, 2), k.Own(kIn), two, k.event));
    await(ccu::LocalReduce(k.Own(kOut, 2), k.Own(kIn, 2), two, kFp16, kSum, k.event));
    await(ccu::ReadReduce(k.channel, k.Own(kOut, 2), k.At(k.peer, kIn, 4), two, kFp16, kSum,
                          k.event));
    for (uint32_t index = 0; index < 3; ++index) {
      await(ccu::LocalCopy(buffers[index], k.Own(kIn, 6), two, k.event));
    }
    await(ccu::LocalReduce(buffers.data(), 3, HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_FP32, kSum, two,
                           k.event));
    await(ccu::Write(k.channel, k.At(k.peer, kOut, 4), buffers[0], Constant(8), k.event));
    k.Finish();
  }));
  EXPECT(device.Output<uint16_t>(2) == (std::vector<uint16_t>{k2050, k2048}));
  EXPECT(device.Output<float>(3)[1] == -300 && device.Output<float>(3)[2] == 300);
}

// Launches two kernels side by side, between a fork and a join.
void LaunchBoth(const Device& device, CcuKernelHandle first, CcuKernelHandle second) {
  ThreadHandle other = 0;
  OK(HcclThreadAcquire(device.comm, COMM_ENGINE_CCU, 1, 1, &other));
  HcommThreadNotifyRecordOnThread(device.thread, other, 0);
  HcommThreadNotifyWaitOnThreadWithDefaultTimeout(other, 0);
  device.Launch(first);
  HcommThreadNotifyWaitOnThreadWithDefaultTimeout(device.thread, 0);
  device.Launch(second, other);
  HcommThreadNotifyRecordOnThread(other, device.thread, 0);
  aclrtSynchronizeStream(device.stream);
}

// On 950:2x2. Die 0 fetches a word from the other server, and tells die 1, which passes it on.
void TwoDies(Device& device) {
  device.SetInput(Words{100 + device.me});
  Device far = device;
  far.mesh.assign(4, 0);
  far.mesh[device.me ^ 2] = device.Connect(device.me ^ 2, 1);
  const Body fetch = [&] {
    const Peers peers(far);
    const Event event;
    ccu::Read(far.mesh[far.me ^ 2], peers.Own(kOut), peers.At(far.me ^ 2, kIn), Constant(8), event);
    ccu::EventWait(event);
    ccu::EventRecord("fetched");
    peers.Finish();
  };
  const Body pass_on = [&] {
    const Peers peers(device);
    const Event event;
    ccu::EventWait("fetched");
    ccu::Write(device.mesh[device.me ^ 1], peers.At(device.me ^ 1, kOut, 8), peers.Own(kOut),
               Constant(8), event);
    ccu::EventWait(event);
    peers.Finish();
  };
  const std::vector<CcuKernelHandle> kernels = device.Round({pass_on, fetch});
  LaunchBoth(device, kernels.at(0), kernels.at(1));
  EXPECT(device.Output<uint64_t>(2) == (Words{100 + (device.me ^ 2), 100 + (device.me ^ 3)}));
}

uint32_t CountOf(HcommCcuResDescHandle table, HcommCcuResType type) {
  uint32_t count = 0;
  OK(HcommCcuInsResDescQueryNum(table, type, &count));
  return count;
}

// A created instance, and a reserved variable that one kernel leaves for a kernel of a later round.
void Instances(Device& device) {
  HcommCcuResDescHandle table = 0;
  OK(HcommCcuInsResDescCreate(1, &table));
  OK(HcommCcuQueryRemainResDesc(table));
  EXPECT(CountOf(table, HCOMM_CCU_RES_TYPE_CCU_BUF) == 1536 - 128);
  Body trial = [] {
    const Array<Variable> variables(5);
    const Event event;
    variables[0] = 1;
  };
  const void* argument = &trial;
  OK(HcommCcuKernelQueryResReq(reinterpret_cast<void*>(Device::Trace), &argument, 1, table));
  EXPECT(CountOf(table, HCOMM_CCU_RES_TYPE_VARIABLE) == 5);
  EXPECT(CountOf(table, HCOMM_CCU_RES_TYPE_INSTRUCTION) == 4 + 1);
  uint32_t count = 0;
  CcuInsHandle assigned = 0;
  EXPECT(HcclCommQueryAssignedCcuIns(device.comm, &assigned, &count) == HCCL_E_UNAVAIL);
  OK(HcommCcuInsCreate(&table, 1, &device.instance));
  OK(HcclCommAssignCcuIns(device.comm, device.instance));
  EXPECT(HcclCommAssignCcuIns(device.comm, device.instance) == HCCL_E_PARA);
  OK(HcclCommQueryAssignedCcuIns(device.comm, &assigned, &count));
  EXPECT(assigned == device.instance && count == 1);
  OK(HcommCcuInsResDescDestroy(table));
  EXPECT(HcommCcuInsResDescDestroy(table) == CCU_E_NOT_FOUND);
  EXPECT(HcommCcuKernelRegisterEnd(device.instance) == CCU_E_INTERNAL);
  EXPECT(HcommCcuKernelRegisterStart(999) == CCU_E_PTR);

  CcuVariableHandle variable = 0;
  CcuEventHandle event = 0;
  OK(HcommCcuVariableAlloc(device.instance, 1, 2, &variable));
  OK(HcommCcuEventAlloc(device.instance, 1, 1, &event));
  EXPECT(device.Run([&] {
    Variable(variable, 1) = 42;
    ccu::EventRecord(Event(event), 4);
  }));
  EXPECT(device.Run([&] {
    ccu::EventWait(Event(event), 4);
    ccu::Store(device.output, Variable(variable, 1));
  }));
  EXPECT(device.Output<uint64_t>(1) == Words{42});
}

void WholeDies(Device& device) {
  CcuInsHandle instance = 0;
  HcommCcuResDescHandle table = 0;
  uint32_t die = 0;
  OK(HcommCcuInsCreateDefault(nullptr, 0, &instance));
  OK(HcommCcuInsResDescCreate(1, &table));
  OK(HcommCcuInsResDescQueryDieId(table, &die));
  OK(HcommCcuInsQueryResDesc(instance, table));
  EXPECT(die == 1 && CountOf(table, HCOMM_CCU_RES_TYPE_EVENT) == 1024 - 48);
  uint64_t reserved = 0;
  uint64_t address = 0;
  OK(HcommCcuEventAlloc(instance, 0, 2, &reserved));
  OK(HcommCcuEventGetAddr(reserved, 1, &address));
  EXPECT(HcommCcuEventGetAddr(reserved, 2, &address) == CCU_E_PARA);
  EXPECT(HcommCcuVariableGetAddr(reserved, 0, &address) == CCU_E_PARA);
  OK(HcommCcuInsDestroy(instance));
  OK(HcommCcuQueryRemainResDesc(table));
  EXPECT(CountOf(table, HCOMM_CCU_RES_TYPE_EVENT) == 1024 - 48);
  EXPECT(HcommCcuInsQueryResDesc(device.instance + 100, table) == CCU_E_PTR);
}

// One loop copies two words in three groups, each set in another way and at another address.
void WaysToLoop(Device& device) {
  device.SetInput(Words{1, 2, 3, 4, 5, 6, 16});
  EXPECT(device.Run([&] {
    Kernel k(device);
    const ccu::LocalAddr in = k.Own(kIn);
    const ccu::LocalAddr out = k.Own(kOut);
    k.bytes = 8;
    const ccu::Func body([&] {
      ccu::LocalCopy(out, in, k.bytes, k.event);
      ccu::EventWait(k.event);
    });
    ccu::LoopCfg twice = {};
    ccu::LoopGroupCfg alone = {};
    CcuLoopCfgInit(&twice);
    CcuLoopGroupCfgInit(&alone);
    twice.addrOffset = 8;
    twice.iterNum = 2;
    const ccu::LoopGroup first(alone, 1, {ccu::Loop(twice, body)});

    const Variable step;
    ccu::Load(device.input + 48, step);
    const ccu::Address distance;
    const ccu::Address sum;
    distance = 16;
    sum = in.addr + distance;
    in.addr = sum;
    out.addr = step + out.addr;
    Variable word = Constant(8 << 13 | 2);
    Variable one_loop = Constant(uint64_t{1} << 41);
    Variable offsets = Constant(0);
    const ccu::Loop loop(word, body);
    const ccu::LoopGroup second(one_loop, offsets, 2, {loop, loop});

    // HCCL's library has classes of its own, which call the C functions like this.
    OK(CcuIfBegin(step.handle, 16, CCU_CONDITION_EQ, "if"));
    _CcuIfStackPush("if");
    OK(CcuAddressAddAssignVar(in.addr.handle, step.handle));
    OK(CcuAddressAddAssignVar(out.addr.handle, step.handle));
    OK(CcuFlushPendingIfs());
    _CcuIfStackMarkBodyDone();
    CcuLoop third = 0;
    CcuLoopGroup group = 0;
    OK(CcuLoopCreate(&third));
    OK(_CcuLoopBodyEnter(third));
    body.RunBody(nullptr);
    OK(_CcuLoopBodyExit(third));
    OK(CcuLoopGroupCreateCfg(&group, 1, &alone));
    OK(CcuLoopGroupAddLoopCfg(group, third, &twice));
    k.Finish();
  }));
  EXPECT(device.Output<uint64_t>(7) == (Words{1, 2, 3, 4, 5, 6, 0}));
}

void AllOfNextChip(Device& device) {
  const ccu::Func nothing([] {});
  using Use = std::function<void(Variable&)>;
  // clang-format off
  for (const Use& use : std::vector<Use>{
           [](auto& v) { v -= v; }, [](auto& v) { v &= v; }, [](auto& v) { v |= v; },
           [](auto& v) { v ^= v; }, [](auto& v) { v <<= v; }, [](auto& v) { v >>= v; },
           [](auto& v) { v = ~v; }, [](auto& v) { v += 1; }, [](auto& v) { v -= 1; },
           [](auto& v) { v *= 2; }, [](auto& v) { CCU_IF(v < 1) {} },
           [](auto& v) { CCU_IF(v == Variable()) {} }, [](auto& v) { CCU_WHILE(v != Variable()) {} },
           [](auto& v) { CCU_DO {} CCU_WHILE(v != Variable()); },  // NOLINT(bugprone-suspicious-semicolon): the form has it.
           [](auto&) { const ccu::Address address; address = address + 1; },
           [&](auto& v) { const ccu::LoopGroup group(v, v, v, 1, {}); },
           [&](auto& v) { const ccu::LoopGroup group(v, v, 1, {ccu::Loop(v, v, nothing)}); }}) {
    // clang-format on
    CcuKernelHandle kernel = 0;
    OK(HcommCcuKernelRegisterStart(device.instance));
    const Body body = [&] {
      Variable variable;
      use(variable);
    };
    EXPECT(device.Register(body, kernel) == CCU_E_NOT_SUPPORT);
  }
}

// Claims an AllGather, and puts both blocks in the first place.
void WrongResult(Device& device) {
  const HcclsimCall claim = {HCCL_CMD_ALLGATHER, Device::PointerTo(device.input),
                             Device::PointerTo(device.output), 64, HCCL_DATA_TYPE_UINT8};
  const std::vector<CcuKernelHandle> kernels = device.Round({[&] {
    Kernel k(device);
    ccu::LocalCopy(k.Own(kOut, 64 * k.me), k.Own(kIn), k.bytes, k.event, 1);
    FAULT ccu::Write(k.channel, k.At(k.peer, kOut, 64 * k.me), k.Own(kIn, 64), k.bytes, k.event, 2);
    ccu::EventWait(k.event, 3);
    k.Finish();
  }});
  OK(HcclsimBeginClaim(&claim, device.comm, device.stream));
  device.Launch(kernels.at(0));
  OK(HcclsimEndClaim(device.comm, device.stream));
  OK(aclrtSynchronizeStream(device.stream));
}

// clang-format off
std::map<std::string, Scenario> Scenarios() {
  return {
    {"arithmetic", Arithmetic},
    {"precision", Precision},
    {"two_dies", TwoDies},
    {"instances", Instances},
    {"whole_dies", WholeDies},
    {"ways_to_loop", WaysToLoop},
    {"all_of_next_chip", AllOfNextChip},
    {"copy_loop", CopyLoop({3, 0, 64, 1, 1})},
    {"wrong_result", WrongResult},
    {"early_signal", Running([](Kernel& k) {
       FAULT ccu::Write(k.channel, k.At(k.peer, kOut), k.Own(kIn), k.bytes, k.event);
       k.Finish();
       ccu::EventWait(k.event);
       ccu::LocalCopy(k.Own(kOut, 64), k.Own(kOut), k.bytes, k.event);
       ccu::EventWait(k.event);
     })},
    {"never_awaited", Running([](Kernel& k) {
       FAULT ccu::LocalCopy(k.Own(kOut), k.Own(kIn), k.bytes, k.event);
     })},
    {"early_reuse", Running([](Kernel& k) {
       const CcuBuffer buffer;
       ccu::LocalCopy(buffer, k.Own(kIn), k.bytes, k.event);
       ccu::EventWait(k.event);
       ccu::LocalCopy(k.Own(kOut), buffer, k.bytes, k.event, 1);
       FAULT ccu::LocalCopy(buffer, k.Own(kIn, 64), k.bytes, k.event, 2);
       ccu::EventWait(k.event, 3);
     })},
    // The token is sent last, but may arrive first.
    {"early_variable", [](Device& device) { device.Run([&] {
       const Kernel k(device, 1 << Peers::kToken);
       const Variable address = k.Of(k.peer, kOut);
       FAULT k.bytes = address;
       ccu::NotifyWait(k.channel, 0, 3);
     }); }},
    {"unsent_variable", Running([](Kernel& k) {
       const auto length = ccu::GetResByChannel<Variable>(k.channel, 5);
       FAULT ccu::LocalCopy(k.Own(kOut), k.Own(kIn), length, k.event);
     })},
    {"overwritten_variable", Running([](Kernel& k) {
       const Variable address = k.Of(k.peer, kOut);
       ccu::WriteVariableWithNotify(k.channel, k.bytes, kOut, 2);
       FAULT k.bytes = address;
       ccu::NotifyWait(k.channel, 2);
     })},
    {"overwritten_by_next_launch", Running([](Kernel& k) {
       const Variable address = k.Of(k.peer, kOut);
       k.Finish();
       FAULT k.bytes = address;
     }, 2)},
    {"cycle", Running([](Kernel& k) {
       FAULT ccu::NotifyWait(k.channel, 3);
       ccu::NotifyRecord(k.channel, 3);
     })},
    {"no_record", Running([](Kernel& k) { FAULT ccu::EventWait(k.event, 4); })},
    {"lost_bit", Running([](Kernel& k) {
       ccu::NotifyRecord(k.channel, 3);
       FAULT ccu::NotifyRecord(k.channel, 3);
       ccu::NotifyWait(k.channel, 3);
       ccu::NotifyWait(k.channel, 3);
     })},
    {"bit_left_set", Running([](Kernel& k) { FAULT ccu::NotifyRecord(k.channel, 3, 8); })},
    {"unwritten_register", Running([](Kernel& k) {
       const Variable unset;
       FAULT k.bytes += unset;
       ccu::LocalCopy(k.Own(kOut), k.Own(kIn), k.bytes, k.event);
     })},
    {"no_buffer", Running([](Kernel& k) {
       const ccu::LocalAddr place = k.Own(kOut);
       place.addr = 4096;
       FAULT ccu::LocalCopy(place, k.Own(kIn), k.bytes, k.event);
     })},
    {"past_the_end", Running([](Kernel& k) {
       FAULT ccu::LocalCopy(k.Own(kOut, 65500), k.Own(kIn), k.bytes, k.event);
     })},
    {"other_rank", Running([](Kernel& k) {
       FAULT ccu::Write(k.channel, k.At(k.me, kOut), k.Own(kIn), k.bytes, k.event);
     })},
    {"wrong_token", Running([](Kernel& k) {
       const ccu::RemoteAddr place = k.At(k.peer, kIn);
       const Variable own = k.Of(k.me, Peers::kToken);
       place.token = own;
       FAULT ccu::Read(k.channel, k.Own(kOut), place, k.bytes, k.event);
     })},
    {"peer_token_on_source", Running([](Kernel& k) {
       const ccu::LocalAddr place = k.Own(kIn);
       const Variable other = k.Of(k.peer, Peers::kToken);
       place.token = other;
       ccu::Write(k.channel, k.At(k.peer, kOut), place, k.bytes, k.event);
       ccu::EventWait(k.event);
       k.Finish();
     })},
    {"other_die", [](Device& device) {
       const ChannelHandle far = device.Connect(device.me ^ 2, 1);
       device.Run([&] {
         const Peers peers(device);
         FAULT ccu::NotifyRecord(far, 0);
       });
     }},
    {"zero_bytes", Running([](Kernel& k) {
       FAULT ccu::LocalCopy(k.Own(kOut), k.Own(kIn), Constant(0), k.event);
     })},
    {"too_many_bytes", Running([](Kernel& k) {
       FAULT ccu::LocalCopy(k.Own(kOut), k.Own(kIn), Constant((256 << 20) + 1), k.event);
     })},
    {"shared_buffer", CopyLoop({3, 0, 64, 0, 1})},
    {"shared_event", CopyLoop({3, 0, 64, 1, 0})},
    {"past_the_buffers", CopyLoop({3, 0, 64, 2, 1})},
    {"past_the_events", CopyLoop({3, 0, 64, 1, 2})},
    {"overlapping_slices", CopyLoop({3, 0, 32, 1, 1})},
    {"too_many_copies", CopyLoop({3, 0, 64, 1, 1}, 3)},
    {"no_iterations", CopyLoop({3, 0, 64, 1, 1}, 4, 0)},
    {"endless", Running([](Kernel& k) {
       const Variable count = Constant(1);
       CCU_WHILE(count != 0) { count += k.bytes; }
     })},
    {"product", Running([](Kernel& k) {
       FAULT ccu::LocalReduce(k.Own(kOut), k.Own(kIn), k.bytes, kFp16, HCCL_REDUCE_PROD, k.event);
     })},
    {"int64", Running([](Kernel& k) {
       FAULT ccu::WriteReduce(k.channel, k.At(k.peer, kOut), k.Own(kIn), k.bytes, HCCL_DATA_TYPE_INT64, kSum, k.event);
     })},
    {"narrow_sum", Running([](Kernel& k) {
       Array<CcuBuffer> buffers(2);
       FAULT ccu::LocalReduce(buffers.data(), 2, HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_INT8, kSum, k.bytes, k.event);
     })},
    {"next_chip", Running([](Kernel& k) { FAULT k.bytes = k.bytes * k.bytes; })},
    {"record_in_loop", Running([](Kernel& k) {
       const ccu::Func body([&] { FAULT ccu::EventRecord(k.event); });
       const ccu::Loop loop(k.bytes, body);
     })},
    {"tag_without_waiter", Running([](Kernel&) { FAULT ccu::EventRecord("alone"); })},
    {"two_rounds_at_once", [](Device& device) {
       const Body body = [] { Constant(1); };
       const CcuKernelHandle first = device.Round({body}).at(0);
       LaunchBoth(device, first, device.Round({body}).at(0));
     }},
    {"argument_count", [](Device& device) {
       const CcuKernelHandle kernel = device.Round({[] { ccu::LoadArg(Variable(), 1); }}).at(0);
       EXPECT((FAULT HcommCcuKernelLaunch(device.thread, kernel, &device.input, 1)) == CCU_E_INTERNAL);
     }},
    {"slots", Running([](Kernel& k) { FAULT ccu::NotifyRecord(k.channel, 8); })},
    {"variables", Allocating<Variable>(397)},
    {"addresses", Allocating<ccu::Address>(401)},
    {"events", Allocating<Event>(48)},
    {"buffers", Allocating<CcuBuffer>(129)},
    {"loop_engines", CopyLoop({3, 0, 64, 1, 1}, 17)},
    {"missions", [](Device& device) { device.Round({[] {}, [] {}, [] {}}); }},
    {"instructions", [](Device& device) { device.Round({[] {
       const Variable variable;
       for (int count = 0; count < 32765; ++count) variable = 1;
     }}); }},
    {"whole_die", [](Device&) {
       HcommCcuResDescHandle table = 0;
       CcuInsHandle instance = 0;
       OK(HcommCcuInsResDescCreate(0, &table));
       OK(HcommCcuInsResDescSetNum(table, HCOMM_CCU_RES_TYPE_LOOP, 185));
       EXPECT((FAULT HcommCcuInsCreate(&table, 1, &instance)) == CCU_E_UNAVAIL);
     }},
    {"channels", [](Device& device) {
       std::vector<HcclChannelDesc> descriptions(129);
       std::vector<ChannelHandle> channels(129);
       OK(HcclChannelDescInit(descriptions.data(), 129));
       for (HcclChannelDesc& description : descriptions) {
         description.remoteRank = 1 - device.me;
         description.channelProtocol = COMM_PROTOCOL_UBC_CTP;
       }
       EXPECT((FAULT HcclChannelAcquire(device.comm, COMM_ENGINE_CCU, descriptions.data(), 129, channels.data())) == HCCL_E_UNAVAIL);
     }},
  };
}
// clang-format on

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  RunRanks(static_cast<uint32_t>(std::stoul(argv[2])), 65536, Scenarios().at(argv[1]));
  std::puts("ended");
}
