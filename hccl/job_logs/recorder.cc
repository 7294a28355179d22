#include "hccl/job_logs/recorder.h"

#include <algorithm>
#include <map>

#include "hccl/job_logs/pickle.h"
#include "hccl/job_logs/plog_line.h"
#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "hccl/text/numbers.h"

namespace hcclsim::job_logs {
namespace {

// More calls than this in a row without an entry end what can be compared.
constexpr uint64_t kLongestGap = 64;

// The functions of torch.distributed, without "_base" and their first '_'.
constexpr auto kFunctions = std::to_array<std::pair<std::string_view, OpType>>({
    {"all_reduce", OpType::kAllReduce},
    {"broadcast", OpType::kBroadcast},
    {"reduce", OpType::kReduce},
    {"all_gather", OpType::kAllGather},
    {"all_gather_into_tensor", OpType::kAllGather},
    {"reduce_scatter", OpType::kReduceScatter},
    {"reduce_scatter_tensor", OpType::kReduceScatter},
    {"all_to_all", OpType::kAllToAllV},
    {"all_to_all_single", OpType::kAllToAllV},
    {"scatter", OpType::kScatter},
    {"barrier", OpType::kBarrier},
    {"send", OpType::kSend},
    {"isend", OpType::kSend},
    {"recv", OpType::kRecv},
    {"irecv", OpType::kRecv},
    {"batch_isend_irecv", OpType::kBatchSendRecv},
});

constexpr auto kTorchTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Float", "fp32"},
    {"Half", "fp16"},
    {"Double", "fp64"},
    {"Long", "int64"},
    {"Int", "int32"},
    {"Short", "int16"},
    {"Char", "int8"},
    {"Byte", "uint8"},
    {"Bool", "uint8"},
    {"Float8_e4m3fn", "fp8e4m3"},
    {"Float8_e5m2", "fp8e5m2"},
});

std::optional<OpType> OperatorOf(std::string_view function) {
  if (function.ends_with("_base")) function.remove_suffix(5);
  for (const auto& [name, op] : kFunctions) {
    if (SameName(name, function)) return op;
  }
  return std::nullopt;
}

template <typename Value>
std::vector<Value> ItemsOf(const Value& list) {
  return list.present() ? list.Items().value_or(std::vector<Value>()) : std::vector<Value>();
}

// The elements of each tensor. A size is capped far above any buffer. Empty if a shape cannot be
// read.
template <typename Value>
std::vector<uint64_t> ElementsOf(const Value& shapes) {
  constexpr size_t kMostTensors = kMaxRanks;
  constexpr size_t kMostDimensions = 64;
  constexpr uint64_t kCap = uint64_t{1} << 44;
  std::vector<uint64_t> elements;
  for (const Value& shape : ItemsOf(shapes)) {
    const std::vector<Value> dimensions = ItemsOf(shape);
    if (dimensions.size() > kMostDimensions || elements.size() == kMostTensors) return {};
    uint64_t& product = elements.emplace_back(1);
    for (const Value& dimension : dimensions) {
      const absl::StatusOr<uint64_t> length = ParseUnsigned(dimension.Text());
      if (!length.ok()) return {};
      product = *length != 0 && product > kCap / *length ? kCap : product * *length;
    }
  }
  return elements;
}

// The count is known only where the shapes show that all ranks must repeat it.
void ReadCount(const std::vector<uint64_t>& inputs, const std::vector<uint64_t>& outputs, Rank size,
               Step& step) {
  uint64_t in = 0;
  uint64_t out = 0;
  for (const uint64_t elements : inputs) in += elements;
  for (const uint64_t elements : outputs) out += elements;
  const bool gathers = size > 1 && in > 0 && out / size == in && out % size == 0;
  const bool scatters = size > 1 && out > 0 && in / size == out && in % size == 0;
  if (!step.Knows(kKnowsOp)) {
    step.op = gathers ? OpType::kAllGather : scatters ? OpType::kReduceScatter : OpType::kAllReduce;
  }
  const bool by_output =
      step.op == OpType::kReduceScatter || step.op == OpType::kScatter || step.op == OpType::kRecv;
  step.count = by_output && !outputs.empty() ? out : in;
  const bool even = step.op == OpType::kAllGather ? gathers || (in == out && inputs == outputs)
                    : step.op == OpType::kReduceScatter ? scatters || inputs == outputs
                    : step.op == OpType::kAllToAllV     ? false
                                                        : step.Knows(kKnowsOp) || inputs == outputs;
  // Lists of tensors may be uneven; a single tensor never is.
  const bool single = step.Knows(kKnowsOp) && step.op != OpType::kAllToAllV && inputs.size() == 1 &&
                      outputs.size() == 1;
  if (!inputs.empty() && (even || single)) step.known |= kKnowsCount;
}

template <typename Value>
class DumpReader {
 public:
  explicit DumpReader(RankLog& log) : log_(log) {}

  absl::Status Read(const Value& root) {
    const auto groups = root["pg_config"].Members();
    if (!groups.ok()) return Invalid("it has no pg_config, so it is no flight-recorder dump");
    for (const auto& [name, group] : *groups) {
      HCCLSIM_RETURN_IF_ERROR(At("pg_config: " + Quoted(name), AddGroup(name, group["ranks"])));
    }
    const std::vector<Value> entries = ItemsOf(root["entries"]);
    whole_ = entries.empty() || ParseUnsigned(entries[0]["record_id"].Text(), 0, 0).ok();
    for (size_t index = 0; index < entries.size(); ++index) {
      HCCLSIM_RETURN_IF_ERROR(At(fmt::format("entries[{}]", index), AddEntry(entries[index])));
    }
    for (auto& [name, state] : states_) {
      Membership& own = log_.memberships[state.index];
      // With no entry at all, the recorder may have been off.
      if (own.first == 0 && whole_ && !entries.empty()) own.first = own.trusted_from = 1;
      // Batches that were not recorded have been counted on some ranks only.
      if (state.batches > 0 && !whole_) own.first = own.trusted_from = 0;
    }
    return absl::OkStatus();
  }

 private:
  struct GroupState {
    uint16_t index = 0;
    uint64_t batches = 0;  // These count as collectives, but only for the ranks that make them.
    uint64_t last_id = 0;
  };

  absl::Status AddMembership(std::string_view name) {
    if (states_.size() == UINT16_MAX) return Invalid("there are over {} groups", UINT16_MAX);
    if (!states_.try_emplace(std::string(name), static_cast<uint16_t>(log_.memberships.size()))
             .second) {
      return Invalid("it is listed twice");
    }
    log_.memberships.push_back({std::string(name)});
    return absl::OkStatus();
  }

  absl::Status AddGroup(std::string_view name, const Value& ranks) {
    HCCLSIM_RETURN_IF_ERROR(AddMembership(name));
    Membership& own = log_.memberships.back();
    std::string text = ranks.Text();
    if (text.empty()) {
      for (const Value& rank : ItemsOf(ranks)) text += rank.Text().substr(0, 8) + ",";
    }
    for (const std::string_view word : Split(text, "[], ")) {
      if (word.empty()) continue;
      const std::optional<uint64_t> rank = Decimal(word);
      if (!rank || *rank >= kMaxRanks) {
        return Invalid("ranks holds {}; use numbers from 0 to {}", Quoted(word), kMaxRanks - 1);
      }
      if (*rank == log_.rank) own.position = static_cast<Rank>(own.members.size());
      own.members.push_back(static_cast<Rank>(*rank));
    }
    own.size = static_cast<Rank>(own.members.size());
    // The default group may list no ranks.
    if (own.members.empty()) own.position = log_.rank;
    if (own.position != kEveryRank) return absl::OkStatus();
    return Invalid("its ranks do not include {}, the rank that ends the file's name", log_.rank);
  }

  // The innermost function names the operator. The first frame outside PyTorch is the user's line.
  void ReadFrames(const Value& entry, Step& step) {
    const std::vector<Value> frames = ItemsOf(entry["frames"]);
    const std::string profiled = entry["profiling_name"].Text();
    std::optional<OpType> op = OperatorOf(Split(Split(profiled, " ")[0], ":").back());
    if (!op && !frames.empty()) op = OperatorOf(frames[0]["name"].Text());
    if (op) {
      step.op = *op;
      step.known |= kKnowsOp;
    }
    for (const Value& frame : std::span(frames).first(std::min<size_t>(frames.size(), 8))) {
      const std::string file = frame["filename"].Text();
      if (file.find("/torch/") != std::string::npos ||
          file.find("/torch_npu/") != std::string::npos) {
        continue;
      }
      const auto [place, added] = callers_.try_emplace(file + ":" + frame["line"].Text(),
                                                       static_cast<uint32_t>(log_.names.size()));
      if (added) log_.names.push_back(place->first);
      step.extra = place->second;
      return;
    }
  }

  absl::Status AddEntry(const Value& entry) {
    const std::vector<Value> names = ItemsOf(entry["process_group"]);
    if (names.empty()) return Invalid("it has no process_group");
    const std::string name = names[0].Text();
    // The dumps of other ranks may list its members.
    if (!states_.contains(name)) HCCLSIM_RETURN_IF_ERROR(AddMembership(name));
    GroupState& state = states_[name];
    Membership& own = log_.memberships[state.index];
    const absl::StatusOr<uint64_t> id =
        ParseUnsigned(entry["collective_seq_id"].Text(), 0, UINT32_MAX);
    if (!id.ok()) return Invalid("its collective_seq_id is not a count of calls");
    // Each group has a stream of its own.
    Step step = {.membership = state.index, .stream = state.index};
    step.time_us =
        static_cast<int64_t>(Decimal(entry["time_created_ns"].Text()).value_or(0) / 1000);
    ReadFrames(entry, step);
    if (entry["is_p2p"].Text() == "true" && !IsPointToPoint(step.op)) {
      step.op = OpType::kBatchSendRecv;
    } else if (step.op == OpType::kBatchSendRecv && *id > state.last_id) {
      ++state.batches;
    }
    if (step.op != OpType::kBarrier && step.op != OpType::kBatchSendRecv) {
      ReadCount(ElementsOf(entry["input_sizes"]), ElementsOf(entry["output_sizes"]), own.size,
                step);
      if (const std::vector<Value> types = ItemsOf(entry["input_dtypes"]); !types.empty()) {
        const std::string type = types[0].Text();
        const auto* const torch =
            std::ranges::find(kTorchTypes, type, [](auto& one) { return one.first; });
        ReadType(torch != kTorchTypes.end() ? torch->second : type, step);
      }
    }
    state.last_id = *id;
    const uint64_t number = *id - std::min(*id, state.batches);
    if (step.IsCollective() && !Number(number, own, step)) return absl::OkStatus();
    if (!own.stuck && entry["state"].Text() != "completed") {
      own.stuck = {.call = step,
                   .number = step.IsCollective() ? number : 0,
                   .timed_out = entry["retired"].Text() == "true"};
      if (own.size == 2 && (step.op == OpType::kSend || step.op == OpType::kRecv)) {
        own.stuck->call.peer = own.stuck->awaited = 1 - own.position;
        own.stuck->call.known |= kKnowsPeer;
      }
    }
    log_.steps.push_back(step);
    return absl::OkStatus();
  }

  // Fills in the calls that left no entry. False if this entry only continues the call before.
  bool Number(uint64_t number, Membership& own, const Step& step) {
    if (number == 0 || (own.first != 0 && number < own.end())) return false;
    if (own.first == 0) own.first = own.trusted_from = number;
    if (number - own.end() > kLongestGap) {
      own.first = number - own.collectives;
      own.trusted_from = number;
    }
    for (; own.end() < number; ++own.collectives) {
      log_.steps.push_back({.membership = step.membership, .stream = step.stream});
    }
    ++own.collectives;
    return true;
  }

  RankLog& log_;
  bool whole_ = false;  // no entry has left the ring
  std::map<std::string, GroupState> states_;
  std::map<std::string, uint32_t> callers_;
};

}  // namespace

absl::StatusOr<RankLog> ReadRecorderDump(std::string_view bytes, const std::string& file,
                                         Rank rank) {
  RankLog log = {.rank = rank, .files = {file}};
  if (bytes.starts_with('\x80')) {
    HCCLSIM_ASSIGN_OR_RETURN(const Pickle pickle, Pickle::Parse(bytes));
    HCCLSIM_RETURN_IF_ERROR(DumpReader<Pickle::Value>(log).Read(pickle.root()));
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, DecodeText(std::string(bytes)));
    JsonParser parser;
    HCCLSIM_ASSIGN_OR_RETURN(const Json root, parser.Parse(text));
    HCCLSIM_RETURN_IF_ERROR(DumpReader<Json>(log).Read(root));
  }
  log.steps.shrink_to_fit();
  return log;
}

absl::StatusOr<History> HistoryOfDumps(std::vector<RankLog> dumps) {
  History history = {.source = Source::kRecorder, .logs = std::move(dumps)};
  HCCLSIM_RETURN_IF_ERROR(JoinGroups(history));
  std::vector<Rank> empty;
  for (const RankLog& log : history.logs) {
    if (log.steps.empty()) empty.push_back(log.rank);
  }
  if (!empty.empty()) {
    history.notes.push_back(fmt::format(
        "the dump of {} holds no calls; torch_npu records them if TORCH_HCCL_TRACE_BUFFER_SIZE is "
        "above 0",
        RanksText(empty)));
  }
  history.notes.emplace_back(
      "a dump has no roots, peers, reductions, split sizes or streams, and names no host");
  return history;
}

}  // namespace hcclsim::job_logs
