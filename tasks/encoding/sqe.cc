#include "tasks/encoding/sqe.h"

#include "tasks/encoding/codec.h"

namespace hcclsim::encoding {
namespace {

using std::array;
using enum SqeKind;

constexpr auto kStreamId = HCCLSIM_INPUT("streamId", Sqe, stream_id);
constexpr auto kTaskId = HCCLSIM_INPUT("taskId", Sqe, task_id);
constexpr auto kNotifyId = HCCLSIM_INPUT("notifyId", Sqe, notify_id);
constexpr auto kTimeout = HCCLSIM_INPUT("timeout", Sqe, timeout);
constexpr auto kAddr = HCCLSIM_INPUT("addr", Sqe, address);
constexpr auto kDbAddr = HCCLSIM_INPUT("dbAddr", Sqe, address);
constexpr auto kValue = HCCLSIM_INPUT("value", Sqe, value);
constexpr auto kDbInfo = HCCLSIM_INPUT("dbInfo", Sqe, value);
constexpr auto kSrc = HCCLSIM_INPUT("src", Sqe, src);
constexpr auto kDst = HCCLSIM_INPUT("dst", Sqe, dst);
constexpr auto kSize = HCCLSIM_INPUT("size", Sqe, size);
constexpr auto kWrLength = HCCLSIM_INPUT("wrLength", Sqe, size);
constexpr auto kDataType = HCCLSIM_INPUT("dataType", Sqe, data_type);
constexpr auto kReduceOp = HCCLSIM_INPUT("reduceOp", Sqe, reduce_op);
constexpr auto kPartId = HCCLSIM_INPUT("partId", Sqe, part_id);
constexpr auto kLinkType = HCCLSIM_INPUT("linkType", Sqe, link_type);
constexpr auto kQos = HCCLSIM_INPUT("qos", Sqe, qos);
constexpr auto kRdmaType = HCCLSIM_INPUT("rdmaType", Sqe, rdma_type);
constexpr auto kDwqeSize = HCCLSIM_INPUT("dwqeSize", Sqe, dwqe_size);

constexpr Codes kSdmaTypes = MakeCodes<DataType>({{DataType::kInt8, 0},
                                                  {DataType::kInt16, 1},
                                                  {DataType::kInt32, 2},
                                                  {DataType::kFp16, 6},
                                                  {DataType::kFp32, 7},
                                                  {DataType::kBfp16, 8}});

constexpr array kCopyOpcode = {Key("opcodeOp", {16, 0, 4}, 0), Key("opcodeType", {16, 4, 4}, 0)};

constexpr auto ReduceOpcode(const Codes& operations) {
  return array{Coded("opcodeOp", {16, 0, 4}, kReduceOp, operations),
               Coded("opcodeType", {16, 4, 4}, kDataType, kSdmaTypes)};
}

constexpr auto Sdma(uint16_t first_flag, uint16_t length_byte) {
  const auto flag = [=](std::string_view name, int index) {
    return Fixed(name, {17, static_cast<uint16_t>(first_flag + index), 1}, 1);
  };
  return array{flag("sssv", 0),
               flag("dssv", 1),
               flag("sns", 2),
               flag("dns", 3),
               Number("length", {length_byte, 0, 32}, kSize),
               Number("srcAddr", {32, 0, 64}, kSrc),
               Number("dstAddr", {40, 0, 64}, kDst)};
}

constexpr auto WriteValue(uint64_t log2_bytes, uint64_t is_virtual, uint64_t sub_type) {
  return array{Key("awsize", {22, 4, 3}, log2_bytes), Fixed("va", {23, 7, 1}, is_virtual),
               Key("subType", {28, 0, 32}, sub_type)};
}

namespace stars {

constexpr Codes kSdmaOps =
    MakeCodes<ReduceOp>({{ReduceOp::kSum, 1}, {ReduceOp::kMax, 2}, {ReduceOp::kMin, 3}});

constexpr auto Header(uint64_t type, uint64_t kernel_credit) {
  return array{
      Key("type", {0, 0, 6}, type),
      Fixed("l1Lock", {0, 6, 1}, 0),
      Fixed("l1Unlock", {0, 7, 1}, 0),
      Fixed("ie", {1, 0, 2}, 0),
      Fixed("preP", {1, 2, 2}, 0),
      Fixed("postP", {1, 4, 2}, 0),
      Fixed("wrCqe", {1, 6, 1}, 0),
      Fixed("blockDim", {2, 0, 16}, 0),
      Number("rtStreamId", {4, 0, 16}, kStreamId),
      Number("taskId", {6, 0, 16}, kTaskId),
      Fixed("kernelCredit", {14, 0, 8}, kernel_credit),
  };
}

constexpr Field kNotify = Number("notifyId", {8, 0, 13}, kNotifyId);
constexpr Pin kOnChipOrSio = {kLinkType, 1 << 0 | 1 << 4, 6};
constexpr array kSdmaLink = {Pinned(Number("qos", {17, 5, 4}, kQos), kOnChipOrSio),
                             Number("partId", {18, 3, 8}, kPartId),
                             Number("linkType", {48, 0, 8}, kLinkType)};

constexpr auto kWaitFields =
    Table(Header(7, 255), array{kNotify, Number("timeout", {16, 0, 32}, kTimeout)});
constexpr auto kRecordFields =
    Table(Header(6, 254), array{kNotify, Fixed("timeout", {16, 0, 32}, 0)});
constexpr auto kRemoteFields =
    Table(Header(8, 254), WriteValue(2, 0, 3),
          array{Number("writeAddr", {16, 0, 49}, kAddr), Fixed("value", {32, 0, 64}, 1),
                Fixed("rdmaWrLength", {40, 0, 32}, 0), Fixed("rdmaType", {44, 0, 32}, 0)});
// For a doorbell at address 0 the vendor writes an entry of the invalid type 63.
constexpr auto kDoorbellFields = Table(
    Header(8, 254), WriteValue(3, 0, 2),
    array{Bounded("writeAddr", {16, 0, 49}, kDbAddr, 1, (uint64_t{1} << 49) - 1),
          Number("value", {32, 0, 64}, kDbInfo), Number("rdmaWrLength", {40, 0, 32}, kWrLength),
          Number("rdmaType", {44, 0, 32}, kRdmaType)});
constexpr auto kCopyFields = Table(Header(11, 240), kCopyOpcode, Sdma(1, 28), kSdmaLink);
constexpr auto kReduceFields =
    Table(Header(11, 240), ReduceOpcode(kSdmaOps), Sdma(1, 28), kSdmaLink);

constexpr Layout Of(SqeKind kind, std::span<const Field> fields) {
  return {"stars_sqe", NameOf(kind), kSqeBytes, fields};
}
constexpr Layout kWait = Of(kNotifyWait, kWaitFields);
constexpr Layout kRecord = Of(kNotifyRecord, kRecordFields);
constexpr Layout kRemote = Of(kRemoteRecord, kRemoteFields);
constexpr Layout kDoorbell = Of(kRdmaDoorbell, kDoorbellFields);
constexpr Layout kCopy = Of(kSdmaCopy, kCopyFields);
constexpr Layout kReduce = Of(kSdmaReduce, kReduceFields);

using Sqes = Family<Sqe, Form<kNotifyWait, kWait>, Form<kNotifyRecord, kRecord>,
                    Form<kSdmaCopy, kCopy>, Form<kSdmaReduce, kReduce>,
                    Form<kRemoteRecord, kRemote>, Form<kRdmaDoorbell, kDoorbell>>;

}  // namespace stars

namespace david {

constexpr Codes kSdmaOps = MakeCodes<ReduceOp>(
    {{ReduceOp::kSum, 1}, {ReduceOp::kMax, 2}, {ReduceOp::kMin, 3}, {ReduceOp::kEqual, 4}});
constexpr Codes kWqeSizes = MakeCodes<int>({{64, 0}, {128, 1}});
constexpr Codes kExtraSlots = MakeCodes<int>({{64, 1}, {128, 2}});

constexpr auto Header(uint64_t type, uint64_t kernel_credit,
                      Field task = Number("taskId", {4, 0, 32}, kTaskId)) {
  return array{
      Key("type", {0, 0, 6}, type),
      Fixed("lock", {0, 6, 1}, 0),
      Fixed("unlock", {0, 7, 1}, 0),
      Fixed("ie", {1, 0, 1}, 0),
      Fixed("preP", {1, 1, 1}, 0),
      Fixed("postP", {1, 2, 1}, 0),
      Fixed("wrCqe", {1, 3, 1}, 0),
      Fixed("ptrMode", {1, 4, 1}, 0),
      Fixed("rttMode", {1, 5, 1}, 0),
      Fixed("headUpdate", {1, 6, 1}, 0),
      Fixed("numBlocks", {2, 0, 16}, 0),
      task,
      Fixed("kernelCredit", {14, 0, 8}, kernel_credit),
  };
}

struct NotifyUse {
  bool waits = false;
  bool counts = false;
  uint64_t wait_mode = 0;
  uint64_t record_mode = 0;
  uint64_t bitmap = 0;
};

consteval auto NotifyFields(NotifyUse use) {
  return Table(
      use.waits ? Header(7, 255) : Header(6, 254),
      array{
          Number("notifyId", {8, 0, 17}, kNotifyId),
          Key("cntFlag", {11, 6, 1}, use.counts ? 1 : 0),
          Fixed("clrFlag", {11, 7, 1}, use.waits ? 1 : 0),
          Key("subType", {12, 0, 16}, (use.counts ? 2U : 0U) + (use.waits ? 1U : 0U)),
          use.counts ? Number("cntValue", {16, 0, 32}, kValue) : Fixed("cntValue", {16, 0, 32}, 0),
          Fixed("waitMode", {20, 0, 2}, use.wait_mode),
          Fixed("recordMode", {20, 2, 3}, use.record_mode),
          Fixed("bitmap", {20, 5, 1}, use.bitmap),
          use.waits && !use.counts ? Number("timeout", {24, 0, 32}, kTimeout)
                                   : Fixed("timeout", {24, 0, 32}, 0),
      });
}

constexpr array kSdmaLink = {Fixed("partId", {22, 0, 8}, 0), Fixed("qos", {23, 3, 4}, 0)};
constexpr array kJetty = {
    Number("jettyId", {16, 0, 16}, HCCLSIM_INPUT("jettyId", Sqe, jetty.id)),
    Number("funcId", {19, 1, 7}, HCCLSIM_INPUT("funcId", Sqe, jetty.func_id)),
    Number("dieId", {23, 7, 1}, HCCLSIM_INPUT("dieId", Sqe, jetty.die_id)),
};
constexpr array kSecondJetty = {
    Number("jettyId2", {24, 0, 16}, HCCLSIM_INPUT("jettyId2", Sqe, second_jetty.id)),
    Number("funcId2", {27, 1, 7}, HCCLSIM_INPUT("funcId2", Sqe, second_jetty.func_id)),
    Number("piValue2", {28, 0, 16}, HCCLSIM_INPUT("piVal2", Sqe, second_jetty.producer_index)),
    Number("dieId2", {31, 7, 1}, HCCLSIM_INPUT("dieId2", Sqe, second_jetty.die_id)),
};

constexpr auto UbDoorbell(uint64_t jetties) {
  return array{Key("mode", {8, 0, 1}, 1), Key("doorbellNum", {8, 1, 2}, jetties),
               Fixed("sqeLength", {15, 5, 3}, 0),
               Number("piValue", {20, 0, 16}, HCCLSIM_INPUT("piVal", Sqe, jetty.producer_index))};
}

constexpr auto kWaitFields = NotifyFields({.waits = true});
constexpr auto kRecordFields = NotifyFields({});
constexpr auto kSetFields = NotifyFields({.counts = true});
constexpr auto kMaskFields = NotifyFields({.waits = true, .counts = true, .bitmap = 1});
constexpr auto kOrFields = NotifyFields({.counts = true, .record_mode = 2});
constexpr auto kEqualFields = NotifyFields({.waits = true, .counts = true, .wait_mode = 1});
constexpr auto kCopyFields = Table(Header(11, 254), kCopyOpcode, Sdma(0, 48), kSdmaLink);
constexpr auto kReduceFields =
    Table(Header(11, 254), ReduceOpcode(kSdmaOps), Sdma(0, 48), kSdmaLink);
// Only four bytes of the value are written.
constexpr auto kWriteFields = Table(Header(8, 254), WriteValue(2, 1, 0),
                                    array{Number("writeAddr", {16, 0, 49}, kAddr),
                                          Bounded("value", {32, 0, 64}, kValue, 0, UINT32_MAX)});
constexpr auto kDoorbellFields =
    Table(Header(8, 254, Slice("taskId", {6, 0, 16}, kTaskId, 0)), WriteValue(3, 1, 0),
          array{Number("rtStreamId", {4, 0, 16}, kStreamId),
                Number("writeAddr", {16, 0, 49}, kDbAddr), Number("value", {32, 0, 64}, kDbInfo)});
constexpr auto kRingFields = Table(Header(9, 254), UbDoorbell(1), kJetty);
constexpr auto kPairFields = Table(Header(9, 254), UbDoorbell(2), kJetty, kSecondJetty);
constexpr auto kDirectFields =
    Table(Header(9, 253), kJetty,
          array{Key("mode", {8, 0, 1}, 0), Coded("wqeSize", {8, 1, 1}, kDwqeSize, kWqeSizes),
                Coded("sqeLength", {15, 5, 3}, kDwqeSize, kExtraSlots),
                Fixed("piValue", {20, 0, 16}, 0)});

constexpr Layout Of(SqeKind kind, std::span<const Field> fields) {
  return {"david_sqe", NameOf(kind), kSqeBytes, fields};
}
constexpr Layout kWait = Of(kNotifyWait, kWaitFields);
constexpr Layout kRecord = Of(kNotifyRecord, kRecordFields);
constexpr Layout kSet = Of(kPostValue, kSetFields);
constexpr Layout kMask = Of(kWaitBits, kMaskFields);
constexpr Layout kOr = Of(kPostBits, kOrFields);
constexpr Layout kEqual = Of(kWaitValue, kEqualFields);
constexpr Layout kCopy = Of(kSdmaCopy, kCopyFields);
constexpr Layout kReduce = Of(kSdmaReduce, kReduceFields);
constexpr Layout kWrite = Of(kWriteValue, kWriteFields);
constexpr Layout kDoorbell = Of(kRdmaDoorbell, kDoorbellFields);
constexpr Layout kRing = Of(kUbDoorbell, kRingFields);
constexpr Layout kPair = Of(kUbDoorbellPair, kPairFields);
constexpr Layout kDirect = Of(kUbDirect, kDirectFields);

using Sqes =
    Family<Sqe, Form<kNotifyWait, kWait>, Form<kNotifyRecord, kRecord>, Form<kSdmaCopy, kCopy>,
           Form<kSdmaReduce, kReduce>, Form<kUbDoorbell, kRing>, Form<kUbDoorbellPair, kPair>,
           Form<kUbDirect, kDirect>, Form<kWriteValue, kWrite>, Form<kRdmaDoorbell, kDoorbell>,
           Form<kPostValue, kSet>, Form<kWaitBits, kMask>, Form<kPostBits, kOr>,
           Form<kWaitValue, kEqual>>;

}  // namespace david

constexpr bool IsStars(Chip chip) { return chip == Chip::kA2 || chip == Chip::kA3; }

absl::Status RefuseChip(Chip chip) {
  return Invalid("no SQE layout is known for the chip {}; use a2, a3 or 950", NameOf(chip));
}

}  // namespace

bool detail::TryEncode(Chip chip, const Sqe& sqe, uint8_t* entry) {
  if (chip == Chip::k950) return david::Sqes::TryEncode(sqe, entry);
  return IsStars(chip) && stars::Sqes::TryEncode(sqe, entry);
}

bool detail::TryDecode(Chip chip, const uint8_t* entry, Sqe& sqe) {
  if (chip == Chip::k950) return david::Sqes::TryDecode(entry, sqe);
  return IsStars(chip) && stars::Sqes::TryDecode(entry, sqe);
}

absl::Status detail::EncodeOrExplain(Chip chip, const Sqe& sqe, uint8_t* entry) {
  if (chip == Chip::k950) return david::Sqes::Encode(sqe, entry);
  return IsStars(chip) ? stars::Sqes::Encode(sqe, entry) : RefuseChip(chip);
}

absl::Status detail::DecodeOrExplain(Chip chip, ByteSpan entry, Sqe& sqe) {
  if (chip == Chip::k950) return david::Sqes::Decode(entry, sqe);
  return IsStars(chip) ? stars::Sqes::Decode(entry, sqe) : RefuseChip(chip);
}

absl::StatusOr<Bytes> Encode(Chip chip, const Sqe& sqe, ByteSpan dwqe) {
  if (sqe.kind != kUbDirect && !dwqe.empty()) {
    return Invalid("{} takes no dwqe; only ub_direct does", NameOf(sqe.kind));
  }
  Sqe sized = sqe;
  sized.dwqe_size = static_cast<uint32_t>(std::min<size_t>(dwqe.size(), UINT32_MAX));
  Bytes bytes(kSqeBytes + dwqe.size());
  HCCLSIM_RETURN_IF_ERROR(EncodeSqe(chip, sized, std::span(bytes).first<kSqeBytes>()));
  std::ranges::copy(dwqe, bytes.begin() + kSqeBytes);
  return bytes;
}

absl::StatusOr<std::vector<StreamEntry>> DecodeStream(Chip chip, ByteSpan bytes) {
  std::vector<StreamEntry> entries;
  while (!bytes.empty()) {
    const auto placed = [&](const absl::Status& status) {
      return entries.empty() ? status : At(fmt::format("entry {}", entries.size()), status);
    };
    if (bytes.size() < kSqeBytes) {
      return placed(Invalid("the length is {} bytes; an SQE has {}", bytes.size(), kSqeBytes));
    }
    Sqe sqe;
    HCCLSIM_RETURN_IF_ERROR(placed(DecodeSqe(chip, bytes.first<kSqeBytes>(), sqe)));
    bytes = bytes.subspan(kSqeBytes);
    if (bytes.size() < sqe.dwqe_size) {
      return placed(Invalid("the dwqe has {} bytes; wqeSize says {}", bytes.size(), sqe.dwqe_size));
    }
    entries.push_back({sqe, Bytes(bytes.begin(), bytes.begin() + sqe.dwqe_size)});
    bytes = bytes.subspan(sqe.dwqe_size);
  }
  return entries;
}

absl::StatusOr<std::span<const Layout* const>> SqeLayouts(Chip chip) {
  if (chip == Chip::k950) return std::span<const Layout* const>(david::Sqes::kLayouts);
  if (IsStars(chip)) return std::span<const Layout* const>(stars::Sqes::kLayouts);
  return RefuseChip(chip);
}

}  // namespace hcclsim::encoding
