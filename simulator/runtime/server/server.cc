// Listens in a private folder, carries requests to the machine, and watches the wall clock.
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include "simulator/runtime/run.h"
#include "simulator/runtime/server/machine.h"
#include "simulator/runtime/server/processes.h"

namespace hcclsim::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A hopeless state must last this long, since a thread that has not called in yet could end it.
constexpr auto kHangGrace = 1s;
// After a failure, the program has this long to end by itself.
constexpr auto kExitGrace = 5s;
constexpr auto kTick = 100ms;

std::string Variable(const char* name) {
  return std::getenv(name) != nullptr ? std::getenv(name) : "";
}

// NAME=VALUE, with `item` at the end of the variable's list.
std::string Appended(const char* name, std::string_view item) {
  const std::string list = Variable(name);
  return fmt::format("{}={}{}{}", name, list, list.empty() ? "" : ":", item);
}

// A socket in a folder that only this user can open.
class Door {
 public:
  ~Door() {
    if (folder_.empty()) return;
    close(socket_);
    unlink(fmt::format("{}/{}", folder_, wire::kSocketName).c_str());
    rmdir(folder_.c_str());
  }

  absl::Status Open() {
    const std::string parent = Variable("TMPDIR").starts_with('/') ? Variable("TMPDIR") : "/tmp";
    std::string pattern = parent + "/hcclsim-XXXXXX";
    if (mkdtemp(pattern.data()) != nullptr) socket_ = wire::ListenIn(folder_ = pattern);
    return socket_ >= 0 ? absl::OkStatus()
                        : Invalid("cannot make a socket in {}: {}; set TMPDIR to another folder",
                                  Quoted(parent), std::strerror(errno));
  }
  const std::string& folder() const { return folder_; }
  int socket() const { return socket_; }

 private:
  std::string folder_;
  int socket_ = -1;
};

class Server {
 public:
  Server(const RunOptions& options, Heap& heap)
      : options_(options), heap_(heap), machine_(options, heap) {}
  ~Server() { HangUp(); }

  absl::StatusOr<ProgramRun> Run(const std::vector<std::string>& command, int lifeline) {
    HCCLSIM_RETURN_IF_ERROR(door_.Open());
    if (lifeline < 0) {
      using enum ProgramOutput;
      const ProgramOutput output = options_.quiet             ? kDropped
                                   : options_.output_to_error ? kAllToError
                                                              : kKept;
      HCCLSIM_RETURN_IF_ERROR(processes_.Start(command, Environment(), options_.input, output));
    } else {
      Message().PutText(door_.folder()).Send(lifeline);
    }
    // Each thread of the program takes a descriptor here.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
      files.rlim_cur = files.rlim_max;
      setrlimit(RLIMIT_NOFILE, &files);
    }
    watched_ = {{processes_.signals(), POLLIN}, {lifeline, POLLIN}, {door_.socket(), POLLIN}};
    const std::string failure = Serve(/*owns_program=*/lifeline < 0);
    const std::optional<int> status = processes_.status();
    processes_.EndAll();
    HangUp();
    if (processes_.interruption() != 0) {
      return ProgramRun{.interruption = processes_.interruption()};
    }
    machine_.Conclude();
    ProgramRun run = machine_.TakeRun();
    if (status && WIFEXITED(*status)) run.exit_status = WEXITSTATUS(*status);
    if (status && *status != 0) {
      run.failure += fmt::format("{}the program {}", run.failure.empty() ? "" : "; ",
                                 WIFEXITED(*status)
                                     ? fmt::format("exited with status {}", WEXITSTATUS(*status))
                                     : fmt::format("was ended by signal {} ({})", WTERMSIG(*status),
                                                   strsignal(WTERMSIG(*status))));
    }
    if (run.failure.empty()) run.failure = failure;
    return run;
  }

 private:
  enum Watched : uint8_t { kSignals, kLifeline, kDoor, kFirstSession };

  std::vector<std::string> Environment() const {
    std::vector<std::string> variables = {
        fmt::format("{}={}", wire::kFolderVariable, door_.folder())};
    // Last, so that a program's own libhccl.so is found first.
    variables.push_back(Appended("LD_LIBRARY_PATH", options_.toolkit + "/lib64"));
    if (options_.watch_calls) {
      // The list is split at spaces and colons. A bare name is looked for on LD_LIBRARY_PATH.
      const bool plain = options_.toolkit.find_first_of(" :") == std::string::npos;
      variables.push_back(Appended(
          "LD_PRELOAD", (plain ? options_.toolkit + "/lib64/" : "") + "libhcclsim_watch.so"));
      // ASan refuses to come after a preloaded library, which here replaces nothing of its own.
      variables.push_back(Appended("ASAN_OPTIONS", "verify_asan_link_order=0"));
    }
    if (!options_.sanitizer.empty()) {
      variables.push_back(
          fmt::format("LD_PRELOAD={}:{}", options_.sanitizer, Variable("LD_PRELOAD")));
      // An operator keeps what it acquires until its process ends.
      variables.push_back("ASAN_OPTIONS=detect_leaks=0:" + Variable("ASAN_OPTIONS"));
    }
    // Simulated ranks outnumber real cores, and one that waits must not spin on them.
    for (const char* name : {"OMPI_MCA_rmaps_base_oversubscribe", "OMPI_MCA_mpi_yield_when_idle"}) {
      if (Variable(name).empty()) variables.push_back(fmt::format("{}=1", name));
    }
    return variables;
  }

  // Gives the reason if it had to stop the program.
  std::string Serve(bool owns_program) {
    std::optional<Clock::time_point> deadline;
    while (processes_.interruption() == 0) {
      const bool ready = poll(watched_.data(), watched_.size(),
                              processes_.status() ? 0 : static_cast<int>(kTick.count())) > 0;
      if ((!ready && processes_.status()) || watched_[kLifeline].revents != 0) break;
      if (watched_[kSignals].revents != 0) processes_.ReadSignals();
      ReadRequests();
      Answer();
      if (!machine_.failed() && !machine_.crashed() && Clock::now() - last_look_ >= kTick) {
        LookForHang();
      }
      if (machine_.failed() && reported_ == 0) {
        reported_ = machine_.findings().size();
        if (options_.on_failure) options_.on_failure(machine_.findings());
        Answer();
      }
      if (!deadline && (machine_.failed() || machine_.crashed())) {
        deadline = Clock::now() + (machine_.failed() ? Clock::duration(kExitGrace) : kHangGrace);
      }
      if (owns_program && deadline && Clock::now() > *deadline) {
        return "the program did not end by itself after that, and was stopped";
      }
      if (!owns_program && machine_.crashed() && !machine_.failed()) machine_.Conclude();
    }
    return "";
  }

  void ReadRequests() {
    for (size_t index = kFirstSession; index < watched_.size(); ++index) {
      pollfd& link = watched_[index];
      if (link.revents == 0) continue;
      last_request_ = Clock::now();
      if (std::optional<Message> request = Message::Receive(link.fd)) {
        machine_.Handle(link.fd, *std::move(request));
      } else {
        machine_.Disconnect(link.fd);
        close(std::exchange(link.fd, -1));
      }
    }
    watched_.erase(std::remove_if(watched_.begin() + kFirstSession, watched_.end(),
                                  [](const pollfd& link) { return link.fd < 0; }),
                   watched_.end());
    if (watched_[kDoor].revents == 0) return;
    if (const int link = accept4(door_.socket(), nullptr, nullptr, SOCK_CLOEXEC); link >= 0) {
      watched_.push_back({link, POLLIN});
    }
  }

  void Answer() {
    for (const auto& [session, answer] : machine_.TakeAnswers()) {
      answer.Send(session, machine_.WantsHeap(session) ? heap_.file() : -1);
      last_request_ = Clock::now();
      hopeless_.erase(session);
    }
  }

  void LookForHang() {
    const Clock::time_point now = last_look_ = Clock::now();
    if (const std::set<SessionId> hopeless = machine_.Hopeless();
        hopeless.empty() || !std::ranges::includes(hopeless, hopeless_) || hopeless_.empty()) {
      hopeless_ = hopeless;
      hopeless_since_ = now;
    }
    if (now - hopeless_since_ >= kHangGrace) {
      machine_.DeclareHang("the program hangs");
    } else if (!machine_.Waiting().empty() &&
               now - last_request_ >= std::chrono::duration<double>(options_.hang_seconds)) {
      machine_.DeclareHang(
          fmt::format("the program hangs, as no rank has made a call for {:g} s (--hang-timeout)",
                      options_.hang_seconds));
    }
  }

  void HangUp() {
    for (; watched_.size() > kFirstSession; watched_.pop_back()) close(watched_.back().fd);
  }

  const RunOptions& options_;
  Heap& heap_;
  Machine machine_;
  Processes processes_;
  Door door_;
  std::vector<pollfd> watched_;
  Clock::time_point last_request_ = Clock::now();
  Clock::time_point last_look_;
  std::set<SessionId> hopeless_;
  Clock::time_point hopeless_since_;
  size_t reported_ = 0;  // findings, through RunOptions::on_failure
};

absl::StatusOr<ProgramRun> Serve(const RunOptions& options, const std::vector<std::string>& command,
                                 int lifeline) {
  HCCLSIM_ASSIGN_OR_RETURN(const std::unique_ptr<Heap> heap, Heap::Create());
  return Server(options, *heap).Run(command, lifeline);
}

}  // namespace

absl::StatusOr<ProgramRun> RunProgram(const std::vector<std::string>& command,
                                      const RunOptions& options) {
  return Serve(options, command, -1);
}

absl::StatusOr<ProgramRun> ServeProgram(int lifeline, const RunOptions& options) {
  return Serve(options, {}, lifeline);
}

}  // namespace hcclsim::runtime
