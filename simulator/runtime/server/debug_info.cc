#include "simulator/runtime/server/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <filesystem>

namespace hcclsim::runtime {
namespace {

template <typename Visit>
void ForEachChild(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

// Those that have code. A lambda's stands inside its class, inside the function that holds it.
void ListFunctions(Dwarf_Die& scope, std::vector<Dwarf_Die>& functions) {
  ForEachChild(scope, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_subprogram &&
        (dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0)) {
      functions.push_back(child);
    }
    ListFunctions(child, functions);
  });
}

// The outermost first.
void ListInlinedCalls(Dwarf_Die& scope, uint64_t address, std::vector<Dwarf_Die>& calls) {
  ForEachChild(scope, [&](Dwarf_Die& child) {
    if (dwarf_haspc(&child, address) != 1) return;
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    ListInlinedCalls(child, address, calls);
  });
}

uint64_t NumberOf(Dwarf_Die& entry, unsigned int name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

std::string FunctionName(Dwarf_Die& function) {
  const char* name = dwarf_diename(&function);
  if (name == nullptr) return "";
  return std::string_view(name) == "operator()" ? "a lambda" : name;
}

// From the current folder, if it lies there.
std::string PathOf(const char* file, Dwarf_Die& unit) {
  if (file == nullptr) return "";
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  const auto path =
      (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
  std::error_code error;
  const std::string relative = path.lexically_relative(std::filesystem::current_path(error));
  return relative.empty() || relative.starts_with("..") ? path.string() : relative;
}

}  // namespace

class DebugInfo::Module {
 public:
  explicit Module(const std::string& path)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        dwarf_(file_ < 0 ? nullptr : dwarf_begin(file_, DWARF_C_READ)) {
    Dwarf_CU* next = nullptr;
    for (Dwarf_Die unit; dwarf_ != nullptr && dwarf_get_units(dwarf_, next, &next, nullptr, nullptr,
                                                              &unit, nullptr) == 0;) {
      units_.push_back({unit});
    }
  }
  ~Module() {
    dwarf_end(dwarf_);
    if (file_ >= 0) close(file_);
  }

  std::vector<SourceFrame> FramesAt(uint64_t address) {
    const auto unit = std::ranges::find_if(
        units_, [&](Unit& each) { return dwarf_haspc(&each.entry, address) == 1; });
    Dwarf_Line* row = unit == units_.end() ? nullptr : dwarf_getsrc_die(&unit->entry, address);
    int line = 0;
    if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
    std::vector<SourceFrame> frames = {
        {PathOf(dwarf_linesrc(row, nullptr, nullptr), unit->entry), static_cast<uint32_t>(line)}};
    if (unit->functions.empty()) ListFunctions(unit->entry, unit->functions);
    const auto function = std::ranges::find_if(
        unit->functions, [&](Dwarf_Die& each) { return dwarf_haspc(&each, address) == 1; });
    if (function == unit->functions.end()) return frames;
    std::vector<Dwarf_Die> calls;
    ListInlinedCalls(*function, address, calls);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit->entry, &files, nullptr);
    for (; !calls.empty(); calls.pop_back()) {
      Dwarf_Die& call = calls.back();
      frames.back().function = FunctionName(call);
      frames.push_back(
          {PathOf(dwarf_filesrc(files, NumberOf(call, DW_AT_call_file), nullptr, nullptr),
                  unit->entry),
           static_cast<uint32_t>(NumberOf(call, DW_AT_call_line))});
    }
    frames.back().function = FunctionName(*function);
    return frames;
  }

 private:
  struct Unit {
    Dwarf_Die entry;
    std::vector<Dwarf_Die> functions;  // listed on first use
  };

  const int file_;
  Dwarf* const dwarf_;
  std::vector<Unit> units_;
};

DebugInfo::DebugInfo() = default;
DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::FramesAt(const std::string& module, uint64_t address) {
  std::unique_ptr<Module>& known = modules_[module];
  if (known == nullptr) known = std::make_unique<Module>(module);
  return known->FramesAt(address);
}

std::vector<std::string> NeededLibraries(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  std::vector<std::string> names;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(data, index, &entry) != nullptr; ++index) {
      if (entry.d_tag != DT_NEEDED) continue;
      if (const char* name = elf_strptr(elf, header.sh_link, entry.d_un.d_val))
        names.emplace_back(name);
    }
  }
  elf_end(elf);
  close(file);
  return names;
}

}  // namespace hcclsim::runtime
