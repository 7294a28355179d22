// The binary formats by name, and their bytes as JSON.
#pragma once

#include "tasks/encoding/dump.h"

namespace hcclsim {
namespace vectors {

enum class Format : uint8_t {
  kStarsSqe,
  kDavidSqe,
  kUbWqe,
  kUbWqeSequence,
  kDbIndex,
  kDbInfo,
  kDbValue,
  kDbAddress
};

// One chip's format.
struct Dialect {
  Format format = Format::kStarsSqe;
  Chip chip = Chip::kA2;
  std::string chip_name;  // as a vector spells it
};

// `chip` may also be "A2/A3". An empty `format` is the chip's SQE.
absl::StatusOr<Dialect> ParseDialect(std::string_view chip, std::string_view format);

// None for an address, which is a sum and not a set of fields.
encoding::Layouts LayoutsOf(const Dialect& dialect);

// The members of the vector, "chip" to "hex", for one entry or one sliced transfer.
absl::StatusOr<std::string> VectorOf(const Dialect& dialect, encoding::ByteSpan bytes);
// A vector for each of the entries that follow one another in `bytes`.
absl::StatusOr<std::vector<std::string>> VectorsOf(const Dialect& dialect,
                                                   encoding::ByteSpan bytes);

}  // namespace vectors

template <>
struct EnumNames<vectors::Format> {
  static constexpr std::string_view kEnum = "Format";
  static constexpr std::array<std::string_view, 8> kMembers = {
      "stars_sqe",     "david_sqe",    "ub_wqe",        "ub_wqe_sequence",
      "rdma_db_index", "rdma_db_info", "rdma_db_value", "rdma_db_address"};
};

}  // namespace hcclsim
