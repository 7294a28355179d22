// Runs one random loop group on every rank, and prints a hash of each output. The argument is the
// seed. Some groups do not tile, and some have a race.
#include <algorithm>
#include <random>

#include "ccu_harness.h"

namespace {

enum class Shape : uint8_t { kCopy, kBroadcast, kReduce, kAllReduce, kDirect, kWidening, kShapes };
enum class Flaw : uint8_t { kNone, kGaps, kOverlap, kEarlyStore, kSamePlace };

struct Group {
  explicit Group(uint32_t seed) : random(seed), shape(static_cast<Shape>(seed % 6)) {}

  uint32_t Pick(std::initializer_list<uint32_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  std::mt19937 random;
  Shape shape;
  Flaw flaw = static_cast<Flaw>(Pick({0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}));
  uint32_t ranks = Pick({2, 3, 4, 8});
  uint32_t copies = Pick({1, 2, 5, 8, 16, 37, 64, 128});
  uint32_t iterations = 1 + static_cast<uint32_t>(random() % (4096 / ranks / ranks / copies + 2));
  uint32_t length = Pick({512, 4096, 4096, shape == Shape::kCopy&& ranks < 8 ? 32768U : 4096U});
  bool transposed = Pick({0, 0, 1}) != 0;
  bool busy_link = Pick({0, 0, 1}) != 0;  // a long write is in flight meanwhile
  HcclDataType type = Pick({0, 1}) != 0 ? HCCL_DATA_TYPE_BFP16 : HCCL_DATA_TYPE_INT32;

  uint32_t step = flaw == Flaw::kGaps ? length + 64 : flaw == Flaw::kOverlap ? length - 64 : length;
  uint64_t block = uint64_t{2} * (length + 64) * copies * iterations;  // room for a rank's range
};

void Kernel(const Device& device, const Group& group) {
  const Peers peers(device);
  const uint32_t me = device.me;
  const Shape shape = group.shape;
  const bool widens = shape == Shape::kWidening;
  const bool reduces = widens || shape == Shape::kReduce || shape == Shape::kAllReduce;
  const bool spreads = shape == Shape::kBroadcast || shape == Shape::kAllReduce;
  const uint64_t offset = group.flaw == Flaw::kSamePlace ? 0 : me * group.block;
  std::vector<ccu::RemoteAddr> inputs;
  std::vector<ccu::RemoteAddr> outputs;
  for (uint32_t rank = 0; rank < device.ranks; ++rank) {
    inputs.push_back(peers.At(rank, Peers::kInput, offset));
    outputs.push_back(peers.At(rank, Peers::kOutput, offset));
  }
  const ccu::LocalAddr input = peers.Own(Peers::kInput, offset);
  const ccu::LocalAddr output = peers.Own(Peers::kOutput, offset);
  if (widens) output.token += Constant(uint64_t{1} << 53);
  const ccu::Variable bytes = Constant(group.length);
  const ccu::Variable result_bytes = Constant(widens ? 2 * group.length : group.length);
  ccu::Array<ccu::CcuBuffer> buffers(8 * group.copies);
  ccu::Array<ccu::Event> events(group.copies);
  const ccu::Event event = events[0];

  const ccu::Func body([&] {
    uint16_t pending = 0;
    const auto bit = [&] {
      const auto next = static_cast<uint16_t>(pending + 1);
      pending |= next;
      return next;
    };
    const auto await = [&] { ccu::EventWait(event, std::exchange(pending, 0)); };
    for (uint32_t rank = 0; rank < device.ranks; ++rank) {
      const ChannelHandle channel = device.mesh[rank];
      if (shape == Shape::kDirect) {
        if (rank != me) ccu::Write(channel, outputs[rank], input, bytes, event, bit());
      } else if (rank == me) {
        ccu::LocalCopy(buffers[reduces ? rank : 0], input, bytes, event, bit());
      } else if (reduces) {
        ccu::Read(channel, buffers[rank], inputs[rank], bytes, event, bit());
      }
    }
    if (reduces) {
      await();
      ccu::LocalReduce(buffers.data(), device.ranks, widens ? HCCL_DATA_TYPE_INT8 : group.type,
                       widens ? HCCL_DATA_TYPE_FP16 : group.type, HCCL_REDUCE_SUM, bytes, event,
                       bit());
    }
    if (shape == Shape::kDirect) return await();
    if (group.flaw != Flaw::kEarlyStore) await();
    ccu::LocalCopy(output, buffers[0], result_bytes, event, bit());
    for (uint32_t rank = 0; spreads && rank < device.ranks; ++rank) {
      if (rank != me) ccu::Write(device.mesh[rank], outputs[rank], buffers[0], bytes, event, bit());
    }
    await();
  });

  const ccu::Event written;
  const uint32_t next = (me + 1) % device.ranks;
  if (group.busy_link) {
    ccu::Write(device.mesh[next], peers.At(next, Peers::kOutput, device.ranks * group.block), input,
               Constant(group.block / 4), written);
  }
  const ccu::Loop loop(
      ccu::LoopConfig{group.transposed ? group.step : group.step * group.copies, group.iterations},
      body);
  const ccu::LoopGroup run(
      ccu::LoopGroupConfig{group.copies - 1, 0,
                           group.transposed ? group.step * group.iterations : group.step, 8, 1},
      group.copies, {loop});
  if (group.busy_link) ccu::EventWait(written);
  peers.Finish();
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const Group group(static_cast<uint32_t>(std::stoul(argv[1])));
  std::vector<size_t> hashes(group.ranks);
  RunRanks(group.ranks, (group.ranks + 1) * group.block, [&](Device& device) {
    std::minstd_rand random(device.me + 1);
    std::vector<uint16_t> input(10007);  // a prime, so that no two slices are alike
    // As bf16 these are finite.
    std::generate(input.begin(), input.end(), [&] { return random() & 0xBFFF; });
    while (2 * input.size() < device.bytes) {
      const std::vector<uint16_t> again = input;
      input.insert(input.end(), again.begin(), again.end());
    }
    input.resize(device.bytes / 2);
    device.SetInput(input);
    if (!device.Run([&] { Kernel(device, group); })) return;
    const std::vector<char> output = device.Output<char>(device.bytes);
    hashes[device.me] = std::hash<std::string>()(std::string(output.data(), output.size()));
  });
  std::printf("shape %d, flaw %d, %u ranks, %u x %u x %u%s:", static_cast<int>(group.shape),
              static_cast<int>(group.flaw), group.ranks, group.copies, group.iterations,
              group.length, group.busy_link ? ", busy" : "");
  for (const size_t hash : hashes) std::printf(" %zx", hash);
  std::puts("");
}
