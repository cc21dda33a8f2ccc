#include "reference.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <sstream>
#include <stdexcept>

#include "support/temporary_folder.hpp"

namespace rondo::test {
namespace {

bool is_integer(const std::string& name) {
  return name.find_first_not_of("0123456789", name[0] == '-' ? 1 : 0) == std::string::npos;
}

bool less_by_value(const std::string& a, const std::string& b) {
  if ((a[0] == '-') != (b[0] == '-')) return a[0] == '-';
  const auto by_magnitude = std::pair(a.size(), a) <=> std::pair(b.size(), b);
  return a[0] == '-' ? by_magnitude > 0 : by_magnitude < 0;
}

struct Npy {
  char kind = 0;
  std::size_t width = 0;
  std::string shape;
  std::string data;
};

Npy load_npy(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  const std::size_t start =
      10 + static_cast<unsigned char>(bytes.at(8)) + 256 * static_cast<unsigned char>(bytes.at(9));
  Npy npy{.data = bytes.substr(start)};
  std::string shape(64, '\0');
  const int found = std::sscanf(bytes.substr(10, start - 10).c_str(),
                                "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (%63[^)]), }",
                                &npy.kind, &npy.width, shape.data());
  if (!bytes.starts_with(std::string("\x93NUMPY\x01\x00", 8)) || found != 3 || start % 64 != 0 ||
      bytes[start - 1] != '\n') {
    throw std::runtime_error(path.string() + " has a bad header");
  }
  npy.shape = shape.c_str();
  if (npy.kind == 'U') npy.width *= 4;
  return npy;
}

template <class T>
T element(const std::string& data, std::size_t offset) {
  T value{};
  std::memcpy(&value, &data.at(offset), sizeof value);
  return value;
}

std::string name_at(const Npy& names, std::size_t offset) {
  if (names.kind == 'i') return std::to_string(element<std::int64_t>(names.data, offset));
  if (names.kind == 'u') return std::to_string(element<std::uint64_t>(names.data, offset));
  std::u32string letters(names.width / 4, U'\0');
  std::memcpy(letters.data(), &names.data.at(offset), names.width);
  return std::filesystem::path(letters.c_str()).string();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const PlainPart& part) {
  constexpr std::size_t kShown = 12;
  out << part.names.size() << " nodes:";
  for (std::size_t i = 0; i < std::min(kShown, part.names.size()); ++i) out << ' ' << part.names[i];
  out << "; " << part.sources.size() << " edges:";
  for (std::size_t i = 0; i < std::min(kShown, part.sources.size()); ++i) {
    out << ' ' << part.sources[i] << '>' << part.destinations[i];
  }
  return out;
}

PlainParts partition_serially(const NamedEdges& edges, int parts, bool by_destination,
                              std::int64_t num_nodes) {
  std::map<std::string, std::int64_t> ids;
  for (const auto& [source, destination] : edges) ids[source] = ids[destination] = 0;
  for (std::int64_t node = 0; node < num_nodes; ++node) ids[std::to_string(node)] = 0;
  std::vector<std::string> names;
  for (const auto& [name, id] : ids) names.push_back(name);
  if (std::ranges::all_of(names, is_integer)) std::ranges::sort(names, less_by_value);

  PlainParts result(parts);
  std::vector<int> owners;
  for (int part = 0; part < parts; ++part) {
    const std::size_t count = names.size() / parts + (std::cmp_less(part, names.size() % parts));
    while (result[part].names.size() < count) {
      ids[names[owners.size()]] = std::ssize(owners);
      result[part].names.push_back(names[owners.size()]);
      owners.push_back(part);
    }
  }
  for (const auto& [source, destination] : edges) {
    PlainPart& part = result[owners[ids[by_destination ? destination : source]]];
    part.sources.push_back(ids[source]);
    part.destinations.push_back(ids[destination]);
  }
  return result;
}

NamedEdges read_serially(const std::string& path, char separator) {
  std::string text = read_file(path);
  std::ranges::replace(text, '\r', '\n');
  std::ranges::replace(text, separator, ' ');
  std::istringstream lines(text);
  NamedEdges edges;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line[0] == '#' || line[0] == '%') continue;
    auto& [source, destination] = edges.emplace_back();
    std::istringstream(line) >> source >> destination;
  }
  return edges;
}

std::string as_text(const NamedEdges& edges, const std::string& separator,
                    const std::string& line_end) {
  std::string text;
  for (const auto& [source, destination] : edges) {
    text.append(source).append(separator).append(destination).append(line_end);
  }
  return text;
}

PlainParts load_folder(const std::filesystem::path& folder) {
  PlainParts parts;
  while (true) {
    const auto own = folder / ("part-" + std::to_string(parts.size()));
    if (!exists(own)) return parts;
    PlainPart& part = parts.emplace_back();

    const Npy names = load_npy(own / "node_names.npy");
    for (std::size_t at = 0; at < names.data.size(); at += names.width) {
      part.names.push_back(name_at(names, at));
    }
    const Npy edges = load_npy(own / "edge_index.npy");
    const std::size_t row = edges.data.size() / 2;
    for (std::size_t at = 0; at < row; at += 8) {
      part.sources.push_back(element<std::int64_t>(edges.data, at));
      part.destinations.push_back(element<std::int64_t>(edges.data, row + at));
    }
    if (names.shape != std::to_string(part.names.size()) + "," || edges.kind != 'i' ||
        edges.width != 8 || edges.shape != "2, " + std::to_string(part.sources.size())) {
      throw std::runtime_error(own.string() + " has an array that its header does not describe");
    }
  }
}

}  // namespace rondo::test
