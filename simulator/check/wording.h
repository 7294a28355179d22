// The phrases that findings are made of.
#pragma once

#include <span>
#include <string>

#include "tasks/schedule.h"

namespace hcclsim::check {

// A user's text with its control bytes escaped.
std::string Printable(std::string_view text);

std::string Counted(uint64_t count, std::string_view noun);  // "1 error", "2 errors"

// "rank 3", "ranks 0-2 and 4". `ranks` is sorted.
std::string RanksText(std::span<const Rank> ranks);

std::string RangeText(const Resources& resources, Range range);  // "1:ccl[8, 16)"

// "p2p_memcpy 0:ccl+0 -> 1:ccl+8, 8 bytes"
std::string TaskText(const Resources& resources, const Segment& segment, const Task& task);

// What a program's author calls the stream of a task and all that it names, a sentence for each:
// "rank 0 stream 1 is thread 0, acquired at op.cc:41".
std::vector<std::string> LabelNotes(const Resources& resources, StreamId stream,
                                    const Segment& segment, const Task& task);

std::string ClaimText(const Collective* claim);  // "allreduce of 6 fp32 by sum"

// A buffer's name without its digits, which is the same for the buffers of different calls.
std::string BufferFamily(const Buffer& buffer);

}  // namespace hcclsim::check
