#include "tasks/encoding/doorbell.h"

#include "tasks/encoding/codec.h"

namespace hcclsim::encoding {
namespace {

using enum DoorbellKind;

constexpr auto kQpn = HCCLSIM_INPUT("qpn", DoorbellWord, qpn);
constexpr Field kDie = Number("dieId", {2, 0, 8}, HCCLSIM_INPUT("dieId", DoorbellWord, die_id));

constexpr auto kIndexFields = Table(std::array{
    Number("vfId", {0, 0, 12}, HCCLSIM_INPUT("vfId", DoorbellWord, function_id)),
    Number("sqDepthLog2", {1, 4, 4}, HCCLSIM_INPUT("sqDepthLog2", DoorbellWord, log2_depth)),
    kDie,
    Number("qpnEn", {3, 7, 1}, HCCLSIM_INPUT("qpnEn", DoorbellWord, qpn_enable)),
});
constexpr auto kInfoFields = Table(std::array{
    Number("qpn", {0, 0, 24}, kQpn),
    Number("command", {3, 0, 4}, HCCLSIM_INPUT("command", DoorbellWord, command)),
    Slice("pi", {4, 0, 16}, HCCLSIM_INPUT("pi", DoorbellWord, producer_index), 0),
    Number("sl", {6, 0, 3}, HCCLSIM_INPUT("sl", DoorbellWord, service_level)),
});
constexpr auto kValueFields = Table(std::array{
    Number("qpn", {0, 0, 20}, kQpn),
    Fixed("contextSize", {2, 4, 2}, 1),
    Number("cos", {3, 0, 3}, HCCLSIM_INPUT("cos", DoorbellWord, service_level)),
    Key("type", {3, 3, 5}, 21),
    Slice("pi", {4, 0, 8}, HCCLSIM_INPUT("sqHead", DoorbellWord, producer_index), 8),
    Number("mtuShift", {6, 2, 3}, HCCLSIM_INPUT("mtuShift", DoorbellWord, mtu_shift)),
    Fixed("sgidIndex", {6, 5, 7}, 1),
});

constexpr Layout kIndexLayout = {"rdma_db_index", NameOf(kIndex), 4, kIndexFields};
constexpr Layout kInfoLayout = {"rdma_db_info", NameOf(kInfo), 8, kInfoFields};
constexpr Layout kValueLayout = {"rdma_db_value", NameOf(kValue), 8, kValueFields};
using IndexForm = Form<kIndex, kIndexLayout>;
using InfoForm = Form<kInfo, kInfoLayout>;
using ValueForm = Form<kValue, kValueLayout>;
using Words = Family<DoorbellWord, IndexForm, InfoForm, ValueForm>;

constexpr uint64_t kDieStride = uint64_t{1} << 40;
constexpr uint32_t kMostChipId = (1 << 20) - 1;

struct AddressMap {
  uint64_t first = 0;
  uint64_t chip_stride = 0;
};

absl::StatusOr<AddressMap> AddressMapOf(Chip chip) {
  if (chip == Chip::kA2) return AddressMap{0x20'0000'0230, 0x800'0000'0000};
  if (chip == Chip::kA3) return AddressMap{0x2020'0000'0230, 0x200'0000'0000};
  return Invalid("no RDMA doorbell address is known for the chip {}; use a2 or a3", NameOf(chip));
}

}  // namespace

absl::StatusOr<uint64_t> Encode(const DoorbellWord& word) {
  std::array<uint8_t, 8> bytes = {};
  HCCLSIM_RETURN_IF_ERROR(Words::Encode(word, bytes.data()));
  return std::bit_cast<uint64_t>(bytes);
}

absl::StatusOr<DoorbellWord> DecodeDoorbell(DoorbellKind kind, uint64_t word) {
  if (kind == kIndex && word > UINT32_MAX) {
    return Invalid("dbIndex is {}; use 0 to {}", word, UINT32_MAX);
  }
  const auto bytes = std::bit_cast<std::array<uint8_t, 8>>(word);
  DoorbellWord decoded;
  // A word does not say which of the three it is.
  const auto decode = kind == kIndex  ? &Family<DoorbellWord, IndexForm>::Decode
                      : kind == kInfo ? &Family<DoorbellWord, InfoForm>::Decode
                                      : &Family<DoorbellWord, ValueForm>::Decode;
  HCCLSIM_RETURN_IF_ERROR(decode(bytes, decoded));
  return decoded;
}

std::span<const Layout* const> DoorbellLayouts() { return Words::kLayouts; }

absl::StatusOr<uint64_t> DoorbellAddress(Chip chip, DoorbellPlace place) {
  HCCLSIM_ASSIGN_OR_RETURN(const AddressMap map, AddressMapOf(chip));
  if (place.chip_id > kMostChipId) {
    return Invalid("chipId is {}; use 0 to {}", place.chip_id, kMostChipId);
  }
  return map.first + place.chip_id * map.chip_stride +
         (place.db_index >> kDie.first_bit & kDie.mask()) * kDieStride;
}

absl::StatusOr<DoorbellPlace> DecodeDoorbellAddress(Chip chip, uint64_t address) {
  HCCLSIM_ASSIGN_OR_RETURN(const AddressMap map, AddressMapOf(chip));
  const uint64_t offset = address - map.first;
  if (address < map.first || offset % kDieStride != 0 || offset / map.chip_stride > kMostChipId) {
    return Invalid("dbAddr is {:#x}; on {} it is {:#x} + chipId * {:#x} + dieId * {:#x}", address,
                   NameOf(chip), map.first, map.chip_stride, kDieStride);
  }
  return DoorbellPlace{
      static_cast<uint32_t>(offset / map.chip_stride),
      static_cast<uint32_t>(offset % map.chip_stride / kDieStride << kDie.first_bit)};
}

}  // namespace hcclsim::encoding
