// An 8-rank AllReduce of 64 MiB through the runtime, beside a plain loop that copies and adds the
// same bytes as its schedule. Both are the best of five by the wall clock, on memory already
// touched.
//   bazel run //bench/runtime
#include <hccl/hccl.h>
#include <unistd.h>

#include <barrier>
#include <chrono>
#include <cstring>
#include <functional>
#include <thread>

#include "hccl/collectives/collectives.h"

namespace {

constexpr uint32_t kRanks = 8;
constexpr uint64_t kCount = uint64_t{16} << 20;
constexpr const char* kCluster = "a2:1x8";

double BestSeconds(const std::function<void()>& work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

double PlainLoop() {
  using namespace hcclsim;
  const Schedule schedule =
      BuildCollective({.count = kCount}, Cluster::FromPreset(kCluster).value()).value().schedule;
  std::vector<std::vector<float>> buffers(schedule.resources.buffers.size());
  const Segment& segment = *schedule.segments[0];
  for (const Move& move : segment.moves) {
    for (const Address end : {move.src + move.bytes, move.dst + move.bytes}) {
      buffers[BufferOf(end)].resize(
          std::max(buffers[BufferOf(end)].size(), OffsetOf(end) / sizeof(float)));
    }
  }
  return BestSeconds([&] {
    for (const Task& task : segment.tasks) {
      if (!IsMove(task.kind)) continue;
      const Move& move = segment.moves[task.operand];
      const float* src = &buffers[BufferOf(move.src)][OffsetOf(move.src) / sizeof(float)];
      float* dst = &buffers[BufferOf(move.dst)][OffsetOf(move.dst) / sizeof(float)];
      if (!IsReduce(task.kind)) std::memcpy(dst, src, move.bytes);
      for (size_t index = 0, count = IsReduce(task.kind) ? move.bytes / sizeof(float) : 0;
           index < count; ++index) {
        dst[index] += src[index];
      }
    }
  });
}

void Must(int result) {
  if (result != 0) std::abort();
}

double ThroughRuntime() {
  HcclRootInfo info;
  Must(aclInit(nullptr));
  Must(HcclGetRootInfo(&info));
  std::barrier together(kRanks);
  std::vector<double> seconds(kRanks);
  const auto run_rank = [&](uint32_t rank) {
    HcclComm comm = nullptr;
    aclrtStream stream = nullptr;
    void* send = nullptr;
    void* recv = nullptr;
    Must(aclrtSetDevice(static_cast<int32_t>(rank)));
    Must(HcclCommInitRootInfo(kRanks, &info, rank, &comm));
    Must(aclrtCreateStream(&stream));
    for (void** buffer : {&send, &recv}) {
      Must(aclrtMalloc(buffer, kCount * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST));
    }
    seconds[rank] = BestSeconds([&] {
      Must(HcclAllReduce(send, recv, kCount, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream));
      Must(aclrtSynchronizeStream(stream));
      together.arrive_and_wait();
    });
    Must(HcclCommDestroy(comm));
  };
  std::vector<std::jthread> threads;
  threads.reserve(kRanks);
  for (uint32_t rank = 0; rank < kRanks; ++rank) threads.emplace_back(run_rank, rank);
  threads.clear();
  return std::ranges::max(seconds);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    return execl(argv[1], argv[1], "exec", "--cluster", kCluster, "--", argv[0], nullptr);
  }
  const double plain = PlainLoop();
  const double runtime = ThroughRuntime();
  fmt::print("plain loop {:.3f} s, runtime {:.3f} s, ratio {:.2f}\n", plain, runtime,
             runtime / plain);
}
