#include "hccl/formats/collective_json.h"

#include "hccl/formats/claim_size.h"
#include "hccl/text/reduction.h"

namespace hcclsim {
namespace {

// A list of numbers, or a list of rows of `ranks` numbers each.
absl::StatusOr<std::vector<uint64_t>> ReadTable(const Json& table, Rank ranks) {
  std::vector<uint64_t> numbers;
  if (!table.present()) return numbers;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> rows, table.Items());
  for (const Json& row : rows) {
    const std::vector<Json> cells = row.is_array() ? *row.Items() : std::vector{row};
    if (row.is_array() && cells.size() != ranks) {
      return Invalid("{} has {} entries; a row takes {}", row.Path(), cells.size(), ranks);
    }
    for (const Json& cell : cells) {
      HCCLSIM_ASSIGN_OR_RETURN(numbers.emplace_back(), cell.Unsigned());
    }
  }
  return numbers;
}

absl::StatusOr<std::vector<PairCount>> ReadPairCounts(const Json& list, Rank ranks) {
  std::vector<PairCount> pairs;
  if (!list.present()) return pairs;
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> rows, list.Items());
  for (const Json& row : rows) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> cells, row.Items());
    if (cells.size() != 3) return row.Refuse("a sender, a receiver and a count");
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t sender, cells[0].Unsigned(0, ranks - 1));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t receiver, cells[1].Unsigned(0, ranks - 1));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t count, cells[2].Unsigned());
    pairs.push_back({static_cast<Rank>(sender), static_cast<Rank>(receiver), count});
  }
  std::ranges::sort(pairs);
  return pairs;
}

void AppendPairCounts(const std::vector<PairCount>& pairs, std::string& text) {
  text += R"(,"pair_counts":[)";
  for (const PairCount& pair : pairs) {
    text += fmt::format("{}[{},{},{}]", &pair == pairs.data() ? "" : ",", pair.sender,
                        pair.receiver, pair.count);
  }
  text += "]";
}

void AppendTable(std::string_view key, const std::vector<uint64_t>& numbers, bool matrix,
                 Rank ranks, std::string& text) {
  if (numbers.empty()) return;
  text += fmt::format(",\"{}\":{}", key, matrix ? "[[" : "[");
  for (size_t index = 0; index < numbers.size(); ++index) {
    text += fmt::format("{}{}", index == 0 ? "" : index % ranks == 0 ? "],[" : ",", numbers[index]);
  }
  text += matrix ? "]]" : "]";
}

}  // namespace

absl::Status ReadOptional(const Json& value, bool& target) {
  if (!value.present()) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(target, value.Bool());
  return absl::OkStatus();
}

absl::StatusOr<Collective> ReadCollective(const Json& object, Rank ranks) {
  Collective collective;
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, object["op"].String());
  HCCLSIM_ASSIGN_OR_RETURN(collective.op, At("op", ParseOperator(name)));
  const OpType op = collective.op;
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["dtype"], collective.dtype));
  HCCLSIM_RETURN_IF_ERROR(ReadReduction(object["reduce"], collective.reduce));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["in_place"], collective.in_place));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["zero_copy"], collective.zero_copy));
  HCCLSIM_RETURN_IF_ERROR(ReadOptional(object["deterministic"], collective.deterministic));
  if (object["count"].present() || !(HasMatrix(op) || HasBlockCounts(op))) {
    HCCLSIM_ASSIGN_OR_RETURN(collective.count, object["count"].Unsigned());
  }
  if (object["root"].present()) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t root, object["root"].Unsigned(0, ranks - 1));
    collective.root = static_cast<Rank>(root);
  }
  HCCLSIM_ASSIGN_OR_RETURN(collective.counts, ReadTable(object["counts"], ranks));
  HCCLSIM_ASSIGN_OR_RETURN(collective.displs, ReadTable(object["displs"], ranks));
  HCCLSIM_ASSIGN_OR_RETURN(collective.recv_displs, ReadTable(object["recv_displs"], ranks));
  HCCLSIM_ASSIGN_OR_RETURN(collective.pair_counts, ReadPairCounts(object["pair_counts"], ranks));
  if (HasMatrix(op) && collective.counts.empty() && collective.pair_counts.empty()) {
    const bool point_to_point = op != OpType::kAllToAllV && op != OpType::kAllToAllVC;
    if (point_to_point && object["count"].present() && ranks >= 2) {
      collective.pair_counts = {{0, 1, collective.count}};
      if (collective.displs.size() + collective.recv_displs.size() >= size_t{ranks} * ranks) {
        collective.counts = DenseCounts(collective, ranks);
        collective.pair_counts.clear();
      }
    } else {
      collective.count = 0;  // A file must list the counts of an AlltoAllV.
    }
  }
  HCCLSIM_RETURN_IF_ERROR(ValidateClaim(collective, ranks));
  return collective;
}

std::string CollectiveMembers(const Collective& collective, Rank ranks) {
  constexpr Rank kMostRanksWrittenDense = 1024;
  const bool matrix = HasMatrix(collective.op);
  const bool even_matrix = matrix && collective.counts.empty() && collective.pair_counts.empty();
  std::string text = fmt::format(R"("op":"{}","count":{},"dtype":"{}")", LowerNameOf(collective.op),
                                 even_matrix ? 0 : collective.count, LowerNameOf(collective.dtype));
  if (collective.reduce != ReduceOp::kInvalid) {
    text += fmt::format(R"(,"reduce":"{}")", LowerNameOf(collective.reduce));
  }
  if (HasRoot(collective.op)) text += fmt::format(R"(,"root":{})", collective.root);
  if (collective.in_place) text += R"(,"in_place":true)";
  if (collective.zero_copy) text += R"(,"zero_copy":true)";
  if (collective.deterministic) text += R"(,"deterministic":true)";
  if (!collective.pair_counts.empty() && ranks > kMostRanksWrittenDense) {
    AppendPairCounts(collective.pair_counts, text);
  } else {
    AppendTable("counts", matrix ? DenseCounts(collective, ranks) : collective.counts, matrix,
                ranks, text);
  }
  AppendTable("displs", collective.displs, matrix, ranks, text);
  AppendTable("recv_displs", collective.recv_displs, matrix, ranks, text);
  return text;
}

}  // namespace hcclsim
