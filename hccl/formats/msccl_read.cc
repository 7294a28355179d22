#include <pugixml.hpp>
#include <set>

#include "hccl/formats/msccl.h"
#include "hccl/text/file.h"
#include "hccl/text/numbers.h"

namespace hcclsim {
namespace {

using Program = MscclProgram;

constexpr uint64_t kMaxChunks = 1 << 24;

struct StepType {
  std::string_view name;
  bool receives = false;
  bool reads = false;
  bool writes = false;
  bool sends = false;
};
constexpr auto kStepTypes = std::to_array<StepType>({
    {.name = "s", .reads = true, .sends = true},
    {.name = "r", .receives = true, .writes = true},
    {.name = "rcs", .receives = true, .writes = true, .sends = true},
    {.name = "rrc", .receives = true, .reads = true, .writes = true},
    {.name = "rrs", .receives = true, .reads = true, .sends = true},
    {.name = "rrcs", .receives = true, .reads = true, .writes = true, .sends = true},
    {.name = "cpy", .reads = true, .writes = true},
    {.name = "re", .reads = true, .writes = true},
    {.name = "nop"},
});

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) {
        line_ends_.push_back(static_cast<ptrdiff_t>(at));
      }
    }
  }

  absl::StatusOr<Program> Read() {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) {
      return Invalid("line {}: not valid XML, or cut off: {}", LineAt(parsed.offset),
                     Lowered(parsed.description()));
    }
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<pugi::xml_node> algos,
                             Children(document, "algo", nullptr));
    if (algos.size() > 1) return Fail(algos[1], "a second <algo> starts here; keep one in a file");
    const pugi::xml_node algo = algos[0];
    Program program{.name = algo.attribute("name").value()};
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t ranks, Number(algo, "ngpus", 1, kMaxRanks));
    HCCLSIM_ASSIGN_OR_RETURN(program.chunks, Number(algo, "nchunksperloop", 1, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(program.in_place, Flag(algo, "inplace"));
    HCCLSIM_ASSIGN_OR_RETURN(program.out_of_place,
                             algo.attribute("outofplace") ? Flag(algo, "outofplace") : false);
    program.out_of_place = program.out_of_place || !program.in_place;
    HCCLSIM_ASSIGN_OR_RETURN(program.op, Operator(algo));
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<pugi::xml_node> gpus, Children(algo, "gpu", "id"));
    if (gpus.size() != ranks) {
      return Fail(algo,
                  fmt::format("ngpus is {}, but there are {} <gpu> elements", ranks, gpus.size()));
    }
    ranks_ = static_cast<Rank>(ranks);
    for (const pugi::xml_node gpu : gpus) {
      HCCLSIM_ASSIGN_OR_RETURN(Program::Gpu read, ReadGpu(gpu, program.ranks()));
      // Its copies make a program that is written in place serve separate buffers too.
      program.out_of_place = program.out_of_place || !read.copies.empty();
      program.gpus.push_back(std::move(read));
    }
    if (program.ChunksInCount() != program.chunks && program.chunks % ranks != 0) {
      return Fail(algo,
                  fmt::format("nchunksperloop is {}; this collective needs a multiple of ngpus, {}",
                              program.chunks, ranks));
    }
    return program;
  }

 private:
  uint32_t LineAt(ptrdiff_t offset) const {
    return static_cast<uint32_t>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin() +
                                 1);
  }
  absl::Status Fail(pugi::xml_node node, std::string_view reason) const {
    return Invalid("line {}: {}", LineAt(node.offset_debug()), reason);
  }
  template <typename T>
  absl::StatusOr<T> InAttribute(pugi::xml_node node, const char* key,
                                absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return Fail(node, node.attribute(key)
                          ? fmt::format("{}: {}", key, MessageOf(result.status()))
                          : fmt::format("<{}> needs the attribute {}", node.name(), key));
  }
  static std::string_view Text(pugi::xml_node node, const char* key) {
    return Trimmed(node.attribute(key).value());
  }

  absl::StatusOr<uint64_t> Number(pugi::xml_node node, const char* key, uint64_t least,
                                  uint64_t most) const {
    return InAttribute(node, key, ParseUnsigned(Text(node, key), least, most));
  }
  absl::StatusOr<bool> Flag(pugi::xml_node node, const char* key) const {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, Number(node, key, 0, 1));
    return number == 1;
  }

  absl::StatusOr<std::optional<OpType>> Operator(pugi::xml_node algo) const {
    using enum OpType;
    static constexpr auto kNames = std::to_array<std::string_view>(
        {"allreduce", "allgather", "alltoall", "reduce_scatter", "reduce", "broadcast", "scatter",
         "custom", "gather", "send", "recv", "alltoallv"});
    static constexpr std::array kKnown = {kAllReduce, kAllGather, kAllToAll, kReduceScatter,
                                          kReduce,    kBroadcast, kScatter};
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index,
                             InAttribute(algo, "coll", ParseChoice(Text(algo, "coll"), kNames)));
    return index < kKnown.size() ? std::optional(kKnown[index]) : std::nullopt;
  }

  // The child elements, all called `name`, in the order of their attribute `number`, which counts
  // from 0.
  absl::StatusOr<std::vector<pugi::xml_node>> Children(pugi::xml_node parent, std::string_view name,
                                                       const char* number) const {
    std::vector<pugi::xml_node> written;
    for (const pugi::xml_node child : parent) {
      if (child.type() != pugi::node_element) continue;
      if (name == "tb" && std::string_view(child.name()) == "copy") continue;
      if (child.name() != name) {
        return Fail(child, fmt::format("the element {} stands where MSCCL XML has <{}>",
                                       Quoted(child.name()), name));
      }
      std::set<std::string_view> keys;
      for (const pugi::xml_attribute attribute : child.attributes()) {
        if (!keys.insert(attribute.name()).second) {
          return Fail(child, fmt::format("the attribute {} appears twice; keep one",
                                         Quoted(attribute.name())));
        }
      }
      written.push_back(child);
    }
    if (number == nullptr) return written;
    std::vector<pugi::xml_node> ordered(written.size());
    for (const pugi::xml_node child : written) {
      HCCLSIM_ASSIGN_OR_RETURN(const uint64_t index, Number(child, number, 0, written.size() - 1));
      if (ordered[index]) {
        return Fail(child, fmt::format("{} is {}, as on line {}; use each number once", number,
                                       index, LineAt(ordered[index].offset_debug())));
      }
      ordered[index] = child;
    }
    return ordered;
  }

  absl::StatusOr<Program::Gpu> ReadGpu(pugi::xml_node node, Rank rank) const {
    Program::Gpu gpu;
    HCCLSIM_ASSIGN_OR_RETURN(gpu.chunks[0], Number(node, "i_chunks", 0, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(gpu.chunks[1], Number(node, "o_chunks", 0, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(gpu.chunks[2], Number(node, "s_chunks", 0, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<pugi::xml_node> blocks, Children(node, "tb", "id"));
    for (const pugi::xml_node copy : node.children("copy")) {
      HCCLSIM_ASSIGN_OR_RETURN(gpu.copies.emplace_back(), ReadCopy(copy));
    }
    for (const pugi::xml_node block_node : blocks) {
      Program::ThreadBlock& block = gpu.blocks.emplace_back();
      block.line = LineAt(block_node.offset_debug());
      HCCLSIM_ASSIGN_OR_RETURN(block.send_peer, Peer(block_node, "send", rank));
      HCCLSIM_ASSIGN_OR_RETURN(block.receive_peer, Peer(block_node, "recv", rank));
      HCCLSIM_ASSIGN_OR_RETURN(block.channel, Number(block_node, "chan", 0, UINT32_MAX));
      HCCLSIM_ASSIGN_OR_RETURN(const std::vector<pugi::xml_node> steps,
                               Children(block_node, "step", "s"));
      for (const pugi::xml_node step : steps) {
        HCCLSIM_ASSIGN_OR_RETURN(block.steps.emplace_back(), ReadStep(step, blocks.size()));
        if (block.steps.back().sends && !block.send_peer) {
          return Fail(step, "this step sends, but its <tb> has send=\"-1\"");
        }
        if (block.steps.back().receives && !block.receive_peer) {
          return Fail(step, "this step receives, but its <tb> has recv=\"-1\"");
        }
      }
    }
    return gpu;
  }

  absl::StatusOr<Program::Step> ReadCopy(pugi::xml_node node) const {
    if (node.first_child()) return Fail(node, "something stands inside a <copy>; leave it empty");
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t from, Number(node, "i_off", 0, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t to, Number(node, "o_off", 0, kMaxChunks));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t chunks,
                             node.attribute("cnt") ? Number(node, "cnt", 0, kMaxChunks) : 1);
    return Program::Step{.line = LineAt(node.offset_debug()),
                         .src = Program::Chunk{Program::Memory::kInput, from},
                         .dst = Program::Chunk{Program::Memory::kOutput, to},
                         .chunks = chunks};
  }

  absl::StatusOr<std::optional<Rank>> Peer(pugi::xml_node node, const char* key, Rank rank) const {
    if (Text(node, key) == "-1") return std::nullopt;
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t peer, Number(node, key, 0, ranks_ - 1));
    if (peer == rank) {
      return Fail(node, fmt::format("{} is {}, this gpu itself; use another, or -1", key, peer));
    }
    return static_cast<Rank>(peer);
  }

  absl::StatusOr<Program::Chunk> ReadChunk(pugi::xml_node node, const char* buffer,
                                           const char* offset) const {
    static constexpr auto kNames = std::to_array<std::string_view>({"i", "o", "s"});
    HCCLSIM_ASSIGN_OR_RETURN(const size_t memory,
                             InAttribute(node, buffer, ParseChoice(Text(node, buffer), kNames)));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t index, Number(node, offset, 0, kMaxChunks));
    return Program::Chunk{static_cast<Program::Memory>(memory), index};
  }

  absl::StatusOr<Program::Step> ReadStep(pugi::xml_node node, size_t blocks) const {
    if (const pugi::xml_node inner = node.find_child(
            [](pugi::xml_node child) { return child.type() == pugi::node_element; })) {
      return Fail(
          inner,
          "an element stands inside a <step>; MSCCL XML nests only <algo>, <gpu>, <tb> and <step>");
    }
    std::array<std::string_view, kStepTypes.size()> names;
    std::ranges::transform(kStepTypes, names.begin(), &StepType::name);
    HCCLSIM_ASSIGN_OR_RETURN(const size_t index,
                             InAttribute(node, "type", ParseChoice(Text(node, "type"), names)));
    const StepType& type = kStepTypes[index];
    Program::Step step{.line = LineAt(node.offset_debug()),
                       .receives = type.receives,
                       .sends = type.sends,
                       .accumulates = type.name == "re"};
    if (type.reads) {
      HCCLSIM_ASSIGN_OR_RETURN(step.src, ReadChunk(node, "srcbuf", "srcoff"));
    }
    if (type.writes) {
      HCCLSIM_ASSIGN_OR_RETURN(step.dst, ReadChunk(node, "dstbuf", "dstoff"));
    }
    if (type.reads || type.writes) {
      HCCLSIM_ASSIGN_OR_RETURN(step.chunks, Number(node, "cnt", 0, kMaxChunks));
    }
    HCCLSIM_ASSIGN_OR_RETURN(step.publishes, Flag(node, "hasdep"));
    if (Text(node, "depid") == "-1") return step;
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t block, Number(node, "depid", 0, blocks - 1));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t awaited, Number(node, "deps", 0, UINT32_MAX));
    step.dependency = {static_cast<uint32_t>(block), awaited};
    return step;
  }

  std::string_view text_;
  std::vector<ptrdiff_t> line_ends_;
  Rank ranks_ = 0;
};

}  // namespace

uint64_t MscclProgram::ChunksInCount() const {
  using enum OpType;
  return op == kAllGather || op == kAllToAll || op == kReduceScatter || op == kScatter
             ? chunks / ranks()
             : chunks;
}

absl::StatusOr<MscclProgram> ReadMsccl(std::string_view text) { return Reader(text).Read(); }

}  // namespace hcclsim
