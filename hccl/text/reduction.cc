#include "hccl/text/reduction.h"

namespace hcclsim {

absl::StatusOr<ReduceOp> ParseReduction(std::string_view text) {
  const absl::StatusOr<size_t> index =
      ParseChoice(text, std::span(EnumNames<ReduceOp>::kMembers).first(4));
  if (index.ok()) return static_cast<ReduceOp>(*index);
  const bool averages =
      SameName(text, "avg") || SameName(text, "average") || SameName(text, "mean");
  return Invalid(
      "{}{}", MessageOf(index.status()),
      averages ? "; HCCL has no average, so use sum and then divide by the number of ranks" : "");
}

absl::Status ReadReduction(const Json& value, ReduceOp& reduce) {
  if (!value.present()) return absl::OkStatus();
  absl::StatusOr<ReduceOp> read = value.As<ReduceOp>();
  if (!read.ok()) read = At(value.Path(), ParseReduction(value.Text()));
  HCCLSIM_ASSIGN_OR_RETURN(reduce, read);
  return absl::OkStatus();
}

}  // namespace hcclsim
