#include <rapidcheck.h>

#include "tasks/descriptors/to_sqe.h"
#include "tasks/encoding/dwqe.h"
#include "tasks/testing/matchers.h"
#include "tests/support/support.h"

namespace hcclsim::encoding {
namespace {

using test::ErrorOf;
using test::Must;
using testing::AllOf;
using testing::HasSubstr;

constexpr uint64_t k4GiB = uint64_t{1} << 32;

void CheckProperty(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=4 max_success=200", /*overwrite=*/0);
  EXPECT_TRUE(rc::check(property));
}

// Sets every input of `layout` to a value that its field accepts, often one at an end of its range.
void DrawInputs(const Layout& layout, void* record) {
  for (const Field& field : layout.fields) {
    if (field.fixed()) continue;
    std::vector<uint64_t> choices;
    if (field.coded) {
      for (uint64_t value = 0; value <= field.most; ++value) {
        if (field.codes->code_of[value] != Codes::kNone) choices.push_back(value);
      }
    } else {
      const uint64_t most = std::min(field.most, field.mask());
      const uint64_t any = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
      choices = {field.least, most, std::clamp(any & field.mask(), field.least, most)};
    }
    SetValue(field.input, record, *rc::gen::elementOf(choices) << field.shift);
  }
}

// A changed bit must change what is decoded, or be refused: no bit is silently dropped.
template <typename Decode>
void CheckOneFlippedBit(Bytes bytes, size_t length, Decode decode) {
  const auto before = decode(bytes);
  const size_t bit = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, 8 * length));
  bytes[bit / 8] ^= static_cast<uint8_t>(1 << bit % 8);
  RC_ASSERT(bool(decode(bytes) != before));
}

TEST(RoundTrip, EverySqeLayout) {
  for (const Chip chip : {Chip::kA2, Chip::k950}) {
    for (const Layout* layout : Must(SqeLayouts(chip))) {
      SCOPED_TRACE(layout->task);
      CheckProperty([&] {
        Sqe sqe = {.kind = Must(ParseEnum<SqeKind>(layout->task))};
        DrawInputs(*layout, &sqe);
        const bool is_sdma = sqe.kind == SqeKind::kSdmaCopy || sqe.kind == SqeKind::kSdmaReduce;
        if (chip == Chip::kA2 && is_sdma && (sqe.link_type == 0 || sqe.link_type == 4)) sqe.qos = 6;
        const Bytes dwqe(sqe.dwqe_size, 0xa5);
        const Bytes bytes = Must(Encode(chip, sqe, dwqe));
        RC_ASSERT(bool(Must(DecodeStream(chip, bytes)) == std::vector<StreamEntry>{{sqe, dwqe}}));
        CheckOneFlippedBit(bytes, kSqeBytes,
                           [&](ByteSpan entry) { return DecodeStream(chip, entry); });
      });
    }
  }
}

TEST(RoundTrip, EveryWqeLayout) {
  for (const Layout* layout : WqeLayouts()) {
    SCOPED_TRACE(layout->task);
    CheckProperty([&] {
      Wqe wqe = {.kind = Must(ParseEnum<WqeKind>(layout->task))};
      DrawInputs(*layout, &wqe);
      if (wqe.kind == WqeKind::kInlineWrite) {
        std::memset(reinterpret_cast<char*>(wqe.data.data()) + wqe.size, 0,
                    kMostInlineBytes - wqe.size);
      }
      const Bytes bytes = Must(Encode(wqe));
      RC_ASSERT(bool(Must(DecodeWqe(bytes)) == wqe));
      CheckOneFlippedBit(bytes, bytes.size(), DecodeWqe);
    });
  }
}

TEST(RoundTrip, EveryDoorbellWordAndAddress) {
  for (const Layout* layout : DoorbellLayouts()) {
    CheckProperty([&] {
      DoorbellWord word = {.kind = Must(ParseEnum<DoorbellKind>(layout->task))};
      DrawInputs(*layout, &word);
      RC_ASSERT(bool(Must(DecodeDoorbell(word.kind, Must(Encode(word)))) == word));
    });
  }
  CheckProperty([] {
    const Chip chip = *rc::gen::arbitrary<bool>() ? Chip::kA2 : Chip::kA3;
    const DoorbellPlace place = {*rc::gen::inRange(0U, 64U), *rc::gen::inRange(0U, 2U) << 16};
    RC_ASSERT(bool(Must(DecodeDoorbellAddress(chip, Must(DoorbellAddress(chip, place)))) == place));
  });
}

TEST(RoundTrip, SlicesCoverATransferAndJoinAgain) {
  CheckProperty([] {
    const Layout& layout = *WqeLayouts()[*rc::gen::element<size_t>(0, 1, 2, 3, 5, 6)];
    UbTransfer transfer = {.whole = {.kind = Must(ParseEnum<WqeKind>(layout.task))},
                           .user_config = *rc::gen::arbitrary<bool>(),
                           .producer_index = *rc::gen::inRange(56U, 66U),
                           .ring_blocks = 64};
    DrawInputs(layout, &transfer.whole);
    transfer.whole.local_address /= 2;
    transfer.whole.remote_address /= 2;
    transfer.whole.size += *rc::gen::inRange<uint64_t>(0, 9) * kUbSliceBytes;
    const std::vector<Wqe> slices = Must(SliceTransfer(transfer));
    uint64_t covered = 0;
    for (const Wqe& slice : slices) {
      RC_ASSERT(slice.remote_address == transfer.whole.remote_address + covered);
      RC_ASSERT(HasNotify(slice.kind) ==
                (HasNotify(transfer.whole.kind) && &slice == &slices.back()));
      covered += slice.size;
    }
    RC_ASSERT(covered == transfer.whole.size);
    const Bytes bytes = Must(Encode(transfer));
    RC_ASSERT(Must(Encode(Must(JoinSlices(Must(DecodeWqes(bytes)))))) == bytes);
  });
  EXPECT_THAT(Must(Encode(UbTransfer{.whole = {.kind = WqeKind::kWriteWithNotify}})),
              testing::IsEmpty());
}

TEST(Strictness, OnePastTheTopOfEveryFieldIsRefusedByName) {
  size_t refused = 0;
  for (const Chip chip : {Chip::kA2, Chip::k950}) {
    for (const Layout* layout : Must(SqeLayouts(chip))) {
      for (const Field& field : layout->fields) {
        if (field.fixed() || field.coded ||
            field.most == ~uint64_t{0} >> (64 - 8 * field.input.bytes)) {
          continue;
        }
        Sqe sqe = {Must(ParseEnum<SqeKind>(layout->task)), DataType::kFp32, ReduceOp::kSum};
        sqe.address = 1;
        const Bytes dwqe(sqe.kind == SqeKind::kUbDirect ? 64 : 0);
        SetValue(field.input, &sqe, field.most);
        EXPECT_EQ(ErrorOf(Encode(chip, sqe, dwqe)), "OK");
        SetValue(field.input, &sqe, field.most + 1);
        EXPECT_THAT(ErrorOf(Encode(chip, sqe, dwqe)),
                    AllOf(HasSubstr(field.name), HasSubstr(field.input.name),
                          HasSubstr(std::to_string(field.most))));
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 50U);
}

TEST(Strictness, WhatTheVendorGetsSilentlyWrong) {
  EXPECT_EQ(ErrorOf(Encode(Chip::kA2, Sqe{.kind = SqeKind::kSdmaCopy, .size = k4GiB})),
            "stars_sqe sdma_copy: size (field length) is 4294967296; use 0 to 4294967295");
  EXPECT_EQ(ErrorOf(Encode(Chip::kA3, Sqe{SqeKind::kSdmaReduce, DataType::kFp32, ReduceOp::kProd})),
            "stars_sqe sdma_reduce: reduceOp (field opcodeOp) is PROD; use SUM, MAX, MIN");
  EXPECT_THAT(
      ErrorOf(Encode(Chip::k950, Sqe{SqeKind::kSdmaReduce, DataType::kInt64, ReduceOp::kSum})),
      HasSubstr("dataType (field opcodeType) is INT64"));
  EXPECT_THAT(ErrorOf(Encode(Chip::k950, Sqe{SqeKind::kUbDirect}, Bytes(96))),
              HasSubstr("dwqeSize (field wqeSize) is 96; use 64, 128"));
  EXPECT_THAT(ErrorOf(Encode(Chip::kA2, Sqe{SqeKind::kRdmaDoorbell})),
              HasSubstr("dbAddr (field writeAddr) is 0"));
  EXPECT_EQ(ErrorOf(Encode(Chip::kA2, Sqe{SqeKind::kPostBits})),
            "stars_sqe has no layout for post_bits");
  EXPECT_THAT(ErrorOf(Encode(Chip::k910A, Sqe())),
              HasSubstr("no SQE layout is known for the chip 910a"));
  EXPECT_THAT(ErrorOf(Encode(Wqe{.size = kUbSliceBytes + 1})),
              HasSubstr("size (field length) is 268435457"));
  EXPECT_THAT(ErrorOf(Encode(UbTransfer{.whole = {.size = UINT64_MAX}})),
              HasSubstr("more WQE blocks than sqDepth"));
}

TEST(Strictness, DecodingNamesTheFault) {
  const auto decode_with = [](Chip chip, const Sqe& sqe, size_t byte, uint8_t value) {
    Bytes bytes = Must(Encode(chip, sqe, Bytes(sqe.dwqe_size)));
    bytes[byte] = value;
    return ErrorOf(DecodeStream(chip, bytes));
  };
  const Sqe copy = {.kind = SqeKind::kSdmaCopy};
  EXPECT_EQ(decode_with(Chip::kA2, copy, 0, 63),
            "stars_sqe: unknown type 63; known are 6, 7, 8, 11");
  EXPECT_EQ(decode_with(Chip::kA2, copy, 60, 4),
            "stars_sqe sdma_copy: reserved bit 2 of byte 60, after linkType, is set; it must be 0");
  EXPECT_EQ(decode_with(Chip::kA2, copy, 14, 1),
            "stars_sqe sdma_copy: kernelCredit is 1; it must be 240");
  EXPECT_EQ(decode_with(Chip::kA2, copy, 17, 0x1e),
            "stars_sqe sdma_copy: qos is 0; it must be 6 when linkType is 0");
  EXPECT_THAT(decode_with(Chip::k950, copy, 16, 0xf1),
              HasSubstr("dataType (field opcodeType) is 15; it must be one of 0 (INT8)"));
  EXPECT_THAT(decode_with(Chip::k950, {.kind = SqeKind::kUbDirect, .dwqe_size = 64}, 15, 0x40),
              HasSubstr("wqeSize"));
  EXPECT_EQ(ErrorOf(DecodeStream(Chip::k950, Bytes(63))), "the length is 63 bytes; an SQE has 64");
}

TEST(Matcher, ReportsDifferingFieldsByName) {
  Sqe sqe = {.kind = SqeKind::kSdmaReduce,
             .data_type = DataType::kFp32,
             .reduce_op = ReduceOp::kSum,
             .size = 4};
  const Bytes expected = Must(Encode(Chip::k950, sqe));
  EXPECT_THAT(expected, SqesEq(Chip::k950, expected));
  sqe.size = 8;
  sqe.reduce_op = ReduceOp::kMax;
  std::array<uint8_t, kSqeBytes> actual = {};
  Must(EncodeSqe(Chip::k950, sqe, actual));
  actual[63] = 1;
  testing::StringMatchResultListener listener;
  EXPECT_FALSE(ExplainMatchResult(SqesEq(Chip::k950, expected), actual, &listener));
  EXPECT_EQ(listener.str(),
            "in which opcodeOp is 2 (MAX), expected 1 (SUM); length is 8, expected 4; reserved "
            "byte 63 is 0x01, expected 0x00");
  EXPECT_THAT(Bytes(), testing::Not(WqesEq(Must(Encode(Wqe{.size = 1})))));
}

TEST(Matcher, LooksInsideADwqe) {
  const auto direct = [](uint64_t address) {
    return Must(hcclsim::Encode(
        Chip::k950, TaskUbDirectSend{.dwqe = Must(Dwqe::Create(Must(
                                         Encode(Wqe{.remote_address = address, .size = 4}))))}));
  };
  EXPECT_THAT(DifferingFields(Must(SqeLayouts(Chip::k950)), direct(0x20), direct(0x10)),
              testing::ElementsAre("entry 0 dwqe: rmtAddr is 0x20, expected 0x10"));
}

TEST(Reference, ThePageHoldsTheFieldTables) {
  const std::string tables = ReferenceTables();
  EXPECT_TRUE(test::FileText("docs/encodings.md").ends_with(tables))
      << "end docs/encodings.md with the output of `hcclsim decode --layouts`";
}

}  // namespace
}  // namespace hcclsim::encoding
