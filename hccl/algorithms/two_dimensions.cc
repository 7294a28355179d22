// Algorithms that keep the links inside a server and those between servers busy at once.
#include <cmath>

#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

namespace {

// Rows are servers. Where the members fill one server, or each has its own, the grid is the most
// nearly square one.
struct Grid {
  explicit Grid(const Group& group) : width(static_cast<int>(group.seating().per_server)) {
    if (width == 1 || width == group.size()) {
      for (width = static_cast<int>(std::ceil(std::sqrt(group.size())));
           group.size() % width != 0;) {
        ++width;
      }
    }
    height = group.size() / width;
    x = group.me() % width;
    y = group.me() / width;
  }

  int At(int column, int row) const {
    return (row % height + height) % height * width + (column + width) % width;
  }

  int width;
  int height = 0;
  int x = 0;
  int y = 0;
};

using PartOfSlice = std::function<Extent(Extent, uint32_t)>;

// Part 0 of every slice is reduced along rows and then columns, while part 1 goes the other way.
void CrossedReduceScatter(const Group& group, const PartOfSlice& part_of,
                          const Primitive& down_column) {
  const Grid grid(group);
  std::vector<Rank> row_members;
  std::vector<Rank> column_members;
  const Group row = group.Every(grid.At(0, grid.y), 1, grid.width, group.whole(), row_members);
  const Group column = group.Every(grid.x, grid.width, grid.height, group.whole(), column_members);
  // Reduces, along this member's row or column, the slices of row or column `line`.
  const auto reduce = [&](bool along_row, int line, uint32_t part) {
    const int length = along_row ? grid.width : grid.height;
    std::vector<Extent> slices;
    slices.reserve(static_cast<size_t>(length));
    for (int index = 0; index < length; ++index) {
      slices.push_back(
          part_of(group.Slice(along_row ? grid.At(index, line) : grid.At(line, index)), part));
    }
    along_row ? MeshReduceScatter(row.WithSlices(slices)) : down_column(column.WithSlices(slices));
  };
  group.plan().Concurrently(2, [&](uint32_t part) {
    group.plan().Concurrently(
        static_cast<uint32_t>(part == 0 ? grid.height : grid.width),
        [&](uint32_t line) { reduce(part == 0, static_cast<int>(line), part); });
  });
  group.plan().Concurrently(
      2, [&](uint32_t part) { reduce(part == 1, part == 1 ? grid.y : grid.x, part); });
}

void Mesh2dReduceScatter(const Group& group) {
  CrossedReduceScatter(
      group, [](Extent slice, uint32_t part) { return PartOf(slice, part, 2); }, MeshReduceScatter);
}

void ParallelReduceScatter(const Group& group) {
  const double ratio = group.plan().setting().split_ratio;
  const auto part_of = [ratio](Extent slice, uint32_t part) {
    const auto exact = static_cast<uint64_t>(static_cast<double>(slice.bytes) * ratio);
    const uint64_t first = std::min(slice.bytes, (exact + 127) / 128 * 128);
    return part == 0 ? Extent{slice.offset, first}
                     : Extent{slice.offset + first, slice.bytes - first};
  };
  CrossedReduceScatter(group, part_of, NhrReduceScatter);
}

// In step k the mesh reduces the blocks of server y - 1 - k, while the ring passes on the block
// that the mesh finished the step before.
void PipelineReduceScatter(const Group& group) {
  const Grid grid(group);
  for (int k = 0; k < grid.height; ++k) {
    const int server = grid.y - 1 - k;
    const Extent mine = group.Slice(grid.At(grid.x, server));
    for (int j = 1; j < grid.width; ++j) {
      group.SendToReduce(grid.At(grid.x + j, grid.y), group.Slice(grid.At(grid.x + j, server)), j);
      group.ReceiveAndReduce(grid.At(grid.x - j, grid.y), mine, j);
    }
    if (k > 0) {
      group.SendToReduce(grid.At(grid.x, grid.y + 1), group.Slice(grid.At(grid.x, server + 1)), 0);
      group.ReceiveAndReduce(grid.At(grid.x, grid.y - 1), mine, 0);
    }
    group.EndStep();
  }
}

}  // namespace

Algorithm Mesh2d() {
  return {.name = "mesh_2d",
          .summary = "meshes along rows and columns, each first for half of the data",
          .reduce_scatter = Mesh2dReduceScatter,
          .runs_on_vector_cores = true};
}

Algorithm Parallel() {
  return {.name = "parallel",
          .summary = "the 950's mesh then NHR on one part, NHR then mesh on the other",
          .reduce_scatter = ParallelReduceScatter,
          .uses_split_ratio = true};
}

Algorithm Pipeline() {
  return {.name = "pipeline",
          .summary = "a ring between servers, overlapped with the mesh inside each",
          .reduce_scatter = PipelineReduceScatter,
          .all_to_all = PipelineAllToAll,
          .block_routing = BlockRouting::kRelayed,
          .hccl_names = {.in_hccl_algo = "pipeline"}};
}

}  // namespace hcclsim::algorithms
