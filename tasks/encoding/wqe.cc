#include "tasks/encoding/wqe.h"

#include "tasks/encoding/codec.h"

namespace hcclsim::encoding {
namespace {

using std::array;
using enum WqeKind;

constexpr auto kSize = HCCLSIM_INPUT("size", Wqe, size);

// The second half of a 128-bit input.
constexpr Input High(Input input) {
  return {input.name, static_cast<uint16_t>(input.offset + 8), 8};
}
constexpr Input Low(Input input) { return {input.name, input.offset, 8}; }
constexpr auto kEid = HCCLSIM_INPUT("remoteEid", Wqe, remote_eid);
constexpr auto kData = HCCLSIM_INPUT("data", Wqe, data);

constexpr Codes kTypes = MakeCodes<DataType>({{DataType::kInt8, 0},
                                              {DataType::kInt16, 1},
                                              {DataType::kInt32, 2},
                                              {DataType::kUint8, 3},
                                              {DataType::kUint16, 4},
                                              {DataType::kUint32, 5},
                                              {DataType::kFp16, 6},
                                              {DataType::kFp32, 7},
                                              {DataType::kBfp16, 8},
                                              {DataType::kBf16Sat, 9}});
constexpr Codes kOps =
    MakeCodes<ReduceOp>({{ReduceOp::kSum, 10}, {ReduceOp::kMax, 8}, {ReduceOp::kMin, 9}});

constexpr auto Common(uint64_t opcode, bool is_inline = false) {
  return array{
      Fixed("sqeBbIdx", {0, 0, 16}, 0),
      Bounded("placeOrder", {2, 0, 2}, HCCLSIM_INPUT("placeOrder", Wqe, place_order), 0, 2),
      Number("compOrder", {2, 2, 1}, HCCLSIM_INPUT("compOrder", Wqe, comp_order)),
      Number("fence", {2, 3, 1}, HCCLSIM_INPUT("fence", Wqe, fence)),
      Fixed("se", {2, 4, 1}, 1),
      Number("cqe", {2, 5, 1}, HCCLSIM_INPUT("cqeEn", Wqe, cqe)),
      Fixed("inlineEn", {2, 6, 1}, is_inline ? 1 : 0),
      Fixed("tokenEn", {3, 4, 1}, 1),
      Fixed("rmtJettyType", {3, 5, 2}, 1),
      Number("owner", {3, 7, 1}, HCCLSIM_INPUT("owner", Wqe, owner)),
      Fixed("targetHint", {4, 0, 8}, 0),
      Key("opcode", {5, 0, 8}, opcode),
      is_inline ? Bounded("inlineMsgLen", {6, 6, 10}, HCCLSIM_INPUT("dataLen", Wqe, size), 1,
                          kMostInlineBytes)
                : Fixed("inlineMsgLen", {6, 6, 10}, 0),
      Number("tpn", {8, 0, 24}, HCCLSIM_INPUT("tpn", Wqe, tpn)),
      Fixed("sgeNum", {11, 0, 8}, 1),
      Number("rmtObjId", {12, 0, 20}, HCCLSIM_INPUT("remoteTokenId", Wqe, remote_token_id)),
      Number("rmtEidLow", {16, 0, 64}, Low(kEid)),
      Number("rmtEidHigh", {24, 0, 64}, High(kEid)),
      Number("rmtTokenValue", {32, 0, 32},
             HCCLSIM_INPUT("remoteTokenValue", Wqe, remote_token_value)),
      Number("rmtAddr", {40, 0, 64}, HCCLSIM_INPUT("remoteAddr", Wqe, remote_address)),
  };
}

constexpr array kPlain = {Fixed("udfFlag", {2, 7, 1}, 0)};
constexpr array kReduces = {
    Fixed("udfFlag", {2, 7, 1}, 1),
    Fixed("udfType", {36, 0, 8}, 0),
    Coded("reduceType", {37, 0, 4}, HCCLSIM_INPUT("dataType", Wqe, data_type), kTypes),
    Coded("reduceOp", {37, 4, 4}, HCCLSIM_INPUT("reduceOp", Wqe, reduce_op), kOps),
};
constexpr array kNotifies = {
    Number("notifyTokenId", {48, 0, 20}, HCCLSIM_INPUT("notifyTokenId", Wqe, notify_token_id)),
    Number("notifyTokenValue", {52, 0, 32},
           HCCLSIM_INPUT("notifyTokenValue", Wqe, notify_token_value)),
    Number("notifyAddr", {56, 0, 64}, HCCLSIM_INPUT("notifyAddr", Wqe, notify_address)),
    Number("notifyData", {64, 0, 64}, HCCLSIM_INPUT("notifyData", Wqe, notify_data)),
};
constexpr array kInlineData = {Number("dataLow", {48, 0, 64}, Low(kData)),
                               Number("dataHigh", {56, 0, 64}, High(kData))};

constexpr auto LocalBuffer(uint16_t byte) {
  return array{
      Bounded("length", {byte, 0, 32}, kSize, 1, kUbSliceBytes),
      Number("localTokenId", {static_cast<uint16_t>(byte + 4), 0, 32},
             HCCLSIM_INPUT("localTokenId", Wqe, local_token_id)),
      Number("localAddr", {static_cast<uint16_t>(byte + 8), 0, 64},
             HCCLSIM_INPUT("localAddr", Wqe, local_address)),
  };
}

constexpr auto kPutFields = Table(Common(3), kPlain, LocalBuffer(48));
constexpr auto kPutReduceFields = Table(Common(3), kReduces, LocalBuffer(48));
constexpr auto kGetFields = Table(Common(6), kPlain, LocalBuffer(48));
constexpr auto kGetReduceFields = Table(Common(6), kReduces, LocalBuffer(48));
constexpr auto kInlineFields = Table(Common(3, /*is_inline=*/true), kPlain, kInlineData);
constexpr auto kSignalFields = Table(Common(5), kPlain, kNotifies, LocalBuffer(80));
constexpr auto kSignalReduceFields = Table(Common(5), kReduces, kNotifies, LocalBuffer(80));

constexpr Layout Of(WqeKind kind, std::span<const Field> fields) {
  return {"ub_wqe", NameOf(kind), static_cast<uint32_t>(BlocksOf(kind) * kWqeBlockBytes), fields};
}
constexpr Layout kPut = Of(kWrite, kPutFields);
constexpr Layout kPutReduce = Of(kWriteReduce, kPutReduceFields);
constexpr Layout kGet = Of(kRead, kGetFields);
constexpr Layout kGetReduce = Of(kReadReduce, kGetReduceFields);
constexpr Layout kInline = Of(kInlineWrite, kInlineFields);
constexpr Layout kSignal = Of(kWriteWithNotify, kSignalFields);
constexpr Layout kSignalReduce = Of(kWriteReduceWithNotify, kSignalReduceFields);

using Wqes = Family<Wqe, Form<kWrite, kPut>, Form<kWriteReduce, kPutReduce>, Form<kRead, kGet>,
                    Form<kReadReduce, kGetReduce>, Form<kInlineWrite, kInline>,
                    Form<kWriteWithNotify, kSignal>, Form<kWriteReduceWithNotify, kSignalReduce>>;

absl::Status CheckInlinePadding(const Wqe& wqe) {
  if (wqe.kind != kInlineWrite) return absl::OkStatus();
  const auto data = std::bit_cast<array<uint8_t, kMostInlineBytes>>(wqe.data);
  for (uint64_t byte = wqe.size; byte < data.size(); ++byte) {
    if (data[byte] != 0) {
      return Invalid("ub_wqe inline_write: byte {} of data is set, but inlineMsgLen is {}", byte,
                     wqe.size);
    }
  }
  return absl::OkStatus();
}

void SetOrder(Wqe& wqe, uint32_t place_order, uint32_t in_order) {
  wqe.place_order = place_order;
  wqe.comp_order = wqe.fence = in_order;
}

// The first field in which two entries differ.
std::string_view FirstDifference(const Wqe& a, const Wqe& b) {
  if (a.kind != b.kind) return "opcode";
  for (const Field& field : Wqes::LayoutOf(a.kind)->fields) {
    if (!field.fixed() && Load(field.input, &a) != Load(field.input, &b)) return field.name;
  }
  return "";
}

}  // namespace

absl::StatusOr<Bytes> Encode(const Wqe& wqe) {
  Bytes bytes(BlocksOf(wqe.kind) * kWqeBlockBytes);
  HCCLSIM_RETURN_IF_ERROR(Wqes::Encode(wqe, bytes.data()));
  HCCLSIM_RETURN_IF_ERROR(CheckInlinePadding(wqe));
  return bytes;
}

absl::StatusOr<Wqe> DecodeWqe(ByteSpan bytes) {
  Wqe wqe;
  HCCLSIM_RETURN_IF_ERROR(Wqes::Decode(bytes, wqe));
  HCCLSIM_RETURN_IF_ERROR(CheckInlinePadding(wqe));
  return wqe;
}

absl::StatusOr<std::vector<Wqe>> DecodeWqes(ByteSpan bytes) {
  std::vector<Wqe> wqes;
  while (!bytes.empty()) {
    const absl::StatusOr<Wqe> wqe = DecodeWqe(bytes);
    if (!wqe.ok()) {
      return wqes.empty() ? wqe.status() : At(fmt::format("entry {}", wqes.size()), wqe.status());
    }
    wqes.push_back(*wqe);
    bytes = bytes.subspan(BlocksOf(wqe->kind) * kWqeBlockBytes);
  }
  return wqes;
}

absl::StatusOr<std::vector<Wqe>> SliceTransfer(const UbTransfer& transfer) {
  constexpr uint32_t kIndices = 1 << 16;
  const Wqe& whole = transfer.whole;
  if (transfer.producer_index >= kIndices) {
    return Invalid("pi is {}; use 0 to {}", transfer.producer_index, kIndices - 1);
  }
  if (transfer.ring_blocks == 0 || transfer.ring_blocks > kIndices) {
    return Invalid("sqDepth is {}; use 1 to {}", transfer.ring_blocks, kIndices);
  }
  // Inputs that the slicing rules override must be sound too.
  Wqe sample = whole;
  sample.owner = 0;
  if (whole.kind != kInlineWrite) sample.size = 1;
  HCCLSIM_RETURN_IF_ERROR(Encode(sample).status());

  const uint64_t count = whole.size / kUbSliceBytes + (whole.size % kUbSliceBytes != 0 ? 1 : 0);
  if (count + BlocksOf(whole.kind) - 1 > transfer.ring_blocks) {
    return Invalid("size is {}, which takes more WQE blocks than sqDepth, {}; use a smaller size",
                   whole.size, transfer.ring_blocks);
  }
  const uint64_t last_offset = count == 0 ? 0 : (count - 1) * kUbSliceBytes;
  if (std::max(whole.local_address, whole.remote_address) > UINT64_MAX - last_offset) {
    return Invalid("size is {}, which takes localAddr or remoteAddr past 64 bits", whole.size);
  }
  std::vector<Wqe> slices(count, whole);
  for (uint64_t index = 0; index < count; ++index) {
    Wqe& slice = slices[index];
    const uint64_t offset = index * kUbSliceBytes;
    slice.local_address += offset;
    slice.remote_address += offset;
    slice.size = std::min(kUbSliceBytes, whole.size - offset);
    slice.owner = (transfer.producer_index + index) % kIndices == transfer.ring_blocks - 1 ? 1 : 0;
    if (index + 1 == count) {
      if (!transfer.user_config) SetOrder(slice, /*place_order=*/2, /*in_order=*/1);
      break;
    }
    if (index > 0 && !transfer.user_config) SetOrder(slice, /*place_order=*/1, /*in_order=*/0);
    slice.cqe = 0;
    if (!HasNotify(slice.kind)) continue;
    slice.kind = HasReduce(slice.kind) ? kWriteReduce : kWrite;
    slice.notify_address = slice.notify_data = slice.notify_token_id = slice.notify_token_value = 0;
  }
  return slices;
}

absl::StatusOr<Bytes> Encode(const UbTransfer& transfer) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Wqe> slices, SliceTransfer(transfer));
  Bytes bytes;
  for (const Wqe& slice : slices) {
    HCCLSIM_ASSIGN_OR_RETURN(const Bytes entry, Encode(slice));
    bytes.insert(bytes.end(), entry.begin(), entry.end());
  }
  return bytes;
}

absl::StatusOr<UbTransfer> JoinSlices(std::span<const Wqe> slices) {
  if (slices.empty()) return Invalid("the length is 0 bytes; a transfer has at least one WQE");
  const Wqe& first = slices.front();
  UbTransfer transfer = {.whole = slices.back()};
  Wqe& whole = transfer.whole;
  whole.local_address = first.local_address;
  whole.remote_address = first.remote_address;
  whole.size += (slices.size() - 1) * kUbSliceBytes;
  whole.owner = 0;
  const auto same_order = [&](const Wqe& slice) {
    return slice.place_order == first.place_order && slice.comp_order == first.comp_order &&
           slice.fence == first.fence;
  };
  transfer.user_config =
      std::ranges::all_of(slices, same_order) && (slices.size() > 2 || !same_order(Wqe()));
  whole.place_order = first.place_order;
  whole.comp_order = first.comp_order;
  whole.fence = first.fence;
  // The bytes keep only whether a slice took the ring's last block.
  if (const auto owned = std::ranges::find(slices, 1U, &Wqe::owner); owned != slices.end()) {
    transfer.producer_index =
        transfer.ring_blocks - 1 - static_cast<uint32_t>(owned - slices.begin());
  }
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Wqe> expected, SliceTransfer(transfer));
  if (expected.size() != slices.size()) return Invalid("the last WQE has length 0");
  for (size_t index = 0; index < slices.size(); ++index) {
    if (const std::string_view field = FirstDifference(expected[index], slices[index]);
        !field.empty()) {
      return Invalid("ub_wqe_sequence: {} of entry {} does not fit the slices of one transfer",
                     field, index);
    }
  }
  return transfer;
}

std::span<const Layout* const> WqeLayouts() { return Wqes::kLayouts; }

}  // namespace hcclsim::encoding
