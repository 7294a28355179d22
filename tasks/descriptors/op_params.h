// The parameters of one rank's call, as HCCL holds them. Buffers are addresses.
#pragma once

#include <string>
#include <vector>

#include "tasks/enums.h"

namespace hcclsim {

// AllGatherV and ReduceScatterV.
struct UnevenData {
  DataType data_type = DataType::kInvalid;
  std::vector<uint64_t> counts;
  std::vector<uint64_t> displs;

  bool operator==(const UnevenData&) const = default;
};

struct AllToAllData {
  DataType send_type = DataType::kInvalid;
  DataType recv_type = DataType::kInvalid;
  uint64_t send_count = 0;  // AlltoAll
  uint64_t recv_count = 0;
  std::vector<uint64_t> send_counts;  // AlltoAllV
  std::vector<uint64_t> recv_counts;
  std::vector<uint64_t> send_displs;
  std::vector<uint64_t> recv_displs;
  std::vector<uint64_t> send_count_matrix;  // AlltoAllVC

  bool operator==(const AllToAllData&) const = default;
};

struct SendRecvItem {
  bool receives = false;
  uint64_t buffer = 0;
  uint64_t count = 0;
  DataType data_type = DataType::kInvalid;
  uint32_t remote_rank = 0;

  bool operator==(const SendRecvItem&) const = default;
};

struct BatchData {
  uint32_t item_count = 0;  // all that HCCL's text tells of the items
  std::vector<SendRecvItem> items;

  bool operator==(const BatchData&) const = default;
};

struct CollOpParams {
  OpType op_type = OpType::kInvalid;
  DataType data_type = DataType::kInvalid;
  ReduceOp reduce_op = ReduceOp::kInvalid;
  DataType output_data_type = DataType::kInvalid;
  uint64_t count = 0;
  uint64_t stride_count = 0;
  uint32_t root = 0;
  uint32_t dst_rank = 0;
  uint64_t send_buffer = 0;
  uint64_t recv_buffer = 0;
  bool static_address = false;
  bool static_shape = false;
  bool is_mc2 = false;
  std::string op_tag;
  std::string algorithm_config;
  uint32_t comm_engine = 0;
  // At most one of these applies, by `op_type`.
  UnevenData uneven;
  AllToAllData all_to_all;
  BatchData batch;

  bool operator==(const CollOpParams&) const = default;
};

}  // namespace hcclsim
