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

Verdict recognise(std::string_view name, std::string_view head) {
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

  if (starts({"\x1F\x8B", "BZh91AY", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD"})) {
    return {"compressed", "unpack it first"};
  }
  if (starts({"PK\x03\x04"}))
    return {"a zip archive or a workbook", "unpack it, or save it as CSV"};
  if (starts({"\x93NUMPY"})) return {"a NumPy array"};
  if (starts({"PAR1\x15"})) return {"a Parquet file"};
  if (starts({"\xFF\xFE", "\xFE\xFF"})) return {"UTF-16 text", "save it as UTF-8"};
  if (head.find('\0') != std::string_view::npos) return {"not UTF-8 text, as it holds NUL bytes"};

  if (starts({"\xEF\xBB\xBF"})) head.remove_prefix(3);
  if (starts({"version https://git-lfs"})) return {"a Git LFS pointer", "run `git lfs pull`"};
  if (starts({"%%MatrixMarket", "%MatrixMarket"}) || named({".mtx"})) {
    return {"a Matrix Market file"};
  }
  if (starts({"% bip"})) {
    return {"a bipartite graph whose two sides use the same numbers", "give each side its own ids"};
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

void refuse_other_formats(const File& file) {
  std::string head(std::min<std::uint64_t>(file.size(), 1024), '\0');
  file.read(0, std::as_writable_bytes(std::span(head)));
  if (const Verdict verdict = recognise(file.name(), head); !verdict.format.empty()) {
    throw Error(Code::bad_input,
                fmt::format("{} is {}; {}", file.name(), verdict.format, verdict.advice));
  }
}

}  // namespace rondo::graph::detail
