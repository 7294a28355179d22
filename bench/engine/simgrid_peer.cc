// The same flows on SimGrid: simgrid_peer ring|alltoall|uneven RANKS maestro|actors [--cfg=...]
// It has the ideal cluster's ports and latency, and no handshakes.
#include <cstdio>
#include <simgrid/s4u.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

namespace s4u = simgrid::s4u;

constexpr uint64_t kBytesPerRank = uint64_t{64} << 20;

struct Work {
  std::string kind;
  size_t ranks = 0;
  std::vector<s4u::Host*> hosts;

  size_t ring_steps() const { return 2 * (ranks - 1); }
  uint64_t Bytes(size_t from, size_t to) const {
    const uint64_t block = kBytesPerRank / ranks;
    return kind == "uneven"
               ? block / 2 + block * ((131 * from + 71 * to + 17 * from * to) % 256) / 256
               : block;
  }
  s4u::CommPtr Start(size_t from, size_t to) const {
    return s4u::Comm::sendto_async(hosts[from], hosts[to], Bytes(from, to));
  }
};

void BuildStar(Work& work) {
  s4u::NetZone* zone = s4u::create_star_zone("cluster");
  for (size_t rank = 0; rank < work.ranks; ++rank) {
    s4u::Host* host = zone->create_host("rank" + std::to_string(rank), 1e9)->seal();
    const s4u::Link* port = zone->create_split_duplex_link("port" + std::to_string(rank), 25e9)
                                ->set_latency(0.5e-6)
                                ->seal();
    zone->add_route(host->get_netpoint(), nullptr, nullptr, nullptr,
                    {s4u::LinkInRoute(port, s4u::LinkInRoute::Direction::UP)}, true);
    work.hosts.push_back(host);
  }
  zone->seal();
}

// A ring rank starts its next send when its last send and its last receive have both ended.
void RunFromMaestro(const Work& work, const s4u::Engine& engine) {
  std::vector<s4u::CommPtr> flows(work.kind == "ring" ? work.ranks : 0);
  std::vector<size_t> sent(work.ranks);
  std::vector<size_t> started(work.ranks, 1);
  if (work.kind != "ring") {
    for (size_t from = 0; from < work.ranks; ++from) {
      for (size_t step = 1; step < work.ranks; ++step) {
        flows.push_back(work.Start(from, (from + step) % work.ranks));
      }
    }
    engine.run();
    return;
  }
  std::unordered_map<const s4u::Activity*, size_t> senders;
  const auto send = [&](size_t rank) {
    senders[(flows[rank] = work.Start(rank, (rank + 1) % work.ranks)).get()] = rank;
  };
  s4u::Activity::on_completion_cb([&](const s4u::Activity& done) {
    const auto sender = senders.find(&done);
    if (sender == senders.end()) return;
    const size_t from = sender->second;
    senders.erase(sender);
    ++sent[from];
    for (const size_t rank : {from, (from + 1) % work.ranks}) {
      const size_t received = sent[(rank + work.ranks - 1) % work.ranks];
      if (started[rank] == work.ring_steps() || sent[rank] < started[rank] ||
          received < started[rank]) {
        continue;
      }
      ++started[rank];
      send(rank);
    }
  });
  for (size_t rank = 0; rank < work.ranks; ++rank) send(rank);
  engine.run();
}

void AddRingActors(const Work& work, const std::vector<s4u::Mailbox*>& mailboxes) {
  for (size_t rank = 0; rank < work.ranks; ++rank) {
    s4u::Actor::create("rank", work.hosts[rank], [&, rank] {
      int token = 0;
      for (size_t step = 0; step < work.ring_steps(); ++step) {
        const s4u::CommPtr flow =
            mailboxes[(rank + 1) % work.ranks]->put_async(&token, work.Bytes(0, 0));
        mailboxes[rank]->get<int>();
        flow->wait();
      }
    });
  }
}

// SimGrid searches an actor's list of transfers whenever one ends, so a rank gets several actors.
void AddAllToAllActors(const Work& work, const std::vector<s4u::Mailbox*>& mailboxes) {
  constexpr size_t kPeersPerActor = 16;
  for (size_t rank = 0; rank < work.ranks; ++rank) {
    for (size_t first = 1; first < work.ranks; first += kPeersPerActor) {
      s4u::Actor::create("rank", work.hosts[rank], [&, rank, first] {
        int token = 0;
        int* received = nullptr;
        std::vector<s4u::CommPtr> flows;
        for (size_t step = first; step < std::min(first + kPeersPerActor, work.ranks); ++step) {
          const size_t to = (rank + step) % work.ranks;
          flows.push_back(mailboxes[rank]->get_async(&received));
          flows.push_back(mailboxes[to]->put_async(&token, work.Bytes(rank, to)));
        }
        for (const s4u::CommPtr& flow : flows) flow->wait();
      });
    }
  }
}

void RunFromActors(const Work& work, const s4u::Engine& engine) {
  std::vector<s4u::Mailbox*> mailboxes(work.ranks);
  for (size_t rank = 0; rank < work.ranks; ++rank) {
    mailboxes[rank] = s4u::Mailbox::by_name(std::to_string(rank));
  }
  work.kind == "ring" ? AddRingActors(work, mailboxes) : AddAllToAllActors(work, mailboxes);
  engine.run();
}

}  // namespace

int main(int argc, char** argv) {
  const s4u::Engine engine(&argc, argv);
  if (argc != 4) {
    std::fputs("usage: simgrid_peer ring|alltoall|uneven RANKS maestro|actors\n", stderr);
    return 2;
  }
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "surf/precision:1e-12"}) {
    s4u::Engine::set_config(setting);
  }
  Work work{argv[1], std::stoul(argv[2]), {}};
  BuildStar(work);
  std::string(argv[3]) == "maestro" ? RunFromMaestro(work, engine) : RunFromActors(work, engine);
  std::printf("{\"time_us\":%.3f}\n", s4u::Engine::get_clock() * 1e6);
  return 0;
}
