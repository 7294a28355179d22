#include "simulator/runtime/server/call_sites.h"

namespace hcclsim::runtime {
namespace {

// Of the compiler's headers and sanitizers, or of the toolkit's inline functions.
bool IsLibraryCode(const SourceFrame& frame) {
  const auto lies_in = [&](const char* folder) {
    return frame.file.find(folder) != std::string::npos;
  };
  return frame.line == 0 || frame.file.starts_with("/usr/include/") || lies_in("/libsanitizer/") ||
         lies_in("hcomm/ccu/ccu_") || lies_in("hcomm_dlsym/ccu/ccu_");
}

}  // namespace

SiteId CallSites::Define(wire::Message& request) {
  constexpr size_t kMostCallers = 8;
  const std::string callee = request.TakeText();
  Stack stack;
  while (request.has_text()) stack.emplace_back(request.TakeText(), request.Take());
  const auto [entry, added] = ids_.try_emplace({callee, stack}, sites_.size());
  if (!added) return entry->second;
  std::vector<SourceFrame> frames;
  for (const auto& [module, address] : stack) {
    for (SourceFrame& frame : debug_info_.FramesAt(module, address)) {
      if (!IsLibraryCode(frame) && frames.size() <= kMostCallers)
        frames.push_back(std::move(frame));
    }
  }
  TaskSource source{.return_address = stack.empty() ? 0 : stack[0].second};
  uint32_t line = 0;
  if (!frames.empty()) {
    line = frames[0].line;
    source.file = frames[0].file;
    source.function = frames[0].function;
    source.callers.assign(frames.begin() + 1, frames.end());
  }
  sites_.push_back({{line, writer_.AddSource(std::move(source))}, callee});
  return entry->second;
}

TaskPlace CallSites::PlaceOf(SiteId site, Rank rank, std::string text) const {
  TaskPlace place{.rank = rank, .stream = kNoId, .text = std::move(text)};
  writer_.resources().Locate(OriginOf(site), place);
  return place;
}

std::string CallSites::Where(std::string_view verb, SiteId site) const {
  const auto [line, source] = OriginOf(site);
  if (line == 0) return "";
  return fmt::format(", {} at {}:{}", verb, writer_.resources().sources[source].file, line);
}

}  // namespace hcclsim::runtime
