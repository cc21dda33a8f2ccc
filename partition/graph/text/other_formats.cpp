#include <rondo/partition/graph/text/other_formats.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace rondo::graph::detail {
namespace {

using Signs = std::initializer_list<std::string_view>;

constexpr std::string_view kExport = "save it as a text edge list, one edge a line";

struct Verdict {
  std::string_view format;
  std::string_view advice = kExport;
};

Verdict recognise(std::string_view name, std::string_view head, bool two_sided) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  const auto starts = [&](Signs signs) {
    return std::ranges::any_of(signs, [&](auto sign) { return head.starts_with(sign); });
  };
  const auto has_line = [&](Signs signs) {
    return starts(signs) || std::ranges::any_of(signs, [&](auto sign) {
             return head.find('\n' + std::string(sign)) != std::string_view::npos;
           });
  };
  const auto named = [&](Signs endings) {
    return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
  };

  if (starts({kGzipMagic, "BZh91AY", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD"})) {
    return {"compressed, and not just once by gzip", "unpack it first"};
  }
  if (starts({"PK\x03\x04"}))
    return {"a zip archive or a workbook", "unpack it, or save it as CSV"};
  if (starts({"\x93NUMPY"})) return {"a compressed NumPy array", "unpack it first"};
  if (head.size() > 262 && head.substr(257, 5) == "ustar")
    return {"a tar archive", "unpack it first"};
  if (starts({"PAR1\x15"})) return {"a Parquet file"};
  if (starts({"\xFF\xFE", "\xFE\xFF"})) return {"UTF-16 text", "save it as UTF-8"};
  if (head.find('\0') != std::string_view::npos) return {"not UTF-8 text, as it holds NUL bytes"};

  if (starts({"\xEF\xBB\xBF"})) head.remove_prefix(3);
  if (starts({"version https://git-lfs"})) return {"a Git LFS pointer", "run `git lfs pull`"};
  if (starts({"%%MatrixMarket", "%MatrixMarket"})) {
    return {"a Matrix Market file, which can only give edges", "save it as .npy"};
  }
  if (named({".mtx"})) {
    return {"named as Matrix Market, but has no %%MatrixMarket line", "add that, or rename it"};
  }
  if (starts({"% bip"}) && !two_sided) {
    return {"a bipartite graph whose two sides use the same numbers",
            "describe it in a JSON file, with a node type for each side"};
  }
  if (starts({"<?xml", "<!DOCTYPE", "<!doctype", "<html", "<graphml", "<gexf"})) {
    return {"XML or HTML"};
  }
  if (starts({"{\"", "{\n", "{\r", "{ \"", "[\n", "[\r", "[[", "[{"})) return {"JSON"};
  if (has_line({"graph [", "graph\n[", "graph\r\n["})) return {"a GML file"};
  if (has_line({"digraph {", "graph {"}) || named({".dot", ".gv"})) return {"a Graphviz file"};
  if (has_line({"*Vertices ", "*vertices "})) return {"a Pajek file"};
  if (has_line({"p sp ", "p edge ", "p max "})) return {"a DIMACS file"};
  if (named({".graph", ".metis", ".adjlist"})) return {"an adjacency list, going by its name"};
  if (named({".nt", ".ttl"})) return {"RDF, going by its name"};
  return {};
}

}  // namespace

void refuse_other_formats(const TextFile& file, bool two_sided) {
  const Verdict verdict = recognise(file.name(), file.head(1024), two_sided);
  if (!verdict.format.empty()) {
    throw Error(Code::bad_input,
                fmt::format("{} is {}; {}", file.name(), verdict.format, verdict.advice));
  }
}

}  // namespace rondo::graph::detail
