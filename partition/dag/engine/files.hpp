#pragma once
#include <filesystem>
#include <fstream>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace rondo::dag::detail {

/// Throws `Code::bad_input` unless `path` is a file that can be read.
std::ifstream open_to_read(const std::filesystem::path& path);
/// A file's XXH3-64 in hexadecimal. Throws `Code::bad_input`.
std::string checksum_of(const std::filesystem::path& path);
/// Throws `Code::bad_input`.
nlohmann::json read_json_file(std::istream& file);
/// Gives `read` one of rondo's own JSON files, which must be of this `format` and of version 1.
/// Whatever goes wrong, in `read` too, becomes a `Code::bad_input` that names the file.
void read_document(const std::filesystem::path& path, const char* format,
                   const std::function<void(const nlohmann::json&)>& read);
/// Closes `file` and waits until it is on disk. Throws `Code::system` if any write failed.
void finish_writing(std::ofstream& file, const std::filesystem::path& path);
/// Writes a whole file in that way.
void write_text(const std::filesystem::path& path, const std::string& text);

/// A `StagedFolder::Objection` that lets nothing be replaced.
std::string object_to_anything(const std::filesystem::path& target);
/// Has `fill` write into a hidden draft, which then becomes `folder`. Throws
/// `Code::invalid_argument` if there is an `objection` to replacing it. A failure leaves nothing.
void write_folder(const std::filesystem::path& folder,
                  const std::function<std::string(const std::filesystem::path&)>& objection,
                  const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace rondo::dag::detail
