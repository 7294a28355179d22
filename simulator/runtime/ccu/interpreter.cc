#include "simulator/runtime/ccu/interpreter.h"

namespace hcclsim::ccu {

void Interpreter::Add(Thread stream, Launch launch) {
  const Kernel& kernel = *launch.kernel;
  launched_[&kernel] = launch.kernel;
  const auto [entry, added] = queues_.try_emplace(stream);
  Queue& queue = entry->second;
  if (added) queue.streams.mission = writer_.NewSequencer(kernel.rank, "a CCU mission");
  queue.missions.emplace_back(std::move(launch), writer_, queue.streams, pools_[kernel.pool]);
}

std::optional<KernelFault> Interpreter::Advance() {
  for (uint64_t before = UINT64_MAX; std::exchange(before, tasks()) != tasks();) {
    for (auto& [stream, queue] : queues_) {
      if (queue.missions.empty()) continue;
      Mission& mission = queue.missions.front();
      if (const absl::Status status = mission.Advance(); !status.ok()) {
        const Kernel& kernel = mission.kernel();
        return KernelFault{
            KindOf(status),
            fmt::format("{} stops on rank {}: {}", kernel.name, kernel.rank, MessageOf(status)),
            kernel.rank, mission.site(), mission.first_read()};
      }
      if (mission.ended()) queue.missions.pop_front();
    }
  }
  return std::nullopt;
}

void Interpreter::Abandon() {
  for (auto& [stream, queue] : queues_) {
    for (; !queue.missions.empty(); queue.missions.pop_front()) queue.missions.front().Abandon();
  }
}

void Reword(Finding& finding) {
  const auto concerns = [&](std::string_view buffer) {
    return finding.kind == FindingKind::kRace && finding.tasks.size() == 2 &&
           finding.tasks[0].text.find(fmt::format(":{}", buffer)) != std::string::npos;
  };
  const bool of_variable = concerns(kVariableBuffer);
  if (!of_variable && !concerns(kKernelsBuffer)) return;
  finding.message =
      fmt::format("{}: {}",
                  of_variable ? "a shared CCU variable can be read before its value is sure to be "
                                "there, or overwritten before it is read"
                              : "two CCU launches that have the same registers can run at once",
                  finding.message);
  constexpr std::string_view kPrefix = "host_";  // of the names of both kinds of access
  for (TaskPlace& task : finding.tasks) {
    if (task.text.starts_with(kPrefix)) task.text.erase(0, kPrefix.size());
  }
}

}  // namespace hcclsim::ccu
