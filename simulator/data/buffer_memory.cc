#include "simulator/data/buffer_memory.h"

#include <sys/mman.h>
#include <unistd.h>

namespace hcclsim {
namespace {

double BytesNeeded(const Schedule& schedule) {
  const Resources& resources = schedule.resources;
  std::vector<double> written(resources.buffers.size());
  const auto note = [&](Range range) {
    if (range.bytes > 0) {
      written[BufferOf(resources.StorageOf(range.address))] += static_cast<double>(range.bytes);
    }
  };
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Move& move : segment->moves) note({move.dst, move.bytes});
    for (const Call& call : segment->calls) {
      note(call.input);
      note(call.output);
    }
  }
  double bytes = 0;
  for (size_t buffer = 0; buffer < written.size(); ++buffer) {
    bytes += std::min(written[buffer], static_cast<double>(resources.buffers[buffer].bytes));
  }
  return bytes;
}

}  // namespace

absl::Status CheckMemoryFor(const Schedule& schedule) {
  constexpr double kGibibyte = 1 << 30;
  const double needed = BytesNeeded(schedule);
  const double allowed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)) / 2;
  if (needed > allowed) {
    return Invalid(
        "real bytes would take {:.1f} GiB, and half of this machine's memory is {:.1f} GiB; use a "
        "smaller size",
        needed / kGibibyte, allowed / kGibibyte);
  }
  return absl::OkStatus();
}

BufferMemory::~BufferMemory() {
  if (memory_ != nullptr) munmap(memory_, mapped_);
}

absl::Status BufferMemory::Map() {
  constexpr uint64_t kAlignment = 64;
  for (BufferId id = 0; id < resources_.buffers.size(); ++id) {
    const Buffer& buffer = resources_.buffers[id];
    offsets_.push_back(mapped_);
    if (buffer.storage == BaseOf(id)) mapped_ += (buffer.bytes / kAlignment + 1) * kAlignment;
  }
  void* const memory = mmap(nullptr, ++mapped_, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    return Invalid(
        "the buffers do not fit in this machine's address space; use fewer ranks or smaller "
        "buffers");
  }
  memory_ = static_cast<std::byte*>(memory);
  return absl::OkStatus();
}

std::byte* BufferMemory::BytesOf(BufferId buffer) {
  if (progress_ != nullptr && progress_->interrupted()) throw Interrupted();
  return memory_ + offsets_[buffer];
}

std::span<std::byte> BufferMemory::SpanOf(Range range) {
  if (range.bytes == 0 ||
      OffsetOf(range.address) + range.bytes > resources_.BufferAt(range.address).bytes) {
    return {};
  }
  const Address storage = resources_.StorageOf(range.address);
  return {BytesOf(BufferOf(storage)) + OffsetOf(storage), range.bytes};
}

}  // namespace hcclsim
