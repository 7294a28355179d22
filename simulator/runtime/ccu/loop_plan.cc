#include "simulator/runtime/ccu/loop_plan.h"

#include <cmath>
#include <map>

namespace hcclsim::ccu {
namespace {

// By which the estimated time of a summary may exceed that of its loop.
constexpr double kTimeTolerance = 0.015;
// Beyond those that keep the busiest link busy when it serves this loop alone.
constexpr uint64_t kSpareCopies = 7;
// A link is shared by flow, so a loop must keep several to get its part beside other traffic.
constexpr uint64_t kFewestPasses = 8;
// A loop fills a link if one slice of each copy holds it for this many trips.
constexpr double kTripsThatFill = 1.25;
// Of the pace: passes start a little early, so that the link has work during their latencies.
constexpr double kDelayShare = 0.9;
// The first and last turns of a padded summary meet other traffic in another way than the loop
// does. The fuller the link, the more turns it takes to make up for that.
constexpr uint64_t kFewestPaddedTurns = 4;
constexpr double kMoreTurnsOnFullLink = 40;

bool Overlap(Range a, Range b) {
  return std::max(a.address, b.address) < std::min(a.address + a.bytes, b.address + b.bytes);
}

// From the first byte of the CCU's buffers that one pass uses, to the last.
Range BufferSpanOf(const Loop& loop) {
  Address first = UINT64_MAX;
  Address end = 0;
  for (const Step& step : loop.body) {
    step.ForEachAccess([&](const Place& place, uint64_t bytes, bool) {
      if (!place.is_buffer) return;
      first = std::min(first, place.address);
      end = std::max(end, place.address + bytes);
    });
  }
  return end == 0 ? Range() : Range{first, end - first};
}

// Whether each read of a buffer takes exactly what one earlier step of the pass wrote.
bool ReadsWholeWrites(const Loop& loop) {
  std::vector<Range> intact;
  bool whole = true;
  for (const Step& step : loop.body) {
    step.ForEachAccess([&](const Place& place, uint64_t bytes, bool written) {
      const Range range{place.address, bytes};
      if (!place.is_buffer) return;
      if (written) {
        std::erase_if(intact, [&](Range earlier) { return Overlap(earlier, range); });
        return intact.push_back(range);
      }
      whole &= std::ranges::any_of(intact, [&](Range earlier) {
        return earlier.address == range.address && earlier.bytes == bytes;
      });
    });
  }
  return whole;
}

// The length of a slice if the loop tiles, and else 0.
uint64_t TileOf(const Loop& loop) {
  const uint64_t length = loop.copies == 1       ? loop.iteration_step
                          : loop.iterations == 1 ? loop.copy_step
                                                 : std::min(loop.copy_step, loop.iteration_step);
  const bool in_rows = loop.copy_step == length && loop.iteration_step == loop.copies * length;
  const bool in_columns =
      loop.iteration_step == length && loop.copy_step == loop.iterations * length;
  if (loop.copies > 1 && loop.iterations > 1 && !in_rows && !in_columns) return 0;
  std::vector<std::pair<Range, bool>> ranges;  // of memory, and whether each is written
  bool tiles = ReadsWholeWrites(loop);
  for (const Step& step : loop.body) {
    if (step.reduction) tiles &= step.bytes % SizeOf(step.reduction->dtype) == 0;
    step.ForEachAccess([&](const Place& place, uint64_t bytes, bool written) {
      if (place.is_buffer) return;
      tiles &= bytes == length << place.shift;
      const Range range{place.address, bytes * loop.slices()};
      for (const auto& [other, other_written] : ranges) {
        const bool same = other.address == range.address && other.bytes == range.bytes;
        tiles &= same || !(written || other_written) || !Overlap(range, other);
      }
      ranges.emplace_back(range, written);
    });
  }
  return tiles && !ranges.empty() ? length : 0;
}

uint64_t DivideUp(uint64_t dividend, uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

// The ids of the buffers that `instruction` reads.
std::span<const uint32_t> BuffersReadBy(const Instruction& instruction) {
  if (instruction.op == Op::kReduceBuffers) return {instruction.buffers.data(), instruction.count};
  return {&instruction.src.buffer, instruction.src.buffer != kNone ? 1U : 0U};
}

}  // namespace

bool AwaitsItsOwnMoves(const Loop& loop) {
  std::map<const Shared*, uint32_t> pending;
  for (const Step& step : loop.body) {
    uint32_t& bits = pending[step.signal];
    const bool waits = step.op == Op::kWait;
    if (!step.signal->private_to_kernel || (bits & step.mask) != (waits ? step.mask : 0U) ||
        (!waits && step.mask == 0)) {
      return false;
    }
    bits ^= step.mask;
  }
  return std::ranges::all_of(pending, [](const auto& entry) { return entry.second == 0; });
}

absl::Status CheckCopiesAreApart(std::span<const Loop> loops, SiteId& culprit) {
  struct User {
    size_t loop = 0;
    uint64_t copy = 0;
    bool writes = false;
  };
  absl::flat_hash_map<uint64_t, User> bit_users;     // by 16 x event + bit
  absl::flat_hash_map<uint64_t, User> buffer_users;  // by id
  absl::Status fault;
  const auto use = [&](auto& users, uint64_t key, User user, const Step& step) {
    User& first = users.try_emplace(key, user).first->second;
    if (first.loop == user.loop && first.copy == user.copy) first.writes |= user.writes;
    if (first.loop == user.loop && first.copy == user.copy) return;
    if (!fault.ok() || !(first.writes || user.writes)) return;
    culprit = step.site;
    const std::string pair = fmt::format("copy {} of loop {} and copy {} of loop {} run at once",
                                         first.copy, first.loop, user.copy, user.loop);
    fault = &users == &bit_users
                ? Fault(FindingKind::kLostSignal,
                        "{} and share bit {} of event {}, so one can take the other's bit; the "
                        "event step is {}, and each copy needs events of its own",
                        pair, key % 16, key / 16, loops[user.loop].event_step)
                : Fault(FindingKind::kRace,
                        "{} and share buffer {}; the buffer step is {}, and each copy needs "
                        "buffers of its own",
                        pair, key, loops[user.loop].buffer_step);
  };
  for (size_t index = 0; index < loops.size(); ++index) {
    const Loop& loop = loops[index];
    for (uint64_t copy = 0; copy < loop.copies; ++copy) {
      for (const Step& step : loop.body) {
        const uint64_t event = step.signal->index + copy * loop.event_step;
        for (uint32_t bits = step.mask; bits != 0; bits &= bits - 1) {
          use(bit_users, 16 * event + static_cast<uint64_t>(std::countr_zero(bits)),
              {index, copy, true}, step);
        }
        step.ForEachAccess([&](const Place& place, uint64_t bytes, bool written) {
          const uint64_t first = OffsetOf(place.address) / kBufferBytes + copy * loop.buffer_step;
          for (uint64_t next = 0; place.is_buffer && next * kBufferBytes < bytes; ++next) {
            use(buffer_users, first + next, {index, copy, written}, step);
          }
        });
      }
    }
  }
  return fault;
}

bool NeedsLeftBuffers(const Trace& trace, std::span<const Loop> loops, Address first_buffer) {
  for (const Code& body : trace.bodies) {
    std::vector<uint32_t> written;
    for (const Instruction& instruction : body) {
      for (const uint32_t buffer : BuffersReadBy(instruction)) {
        if (std::ranges::count(written, buffer) == 0) return true;
      }
      written.push_back(instruction.dst.buffer);
    }
  }
  for (const Loop& loop : loops) {
    Range used = BufferSpanOf(loop);
    if (used.bytes == 0) continue;
    used.bytes += (loop.copies - 1) * loop.buffer_step * kBufferBytes;
    for (const Instruction& instruction : trace.code) {
      for (const uint32_t buffer : BuffersReadBy(instruction)) {
        // Its length is not known yet, and a read may run on into the next buffers.
        if (first_buffer + buffer * kBufferBytes < used.address + used.bytes) return true;
      }
    }
  }
  return false;
}

LoopPlan::LoopPlan(const Loop& loop, const Cluster& cluster, Rank rank, Setting setting)
    : loop_(&loop), copies_(loop.copies), passes_(loop.slices()), buffers_(BufferSpanOf(loop)) {
  const LoopTime time(cluster, rank, loop.body);
  delay_ = time.pace();
  const uint64_t tile = setting.may_summarise ? TileOf(loop) : 0;
  if (tile == 0) return;
  const double trip = time.Trip(1);
  const double load = trip > 0 ? static_cast<double>(loop.copies) * time.pace() / trip : 0;
  const uint64_t turns =
      kFewestPaddedTurns + static_cast<uint64_t>(kMoreTurnsOnFullLink * std::min(load, 1.0));
  const bool crowds_others = setting.beside_other_moves && loop.copies > 2 * kFewestPasses;
  if ((load >= kTripsThatFill && !crowds_others && PlanFewerCopies(time)) ||
      PlanPaddedPasses(time, turns)) {
    slice_bytes_ = tile;
  }
}

// Neither a move nor the stand-ins may be larger than the longest move of the CCU.
bool LoopPlan::Fits(uint64_t copies, uint64_t stretch) const {
  uint64_t longest = copies * buffers_.bytes;
  for (const Step& step : loop_->body) longest = std::max(longest, step.result_bytes);
  return longest * stretch <= kMostMoveBytes;
}

bool LoopPlan::PlanFewerCopies(const LoopTime& time) {
  const uint64_t all = loop_->slices();
  const double expanded = time.Total(all, loop_->copies, 1);
  for (uint64_t passes = kFewestPasses; passes < all; passes += 1 + passes / 8) {
    const double slices = static_cast<double>(all) / static_cast<double>(passes);
    const double busy = std::ceil(time.Trip(slices) / (slices * time.pace()));
    const uint64_t copies =
        std::min({loop_->copies, passes, static_cast<uint64_t>(busy) + kSpareCopies});
    if (!Fits(copies, DivideUp(all, passes)) ||
        time.Total(passes, copies, slices) > (1 + kTimeTolerance) * expanded) {
      continue;
    }
    copies_ = copies;
    passes_ = passes;
    delay_ *= kDelayShare * slices;
    stretch_ = DivideUp(all, passes);
    return true;
  }
  return false;
}

// It is the loop in slow motion: passes, latencies and the delays of the copies are all `stretch`
// times as long. The padding leaves out what the longer delay adds to the last copy.
bool LoopPlan::PlanPaddedPasses(const LoopTime& time, uint64_t fewest_turns) {
  for (uint64_t turns = fewest_turns; 2 * turns <= loop_->iterations; turns += turns / 2) {
    const uint64_t stretch = DivideUp(loop_->iterations, turns);
    if (!Fits(copies_, stretch)) continue;
    const double latency = time.Trip(0);
    const double padding = static_cast<double>(loop_->iterations - turns) * latency -
                           static_cast<double>((copies_ - 1) * (stretch - 1)) * delay_;
    paddings_ = time.Latencies();
    for (double& share : paddings_) {
      share = padding > 0 ? share / latency * padding / static_cast<double>(turns - 1) : 0;
    }
    passes_ = turns * copies_;
    stretch_ = stretch;
    delay_ *= static_cast<double>(stretch);
    return true;
  }
  return false;
}

std::optional<Pass> LoopPlan::PassOf(uint64_t copy, uint64_t turn) const {
  const uint64_t ordinal = turn * copies_ + copy;
  if (ordinal >= passes_) return std::nullopt;
  const auto event_offset = static_cast<uint32_t>(copy * loop_->event_step);
  if (slice_bytes_ == 0) {
    return Pass{.memory_offset = copy * loop_->copy_step + turn * loop_->iteration_step,
                .event_offset = event_offset,
                .stand_in = copy * loop_->buffer_step * kBufferBytes};
  }
  const auto slice_at = [&](uint64_t later) {
    if (paddings_.empty()) return (ordinal + later) * loop_->slices() / passes_;
    return copy * loop_->iterations +
           DivideUp((turn + later) * loop_->iterations, passes_ / copies_);
  };
  return Pass{slice_at(0) * slice_bytes_,
              event_offset,
              slice_at(1) - slice_at(0),
              buffers_.address,
              stand_in_ + copy * buffers_.bytes * stretch_,
              stretch_};
}

Picoseconds LoopPlan::PaddingOf(uint64_t turn, size_t step) const {
  const bool last = (turn + 1) * copies_ >= passes_;
  return paddings_.empty() || last ? 0 : std::llround(paddings_[step]);
}

Picoseconds LoopPlan::DelayOf(uint64_t copy) const {
  return std::llround(static_cast<double>(copy) * delay_);
}

}  // namespace hcclsim::ccu
