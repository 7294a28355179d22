// HCCL's choice of an algorithm, as one table of rules for each chip. The first rule that lists the
// call's operator and whose condition holds decides.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "hccl/collectives/collectives.h"
#include "hccl/collectives/hccl_algo.h"
#include "hccl/collectives/topology.h"

namespace hcclsim::rules {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;

// All that a rule may look at.
struct Call {
  const Collective& collective;
  const Cluster& cluster;
  const Topology& topology;
  const BuildOptions& options;
  const HcclAlgo& wanted;

  OpType op = collective.op;
  Rank ranks = topology.size();
  uint32_t servers = topology.servers();  // the two meshes of an A2 Box16 count as two
  uint32_t pods = topology.pods();
  uint32_t devices = topology.extent(0);  // in each server, or their greatest common divisor
  bool even_servers = devices * servers == ranks;
  bool even_pods = topology.extent(2) == pods;
  bool deterministic = collective.deterministic;
  uint64_t bytes = DataSizeOf(collective, ranks);  // the whole vector, or the most that one sends
  // One rank's share of `bytes`; for AllGatherV and ReduceScatterV, the largest.
  uint64_t block = HasBlockCounts(op) && !collective.counts.empty()
                       ? std::ranges::max(collective.counts) * SizeOf(collective.dtype)
                       : bytes / ranks;
  bool aiv = options.mode == ExpansionMode::kAiv;  // as asked; a rule may still fall back
  bool aiv_only = aiv && options.aiv_only;

  // True for an operator that does not reduce.
  bool ReducesInline(Transport transport) const {
    return !Reduces(op) ||
           CanReduceInline(cluster.chip(), transport, collective.dtype, collective.reduce);
  }
};

class Operators {
 public:
  constexpr Operators(std::initializer_list<OpType> operators) {
    for (const OpType op : operators) bits_ |= 1U << static_cast<unsigned>(op);
  }
  static constexpr Operators All() {
    Operators all = {};
    all.bits_ = UINT32_MAX;
    return all;
  }
  constexpr bool Has(OpType op) const { return (bits_ >> static_cast<unsigned>(op) & 1) != 0; }

 private:
  uint32_t bits_ = 0;
};

inline constexpr Operators kAllToAlls = {OpType::kAllToAll, OpType::kAllToAllV,
                                         OpType::kAllToAllVC};
inline constexpr Operators kPointToPoint = {OpType::kSend, OpType::kRecv, OpType::kBatchSendRecv};

struct Rule {
  Operators operators;
  bool (*holds)(const Call&);
  // As BuildOptions::algorithm names it. {0}, {1} and {2} stand for the table's `levels`.
  std::string_view algorithm;
  // HCCL's executor. {} stands for the operator as HCCL writes it, such as ReduceScatterV.
  std::string_view hccl_name;
  std::string_view reason;
  std::string_view source;  // the file of HCCL or HCOMM that has the rule
  bool on_vector_cores = false;
};

inline bool Always(const Call&) { return true; }

struct Table {
  std::span<const Rule> rules;  // every operator has a last one that always holds
  // Of the rules that are not on the vector cores.
  ExpansionMode (*mode)(const Call&);
  // The algorithms inside a server, between servers and between super-pods. It may be null if no
  // rule refers to them.
  std::array<std::string_view, Topology::kLevels> (*levels)(const Call&) = nullptr;
};

const Table& TableOfIdeal();
const Table& TableOf950();

}  // namespace hcclsim::rules
