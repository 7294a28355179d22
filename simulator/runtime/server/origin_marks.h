// Gives an origin to tasks that the builder appends, which knows of none. A mark goes into a stream
// before them, and is taken out again when the segment is complete.
#pragma once

#include "simulator/runtime/server/call_sites.h"

namespace hcclsim::runtime {

class OriginMarks {
 public:
  OriginMarks(ScheduleWriter& writer, const CallSites& sites) : writer_(writer), sites_(sites) {}

  // The tasks of `stream` come from `site`, up to its next mark.
  void Mark(StreamId stream, SiteId site);
  const CallSites& sites() const { return sites_; }
  // As ScheduleWriter::TakeSegment, with origins in place of marks.
  SegmentPtr TakeSegment();

 private:
  ScheduleWriter& writer_;
  const CallSites& sites_;
  std::vector<SiteId> marked_;    // by stream: of its latest mark
  std::vector<SiteId> in_force_;  // by stream: at the end of the last segment
};

}  // namespace hcclsim::runtime
