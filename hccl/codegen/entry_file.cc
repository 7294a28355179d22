#include "hccl/codegen/entry_file.h"

#include <algorithm>

namespace hcclsim::codegen {
namespace {

using enum OpType;

constexpr auto kForms = std::to_array<EntryForm>({
    {kAllReduce, "kVector",
     "void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp reduce",
     "const op::Request request = {send, recv, {count}, type, reduce};"},
    {kReduce, "kVector",
     "void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp reduce, uint32_t "
     "root",
     "const op::Request request = {send, recv, {count}, type, reduce, root};"},
    {kBroadcast, "kVector", "void* buffer, uint64_t count, HcclDataType type, uint32_t root",
     "const op::Request request = {buffer, buffer, {count}, type, HCCL_REDUCE_SUM, root};"},
    {kAllGather, "kGather", "void* send, void* recv, uint64_t count, HcclDataType type",
     "const op::Request request = {send, recv, std::vector<uint64_t>(op::kRanks, count), type};"},
    {kReduceScatter, "kScatter",
     "void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp reduce",
     "const op::Request request = {send, recv, std::vector<uint64_t>(op::kRanks, count), type, "
     "reduce};"},
    {kScatter, "kScatter",
     "void* send, void* recv, uint64_t count, HcclDataType type, uint32_t root",
     R"(const std::vector<uint64_t> counts(op::kRanks, count);
  const op::Request request = {send, recv, counts, type, HCCL_REDUCE_SUM, root};)"},
    {kAllGatherV, "kGather",
     "void* send, uint64_t, void* recv, const void* recv_counts, const void* displacements,\n"
     "    HcclDataType type",
     R"(const auto* counts = static_cast<const uint64_t*>(recv_counts);
  op::Request request = {send, recv, {counts, counts + op::kRanks}, type};
  request.displacements = static_cast<const uint64_t*>(displacements);)"},
    {kReduceScatterV, "kScatter",
     "void* send, const void* send_counts, const void* displacements, void* recv, uint64_t,\n"
     "    HcclDataType type, HcclReduceOp reduce",
     R"(const auto* counts = static_cast<const uint64_t*>(send_counts);
  op::Request request = {send, recv, {counts, counts + op::kRanks}, type, reduce};
  request.displacements = static_cast<const uint64_t*>(displacements);)"},
    {kAllToAll, "kExchange",
     "void* send, uint64_t count, HcclDataType type, void* recv, uint64_t recv_count,\n"
     "    HcclDataType recv_type",
     R"(if (recv_count != count || recv_type != type) return HCCL_E_PARA;
  const op::Request request = {send, recv, std::vector<uint64_t>(op::kRanks * op::kRanks, count), type};)"},
    {kAllToAllVC, "kExchange",
     "void* send, const void* matrix, HcclDataType type, void* recv, HcclDataType recv_type",
     R"(if (recv_type != type) return HCCL_E_PARA;
  const auto* counts = static_cast<const uint64_t*>(matrix);
  const op::Request request = {send, recv, {counts, counts + op::kRanks * op::kRanks}, type};)"},
});

}  // namespace

const EntryForm* EntryFormOf(OpType op) {
  const auto* const form = std::ranges::find(kForms, op, &EntryForm::op);
  return form == kForms.end() ? nullptr : form;
}

std::string EntryFile(const EntryForm& form, std::string_view entry) {
  return fmt::format(R"(// The operator. It takes the arguments of HCCL's own {}.
#include "operator.h"

OP_EXPORT HcclResult {}(
    {},
    HcclComm comm, aclrtStream stream) {{
  if (const HcclResult result = op::CheckShape(comm); result != HCCL_SUCCESS) return result;
  {}
  return op::Run(request, comm, stream);
}}
)",
                     LowerNameOf(form.op), entry, form.parameters, form.body);
}

}  // namespace hcclsim::codegen
