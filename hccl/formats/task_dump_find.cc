// Finds the lines of the dumps in a log.
#include <charconv>

#include "hccl/formats/task_dump.h"
#include "hccl/text/file.h"

namespace hcclsim {
namespace {

struct Match {
  size_t column = 0;
  std::array<uint32_t, 3> numbers = {};
  std::string_view rest;
};

// Finds `pattern` in `line`; each '#' in it stands for a number.
std::optional<Match> Find(std::string_view line, std::string_view pattern) {
  Match match{.column = line.find(pattern.substr(0, pattern.find('#')))};
  if (match.column == std::string_view::npos) return std::nullopt;
  line.remove_prefix(match.column);
  size_t numbers = 0;
  for (const char letter : pattern) {
    if (letter != '#') {
      if (!line.starts_with(letter)) return std::nullopt;
      line.remove_prefix(1);
      continue;
    }
    const auto [end, error] = std::from_chars(line.begin(), line.end(), match.numbers[numbers++]);
    if (error != std::errc()) return std::nullopt;
    line = {end, line.end()};
  }
  match.rest = line;
  return match;
}

std::optional<Match> FindEither(std::string_view line, std::string_view of_910,
                                std::string_view of_950) {
  const std::optional<Match> match = Find(line, of_910);
  return match ? match : Find(line, of_950);
}

class Finder {
 public:
  void Read(std::string_view line, uint32_t number) {
    line_ = number;
    if (const std::optional<Match> run = Find(line, "[ RUN      ] ")) {
      EndDump();
      test_ =
          run->rest.starts_with("\x1b[m") ? run->rest.substr(3) : run->rest;  // GoogleTest's colour
    } else if (const auto rank = FindEither(line, "rank id is #", "rankId is : #");
               rank && rank->rest.empty()) {
      StartRank(*rank);
    } else if (FindEither(line, "[       OK ] ", "[  FAILED  ] ")) {
      EndDump();
    } else if (open_) {
      ReadInsideDump(line);
    }
  }

  std::vector<TaskDump> Finish() && {
    if (open_ && streams_ == 0) {
      Damage("the log ends before this rank's first stream; it is cut off");
    }
    EndDump();
    return std::move(dumps_);
  }

 private:
  void Damage(std::string_view reason) {
    dumps_.back().damage.Update(Invalid("line {}: {}", line_, reason));
  }

  void StartRank(const Match& header) {
    const Rank rank = header.numbers[0];
    if (rank == 0) EndDump();
    EndStream();
    if (!std::exchange(open_, true)) dumps_.push_back({.test = test_, .first_line = line_});
    TaskDump& dump = dumps_.back();
    if (rank != dump.ranks) {
      Damage(fmt::format("rank {} stands where rank {} is due; part of the dump is missing", rank,
                         dump.ranks));
    }
    if (++dump.ranks > kMaxRanks) {
      Damage(fmt::format("a dump may have at most {} ranks", kMaxRanks));
    }
    column_ = header.column;
    streams_ = 0;
  }

  // A CI system may put a stamp of one width before every line. An error message that quotes a task
  // has it further along.
  void ReadInsideDump(std::string_view line) {
    TaskDump& dump = dumps_.back();
    const auto in_column = [&](const std::optional<Match>& match) {
      return match && (match->column == column_ || match->column == 0);
    };
    if (const auto stream = FindEither(line, "stream/queue id is #", "threadIdx : #, taskNum : #");
        in_column(stream)) {
      EndStream();
      if (stream->numbers[0] != streams_) {
        Damage(fmt::format("stream {} stands where stream {} is due; part of the dump is missing",
                           stream->numbers[0], streams_));
      }
      dump.streams.push_back({dump.ranks - 1, streams_++});
      if (line.find("taskNum") != std::string_view::npos) promised_ = stream->numbers[1];
      return;
    }
    const std::string_view text = line.substr(std::min(column_, line.size()));
    const std::optional<Match> task =
        FindEither(line, "[rankId:#, queueId:#, index:#] ", "rankIdx:#, threadIdx:#, ");
    if (!in_column(task)) {
      if (text.starts_with("[rank") || text.starts_with("rankIdx:")) Damage("this task is cut off");
      return;
    }
    if (streams_ == 0 || task->numbers[0] != dump.ranks - 1 || task->numbers[1] != streams_ - 1) {
      return Damage(
          "this task is not under the heading of its rank and stream; part of the dump is missing");
    }
    std::vector<TaskDump::TaskLine>& tasks = dump.streams.back().tasks;
    if (!promised_ && task->numbers[2] != tasks.size()) {
      Damage(fmt::format("task {} stands where task {} is due; part of the dump is missing",
                         task->numbers[2], tasks.size()));
    }
    tasks.push_back({line_, task->rest});
    ++dump.tasks;
  }

  void EndStream() {
    const std::optional<uint32_t> promised = std::exchange(promised_, std::nullopt);
    if (!promised) return;
    const TaskDump::StreamLines& stream = dumps_.back().streams.back();
    if (stream.tasks.size() == *promised) return;
    Damage(fmt::format("thread {} of rank {} ends after {} of its {} tasks; the dump is cut off",
                       stream.number, stream.rank, stream.tasks.size(), *promised));
  }

  void EndDump() {
    EndStream();
    open_ = false;
  }

  std::vector<TaskDump> dumps_;
  std::string test_;
  bool open_ = false;
  uint32_t line_ = 0;
  size_t column_ = 0;
  uint32_t streams_ = 0;              // of the current rank
  std::optional<uint32_t> promised_;  // tasks in the current stream
};

}  // namespace

std::vector<TaskDump> FindTaskDumps(std::string_view log) {
  Finder finder;
  for (Lines lines(log); lines.Next();) finder.Read(lines.text(), lines.number());
  return std::move(finder).Finish();
}

}  // namespace hcclsim
