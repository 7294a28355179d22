// The profiler's names and numbers, as text.
#pragma once

#include <charconv>
#include <string>
#include <utility>

#include "hccl/workload/rank_call.h"
#include "simulator/profile/tracker.h"

namespace hcclsim::profile {

// The id that CANN's profiler gives a string. Bytes count as unsigned, as on Arm hosts.
uint64_t HashId(std::string_view text);

std::string OpTypeName(OpType op);    // "hcom_allReduce_"
std::string HcclCallName(OpType op);  // "HcclAllReduce"
std::string OpName(const Resources& resources,
                   const CallRecord& call);             // "hcom_allReduce__586_0_1"
std::string AlgorithmName(std::string_view algorithm);  // "MESH-RING"

std::string_view TaskName(const TaskRecord& task);      // on a Plane row: "Notify_Wait"
std::string_view HardwareType(const TaskRecord& task);  // on a Stream row: "Notify Wait"
std::string_view TransportName(const TaskRecord& task);
std::string_view LinkName(const TaskRecord& task);

std::string Micros(Nanoseconds time);               // "181.140"
std::string Short(double value, int decimals = 3);  // "181.14", "100"

// A CSV cell that stays text: quoted where needed, and after an apostrophe if it could be a
// formula.
std::string TextCell(std::string_view text);

// Builds the lines of a trace several times faster than a format string does.
class Line {
 public:
  struct Time {
    Nanoseconds time = 0;
  };

  Line& operator<<(std::string_view text) {
    if (used_ + text.size() + kSlack > text_.size()) {
      text_.resize(2 * (used_ + text.size() + kSlack));
    }
    used_ += text.copy(text_.data() + used_, text.size());
    return *this;
  }
  // A number must follow text.
  Line& operator<<(uint64_t number) {
    used_ = static_cast<size_t>(std::to_chars(&text_[used_], &text_[used_ + 20], number).ptr -
                                text_.data());
    return *this;
  }
  Line& operator<<(Time micros) {
    const auto time = static_cast<uint64_t>(micros.time);
    *this << time / 1000;
    text_[used_++] = '.';
    for (const uint64_t digit : {time / 100 % 10, time / 10 % 10, time % 10}) {
      text_[used_++] = static_cast<char>('0' + digit);
    }
    return *this;
  }

  // The text so far, which the next output overwrites.
  std::string_view Take() { return {text_.data(), std::exchange(used_, 0)}; }

 private:
  static constexpr size_t kSlack = 32;

  std::string text_ = std::string(kSlack, ' ');
  size_t used_ = 0;
};

}  // namespace hcclsim::profile
