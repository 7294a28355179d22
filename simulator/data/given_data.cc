#include "simulator/data/given_data.h"

#include "simulator/data/buffer_memory.h"

namespace hcclsim {
namespace {

absl::Status CheckInputs(const Schedule& schedule, const RankBytes& inputs) {
  const Resources& resources = schedule.resources;
  if (inputs.size() != resources.ranks) {
    return Invalid("there are {} inputs; give one for each of the {} ranks", inputs.size(),
                   resources.ranks);
  }
  std::vector<uint64_t> calls(resources.ranks);
  std::vector<uint64_t> input_bytes(resources.ranks);
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      for (const Task& task : segment->TasksOf(run)) {
        if (task.kind != Kind::kCallBegin) continue;
        const Rank rank = resources.streams[run.stream].rank;
        ++calls[rank];
        input_bytes[rank] = segment->calls[task.operand].input.bytes;
      }
    }
  }
  for (Rank rank = 0; rank < resources.ranks; ++rank) {
    if (calls[rank] != 1) {
      return Invalid("rank {} makes {} calls; inputs can be given only to a job of one call", rank,
                     calls[rank]);
    }
    if (input_bytes[rank] != 0 && inputs[rank].size() != input_bytes[rank]) {
      return Invalid("the input of rank {} has {} bytes; its call takes {}", rank,
                     inputs[rank].size(), input_bytes[rank]);
    }
  }
  return absl::OkStatus();
}

class GivenCallers final : public BufferMemory {
 public:
  GivenCallers(const Resources& resources, const RankBytes& inputs, ProgressMeter* progress)
      : BufferMemory(resources, progress), inputs_(inputs), outputs_(inputs.size()) {}

  void OnStep(StreamId stream, const Segment& segment, const Task& task) override {
    const Rank rank = resources_.streams[stream].rank;
    if (task.kind == Kind::kCallBegin) {
      const std::span<std::byte> input = SpanOf(segment.calls[task.operand].input);
      std::copy_n(inputs_[rank].begin(), input.size(), input.begin());
    } else if (task.kind == Kind::kCallEnd) {
      const std::span<std::byte> output = SpanOf(segment.calls[task.operand].output);
      outputs_[rank].assign(output.begin(), output.end());
      ++ended_;
    }
  }

  RankBytes TakeOutputs() { return ended_ == inputs_.size() ? std::move(outputs_) : RankBytes(); }

 private:
  const RankBytes& inputs_;
  RankBytes outputs_;
  size_t ended_ = 0;
};

}  // namespace

absl::StatusOr<RankBytes> RunOnGivenData(const Schedule& schedule, const RankBytes& inputs,
                                         ProgressMeter* progress) {
  HCCLSIM_RETURN_IF_ERROR(CheckInputs(schedule, inputs));
  HCCLSIM_RETURN_IF_ERROR(CheckMemoryFor(schedule));
  if (progress != nullptr) progress->StartPhase("moving the given bytes", 0);
  GivenCallers callers(schedule.resources, inputs, progress);
  HCCLSIM_RETURN_IF_ERROR(callers.Map());
  DataPlane plane(schedule.resources, callers);
  for (const SegmentPtr& segment : schedule.segments) plane.Feed(segment);
  return callers.TakeOutputs();
}

}  // namespace hcclsim
