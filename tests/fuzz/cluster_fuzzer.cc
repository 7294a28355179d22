// Presets, cluster files and rank tables. One that is accepted must print a file that is too.
// Seeds: bench/accuracy/*.toml ../shared/data/ranktables/*p.json
// ../shared/data/ranktables/*2x2*.json
#include <cstdint>
#include <string>

#include "hccl/cluster_files/cluster_files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  const std::string text(reinterpret_cast<const char*>(data), size);
  for (const absl::StatusOr<Cluster>& cluster : {Cluster::FromPreset(text), ReadCluster(text)}) {
    if (!cluster.ok() || cluster->ranks() > 4096) continue;
    static_cast<void>(cluster->TransportBetween(0, cluster->ranks() - 1));
    if (!ReadCluster(ClusterFileText(*cluster)).ok()) __builtin_trap();
  }
  return 0;
}
