#include "hccl/text/file.h"

#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

namespace hcclsim {

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) {
    const size_t zero = bytes.find('\0');
    if (zero == std::string::npos) return bytes;
    return Invalid("byte {} is zero; use UTF-8, or UTF-16 with a byte-order mark", zero);
  }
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

absl::StatusOr<std::string> ReadText(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  std::FILE* file = path == "-" ? stdin : opened.get();
  if (file == nullptr) return Invalid("cannot open {}: {}", Quoted(path), std::strerror(errno));
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t read = std::fread(block.data(), 1, block.size(), file)) {
    bytes.append(block.data(), read);
    if (bytes.size() > kMaxFileBytes) return Invalid("{} is over the limit of 4 GiB", Quoted(path));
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

void Output::Format(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;
  fmt::vformat_to(fmt::appender(text), format, args);
  Write({text.data(), text.size()});
}

void Output::Drain() {
  if (file_ == nullptr) return;
  if (!failed() && std::fwrite(buffer_.data(), 1, buffer_.size(), file_) < buffer_.size()) {
    error_ = errno;
  }
  buffer_.clear();
}

absl::Status Output::Flush() {
  Drain();
  if (file_ != nullptr && !failed() && std::fflush(file_) != 0) error_ = errno;
  return failed() ? Invalid("cannot write {}: {}", name_, std::strerror(error_)) : absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, const std::function<absl::Status(Output&)>& write) {
  // A device, pipe or link is written through, as renaming would replace it.
  struct stat existing{};
  const bool direct = lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
  const std::string draft = direct ? path : fmt::format("{}.{}.part", path, getpid());
  const auto failure = [&] {
    return Invalid("cannot write {}: {}", Quoted(path), std::strerror(errno));
  };
  std::FILE* file = std::fopen(draft.c_str(), "wb");
  if (file == nullptr) return failure();
  Output output(file, Quoted(path));
  absl::Status status = write(output);
  status.Update(output.Flush());
  if (std::fclose(file) != 0) status.Update(failure());
  if (direct) return status;
  if (status.ok() && std::rename(draft.c_str(), path.c_str()) != 0) status = failure();
  if (!status.ok()) std::remove(draft.c_str());
  return status;
}

}  // namespace hcclsim
