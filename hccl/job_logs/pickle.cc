#include "hccl/job_logs/pickle.h"

#include <absl/container/flat_hash_map.h>

namespace hcclsim::job_logs {
namespace {

// With the names of Python's pickletools.
enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kMemoize = 0x94,
  kFrame = 0x95,
};

}  // namespace

class Pickle::Machine {
 public:
  Machine(std::string_view bytes, Pickle& pickle) : rest_(bytes), nodes_(pickle.nodes_) {}

  // Gives the root.
  absl::StatusOr<uint32_t> Run() {
    const size_t size = rest_.size();
    for (;;) {
      const size_t at = size - rest_.size();
      const auto opcode = static_cast<uint8_t>(Unsigned(1));
      if (opcode == kStop && stack_.size() == 1) return stack_.back();
      const bool is_data = Execute(opcode);
      if (cut_off_) return Invalid("the pickle is cut off at byte {}", size);
      if (!is_data) {
        return absl::PermissionDeniedError(fmt::format(
            "byte {}: the pickle opcode 0x{:02x} is not plain data, and only data is read", at,
            opcode));
      }
      if (damaged_) return Invalid("byte {}: the pickle is damaged", at);
    }
  }

 private:
  std::string_view Take(uint64_t bytes) {
    cut_off_ |= bytes > rest_.size();
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t Unsigned(uint64_t bytes) {
    uint64_t number = 0;
    const std::string_view taken = Take(bytes);
    for (size_t index = std::min(taken.size(), sizeof number); index-- > 0;) {
      number = number << 8 | static_cast<uint8_t>(taken[index]);
    }
    return number;
  }

  int64_t Signed(uint64_t bytes) {
    const uint64_t unused_bits = bytes == 0 || bytes >= 8 ? 0 : 64 - 8 * bytes;
    return static_cast<int64_t>(Unsigned(bytes) << unused_bits) >> unused_bits;
  }

  void Push(Node node) {
    stack_.push_back(static_cast<uint32_t>(nodes_.size()));
    nodes_.push_back(std::move(node));
  }

  std::vector<uint32_t> Pop(size_t count) {
    damaged_ |= count > stack_.size();
    if (damaged_) return {};
    std::vector<uint32_t> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<uint32_t> PopToMark() {
    damaged_ |= marks_.empty();
    if (damaged_) return {};
    const size_t mark = marks_.back();
    marks_.pop_back();
    return Pop(stack_.size() - mark);
  }

  void Extend(Type type, const std::vector<uint32_t>& items) {
    damaged_ |= stack_.empty() || nodes_[stack_.back()].type != type ||
                (type == Type::kDict && items.size() % 2 != 0);
    if (damaged_) return;
    std::vector<uint32_t>& own = nodes_[stack_.back()].items;
    own.insert(own.end(), items.begin(), items.end());
  }

  void Remember(uint64_t key) {
    damaged_ |= stack_.empty();
    if (!damaged_) memo_[key] = stack_.back();
  }

  void Recall(uint64_t key) {
    const auto found = memo_.find(key);
    damaged_ |= found == memo_.end();
    if (!damaged_) stack_.push_back(found->second);
  }

  // False for an opcode that is not plain data.
  bool Execute(uint8_t opcode) {
    switch (opcode) {
      case kProto:
      case kFrame:
        Take(opcode == kProto ? 1 : 8);
        break;
      case kStop:
        damaged_ = true;
        break;
      case kMark:
        marks_.push_back(stack_.size());
        break;
      case kNone:
        stack_.push_back(0);
        break;
      case kNewTrue:
      case kNewFalse:
        Push({Type::kBool, opcode == kNewTrue ? 1 : 0});
        break;
      case kBinInt1:
      case kBinInt2:
        Push({Type::kInteger, static_cast<int64_t>(Unsigned(opcode == kBinInt1 ? 1 : 2))});
        break;
      case kBinInt:
      case kLong1:
        Push({Type::kInteger, Signed(opcode == kBinInt ? 4 : Unsigned(1))});
        break;
      case kBinFloat:
        Push({Type::kFloat, 0, Take(8)});
        break;
      case kBinUnicode:
      case kShortBinUnicode:
        Push({Type::kString, 0, Take(Unsigned(opcode == kBinUnicode ? 4 : 1))});
        break;
      case kEmptyList:
      case kEmptyTuple:
      case kEmptyDict:
        Push({opcode == kEmptyDict ? Type::kDict : Type::kList});
        break;
      case kTuple:
      case kTuple1:
      case kTuple2:
      case kTuple3:
        Push({.type = Type::kList,
              .items = opcode == kTuple ? PopToMark() : Pop(size_t{opcode} - kTuple1 + 1)});
        break;
      case kAppend:
      case kAppends:
        Extend(Type::kList, opcode == kAppend ? Pop(1) : PopToMark());
        break;
      case kSetItem:
      case kSetItems:
        Extend(Type::kDict, opcode == kSetItem ? Pop(2) : PopToMark());
        break;
      case kBinPut:
      case kLongBinPut:
        Remember(Unsigned(opcode == kBinPut ? 1 : 4));
        break;
      case kMemoize:
        Remember(memo_.size());
        break;
      case kBinGet:
      case kLongBinGet:
        Recall(Unsigned(opcode == kBinGet ? 1 : 4));
        break;
      default:
        return false;
    }
    return true;
  }

  std::string_view rest_;
  std::vector<Node>& nodes_;
  std::vector<uint32_t> stack_;
  std::vector<size_t> marks_;
  absl::flat_hash_map<uint64_t, uint32_t> memo_;
  bool cut_off_ = false;
  bool damaged_ = false;
};

absl::StatusOr<Pickle> Pickle::Parse(std::string_view bytes) {
  Pickle pickle;
  HCCLSIM_ASSIGN_OR_RETURN(pickle.root_, Machine(bytes, pickle).Run());
  return pickle;
}

bool Pickle::Value::present() const { return node_ != 0; }

Pickle::Value Pickle::Value::operator[](std::string_view key) const {
  const Node& node = pickle_->nodes_[node_];
  for (size_t index = 0; node.type == Type::kDict && index < node.items.size(); index += 2) {
    if (pickle_->nodes_[node.items[index]].text == key) return {*pickle_, node.items[index + 1]};
  }
  return {*pickle_, 0};
}

std::string Pickle::Value::Text() const {
  const Node& node = pickle_->nodes_[node_];
  if (node.type == Type::kBool) return node.integer != 0 ? "true" : "false";
  if (node.type == Type::kInteger) return std::to_string(node.integer);
  return std::string(node.type == Type::kString ? node.text : "");
}

absl::StatusOr<std::vector<Pickle::Value>> Pickle::Value::Items() const {
  const Node& node = pickle_->nodes_[node_];
  if (node.type != Type::kList) return Invalid("it is not a list");
  std::vector<Value> items;
  items.reserve(node.items.size());
  for (const uint32_t item : node.items) items.push_back({*pickle_, item});
  return items;
}

absl::StatusOr<std::vector<std::pair<std::string_view, Pickle::Value>>> Pickle::Value::Members()
    const {
  const Node& node = pickle_->nodes_[node_];
  if (node.type != Type::kDict) return Invalid("it is not a dict");
  std::vector<std::pair<std::string_view, Value>> members;
  for (size_t index = 0; index < node.items.size(); index += 2) {
    members.emplace_back(pickle_->nodes_[node.items[index]].text,
                         Value(*pickle_, node.items[index + 1]));
  }
  return members;
}

}  // namespace hcclsim::job_logs
