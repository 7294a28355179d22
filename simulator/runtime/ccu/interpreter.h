// Runs the launches of all ranks together, since a kernel's addresses come from its peers.
//
// It follows one interleaving, in which a move ends at once. If the checker finds no race and no
// lost signal in the tasks, every other interleaving gives each register the same values.
#pragma once

#include <map>

#include "simulator/runtime/ccu/mission.h"

namespace hcclsim::ccu {

// What stops a kernel.
struct KernelFault {
  FindingKind kind = FindingKind::kUnsupported;
  std::string message;
  Rank rank = 0;
  SiteId site = 0;
  SiteId first_read = 0;  // of a register without a value; else 0
};

class Interpreter {
 public:
  explicit Interpreter(Host& host) : writer_(host) {}

  // `stream` is the one that launches it.
  void Add(Thread stream, Launch launch);
  // Writes tasks until every mission has ended or waits. After a fault, nothing more may run.
  std::optional<KernelFault> Advance();
  // Once no mission can advance any more; see Mission::Abandon.
  void Abandon();

  uint64_t tasks() const { return writer_.tasks(); }
  uint64_t MostStreams() const { return writer_.MostStreams(); }

 private:
  struct Queue {
    MissionStreams streams;
    std::deque<Mission> missions;
  };

  TaskWriter writer_;
  std::map<Thread, Queue> queues_;
  std::map<uint64_t, PoolState> pools_;
  // A value may name a variable of a kernel after its instance is destroyed.
  std::map<const Kernel*, std::shared_ptr<const Kernel>> launched_;
};

// Says in the CCU's terms what the checker found on the buffers that stand for its registers.
void Reword(Finding& finding);

}  // namespace hcclsim::ccu
