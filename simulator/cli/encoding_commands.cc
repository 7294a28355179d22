// describe, encode and decode.
#include <absl/strings/str_join.h>
#include <unistd.h>

#include <algorithm>

#include "hccl/vectors/hex.h"
#include "hccl/vectors/lines.h"
#include "hccl/vectors/listing.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/workload_job.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> Convert(const std::string& path, std::string_view text,
                             vectors::Conversion conversion, Output& out) {
  HCCLSIM_RETURN_IF_ERROR(
      At(path == "-" ? "standard input" : path, ConvertLines(text, conversion, out)));
  return Exit::kDone;
}

absl::StatusOr<Exit> Describe(const Arguments& arguments, Output& out) {
  if (arguments.Has("--descriptors")) {
    if (arguments.Has("file") || arguments.Has("--op")) {
      return Invalid("give either a job or --descriptors, not both");
    }
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(arguments.Text("--descriptors")));
    return Convert(arguments.Text("--descriptors"), text, vectors::Conversion::kDescribe, out);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments));
  if (ReportIncomplete(job)) return Exit::kWrong;
  vectors::DescribeSchedule(job.schedule, job.cluster.chip(), out);
  return Exit::kDone;
}

absl::StatusOr<Exit> Encode(const Arguments& arguments, Output& out) {
  std::optional<std::string> text;
  if (arguments.Has("file")) {
    HCCLSIM_ASSIGN_OR_RETURN(text, ReadText(arguments.Text("file")));
    if (vectors::LooksLikeVectors(*text)) {
      return Convert(arguments.Text("file"), *text, vectors::Conversion::kEncode, out);
    }
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Job job, LoadJob(arguments, std::move(text)));
  if (ReportIncomplete(job)) return Exit::kWrong;
  uint64_t without_layout = 0;
  const absl::Status status =
      vectors::EncodeSchedule(job.schedule, job.cluster, out, without_layout);
  if (without_layout > 0) {
    Warn(fmt::format("{} lines have \"no_layout\" in place of bytes: their layouts are not public",
                     without_layout));
  }
  HCCLSIM_RETURN_IF_ERROR(status);
  return Exit::kDone;
}

absl::StatusOr<Exit> DecodeHex(const Arguments& arguments, std::string_view text, Output& out) {
  HCCLSIM_ASSIGN_OR_RETURN(
      const vectors::PastedEntries pasted,
      vectors::DecodePasted(arguments.Text("--chip"), arguments.Text("--format"), text));
  const encoding::Layouts layouts = LayoutsOf(pasted.dialect);
  if (!arguments.Has("--json") && !layouts.empty()) {
    out.Print("{} bytes, read as {}\n{}", pasted.bytes.size(), pasted.reading,
              encoding::Dump(layouts, pasted.bytes));
  } else if (pasted.vectors.ok()) {
    for (const std::string& vector : *pasted.vectors) out.Print("{{{}}}\n", vector);
  }
  HCCLSIM_RETURN_IF_ERROR(pasted.vectors.status());
  return Exit::kDone;
}

absl::StatusOr<Exit> Decode(const Arguments& arguments, Output& out) {
  if (arguments.Has("--layouts")) {
    out.Write(encoding::ReferenceTables());
    return Exit::kDone;
  }
  const std::vector<std::string> words = arguments.All("INPUT");
  const bool is_file =
      words.size() == 1 && (words[0] == "-" || access(words[0].c_str(), F_OK) == 0);
  if (!arguments.Has("--chip") && !is_file) {
    return Invalid("{}give a file of vectors, or --chip a2, a3 or 950 and the hex of an entry",
                   words.size() == 1 ? "there is no file " + Quoted(words[0]) + "; " : "");
  }
  if (!is_file) return DecodeHex(arguments, absl::StrJoin(words, " "), out);
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(words[0]));
  if (arguments.Has("--chip") && !vectors::LooksLikeVectors(text)) {
    return DecodeHex(arguments, text, out);
  }
  return Convert(words[0], text, vectors::Conversion::kDecode, out);
}

}  // namespace

Command DescribeCommand() {
  Command command = {"describe", "Print a job's tasks in HCCL's wording",
                     "hcclsim describe --op allreduce --size 1M --cluster a2:1x2", JobFlags(),
                     Describe};
  command.flags.push_back(
      {"--descriptors", "FILE",
       "In place of a job: JSON Lines of tasks to print, or log lines to parse"});
  return command;
}

Command EncodeCommand() {
  Command command = {
      "encode", "Give the SQEs and WQEs of a job, or the bytes for a file of vectors",
      "hcclsim encode --op allreduce --size 1M --cluster 950:1x2", JobFlags(), Encode};
  std::ranges::find(command.flags, "file", &Flag::name)->help +=
      "; or JSON Lines of vectors, each with chip, format, task and fields";
  return command;
}

Command DecodeCommand() {
  return {"decode",
          "Give the fields of SQEs, WQEs and doorbell words",
          "hcclsim decode --chip 950 7 1 0x80000011 0xff0001 0 0 0x72c 0 0 0 0 0 0 0 0 0",
          {{"INPUT", "FILE|HEX",
            "A file of vectors; with --chip, bytes or words in hex, or a file of them", true},
           {"--chip", "CHIP", "a2, a3 or 950"},
           {"--format", "FORMAT",
            "stars_sqe, david_sqe, ub_wqe, ub_wqe_sequence, rdma_db_index, rdma_db_info, "
            "rdma_db_value or rdma_db_address (default: by content)"},
           {"--json", "", "Print a vector for each entry in place of the table"},
           {"--layouts", "", "Print every layout as a Markdown table"}},
          Decode};
}

}  // namespace hcclsim::cli
