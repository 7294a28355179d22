// A binary min-heap whose entries can be changed or removed where they stand.
#pragma once

#include <cstdint>
#include <vector>

namespace hcclsim::internal {

// Each change calls `moved(id, position)` for every entry that it moves.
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
