#include "simulator/job/thorough.h"

#include <numeric>
#include <set>

#include "simulator/job/resolve.h"
#include "simulator/job/saved_cluster.h"

namespace hcclsim::job {
namespace {

using namespace internal;

// A prime, so that no block of it is aligned and no number of ranks divides it.
constexpr uint64_t kOddCount = 1031;
// Above this, for each rank, a case is proved without moving its bytes.
constexpr uint64_t kMostMovedBytes = uint64_t{4} << 20;
// So that input and output fit a device.
constexpr uint64_t kMostBufferBytes = uint64_t{24} << 30;

struct Shape {
  std::string preset;  // empty for the request's own
  Cluster cluster;
};

// By their number of ranks. The default cluster stands for its chip, so it gains a second server.
std::vector<Shape> ShapesOf(const Cluster& given, bool named) {
  std::vector<Shape> shapes = {{"", given}};
  if (PresetOf(given).empty()) return shapes;
  const uint32_t most_servers = named ? given.servers() : 2;
  const Rank most_devices = given.ranks() / given.servers();
  const std::set<std::pair<uint32_t, Rank>> smaller = {{1, 2}, {1, 3}, {1, 4}, {1, most_devices},
                                                       {2, 1}, {2, 2}, {2, 3}, {3, 1}};
  for (const auto& [servers, devices] : smaller) {
    const bool ideal = given.chip() == Chip::kIdeal;
    const Rank ranks = servers * devices;
    if (ranks < 2 || (ideal ? servers > 1 || ranks >= given.ranks()
                            : servers > most_servers || devices > most_devices ||
                                  (servers == given.servers() && devices == most_devices))) {
      continue;
    }
    const std::string preset =
        ideal ? fmt::format("ideal:{}", ranks)
              : fmt::format("{}:{}x{}", NameOf(given.chip()), servers, devices);
    if (const absl::StatusOr<Cluster> cluster = Cluster::FromPreset(preset); cluster.ok()) {
      shapes.push_back({preset, *cluster});
    }
  }
  std::ranges::stable_sort(shapes, {}, [](const Shape& shape) {
    return std::pair(shape.cluster.ranks(), shape.cluster.servers());
  });
  return shapes;
}

// Around the sizes at which a call fills the HCCL buffer or half of it, alone or with all ranks.
std::set<uint64_t> CountsOf(uint64_t element, Rank ranks, uint64_t buffsize) {
  std::set<uint64_t> counts = {0, 1, 3, ranks, 128, kOddCount, 65536, 65537};
  for (const uint64_t bytes : {buffsize / ranks, 2 * buffsize / ranks, buffsize, 2 * buffsize}) {
    counts.insert({bytes / element - 1, bytes / element, bytes / element + 1});
  }
  counts.insert(5 * buffsize / element + kOddCount);
  return counts;
}

// Some blocks are empty, and no two neighbours are alike.
std::vector<std::vector<uint64_t>> UnevenCounts(OpType op, Rank ranks, uint64_t unit) {
  const bool with_itself = op != OpType::kBatchSendRecv;
  std::vector<std::vector<uint64_t>> rows(HasMatrix(op) ? ranks : 1);
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < ranks; ++column) {
      rows[row].push_back(row != column || with_itself ? (2 * row + 3 * column + 2) % 5 * unit : 0);
    }
  }
  return rows;
}

class Tester {
 public:
  Tester(const CustomOperator& custom, const ExecRequest& request, const Context& context)
      : custom_(custom), request_(request), context_(context) {}

  // Stops at the first case that fails.
  absl::Status Test(const Shape& shape, ThoroughResult& result) {
    shape_ = &shape;
    for (const TestCase& test : Cases()) {
      HCCLSIM_ASSIGN_OR_RETURN(std::optional<ExecResult> run, Try(test));
      if (!run) continue;
      if (Fails(*run)) {
        result.failure = {Sized(test), *std::move(run)};
        return Shrink(*result.failure);
      }
      if (run->declined) {
        if (!first_refusal_) first_refusal_ = {Sized(test), *std::move(run)};
        result.declined.push_back(Sized(test));
        continue;
      }
      ++result.passed;
      for (const Finding& warning : run->findings) {
        if (std::ranges::count(result.warnings, warning.kind, &Finding::kind) == 0) {
          result.warnings.push_back(warning);
        }
      }
    }
    return absl::OkStatus();
  }

  const std::optional<ThoroughResult::Failure>& first_refusal() const { return first_refusal_; }

 private:
  static bool Fails(const ExecResult& run) { return !run.right() && !run.declined; }
  Rank ranks() const { return shape_->cluster.ranks(); }
  TestCase Plain(uint64_t count) const {
    return {shape_->preset, custom_.collective, {.count = count}, custom_.repeat};
  }

  // The plain call with one thing changed.
  std::vector<TestCase> Variations(uint64_t count, bool with_types) const {
    using enum DataType;
    const OperatorRequest& given = custom_.collective;
    const OpType op = *given.op;
    std::vector<TestCase> tests;
    const auto add = [&]() -> TestCase& { return tests.emplace_back(Plain(count)); };
    if (custom_.repeat == 1) add().repeat = 3;
    if (!given.in_place && op != OpType::kBroadcast) add().collective.in_place = true;
    for (const Rank root : std::set<Rank>{1, ranks() - 1}) {
      if (!given.root && HasRoot(op)) add().collective.root = root;
    }
    if (!with_types) return tests;
    for (const DataType type : {kInt8, kFp16, kBfp16, kInt32, Reduces(op) ? kInt16 : kInt64}) {
      if (!given.dtype) add().collective.dtype = type;
    }
    for (const ReduceOp reduce : {ReduceOp::kMax, ReduceOp::kMin}) {
      if (!given.reduce && Reduces(op)) add().collective.reduce = reduce;
    }
    if (HasBlockCounts(op) || (HasMatrix(op) && op != OpType::kSend && op != OpType::kRecv)) {
      add().size = {.counts = UnevenCounts(op, ranks(), count)};
    }
    return tests;
  }

  // The small ones first.
  std::vector<TestCase> Cases() const {
    const std::set<uint64_t> counts =
        CountsOf(SizeOf(custom_.collective.dtype.value_or(DataType::kFp32)), ranks(),
                 request_.build.buffsize.value_or(kDefaultBuffsize));
    std::vector<TestCase> tests;
    for (const uint64_t count : counts) {
      tests.push_back(Plain(count));
      if (count != 1 && count != kOddCount && count != *counts.rbegin()) continue;
      std::ranges::move(Variations(count, /*with_types=*/count <= kOddCount),
                        std::back_inserter(tests));
    }
    return tests;
  }

  // Of the largest buffer. Empty if HCCL has no such call.
  std::optional<uint64_t> BytesOf(const TestCase& test) const {
    const absl::StatusOr<Collective> collective =
        CollectiveOf(test.collective, test.size, ranks(), {});
    if (!collective.ok()) return std::nullopt;
    uint64_t most = 0;
    for (Rank rank = 0; rank < ranks(); ++rank) {
      most = std::max(
          {most, InputBytes(*collective, ranks(), rank), OutputBytes(*collective, ranks(), rank)});
    }
    return most;
  }

  TestCase Sized(TestCase test) const {
    test.no_data = request_.no_data || BytesOf(test) > kMostMovedBytes;
    return test;
  }

  // Empty if the case cannot run.
  absl::StatusOr<std::optional<ExecResult>> Try(const TestCase& test) const {
    if (BytesOf(test).value_or(UINT64_MAX) > kMostBufferBytes) return std::nullopt;
    ExecRequest request = request_;
    request.cluster = {.loaded = shape_->cluster};
    request.no_data = Sized(test).no_data;
    request.quiet = true;
    if (context_.progress != nullptr) context_.progress->Advance(1);
    return ExecOperator({custom_.library, custom_.entry, test.collective, test.repeat, false},
                        test.size, request,
                        {.name_of = context_.name_of, .registry = context_.registry});
  }

  // Gives whether `test` fails too, and then puts it in the place of `smallest`.
  absl::StatusOr<bool> Replace(ThoroughResult::Failure& smallest, const TestCase& test) const {
    HCCLSIM_ASSIGN_OR_RETURN(std::optional<ExecResult> run, Try(test));
    if (!run || !Fails(*run)) return false;
    smallest = {Sized(test), *std::move(run)};
    return true;
  }

  // Afterwards one call less passes, and so does one element less.
  absl::Status Shrink(ThoroughResult::Failure& smallest) const {
    if (TestCase fewer = smallest.test; fewer.repeat-- > custom_.repeat + 1) {
      HCCLSIM_RETURN_IF_ERROR(Replace(smallest, fewer).status());
    }
    for (uint64_t least = 0; smallest.test.size.count > least;) {
      TestCase smaller = smallest.test;
      smaller.size.count = std::midpoint(least, *smaller.size.count);
      HCCLSIM_ASSIGN_OR_RETURN(const bool fails, Replace(smallest, smaller));
      if (!fails) least = *smaller.size.count + 1;
    }
    return absl::OkStatus();
  }

  const CustomOperator& custom_;
  const ExecRequest& request_;
  const Context& context_;
  const Shape* shape_ = nullptr;
  std::optional<ThoroughResult::Failure> first_refusal_;
};

}  // namespace

absl::StatusOr<ThoroughResult> TestThoroughly(const CustomOperator& custom,
                                              const ExecRequest& request, const Context& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const Cluster cluster, OpenCluster(request.cluster, context));
  HCCLSIM_RETURN_IF_ERROR(
      CollectiveOf(custom.collective, {.count = 1}, cluster.ranks(), context).status());
  StartPhase(context, "testing the operator");
  ThoroughResult result;
  Tester tester(custom, request, context);
  for (const Shape& shape :
       ShapesOf(cluster, /*named=*/request.cluster.spec || request.cluster.loaded)) {
    const std::string name = PresetOf(shape.cluster);
    result.clusters.push_back(name.empty() ? "the given cluster" : name);
    HCCLSIM_RETURN_IF_ERROR(tester.Test(shape, result));
    if (result.failure) return result;
  }
  if (result.passed == 0) result.failure = tester.first_refusal();
  return result;
}

}  // namespace hcclsim::job
