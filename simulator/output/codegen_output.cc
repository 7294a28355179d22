#include "simulator/output/codegen_output.h"

#include "hccl/text/json.h"
#include "simulator/check/finding_text.h"

namespace hcclsim::output {

void PrintCodegen(const job::CodegenResult& result, Output& out) {
  out.Write(FindingsText(result.findings));
  if (HasError(result.findings)) {
    out.Print("{}; nothing was written\n", VerdictText(result.findings));
    return;
  }
  out.Print("wrote        {} files in {}\nentry        {}\nalgorithm    {}\n", result.files.size(),
            Quoted(result.request.folder), result.request.entry, Quoted(result.algorithm));
  out.Print("planned time {:.3f} us on the AI CPU\nnext         see README.md there\n",
            result.planned_us);
}

void PrintCodegenJson(const job::CodegenResult& result, Output& out) {
  out.Print(R"({{"folder":{},"entry":{},"algorithm":{},"files":[)",
            JsonString(result.request.folder), JsonString(result.request.entry),
            JsonString(result.algorithm));
  for (const std::string& file : result.files) {
    out.Print("{}{}", &file == result.files.data() ? "" : ",", JsonString(file));
  }
  out.Write("],");
  if (!HasError(result.findings)) out.Print(R"("time_us":{},)", result.planned_us);
  out.Print("{}}}\n", FindingsJsonMembers(result.findings));
}

}  // namespace hcclsim::output
