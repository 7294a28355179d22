#include "simulator/runtime/server/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <set>
#include <thread>

namespace hcclsim::runtime {
namespace {

std::vector<pid_t> Children() {
  std::vector<pid_t> children;
  DIR* proc = opendir("/proc");
  if (proc == nullptr) return children;
  while (const dirent* entry = readdir(proc)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    std::string stat;
    if (pid == 0 || !std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), stat, '\0')) {
      continue;
    }
    // "PID (NAME) S PARENT ...", where the name may hold anything.
    const size_t parent = stat.rfind(')') + 4;
    if (parent < stat.size() && std::strtol(&stat[parent], nullptr, 10) == getpid()) {
      children.push_back(pid);
    }
  }
  closedir(proc);
  return children;
}

std::vector<char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Processes::Processes() : strangers_(Children()) {
  sigset_t mask;
  sigemptyset(&mask);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD}) sigaddset(&mask, number);
  sigprocmask(SIG_BLOCK, &mask, &former_mask_);
  signals_ = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Processes::~Processes() {
  EndAll();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  close(signals_);
  sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

absl::Status Processes::Start(const std::vector<std::string>& command,
                              const std::vector<std::string>& variables, const std::string& input,
                              ProgramOutput output) {
  std::vector<std::string> environment = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(variables,
                             [&](const std::string& own) { return own.starts_with(name); })) {
      environment.emplace_back(*entry);
    }
  }
  const std::vector<char*> arguments = Pointers(command);
  const std::vector<char*> entries = Pointers(environment);
  std::array<int, 2> report = {};  // carries errno if the command cannot be run
  first_ = pipe2(report.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (first_ < 0) return Invalid("cannot start a process: {}", std::strerror(errno));
  if (first_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_DFL);
    if (output == ProgramOutput::kDropped)
      dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    if (output != ProgramOutput::kKept) dup2(STDERR_FILENO, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
    const int file = input.empty() ? -1 : memfd_create("input", MFD_CLOEXEC);
    if (input.empty() || (pwrite(file, input.data(), input.size(), 0) == std::ssize(input) &&
                          dup2(file, STDIN_FILENO) >= 0)) {
      execvpe(arguments[0], arguments.data(), entries.data());
    }
    _exit(write(report[1], &errno, sizeof(int)) < 0 ? 126 : 127);
  }
  close(report[1]);
  int error = 0;
  const bool failed = read(report[0], &error, sizeof(error)) > 0;
  close(report[0]);
  return failed ? Invalid("cannot run {}: {}", Quoted(command[0]), std::strerror(error))
                : absl::OkStatus();
}

// Gives whether any child is left.
bool Processes::Reap() {
  int status = 0;
  pid_t child = 0;
  while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
    if (child == first_) status_ = status;
  }
  return child == 0;
}

void Processes::ReadSignals() {
  for (signalfd_siginfo info{}; read(signals_, &info, sizeof(info)) > 0;) {
    if (info.ssi_signo != SIGCHLD) interruption_ = static_cast<int>(info.ssi_signo);
  }
  Reap();
}

// A launcher gets time to end its ranks and remove its own files.
void Processes::EndAll() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 4s;
  std::set<pid_t> asked;
  for (; first_ > 0 && Reap(); std::this_thread::sleep_for(10ms)) {
    std::vector<pid_t> children = Children();
    std::erase_if(children, [&](pid_t child) { return std::ranges::count(strangers_, child) > 0; });
    if (children.empty()) return;
    for (const pid_t child : children) {
      if (std::chrono::steady_clock::now() > deadline) {
        kill(child, SIGKILL);
      } else if (asked.insert(child).second) {
        kill(child, SIGTERM);
      }
    }
  }
}

}  // namespace hcclsim::runtime
