// The words that ring an RDMA doorbell, and the address that they are written to.
#pragma once

#include "tasks/encoding/layout.h"

namespace hcclsim {
namespace encoding {

// kIndex and kInfo are the dbIndex and dbInfo of the A2 and A3; kValue is the word of the 950's
// NIC.
enum class DoorbellKind : uint8_t { kIndex, kInfo, kValue };

// A layout reads the members that it has a field for.
struct DoorbellWord {
  DoorbellKind kind = DoorbellKind::kInfo;
  uint32_t qpn = 0;
  uint32_t producer_index = 0;  // kValue holds only its bits 8 to 15
  uint32_t command = 0;
  uint32_t service_level = 0;
  uint32_t mtu_shift = 0;
  uint32_t function_id = 0;
  uint32_t log2_depth = 0;
  uint32_t die_id = 0;
  uint32_t qpn_enable = 0;

  friend bool operator==(const DoorbellWord&, const DoorbellWord&) = default;
};

absl::StatusOr<uint64_t> Encode(const DoorbellWord& word);
absl::StatusOr<DoorbellWord> DecodeDoorbell(DoorbellKind kind, uint64_t word);
std::span<const Layout* const> DoorbellLayouts();  // in the order of DoorbellKind

// Which doorbell of an A2 or A3 server. Of `db_index`, only the die counts.
struct DoorbellPlace {
  uint32_t chip_id = 0;
  uint32_t db_index = 0;

  friend bool operator==(const DoorbellPlace&, const DoorbellPlace&) = default;
};

absl::StatusOr<uint64_t> DoorbellAddress(Chip chip, DoorbellPlace place);
absl::StatusOr<DoorbellPlace> DecodeDoorbellAddress(Chip chip, uint64_t address);

}  // namespace encoding

template <>
struct EnumNames<encoding::DoorbellKind> {
  static constexpr std::string_view kEnum = "DoorbellKind";
  static constexpr std::array<std::string_view, 3> kMembers = {"db_index", "db_info", "db_value"};
};

}  // namespace hcclsim
