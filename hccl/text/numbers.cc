#include "hccl/text/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "hccl/text/file.h"
#include "tasks/enums.h"

namespace hcclsim {
namespace {

struct Quantity {
  double number = 0;
  std::string_view unit;
};

std::optional<Quantity> SplitQuantity(std::string_view text) {
  text = Trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  return Quantity{number, Trimmed(text.substr(static_cast<size_t>(end - text.data())))};
}

std::optional<double> Scaled(std::string_view text,
                             std::initializer_list<std::pair<std::string_view, double>> units) {
  const std::optional<Quantity> quantity = SplitQuantity(text);
  for (const auto& [unit, scale] : units) {
    if (quantity && quantity->unit == unit) return quantity->number * scale;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<uint64_t> ParseUnsigned(std::string_view text, uint64_t least, uint64_t most) {
  std::string_view digits = Trimmed(text);
  const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  if (hex) digits.remove_prefix(2);
  // Not ".000", which is a thousand in much of the world.
  if (digits.ends_with(".0") || digits.ends_with(".00")) {
    digits = digits.substr(0, digits.rfind('.'));
  }
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), number, hex ? 16 : 10);
  if (error != std::errc() || end != digits.data() + digits.size() || number < least ||
      number > most) {
    return Invalid("{} is not a whole number from {} to {}", Quoted(text), least, most);
  }
  return number;
}

absl::StatusOr<double> ParseReal(std::string_view text) {
  if (const std::optional<double> number = Scaled(text, {{"", 1}})) return *number;
  return Invalid("{} is not a number such as 12.5", Quoted(text));
}

absl::StatusOr<uint64_t> ParseBytes(std::string_view text) {
  if (absl::StatusOr<uint64_t> plain = ParseUnsigned(text); plain.ok()) return plain;
  if (const std::optional<Quantity> quantity = SplitQuantity(text)) {
    const std::string unit = Lowered(quantity->unit);
    const size_t power =
        unit.empty() ? std::string_view::npos : std::string_view("bkmgt").find(unit[0]);
    const bool known =
        power != std::string_view::npos &&
        (unit.size() == 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib")));
    const double bytes = known ? std::ldexp(quantity->number, 10 * static_cast<int>(power)) : -1;
    if (bytes >= 0 && bytes < 0x1p53 && bytes == std::floor(bytes)) {
      return static_cast<uint64_t>(bytes);
    }
  }
  return Invalid("{} is not a size; use whole bytes, as in 4096, 512K, 64M or 1G, below 8192T",
                 Quoted(text));
}

absl::StatusOr<double> ParseRate(std::string_view text) {
  const std::optional<double> rate = Scaled(text, {{"GB/s", 1},
                                                   {"GBps", 1},
                                                   {"MB/s", 1e-3},
                                                   {"TB/s", 1e3},
                                                   {"Gb/s", 0.125},
                                                   {"Gbps", 0.125},
                                                   {"Mbps", 0.125e-3},
                                                   {"Tbps", 125}});
  if (rate && *rate >= 1e-3 && *rate <= 1e9) return *rate;
  return Invalid("{} is not a rate such as 25GB/s or 200Gbps, from 1MB/s to 1e9GB/s", Quoted(text));
}

absl::StatusOr<double> ParseMicroseconds(std::string_view text) {
  const std::optional<double> time = Scaled(
      Lowered(text), {{"ps", 1e-6}, {"ns", 1e-3}, {"us", 1}, {"µs", 1}, {"ms", 1e3}, {"s", 1e6}});
  if (time && *time >= 0 && *time <= 3.6e9) return *time;
  if (Trimmed(text) == "0") return 0.0;
  return Invalid("{} is not a time such as 500ns, 1us or 2ms, up to an hour", Quoted(text));
}

std::string BytesText(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

}  // namespace hcclsim
