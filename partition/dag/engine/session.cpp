#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/engine/element_types.hpp>
#include <rondo/partition/dag/engine/library.hpp>
#include <rondo/partition/dag/engine/session.hpp>

#include <malloc.h>

#include <mutex>

namespace rondo::dag::detail {
namespace {

using Held = std::shared_ptr<OrtValue>;

/// While one of these lives, malloc gives each large block back to the system as it is freed. ONNX
/// Runtime copies a weight several times as it loads, and malloc would otherwise keep those copies
/// as holes in its heap, in a number that no plan can foresee. glibc cannot be made to adapt its
/// thresholds again, so they are left at the values to which it would have raised them at most.
class UnpooledBlocks {
 public:
  UnpooledBlocks() {
    const std::scoped_lock lock(mutex_);
    if (count_++ == 0) set_threshold(kFirstThreshold);
  }
  UnpooledBlocks(const UnpooledBlocks&) = delete;
  UnpooledBlocks& operator=(const UnpooledBlocks&) = delete;
  ~UnpooledBlocks() {
    const std::scoped_lock lock(mutex_);
    if (--count_ == 0) set_threshold(kLastThreshold);
    ::malloc_trim(0);
  }

 private:
  static constexpr int kFirstThreshold = 128 << 10;
  static constexpr int kLastThreshold = 32 << 20;

  static void set_threshold(int bytes) {
    ::mallopt(M_MMAP_THRESHOLD, bytes);
    ::mallopt(M_TRIM_THRESHOLD, 2 * bytes);
  }

  static inline std::mutex mutex_;
  static inline int count_ = 0;
};

Port describe(const OrtTensorTypeAndShapeInfo* info) {
  const auto rank = result_of<std::size_t>(ort().GetDimensionsCount, info);
  Port port{.type = element_type_name(
                result_of<ONNXTensorElementDataType>(ort().GetTensorElementType, info)),
            .shape = Dims(rank)};
  check(ort().GetDimensions(info, port.shape.data(), rank));
  std::vector<const char*> symbols(rank, "");
  check(ort().GetSymbolicDimensions(info, symbols.data(), rank));
  port.symbols.assign(symbols.begin(), symbols.end());
  return port;
}

template <class Count, class Name, class Type>
std::vector<Port> ports_of(const OrtSession* session, Count count, Name name, Type type) {
  std::vector<Port> ports(result_of<std::size_t>(count, session));
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto info = object_of(ort().ReleaseTypeInfo, type, session, i);
    if (const auto* tensor = result_of<const OrtTensorTypeAndShapeInfo*>(
            ort().CastTypeInfoToTensorInfo, info.get())) {
      ports[i] = describe(tensor);
    }
    ports[i].has_default =
        result_of<ONNXType>(ort().GetOnnxTypeFromTypeInfo, info.get()) == ONNX_TYPE_OPTIONAL;
    char* text = result_of<char*>(name, session, i, Library::instance().allocator);
    ports[i].name = text;
    Arena::instance().deallocate(text);
  }
  return ports;
}

Held to_engine(const Value& value) {
  const Library& library = Library::instance();
  if (value.is_sequence()) {
    std::vector<Held> items;
    std::vector<const OrtValue*> plain;
    for (const Value& item : value.items())
      plain.push_back(items.emplace_back(to_engine(item)).get());
    return object_of(ort().ReleaseValue, ort().CreateValue, plain.data(), plain.size(),
                     ONNX_TYPE_SEQUENCE);
  }
  const auto type = static_cast<ONNXTensorElementDataType>(element_type_named(value.type()));
  const Dims& shape = value.shape();
  if (!value.bytes().empty()) {
    return object_of(ort().ReleaseValue, ort().CreateTensorWithDataAsOrtValue, library.memory,
                     const_cast<std::byte*>(value.bytes().data()), value.bytes().size(),
                     shape.data(), shape.size(), type);
  }
  Held made = object_of(ort().ReleaseValue, ort().CreateTensorAsOrtValue, library.allocator,
                        shape.data(), shape.size(), type);
  for (std::size_t i = 0; const std::string& text : value.strings()) {
    text.copy(
        result_of<char*>(ort().GetResizedStringTensorElementBuffer, made.get(), i++, text.size()),
        text.size());
  }
  return made;
}

Value from_engine(const Held& value, const std::string& name) {
  const auto kind = result_of<ONNXType>(ort().GetValueType, value.get());
  if (result_of<int>(ort().HasValue, value.get()) == 0 ||
      (kind != ONNX_TYPE_TENSOR && kind != ONNX_TYPE_SEQUENCE)) {
    throw Error(Code::unsupported, name + " is neither a tensor nor a sequence of tensors");
  }
  if (kind == ONNX_TYPE_SEQUENCE) {
    std::vector<Value> items(result_of<std::size_t>(ort().GetValueCount, value.get()));
    for (int i = 0; i < std::ssize(items); ++i) {
      items[i] = from_engine(object_of(ort().ReleaseValue, ort().GetValue, value.get(), i,
                                       Library::instance().allocator),
                             name);
    }
    const std::string type = items.empty() ? "float32" : items[0].type();
    return Value::sequence(type, std::move(items));
  }
  Port port = describe(
      object_of(ort().ReleaseTensorTypeAndShapeInfo, ort().GetTensorTypeAndShape, value.get())
          .get());
  if (port.type != "string") {
    return Value::view(port.type, port.shape,
                       result_of<void*>(ort().GetTensorMutableData, value.get()), value);
  }
  std::vector<std::string> strings(element_count(port.shape));
  for (std::size_t i = 0; i < strings.size(); ++i) {
    strings[i].resize(result_of<std::size_t>(ort().GetStringTensorElementLength, value.get(), i));
    check(ort().GetStringTensorElement(value.get(), strings[i].size(), i, strings[i].data()));
  }
  return {std::move(strings), port.shape};
}

}  // namespace

Session::Session(const std::filesystem::path& model, const SessionOptions& options) {
  const UnpooledBlocks while_loading;
  const auto held = object_of(ort().ReleaseSessionOptions, ort().CreateSessionOptions);
  OrtSessionOptions* settings = held.get();
  check(ort().SetIntraOpNumThreads(settings, options.threads));
  check(ort().SetSessionLogSeverityLevel(settings, ORT_LOGGING_LEVEL_FATAL));
  check(ort().AddSessionConfigEntry(settings, "session.use_env_allocators", "1"));
  check(ort().AddSessionConfigEntry(settings, "session.force_spinning_stop", "1"));
  check(ort().DisableMemPattern(settings));
  if (!options.optimise) check(ort().SetSessionGraphOptimizationLevel(settings, ORT_DISABLE_ALL));
  if (!options.save_as.empty()) {
    check(ort().SetOptimizedModelFilePath(settings, options.save_as.c_str()));
  }
  session_ = object_of(ort().ReleaseSession, ort().CreateSession, Library::instance().environment,
                       model.c_str(), settings);

  inputs_ = ports_of(session_.get(), ort().SessionGetInputCount, ort().SessionGetInputName,
                     ort().SessionGetInputTypeInfo);
  for (Port& port : ports_of(session_.get(), ort().SessionGetOverridableInitializerCount,
                             ort().SessionGetOverridableInitializerName,
                             ort().SessionGetOverridableInitializerTypeInfo)) {
    inputs_.emplace_back(std::move(port)).has_default = true;
  }
  outputs_ = ports_of(session_.get(), ort().SessionGetOutputCount, ort().SessionGetOutputName,
                      ort().SessionGetOutputTypeInfo);
}

Values Session::run(const Values& inputs) const {
  std::vector<Held> held;
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> given;
  for (const auto& [name, value] : inputs) {
    input_names.push_back(name.c_str());
    given.push_back(held.emplace_back(to_engine(value)).get());
  }
  std::vector<const char*> output_names;
  for (const Port& port : outputs_) output_names.push_back(port.name.c_str());
  std::vector<OrtValue*> made(outputs_.size());
  check(ort().Run(session_.get(), nullptr, input_names.data(), given.data(), given.size(),
                  output_names.data(), made.size(), made.data()));

  held.clear();
  for (OrtValue* value : made) held.emplace_back(value, ort().ReleaseValue);
  Values outputs;
  for (std::size_t i = 0; i < held.size(); ++i) {
    const std::string& name = outputs_[i].name;
    const auto passed_on = inputs.find(name);
    outputs[name] = passed_on != inputs.end() ? passed_on->second : from_engine(held[i], name);
  }
  return outputs;
}

}  // namespace rondo::dag::detail
