// The file of --counts.
#include "hccl/text/csv.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;

void ExpectMatrix(std::initializer_list<const char*> texts,
                  const std::vector<uint64_t>& expected = {5, 6, 7, 8, 9, 10, 11, 12, 13}) {
  for (const char* text : texts) {
    const absl::StatusOr<std::vector<uint64_t>> counts = ReadCounts(text, 3, 3);
    EXPECT_EQ(counts.value_or(std::vector<uint64_t>()), expected) << text << "\n"
                                                                  << ErrorOf(counts);
  }
}

TEST(Counts, ReadTheSameAsSpreadsheetsSaveThem) {
  for (const char* text : {"1,2\n3,4", "1;2\r\n3;4\r\n", "1\t2\n\n3\t4\n", "1 2\n3  4",
                           "1.000e+00 2.000e+00\n3.000e+00 4.000e+00", "My counts\n1,2\n3,4",
                           "from\\to,r0,r1\nr0,1,2\nr1,3,4", ",0,1\n0,1,2\n1,3,4", "0,1\n1,2\n3,4",
                           "\t0\t1\n0\t1\t2\n1\t3\t4", "sep=;\n\"1\";\"2\";\n3;4.0;"}) {
    EXPECT_THAT(Must(ReadCounts(text, 2, 2)), ElementsAre(1, 2, 3, 4)) << text;
  }
  EXPECT_THAT(ErrorOf(ReadCounts("1,2\n3,1.23E+07", 2, 2)), HasSubstr("may be rounded"));
  EXPECT_THAT(ErrorOf(ReadCounts("1,2\n3,-4", 2, 2)), HasSubstr("line 2, column 2: \"-4\""));
  EXPECT_THAT(ErrorOf(ReadCounts("1;2\n3;1.000", 2, 2)), HasSubstr("\"1.000\""));
  EXPECT_THAT(ErrorOf(ReadCounts("1,2,3\n4,5,6\n7,8,9", 2, 2)), HasSubstr("there are 3 rows"));
}

TEST(Counts, FollowTheirLabels) {
  ExpectMatrix({",rank0,rank1,rank2\nrank2,11,12,13\nrank0,5,6,7\nrank1,8,9,10",
                ",Rank 2,Rank 1,Rank 0\nrank2,13,12,11\nrank1,10,9,8\nrank0,7,6,5",
                "src\\dst,2,1,0\n2,13,12,11\n1,10,9,8\n0,7,6,5",
                "sum,2,3,1\n1,6,7,5\n2,9,10,8\n3,12,13,11",
                "r1 r0 r2\nr0 6 5 7\nr1 9 8 10\nr2 12 11 13",
                "dst\\src,r0,r1,r2\nr0,5,8,11\nr1,6,9,12\nr2,7,10,13",
                "To \\ From,1,0,2\n2,10,7,13\n0,8,5,11\n1,9,6,12"});
}

TEST(Counts, StayInOrderUnderLabelsThatAreNotRanks) {
  ExpectMatrix(
      {",c,a,b\nc,5,6,7\na,8,9,10\nb,11,12,13", ",r4,r8,r12\nr4,5,6,7\nr8,8,9,10\nr12,11,12,13"});
  EXPECT_THAT(Must(ReadCounts("npu0,npu1,npu0,npu1\n5,6,7,8", 1, 4)), ElementsAre(5, 6, 7, 8));
}

TEST(Counts, LeaveOutTitlesAndTotals) {
  ExpectMatrix({"MoE layer 3\n5 6 7\n8 9 10\n11 12 13", "Layer,3\n5,6,7\n8,9,10\n11,12,13",
                "Step,7\n,0,1,2\n0,5,6,7\n1,8,9,10\n2,11,12,13",
                ",a,b,c,Total\na,5,6,7,18\nb,8,9,10,27\nc,11,12,13,36\nTotal,24,27,30,81",
                "0 1 2 All\n0 5 6 7 18\n1 8 9 10 27\n2 11 12 13 36\nAll 24 27 30 81"});
}

TEST(Counts, MayBeAMarkdownTableOrAPrintedList) {
  ExpectMatrix({"| |0|1|2|\n|-|-:|-|-|\n|0|5|6|7|\n|1|8|9|10|\n|2|11|12|13|",
                "[[5, 6, 7], [8, 9, 10], [11, 12, 13]]", "[[ 5  6\n 7]\n [ 8  9 10]\n [11 12 13]]",
                "[run]\n5,6,7\n8,9,10\n11,12,13"});
}

TEST(Counts, AnEmptyDiagonalIsZero) {
  ExpectMatrix(
      {",a,b,c\na,,6,7\nb,8,,10\nc,11,12,", ",6,7\n8,,10\n11,12,", "- 6 7\n8 - 10\n11 12 -"},
      {0, 6, 7, 8, 0, 10, 11, 12, 0});
}

TEST(Counts, OneForEachRankStandInARowOrAColumn) {
  for (const char* text :
       {"counts\n5\n6\n7", "r2,r1,r0\n7,6,5", "rank,2,0,1\ncount,7,5,6", "total,5,6,7", "[5, 6, 7]",
        "rank,count\n2,7\n0,5\n1,6", "count,rank\n6,1\n5,0\n7,2", "0,5\n1,6\n2,7",
        "r1,6\nr0,5\nr2,7\nTotal,18"}) {
    EXPECT_THAT(ReadCounts(text, 1, 3).value_or(std::vector<uint64_t>()), ElementsAre(5, 6, 7))
        << text;
  }
  EXPECT_THAT(Must(ReadCounts("0,1\n5,6", 1, 2)), ElementsAre(5, 6));
}

TEST(Counts, WhatIsAmbiguousOrDamagedGetsItsCause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"a,5,6,7\nb,8,9,10\nTotal,13,15,17", "2 rows of counts besides the totals"},
           {"r2,5,6,7\nr0,8,9,10\nr1,11,12,13", "from line 1: the ranks are out of order"},
           {"r2,r1,r0\n5,6,7\n8,9,10\n11,12,13", "line 1: the ranks are out of order"},
           {"r0,5,6,7\nr0,8,9,10\nr1,11,12,13", R"("r0" follows "r0")"},
           {",a,b,c\na,5,6,7\nc,11,12,13\nb,8,9,10",
            R"(line 3: this row is "c" and its column "b")"},
           {"dst,0,1,2\n0,5,6,7\n1,8,9,10\n2,11,12,13", R"(line 1: "dst" may name the rows)"},
           {"#DIV/0!,6,7\n8,9,10\n11,12,13", R"(line 1, column 1: "#DIV/0!")"},
           {"5,6,7\n8,,10\n11,12,13", "line 2, column 2: the cell is empty; write 0"}}) {
    EXPECT_THAT(ErrorOf(ReadCounts(text, 3, 3)), HasSubstr(cause)) << text;
  }
  for (const char* text : {"1,000\n2,000\n3,000", "r0,5\nr1,6\nr2,7\nr3,8"}) {
    EXPECT_THAT(ErrorOf(ReadCounts(text, 1, 3)), HasSubstr("rows of counts; use 1")) << text;
  }
}

}  // namespace
}  // namespace hcclsim
