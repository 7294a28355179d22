// `prefix`: makes a writable folder with the shape of an installed CANN.
#include <filesystem>

#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"
#include "simulator/cli/exec_output.h"
#include "simulator/cli/toolkit.h"

namespace hcclsim::cli {
namespace {

namespace fs = std::filesystem;

// The one library that is a link to the toolkit's, since it finds the program beside itself.
constexpr std::string_view kRuntime = "lib64/libhcclsim_runtime.so";

// Projects link with these too, and need nothing from them that the runtime lacks.
constexpr std::array kOtherLibraries = {
    "ascend_dump", "ascendalog", "ascendc_runtime", "error_manager", "mmpa", "profapi", "runtime"};

constexpr std::string_view kEnvironment = R"(# Source this file to build and run against hcclsim.
export ASCEND_HOME_PATH={}
export ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
export ASCEND_CANN_PACKAGE_PATH="$ASCEND_HOME_PATH"
export ASCEND_AICPU_PATH="$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="$ASCEND_HOME_PATH/opp"
export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64:$ASCEND_HOME_PATH/opp/vendors/cust/lib64${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
)";

constexpr std::string_view kCrossTool = R"(#!/bin/sh
# Kernels run on this host, so its own tool takes the place of the device's.
for word; do
  shift
  case $word in -march=armv* | -mcpu=* | -mtune=*) ;; *) set -- "$@" "$word" ;; esac
done
exec {} "$@"
)";

// The functions of std::filesystem throw, and MakePrefix catches.
void Clear(const fs::path& path) {
  fs::create_directories(path.parent_path());
  fs::remove(path);
}

void CopyTree(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (entry.is_directory()) continue;
    const fs::path copy = to / entry.path().lexically_relative(from);
    Clear(copy);
    fs::copy_file(entry.path(), copy);
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  }
}

void Link(const fs::path& target, const fs::path& link) {
  Clear(link);
  fs::create_symlink(target, link);
}

absl::Status WriteScript(const fs::path& path, const std::string& text) {
  Clear(path);
  HCCLSIM_RETURN_IF_ERROR(WriteFile(path, [&](Output& file) {
    file.Write(text);
    return absl::OkStatus();
  }));
  fs::permissions(path, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
  return absl::OkStatus();
}

absl::Status Fill(const fs::path& prefix, const fs::path& toolkit) {
  CopyTree(toolkit / "lib64", prefix / "lib64");
  Link(toolkit / kRuntime, prefix / kRuntime);
  CopyTree(toolkit / "include", prefix / "include");
  for (const char* folder : {"base", "hccl", "hcomm"}) {
    Link(fs::path("../include") / folder, prefix / "pkg_inc" / folder);
  }
  for (const char* name : kOtherLibraries) {
    Link("libascendcl.so", prefix / "lib64" / fmt::format("lib{}.so", name));
  }
  for (const char* folder : {"devlib/device", "lib64/device/lib64"}) {
    for (const char* name : {"libccl_kernel.so", "libc_sec.so", "libunified_dlog.so"}) {
      Link((prefix / "lib64" / name).lexically_relative(prefix / folder), prefix / folder / name);
    }
  }
  for (const char* folder :
       {"vendors/cust/aicpu/config", "vendors/cust/aicpu/kernel", "vendors/cust/include",
        "vendors/cust/lib64", "built-in/op_impl/aicpu/config", "built-in/op_impl/aicpu/kernel"}) {
    fs::create_directories(prefix / "opp" / folder);
  }
  for (const char* tool : {"g++", "gcc", "ar", "ranlib", "ld", "nm", "objcopy", "strip"}) {
    HCCLSIM_RETURN_IF_ERROR(WriteScript(
        prefix / fmt::format("toolkit/toolchain/hcc/bin/aarch64-target-linux-gnu-{}", tool),
        fmt::format(kCrossTool, tool)));
  }
  Link("../set_env.sh", prefix / "bin/setenv.bash");
  return WriteScript(prefix / "set_env.sh", fmt::format(kEnvironment, ShellWord(prefix.string())));
}

absl::StatusOr<Exit> MakePrefix(const Arguments& arguments, Console& console) {
  const std::string folder = arguments.Text("folder");
  if (folder.empty()) return Invalid("give a folder, as in hcclsim prefix ./cann");
  HCCLSIM_ASSIGN_OR_RETURN(const std::string toolkit, ToolkitFolder());
  try {
    if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)) &&
        !(fs::is_symlink(fs::path(folder) / kRuntime) &&
          fs::exists(fs::path(folder) / "set_env.sh"))) {
      return Invalid(
          "{} holds something else; give a new or empty folder, or a prefix that this command made",
          Quoted(folder));
    }
    fs::create_directories(folder);
    const fs::path prefix = fs::canonical(folder);
    HCCLSIM_RETURN_IF_ERROR(Fill(prefix, toolkit));
    console.out().Print("{}\n", prefix.string());
  } catch (const fs::filesystem_error& error) {
    return Invalid("cannot write {}: {}", Quoted(error.path1().string()), error.code().message());
  }
  return Exit::kDone;
}

}  // namespace

Command PrefixCommand() {
  return {"prefix",
          "Make a folder shaped like an installed CANN, for projects that expect one",
          "hcclsim prefix ./cann",
          {{"folder", "FOLDER", "A new folder, or an earlier prefix to bring up to date"}},
          MakePrefix};
}

}  // namespace hcclsim::cli
