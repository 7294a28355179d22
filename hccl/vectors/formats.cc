#include "hccl/vectors/formats.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "hccl/vectors/hex.h"
#include "hccl/vectors/lines.h"
#include "tasks/encoding/doorbell.h"
#include "tasks/encoding/sqe.h"
#include "tasks/encoding/wqe.h"

namespace hcclsim::vectors {
namespace {

using namespace encoding;
using enum Format;
using Keys = std::vector<std::string_view>;

constexpr bool IsSqe(Format format) { return format == kStarsSqe || format == kDavidSqe; }
constexpr bool IsWqe(Format format) { return format == kUbWqe || format == kUbWqeSequence; }
constexpr DoorbellKind DoorbellKindOf(Format format) {
  return static_cast<DoorbellKind>(static_cast<int>(format) - static_cast<int>(kDbIndex));
}

// Inputs that a vector states in another form: as a byte string, or through a queue's state.
bool IsIndirect(std::string_view input) {
  return input == "dwqeSize" || input == "owner" || input == "remoteEid" || input == "data" ||
         input == "dataLen";
}

bool HasDefault(std::string_view input) {
  return input == "placeOrder" || input == "compOrder" || input == "fence" || input == "cqeEn";
}

absl::StatusOr<const Layout*> LayoutNamed(Layouts layouts, const Json& task) {
  Keys names;
  for (const Layout* layout : layouts) names.push_back(layout->task);
  HCCLSIM_ASSIGN_OR_RETURN(const std::string_view name, task.String());
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, At("task", ParseChoice(name, names)));
  return layouts[index];
}

const Layout& LayoutNamed(Layouts layouts, std::string_view task) {
  return **std::ranges::find(layouts, task, &Layout::task);
}

// Fills `record` from `fields`, which may also have the keys in `known`.
absl::Status ReadInputs(const Json& fields, const Layout& layout, Keys known, void* record) {
  std::vector<const Field*> direct;
  for (const Field& field : layout.fields) {
    if (field.fixed() || IsIndirect(field.input.name)) continue;
    direct.push_back(&field);
    known.push_back(field.input.name);
  }
  HCCLSIM_RETURN_IF_ERROR(RefuseOtherKeys(fields, known));
  for (const Field* field : direct) {
    const Json value = fields[field->input.name];
    if (!value.present() && HasDefault(field->input.name)) continue;
    absl::StatusOr<uint64_t> number =
        value.Unsigned(0, ~uint64_t{0} >> (64 - 8 * field->input.bytes));
    if (field->coded) {
      number = ParseChoice(value.Text(), field->codes->names);
    }
    if (!number.ok()) return value.Refuse(AllowedText(*field));
    SetValue(field->input, record, *number);
  }
  return absl::OkStatus();
}

std::string InputsOf(const Layout& layout, const void* record) {
  std::string members;
  for (const Field& field : layout.fields) {
    if (field.fixed() || IsIndirect(field.input.name)) continue;
    const uint64_t value = ValueOf(field.input, record);
    if (field.coded) {
      AddMember(members, field.input.name, JsonString(field.codes->names[value]));
    } else {
      AddNumber(members, field.input.name, value, field.most > UINT32_MAX);
    }
  }
  return members;
}

absl::StatusOr<Bytes> ReadBytes(const Json& value, size_t least = 0, size_t most = SIZE_MAX) {
  if (!value.is_string()) return value.Refuse("hex digits in quotes");
  HCCLSIM_ASSIGN_OR_RETURN(Bytes bytes, At(value.Path(), ParseHexBytes(value.Text())));
  if (bytes.size() >= least && bytes.size() <= most) return bytes;
  return Invalid("{} has {} bytes; use {}", value.Path(), bytes.size(),
                 least == most ? fmt::format("{}", most) : fmt::format("{} to {}", least, most));
}

Bytes BytesOf(uint64_t word, size_t count) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 8>>(word);
  return {bytes.begin(), bytes.begin() + count};
}

absl::StatusOr<Bytes> EncodeSqeFields(Chip chip, const Layout& layout, const Json& fields) {
  Sqe sqe = {.kind = *ParseEnum<SqeKind>(layout.task)};
  const bool direct = sqe.kind == SqeKind::kUbDirect;
  HCCLSIM_RETURN_IF_ERROR(ReadInputs(fields, layout, direct ? Keys{"dwqe"} : Keys(), &sqe));
  HCCLSIM_ASSIGN_OR_RETURN(const Bytes dwqe, direct ? ReadBytes(fields["dwqe"]) : Bytes());
  return Encode(chip, sqe, dwqe);
}

absl::StatusOr<Bytes> EncodeWqeFields(Format format, const Layout& layout, const Json& fields) {
  UbTransfer transfer = {.whole = {.kind = *ParseEnum<WqeKind>(layout.task)}};
  Wqe& wqe = transfer.whole;
  Keys known = {"pi", "sqDepth", "userConfig", "remoteEid"};
  if (wqe.kind == WqeKind::kInlineWrite) known.emplace_back("data");
  HCCLSIM_RETURN_IF_ERROR(ReadInputs(fields, layout, known, &wqe));
  for (const auto& [key, target] :
       {std::pair("pi", &transfer.producer_index), {"sqDepth", &transfer.ring_blocks}}) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number,
                             fields[key].present() ? fields[key].Unsigned(0, UINT32_MAX) : *target);
    *target = static_cast<uint32_t>(number);
  }
  HCCLSIM_ASSIGN_OR_RETURN(transfer.user_config,
                           fields["userConfig"].present() ? fields["userConfig"].Bool() : false);
  HCCLSIM_ASSIGN_OR_RETURN(const Bytes eid, ReadBytes(fields["remoteEid"], sizeof wqe.remote_eid,
                                                      sizeof wqe.remote_eid));
  std::ranges::reverse_copy(eid, reinterpret_cast<uint8_t*>(wqe.remote_eid.data()));
  if (wqe.kind == WqeKind::kInlineWrite) {
    HCCLSIM_ASSIGN_OR_RETURN(const Bytes data, ReadBytes(fields["data"], 1, kMostInlineBytes));
    std::memcpy(wqe.data.data(), data.data(), data.size());
    wqe.size = data.size();
  }
  if (format == kUbWqe) HCCLSIM_RETURN_IF_ERROR(Encode(wqe).status());
  return Encode(transfer);
}

absl::StatusOr<Bytes> EncodeFields(const Dialect& dialect, const Json& line) {
  const Json fields = line["fields"];
  if (dialect.format == kDbAddress) {
    if (!SameName(line["task"].Text(), "db_address")) return line["task"].Refuse("db_address");
    HCCLSIM_RETURN_IF_ERROR(RefuseOtherKeys(fields, Keys{"chipId", "dbIndex"}));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t chip_id, fields["chipId"].Unsigned(0, UINT32_MAX));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t db_index, fields["dbIndex"].Unsigned(0, UINT32_MAX));
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t address,
                             DoorbellAddress(dialect.chip, {static_cast<uint32_t>(chip_id),
                                                            static_cast<uint32_t>(db_index)}));
    return BytesOf(address, sizeof address);
  }
  HCCLSIM_ASSIGN_OR_RETURN(const Layout* layout, LayoutNamed(LayoutsOf(dialect), line["task"]));
  if (IsSqe(dialect.format)) return EncodeSqeFields(dialect.chip, *layout, fields);
  if (IsWqe(dialect.format)) return EncodeWqeFields(dialect.format, *layout, fields);
  DoorbellWord word = {.kind = DoorbellKindOf(dialect.format)};
  HCCLSIM_RETURN_IF_ERROR(ReadInputs(fields, *layout, {}, &word));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t value, Encode(word));
  return BytesOf(value, layout->bytes);
}

struct Decoded {
  std::string_view task;
  std::string fields;
};

absl::StatusOr<Decoded> DecodeSqeBytes(const Dialect& dialect, ByteSpan bytes) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<StreamEntry> entries,
                           DecodeStream(dialect.chip, bytes));
  if (entries.size() != 1) {
    return Invalid("the length is {} bytes, which makes {} SQEs; give one", bytes.size(),
                   entries.size());
  }
  const auto& [sqe, dwqe] = entries[0];
  Decoded decoded = {NameOf(sqe.kind),
                     InputsOf(LayoutNamed(LayoutsOf(dialect), NameOf(sqe.kind)), &sqe)};
  if (!dwqe.empty()) AddMember(decoded.fields, "dwqe", JsonString(HexOf(dwqe)));
  return decoded;
}

absl::StatusOr<Decoded> DecodeWqeBytes(Format format, ByteSpan bytes) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Wqe> slices, DecodeWqes(bytes));
  if (format == kUbWqe && slices.size() > 1) {
    return Invalid("the length is {} bytes, which makes {} WQEs; give one, or use ub_wqe_sequence",
                   bytes.size(), slices.size());
  }
  HCCLSIM_ASSIGN_OR_RETURN(const UbTransfer transfer, JoinSlices(slices));
  const Wqe& wqe = transfer.whole;
  Decoded decoded = {NameOf(wqe.kind), InputsOf(LayoutNamed(WqeLayouts(), NameOf(wqe.kind)), &wqe)};
  auto eid = std::bit_cast<std::array<uint8_t, 16>>(wqe.remote_eid);
  std::ranges::reverse(eid);
  AddMember(decoded.fields, "remoteEid", JsonString(HexOf(eid)));
  if (wqe.kind == WqeKind::kInlineWrite) {
    AddMember(decoded.fields, "data",
              JsonString(HexOf({reinterpret_cast<const uint8_t*>(wqe.data.data()), wqe.size})));
  }
  decoded.fields +=
      fmt::format(R"(,"pi":{},"sqDepth":{},"userConfig":{:d})", transfer.producer_index,
                  transfer.ring_blocks, transfer.user_config);
  return decoded;
}

absl::StatusOr<Decoded> DecodeWordBytes(const Dialect& dialect, ByteSpan bytes) {
  uint64_t value = 0;
  const size_t length = dialect.format == kDbAddress ? sizeof value : LayoutsOf(dialect)[0]->bytes;
  if (bytes.size() != length) {
    return Invalid("the length is {} bytes; {} has {}", bytes.size(), NameOf(dialect.format),
                   length);
  }
  std::memcpy(&value, bytes.data(), length);
  if (dialect.format == kDbAddress) {
    HCCLSIM_ASSIGN_OR_RETURN(const DoorbellPlace place, DecodeDoorbellAddress(dialect.chip, value));
    return Decoded{"db_address",
                   fmt::format(R"("chipId":{},"dbIndex":{})", place.chip_id, place.db_index)};
  }
  HCCLSIM_ASSIGN_OR_RETURN(const DoorbellWord word,
                           DecodeDoorbell(DoorbellKindOf(dialect.format), value));
  return Decoded{NameOf(word.kind), InputsOf(*LayoutsOf(dialect)[0], &word)};
}

absl::StatusOr<Dialect> DialectOf(const Json& line) {
  if (!line["chip"].present()) return line["chip"].Refuse("A2, A3, A2/A3 or 950");
  return ParseDialect(line["chip"].Text(), line["format"].Text());
}

std::string Members(const Dialect& dialect, std::string_view task, std::string_view fields,
                    ByteSpan bytes) {
  return fmt::format(R"("chip":"{}","format":"{}","task":{},"fields":{},"hex":"{}")",
                     dialect.chip_name, NameOf(dialect.format), JsonString(task), fields,
                     HexOf(bytes));
}

}  // namespace

absl::StatusOr<Dialect> ParseDialect(std::string_view chip, std::string_view format) {
  constexpr std::array<std::string_view, 7> kNames = {"A2",   "A3",     "A2/A3", "950",
                                                      "910B", "910_93", "A5"};
  constexpr std::array<Chip, 7> kChips = {Chip::kA2, Chip::kA3, Chip::kA2, Chip::k950,
                                          Chip::kA2, Chip::kA3, Chip::k950};
  const absl::StatusOr<size_t> index = ParseChoice(chip, kNames);
  if (!index.ok()) {
    return Invalid("no layouts are known for the chip {}; use a2, a3 or 950", Quoted(chip));
  }
  Dialect dialect = {kStarsSqe, kChips[*index], std::string(kNames[*index])};
  const bool is_950 = dialect.chip == Chip::k950;
  if (is_950) dialect.format = kDavidSqe;
  if (format.empty()) return dialect;
  HCCLSIM_ASSIGN_OR_RETURN(dialect.format, At("format", ParseEnum<Format>(format)));
  if (is_950 !=
      (dialect.format == kDavidSqe || IsWqe(dialect.format) || dialect.format == kDbValue)) {
    return Invalid("the chip {} has no format {}; that belongs to the {}", dialect.chip_name,
                   NameOf(dialect.format), is_950 ? "A2 and A3" : "950");
  }
  if (dialect.format == kDbAddress && dialect.chip_name == "A2/A3") {
    return Invalid("the chip is A2/A3, whose doorbell addresses differ; use A2 or A3");
  }
  return dialect;
}

Layouts LayoutsOf(const Dialect& dialect) {
  if (IsSqe(dialect.format)) return *SqeLayouts(dialect.chip);
  if (IsWqe(dialect.format)) return WqeLayouts();
  if (dialect.format == kDbAddress) return {};
  return DoorbellLayouts().subspan(static_cast<size_t>(DoorbellKindOf(dialect.format)), 1);
}

absl::StatusOr<std::string> VectorOf(const Dialect& dialect, ByteSpan bytes) {
  HCCLSIM_ASSIGN_OR_RETURN(const Decoded decoded,
                           IsSqe(dialect.format)   ? DecodeSqeBytes(dialect, bytes)
                           : IsWqe(dialect.format) ? DecodeWqeBytes(dialect.format, bytes)
                                                   : DecodeWordBytes(dialect, bytes));
  return Members(dialect, decoded.task, "{" + decoded.fields + "}", bytes);
}

absl::StatusOr<std::vector<std::string>> VectorsOf(const Dialect& dialect, ByteSpan bytes) {
  std::vector<size_t> lengths;
  if (IsSqe(dialect.format)) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<StreamEntry> entries,
                             DecodeStream(dialect.chip, bytes));
    for (const StreamEntry& entry : entries) lengths.push_back(kSqeBytes + entry.dwqe.size());
  } else if (dialect.format == kUbWqe) {
    HCCLSIM_ASSIGN_OR_RETURN(const std::vector<Wqe> wqes, DecodeWqes(bytes));
    for (const Wqe& wqe : wqes) lengths.push_back(BlocksOf(wqe.kind) * kWqeBlockBytes);
  } else {
    lengths.push_back(bytes.size());
  }
  std::vector<std::string> vectors;
  for (const size_t length : lengths) {
    HCCLSIM_ASSIGN_OR_RETURN(vectors.emplace_back(), VectorOf(dialect, bytes.first(length)));
    bytes = bytes.subspan(length);
  }
  return vectors;
}

absl::StatusOr<std::string> EncodeVector(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const Dialect dialect, DialectOf(line));
  HCCLSIM_ASSIGN_OR_RETURN(const Bytes bytes, EncodeFields(dialect, line));
  return Members(dialect, line["task"].Text(), line["fields"].Text(), bytes);
}

absl::StatusOr<std::string> DecodeVector(const Json& line) {
  HCCLSIM_ASSIGN_OR_RETURN(const Dialect dialect, DialectOf(line));
  HCCLSIM_ASSIGN_OR_RETURN(const Bytes bytes, ReadBytes(line["hex"]));
  return VectorOf(dialect, bytes);
}

}  // namespace hcclsim::vectors
