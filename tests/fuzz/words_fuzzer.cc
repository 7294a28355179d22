// The values of flags, HCCL_ALGO strings, and what a CANN program sends the simulator.
// Seed lines: tests/fuzz/words.txt
// Seeds: examples/cann/*.json
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "hccl/collectives/selection.h"
#include "hccl/text/numbers.h"
#include "simulator/cli/commands.h"
#include "simulator/options/requests.h"
#include "simulator/profile/profile.h"
#include "simulator/runtime/server/kernel_file.h"
#include "simulator/runtime/wire.h"

namespace hcclsim {
namespace {

void TryFlag(const std::string& flag, const std::string& value) {
  static const cli::Command kTune = cli::TuneCommand();
  cli::Arguments arguments;
  arguments.Set("--op", {"allreduce"});
  arguments.Set("--cluster", {"ideal:2"});
  arguments.Set(flag, {value});
  options::ReadJobRequest(arguments).IgnoreError();
  // No such file opens, so the command ends once it has read its flags.
  arguments.Set("--with", {""});
  Output out;
  if (RunOnConsole(kTune, arguments, out).ok()) std::abort();
}

// The input is a message without its leading length.
void TryMessage(std::string_view bytes) {
  std::array<int, 2> ends = {};
  const uint64_t words = bytes.size() / 8;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 || write(ends[0], &words, 8) < 0 ||
      write(ends[0], bytes.data(), bytes.size()) < 0) {
    std::abort();
  }
  close(ends[0]);
  if (std::optional<wire::Message> message = wire::Message::Receive(ends[1])) {
    message->TakeList();
    message->TakeText();
  }
  close(ends[1]);
}

}  // namespace
}  // namespace hcclsim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  const std::string text(reinterpret_cast<const char*>(data), size);
  static constexpr auto kFlags = std::to_array<std::string_view>(
      {"--op",         "--dtype",     "--reduce",    "--root",           "--count",
       "--size",       "--algo",      "--buffsize",  "--expansion-mode", "--split-ratio",
       "--wqe-mode",   "--timing",    "--shard",     "--minbytes",       "--maxbytes",
       "--stepfactor", "--stepbytes", "--slow-link", "--dead-link",      "--late-rank"});
  for (const std::string_view flag : kFlags) {
    if (text.starts_with(flag)) TryFlag(std::string(flag), text.substr(flag.size()));
  }
  ParseHcclAlgo(text, OpType::kAllReduce).IgnoreError();
  BuildCollective({.op = OpType::kAllReduce, .count = 4}, Cluster::Ideal(2), {.algorithm = text})
      .IgnoreError();
  ParseBytes(text).IgnoreError();
  ParseRate(text).IgnoreError();
  ParseMicroseconds(text).IgnoreError();
  profile::ParseRanks(text, 64).IgnoreError();
  runtime::ReadKernels(text).IgnoreError();
  TryMessage(text);
  return 0;
}
