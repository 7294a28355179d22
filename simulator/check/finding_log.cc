#include "simulator/check/finding_log.h"

#include "simulator/check/wording.h"

namespace hcclsim::check {

using enum FindingKind;

namespace {

// A line for each label, after a line break.
std::string Notes(const History& history, std::span<const Mention> mentions) {
  std::string lines;
  absl::flat_hash_set<std::string> said;
  for (const Mention& mention : mentions) {
    for (const Mention& part : {Mention{mention.task}, mention}) {
      const FedTask fed = history.Find(part);
      for (const std::string& note :
           LabelNotes(history.resources(), fed.stream, *fed.segment, fed.task)) {
        if (said.insert(note).second) lines += "\n" + note;
      }
    }
  }
  return lines;
}

}  // namespace

void FindingLog::Add(FindingKind kind, std::string likeness, Rank rank,
                     absl::FunctionRef<Fault()> describe) {
  const auto [index, added] = entry_of_.try_emplace({kind, std::move(likeness)}, entries_.size());
  if (added) entries_.push_back({kind, describe()});
  ++entries_[index->second].count;
  entries_[index->second].ranks.insert(rank);
  // An overlap that is only a warning leaves the values sure.
  if (kind != kOverlap || entries_[index->second].fault.severity == Severity::kError) {
    ++counts_[static_cast<size_t>(kind)];
  }
}

void FindingLog::SetOutvotedRanks(const std::string& likeness, std::vector<Rank> ranks) {
  std::ranges::sort(ranks);
  entries_[entry_of_.at({kMismatch, likeness})].outvoted = std::move(ranks);
}

void FindingLog::ForEachTask(TaskVisitor visit) {
  for (Entry& entry : entries_) {
    for (Mention& mention : entry.fault.tasks) visit(mention.task);
  }
}

bool FindingLog::IsSymptom(FindingKind kind) const {
  if (kind == kUnconsumedSignal) return Has(kDeadlock);
  // Once a signal can be lost, which record a wait takes is not fixed, so neither is any ordering.
  if (kind == kRace) return Has(kLostSignal);
  const bool values_unsure = Has(kMismatch) || Has(kOutOfBounds) || Has(kOverlap) ||
                             Has(kDeadlock) || Has(kLostSignal) || Has(kRace);
  return kind >= kWrongResult && values_unsure;
}

std::vector<Finding> FindingLog::Finish() {
  std::erase_if(entries_, [&](const Entry& entry) { return IsSymptom(entry.kind); });
  // A lost signal is the cause of the hang that follows it.
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(entry.fault.severity, entry.kind == kLostSignal ? kDeadlock : entry.kind,
                      entry.kind != kLostSignal);
  });
  std::vector<Finding> findings;
  for (const Entry& entry : entries_) {
    Finding& finding = findings.emplace_back(Finding{entry.kind,
                                                     entry.fault.severity,
                                                     Printable(entry.fault.message),
                                                     {},
                                                     entry.count,
                                                     entry.outvoted});
    for (const Mention& mention : entry.fault.tasks) {
      finding.tasks.push_back(history_.PlaceOf(mention));
    }
    if (entry.count > 1) {
      std::vector<Rank> ranks(entry.ranks.begin(), entry.ranks.end());
      std::ranges::sort(ranks);
      finding.message += fmt::format(" ({} like this, on {})", entry.count, RanksText(ranks));
    }
    if (!history_.resources().labels.empty()) finding.message += Notes(history_, entry.fault.tasks);
  }
  return findings;
}

std::span<const Mention> FindingLog::FirstTasks() const {
  return entries_.empty() ? std::span<const Mention>() : entries_[0].fault.tasks;
}

}  // namespace hcclsim::check
