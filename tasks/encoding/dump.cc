#include "tasks/encoding/dump.h"

#include <algorithm>
#include <map>

#include "tasks/encoding/doorbell.h"
#include "tasks/encoding/sqe.h"
#include "tasks/encoding/wqe.h"

namespace hcclsim::encoding {
namespace {

struct Entry {
  std::string label;
  size_t offset = 0;
  size_t bytes = 0;
  const Layout* layout = nullptr;  // null: the bytes have no known layout
};

std::vector<Entry> SplitEntries(Layouts layouts, ByteSpan bytes) {
  std::vector<Entry> entries;
  for (size_t offset = 0, number = 0; offset < bytes.size(); ++number) {
    const ByteSpan rest = bytes.subspan(offset);
    const Layout* layout = ClosestLayout(layouts, rest).value_or(nullptr);
    const size_t length =
        layout != nullptr ? layout->bytes : std::min<size_t>(rest.size(), layouts[0]->bytes);
    entries.push_back({fmt::format("entry {}", number), offset, length, layout});
    offset += length;
    if (layout == nullptr) continue;
    const auto wqe_size = std::ranges::find(layout->fields, "wqeSize", &Field::name);
    if (wqe_size == layout->fields.end() || offset == bytes.size()) continue;
    const ByteSpan dwqe =
        rest.subspan(length, std::min<size_t>(bytes.size() - offset,
                                              wqe_size->codes->input_of[BitsOf(*wqe_size, rest)]));
    layout = ClosestLayout(WqeLayouts(), dwqe).value_or(nullptr);
    entries.push_back({fmt::format("entry {} dwqe", number), offset, dwqe.size(),
                       layout != nullptr && layout->bytes == dwqe.size() ? layout : nullptr});
    offset += dwqe.size();
  }
  return entries;
}

std::string ValueText(const Field& field, uint64_t bits) {
  if (field.coded) return fmt::format("{} ({})", bits, CodeText(*field.codes, bits));
  return field.width > 32 ? fmt::format("{:#x}", bits) : fmt::format("{}", bits);
}

std::string NoteOn(const Field& field, uint64_t bits) {
  if (field.coded ? field.codes->input_of[bits] == Codes::kNone
                  : bits < field.least || bits > field.most) {
    return fmt::format("!! expected {}", AllowedText(field));
  }
  return std::string(field.input.name);
}

void AddRow(std::string& table, std::string row) {
  row.erase(row.find_last_not_of(' ') + 1);
  table += row + "\n";
}

std::string CellOf(const Field& field) {
  if (field.fixed()) return AllowedText(field);
  std::string cell = fmt::format("`{}`", field.input.name);
  if (field.coded) {
    for (uint64_t code = 0, shown = 0; code <= field.mask(); ++code) {
      if (field.codes->input_of[code] == Codes::kNone) continue;
      cell +=
          fmt::format("{} {} = {}", shown++ == 0 ? ":" : ",", CodeText(*field.codes, code), code);
    }
  } else if (field.most > field.mask()) {
    cell += fmt::format(", bits {}-{}", field.shift, field.shift + field.width - 1);
  } else if (field.least > 0 || field.most < field.mask()) {
    cell += ", " + AllowedText(field);
  }
  if (field.pin.when == 0) return cell;
  cell += fmt::format("; {} when `{}` is", field.pin.value, field.pin.input.name);
  for (int value = 0, shown = 0; value < 64; ++value) {
    if ((field.pin.when >> value & 1) != 0) {
      cell += fmt::format("{} {}", shown++ == 0 ? "" : " or", value);
    }
  }
  return cell;
}

std::string RowOf(const Field& field) {
  return fmt::format("| {} | {} | {} | {} | {} |\n", field.first_bit / 8, field.first_bit % 8,
                     field.width, field.name, CellOf(field));
}

// The rows that all of `layouts` share come once, ahead of each one's own.
std::string TablesOf(Layouts layouts) {
  constexpr std::string_view kHead =
      "| Byte | Bit | Width | Field | Holds |\n|---|---|---|---|---|\n";
  std::map<std::string, size_t> uses;
  for (const Layout* layout : layouts) {
    for (const Field& field : layout->fields) ++uses[RowOf(field)];
  }
  const auto rows = [&](const Layout& layout, bool shared) {
    std::string text(kHead);
    for (const Field& field : layout.fields) {
      if ((uses[RowOf(field)] == layouts.size()) == shared) text += RowOf(field);
    }
    return text;
  };
  const Layout& first = *layouts[0];
  if (layouts.size() == 1) {
    return fmt::format("### `{}`, {} bytes\n\n{}\n", first.format, first.bytes, rows(first, true));
  }
  std::string text =
      fmt::format("### `{}`\n\nIn every entry:\n\n{}\n", first.format, rows(first, true));
  for (const Layout* layout : layouts) {
    text += fmt::format("#### `{}`, {} bytes\n\n{}\n", layout->task, layout->bytes,
                        rows(*layout, false));
  }
  return text;
}

}  // namespace

std::string Dump(Layouts layouts, ByteSpan bytes) {
  constexpr std::string_view kRow = "{:>6} {:>3} {:>5}  {:<16} {:<20} {}";
  std::string text;
  for (const Entry& entry : SplitEntries(layouts, bytes)) {
    const ByteSpan part = bytes.subspan(entry.offset, entry.bytes);
    if (entry.layout == nullptr) {
      text += fmt::format("{}: {} bytes of no known layout: {}\n", entry.label, entry.bytes,
                          HexOf(part));
      continue;
    }
    text += fmt::format("{}: {} {}\n", entry.label, entry.layout->format, entry.layout->task);
    AddRow(text, fmt::format(kRow, "byte", "bit", "width", "field", "value", "input"));
    for (const Field& field : entry.layout->fields) {
      const uint64_t bits = BitsOf(field, part);
      AddRow(text, fmt::format(kRow, field.first_bit / 8, field.first_bit % 8, field.width,
                               field.name, ValueText(field, bits), NoteOn(field, bits)));
    }
    for (uint32_t byte = 0; byte < entry.bytes; ++byte) {
      if (const int stray = part[byte] & ReservedBits(*entry.layout, byte); stray != 0) {
        AddRow(text, fmt::format(kRow, byte, 0, 8, "(reserved)", fmt::format("{:#04x}", stray),
                                 "!! expected 0"));
      }
    }
  }
  return text;
}

std::vector<std::string> DifferingFields(Layouts layouts, ByteSpan actual, ByteSpan expected) {
  std::vector<std::string> lines;
  if (actual.size() != expected.size()) {
    lines.push_back(
        fmt::format("the length is {} bytes, expected {}", actual.size(), expected.size()));
  }
  const std::vector<Entry> entries = SplitEntries(layouts, expected);
  for (const Entry& entry : entries) {
    if (entry.offset + entry.bytes > actual.size()) break;
    const ByteSpan got = actual.subspan(entry.offset, entry.bytes);
    const ByteSpan wanted = expected.subspan(entry.offset, entry.bytes);
    const std::string place = entries.size() > 1 ? entry.label + ": " : "";
    for (const Field& field :
         entry.layout != nullptr ? entry.layout->fields : std::span<const Field>()) {
      if (BitsOf(field, got) == BitsOf(field, wanted)) continue;
      lines.push_back(fmt::format("{}{} is {}, expected {}", place, field.name,
                                  ValueText(field, BitsOf(field, got)),
                                  ValueText(field, BitsOf(field, wanted))));
    }
    for (uint32_t byte = 0; byte < entry.bytes; ++byte) {
      const int unnamed = entry.layout != nullptr ? ReservedBits(*entry.layout, byte) : 0xff;
      if (((got[byte] ^ wanted[byte]) & unnamed) == 0) continue;
      lines.push_back(fmt::format("{}{}byte {} is {:#04x}, expected {:#04x}", place,
                                  entry.layout != nullptr ? "reserved " : "", byte,
                                  got[byte] & unnamed, wanted[byte] & unnamed));
    }
  }
  return lines;
}

std::string ReferenceTables() {
  std::string text =
      TablesOf(*SqeLayouts(Chip::kA2)) + TablesOf(*SqeLayouts(Chip::k950)) + TablesOf(WqeLayouts());
  for (const Layout* const& layout : DoorbellLayouts()) text += TablesOf({&layout, 1});
  text.pop_back();
  return text;
}

}  // namespace hcclsim::encoding
