// Records of many ranks, kept in one temporary file and read back rank by rank.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim::profile {

template <typename Record>
class Spill {
  static_assert(std::is_trivially_copyable_v<Record>);

 public:
  explicit Spill(Rank ranks) : ranks_(ranks) {}

  void Add(Rank rank, const Record& record) {
    Kept& kept = ranks_[rank];
    kept.latest.push_back(record);
    if (kept.latest.size() < kChunk) return;
    if (file_ == nullptr && error_ == 0) file_.reset(std::tmpfile());
    if (error_ == 0 && (file_ == nullptr || std::fwrite(kept.latest.data(), sizeof(Record), kChunk,
                                                        file_.get()) != kChunk)) {
      error_ = errno;
    }
    kept.chunks.push_back(chunks_++);
    kept.latest.clear();
  }

  // In the order added. Nothing may be added afterwards.
  absl::StatusOr<std::vector<Record>> Load(Rank rank) {
    const Kept& kept = ranks_[rank];
    std::vector<Record> records;
    records.reserve(kept.chunks.size() * kChunk + kept.latest.size());
    for (const uint32_t chunk : kept.chunks) {
      if (error_ != 0) break;
      records.resize(records.size() + kChunk);
      if (fseeko(file_.get(), static_cast<off_t>(chunk * kChunk * sizeof(Record)), SEEK_SET) != 0 ||
          std::fread(&records[records.size() - kChunk], sizeof(Record), kChunk, file_.get()) !=
              kChunk) {
        error_ = errno != 0 ? errno : EIO;
      }
    }
    if (error_ != 0) {
      return Invalid("cannot keep the profile's records in a temporary file: {}",
                     std::strerror(error_));
    }
    records.insert(records.end(), kept.latest.begin(), kept.latest.end());
    return records;
  }

 private:
  static constexpr size_t kChunk = 256;

  struct Kept {
    std::vector<uint32_t> chunks;
    std::vector<Record> latest;
  };
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::vector<Kept> ranks_;
  std::unique_ptr<std::FILE, Close> file_;
  uint32_t chunks_ = 0;
  int error_ = 0;
};

}  // namespace hcclsim::profile
