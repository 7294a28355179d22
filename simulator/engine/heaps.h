// Binary min-heaps.
#pragma once

#include <cstdint>
#include <vector>

namespace hcclsim::internal {

// Of plain numbers. Popping has no branch on their values, which a processor could not predict.
class NumberHeap {
 public:
  bool empty() const { return numbers_.empty(); }
  uint64_t top() const { return numbers_.front(); }

  void Push(uint64_t number) {
    numbers_.push_back(number);
    Raise(numbers_.size() - 1, number);
  }

  uint64_t Pop() {
    const uint64_t least = numbers_.front();
    const uint64_t last = numbers_.back();
    const size_t size = numbers_.size() - 1;
    size_t hole = 0;
    for (size_t child = 1; child < size; hole = child, child = 2 * child + 1) {
      child += static_cast<size_t>(numbers_[child + 1] < numbers_[child]);
      numbers_[hole] = numbers_[child];
    }
    Raise(hole, last);
    numbers_.pop_back();
    return least;
  }

 private:
  void Raise(size_t hole, uint64_t number) {
    for (; hole > 0 && number < numbers_[(hole - 1) / 2]; hole = (hole - 1) / 2) {
      numbers_[hole] = numbers_[(hole - 1) / 2];
    }
    numbers_[hole] = number;
  }

  std::vector<uint64_t> numbers_;
};

// Of entries that can be changed or removed where they stand. Each change calls `moved(id,
// position)` for every entry that it moves.
template <typename Key>
class IndexedHeap {
 public:
  struct Entry {
    Key key;
    uint32_t id;
  };

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  const Entry& top() const { return entries_.front(); }
  const Entry& at(uint32_t position) const { return entries_[position]; }

  template <typename Moved>
  void Push(Entry entry, Moved moved) {
    entries_.push_back(entry);
    Replace(static_cast<uint32_t>(entries_.size() - 1), entry, moved);
  }

  template <typename Moved>
  void Remove(uint32_t position, Moved moved) {
    const Entry last = entries_.back();
    entries_.pop_back();
    if (position < entries_.size()) Replace(position, last, moved);
  }

  template <typename Moved>
  void Replace(uint32_t position, Entry entry, Moved moved) {
    const auto pull = [&](uint32_t from) {
      entries_[position] = entries_[from];
      moved(entries_[position].id, position);
      position = from;
    };
    while (position > 0 && entry.key < entries_[(position - 1) / 2].key) pull((position - 1) / 2);
    for (uint32_t child = 0; (child = 2 * position + 1) < entries_.size();) {
      if (child + 1 < entries_.size() && entries_[child + 1].key < entries_[child].key) ++child;
      if (entry.key <= entries_[child].key) break;
      pull(child);
    }
    entries_[position] = entry;
    moved(entry.id, position);
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace hcclsim::internal
