// `encode`, `decode` and `describe`, against the output of the vendor's own code.
#include <map>

#include "hccl/formats/schedule_file.h"
#include "hccl/vectors/hex.h"
#include "hccl/vectors/lines.h"
#include "tasks/descriptors/text.h"
#include "tasks/descriptors/unpack.h"
#include "tasks/encoding/dwqe.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::FileText;
using test::Hcclsim;
using test::Must;
using test::Outcome;
using test::TempFile;
using testing::HasSubstr;
using Line = std::map<std::string, std::string>;

const std::string kVectors = "tests/data/encodings/vectors.jsonl";
const std::string kTexts = "tests/data/encodings/describe.jsonl";

std::vector<Line> LinesOf(const std::string& text) {
  std::vector<Line> parsed;
  JsonParser parser;
  for (Lines lines(text); lines.Next();) {
    Line& line = parsed.emplace_back();
    for (const auto& [key, value] : Must(Must(parser.Parse(lines.text())).Members())) {
      line[std::string(key)] = value.Text();
    }
  }
  return parsed;
}

// Runs a command on a file that has only some keys of `lines`.
Outcome RunOn(const std::string& command, const std::vector<Line>& lines,
              const std::vector<std::string>& keys) {
  std::string text;
  for (const Line& line : lines) {
    std::string members;
    for (const std::string& key : keys) {
      if (line.contains(key)) {
        vectors::AddMember(members, key, key == "fields" ? line.at(key) : JsonString(line.at(key)));
      }
    }
    text += "{" + members + "}\n";
  }
  return Hcclsim(command + " " + TempFile("lines.jsonl", text));
}

void ExpectSame(const std::string& key, std::vector<Line> actual, std::vector<Line> expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t index = 0; index < actual.size(); ++index) {
    EXPECT_EQ(actual[index][key], expected[index][key]) << "line " << index + 1;
  }
}

TEST(Vectors, EncodeToTheVendorsBytes) {
  const std::vector<Line> golden = LinesOf(FileText(kVectors));
  const Outcome encoded = RunOn("encode", golden, {"chip", "format", "task", "fields"});
  EXPECT_EQ(encoded.status, 0) << encoded.err;
  ExpectSame("hex", LinesOf(encoded.out), golden);
}

TEST(Vectors, DecodeAndEncodeAgain) {
  const std::vector<Line> golden = LinesOf(FileText(kVectors));
  const std::vector<Line> decoded = LinesOf(RunOn("decode", golden, {"chip", "format", "hex"}).out);
  ExpectSame("task", decoded, golden);
  ExpectSame("hex", LinesOf(RunOn("encode", decoded, {"chip", "format", "task", "fields"}).out),
             golden);
}

TEST(Vectors, DescribeInTheVendorsWordsAndParseBack) {
  std::vector<Line> golden = LinesOf(FileText(kTexts));
  const Outcome described = RunOn("describe --descriptors", golden, {"task", "op", "fields"});
  EXPECT_EQ(described.status, 2);
  EXPECT_THAT(described.err, HasSubstr("5 of 114 lines refused"));
  ExpectSame("text", LinesOf(described.out), golden);
  ExpectSame("error", LinesOf(described.out), golden);

  std::erase_if(golden, [](const Line& line) { return line.contains("error"); });
  std::string log;
  for (const Line& line : golden) {
    log += "[INFO] HCCL(7,main):2025-06-01-10:00:00.123.456 [task.cc:1] [7]" + line.at("text") +
           "\r\n";
  }
  const std::vector<Line> parsed =
      LinesOf(Hcclsim("describe --descriptors " + TempFile("plog.log", log)).out);
  ExpectSame("text", LinesOf(RunOn("describe --descriptors", parsed, {"task", "op", "fields"}).out),
             golden);
}

TEST(Vectors, ARefusedLineLosesNoOther) {
  const Outcome outcome = Hcclsim(
      "encode - < " +
      TempFile(
          "mixed.jsonl",
          R"({"chip":"950","format":"david_sqe","task":"notify_record","fields":{"taskId":1,"notifyId":131072}}
{"chip":"950","format":"david_sqe","task":"notify_record","fields":{"taskId":4294967296,"notifyId":1}}
{"chip":"950","format":"david_sqe","task":"notify_record","fields":{"taskId":1,"notifyId":1,"streamId":1}}
{"chip":"950","format":"david_sqe","task":"notify_record","fields":{"taskId":1}}
{"chip":"950",
{"chip":"950","format":"david_sqe","task":"notify_record","fields":{"taskId":1,"notifyId":1}}
)"));
  std::vector<Line> lines = LinesOf(outcome.out);
  ASSERT_EQ(lines.size(), 6U);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(lines[0]["error"], HasSubstr("notifyId is 131072; use 0 to 131071"));
  EXPECT_THAT(lines[1]["error"], HasSubstr("taskId is 4294967296"));
  EXPECT_THAT(lines[2]["error"], HasSubstr("has no \"streamId\""));
  EXPECT_THAT(lines[3]["error"], HasSubstr("notifyId is missing"));
  EXPECT_EQ(lines[5]["hex"].size(), 128U);
}

TEST(Pasted, EverySpellingOfEveryEntryGivesItsBytes) {
  for (Line& vector : LinesOf(FileText(kVectors))) {
    const encoding::Bytes bytes = Must(vectors::ParseHexBytes(vector["hex"]));
    std::vector<std::string> spellings(7);
    spellings[0] = "0x" + vector["hex"];
    for (size_t at = 0; at < bytes.size(); ++at) {
      spellings[1] += fmt::format("{:02X} ", bytes[at]);
      spellings[2] += fmt::format("{:#x}, ", bytes[at]);
      if (at % 4 != 0) continue;
      uint32_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      spellings[3] += fmt::format("{:08x} ", word);
      spellings[4] += fmt::format(
          "{}{:#x} ", at % 32 == 0 ? "\n[ERROR] RUNTIME(1,a):10:00:00 [sq.cc:12] sqe: " : "", word);
      spellings[5] += vector["hex"].substr(2 * at, 8) + " ";
      spellings[6] += fmt::format("word[{}]=0X{:08X}\r\n", at / 4, word);
    }
    for (const std::string& text : spellings) {
      const vectors::PastedEntries pasted = Must(vectors::DecodePasted(vector["chip"], "", text));
      EXPECT_EQ(test::ErrorOf(pasted.vectors), "OK") << text;
      EXPECT_EQ(pasted.bytes, bytes) << text;
    }
  }
}

TEST(Pasted, PrintsATableAndMarksFaults) {
  const std::string words = "0000000b 7 0 00fe0000 00000f71 0 0 0 1000 0 2000 0 400 0 0 ";
  const Outcome sound = Hcclsim("decode --chip 950 " + words + "0");
  EXPECT_EQ(sound.status, 0);
  EXPECT_THAT(sound.out, testing::AllOf(HasSubstr("david_sqe sdma_reduce"), HasSubstr("7 (FP32)"),
                                        testing::ContainsRegex("length +1024")));
  const Outcome faulty = Hcclsim("decode --chip 950 '" + words + "1'");
  EXPECT_EQ(faulty.status, 2);
  EXPECT_THAT(faulty.out, HasSubstr("(reserved)"));
  EXPECT_THAT(faulty.err, HasSubstr("reserved bit 0 of byte 60"));
  EXPECT_THAT(Hcclsim("decode --chip 950 0b 0g").err, HasSubstr("\"0g\" is not hex"));
}

// What a task does, in terms that the schedule and the bytes both have.
using Effect = std::vector<uint64_t>;

Effect EffectOf(const Descriptor& task) {
  const auto type = static_cast<uint64_t>(TypeOf(task));
  return std::visit(
      [&](const auto& of) -> Effect {
        if constexpr (requires { of.src, of.reduce_op; }) {
          return {type,
                  of.src,
                  of.dst,
                  of.size,
                  static_cast<uint64_t>(of.data_type),
                  static_cast<uint64_t>(of.reduce_op)};
        } else if constexpr (requires { of.src; }) {
          return {type, of.src, of.dst, of.size};
        } else if constexpr (requires { of.bits; }) {
          return {type, of.notify.id, of.bits};
        } else if constexpr (requires { of.value; }) {
          return {type, of.notify.id, of.value};
        } else if constexpr (requires { of.notify.address; }) {
          return {type, encoding::NotifyAt(of.notify.address).value()};
        } else if constexpr (requires { of.notify; }) {
          return {type, std::get<IpcLocalNotify>(of.notify).notify.id};
        } else {
          return {type};
        }
      },
      task);
}

Effect EffectOf(const Resources& resources, const Segment& segment, Task task) {
  const auto type =
      static_cast<uint64_t>(task.kind == Kind::kLocalCopy ? Kind::kP2pMemcpy : task.kind);
  if (IsDoorbell(task.kind)) return {type};
  if (IsCountTask(task.kind)) {
    return {type, resources.NumberOf(segment.counts[task.operand].notify),
            segment.counts[task.operand].value};
  }
  if (task.kind == Kind::kWait || task.kind == Kind::kLocalRecord) {
    return {type, resources.NumberOf(task.operand)};
  }
  if (!IsMove(task.kind)) return {type, task.operand};
  const Move& move = segment.moves[task.operand];
  if (!IsReduce(task.kind)) return {type, move.src, move.dst, move.bytes};
  return {type,
          move.src,
          move.dst,
          move.bytes,
          static_cast<uint64_t>(task.dtype),
          static_cast<uint64_t>(task.reduce)};
}

void AddEffects(const encoding::UbWork& work, std::vector<Effect>& effects) {
  if (const auto& move = work.move) {
    Effect& effect = effects.emplace_back(
        Effect{static_cast<uint64_t>(move->verb), move->src, move->dst, move->bytes});
    if (IsReduce(move->verb)) {
      effect.insert(effect.end(),
                    {static_cast<uint64_t>(move->dtype), static_cast<uint64_t>(move->reduce)});
    }
  }
  if (work.notify) effects.push_back({static_cast<uint64_t>(Kind::kNotify), *work.notify});
}

// Gives how many lines had no layout.
size_t ExpectBytesGiveTheTasksBack(const std::string& path, const std::string& cluster, Chip chip) {
  std::vector<std::string> warnings;
  const Schedule schedule = Must(ReadScheduleFile(FileText(path), warnings));
  const Resources& resources = schedule.resources;
  std::map<std::string, std::vector<Effect>> expected;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      const Stream& stream = resources.streams[run.stream];
      for (const Task task : segment->TasksOf(run)) {
        if (!IsDescriptor(task.kind) || task.kind == Kind::kLocalReduce) continue;
        expected[fmt::format("{} stream {}", stream.rank, stream.number)].push_back(
            EffectOf(resources, *segment, task));
        if (!IsDoorbell(task.kind) || task.kind == Kind::kRdmaSend) continue;
        const Doorbell& doorbell = segment->doorbells[task.operand];
        for (const Task request : segment->RequestsOf(doorbell)) {
          expected[fmt::format("{} queue {}", stream.rank, resources.queues[doorbell.queue].number)]
              .push_back(EffectOf(resources, *segment, request));
        }
      }
    }
  }
  const Outcome outcome = Hcclsim(fmt::format("encode {} --cluster {}", path, cluster));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::map<std::string, std::vector<Effect>> actual;
  size_t without_layout = 0;
  for (Line& line : LinesOf(outcome.out)) {
    if (line.contains("no_layout")) {
      ++without_layout;
      continue;
    }
    const encoding::Bytes bytes = Must(vectors::ParseHexBytes(line["hex"]));
    if (line.contains("queue")) {
      AddEffects(Must(encoding::DecodeDwqe(bytes)),
                 actual[line["rank"] + " queue " + line["queue"]]);
    } else {
      actual[line["rank"] + " stream " + line["stream"]].push_back(
          EffectOf(Must(FromSqe(chip, Must(encoding::DecodeStream(chip, bytes)).at(0)))));
    }
  }
  EXPECT_EQ(actual, expected) << path;
  return without_layout;
}

constexpr std::string_view kEveryUbTask =
    R"({"format":"hccl-schedule","version":1,"ranks":2,"op":"none","input_bytes":64,"output_bytes":64,"ccl_bytes":64}
{"rank":0,"stream":0,"task":"ub_send","queue":3,"requests":[{"verb":"read_reduce","src":"1:ccl+0","dst":"0:ccl+8","size":8},{"verb":"notify","notify":"1:4"},{"verb":"write","src":"0:ccl+0","dst":"1:ccl+8","size":8},{"verb":"notify","notify":"1:5"}]}
{"rank":0,"stream":0,"task":"ub_direct_send","queue":3,"requests":[{"verb":"write_reduce","src":"0:ccl+0","dst":"1:ccl+16","size":4},{"verb":"notify","notify":"1:6"}]}
{"rank":0,"stream":0,"task":"write_value","queue":3,"requests":[{"verb":"read","src":"1:ccl+0","dst":"0:ccl+32","size":8}]}
{"rank":0,"stream":0,"task":"local_reduce","src":"0:input+0","src2":"0:ccl+0","dst":"0:output+0","size":8}
{"rank":0,"stream":0,"task":"post_value","notify":"0:1","value":2}
{"rank":0,"stream":1,"task":"wait_bits","notify":"0:1","value":2}
{"rank":0,"stream":1,"task":"post_bits","notify":"0:2","value":2}
{"rank":0,"stream":0,"task":"wait_value","notify":"0:2","value":2}
{"rank":1,"stream":0,"task":"wait","notify":"1:4"}
)";

TEST(Job, DecodingItsBytesGivesItsTasksBack) {
  for (const std::string name : {"ring_allreduce_3", "mesh_reducescatter_3"}) {
    EXPECT_EQ(
        ExpectBytesGiveTheTasksBack("tests/data/schedules/" + name + ".jsonl", "a2:1x3", Chip::kA2),
        0U);
    EXPECT_EQ(ExpectBytesGiveTheTasksBack("tests/data/schedules/" + name + ".jsonl", "950:1x3",
                                          Chip::k950),
              0U);
  }
  EXPECT_GT(ExpectBytesGiveTheTasksBack("tests/data/schedules/ring_allreduce_3_rdma.jsonl",
                                        "a2:3x1", Chip::kA2),
            0U);
  EXPECT_EQ(ExpectBytesGiveTheTasksBack(TempFile("ub.jsonl", kEveryUbTask), "950:1x2", Chip::k950),
            1U);
  for (const auto& [cluster, chip] :
       {std::pair("a2:2x4", Chip::kA2), {"a3:1x4", Chip::kA3}, {"950:2x4", Chip::k950}}) {
    const Outcome built =
        Hcclsim(fmt::format("export --op allreduce --size 1M --cluster {}", cluster));
    ExpectBytesGiveTheTasksBack(TempFile("built.jsonl", built.out), cluster, chip);
  }
}

TEST(Job, IsDescribedWithProducerIndicesAndRequests) {
  const std::string text = Hcclsim("describe " + TempFile("ub.jsonl", kEveryUbTask)).out;
  EXPECT_THAT(text, HasSubstr("     0 Task TaskType::UB_SEND: jettyId[0x3] funcId[0] piVal[4] "
                              "dieId[0]\n       # read_reduce 1:ccl+0 -> 0:ccl+8, 8 bytes\n"));
  EXPECT_THAT(text, HasSubstr("dwqeSize[128]"));
  EXPECT_THAT(text, HasSubstr("piVal[7]"));
  EXPECT_THAT(text, HasSubstr("notify[UbLocalNotify:notify=RtsNotify[devUsed=0, id=4,"));
  EXPECT_THAT(Hcclsim("describe --op reduce --count 256 --root 3").out,
              HasSubstr("CollOpParams[opType=OpType::REDUCE, dataType=DataType::FP32, "
                        "reduceOp=ReduceOp::SUM, recvCount=256, root=3"));
  EXPECT_THAT(Hcclsim("encode tests/data/schedules/ring_allreduce_3.jsonl").err,
              HasSubstr("give a --cluster of a2, a3 or 950"));
}

}  // namespace
}  // namespace hcclsim
