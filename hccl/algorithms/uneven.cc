// NHR_V1 and AHC: two levels over runs of members ("rows") that may differ in size.
#include <algorithm>
#include <cmath>

#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

using enum Combine;

namespace {

class Rows {
 public:
  // `starts` ends with the size of the group.
  Rows(const Group& group, std::vector<int> starts)
      : starts_(std::move(starts)), mine_(RowOf(group.me())) {}

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  int RowOf(int member) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, member) - starts_.begin()) - 1;
  }
  int mine() const { return mine_; }
  int First(int row) const { return starts_[Wrap(row)]; }
  int Size(int row) const { return starts_[Wrap(row) + 1] - First(row); }
  Group MyRow(const Group& group, std::vector<Rank>& storage) const {
    return group.Every(First(mine_), 1, Size(mine_), group.whole(), storage);
  }

 private:
  size_t Wrap(int row) const { return static_cast<size_t>((row % count() + count()) % count()); }

  std::vector<int> starts_;
  int mine_;
};

// Each row deals the slices of every row among its members and reduces them. A ring over the rows
// then brings each slice from holder to holder, and last to its owner.
void ReduceScatterByRows(const Group& group, const Rows& rows, const Primitive& within_row) {
  const int own = rows.mine();
  const int place = group.me() - rows.First(own);
  const auto first_held = [&](int member, int of_row) {
    return (member * rows.Size(of_row) + rows.Size(own) - 1) / rows.Size(own);
  };
  const auto holder = [&](int row, int slice, int of_row) {
    return rows.First(row) + slice * rows.Size(row) / rows.Size(of_row);
  };
  std::vector<Rank> members;
  const Group row = rows.MyRow(group, members);
  // A member may hold several slices of a larger row; each goes in a branch of its own.
  std::vector<std::vector<Extent>> deals;
  for (int other = 0; other < rows.count(); ++other) {
    for (int nth = 0; nth * rows.Size(own) < rows.Size(other); ++nth) {
      std::vector<Extent>& deal = deals.emplace_back();
      for (int member = 0; member < rows.Size(own); ++member) {
        const int slice = first_held(member, other) + nth;
        deal.push_back(slice < first_held(member + 1, other)
                           ? group.Slice(rows.First(other) + slice)
                           : Extent{});
      }
    }
  }
  group.plan().Concurrently(static_cast<uint32_t>(deals.size()),
                            [&](uint32_t deal) { within_row(row.WithSlices(deals[deal])); });
  for (int k = 0; k < rows.count() - 1; ++k) {
    for (int slice = first_held(place, own - 1 - k); slice < first_held(place + 1, own - 1 - k);
         ++slice) {
      group.Send(holder(own + 1, slice, own - 1 - k), group.Slice(rows.First(own - 1 - k) + slice),
                 kReduce);
    }
    for (int slice = first_held(place, own - 2 - k); slice < first_held(place + 1, own - 2 - k);
         ++slice) {
      group.Receive(holder(own - 1, slice, own - 2 - k),
                    group.Slice(rows.First(own - 2 - k) + slice), kReduce);
    }
    group.EndStep();
  }
}

// A near-square grid, filled row by row.
Rows GridOf(const Group& group) {
  const int p = group.size();
  const int root = static_cast<int>(std::sqrt(p));
  int count = root;
  while (p % count != 0) --count;
  if (p / count - count >= 5) count = p / root;
  std::vector<int> starts;
  for (int row = 0; row <= count; ++row) {
    starts.push_back(row * (p / count) + std::min(row, p % count));
  }
  return {group, starts};
}

// Runs `down_column` between a ring ReduceScatter or Scatter and a ring AllGather along each row. A
// member in the incomplete last column owns an empty slice.
void AcrossGrid(const Group& group, const std::function<void(const Group&, bool)>& along_row,
                const Primitive& down_column) {
  const Rows rows = GridOf(group);
  const int columns = rows.Size(-1);
  const int root_row = rows.RowOf(group.root());
  std::vector<Rank> members;
  const Group row = rows.MyRow(group, members)
                        .On(group.whole(), columns)
                        .WithRoot(group.root() - rows.First(root_row));
  along_row(row, rows.mine() == root_row);
  if (row.me() < columns) {
    std::vector<Rank> column;
    column.reserve(static_cast<size_t>(rows.count()));
    for (int index = 0; index < rows.count(); ++index) {
      column.push_back(group.member(rows.First(index) + row.me()));
    }
    down_column(Group(group.plan(), column, static_cast<uint32_t>(rows.mine()), row.Slice(row.me()))
                    .WithRoot(root_row));
  }
  RingAllGather(row);
}

Rows IslandsOf(const Group& group) {
  const std::span<const uint32_t> islands = group.seating().islands;
  return {group, islands.empty() ? std::vector{0, group.size()}
                                 : std::vector<int>(islands.begin(), islands.end())};
}

void AhcAllReduce(const Group& group) {
  const Rows rows = IslandsOf(group);
  const Extent whole = group.whole();
  // Equal fractions give equal bounds, so rows of 2 and 4 share every second one.
  const auto bound = [&](int row, int member) {
    const uint64_t exact =
        whole.bytes * static_cast<uint64_t>(member) / static_cast<uint64_t>(rows.Size(row));
    return whole.offset + std::min(whole.bytes, (exact + 127) / 128 * 128);
  };
  std::vector<Extent> slices;
  slices.reserve(static_cast<size_t>(rows.Size(rows.mine())));
  for (int member = 0; member < rows.Size(rows.mine()); ++member) {
    slices.push_back(
        {bound(rows.mine(), member), bound(rows.mine(), member + 1) - bound(rows.mine(), member)});
  }
  std::vector<Rank> members;
  const Group row = rows.MyRow(group, members).WithSlices(slices);
  NbReduceScatter(row);

  // Cuts this member's slice wherever another row's owner changes.
  std::vector<std::pair<Extent, std::vector<Rank>>> pieces;
  std::vector<int> owners(static_cast<size_t>(rows.count()));
  for (uint64_t at = row.Slice(row.me()).offset, end = 0; at < row.Slice(row.me()).end();
       at = end) {
    std::vector<Rank> piece_owners;
    end = whole.end();
    for (int other = 0; other < rows.count(); ++other) {
      int& owner = owners[static_cast<size_t>(other)];
      while (bound(other, owner + 1) <= at) ++owner;
      end = std::min(end, bound(other, owner + 1));
      piece_owners.push_back(group.member(rows.First(other) + owner));
    }
    pieces.emplace_back(Extent{at, end - at}, std::move(piece_owners));
  }
  group.plan().Concurrently(static_cast<uint32_t>(pieces.size()), [&](uint32_t piece) {
    const Group across(group.plan(), pieces[piece].second, static_cast<uint32_t>(rows.mine()),
                       pieces[piece].first);
    NbReduceScatter(across);
    NbAllGather(across);
  });
  NbAllGather(row);
}

}  // namespace

Algorithm NhrV1() {
  const Algorithm ring = Ring();
  return {
      .name = "nhr_v1",
      .summary = "rings along the rows and columns of a near-square grid",
      .reduce_scatter =
          [](const Group& group) { ReduceScatterByRows(group, GridOf(group), RingReduceScatter); },
      .all_reduce =
          [](const Group& group) {
            AcrossGrid(
                group, [](const Group& row, bool) { RingReduceScatter(row); },
                [](const Group& column) {
                  RingReduceScatter(column);
                  RingAllGather(column);
                });
          },
      .broadcast =
          [ring](const Group& group) {
            AcrossGrid(
                group,
                [&](const Group& row, bool has_root) {
                  if (has_root) ring.scatter(row);
                },
                ring.broadcast);
          },
      .level_order = {.top = 4},
      .hccl_names = {.in_hccl_algo = "NHR_V1"}};
}

Algorithm Ahc() {
  return {
      .name = "ahc",
      .summary = "asymmetric hierarchical concatenate, for super-pods or servers of unequal size",
      .reduce_scatter =
          [](const Group& group) { ReduceScatterByRows(group, IslandsOf(group), NbReduceScatter); },
      .all_reduce = AhcAllReduce,
      .hccl_names = {.in_hccl_algo = "AHC"}};
}

}  // namespace hcclsim::algorithms
