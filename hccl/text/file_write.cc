// Output and WriteFile.
#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "hccl/text/file.h"

namespace hcclsim {
namespace {

// The regular file that `path` names, through any links, or would name once made. Empty for a
// device, a pipe or an open descriptor, which a rename would replace and not write.
std::string ReplaceableFile(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  std::filesystem::path place = path;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::filesystem::file_status status = std::filesystem::symlink_status(place, error);
    if (!is_symlink(status)) return !exists(status) || is_regular_file(status) ? place : "";
    const std::filesystem::path folder =
        std::filesystem::canonical(place.parent_path() / ".", error);
    if (folder.string().starts_with("/proc/")) return "";
    place = folder / std::filesystem::read_symlink(place, error);
  }
  return "";
}

}  // namespace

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
  const std::string target = ReplaceableFile(path);
  const bool direct = target.empty();
  const std::string draft = direct ? path : fmt::format("{}.{}.part", target, getpid());
  const auto failure = [&] {
    return Invalid("cannot write {}: {}", Quoted(path), std::strerror(errno));
  };
  struct stat earlier{};
  const bool replaces = !direct && stat(target.c_str(), &earlier) == 0;
  if (replaces && access(target.c_str(), W_OK) != 0) return failure();
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(draft.c_str(), "wb"), std::fclose);
  if (file == nullptr) return failure();
  const absl::Cleanup remove_unless_renamed = [&] {
    if (!direct) std::remove(draft.c_str());
  };
  if (replaces) fchmod(fileno(file.get()), earlier.st_mode & ACCESSPERMS);
  Output output(file.get(), Quoted(path));
  absl::Status status = write(output);
  status.Update(output.Flush());
  if (std::fclose(file.release()) != 0) status.Update(failure());
  if (status.ok() && !direct && std::rename(draft.c_str(), target.c_str()) != 0) return failure();
  return status;
}

}  // namespace hcclsim
