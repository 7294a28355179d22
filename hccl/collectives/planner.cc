#include "hccl/collectives/planner.h"

#include "hccl/cluster/description.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr uint64_t kLeastAlignment = 128;  // HCCL cuts no finer, unless the data is smaller

bool Gathers(OpType op) { return op == kAllGather || op == kAllGatherV; }

// The most of `bytes` that is aligned, or at least a whole number of elements.
uint64_t AlignDown(uint64_t bytes, uint64_t alignment, uint64_t element) {
  uint64_t unit = bytes >= kLeastAlignment ? kLeastAlignment : element;
  if (bytes >= 4 * alignment && alignment % kLeastAlignment == 0) unit = alignment;
  return bytes / unit * unit;
}

}  // namespace

Plan::Setting SettingOf(const ScheduleBuilder& builder, const Collective& collective,
                        const std::vector<Rank>& ranks, const BuildOptions& options,
                        ExpansionMode mode) {
  const Cluster& cluster = builder.cluster();
  Plan::Setting setting{
      .buffsize = options.buffsize,
      .alignment =
          std::max({kLeastAlignment, static_cast<uint64_t>(cluster.description().alignment),
                    static_cast<uint64_t>(cluster.description().shift_modulus)}),
      .split_ratio = options.split_ratio,
      .chip = cluster.chip(),
      .deterministic = collective.deterministic,
      .zero_copy = collective.zero_copy,
      .sdma_pulls = builder.ReceiverPulls(Transport::kSdma, mode)};
  setting.transport = [&](Rank a, Rank b) {
    if (b >= ranks.size()) return Transport::kRdma;  // See synthesis::PeerOf.
    return cluster.TransportBetween(ranks[a], ranks[b]).value_or(Transport::kSdma);
  };
  if (cluster.chip() != Chip::kIdeal) {
    setting.reduces_inline = [&, transport = setting.transport](Rank a, Rank b) {
      return CanReduceInline(cluster.chip(), transport(a, b), collective.dtype, collective.reduce);
    };
  }
  return setting;
}

absl::Status ValidateOptions(const Collective& collective, Rank ranks,
                             const BuildOptions& options) {
  const uint64_t least = ranks * kLeastAlignment;
  if (options.buffsize < least || options.buffsize > kMaxBufferBytes / 2 ||
      options.buffsize % kLeastAlignment != 0) {
    return Invalid("the buffer size is {}; on {} ranks use {} to 1 TiB, in multiples of 128 bytes",
                   BytesText(options.buffsize), ranks, BytesText(least));
  }
  const bool sound_ratio = options.split_ratio >= 0 && options.split_ratio <= 1;
  if (!sound_ratio) return Invalid("the split ratio is {}; use 0 to 1", options.split_ratio);
  if (collective.in_place && ExchangesBlocks(collective.op)) {
    return Invalid("HCCL has no {} in place; use separate input and output",
                   LowerNameOf(collective.op));
  }
  return absl::OkStatus();
}

Planner::Planner(const Collective& collective, const Topology& topology, std::vector<Stage> stages,
                 Plan::Setting setting)
    : collective_(collective),
      topology_(topology),
      stages_(std::move(stages)),
      plan_(std::move(setting)) {
  const OpType op = collective.op;
  const Rank ranks = topology.size();
  if (ExchangesBlocks(op)) {
    matrix_.emplace(collective, ranks);
    longest_ = 1;  // Their algorithms loop by themselves.
    return;
  }
  staging_ = stages_[0].staging;
  longest_ = collective.count * SizeOf(collective.dtype);
  if (op != kAllReduce && op != kBroadcast && op != kReduce) {
    blocks_ = BlocksOf(collective, ranks);
    longest_ = std::ranges::max(blocks_, {}, &Extent::bytes).bytes;
    OrderBlocks();
  }
  chunk_ = std::max<uint64_t>(1, std::min(longest_, LargestChunk()));
}

uint64_t Planner::LargestChunk() const {
  const Plan::Setting& setting = plan_.setting();
  const auto room = [&](uint64_t parts) {
    return AlignDown(setting.buffsize / parts, setting.alignment, SizeOf(collective_.dtype));
  };
  if (WorksInOutput(staging_)) return longest_;
  if (staging_ == Staging::kOwnSlice) return room(1) * (HasBlockPerRank() ? 1 : topology_.size());
  return room(HasBlockPerRank() ? topology_.size() : 1);
}

// HCCL puts a block to be gathered where it keeps its offset modulo the alignment, which may reach
// into the second half of the buffer. A slice to be reduced lies at the start.
uint64_t Planner::PlaceOfOwnSlice(uint64_t offset) const {
  const Plan::Setting& setting = plan_.setting();
  if (!Gathers(collective_.op) || setting.alignment > setting.buffsize) return 0;
  return vector_layout_.Locate(offset, 0).offset % setting.alignment;
}

void Planner::OrderBlocks() {
  // A2 and the 910A cross between servers first, which keeps each server's blocks together.
  const Chip chip = plan_.setting().chip;
  if (collective_.op == kScatter || chip == Chip::kA2 || chip == Chip::k910A) {
    std::ranges::reverse(stages_);
  }
  block_order_.resize(topology_.size());
  for (Rank position = 0; position < topology_.size(); ++position) {
    uint32_t place = 0;
    for (const Stage& stage : stages_) {
      place = stage.level == Stage::kFlat ? topology_.SeatOf(position)
                                          : place * topology_.extent(stage.level) +
                                                topology_.CoordinateOf(position, stage.level);
    }
    place_of_.push_back(place);
    block_order_[place] = position;
  }
}

bool Planner::HalveChunk() {
  // Rounds to the nearest unit, so that an odd number of units gives two passes and not three.
  const uint64_t half = AlignDown(chunk_ / 2 + kLeastAlignment / 2, plan_.setting().alignment,
                                  SizeOf(collective_.dtype));
  if (matrix_ || half == 0 || half >= chunk_) return false;
  chunk_ = half;
  return true;
}

void Planner::StartPass(uint64_t pass) {
  pass_offset_ = pass * chunk_;
  pass_bytes_ = std::min(chunk_, longest_ - pass_offset_);
  vector_layout_ = {};
  if (!HasBlockPerRank()) {
    vector_layout_.Add(0, pass_offset_);
    return;
  }
  bounds_ = {0};
  for (const Rank position : block_order_) {
    const Extent block = blocks_[position];
    vector_layout_.Add(bounds_.back(), block.offset + pass_offset_);
    bounds_.push_back(bounds_.back() +
                      std::min(chunk_, block.bytes - std::min(block.bytes, pass_offset_)));
  }
  pass_bytes_ = bounds_.back();
}

Layouts Planner::layouts() const {
  if (matrix_) return {&identity_, &identity_, &identity_, &identity_};
  const bool gathers = Gathers(collective_.op);
  return {WorksInOutput(staging_) ? &vector_layout_ : &identity_, &identity_,
          HasBlockPerRank() && gathers ? &block_layout_ : &vector_layout_,
          HasBlockPerRank() && !gathers ? &block_layout_ : &vector_layout_};
}

Group Planner::GroupAt(const Stage& stage, Rank position, Extent range) {
  const Rank root = HasRoot(collective_.op) ? collective_.root : topology_.seats()[0];
  if (stage.level == Stage::kFlat) {
    return Group(plan_, topology_.seats(), topology_.SeatOf(position), range, topology_.seating())
        .WithRoot(static_cast<int>(topology_.SeatOf(root)));
  }
  return Group(plan_, topology_.GroupOf(position, stage.level),
               topology_.CoordinateOf(position, stage.level), range)
      .WithRoot(static_cast<int>(topology_.CoordinateOf(root, stage.level)));
}

// Whether `position` has the root's coordinates on the levels of these stages.
bool Planner::SharesRootsCoordinates(Rank position, size_t first_stage, size_t end_stage) const {
  return std::ranges::all_of(std::span(stages_).subspan(first_stage, end_stage - first_stage),
                             [&](const Stage& stage) {
                               return topology_.CoordinateOf(position, stage.level) ==
                                      topology_.CoordinateOf(collective_.root, stage.level);
                             });
}

// Each level cuts the range, hands this member's slice to the levels above, and puts it together.
void Planner::PlanVector(Rank position, size_t stage, Extent range) {
  const OpType op = collective_.op;
  const Algorithm& algorithm = *stages_[stage].algorithm;
  const Group group = GroupAt(stages_[stage], position, range);
  if (stage + 1 == stages_.size()) {
    if (op == kAllReduce) algorithm.all_reduce(group);
    if (op == kBroadcast) algorithm.broadcast(group);
    if (op == kReduce) algorithm.reduce(group);
    return;
  }
  const bool with_root =
      op != kAllReduce && SharesRootsCoordinates(position, stage + 1, stages_.size());
  if (op != kBroadcast) algorithm.reduce_scatter(group);
  if (op == kBroadcast && with_root) algorithm.scatter(group);
  PlanVector(position, stage + 1, group.Slice(group.me()));
  if (op != kReduce) algorithm.all_gather(group);
  if (op == kReduce && with_root) algorithm.gather(group);
}

// The blocks lie so that at each stage every member's share of them is one run.
void Planner::PlanBlocks(Rank position, size_t stage, size_t first_block, size_t blocks) {
  if (stage == stages_.size()) return;
  const auto run = [&](size_t first, size_t count) {
    return Extent{bounds_[first], bounds_[first + count] - bounds_[first]};
  };
  const Group even = GroupAt(stages_[stage], position, run(first_block, blocks));
  const size_t each = blocks / static_cast<size_t>(even.size());
  std::vector<Extent> slices;
  for (size_t first = first_block; first < first_block + blocks; first += each) {
    slices.push_back(run(first, each));
  }
  const Group group = even.WithSlices(slices);
  const Algorithm& algorithm = *stages_[stage].algorithm;
  if (Reduces(collective_.op)) algorithm.reduce_scatter(group);
  if (collective_.op == kScatter && SharesRootsCoordinates(position, stage + 1, stages_.size())) {
    algorithm.scatter(group);
  }
  PlanBlocks(position, stage + 1, first_block + static_cast<size_t>(group.me()) * each, each);
  if (Gathers(collective_.op)) algorithm.all_gather(group);
}

void Planner::PlanExchange(Rank position) {
  const BlockRouting routing = stages_[0].algorithm->block_routing;
  const bool direct =
      routing == BlockRouting::kDirect || routing == BlockRouting::kDirectOneAtATime;
  if (direct && !matrix_->TakesPart(position)) return;
  // HCOMM copies a member's own block while the first peers are served.
  const Chip chip = plan_.setting().chip;
  const bool beside = routing == BlockRouting::kDirect && (chip == Chip::kA2 || chip == Chip::kA3);
  plan_.Add(beside ? Verb::kLocalBeside : Verb::kLocalBefore, position,
            matrix_->Destination(position, position), matrix_->Source(position, position),
            matrix_->Bytes(position, position));
  stages_[0].algorithm->all_to_all({GroupAt(stages_[0], position, {}), *matrix_});
}

void Planner::PlanAllReduceInBothHalves(Rank position, Extent whole) {
  const Algorithm& algorithm = *stages_[0].algorithm;
  const Group group = GroupAt(stages_[0], position, whole);
  const Extent own = group.Slice(group.me());
  algorithm.reduce_scatter(group);
  if (stages_.size() > 1) PlanVector(position, 1, own);
  const size_t reducing = plan_.actions().size();
  algorithm.all_gather(group);
  const uint32_t step = reducing < plan_.actions().size() ? plan_.actions()[reducing].step : kNoId;
  AddStaging(plan_, whole, whole, staging_);
  if (step != kNoId) ContinueInScratch(plan_, step, own);
}

Plan& Planner::PlanFor(Rank position) {
  plan_.Reset(position, pass_bytes_);
  if (matrix_) {
    PlanExchange(position);
    return plan_;
  }
  const OpType op = collective_.op;
  const Extent whole{0, pass_bytes_};
  if (op == kAllReduce && staging_ == Staging::kAsA3Rings) {
    PlanAllReduceInBothHalves(position, whole);
    return plan_;
  }
  Extent given = whole;
  Extent wanted = whole;
  if (HasBlockPerRank()) {
    PlanBlocks(position, 0, 0, blocks_.size());
    const uint32_t place = place_of_[position];
    Extent& own_block = Gathers(op) ? given : wanted;
    own_block = {bounds_[place], bounds_[place + 1] - bounds_[place]};
    block_layout_ = {};
    block_layout_.Add(bounds_[place], pass_offset_);
  } else {
    PlanVector(position, 0, whole);
  }
  if (HasRoot(op) && position != collective_.root) {
    Extent& only_at_root = op == kReduce ? wanted : given;
    only_at_root = {};
  }
  if (staging_ == Staging::kOwnSlice && topology_.size() > 1) {
    const Group group = GroupAt(stages_[0], position, whole);
    const Extent own = op == kAllReduce ? group.Slice(group.me()) : Gathers(op) ? given : wanted;
    StageOwnSlice(plan_, own, [&](uint64_t offset) { return PlaceOfOwnSlice(offset); });
  } else {
    AddStaging(plan_, given, wanted, staging_);
  }
  return plan_;
}

}  // namespace hcclsim
