// Tells presets and the kinds of cluster file apart.
#include <unistd.h>

#include "hccl/cluster_files/readers.h"
#include "hccl/text/file.h"

namespace hcclsim {
namespace {

bool LooksLikeJson(std::string_view text) {
  for (Lines lines(text); lines.Next();) {
    if (lines.text().starts_with('#')) continue;
    return lines.text().starts_with('{') || lines.text().starts_with('/');
  }
  return false;
}

absl::StatusOr<ClusterDescription> Describe(std::string_view text, const ClusterSource& source) {
  JsonParser parser;
  Json table;
  if (LooksLikeJson(text)) {
    HCCLSIM_ASSIGN_OR_RETURN(table, parser.Parse(text));
    HCCLSIM_RETURN_IF_ERROR(RefuseRepeatedKeys(table));
  }
  if (table["rank_list"].present()) return ReadRankTableV2(table, source);
  if (!source.topology.empty()) {
    return Invalid("a topology file goes only with a rank table of version 2.0");
  }
  if (table["peer_list"].present()) return ReadTopologyAlone(table, source.chip);
  if (table["server_list"].present() || table["group_list"].present()) {
    return ReadRankTableV1(table, source);
  }
  if (table.present()) {
    return Invalid(
        "this is not an HCCL rank table: it has no server_list, group_list, rank_list or "
        "peer_list");
  }
  if (source.chip) {
    return Invalid("a cluster file names its own chip; a chip is given only for a rank table");
  }
  return ReadClusterToml(text);
}

}  // namespace

absl::StatusOr<Cluster> ReadCluster(std::string_view text, const ClusterSource& source) {
  HCCLSIM_ASSIGN_OR_RETURN(ClusterDescription description, Describe(text, source));
  return Cluster::Create(std::move(description));
}

absl::StatusOr<Cluster> LoadCluster(const std::string& spec, const ClusterSource& source) {
  // A preset has a colon before any dot or slash.
  const bool is_file = spec == "-" || access(spec.c_str(), F_OK) == 0 ||
                       spec.find_first_of("./") < spec.find_first_of(":,") ||
                       spec.ends_with(".json") || spec.ends_with(".toml");
  if (is_file) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::string text, ReadText(spec));
    return At(spec, ReadCluster(text, source));
  }
  if (source.chip || !source.topology.empty()) {
    return Invalid("{} is a preset; a chip or topology is given only for a rank table",
                   Quoted(spec));
  }
  if (spec.find(':') != std::string::npos) return Cluster::FromPreset(spec);
  return At("there is no such file, and as a preset", Cluster::FromPreset(spec));
}

}  // namespace hcclsim
