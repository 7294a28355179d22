// Finds the stand-in for CANN, and `flags`, which says how to build against it.
#include "simulator/cli/toolkit.h"

#include <filesystem>

#include "simulator/cli/commands.h"
#include "simulator/cli/console.h"

namespace hcclsim::cli {
namespace {

absl::StatusOr<Exit> PrintFlags(const Arguments& arguments, Console& console) {
  Output& out = console.out();
  HCCLSIM_ASSIGN_OR_RETURN(const std::string folder, ToolkitFolder());
  if (arguments.Has("--prefix")) {
    out.Print("{}\n", folder);
    return Exit::kDone;
  }
  const bool both = arguments.Has("--cflags") == arguments.Has("--libs");
  // Some programs leave out a header's folder. Their own hccl.h must still come first.
  if (both || arguments.Has("--cflags")) {
    out.Print(
        "-I{0}/include -idirafter {0}/include/hccl -idirafter {0}/include/acl "
        "-idirafter {0}/include/hcomm -idirafter {0}/include/hcomm/ccu{1}",
        folder, both ? " " : "");
  }
  // The libraries are kept even when the flags stand before the sources.
  if (both || arguments.Has("--libs")) {
    out.Print(
        "-L{0}/lib64 -Wl,-rpath,{0}/lib64 -Wl,--push-state,--no-as-needed {1}-lascendcl "
        "-Wl,--pop-state -pthread",
        folder, arguments.Has("--no-operators") ? "" : "-lhccl ");
  }
  out.Write("\n");
  return Exit::kDone;
}

}  // namespace

absl::StatusOr<std::string> ToolkitFolder() {
  std::error_code error;
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / "cann";
  if (std::filesystem::exists(folder / "lib64/libhccl.so", error)) return folder.string();
  return Invalid(
      "{} is missing; `bazel build //:hcclsim` makes it, and it must stay beside the program",
      Quoted(folder.string()));
}

Command FlagsCommand() {
  return {"flags",
          "Print the g++ flags that build a CANN program against the simulator",
          "g++ my_program.cc $(hcclsim flags) -o my_program",
          {{"--cflags", "", "Only those for compiling"},
           {"--libs", "", "Only those for linking"},
           {"--no-operators", "", "Leave out libhccl.so, for a kernel or a libhccl.so of your own"},
           {"--prefix", "", "Only the folder that stands in for ASCEND_HOME_PATH"}},
          PrintFlags};
}

}  // namespace hcclsim::cli
