#include <rondo/partition/dag/pipeline.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "communicator.hpp"
#include "deferred_release.hpp"
#include "started.hpp"

// Running a split model, for rondo/_pipeline.py, which says how a value is packed.

namespace rondo::python {
namespace {

dag::Value unpack(nb::handle packed) {
  const auto type = nb::cast<std::string>(packed[0]);
  const nb::object content = packed[2];
  if (packed[1].is_none()) {
    std::vector<dag::Value> items;
    for (const nb::handle item : content) items.push_back(unpack(item));
    return dag::Value::sequence(type, std::move(items));
  }
  const auto shape = nb::cast<dag::Dims>(packed[1]);
  if (type != "string") {
    return dag::Value::view(type, shape, nb::bytes(content).data(),
                            DeferredRelease::share(content));
  }
  std::vector<std::string> strings;
  for (const nb::handle text : content) {
    const nb::bytes bytes(text);
    strings.emplace_back(bytes.c_str(), bytes.size());
  }
  return {std::move(strings), shape};
}

nb::tuple pack(const dag::Value& value) {
  nb::list content;
  for (const dag::Value& item : value.items()) content.append(pack(item));
  for (const std::string& text : value.strings()) {
    content.append(nb::bytes(text.data(), text.size()));
  }
  if (value.is_sequence()) return nb::make_tuple(value.type(), nb::none(), content);
  if (value.type() == "string") return nb::make_tuple(value.type(), value.shape(), content);
  // A copy, so that what the caller keeps is not in the memory of the stages.
  return nb::make_tuple(value.type(), value.shape(),
                        nb::bytearray(value.bytes().data(), value.bytes().size()));
}

/// Closes the pipeline in the background when Python drops it.
struct HeldPipeline {
  HeldPipeline(const Group& world, const std::filesystem::path& folder, PipelineOptions options)
      : job(world.job), pipeline(job->run(Pipeline::open(world.ranks(), folder, moved(options)))) {
    job->add_service(this, [kept = pipeline] { return kept.close(); });
  }
  HeldPipeline(const HeldPipeline&) = delete;
  ~HeldPipeline() { job->close_service(this); }

  const Pipeline& usable() const {
    job->check_usable();
    return pipeline;
  }
  void await(Task<> task) const {
    job->run(std::move(task));
    const DeferredRelease release;
  }

  std::shared_ptr<Job> job;
  Pipeline pipeline;
};

}  // namespace

void bind_pipeline(nb::module_& module) {
  using Batch = Started<dag::Values>;
  nb::class_<Batch>(module, "PipelineBatch").def("get", [](const Batch& self) {
    const DeferredRelease release;
    nb::dict outputs;
    for (const auto& [name, value] : self.get()) outputs[nb::cast(name)] = pack(value);
    return outputs;
  });
  nb::class_<HeldPipeline>(module, "OpenPipeline")
      .def("__init__",
           [](HeldPipeline* self, const Group& world, const std::filesystem::path& folder,
              const std::map<std::string, std::string>& state, int threads, int in_flight) {
             new (self) HeldPipeline(world, folder, {state, threads, in_flight});
           })
      .def("types",
           [](const HeldPipeline& self) {
             std::map<std::string, std::string> types;
             for (const dag::Port& port : self.pipeline.inputs()) types[port.name] = port.type;
             return types;
           })
      .def("in_flight", [](const HeldPipeline& self) { return self.pipeline.in_flight(); })
      .def("start",
           [](const HeldPipeline& self, const std::map<std::string, nb::handle>& packed,
              std::uint64_t sequence) {
             dag::Values inputs;
             try {
               for (const auto& [name, value] : packed) inputs[name] = unpack(value);
             } catch (const dag::Error& error) {
               throw nb::type_error(error.what());
             }
             return Batch(*self.job, self.usable().run(inputs, sequence));
           })
      .def("reset", [](const HeldPipeline& self,
                       std::uint64_t sequence) { self.await(self.usable().reset(sequence)); })
      .def("report",
           [](const HeldPipeline& self) { return self.job->run(self.usable().report()).json(); })
      .def("close", [](const HeldPipeline& self) { self.await(self.usable().close()); })
      .def("close_later", [](const HeldPipeline& self) { self.job->close_service(&self); });
}

}  // namespace rondo::python
