// hcclsim._native, the only file that knows pybind11. hcclsim/_native.pyi describes it, and the
// package's Python files make the public interface from it.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "simulator/python/answers.h"
#include "simulator/python/interrupt.h"

namespace hcclsim::python {
namespace {

namespace py = pybind11;

// A message may quote bytes that are not UTF-8.
py::str TextOf(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

void RaiseIfFailed(const absl::Status& status) {
  if (status.ok()) return;
  const py::object input_error = py::module_::import("hcclsim._errors").attr("InputError");
  PyErr_SetObject(input_error.ptr(), TextOf(MessageOf(status)).ptr());
  throw py::error_already_set();
}

// As _algorithms.py numbers them.
enum class Action : uint8_t { kSend, kReceive, kEndStep };
using Record = std::tuple<int, int, int, int, bool>;  // action, peer, first slice, slices, reduce

// `trace` runs the user's function for one member, and gives what that member did. Its exceptions
// pass through the library to the caller.
Primitive PrimitiveOf(py::handle trace) {
  return [trace](const Group& group) {
    std::vector<Record> records;
    {
      const py::gil_scoped_acquire gil;
      records = trace(group.me(), group.size(), group.root()).cast<std::vector<Record>>();
    }
    for (const auto& [action, peer, first, count, reduce] : records) {
      const Combine combine = reduce ? Combine::kReduce : Combine::kCopy;
      switch (static_cast<Action>(action)) {
        case Action::kSend:
          group.SendSlices(peer, first, count, combine);
          break;
        case Action::kReceive:
          group.ReceiveSlices(peer, first, count, combine);
          break;
        case Action::kEndStep:
          group.EndStep();
          break;
      }
    }
  };
}

absl::StatusOr<Primitive Algorithm::*> PrimitiveFor(std::string_view name) {
  HCCLSIM_ASSIGN_OR_RETURN(const OpType op, ParseOperator(name));
  switch (op) {
    case OpType::kAllReduce:
      return &Algorithm::all_reduce;
    case OpType::kReduceScatter:
    case OpType::kReduceScatterV:
      return &Algorithm::reduce_scatter;
    case OpType::kAllGather:
    case OpType::kAllGatherV:
      return &Algorithm::all_gather;
    case OpType::kBroadcast:
      return &Algorithm::broadcast;
    case OpType::kReduce:
      return &Algorithm::reduce;
    case OpType::kScatter:
      return &Algorithm::scatter;
    default:
      return Invalid(
          "{} has no slices; use allreduce, reducescatter, allgather, broadcast, reduce or scatter",
          LowerNameOf(op));
  }
}

// The built-in algorithms and the user's. It does not change once a call has seen it.
class Registry {
 public:
  void Add(const std::string& name, const std::string& summary, const py::list& traces) {
    constexpr uint32_t kAfterBuiltIn = 1000;
    Algorithm algorithm{.name = name,
                        .summary = summary,
                        .level_order = {.middle = kAfterBuiltIn, .top = kAfterBuiltIn}};
    for (const py::handle item : traces) {
      const auto [op, trace] = item.cast<std::pair<std::string, py::object>>();
      const absl::StatusOr<Primitive Algorithm::*> primitive = PrimitiveFor(op);
      RaiseIfFailed(primitive.status());
      algorithm.** primitive = PrimitiveOf(traces_.emplace_back(trace));
    }
    RaiseIfFailed(algorithms_.Add(std::move(algorithm)));
  }

  const AlgorithmRegistry& algorithms() const { return algorithms_; }

 private:
  AlgorithmRegistry algorithms_ = AlgorithmRegistry::BuiltIn();
  std::vector<py::object> traces_;  // own what the primitives borrow
};

// Runs `work` without the GIL, and raises what goes wrong. Gives its warnings.
std::vector<std::string> Work(const Registry& registry,
                              const std::function<absl::Status(const job::Context&)>& work) {
  std::vector<std::string> warnings;
  absl::Status status;
  bool interrupted = false;
  try {
    InterruptScope scope;
    const py::gil_scoped_release no_gil;
    status = work({.progress = &scope.meter(),
                   .warn = [&](std::string_view warning) { warnings.emplace_back(warning); },
                   .name_of = options::FlagOfField,
                   .registry = &registry.algorithms()});
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (const std::bad_alloc&) {
    status = Invalid("out of memory; use fewer ranks or an algorithm with fewer tasks");
  }
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  if (interrupted) {  // The handler raised nothing, but there is no result.
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
  RaiseIfFailed(status);
  return warnings;
}

class Reply {
 public:
  using Flags = std::map<std::string, std::vector<std::string>>;

  Reply(std::shared_ptr<Registry> registry, const std::string& command, const Flags& flags,
        std::map<std::string, std::string> texts,
        std::optional<std::vector<std::vector<uint64_t>>> counts,
        const std::optional<std::vector<py::bytes>>& inputs)
      : registry_(std::move(registry)) {
    Question question{.texts = std::move(texts), .counts = std::move(counts)};
    for (const auto& [flag, values] : flags) question.arguments.Set(flag, values);
    if (inputs) {
      question.inputs.emplace();
      for (const std::string_view input : *inputs) {
        const std::span<const std::byte> bytes = std::as_bytes(std::span(input));
        question.inputs->emplace_back(bytes.begin(), bytes.end());
      }
    }
    warnings_ = Work(*registry_, [&](const job::Context& context) -> absl::Status {
      HCCLSIM_ASSIGN_OR_RETURN(answer_, Ask(command, std::move(question), context));
      return absl::OkStatus();
    });
  }

  py::str Render(const std::string& view) const {
    Output out;
    if (view == "json") {  // Every result needs it, and it is quicker than releasing the GIL.
      RaiseIfFailed(answer_.views.at(view)(out, {.registry = &registry_->algorithms()}));
      return TextOf(out.text());
    }
    Work(*registry_,
         [&](const job::Context& context) { return answer_.views.at(view)(out, context); });
    return TextOf(out.text());
  }

  void Write(const std::string& view, const std::string& path) const {
    Work(*registry_, [&](const job::Context& context) {
      // Made first, so that an interruption leaves no partial file.
      Output out;
      HCCLSIM_RETURN_IF_ERROR(answer_.views.at(view)(out, context));
      return WriteFile(path, [&](Output& file) {
        file.Write(out.text());
        return absl::OkStatus();
      });
    });
  }

  py::tuple TimeAndValid() const { return py::make_tuple(answer_.time_us, answer_.valid); }

  py::list Warnings() const {
    py::list texts;
    for (const std::string& warning : warnings_) texts.append(TextOf(warning));
    return texts;
  }

  py::list TakeOutputs() {
    py::list outputs;
    for (const std::vector<std::byte>& output : std::exchange(answer_.outputs, {})) {
      outputs.append(py::bytearray(reinterpret_cast<const char*>(output.data()), output.size()));
    }
    return outputs;
  }

 private:
  std::shared_ptr<Registry> registry_;
  Answer answer_;
  std::vector<std::string> warnings_;
};

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.attr("version") = PYBIND11_TOSTRING(HCCLSIM_VERSION);
  py::class_<Registry, std::shared_ptr<Registry>>(module, "Registry")
      .def(py::init<>())
      .def("add", &Registry::Add);
  py::class_<Reply>(module, "Reply")
      .def(py::init<std::shared_ptr<Registry>, const std::string&, const Reply::Flags&,
                    std::map<std::string, std::string>,
                    std::optional<std::vector<std::vector<uint64_t>>>,
                    const std::optional<std::vector<py::bytes>>&>())
      .def("render", &Reply::Render)
      .def("write", &Reply::Write)
      .def("time_and_valid", &Reply::TimeAndValid)
      .def("warnings", &Reply::Warnings)
      .def("take_outputs", &Reply::TakeOutputs);
}

}  // namespace hcclsim::python
