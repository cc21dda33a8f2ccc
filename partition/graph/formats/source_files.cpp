#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/formats/source_files.hpp>
#include <rondo/partition/io/npy_header.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// Several of these formats would otherwise read as the wrong graph.
void refuse_other_formats(const TextFile& file, std::string_view extension, bool two_sided) {
  std::string head(1024, '\0');
  head.resize(file.read(0, head));
  if (head.starts_with(kByteOrderMark)) head.erase(0, kByteOrderMark.size());
  using Signs = std::initializer_list<std::string_view>;
  const auto starts = [&](Signs signs) {
    return std::ranges::any_of(signs, [&](auto sign) { return head.starts_with(sign); });
  };
  const auto has_line = [lines = '\n' + head](Signs signs) {
    return std::ranges::any_of(
        signs, [&](auto sign) { return lines.find('\n' + std::string(sign)) != lines.npos; });
  };
  const auto refuse_if = [&](bool is, std::string_view format,
                             std::string_view advice = "save it as text, one edge a line") {
    if (is) file.refuse(0, fmt::format("this is {}; {}", format, advice));
  };

  constexpr std::string_view kUnpack = "unpack it first";
  refuse_if(starts({kGzipMagic, "BZh91AY", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD"}),
            "compressed, and not just once by gzip", kUnpack);
  refuse_if(starts({"PK\x03\x04"}), "a zip archive or a workbook", "unpack it, or save it as CSV");
  refuse_if(starts({"\x93NUMPY"}), "a compressed NumPy array", kUnpack);
  refuse_if(head.size() > 262 && head.substr(257, 5) == "ustar", "a tar archive", kUnpack);
  refuse_if(starts({"PAR1\x15"}), "a Parquet file");
  refuse_if(starts({"\xFF\xFE", "\xFE\xFF"}), "UTF-16 text", "save it as UTF-8");
  refuse_if(head.find('\0') != std::string::npos, "not UTF-8 text, as it holds NUL bytes");
  refuse_if(starts({"version https://git-lfs"}), "a Git LFS pointer", "run `git lfs pull`");
  refuse_if(starts({"% bip"}) && !two_sided, "a bipartite graph whose sides use the same numbers",
            "name a node type for each side, as in --edge-type user,rates,item");
  refuse_if(starts({"<?xml", "<!DOCTYPE", "<!doctype", "<html", "<graphml", "<gexf"}), "XML");
  refuse_if(starts({"{\"", "{\n", "{\r", "{ \"", "[\n", "[\r", "[[", "[{"}), "JSON");
  refuse_if(starts({"(", "["}) && head.find_first_of(",)]") == head.find(", "),
            "a list of pairs in brackets");
  refuse_if(has_line({"graph [", "graph\n[", "graph\r\n["}), "a GML file");
  refuse_if(has_line({"digraph {", "graph {"}) || is_one_of(extension, "dot gv"), "Graphviz");
  refuse_if(has_line({"*Vertices ", "*vertices "}), "a Pajek file");
  refuse_if(has_line({"p sp ", "p edge ", "p max "}), "a DIMACS file");
  refuse_if(is_one_of(extension, "adjlist nt ttl"), "an adjacency list or RDF, going by its name",
            "save it with one edge a line, and pass --format edges");
}

}  // namespace

SourceFiles::SourceFiles(std::vector<std::string> files, std::optional<Format> format,
                         bool two_sided)
    : paths(std::move(files)) {
  if (paths.empty()) throw Error(Code::invalid_argument, "there are no files to read");
  std::vector<std::int64_t> sizes;
  for (const std::string& path : paths) {
    const TextFile text(path);
    std::filesystem::path name = path;
    if (text.gzipped() && folded(name.extension().native()) == "gz") name.replace_extension();
    const std::string extension = format ? "" : folded(name.extension().native());
    const bool is_npy = text.file().head(io::kNpyMagic.size()) == io::kNpyMagic ||
                        (extension == "npy" && !text.gzipped());
    if (!sizes.empty() && is_npy != npy) {
      throw Error(
          Code::bad_input,
          fmt::format("{} and {} cannot be read as one, as only one is .npy", paths.front(), path));
    }
    npy = is_npy;
    sizes.push_back(static_cast<std::int64_t>(text.file().size()));
    const Format named = is_one_of(extension, "graph metis mgraph") ? Format::metis
                         : extension == "mtx"                       ? Format::matrix_market
                                                                    : Format::edges;
    if (!npy) refuse_other_formats(text, extension, two_sided);
    preambles.push_back(npy ? Preamble() : read_preamble(text, format.value_or(named)));
    indivisible.push_back(text.gzipped() || !preambles.back().rows_are_edges());
  }
  bytes = RangeBook::of_sizes(std::move(sizes));
}

std::int64_t SourceFiles::share_begin(int rank, int ranks) const {
  const std::int64_t even = rank == 0 ? 0 : RangeBook::even(bytes.total(), ranks).end(rank - 1);
  if (even == bytes.total()) return even;
  const int file = bytes.owner(even);
  if (!indivisible[file]) return even;
  return even - bytes.begin(file) < bytes.end(file) - even ? bytes.begin(file) : bytes.end(file);
}

std::string SourceFiles::words() const {
  return paths.front() + (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

}  // namespace rondo::graph::detail
