#include "simulator/runtime/ccu/trace.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace hcclsim::ccu {
namespace {

// Both ends are built together, so rows travel as their bytes.
template <typename Row>
void PutRows(const std::vector<Row>& rows, wire::Message& message) {
  static_assert(std::is_trivially_copyable_v<Row>);
  const auto* bytes = reinterpret_cast<const char*>(rows.data());
  message.PutText({bytes, bytes + rows.size() * sizeof(Row)});
}

template <typename Row>
void TakeRows(wire::Message& message, std::vector<Row>& rows) {
  const std::string bytes = message.TakeText();
  rows.resize(bytes.size() / sizeof(Row));
  if (!rows.empty()) std::memcpy(rows.data(), bytes.data(), rows.size() * sizeof(Row));
}

}  // namespace

uint64_t ArgumentsOf(const Trace& trace) {
  uint64_t count = 0;
  for (const Instruction& load : trace.arguments) count = std::max(count, uint64_t{load.count} + 1);
  return count;
}

void PutTrace(const Trace& trace, wire::Message& message) {
  PutRows(trace.arguments, message);
  PutRows(trace.code, message);
  PutRows(trace.registers, message);
  PutRows(trace.signals, message);
  PutRows(trace.channels, message);
  message.Put(trace.bodies.size());
  for (const Code& body : trace.bodies) PutRows(body, message);
  message.Put(trace.groups.size());
  for (const Group& group : trace.groups) {
    for (const Operand& word : {group.parallel, group.offsets}) {
      message.Put(word.reg).Put(word.constant);
    }
    PutRows(group.loops, message);
  }
  message.Put(trace.tags.size());
  for (const std::string& tag : trace.tags) message.PutText(tag);
  for (const uint64_t count : trace.needs) message.Put(count);
}

Trace TakeTrace(wire::Message& message) {
  Trace trace;
  TakeRows(message, trace.arguments);
  TakeRows(message, trace.code);
  TakeRows(message, trace.registers);
  TakeRows(message, trace.signals);
  TakeRows(message, trace.channels);
  trace.bodies.resize(message.Take());
  for (Code& body : trace.bodies) TakeRows(message, body);
  trace.groups.resize(message.Take());
  for (Group& group : trace.groups) {
    for (Operand* word : {&group.parallel, &group.offsets}) {
      *word = {static_cast<uint32_t>(message.Take()), message.Take()};
    }
    TakeRows(message, group.loops);
  }
  trace.tags.resize(message.Take());
  for (std::string& tag : trace.tags) tag = message.TakeText();
  for (uint64_t& count : trace.needs) count = message.Take();
  return trace;
}

}  // namespace hcclsim::ccu
