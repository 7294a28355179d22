// Small schedules in a form that is easy to generate, edit and explore.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

namespace hcclsim::test {

enum BufferName { kIn, kOut, kCcl };

struct Place {
  int rank = 0;
  int buffer = kCcl;
  int offset = 0;
};

// A task or a request, under its name in the schedule file.
struct Step {
  std::string name;
  Place src;
  Place src2;
  Place dst;
  int size = 0;
  std::string reduce = "sum";
  int owner = 0;
  int notify = 0;
  unsigned value = 0;
  int queue = 0;
  bool complete = false;
  std::vector<Step> requests;
};

// Elements are fp16, and a block is two of them.
inline constexpr int kElement = 2;
inline constexpr int kBlock = 2 * kElement;

struct Program {
  std::string op;  // allreduce, allgather, reducescatter, alltoall or none
  int ranks = 0;
  int repeat = 1;
  std::map<std::pair<int, int>, std::vector<Step>> streams;  // by rank and number

  int BytesOf(int buffer) const;
  std::string File() const;
};

// A mesh algorithm with a random operator, transport, and way to fork and join.
Program CorrectProgram(std::mt19937& random);
// A few streams of one rank that signal each other at random.
Program SignalTangle(std::mt19937& random);
// The same with doorbells of one queue, whose moves and notifies come in any order.
Program DoorbellTangle(std::mt19937& random);
// Drops, repeats or swaps a task, shifts an offset, or changes a notify, stream or flag.
void Edit(Program& program, std::mt19937& random);

}  // namespace hcclsim::test
