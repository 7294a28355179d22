// Rank tables 1.0 and 1.2, the group_list form, and the rules that all versions share.
#include <arpa/inet.h>

#include <algorithm>

#include "hccl/cluster_files/readers.h"
#include "hccl/text/file.h"
#include "tasks/address.h"

namespace hcclsim {
namespace {

class Reader {
 public:
  explicit Reader(Chip chip) : chip_(chip) {}

  absl::Status ReadServerList(const Json& table) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> servers, table["server_list"].Items());
    HCCLSIM_RETURN_IF_ERROR(
        CheckCount(table["server_count"], table["server_list"], servers.size()));
    Unique ids;
    for (const Json& server : servers) {
      HCCLSIM_RETURN_IF_ERROR(ids.Add(server["server_id"], server["server_id"].Text()));
      HCCLSIM_RETURN_IF_ERROR(ReadDevices(server["server_id"], server["device"], true));
    }
    return table["super_pod_list"].present() ? ReadPods(table["super_pod_list"], servers)
                                             : absl::OkStatus();
  }

  absl::Status ReadGroupList(const Json& table) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> groups, table["group_list"].Items());
    HCCLSIM_RETURN_IF_ERROR(CheckCount(table["group_count"], table["group_list"], groups.size()));
    for (const Json& group : groups) {
      const size_t before = devices_.size();
      HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> instances, group["instance_list"].Items());
      HCCLSIM_RETURN_IF_ERROR(
          CheckCount(group["instance_count"], group["instance_list"], instances.size()));
      for (const Json& instance : instances) {
        HCCLSIM_RETURN_IF_ERROR(ReadDevices(instance["server_id"], instance["devices"], false));
      }
      HCCLSIM_RETURN_IF_ERROR(
          CheckCount(group["device_count"], group["instance_list"], devices_.size() - before));
    }
    // This form has no rank ids, so they go server by server.
    std::ranges::stable_sort(devices_, {}, &ListedDevice::server);
    for (size_t rank = 0; rank < devices_.size(); ++rank) devices_[rank].rank = rank;
    return absl::OkStatus();
  }

  absl::StatusOr<ClusterDescription> Finish(std::vector<std::string>* warnings) && {
    if (warnings != nullptr) Warn(*warnings);
    ClusterDescription description = ChipDefaults(chip_);
    HCCLSIM_ASSIGN_OR_RETURN(description.servers,
                             SeatDevices(std::move(servers_), std::move(devices_)));
    return description;
  }

 private:
  void Warn(std::vector<std::string>& warnings) const {
    if (chip_ == Chip::k950) {
      warnings.emplace_back(
          "HCCL on the 950 needs a rank table of version 2.0, and would refuse this one");
      return;
    }
    // Only the servers of one A3 super-pod reach each other without RoCE.
    const bool one_pod = chip_ == Chip::kA3 && pods_ == 1;
    if (without_address_.empty() || servers_.size() == 1 || one_pod) return;
    warnings.push_back(fmt::format(
        "{} is empty or missing{}; HCCL needs the address of each device to link servers",
        without_address_[0].Path(),
        without_address_.size() > 1 ? fmt::format(", as are {} more", without_address_.size() - 1)
                                    : ""));
  }

  absl::Status ReadDevices(const Json& server_id, const Json& list, bool has_ranks) {
    constexpr size_t kLongestId = 64;
    const std::string name = server_id.Text();
    if (name.empty() || name.size() > kLongestId) {
      return server_id.Refuse("a name of 1 to 64 characters");
    }
    const auto [entry, added] = server_by_name_.try_emplace(name, servers_.size());
    if (added) {
      servers_.push_back({.name = name});
      device_ids_.emplace_back();
    }
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> devices, list.Items());
    if (devices.empty()) return Invalid("{} is empty; list at least one device", list.Path());
    for (const Json& device : devices) {
      ListedDevice listed{.server = entry->second};
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t id,
                               device["device_id"].Unsigned(0, MostDevices(chip_) - 1));
      listed.device = static_cast<uint32_t>(id);
      HCCLSIM_RETURN_IF_ERROR(
          device_ids_[listed.server].Add(device["device_id"], std::to_string(id)));
      if (has_ranks) {
        listed.rank_id = device["rank_id"];
        HCCLSIM_ASSIGN_OR_RETURN(listed.rank, listed.rank_id.Unsigned(0, kMaxRanks - 1));
      }
      HCCLSIM_RETURN_IF_ERROR(CheckAddress(device["device_ip"]));
      for (const std::string_view port : {"device_port", "host_port"}) {
        if (device[port].present()) {
          HCCLSIM_RETURN_IF_ERROR(device[port].Unsigned(1, UINT16_MAX).status());
        }
      }
      devices_.push_back(listed);
    }
    return absl::OkStatus();
  }

  absl::Status CheckAddress(const Json& address) {
    const std::string text(Trimmed(address.Text()));
    if (text.empty()) {
      without_address_.push_back(address);
      return absl::OkStatus();
    }
    std::array<unsigned char, sizeof(in6_addr)> bytes = {};
    if (inet_pton(AF_INET, text.c_str(), bytes.data()) != 1 &&
        inet_pton(AF_INET6, text.c_str(), bytes.data()) != 1) {
      return address.Refuse("an IPv4 or IPv6 address");
    }
    return addresses_.Add(address, std::string(bytes.begin(), bytes.end()));
  }

  absl::Status ReadPods(const Json& list, const std::vector<Json>& servers) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> pods, list.Items());
    if (pods.empty()) return absl::OkStatus();
    pods_ = pods.size();
    Unique pod_ids;
    Unique members;
    std::vector<bool> placed(servers_.size());
    for (uint32_t pod = 0; pod < pods.size(); ++pod) {
      HCCLSIM_RETURN_IF_ERROR(
          pod_ids.Add(pods[pod]["super_pod_id"], pods[pod]["super_pod_id"].Text()));
      HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Json> listed, pods[pod]["server_list"].Items());
      for (const Json& member : listed) {
        const auto server = server_by_name_.find(member["server_id"].Text());
        if (server == server_by_name_.end()) {
          return member["server_id"].Refuse("a server_id of server_list");
        }
        HCCLSIM_RETURN_IF_ERROR(members.Add(member["server_id"], server->first));
        servers_[server->second].pod = pod;
        placed[server->second] = true;
      }
    }
    const auto missing = static_cast<size_t>(std::ranges::find(placed, false) - placed.begin());
    return missing < servers.size()
               ? servers[missing]["server_id"].Refuse("a server that super_pod_list names")
               : absl::OkStatus();
  }

  Chip chip_;
  std::vector<Server> servers_;
  std::map<std::string, size_t> server_by_name_;
  std::vector<ListedDevice> devices_;
  std::vector<Unique> device_ids_;  // by server
  Unique addresses_;
  std::vector<Json> without_address_;
  size_t pods_ = 0;
};

}  // namespace

absl::Status Unique::Add(const Json& entry, const std::string& value) {
  if (!entry.present()) return entry.Refuse("a value that no other entry has");
  const auto [first, added] = first_.try_emplace(value, entry);
  if (added) return absl::OkStatus();
  return Invalid("{} and {} are both {}; they must differ", first->second.Path(), entry.Path(),
                 Quoted(entry.Text()));
}

absl::Status CheckCount(const Json& count, const Json& list, size_t length) {
  if (!count.present() || count.Unsigned(length, length).ok()) return absl::OkStatus();
  return count.Refuse(fmt::format("{}, as many as {} holds", length, list.Path()));
}

absl::Status CheckStatus(const Json& table) {
  const Json status = table["status"];
  return !status.present() || SameName(Trimmed(status.Text()), "completed")
             ? absl::OkStatus()
             : status.Refuse("a table whose status is \"completed\"");
}

absl::StatusOr<std::vector<Server>> SeatDevices(std::vector<Server> servers,
                                                std::vector<ListedDevice> devices) {
  if (devices.empty()) return Invalid("the table lists no device; it needs at least one");
  std::ranges::stable_sort(devices, {}, &ListedDevice::rank);
  for (size_t index = 1; index < devices.size(); ++index) {
    if (devices[index - 1].rank != devices[index].rank) continue;
    return Invalid("{} and {} are both {}; they must differ", devices[index - 1].rank_id.Path(),
                   devices[index].rank_id.Path(), devices[index].rank);
  }
  if (devices.back().rank >= devices.size()) {
    return devices.back().rank_id.Refuse(
        fmt::format("0 to {}, one for each device", devices.size() - 1));
  }
  std::vector<Server> seated;
  std::vector<bool> seen(servers.size());
  std::map<uint32_t, uint32_t> pods;  // numbered anew, in the order of their ranks
  for (size_t rank = 0; rank < devices.size(); ++rank) {
    const ListedDevice& device = devices[rank];
    if (rank == 0 || device.server != devices[rank - 1].server) {
      if (seen[device.server]) return device.rank_id.Refuse("consecutive ranks within each server");
      seen[device.server] = true;
      Server& server = seated.emplace_back(std::move(servers[device.server]));
      server.pod = pods.try_emplace(server.pod, pods.size()).first->second;
      if (server.pod + 1 < pods.size()) {
        return device.rank_id.Refuse("consecutive ranks within each super-pod");
      }
    }
    seated.back().devices.push_back(device.device);
  }
  return seated;
}

absl::StatusOr<ClusterDescription> ReadRankTableV1(const Json& table, const ClusterSource& source) {
  const std::optional<Chip> chip = source.chip;
  HCCLSIM_RETURN_IF_ERROR(CheckStatus(table));
  if (!table["server_list"].present()) {
    Reader reader(chip.value_or(Chip::k910A));
    HCCLSIM_RETURN_IF_ERROR(reader.ReadGroupList(table));
    return std::move(reader).Finish(source.warnings);
  }
  const double version = table["version"].Real().value_or(0);
  if (version != 1.0 && version != 1.2) {
    return table["version"].Refuse("\"1.0\" or \"1.2\" with a server_list");
  }
  Reader reader(chip.value_or(version == 1.0 ? Chip::kA2 : Chip::kA3));
  HCCLSIM_RETURN_IF_ERROR(reader.ReadServerList(table));
  return std::move(reader).Finish(source.warnings);
}

}  // namespace hcclsim
