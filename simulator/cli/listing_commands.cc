// `export`, `describe`, `encode` and `decode`.
#include <absl/strings/str_join.h>
#include <unistd.h>

#include <algorithm>

#include "simulator/check/finding_text.h"
#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/job/listings.h"
#include "simulator/options/requests.h"

namespace hcclsim::cli {
namespace {

using vectors::Conversion;

absl::StatusOr<Exit> Convert(job::File file, Conversion conversion, Console& console) {
  HCCLSIM_RETURN_IF_ERROR(
      job::ConvertVectors(std::move(file), conversion, console.out(), console.context()));
  return Exit::kDone;
}

// `loaded` is the job's file, if it has been read: standard input can be read only once.
absl::StatusOr<Exit> ListJob(const Arguments& arguments, job::Listing listing, Console& console,
                             std::optional<job::File> loaded = std::nullopt) {
  HCCLSIM_ASSIGN_OR_RETURN(job::JobRequest request, options::ReadJobRequest(arguments));
  if (loaded) request.file = std::move(loaded);
  HCCLSIM_ASSIGN_OR_RETURN(job::Job opened, job::Open(std::move(request), console.context()));
  HCCLSIM_ASSIGN_OR_RETURN(const job::BuiltJob built,
                           job::Build(std::move(opened), console.context()));
  if (!built.findings.empty()) {
    console.WriteError(FindingsText(built.findings, arguments.Text("file")));
    return Exit::kWrong;
  }
  HCCLSIM_RETURN_IF_ERROR(job::List(built, listing, console.out(), console.context()));
  return Exit::kDone;
}

absl::StatusOr<Exit> Export(const Arguments& arguments, Console& console) {
  return ListJob(arguments, job::Listing::kScheduleFile, console);
}

absl::StatusOr<Exit> Describe(const Arguments& arguments, Console& console) {
  if (!arguments.Has("--descriptors"))
    return ListJob(arguments, job::Listing::kDescriptors, console);
  if (arguments.Has("file") || arguments.Has("--op")) {
    return Invalid("give either a job or --descriptors, not both");
  }
  return Convert({arguments.Text("--descriptors")}, Conversion::kDescribe, console);
}

absl::StatusOr<Exit> Encode(const Arguments& arguments, Console& console) {
  if (!arguments.Has("file")) return ListJob(arguments, job::Listing::kEncodings, console);
  HCCLSIM_ASSIGN_OR_RETURN(job::File file,
                           job::Loaded({arguments.Text("file")}, console.context()));
  if (vectors::LooksLikeVectors(file.text.value()))
    return Convert(std::move(file), Conversion::kEncode, console);
  return ListJob(arguments, job::Listing::kEncodings, console, std::move(file));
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

absl::StatusOr<Exit> Decode(const Arguments& arguments, Console& console) {
  if (arguments.Has("--layouts")) {
    console.out().Write(encoding::ReferenceTables());
    return Exit::kDone;
  }
  const std::vector<std::string> words = arguments.All("INPUT");
  const bool is_file =
      words.size() == 1 && (words[0] == "-" || access(words[0].c_str(), F_OK) == 0);
  if (!arguments.Has("--chip") && !is_file) {
    return Invalid("{}give a file of vectors, or --chip a2, a3 or 950 and the hex of an entry",
                   words.size() == 1 ? "there is no file " + Quoted(words[0]) + "; " : "");
  }
  if (!is_file) return DecodeHex(arguments, absl::StrJoin(words, " "), console.out());
  HCCLSIM_ASSIGN_OR_RETURN(job::File file, job::Loaded({words[0]}, console.context()));
  if (arguments.Has("--chip") && !vectors::LooksLikeVectors(file.text.value())) {
    return DecodeHex(arguments, file.text.value(), console.out());
  }
  return Convert(std::move(file), Conversion::kDecode, console);
}

}  // namespace

Command ExportCommand() {
  return {"export", "Write a job as a schedule file",
          "hcclsim export --op allgather --count 1024 --cluster ideal:4 > ring.jsonl",
          options::JobFlags(), Export};
}

Command DescribeCommand() {
  Command command = {"describe", "Print a job's tasks in HCCL's wording",
                     "hcclsim describe --op allreduce --size 1M --cluster a2:1x2",
                     options::JobFlags(), Describe};
  command.flags.push_back(
      {"--descriptors", "FILE",
       "In place of a job: JSON Lines of tasks to print, or log lines to parse"});
  return command;
}

Command EncodeCommand() {
  Command command = {
      "encode", "Give the SQEs and WQEs of a job, or the bytes for a file of vectors",
      "hcclsim encode --op allreduce --size 1M --cluster 950:1x2", options::JobFlags(), Encode};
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
