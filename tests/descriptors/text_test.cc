#include "tasks/descriptors/text.h"

#include "tasks/descriptors/to_sqe.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::HasSubstr;
using testing::PrintToString;

TEST(Text, FormatsWithFmtAndPrintsInGoogleTest) {
  const TaskLocalCopy copy = {.dst = 0x2000, .src = 0x1000, .size = 1024};
  const std::string text =
      "Task TaskType::LOCAL_COPY: src[0x1000] dst[0x2000] size[0x400] kind MemcpyKind::D2D";
  EXPECT_EQ(fmt::format("{}", copy), text);
  EXPECT_EQ(fmt::format("{}", Descriptor(copy)), text);
  EXPECT_EQ(PrintToString(copy), text);
  EXPECT_THAT(PrintToString(Descriptor(copy)), HasSubstr(text));
  EXPECT_EQ(fmt::format("{:>16}|{}", DataType::kFp32, ReduceOp::kInvalid),
            "  DataType::FP32|ReduceOp::Invalid");
  EXPECT_EQ(PrintToString(static_cast<MemcpyKind>(200)), "MemcpyKind::Invalid");
  EXPECT_EQ(PrintToString(RtsNotify{17, 0xa0}), "RtsNotify[devUsed=0, id=17, handle=0xa0]");
  EXPECT_EQ(PrintToString(IpcLocalNotify{{17}}),
            "IpcLocalNotify[notify=RtsNotify[devUsed=0, id=17, handle=(nil)]]");
  EXPECT_EQ(PrintToString(Rts1ToNCntNotify{UINT32_MAX}), "Rts1ToNCntNotify[handle=(nil), id=-1]");
  EXPECT_EQ(PrintToString(CollOpParams{.op_type = OpType::kBatchSendRecv, .batch = {12}}),
            "CollOpParams[opType=OpType::BATCHSENDRECV, itemNum=12");
  EXPECT_EQ(PrintToString(CollOpParams{.op_type = OpType::kGather}),
            "<Does not support this operator=OpType::GATHER, please check.>");
}

TEST(Text, ParsesOutOfALogLine) {
  const Descriptor wait = TaskWait{UbLocalNotify{{17, 0xa0}, 0xc000, 28, 0xd0}};
  EXPECT_EQ(
      Must(ParseDescriptor(fmt::format("[INFO] HCCL(4242,python3):2025-06-01-10:00:00.123.456 "
                                       "[task.cc:88] [4243]submit {}, stream[3]\r",
                                       wait))),
      wait);
  const Descriptor record = TaskRemoteRecord{{.name = "a, b]", .id = 3}};
  EXPECT_EQ(Must(ParseDescriptor(Must(Describe(record)))), record);
  EXPECT_EQ(Must(ParseCollOpParams(
                     "[DEBUG] HCCL(1,a): CollOpParams[opType=OpType::BATCHSENDRECV, itemNum=12."))
                .batch.item_count,
            12U);
}

TEST(Text, RefusesTextThatHcclCannotHavePrinted) {
  EXPECT_EQ(ErrorOf(ParseDescriptor("Task TaskType::WRITE_VALUE: dbAddr[ab00] piVal[3")),
            "column 49: expected \"]\", found the end of the line");
  EXPECT_EQ(ErrorOf(ParseDescriptor("Task TaskType::WRITE_VALUE: dbAddr[ab00] piVal[4294967296]")),
            "piVal is 4294967296; use 0 to 4294967295");
  EXPECT_THAT(ErrorOf(ParseDescriptor("Task TaskType::RDMA_SEND: qpn[1], wqeIndex[x]")),
              HasSubstr("a decimal number that fits wqeIndex"));
  EXPECT_THAT(ErrorOf(ParseDescriptor("Task TaskType::NOPE: ")), HasSubstr("found \"NOPE"));
  EXPECT_EQ(ErrorOf(ParseDescriptor("Task TaskType::LOCAL_REDUCE: src1[0x0] src2[0x0] dst[0x0] "
                                    "size[0x8] dataCount[0x8] DataType::FP32, ReduceOp::SUM")),
            "dataCount is 0x8; the size and type make it 0x2");
  EXPECT_THAT(ErrorOf(ParseCollOpParams("CollOpParams[opType=OpType::BARRIER]")),
              HasSubstr("Does not support"));
}

TEST(Tasks, ThoseWithoutALayoutSaySo) {
  for (const Descriptor& task : std::vector<Descriptor>{
           TaskLocalReduce(), TaskLocalAddrCopy(), TaskRdmaSend{RdmaTemplate()},
           TaskLocalCopy{.kind = MemcpyKind::kH2d}, TaskPostBits(), TaskUbDbSend()}) {
    EXPECT_TRUE(absl::IsUnimplemented(Encode(Chip::kA2, task).status())) << task;
  }
}

}  // namespace
}  // namespace hcclsim
