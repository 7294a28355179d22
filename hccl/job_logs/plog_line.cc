#include "hccl/job_logs/plog_line.h"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace hcclsim::job_logs {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

constexpr auto kOperators = std::to_array<std::pair<std::string_view, OpType>>({
    {"AllReduce", OpType::kAllReduce},
    {"AllGather", OpType::kAllGather},
    {"ReduceScatter", OpType::kReduceScatter},
    {"Broadcast", OpType::kBroadcast},
    {"Send", OpType::kSend},
    {"Recv", OpType::kRecv},
    {"AlltoAll", OpType::kAllToAll},
    {"AlltoAllV", OpType::kAllToAllV},
    {"AlltoAllVC", OpType::kAllToAllVC},
    {"Reduce", OpType::kReduce},
    {"Scatter", OpType::kScatter},
    {"AllGatherV", OpType::kAllGatherV},
    {"ReduceScatterV", OpType::kReduceScatterV},
    {"BatchSendRecv", OpType::kBatchSendRecv},
    {"Barrier", OpType::kBarrier},
});

bool IsWordLetter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '.';
}

bool IsLevel(std::string_view word) {
  return word == "INFO" || word == "ERROR" || word == "WARNING" || word == "DEBUG" ||
         word == "EVENT";
}

std::string_view WithoutBlanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

constexpr uint64_t kNoNumber = UINT64_MAX;

// For the fields of every call line, where returning an optional costs more than the digits do.
uint64_t DecimalOr(std::string_view text, uint64_t otherwise) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? number : otherwise;
}

void ReadRank(std::string_view text, std::optional<Rank>& rank) {
  if (const uint64_t number = DecimalOr(text, kNoNumber); number < kMaxRanks) {
    rank = static_cast<Rank>(number);
  } else {
    rank.reset();
  }
}

// Takes "_NUMBER" off the end of `text`.
std::optional<Rank> TakeLastNumber(std::string_view& text) {
  const size_t at = text.rfind('_');
  const std::optional<uint64_t> number =
      at == kNowhere ? std::nullopt : Decimal(text.substr(at + 1));
  if (!number || *number >= kMaxRanks) return std::nullopt;
  text = text.substr(0, at);
  return static_cast<Rank>(*number);
}

// A tag is a prefix and the communicator's name. That of a send or receive may hold both ends.
void ReadTag(std::string_view tag, bool legacy, CallLine& call) {
  if (tag.starts_with("HCCL_")) tag.remove_prefix(5);
  const bool ends_first = tag.starts_with("worldCommSendRecv_");
  tag.remove_prefix(tag.find('_') + 1);
  call.communicator = tag;
  Step& step = call.step;
  if (step.op != OpType::kSend && step.op != OpType::kRecv) return;
  std::optional<Rank> source;
  std::optional<Rank> destination;
  if (ends_first) {
    std::string_view ends = tag.substr(0, tag.find('_', tag.find('_') + 1));
    call.communicator = tag.substr(std::min(ends.size() + 1, tag.size()));
    destination = TakeLastNumber(ends);
    if (const auto number = Decimal(ends); number && *number < kMaxRanks) {
      source = static_cast<Rank>(*number);
    }
  } else if (!legacy) {
    destination = TakeLastNumber(call.communicator);
    source = TakeLastNumber(call.communicator);
  }
  if (!source || !destination) return;
  const bool sends = step.op == OpType::kSend;
  call.position = sends ? source : destination;
  step.peer = sends ? *destination : *source;
  step.known |= kKnowsPeer;
}

std::string_view AfterScope(std::string_view text) { return text.substr(text.rfind(':') + 1); }

void ReadTypeName(std::string_view text, Step& step) {
  // Most lines have one of these, and ParseEnum is too slow for millions.
  static constexpr auto kCommon = std::to_array<std::pair<std::string_view, DataType>>(
      {{"float32", DataType::kFp32}, {"bfloat16", DataType::kBfp16}, {"float16", DataType::kFp16}});
  const auto* const common = std::ranges::find(kCommon, text, [](auto& one) { return one.first; });
  const absl::StatusOr<DataType> type =
      common != kCommon.end() ? common->second : ParseEnum<DataType>(AfterScope(text));
  if (!type.ok()) return;
  step.dtype = *type;
  step.known |= kKnowsType;
}

void ReadReductionName(std::string_view text, Step& step) {
  if (!Reduces(step.op)) return;
  const absl::StatusOr<ReduceOp> reduce =
      text == "sum" ? ReduceOp::kSum : ParseEnum<ReduceOp>(AfterScope(text));
  if (!reduce.ok()) return;
  step.reduce = *reduce;
  step.known |= kKnowsReduce;
}

void ReadCallField(std::string_view key, std::string_view value, bool legacy, CallLine& call) {
  Step& step = call.step;
  if (key.ends_with("Buf")) return;
  if (key == "tag") {
    ReadTag(value, legacy, call);
  } else if (key == "count" || key == "sendCount" ||
             (key == "recvCount" && step.op != OpType::kAllToAll)) {
    const uint64_t count = DecimalOr(value, kNoNumber);
    step.count = count != kNoNumber ? count : 0;
    // A rank's own block of an uneven operator is no argument that its peers repeat.
    if (count != kNoNumber && !HasBlockCounts(step.op)) step.known |= kKnowsCount;
  } else if (key == "dataType" || key == "sendType") {
    ReadTypeName(value, step);
  } else if (key == "op" || key == "reduceOp") {
    ReadReductionName(value, step);
  } else if (key == "localRank") {
    ReadRank(value, call.position);
  } else if (key == "streamId") {
    step.stream = static_cast<uint16_t>(DecimalOr(value, 0));
  } else if (key == "deviceLogicId" || key == "deviceId") {
    ReadRank(value, call.device);
    call.whole = true;
  } else if (key == "itemNum") {
    call.items = DecimalOr(value, 0);
  } else if ((key == "root" || key == "destRank" || key == "srcRank") &&
             DecimalOr(value, kNoNumber) < kMaxRanks) {
    step.peer = static_cast<Rank>(DecimalOr(value, 0));
    step.known |= kKnowsPeer;
  }
}

}  // namespace

std::optional<uint64_t> Decimal(std::string_view text) {
  const uint64_t number = DecimalOr(text, kNoNumber);
  return number != kNoNumber ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> ParsePlogTime(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00-00:00:00.000.000";
  if (text.size() < kShape.size()) return std::nullopt;
  bool all_digits = true;
  const auto number = [&](size_t start, size_t digits) {
    int value = 0;
    for (const char digit : text.substr(start, digits)) {
      all_digits &= digit >= '0' && digit <= '9';
      value = value * 10 + (digit - '0');
    }
    return value;
  };
  const auto [y, m, d, hour, minute, second, milli, micro] =
      std::array{number(0, 4),  number(5, 2),  number(8, 2),  number(11, 2),
                 number(14, 2), number(17, 2), number(20, 3), number(24, 3)};
  if (!all_digits) return std::nullopt;
  using namespace std::chrono;
  const sys_days date = year(y) / m / d;
  return (date.time_since_epoch() + hours(hour) + minutes(minute) + seconds(second) +
          milliseconds(milli) + microseconds(micro))
      .count();
}

std::optional<PlogLine> ParsePlogLine(std::string_view text) {
  const uint64_t process = DecimalOr(text.substr(0, text.find(',')), kNoNumber);
  const size_t name_end = text.find("):");
  if (process == kNoNumber || name_end == kNowhere) return std::nullopt;
  text.remove_prefix(name_end + 2);
  const std::optional<int64_t> time = ParsePlogTime(text);
  const size_t place_end = text.find(']');
  if (!time || place_end == kNowhere) return std::nullopt;
  PlogLine line = {process, 0, *time, WithoutBlanks(text.substr(place_end + 1))};
  if (const size_t end = line.message.find(']'); line.message.starts_with('[') && end != kNowhere) {
    if (const uint64_t thread = DecimalOr(line.message.substr(1, end - 1), kNoNumber);
        thread != kNoNumber) {
      line.thread = thread;
      line.message = WithoutBlanks(line.message.substr(end + 1));
    }
  }
  return line;
}

std::optional<std::string_view> FieldOf(std::string_view message, std::string_view key) {
  for (size_t at = 0; (at = message.find(key, at)) != kNowhere; ++at) {
    std::string_view rest = message.substr(at + key.size());
    rest = WithoutBlanks(rest.substr(rest.starts_with(':') ? 1 : 0));
    if (!rest.starts_with('[') || (at > 0 && IsWordLetter(message[at - 1]))) continue;
    const size_t end = rest.find(']');
    return end == kNowhere ? std::nullopt : std::optional(rest.substr(1, end - 1));
  }
  return std::nullopt;
}

std::optional<uint64_t> NumberOf(std::string_view message, std::string_view key) {
  return Decimal(FieldOf(message, key).value_or(""));
}

std::optional<Rank> RankOf(std::string_view message, std::string_view key) {
  const std::optional<uint64_t> number = NumberOf(message, key);
  return number && *number <= kMaxRanks ? std::optional(static_cast<Rank>(*number)) : std::nullopt;
}

std::optional<OpType> OperatorOfTag(std::string_view tag) {
  tag = AfterScope(tag.substr(0, tag.find('_', tag.starts_with("HCCL_") ? 5 : 0)));
  if (tag.starts_with("HCCL_")) tag.remove_prefix(5);
  if (tag.find("BatchSendRecv") != kNowhere) return OpType::kBatchSendRecv;
  if (tag.ends_with("SendRecv")) return OpType::kSend;
  for (const auto& [name, op] : kOperators) {
    if (SameName(name, tag)) return op;
  }
  return std::nullopt;
}

void ReadType(std::optional<std::string_view> text, Step& step) {
  if (text) ReadTypeName(*text, step);
}

void ReadReduction(std::optional<std::string_view> text, Step& step) {
  if (text) ReadReductionName(*text, step);
}

std::optional<CallLine> ParseCallLine(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == kNowhere) return std::nullopt;
  std::string_view name = text.substr(0, colon);
  const bool legacy = name.ends_with("V2");
  for (const std::string_view suffix : {"Inner", "V2", "Group"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  const auto* const known =
      std::ranges::find(kOperators, name, [](auto& one) { return one.first; });
  if (known == kOperators.end()) return std::nullopt;
  CallLine call = {.step = {.op = known->second, .known = kKnowsOp}};
  text.remove_prefix(colon + 1);
  for (size_t start = 0, open = text.find('['); !call.whole;) {
    const size_t close = text.find(']', open);
    if (close == kNowhere) break;
    const size_t next_open = text.find('[', open + 1);
    while (start < open && !IsWordLetter(text[start])) ++start;
    const std::string_view value = text.substr(open + 1, close - open - 1);
    // Another line starts where this one was cut.
    if (next_open < close || IsLevel(value)) break;
    if (value == "empty" || text.substr(close + 1).starts_with('/')) {
      call.array = text.substr(start);
      break;
    }
    ReadCallField(text.substr(start, open - start), value, legacy, call);
    start = close + 1;
    open = next_open;
  }
  if (!call.whole && text.ends_with("data is null")) call.array = text;
  if (call.step.op == OpType::kBarrier) call.step.known = kKnowsOp;
  return call;
}

}  // namespace hcclsim::job_logs
