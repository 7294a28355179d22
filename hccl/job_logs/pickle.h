// Reads a Python pickle as data. It knows only the opcodes that build lists, tuples, dicts, strings
// and numbers, so it cannot import a name or call anything.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/status.h"

namespace hcclsim::job_logs {

class Pickle {
 public:
  // A view of one value, or of a missing key. Its functions are named as those of Json.
  class Value {
   public:
    bool present() const;  // false for a missing key, and for None
    Value operator[](std::string_view key) const;
    std::string Text() const;  // of a string, a whole number or a bool; else empty
    absl::StatusOr<std::vector<Value>> Items() const;
    absl::StatusOr<std::vector<std::pair<std::string_view, Value>>> Members() const;

   private:
    friend class Pickle;
    Value(const Pickle& pickle, uint32_t node) : pickle_(&pickle), node_(node) {}

    const Pickle* pickle_;
    uint32_t node_;
  };

  // `bytes` must outlive the pickle. Any other opcode is refused as PermissionDenied.
  static absl::StatusOr<Pickle> Parse(std::string_view bytes);

  Value root() const { return {*this, root_}; }

 private:
  class Machine;
  enum class Type : uint8_t { kNone, kBool, kInteger, kFloat, kString, kList, kDict };
  struct Node {
    Type type = Type::kNone;
    int64_t integer = 0;
    std::string_view text;
    std::vector<uint32_t> items;  // of a dict: key, value, key, value
  };

  std::vector<Node> nodes_ = {Node()};  // the first is None
  uint32_t root_ = 0;
};

}  // namespace hcclsim::job_logs
