// The members as a grid, for the 950's algorithms of two levels: a mesh inside each server, and
// NHR over the Clos between the members that have the same index in their servers.
#pragma once

#include "hccl/algorithms/whole_call/phases.h"

namespace hcclsim::whole_call {

struct Grid {
  Grid(ThreadPlan& thread_plan, uint32_t mesh_thread, uint32_t nhr_thread)
      : plan(thread_plan),
        width(plan.call().per_server),
        height(plan.ranks() / width),
        x(plan.seat() % width),
        y(plan.seat() / width),
        block(plan.collective().count * plan.element()),
        server{plan, y * width, 1, width, x, mesh_thread},
        column{plan, x, width, height, y, nhr_thread, plan.call().several_servers} {
    const std::span<const Rank> seats = plan.call().seats;
    if (!HasRoot(plan.collective().op)) return;
    const auto root = static_cast<uint32_t>(
        std::find(seats.begin(), seats.end(), plan.collective().root) - seats.begin());
    root_x = root % width;
    root_y = root / width;
  }

  // The blocks of the caller's vector: by member of a server and then by server, or the reverse.
  Place BlockAt(Place vector, uint32_t index, uint32_t server_index) const {
    return vector + plan.call().seats[server_index * width + index] * block;
  }
  Placement BlocksByServer(Place vector) const {
    return [=, this](uint32_t member, uint32_t row) { return BlockAt(vector, member, row); };
  }
  Placement BlocksByColumn(Place vector) const {
    return [=, this](uint32_t member, uint32_t row) { return BlockAt(vector, row, member); };
  }
  // The same for this member's server or column alone.
  Placement BlocksOfServer(Place vector) const {
    return [=, this](uint32_t member, uint32_t) { return BlockAt(vector, member, y); };
  }
  Placement BlocksOfColumn(Place vector) const {
    return [=, this](uint32_t member, uint32_t) { return BlockAt(vector, x, member); };
  }

  ThreadPlan& plan;
  uint32_t width;
  uint32_t height;
  uint32_t x;
  uint32_t y;
  uint64_t block;  // the bytes of the call's count
  Team server;
  Team column;
  uint32_t root_x = 0;
  uint32_t root_y = 0;
};

}  // namespace hcclsim::whole_call
