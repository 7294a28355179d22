#include "simulator/runtime/wire.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace hcclsim::wire {
namespace {

constexpr uint64_t kMostWords = uint64_t{1} << 27;

// One sendmsg or recvmsg, with room for a file descriptor.
struct Envelope {
  Envelope(void* data, size_t bytes) : part{data, bytes} {}

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr header{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

bool ReceiveAll(int socket, void* data, size_t bytes, int* file) {
  for (size_t done = 0; done < bytes;) {
    Envelope envelope(static_cast<char*>(data) + done, bytes - done);
    const ssize_t got = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(rights), sizeof(int));
      if (file != nullptr) *file = received;
      if (file == nullptr) close(received);
    }
    done += static_cast<size_t>(got);
  }
  return true;
}

int OpenSocket(const std::string& folder, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int directory = open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return -1;
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", directory,
                kSocketName);
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool attached =
      made >= 0 && attach(made, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  const int error = errno;
  close(directory);
  if (!attached && made >= 0) close(made);
  errno = error;
  return attached ? made : -1;
}

}  // namespace

Message& Message::Put(uint64_t number) {
  numbers_.push_back(number);
  return *this;
}

Message& Message::PutText(std::string text) {
  texts_.push_back(std::move(text));
  return *this;
}

Message& Message::PutList(const uint64_t* numbers, uint64_t count) {
  Put(numbers == nullptr ? 0 : count);
  if (numbers != nullptr) numbers_.insert(numbers_.end(), numbers, numbers + count);
  return *this;
}

Message& Message::PutAll(const Message& other) {
  numbers_.insert(numbers_.end(), other.numbers_.begin(), other.numbers_.end());
  texts_.insert(texts_.end(), other.texts_.begin(), other.texts_.end());
  return *this;
}

std::vector<uint64_t> Message::TakeList() {
  const uint64_t length = Take();
  std::vector<uint64_t> list(std::min<uint64_t>(length, numbers_.size() - next_number_));
  for (uint64_t& number : list) number = Take();
  return list;
}

// In words: how many follow, the numbers as a list, then each text's length and padded bytes.
bool Message::Send(int socket, int file) const {
  std::vector<uint64_t> words = {0, numbers_.size()};
  words.insert(words.end(), numbers_.begin(), numbers_.end());
  for (const std::string& text : texts_) {
    words.push_back(text.size());
    const size_t first = words.size();
    words.resize(first + (text.size() + 7) / 8);
    std::ranges::copy(text, reinterpret_cast<char*>(words.data() + first));
  }
  words[0] = words.size() - 1;
  for (size_t done = 0; done < words.size() * 8;) {
    Envelope envelope(reinterpret_cast<char*>(words.data()) + done, words.size() * 8 - done);
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    *rights = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &file, sizeof(int));
    if (file < 0 || done > 0) envelope.header.msg_controllen = 0;
    const ssize_t sent = sendmsg(socket, &envelope.header, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    done += static_cast<size_t>(std::max<ssize_t>(sent, 0));
  }
  return true;
}

std::optional<Message> Message::Receive(int socket, int* file) {
  uint64_t count = 0;
  if (!ReceiveAll(socket, &count, 8, file) || count > kMostWords) return std::nullopt;
  Message words;
  words.numbers_.resize(count);
  if (!ReceiveAll(socket, words.numbers_.data(), count * 8, file)) return std::nullopt;
  Message message;
  message.numbers_ = words.TakeList();
  while (words.next_number_ < count) {
    const uint64_t length = words.Take();
    if (length > (count - words.next_number_) * 8) return std::nullopt;
    message.texts_.emplace_back(
        reinterpret_cast<const char*>(words.numbers_.data() + words.next_number_), length);
    words.next_number_ += (length + 7) / 8;
  }
  return message;
}

int ListenIn(const std::string& folder) {
  return OpenSocket(folder, [](int made, const sockaddr* address, socklen_t length) {
    return bind(made, address, length) == 0 ? listen(made, SOMAXCONN) : -1;
  });
}

int ConnectIn(const std::string& folder) { return OpenSocket(folder, connect); }

}  // namespace hcclsim::wire
