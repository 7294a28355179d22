#include "hccl/text/file.h"

#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

namespace hcclsim {
namespace {

absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return Invalid("this system cannot decode UTF-16; save the file as UTF-8");
  }
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return Invalid("the UTF-16 text breaks off at byte {}", bytes.size() - in_left);
  text.resize(text.size() - out_left);
  return text;
}

// A lone CR becomes LF, as the libraries that parse TOML and count lines know no other.
void MendLineEnds(std::string& text) {
  for (size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at) {
    if (at + 1 == text.size() || text[at + 1] != '\n') text[at] = '\n';
  }
}

// A web page indents with no-break spaces.
void MendIndents(std::string& text) {
  constexpr std::string_view kNoBreak = "\u00a0";
  for (size_t at = 0; (at = text.find(kNoBreak, at)) != std::string::npos; ++at) {
    const size_t before = std::string_view(text).substr(0, at).find_last_not_of(" \t");
    if (before != std::string::npos && text[before] != '\n') continue;
    while (at < text.size() && text.compare(at, kNoBreak.size(), kNoBreak) == 0) {
      std::fill_n(&text[at], kNoBreak.size(), ' ');
      at = std::min(text.find_first_not_of(" \t", at), text.size());
    }
  }
}

// Blanks the ``` lines around a block that was copied from a manual.
void BlankFence(std::string& text) {
  const std::string_view block = Trimmed(text);
  if (!block.starts_with("```") || !block.ends_with("\n```")) return;
  const auto first = static_cast<size_t>(block.data() - text.data());
  std::fill_n(&text[first + block.size() - 3], 3, ' ');
  std::fill_n(&text[first], block.find('\n'), ' ');
}

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    HCCLSIM_ASSIGN_OR_RETURN(bytes, FromUtf16(std::move(bytes)));
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (const size_t zero = bytes.find('\0'); zero != std::string::npos) {
    return Invalid("byte {} is zero; use UTF-8, or UTF-16 with a byte-order mark", zero);
  }
  MendLineEnds(bytes);
  MendIndents(bytes);
  BlankFence(bytes);
  return bytes;
}

absl::StatusOr<std::string> ReadText(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  std::FILE* file = path == "-" ? stdin : opened.get();
  if (file == nullptr) return Invalid("cannot open {}: {}", Quoted(path), std::strerror(errno));
  const auto too_large = [&] { return Invalid("{} is over the limit of 4 GiB", Quoted(path)); };
  if (struct stat status{}; fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                            static_cast<size_t>(status.st_size) > kMaxFileBytes) {
    return too_large();
  }
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t read = std::fread(block.data(), 1, block.size(), file)) {
    bytes.append(block.data(), read);
    if (bytes.size() > kMaxFileBytes) return too_large();
    // No text starts so, and a device such as /dev/zero would never end.
    if (bytes.front() == '\0') break;
  }
  if (std::ferror(file) != 0) {
    return Invalid("cannot read {}: {}", Quoted(path), std::strerror(errno));
  }
  return At(path, DecodeText(std::move(bytes)));
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (;;) {
    const size_t end = text.find_first_of(separators);
    parts.push_back(Trimmed(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

bool Lines::Next() {
  while (!rest_.empty()) {
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != '\n' && rest_[end] != '\r') ++end;
    line_ = Trimmed(rest_.substr(0, end));
    rest_.remove_prefix(end);
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
    if (!line_.empty()) return true;
  }
  return false;
}

}  // namespace hcclsim
