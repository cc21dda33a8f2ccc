#include <rondo/partition/dag/io/onnx/weights.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

namespace rondo::dag::detail {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kBlockBytes = 1 << 20;
constexpr Bytes kPageBytes = 4096;  // Weights on a page boundary can be mapped.

bool is_external(const onnx::TensorProto& tensor) {
  return tensor.data_location() == onnx::TensorProto::EXTERNAL;
}

/// Gives a tensor its elements as plain bytes, in whichever field it had them.
template <class Field>
void make_raw(onnx::TensorProto& tensor, Field& field, std::size_t width) {
  std::string& raw = *tensor.mutable_raw_data();
  for (const auto& number : field) raw.append(reinterpret_cast<const char*>(&number), width);
  Field().Swap(&field);
}

/// Whether a tensor that lies in the model is worth moving out of it, and now can be.
bool prepare_to_move(onnx::TensorProto& tensor) {
  const std::optional<Bytes> size = size_of(type_of(tensor));
  if (size.value_or(0) < kPageBytes) return false;
  const std::size_t width = (kElementTypes[tensor.data_type()].bits + 7) / 8;
  const auto convert = [&](auto& field) {
    const std::size_t used = std::min(width, sizeof(field[0]));
    if (!tensor.has_raw_data() && field.size() * used == *size) make_raw(tensor, field, used);
  };
  convert(*tensor.mutable_float_data());
  convert(*tensor.mutable_int32_data());
  convert(*tensor.mutable_int64_data());
  convert(*tensor.mutable_double_data());
  return tensor.raw_data().size() == *size;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace

ExternalWeights::ExternalWeights(const fs::path& model)
    : folder_(fs::canonical(fs::absolute(model).parent_path())),
      real_folder_(fs::canonical(model).parent_path()) {}

ExternalWeights::Extent ExternalWeights::locate(const onnx::TensorProto& tensor) const {
  const auto refuse = [&](const std::string& why) {
    bad_model(fmt::format("the weight {} {}", tensor.name(), why));
  };
  std::string location;
  const Bytes needed = stored_size(tensor);
  Extent extent{.length = needed};
  for (const auto& entry : tensor.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") location = text;
    if (entry.key() != "offset" && entry.key() != "length") continue;
    const char* end = text.data() + text.size();
    const auto parsed =
        std::from_chars(text.data(), end, entry.key() == "offset" ? extent.offset : extent.length);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      refuse(fmt::format("has the {} '{}'", entry.key(), text));
    }
  }
  if (location.empty() || location.find('\0') != std::string::npos) refuse("names no file");
  if (extent.length != needed) {
    refuse(fmt::format("has {} bytes, but its shape takes {}", extent.length, needed));
  }

  const std::string outside = fmt::format("is in {}, outside the model's folder", location);
  if (fs::path(location).is_absolute() ||
      !is_within((folder_ / location).lexically_normal(), folder_)) {
    refuse(outside);
  }
  std::error_code failure;
  extent.file = fs::canonical(folder_ / location, failure);
  if (!failure && !is_within(extent.file, folder_) && !is_within(extent.file, real_folder_)) {
    refuse(outside + " by a link; put the file itself there");
  }
  const Bytes size = failure ? 0 : fs::file_size(extent.file, failure);
  if (failure) refuse(fmt::format("is in {}: {}", location, failure.message()));
  if (extent.offset > size || extent.length > size - extent.offset) {
    refuse(fmt::format("takes {} bytes from offset {} of {}, which has only {}", extent.length,
                       extent.offset, location, size));
  }
  return extent;
}

void ExternalWeights::copy(const Extent& extent, std::ostream& out) {
  std::ifstream in = open_to_read(extent.file);
  in.seekg(static_cast<std::streamoff>(extent.offset));
  std::vector<char> block(std::min(extent.length, kBlockBytes));
  for (Bytes left = extent.length; left > 0 && out; left -= in.gcount()) {
    if (!in.read(block.data(), static_cast<std::streamsize>(std::min(left, kBlockBytes)))) {
      bad_model("cannot read all of " + extent.file.string());
    }
    out.write(block.data(), in.gcount());
  }
}

void ExternalWeights::verify(const onnx::TensorProto& tensor) const {
  if (is_external(tensor)) return static_cast<void>(locate(tensor));
  const std::optional<Bytes> size = size_of(type_of(tensor));
  const bool is_cut_short =
      tensor.has_raw_data() ? tensor.raw_data().size() != size : tensor.ByteSizeLong() * 8 < size;
  if (size && is_cut_short) {
    bad_model("the values of the constant " + tensor.name() + " do not match its shape");
  }
}

std::string ExternalWeights::load(const onnx::TensorProto& tensor) const {
  std::ostringstream bytes;
  copy(locate(tensor), bytes);
  return std::move(bytes).str();
}

void ExternalWeights::relocate(onnx::GraphProto& graph, const fs::path& file, std::ofstream& out,
                               bool all) const {
  Bytes end = 0;
  for_each_stored(graph, [&](onnx::TensorProto& tensor) {
    if (!is_external(tensor) && !(all && prepare_to_move(tensor))) return;
    const Extent extent =
        is_external(tensor) ? locate(tensor) : Extent{.length = tensor.raw_data().size()};
    if (!out.is_open()) out.open(file, std::ios::binary);
    const Bytes alignment = extent.length >= kPageBytes ? kPageBytes : 16;
    const std::string padding((alignment - end % alignment) % alignment, '\0');
    if (is_external(tensor)) {
      copy(extent, out << padding);
    } else {
      out << padding << *std::unique_ptr<std::string>(tensor.release_raw_data());
      tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    }
    if (!out) finish_writing(out, file);  // Throws, while the cause is still known.

    tensor.clear_external_data();
    const auto add = [&](const char* key, const std::string& value) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    add("location", file.filename());
    add("offset", std::to_string(end + padding.size()));
    add("length", std::to_string(extent.length));
    end += padding.size() + extent.length;
  });
}

}  // namespace rondo::dag::detail
