// The table-driven SQE codec against hand-written shifts and masks that check nothing, with the
// same arguments and results. Exits with 1 if the codec allocates or takes over twice as long.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <random>

#include "tasks/encoding/sqe.h"

namespace {
uint64_t allocations = 0;
}

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) std::abort();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace hcclsim::encoding {
namespace {

using Entry = std::array<uint8_t, kSqeBytes>;
using Words = std::array<uint64_t, 8>;
using enum SqeKind;

[[gnu::always_inline]] inline void Put(Entry& entry, const Words& words) {
#pragma GCC unroll 8
  for (size_t index = 0; index < words.size(); ++index) {
    std::memcpy(&entry[8 * index], &words[index], 8);
  }
}

[[gnu::always_inline]] inline uint64_t Word(const Entry& entry, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, &entry[8 * index], 8);
  return word;
}

[[gnu::always_inline]] inline uint32_t Bits(const Entry& entry, size_t word, int shift,
                                            uint32_t mask) {
  return static_cast<uint32_t>(Word(entry, word) >> shift) & mask;
}

// Copying a blank is faster than the `rep stos` that GCC makes of `= {}`.
[[gnu::always_inline]] inline void Blank(Sqe& sqe, SqeKind kind) {
  static constexpr Sqe kBlank;
  std::memcpy(static_cast<void*>(&sqe), &kBlank, sizeof sqe);
  sqe.kind = kind;
}

uint64_t StarsHeader(uint64_t type, const Sqe& sqe) {
  return type | uint64_t{sqe.stream_id & 0xffff} << 32 | uint64_t{sqe.task_id} << 48;
}

[[gnu::noinline]] void EncodeStarsWait(const Sqe& sqe, Entry& entry) {
  Put(entry, {StarsHeader(7, sqe), (sqe.notify_id & 0x1fff) | uint64_t{255} << 48, sqe.timeout});
}

[[gnu::noinline]] void DecodeStarsWait(const Entry& entry, Sqe& sqe) {
  Blank(sqe, kNotifyWait);
  sqe.stream_id = Bits(entry, 0, 32, 0xffff);
  sqe.task_id = Bits(entry, 0, 48, 0xffff);
  sqe.notify_id = Bits(entry, 1, 0, 0x1fff);
  sqe.timeout = Bits(entry, 2, 0, UINT32_MAX);
}

[[gnu::noinline]] void EncodeStarsCopy(const Sqe& sqe, Entry& entry) {
  const uint64_t qos = sqe.link_type == 0 || sqe.link_type == 4 ? 6 : sqe.qos & 15;
  Put(entry, {StarsHeader(11, sqe), uint64_t{240} << 48,
              15 << 9 | qos << 13 | uint64_t{sqe.part_id & 255} << 19, sqe.size << 32, sqe.src,
              sqe.dst, sqe.link_type & 255});
}

[[gnu::noinline]] void DecodeStarsCopy(const Entry& entry, Sqe& sqe) {
  Blank(sqe, kSdmaCopy);
  sqe.stream_id = Bits(entry, 0, 32, 0xffff);
  sqe.task_id = Bits(entry, 0, 48, 0xffff);
  sqe.qos = Bits(entry, 2, 13, 15);
  sqe.part_id = Bits(entry, 2, 19, 255);
  sqe.size = Word(entry, 3) >> 32;
  sqe.src = Word(entry, 4);
  sqe.dst = Word(entry, 5);
  sqe.link_type = Bits(entry, 6, 0, 255);
}

[[gnu::noinline]] void EncodeDavidReduce(const Sqe& sqe, Entry& entry) {
  static constexpr std::array<uint8_t, 16> kOps = {1, 0, 2, 3, 4};
  static constexpr std::array<uint8_t, 16> kTypes = {0, 1, 2, 6, 7, 15, 15, 15, 15, 15, 15, 8};
  const uint64_t opcode = kOps[static_cast<size_t>(sqe.reduce_op) & 15] |
                          uint64_t{kTypes[static_cast<size_t>(sqe.data_type) & 15]} << 4;
  Put(entry, {11 | uint64_t{sqe.task_id} << 32, uint64_t{254} << 48, opcode | 15 << 8, 0, sqe.src,
              sqe.dst, sqe.size & UINT32_MAX});
}

[[gnu::noinline]] void DecodeDavidReduce(const Entry& entry, Sqe& sqe) {
  static constexpr std::array<uint8_t, 16> kOps = {6, 0, 2, 3, 4};
  static constexpr std::array<uint8_t, 16> kTypes = {0, 1, 2, 19, 19, 19, 3, 4, 11};
  Blank(sqe, kSdmaReduce);
  sqe.task_id = Bits(entry, 0, 32, UINT32_MAX);
  sqe.reduce_op = static_cast<ReduceOp>(kOps[Bits(entry, 2, 0, 15)]);
  sqe.data_type = static_cast<DataType>(kTypes[Bits(entry, 2, 4, 15)]);
  sqe.src = Word(entry, 4);
  sqe.dst = Word(entry, 5);
  sqe.size = Bits(entry, 6, 0, UINT32_MAX);
}

[[gnu::noinline]] void EncodeDavidWaitValue(const Sqe& sqe, Entry& entry) {
  Put(entry,
      {7 | uint64_t{sqe.task_id} << 32, (sqe.notify_id & 0x1ffff) | uint64_t{0xff'0003'c000'0000},
       (sqe.value & UINT32_MAX) | uint64_t{1} << 32});
}

[[gnu::noinline]] void DecodeDavidWaitValue(const Entry& entry, Sqe& sqe) {
  Blank(sqe, kWaitValue);
  sqe.task_id = Bits(entry, 0, 32, UINT32_MAX);
  sqe.notify_id = Bits(entry, 1, 0, 0x1ffff);
  sqe.value = Bits(entry, 2, 0, UINT32_MAX);
}

// A stream's ring holds about this many entries.
constexpr size_t kEntries = 2048;

template <typename Step>
double NanosecondsEach(Step step) {
  constexpr int kPasses = 50;
  const std::clock_t start = std::clock();
  for (int pass = 0; pass < kPasses; ++pass) {
    for (size_t index = 0; index < kEntries; ++index) step(index);
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC * 1e9 / kPasses / kEntries;
}

template <typename Ours, typename Baseline>
bool Compare(std::string_view name, Ours ours, Baseline baseline) {
  const uint64_t allocations_before = allocations;
  double best = 1e9;
  double best_baseline = 1e9;
  for (int round = 0; round < 100; ++round) {
    best = std::min(best, NanosecondsEach(ours));
    best_baseline = std::min(best_baseline, NanosecondsEach(baseline));
  }
  const uint64_t allocated = allocations - allocations_before;
  fmt::print("{:<28} {:5.2f} ns, by hand {:5.2f} ns, ratio {:.2f}, {} allocations\n", name, best,
             best_baseline, best / best_baseline, allocated);
  return allocated == 0 && best <= 2 * best_baseline;
}

template <auto kEncode, auto kDecode>
bool Measure(Chip chip, SqeKind kind) {
  std::mt19937_64 random(1);
  const auto below = [&](uint32_t bound) { return static_cast<uint32_t>(random() % bound); };
  std::vector<Sqe> sqes(kEntries);
  for (Sqe& sqe : sqes) {
    sqe = {.kind = kind,
           .data_type = DataType::kFp32,
           .reduce_op = ReduceOp::kMax,
           .stream_id = below(2000),
           .task_id = below(65536),
           .notify_id = below(8192),
           .value = below(99),
           .src = random(),
           .dst = random(),
           .size = below(1 << 30),
           .timeout = 1836,
           .link_type = 1,
           .qos = below(16)};
  }
  std::vector<Entry> entries(kEntries);
  std::vector<Entry> entries_by_hand(kEntries);
  std::vector<Sqe> decoded(kEntries);
  std::vector<Sqe> decoded_by_hand(kEntries);
  bool sound = true;
  const std::string name = fmt::format("{} {}", NameOf(chip), NameOf(kind));
  const bool encodes = Compare(
      "encode " + name, [&](size_t at) { sound &= EncodeSqe(chip, sqes[at], entries[at]).ok(); },
      [&](size_t at) { kEncode(sqes[at], entries_by_hand[at]); });
  const bool decodes = Compare(
      "decode " + name, [&](size_t at) { sound &= DecodeSqe(chip, entries[at], decoded[at]).ok(); },
      [&](size_t at) { kDecode(entries[at], decoded_by_hand[at]); });
  sound &= entries == entries_by_hand && decoded == decoded_by_hand;
  if (!sound) fmt::print("the two disagree on {}\n", name);
  return sound && encodes && decodes;
}

}  // namespace
}  // namespace hcclsim::encoding

int main() {
  using namespace hcclsim::encoding;
  using hcclsim::Chip;
  bool met = Measure<EncodeStarsWait, DecodeStarsWait>(Chip::kA2, kNotifyWait);
  met &= Measure<EncodeStarsCopy, DecodeStarsCopy>(Chip::kA2, kSdmaCopy);
  met &= Measure<EncodeDavidReduce, DecodeDavidReduce>(Chip::k950, kSdmaReduce);
  met &= Measure<EncodeDavidWaitValue, DecodeDavidWaitValue>(Chip::k950, kWaitValue);
  return met ? 0 : 1;
}
