// Presets, cluster files, rank tables, topology files and ns-3-UB cases. Form feeds part the files
// of one input: two are a rank table and its topology, and four a case. A cluster that is accepted
// must print a file that is too.
// Seeds: bench/accuracy/*.toml tests/data/inputs/*.toml tests/data/inputs/*table*.json
// Seeds: ../shared/data/ranktables/*.json
// Seed group: tests/data/inputs/table_v2.json tests/data/inputs/topology.json
// Seed group: tests/data/inputs/case/*.csv
// Seed lines: tests/fuzz/words.txt
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "hccl/cluster_files/cluster_files.h"
#include "hccl/text/file.h"

namespace hcclsim {
namespace {

void TryCluster(const absl::StatusOr<Cluster>& cluster) {
  if (!cluster.ok() || cluster->ranks() > 4096) return;
  static_cast<void>(cluster->TransportBetween(0, cluster->ranks() - 1));
  if (!ReadCluster(ClusterFileText(*cluster)).ok()) std::abort();
}

void TryCase(const std::vector<std::string_view>& files) {
  std::string folder = std::filesystem::temp_directory_path() / "hcclsim-case-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) std::abort();
  size_t index = 0;
  for (const char* name : {"node", "topology", "traffic", "transport_channel"}) {
    std::ofstream(fmt::format("{}/{}.csv", folder, name)) << files[index++];
  }
  LoadPacketCase(folder).IgnoreError();
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace hcclsim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  const std::vector<std::string_view> files =
      Split({reinterpret_cast<const char*>(data), size}, "\f");
  if (files.size() == 4) {
    TryCase(files);
  } else if (files.size() == 2) {
    TryCluster(ReadCluster(files[0], {.topology = std::string(files[1])}));
  } else {
    TryCluster(Cluster::FromPreset(files[0]));
    TryCluster(ReadCluster(files[0]));
  }
  return 0;
}
