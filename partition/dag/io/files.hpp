#pragma once
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

namespace rondo::dag::detail {

/// Throws `Code::bad_input` unless `path` is a file that can be read.
std::ifstream open_to_read(const std::filesystem::path& path);
/// Closes `file` and waits until it is on disk. Throws `Code::system` if any write failed.
void finish_writing(std::ofstream& file, const std::filesystem::path& path);
/// Writes a whole file in that way.
void write_text(const std::filesystem::path& path, const std::string& text);

/// Has `fill` write into a hidden draft, which then becomes `folder`. Throws
/// `Code::invalid_argument` if anything but an empty folder is there. A failure leaves nothing.
void write_folder(const std::filesystem::path& folder,
                  const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace rondo::dag::detail
