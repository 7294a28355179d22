// The 14 public operators. The file that includes this defines FORWARD(name, arguments...).

HcclResult HcclAllReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp op,
                         HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclAllReduce, send, recv, count, type, op, comm, stream);
}

HcclResult HcclReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclReduce, send, recv, count, type, op, root, comm, stream);
}

HcclResult HcclBroadcast(void* buffer, uint64_t count, HcclDataType type, uint32_t root,
                         HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclBroadcast, buffer, count, type, root, comm, stream);
}

HcclResult HcclAllGather(void* send, void* recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclAllGather, send, recv, send_count, type, comm, stream);
}

HcclResult HcclAllGatherV(void* send, uint64_t send_count, void* recv, const void* counts,
                          const void* offsets, HcclDataType type, HcclComm comm,
                          aclrtStream stream) {
  return FORWARD(HcclAllGatherV, send, send_count, recv, counts, offsets, type, comm, stream);
}

HcclResult HcclReduceScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                             HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclReduceScatter, send, recv, recv_count, type, op, comm, stream);
}

HcclResult HcclReduceScatterV(void* send, const void* counts, const void* offsets, void* recv,
                              uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                              HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclReduceScatterV, send, counts, offsets, recv, recv_count, type, op, comm,
                 stream);
}

HcclResult HcclScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                       uint32_t root, HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclScatter, send, recv, recv_count, type, root, comm, stream);
}

HcclResult HcclAlltoAll(const void* send, uint64_t send_count, HcclDataType send_type,
                        const void* recv, uint64_t recv_count, HcclDataType recv_type,
                        HcclComm comm, aclrtStream stream) {
  return FORWARD(HcclAlltoAll, send, send_count, send_type, recv, recv_count, recv_type, comm,
                 stream);
}

HcclResult HcclAlltoAllV(const void* send, const void* send_counts, const void* send_offsets,
                         HcclDataType send_type, const void* recv, const void* recv_counts,
                         const void* recv_offsets, HcclDataType recv_type, HcclComm comm,
                         aclrtStream stream) {
  return FORWARD(HcclAlltoAllV, send, send_counts, send_offsets, send_type, recv, recv_counts,
                 recv_offsets, recv_type, comm, stream);
}

HcclResult HcclAlltoAllVC(const void* send, const void* matrix, HcclDataType send_type,
                          const void* recv, HcclDataType recv_type, HcclComm comm,
                          aclrtStream stream) {
  return FORWARD(HcclAlltoAllVC, send, matrix, send_type, recv, recv_type, comm, stream);
}

HcclResult HcclSend(void* buffer, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream) {
  return FORWARD(HcclSend, buffer, count, type, peer, comm, stream);
}

HcclResult HcclRecv(void* buffer, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream) {
  return FORWARD(HcclRecv, buffer, count, type, peer, comm, stream);
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem* items, uint32_t count, HcclComm comm,
                             aclrtStream stream) {
  return FORWARD(HcclBatchSendRecv, items, count, comm, stream);
}
