#include "hccl/job_logs/plog_errors.h"

#include <algorithm>

#include "hccl/job_logs/plog_line.h"
#include "hccl/text/file.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The field under the first of `keys` that the message has.
std::optional<std::string_view> AnyField(std::string_view message,
                                         std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::optional<std::string_view> value = FieldOf(message, key)) return value;
  }
  return std::nullopt;
}

std::optional<uint64_t> AnyNumber(std::string_view message,
                                  std::initializer_list<std::string_view> keys) {
  return Decimal(AnyField(message, keys).value_or(""));
}

// The tag of a transfer on A2 and A3 has both ends. Until a later line gives the own rank, the
// sender is kept as the peer, and the receiver as the awaited rank.
void ReadEndsOfTransfer(std::string_view tag, StuckCall& stuck) {
  const std::vector<std::string_view> words = Split(tag, "_");
  if (words.size() < 4 || words[0] != "worldCommSendRecv") return;
  const uint64_t sender = Decimal(words[1]).value_or(kMaxRanks);
  const uint64_t receiver = Decimal(words[2]).value_or(kMaxRanks);
  if (sender >= kMaxRanks || receiver >= kMaxRanks) return;
  stuck.call.peer = static_cast<Rank>(sender);
  stuck.awaited = static_cast<Rank>(receiver);
  stuck.call.known |= kKnowsPeer;
}

void ChooseSideOfTransfer(Rank own, StuckCall& stuck) {
  if (stuck.call.op != OpType::kSend || !stuck.call.Knows(kKnowsPeer)) return;
  if (own == stuck.awaited) {
    stuck.call.op = OpType::kRecv;
    stuck.awaited = stuck.call.peer;
  } else {
    stuck.call.peer = stuck.awaited;
  }
}

}  // namespace

void ReadFailureLine(std::string_view message, LoggedProcess::Failure& failure) {
  Membership& membership = failure.membership;
  StuckCall& stuck = membership.stuck ? *membership.stuck : membership.stuck.emplace();
  Step& call = stuck.call;
  if (const auto name = AnyField(message, {"group", "commId"})) membership.name = *name;
  membership.size = RankOf(message, "rankSize").value_or(membership.size);
  membership.position = RankOf(message, "rankId").value_or(membership.position);
  stuck.awaited = RankOf(message, "remote rank").value_or(stuck.awaited);
  stuck.number = std::min<uint64_t>(AnyNumber(message, {"index", "opIndex"}).value_or(stuck.number),
                                    UINT32_MAX);
  if (const auto device = AnyNumber(message, {"deviceId", "deviceID"})) {
    failure.device = static_cast<uint32_t>(*device);
  }
  if (const auto stream = AnyNumber(message, {"streamID", "streamID(sqId)"})) {
    call.stream = static_cast<uint16_t>(*stream);
  }
  if (const auto task = FieldOf(message, "taskType");
      task && Lowered(*task).find("wait") == kNowhere) {
    stuck.failed_task = *task;
  }
  if (const auto op = OperatorOfTag(AnyField(message, {"tag", "algTag", "opType"}).value_or(""))) {
    call.op = *op;
    call.known |= kKnowsOp;
  }
  ReadEndsOfTransfer(FieldOf(message, "tag").value_or(""), stuck);
  if (const std::optional<Rank> own = RankOf(message, "rankId")) ChooseSideOfTransfer(*own, stuck);
  if (message.find("opData") == kNowhere) return;
  call.time_us = ParsePlogTime(FieldOf(message, "timeStamp").value_or("")).value_or(0);
  if (const std::optional<uint64_t> count = NumberOf(message, "count")) {
    call.count = *count;
    if (call.Knows(kKnowsPeer) || (!HasBlockCounts(call.op) && !HasMatrix(call.op)))
      call.known |= kKnowsCount;
  }
  ReadType(FieldOf(message, "dataType"), call);
  if (call.Knows(kKnowsOp)) ReadReduction(FieldOf(message, "reduceType"), call);
}

void ReadReportLine(std::string_view message, const std::string& file, uint32_t line,
                    LoggedJob& job) {
  // The error log has the first wording, and the run log the second.
  if (const auto place = AnyField(message, {"Cluster Exception Location[IP/ID]", "crimer rank"})) {
    const std::string_view what =
        AnyField(message, {"ExceptionType", "status"}).value_or("a heartbeat error");
    // A rank whose wait timed out is no cause.
    if (Lowered(what).find("notify") != kNowhere || what == "OK") return;
    const size_t slash = place->rfind('/');
    job.heartbeats.push_back(
        {{Report::Kind::kHeartbeat, kEveryRank, Quoted(what), file, line},
         std::string(place->substr(0, slash)),
         slash == kNowhere ? std::nullopt : Decimal(place->substr(slash + 1))});
  } else if (const size_t at = message.find("CMD information ");
             at != kNowhere && message.find("check fail") != kNowhere) {
    const std::string_view rest = message.substr(at + std::string_view("CMD information ").size());
    job.reports.push_back({Report::Kind::kArgumentCheck, kEveryRank,
                           fmt::format("{} is {} on one rank and {} on its peer",
                                       Quoted(rest.substr(0, rest.find(' '))),
                                       Quoted(FieldOf(rest, "local").value_or("")),
                                       Quoted(FieldOf(rest, "remote").value_or(""))),
                           file, line});
  }
}

void ReadConsoleTimeouts(std::string_view text, const std::string& file, LoggedJob& job) {
  constexpr std::string_view kCode = "EI0002";
  constexpr size_t kLongest = 2000;  // The older text runs over several lines.
  uint32_t line = 1;
  for (size_t at = 0, counted = 0; (at = text.find(kCode, at)) != kNowhere; at += kCode.size()) {
    line += static_cast<uint32_t>(std::ranges::count(text.substr(counted, at - counted), '\n'));
    counted = at;
    std::string_view error = text.substr(at + kCode.size(), kLongest);
    error = error.substr(0, error.find(kCode));
    const std::optional<std::string_view> tag = FieldOf(error, "tag");
    if (!tag) continue;
    std::optional<uint64_t> peer = NumberOf(error, "remote rank");
    if (const size_t words = error.find("Waiting peer rank: "); words != kNowhere) {
      const std::string_view rest = error.substr(error.find(':', words) + 2);
      peer = Decimal(rest.substr(0, rest.find(';')));
    }
    job.reports.push_back(
        {Report::Kind::kConsoleTimeout, kEveryRank,
         fmt::format("a wait for {} timed out in the call with the tag {}",
                     peer ? fmt::format("rank {} of its communicator", *peer) : "an unknown rank",
                     Quoted(*tag)),
         file, line});
  }
}

}  // namespace hcclsim::job_logs
