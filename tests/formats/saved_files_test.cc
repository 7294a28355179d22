// Every format that the program reads, as people and their tools save it.
#include <set>

#include "hccl/text/file.h"
#include "hccl/text/json.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using test::Outcome;
using test::Shell;
using testing::AllOf;
using testing::HasSubstr;

enum Trait : uint8_t { kOurs = 1, kWarnsOfExtraKeys = 2, kHasSize = 4, kCaseMatters = 8 };

struct Format {
  std::string file;     // under tests/data
  std::string command;  // run in a copy of that folder
  int traits = 0;

  bool Is(std::string_view extension) const { return file.ends_with(extension); }
  bool IsJson() const { return Is(".json") || Is(".jsonl"); }
};

std::vector<Format> Formats() {
  const std::string compare = "compare --json --op allreduce --cluster a2:1x2 $FILE";
  const std::string with_topology = "cluster inputs/table_v2.json --topology inputs/topology.json";
  return {
      {"inputs/schedule.jsonl", "export $FILE", kOurs | kWarnsOfExtraKeys | kHasSize},
      {"schedules/ring_allreduce_3_rdma.jsonl", "run --json $FILE", kOurs | kWarnsOfExtraKeys},
      {"inputs/workload.jsonl", "run --json $FILE", kOurs | kWarnsOfExtraKeys | kHasSize},
      {"inputs/study.json", "tune --merge --csv $FILE", kOurs | kWarnsOfExtraKeys | kHasSize},
      {"inputs/vectors.jsonl", "encode $FILE >lines && grep -o '\"hex.*' lines", kOurs},
      {"inputs/vectors.jsonl", "decode $FILE"},
      {"inputs/descriptors.jsonl", "describe --descriptors $FILE", kOurs},
      {"inputs/cluster.toml", "cluster $FILE", kOurs | kHasSize},
      {"inputs/table_v1.json", "cluster $FILE"},
      {"inputs/table_groups.json", "cluster $FILE"},
      {"inputs/table_v2.json", with_topology},
      {"inputs/topology.json", with_topology},
      {"inputs/counts.csv", "export --op alltoallv --cluster ideal:3 --counts $FILE"},
      {"inputs/measurements.csv", compare, kHasSize},
      {"inputs/hccl_test.log", compare},
      {"inputs/communication.json", compare},
      {"inputs/trace.json", compare},
      {"inputs/case/node.csv", "run --json inputs/case"},
      // Gbps and GBps differ.
      {"inputs/case/topology.csv", "run --json inputs/case", kCaseMatters},
      {"inputs/case/traffic.csv", "run --json inputs/case", kHasSize},
      {"inputs/case/transport_channel.csv", "run --json inputs/case"},
      {"inputs/sqe.txt", "decode --chip a2 $FILE"},
      {"inputs/tasks.log", "describe --descriptors $FILE", kCaseMatters},
      {"imports/swap.xml", "export $FILE", kCaseMatters},
      {"imports/allgather_950.log", "export $FILE", kCaseMatters},
  };
}

std::string CleanText(const Format& format) { return test::FileText("tests/data/" + format.file); }

// Runs the format's command with `text` in place of its file, after the shell's `filter`.
Outcome RunOn(const Format& format, const std::string& text, const std::string& filter = "cat") {
  static const Outcome kCopied = Shell("cp -rL --no-preserve=mode tests/data $TEST_TMPDIR/data");
  return Shell(fmt::format(
      "root=$PWD FILE={}; cd $TEST_TMPDIR/data; ({}) <{} >$FILE; $root/hcclsim {}; status=$?; "
      "cp $root/tests/data/$FILE $FILE; exit $status",
      format.file, filter, test::TempFile("text", text), format.command));
}

// Gives what the variant printed on standard error.
std::string ExpectSameResult(const Format& format, const std::string& text,
                             const std::string& filter = "cat") {
  static std::map<std::string, Outcome> cleans;
  Outcome& clean = cleans[format.file + format.command];
  if (clean.out.empty()) clean = RunOn(format, CleanText(format));
  EXPECT_EQ(clean.status, 0) << format.file << ": " << clean.err;
  EXPECT_NE(clean.out, "") << format.file;
  const Outcome saved = RunOn(format, text, filter);
  EXPECT_EQ(saved.status, 0) << format.file << " | " << filter << ": " << saved.err;
  // Users' own names are printed as they are given.
  EXPECT_EQ(Lowered(saved.out), Lowered(clean.out)) << format.file << " | " << filter;
  return saved.err;
}

void ExpectSameAfter(const Format& format, std::initializer_list<const char*> filters) {
  for (const char* filter : filters) {
    EXPECT_NE(Shell(fmt::format("({}) <tests/data/{}", filter, format.file)).out, CleanText(format))
        << format.file << " | " << filter;
    EXPECT_EQ(ExpectSameResult(format, CleanText(format), filter), "");
  }
}

Format Named(std::string_view name) {
  const std::vector<Format> formats = Formats();
  return *std::ranges::find_if(formats, [&](const Format& format) { return format.Is(name); });
}

void ExpectRefused(std::string_view name, const std::string& filter, std::string_view cause) {
  const Outcome outcome = RunOn(Named(name), CleanText(Named(name)), filter);
  EXPECT_EQ(outcome.status, 2) << name << " | " << filter;
  EXPECT_THAT(outcome.err, HasSubstr(cause)) << name << " | " << filter;
}

enum class Habit { kReversedKeys, kExtraKeys, kQuotedNumbers, kCapitals, kCommentsAndCommas };

std::string Rewritten(const Json& value, Habit habit, std::string_view parent = "") {
  const auto quoted = [&](std::string text) {
    if (habit == Habit::kCapitals) std::ranges::transform(text, text.begin(), toupper);
    return JsonString(text);
  };
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const Json& item : Must(value.Items())) parts.push_back(Rewritten(item, habit));
  } else if (value.is_object()) {
    for (const auto& [key, member] : Must(value.Members())) {
      parts.push_back(quoted(std::string(key)) + ":" + Rewritten(member, habit, key));
    }
    if (habit == Habit::kReversedKeys) std::ranges::reverse(parts);
    // The keys of these two are themselves data.
    if (habit == Habit::kExtraKeys && parent != "comms" && parent != "fields") {
      parts.emplace_back(R"("remark":"checked")");
    }
  } else {
    return value.is_string() || habit == Habit::kQuotedNumbers ? quoted(value.Text())
                                                               : value.Text();
  }
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ",") + part;
  if (habit == Habit::kCommentsAndCommas && !parts.empty()) text += ", /* \"last\" ] */";
  return value.is_array() ? "[" + text + "]" : "{" + text + "}";
}

std::string Rewritten(const Format& format, Habit habit) {
  const bool comments = habit == Habit::kCommentsAndCommas;
  const std::string clean = CleanText(format);
  std::string text = comments ? "# one\n/* two\n   { */\n// three\n" : "";
  JsonParser parser;
  for (const std::string_view value : Split(Trimmed(clean), format.Is(".jsonl") ? "\n" : "")) {
    text += Rewritten(Must(parser.Parse(value)), habit) + (comments ? ", // four\n" : "\n");
  }
  return text;
}

TEST(SavedFiles, AnyEncodingLineEndOrSpacingGivesTheSameResult) {
  for (const Format& format : Formats()) {
    ExpectSameAfter(format, {R"(printf '\357\273\277'; cat)", R"(sed 's/$/\r/')", R"(tr '\n' '\r')",
                             R"(printf '\377\376'; sed 's/$/\r/' | iconv -t UTF-16LE)",
                             R"(printf '\376\377'; iconv -t UTF-16BE)", R"(echo; sed 's/$/  \n/')",
                             R"(sed 's/^/\xc2\xa0 \xc2\xa0/')", "head -c -1",
                             "echo '```text'; cat; echo '```'"});
    ExpectRefused(format.file, "iconv -t UTF-16LE", "byte-order mark");
  }
  ExpectRefused("counts.csv", "iconv -t UTF-32", "use UTF-8");
}

TEST(SavedFiles, JsonFromAManualGivesTheSameResult) {
  for (const Format& format : Formats()) {
    if (!format.IsJson()) continue;
    for (const Habit habit : {Habit::kReversedKeys, Habit::kQuotedNumbers, Habit::kCapitals,
                              Habit::kCommentsAndCommas}) {
      const std::string text = Rewritten(format, habit);
      EXPECT_EQ(ExpectSameResult(format, text), "") << text;
    }
    const std::string warnings = ExpectSameResult(format, Rewritten(format, Habit::kExtraKeys));
    EXPECT_EQ(warnings.find("\"remark\"") != std::string::npos,
              (format.traits & kWarnsOfExtraKeys) != 0)
        << format.file;
  }
}

TEST(SavedFiles, SizesTakeEverySuffix) {
  for (const Format& format : Formats()) {
    if ((format.traits & kHasSize) == 0) continue;
    ExpectSameAfter(format, {R"(sed 's/67108864/"64M"/')", R"(sed 's/67108864/"64mb"/')",
                             R"(sed 's/67108864/"64 MiB"/')"});
  }
}

TEST(SavedFiles, TablesFromASpreadsheetGiveTheSameResult) {
  for (const Format& format : Formats()) {
    if (!format.Is(".csv")) continue;
    ExpectSameAfter(format, {"tr , ';'", R"(tr , '\t')", "sed 's/,/ , /g'", "sed 's/^/,/; s/$/,/'",
                             R"(sed 's/[^,]*/"&"/g')", "sed 's/,/,,/'", "echo 'sep=;'; tr , ';'",
                             "echo 'Run 7, 3 ranks'; echo ,,; cat"});
    if (format.Is("counts.csv")) continue;
    ExpectSameAfter(format,
                    {"sed -E 's/^([^,]*),(.*)/\\2,\\1/'", "sed '1s/$/,avg_time/; 1!s/$/,5/'"});
    if ((format.traits & kCaseMatters) == 0) ExpectSameAfter(format, {"tr a-z A-Z"});
  }
  ExpectSameAfter(Named("counts.csv"),
                  {"echo 'Tokens, by rank'; tr , ' '", "echo a,b,c; cat", "echo 0,1,2; cat",
                   "echo ,0,1,2; nl -v0 -s, -w1", "echo 'from\\to,r0,r1,r2'; sed 's/^/r,/'",
                   "sed 's/1200/1.200000e+03/'"});
  ExpectSameAfter(Named("measurements.csv"), {"tr ,. ';,'"});
  ExpectSameAfter(Named("hccl_test.log"), {"tr a-z A-Z", "echo '[INFO] starting'; cat"});
}

TEST(SavedFiles, TomlAndXmlByHandGiveTheSameResult) {
  ExpectSameAfter(Named("cluster.toml"),
                  {"tr a-z A-Z", R"(sed -E 's/= ([0-9.]+)$/= "\1"/')", "sed 's/$/ # note/'",
                   R"(sed 's/= 12.5/= "100Gbps"/; s/= 50$/= "0.05ms"/')", "sed '1{h;d}; 3G'"});
  ExpectSameAfter(Named("swap.xml"), {R"(sed -E 's/(type|buf|coll)=("[a-z]*.)/\1=\U\2/g')",
                                      "tr '\"' \"'\"", R"(sed 's/<tb /<!-- a --><tb remark="x" /')",
                                      R"(sed -E 's/(id=.[01].) (i_chunks=.2.)/\2 \1/')",
                                      R"(echo '<?xml version="1.0"?>'; cat)"});
}

TEST(SavedFiles, WhatWebPagesAndEditorsLeaveBehindChangesNothing) {
  ExpectSameAfter(Named("table_v1.json"), {R"(sed 's/^/\xc2\xa0/; s/:/:\xc2\xa0/')"});
  ExpectSameAfter(Named("cluster.toml"), {R"(printf '# \267\242 "\n'; cat)"});
  ExpectSameAfter(Named("topology.csv"), {R"(sed -E '1!s/([0-9]),/\1.0,/g')"});
  ExpectSameAfter(Named("node.csv"), {R"(sed 's/^0..2,DEVICE/0..1,DEVICE\n2.0,DEVICE/')"});
}

TEST(SavedFiles, AKeyOfAnotherCallIsWarnedOf) {
  const Format workload = Named("workload.jsonl");
  for (const auto& [filter, warning] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"(sed '4s/}/,"time_us":300}/')",
            R"(line 4: the key "time_us" is ignored; allreduce takes)"},
           {R"(sed '4s/}/,"root":1}/')", R"(line 4: the key "root")"},
           {R"(sed '2s/}/,"count":1}/')", R"(line 2: the key "count")"},
           {R"(sed '7s/}/,"send_counts":[1]}/')", R"(line 7: the key "send_counts")"},
           {R"(sed '1s/}$/,"dtype":"fp16"}/')",
            R"(line 1: the key "dtype" is ignored; the header takes)"}}) {
    EXPECT_THAT(ExpectSameResult(workload, CleanText(workload), filter), HasSubstr(warning));
  }
}

TEST(SavedFiles, DisplsOfAnAllToAllVAreTheSenders) {
  const Format workload = {"inputs/workload.jsonl", "export $FILE"};
  const Outcome outcome = RunOn(workload, CleanText(workload), R"(sed '9s/}/,"displs":[7,0]}/')");
  EXPECT_THAT(outcome.out, HasSubstr(R"("displs":[[7,0],[7,0]])"));
  EXPECT_EQ(outcome.err, "");
}

TEST(SavedFiles, AFileOfAnotherKindIsNamed) {
  ExpectRefused("workload.jsonl", "sed s/hccl-workload/hccl-worklaod/", R"(or "hccl-workload")");
  for (const char* file : {"table_v1.json", "table_groups.json", "table_v2.json", "cluster.toml"}) {
    EXPECT_THAT(test::Hcclsim(fmt::format("run tests/data/inputs/{}", file)).err,
                HasSubstr("give it with --cluster"));
  }
}

TEST(SavedFiles, WhatIsAmbiguousGetsItsCause) {
  ExpectRefused("counts.csv", "sed 's/1200/1.200/'", "line 1, column 2: \"1.200\"");
  ExpectRefused("counts.csv", "sed 's/1200/1.2E+03/'", "may be rounded");
  ExpectRefused("counts.csv", "sed 's/,0,/,,/'", "line 2, column 2");
  ExpectRefused("measurements.csv", "tr , ';' | sed -E 's/[0-9]+\\.[0-9]+/1,234/'", "\"1,234\"");
  ExpectRefused("topology.csv", "tr a-z A-Z", "\"400GBPS\" is not a rate");
  ExpectRefused("node.csv", "sed 's/SWITCH/DEVIC/'", "use DEVICE or SWITCH");
  ExpectRefused("table_v1.json", R"(sed 's/"rank_id":1/&,"rank_id":0/')", "\"rank_id\" twice");
  ExpectRefused("topology.json", R"(sed 's/"local_b":1/&,"local_b":0/')", "\"local_b\" twice");
  ExpectRefused("cluster.toml", "sed 's/^rate = 12.5/&\\nRATE = 1/'",
                "\"roce.rate\" appears twice");
  ExpectRefused("cluster.toml", "sed 's/^rate = 12.5/bandwidth = 1/'", "\"roce.bandwidth\"");
  ExpectRefused("cluster.toml", "sed 6s/leaf/Leaf/",
                R"("leaf" and "Leaf" differ only in letter case)");
  ExpectRefused("schedule.jsonl", R"(sed 's/"time_us":3/&,"time_ps":1/')", "keep one");
  ExpectRefused("schedule.jsonl", R"(sed 's/"value":5/&,"VALUE":1/')", "appears twice");
  ExpectRefused("schedule.jsonl", R"(sed 's/^{/{\n/')", "each object on a line of its own");
  ExpectRefused("workload.jsonl", R"(sed 's/"displs"/"recv_counts":[1],&/')", "keep one");
  ExpectRefused("workload.jsonl", "sed '4s|^|/* |'", "ends inside a /* comment");
  ExpectRefused("swap.xml", "sed 's/ngpus/NGPUS/'", "needs the attribute ngpus");
}

TEST(SavedFiles, NoMisspeltKeyOfOurOwnFormatsPassesInSilence) {
  for (const Format& format : Formats()) {
    if ((format.traits & kOurs) == 0) continue;
    const std::string clean = CleanText(format);
    std::set<std::string> keys;
    const auto misspell_before = [&](std::string_view after_key) {
      for (size_t end = 0; (end = clean.find(after_key, end + 1)) != std::string::npos;) {
        const size_t start = clean.find_last_of("\"[ \n", end - 1) + 1;
        const std::string key = clean.substr(start, end - start);
        if (key.empty() || isalpha(key[0]) == 0 || key.ends_with(']') || !keys.insert(key).second) {
          continue;
        }
        const Outcome outcome = RunOn(format, std::string(clean).insert(end, "x"));
        // A key that must be there may be reported as missing.
        EXPECT_THAT(outcome.err, HasSubstr(key)) << format.file;
      }
    };
    misspell_before(format.IsJson() ? "\":" : " =");
    if (!format.IsJson()) misspell_before("]");
    EXPECT_GE(keys.size(), 9) << format.file;
  }
  EXPECT_THAT(
      RunOn(Named("study.json"), CleanText(Named("study.json")), "sed s/fingerprint/fingreprint/")
          .err,
      AllOf(HasSubstr("\"fingreprint\""), HasSubstr("did you mean")));
}

}  // namespace
}  // namespace hcclsim
