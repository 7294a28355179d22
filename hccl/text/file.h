// Reading and writing whole text files.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/status.h"

namespace hcclsim {

inline constexpr size_t kMaxFileBytes = size_t{4} << 30;

// UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 that starts with one.
absl::StatusOr<std::string> DecodeText(std::string bytes);

// The decoded text of a file; "-" is standard input.
absl::StatusOr<std::string> ReadText(const std::string& path);

std::string_view Trimmed(std::string_view text);

// The trimmed parts of `text` between any of `separators`; there is always at least one.
std::vector<std::string_view> Split(std::string_view text, std::string_view separators);

// The lines of a text that are not blank, trimmed. LF, CRLF and CR all end a line.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  bool Next();
  std::string_view text() const { return line_; }
  uint32_t number() const { return number_; }  // from 1

 private:
  std::string_view rest_;
  std::string_view line_;
  uint32_t number_ = 0;
};

// Buffered output that remembers its first failure.
class Output {
 public:
  Output(std::FILE* file, std::string name) : file_(file), name_(std::move(name)) {}
  Output() = default;  // collects in text()

  void Write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= kBufferBytes) Drain();
  }
  template <typename... Args>
  void Print(fmt::format_string<Args...> format, Args&&... args) {
    Format(format, fmt::make_format_args(args...));
  }
  bool failed() const { return error_ != 0; }
  absl::Status Flush();
  const std::string& text() const { return buffer_; }

 private:
  static constexpr size_t kBufferBytes = size_t{1} << 16;

  void Format(fmt::string_view format, fmt::format_args args);
  void Drain();

  std::FILE* file_ = nullptr;
  std::string name_;
  std::string buffer_;
  int error_ = 0;
};

// Writes a file whole or not at all: an older file stays as it was when anything fails.
absl::Status WriteFile(const std::string& path, const std::function<absl::Status(Output&)>& write);

}  // namespace hcclsim
