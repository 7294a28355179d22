#include "tests/check/program.h"

#include <fmt/core.h>

#include <array>

namespace hcclsim::test {
namespace {

int Below(int bound, std::mt19937& random) {
  return static_cast<int>(random() % static_cast<unsigned>(bound));
}

Step Signal(std::string name, int owner, int notify, unsigned value = 0) {
  return {.name = std::move(name), .owner = owner, .notify = notify, .value = value};
}

Step Move(std::string name, Place src, Place dst, int size = kBlock) {
  return {.name = std::move(name), .src = src, .src2 = dst, .dst = dst, .size = size};
}

std::string Members(const Step& step) {
  const auto place = [](Place at) {
    return fmt::format("\"{}:{}+{}\"", at.rank,
                       std::array{"input", "output", "ccl"}[static_cast<size_t>(at.buffer)],
                       at.offset);
  };
  if (step.name == "ub_send") {
    std::string requests;
    for (const Step& request : step.requests) {
      requests += fmt::format(R"({}{{"verb":"{}",{}}})", requests.empty() ? "" : ",", request.name,
                              Members(request));
    }
    return fmt::format(R"("queue":{0},"peer":{0},"complete":{1},"requests":[{2}])", step.queue,
                       step.complete, requests);
  }
  if (step.size == 0) {
    return fmt::format(R"("notify":"{}:{}"{})", step.owner, step.notify,
                       step.value != 0 ? fmt::format(",\"value\":{}", step.value) : "");
  }
  return fmt::format(R"("src":{},"dst":{},"size":{},"reduce":"{}"{})", place(step.src),
                     place(step.dst), step.size, step.reduce,
                     step.name == "local_reduce" ? ",\"src2\":" + place(step.src2) : "");
}

// The steps by which `rank` fetches its block from `peer`, or pushes the peer's, and both know it
// is done.
std::vector<Step> Exchange(const Program& program, int rank, int peer, bool pulls, bool queued,
                           bool inline_reduce) {
  constexpr int kReady = 10;
  constexpr int kDone = 20;
  const int sender = pulls ? peer : rank;
  const int receiver = pulls ? rank : peer;
  const bool blocks = program.BytesOf(kIn) > kBlock;
  const Place src{sender, kIn, blocks ? receiver * kBlock : 0};
  const Place dst{receiver, kCcl, inline_reduce ? 0 : sender * kBlock};
  std::vector steps = {Signal("remote_record", peer, kReady + rank),
                       Signal("wait", rank, kReady + peer)};
  if (queued) {
    const std::string verb =
        std::string(pulls ? "read" : "write") + (inline_reduce ? "_reduce" : "");
    steps.push_back({.name = "ub_send",
                     .queue = peer,
                     .complete = true,
                     .requests = {Move(verb, src, dst), Signal("notify", peer, kDone + rank)}});
  } else {
    steps.push_back(Move(inline_reduce ? "sdma_reduce" : "p2p_memcpy", src, dst));
    steps.push_back(Signal("remote_record", peer, kDone + rank));
  }
  steps.push_back(Signal("wait", rank, kDone + peer));
  return steps;
}

void EditStep(Step& step, std::mt19937& random) {
  if (!step.requests.empty()) {
    std::vector<Step>& requests = step.requests;
    switch (Below(4, random)) {
      case 0:
        step.complete = !step.complete;
        return;
      case 1:
        return std::swap(requests.front(), requests.back());
      case 2:
        return requests.pop_back();
      default:
        return EditStep(requests[random() % requests.size()], random);
    }
  }
  if (step.size == 0) {
    if (step.value != 0) step.value = 1 + static_cast<unsigned>(Below(7, random));
    if (step.value == 0) step.notify = Below(4, random) * 10 + Below(3, random);
    return;
  }
  Place& place = *std::array{&step.src, &step.src2, &step.dst}[random() % 3];
  switch (Below(5, random)) {
    case 0:
      step.size = 1 + Below(2 * kBlock, random);
      return;
    case 1:
      place.buffer = Below(3, random);
      return;
    case 2:
      step.reduce = "max";
      return;
    default:
      place.offset = std::max(
          0, place.offset + std::array{-kBlock, -kElement, 1, kElement, kBlock}[random() % 5]);
  }
}

}  // namespace

int Program::BytesOf(int buffer) const {
  if (buffer == kCcl) return (ranks + 1) * kBlock;
  const bool whole = op == "alltoall" || op == (buffer == kIn ? "reducescatter" : "allgather");
  return whole ? ranks * kBlock : kBlock;
}

std::string Program::File() const {
  std::string file = fmt::format(
      R"({{"format":"hccl-schedule","version":1,"ranks":{},"op":"{}","count":{},"dtype":"fp16","input_bytes":{},"output_bytes":{},"ccl_bytes":{}}})"
      "\n",
      ranks, op, kBlock / kElement, BytesOf(kIn), BytesOf(kOut), BytesOf(kCcl));
  for (const auto& [stream, steps] : streams) {
    for (const Step& step : steps) {
      file += fmt::format(R"({{"rank":{},"stream":{},"task":"{}",{}}})"
                          "\n",
                          stream.first, stream.second, step.name, Members(step));
    }
  }
  return file;
}

Program CorrectProgram(std::mt19937& random) {
  Program program{
      .op = std::array{"allreduce", "allgather", "reducescatter", "alltoall"}[random() % 4],
      .ranks = 2 + Below(2, random),
      .repeat = Below(4, random) == 0 ? 2 : 1};
  const bool reduces = program.op == "allreduce" || program.op == "reducescatter";
  const bool inline_reduce = reduces && Below(2, random) == 0;
  const bool pulls = Below(2, random) == 0;
  const bool queued = Below(2, random) == 0;
  const bool counting = Below(2, random) == 0;
  // One rank with sub-streams is enough, and keeps the interleavings few.
  const int forking_rank = Below(program.ranks + 1, random);
  for (int rank = 0; rank < program.ranks; ++rank) {
    std::vector<Step>& main = program.streams[{rank, 0}];
    main.push_back(Move("local_copy",
                        {rank, kIn, program.BytesOf(kIn) > kBlock ? rank * kBlock : 0},
                        {rank, kCcl, inline_reduce ? 0 : rank * kBlock}));
    const unsigned peer_bits = ((1U << program.ranks) - 1) & ~(1U << rank);
    std::vector<Step> join;
    if (rank == forking_rank && counting) {
      main.push_back(Signal("post_value", rank, 40, peer_bits));
      join.push_back(Signal("wait_value", rank, 41, peer_bits));
    }
    for (int peer = 0; peer < program.ranks; ++peer) {
      if (peer == rank) continue;
      std::vector<Step>& lane = rank == forking_rank ? program.streams[{rank, peer + 1}] : main;
      if (rank == forking_rank) {
        lane.push_back(counting ? Signal("wait_bits", rank, 40, 1U << peer)
                                : Signal("wait", rank, peer));
      }
      for (const Step& step : Exchange(program, rank, peer, pulls, queued, inline_reduce)) {
        lane.push_back(step);
      }
      if (rank != forking_rank) continue;
      lane.push_back(counting ? Signal("post_bits", rank, 41, 1U << peer)
                              : Signal("local_record", rank, 30 + peer));
      if (!counting) main.push_back(Signal("local_record", rank, peer));
      if (!counting) join.push_back(Signal("wait", rank, 30 + peer));
    }
    main.insert(main.end(), join.begin(), join.end());
    for (int peer = 1; reduces && !inline_reduce && peer < program.ranks; ++peer) {
      main.push_back(Move("local_reduce", {rank, kCcl, peer * kBlock}, {rank, kCcl, 0}));
    }
    main.push_back(Move("local_copy", {rank, kCcl, 0}, {rank, kOut, 0}, program.BytesOf(kOut)));
  }
  return program;
}

Program SignalTangle(std::mt19937& random) {
  Program program{.op = "none", .ranks = 1};
  const auto any_stream = [&]() -> std::vector<Step>& {
    return program.streams[{0, Below(3, random)}];
  };
  // Each signal is appended before its wait, so at least one interleaving gets through.
  for (int rounds = 2 + Below(5, random); rounds > 0; --rounds) {
    const unsigned bits = 1 + static_cast<unsigned>(Below(3, random));
    const int notify = Below(3, random);
    switch (Below(5, random)) {
      case 0:
        any_stream().push_back(
            Signal(Below(2, random) == 0 ? "post_bits" : "post_value", 0, 40, bits));
        any_stream().push_back(
            Signal(Below(2, random) == 0 ? "wait_bits" : "wait_value", 0, 40, bits));
        break;
      case 1:
        any_stream().push_back(Move(Below(2, random) == 0 ? "local_copy" : "sdma_reduce",
                                    {0, kCcl, 0}, {0, kCcl, kBlock}));
        break;
      case 2:
        any_stream().push_back({.name = "ub_send",
                                .complete = Below(2, random) == 0,
                                .requests = {Signal("notify", 0, notify)}});
        any_stream().push_back(Signal("wait", 0, notify));
        break;
      default:
        any_stream().push_back(Signal("local_record", 0, notify));
        any_stream().push_back(Signal("wait", 0, notify));
    }
  }
  return program;
}

Program DoorbellTangle(std::mt19937& random) {
  Program program{.op = "none", .ranks = 1};
  const auto stream = [&](int number) -> std::vector<Step>& {
    return program.streams[{0, number}];
  };
  const auto any_move = [&](std::string name) {
    const int half = Below(2, random) * kElement;
    return Move(std::move(name), {0, kCcl, half}, {0, kCcl, kBlock + half}, kElement);
  };
  int notifies = 0;
  // The stream that waits for a signal mostly goes next, so that the order is often complete.
  int turn = 0;
  for (int rounds = 2 + Below(3, random); rounds > 0; --rounds) {
    if (Below(8, random) == 0) turn = Below(2, random);
    if (Below(4, random) == 0) stream(turn).push_back(any_move("local_copy"));
    Step doorbell = {.name = "ub_send", .complete = Below(2, random) == 0};
    const int first_notify = notifies;
    for (int requests = Below(3, random); requests > 0; --requests) {
      doorbell.requests.push_back(Below(2, random) == 0 ? any_move("write")
                                                        : Signal("notify", 0, notifies++));
    }
    stream(turn).push_back(doorbell);
    for (int notify = first_notify; notify < notifies; ++notify) {
      turn = Below(2, random);
      stream(turn).push_back(Signal("wait", 0, notify));
    }
  }
  stream(turn).push_back({.name = "ub_send", .complete = true});
  stream(turn).push_back(Signal("local_record", 0, notifies));
  stream(0).push_back(Signal("wait", 0, notifies));
  return program;
}

void Edit(Program& program, std::mt19937& random) {
  auto& [stream, steps] =
      *std::next(program.streams.begin(), Below(static_cast<int>(program.streams.size()), random));
  if (steps.empty()) return;
  const auto step = steps.begin() + Below(static_cast<int>(steps.size()), random);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the insert may move its source.
  const Step copy = *step;
  switch (Below(8, random)) {
    case 0:
      steps.erase(step);
      return;
    case 1:
      steps.insert(step, copy);
      return;
    case 2:
    case 3:
      if (step + 1 != steps.end()) std::iter_swap(step, step + 1);
      return;
    case 4: {
      steps.erase(step);
      std::vector<Step>& other = program.streams[{stream.first, Below(3, random)}];
      other.insert(other.begin() + Below(static_cast<int>(other.size()) + 1, random), copy);
      return;
    }
    default:
      EditStep(*step, random);
  }
}

}  // namespace hcclsim::test
