// Features in text, Matrix Market, .npy, gzip, tables of nodes, and descriptions.
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::graph;
using namespace rondo::test;

namespace {

using Ids = std::vector<std::int64_t>;
using Reals = std::vector<double>;

/// One array of every part, end to end.
template <class T, class Pick>
std::vector<T> joined(const Outcome& outcome, Pick pick) {
  REQUIRE(outcome.error == "");
  std::vector<T> all;
  for (const Part& part : outcome.whole) {
    const std::optional<Array>& array = pick(part);
    if (array) std::ranges::copy(array->values<T>(), std::back_inserter(all));
  }
  return all;
}
const std::optional<Array>& edge_features(const Part& part) { return part.edges().features; }
const std::optional<Array>& node_features(const Part& part) { return part.nodes().features; }
const std::optional<Array>& node_labels(const Part& part) { return part.nodes().labels; }

/// A `.npy` file whose elements, in the order in which they lie, are `values` as integers.
std::string npy(const std::string& type, const std::string& shape, const Ids& values,
                bool fortran = false) {
  std::string file = "{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") +
                     ", 'shape': " + shape + ", }\n";
  file = std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(file.size()) + '\0' + file;
  for (const std::int64_t value : values) {
    std::string bytes(reinterpret_cast<const char*>(&value), type[2] - '0');
    if (type[0] == '>') std::ranges::reverse(bytes);
    file += bytes;
  }
  return file;
}

std::string gzipped(const std::string& text) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder / "text").c_str(), "wb1");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return read_file(folder / "text");
}

/// Partitions files with these contents, which messages call "edges" and "nodes".
Outcome with_files(EdgeFiles edges, const std::string& edge_text, NodeFiles nodes = {},
                   const std::string& node_text = "", int ranks = 3) {
  const TemporaryFolder folder;
  Input input;
  edges.paths = {folder.write("edges", edge_text)};
  nodes.paths = {folder.write("nodes", node_text)};
  input.add_files(edges);
  if (!node_text.empty()) input.add_files(nodes);
  Outcome outcome = partition_input(input, {.ranks = ranks});
  outcome.forget(folder / "");
  return outcome;
}

}  // namespace

TEST_CASE("extra columns of numbers are edge features, however they were saved") {
  for (const char* text : {
           "1 2 0.5 -3\n2 3 1250 4e1\n3 1 1 0\n",
           "1  2  .5 -3\r\n2  3  1250. +40\r\n3  1  1 0",
           "w,src,note,dst,t\n0.5,1,x,2,-3\n\"1,250\",2,y,3,40\nTRUE,3,z,1,false\n",
           "a;b;w;t\n1;2;0,5;−3\n2;3;1.250;40,0\n3;1;1;0\n",
           "a;b;w;t\n1;2;0,5;-3\n2;3;1\u202F250,0;40\n3;1;1;0\n",
           "1,2,0.5,-3\n2,3,1'250,40\n3,1,1,0\n",
           ",u,v,w,t\n0,1,2,0.5,-3\n1,2,3,1250,40\n2,3,1,1,0\n",
           "a b 0.5 -3\nb c 1250 40\nc a 1 0\n",
       }) {
    INFO(text);
    for (const int ranks : {1, 2, 5}) {
      CHECK(joined<double>(partition_text(text, {.ranks = ranks}), edge_features) ==
            Reals{0.5, -3, 1250, 40, 1, 0});
    }
  }
  CHECK(joined<float>(partition_text("1 2 0.1\n", {.text = {.float32 = true}}), edge_features) ==
        std::vector{0.1F});
  CHECK(joined<double>(partition_text("1 2 3\n2 2 4\n", {.options = {.undirected = true}}),
                       edge_features) == Reals{3, 3, 4});
}

TEST_CASE("a value that is missing is NaN, and one that is doubtful is refused") {
  const Outcome gaps = partition_text("a,b,w\n1,2,7\n2,3,\n3,4,NA\n", {.ranks = 2});
  const Reals values = joined<double>(gaps, edge_features);
  CHECK((values.size() == 3 && values[0] == 7 && std::isnan(values[1]) && std::isnan(values[2])));

  CHECK_THAT(partition_text("1 2 3\n2 3 4\n3 4 5kg\n", {.ranks = 2}).error,
             contains("edges:3: \"5kg\" in column 3 is no number"));
  CHECK_THAT(partition_text("1 2 3\n2 3 4\n3 4").error,
             contains("edges:3: expected 3 columns, found 2"));
  CHECK_THAT(partition_text("1;2;0,5\n2;3;0.5\n").error,
             contains("edges:2: \"0.5\" in column 3 is no number like 0,5"));
  for (const char* text : {"1\t2\t1,250\n", "1;2;1.250\n"}) {
    CHECK_THAT(partition_text(text).error, contains("could have either decimal mark"));
  }
  CHECK(joined<double>(partition_text("1;2;1,250\n", {.text = {.decimal = ','}}), edge_features) ==
        Reals{1.25});
  CHECK(joined<double>(partition_text("1;2;1,250\n", {.text = {.decimal = '.'}}), edge_features) ==
        Reals{1250});
}

TEST_CASE("features are float64 if that keeps them, or else int64, or else refused") {
  CHECK(joined<double>(
            partition_text("1 2 9007199254740992\n2 3 1.2345678901234568e+17\n3 4 1.5D+02\n"),
            edge_features) == Reals{0x1p53, 1.2345678901234568e+17, 150});
  CHECK(joined<double>(partition_text("1 2 {'weight': 0.5}\n"), edge_features) == Reals{0.5});
  CHECK(joined<double>(partition_text("1,2,{'a': 1, 'weight': np.float64(0.5)}\n"),
                       edge_features) == Reals{0.5});
  for (const char* text : {"1,2,{},5\n2,3,{},6\n", "1 2 {'a': 1} 5\n2 3 {} 6\n"}) {
    CHECK(joined<double>(partition_text(text), edge_features) == Reals{5, 6});
  }
  for (const int ranks : {1, 3}) {
    CHECK(joined<std::int64_t>(
              partition_text("1 2 -4 1.0\n2 3 5 9007199254740993\n", {.ranks = ranks}),
              edge_features) == Ids{-4, 1, 5, 9007199254740993});
    const std::string mixed =
        partition_text("1 2 0.5\n2 3 9007199254740993\n", {.ranks = ranks}).error;
    CHECK_THAT(mixed, contains("edges:2: \"9007199254740993\" in column 3 would be rounded") &&
                          contains("edges:1: \"0.5\" in column 3 is no int64"));
  }
  CHECK_THAT(partition_text("1 2 100000000000000000001\n").error,
             contains("neither float64 nor int64"));
  CHECK_THAT(partition_text("1 2 1e300\n", {.text = {.float32 = true}}).error,
             contains("too large for float32"));
}

TEST_CASE("a METIS graph gives its edges both ways, with the weights of edges and of nodes") {
  const auto metis = [](const std::string& text, int ranks = 2) {
    return partition_text(
        text, {.ranks = ranks, .text = {.format = Format::metis}, .options = {.undirected = true}});
  };
  const std::vector<std::string> names = {"1", "2", "3", "4"};
  CHECK(metis("% a path\n4 2\n2\n1 4\n\n% late\n2\n\n", 1).parts ==
        PlainParts{{names, {0, 1, 1, 3}, {1, 0, 3, 1}}});
  const Outcome weighted = metis("3 2 111 2\n1 10 11 2 7\n2 20 21 1 7 3 8\n3 30 31 2 8\n");
  CHECK(joined<double>(weighted, edge_features) == Reals{7, 7, 8, 8});
  CHECK(joined<double>(weighted, node_features) == Reals{1, 10, 11, 2, 20, 21, 3, 30, 31});
  CHECK(joined<double>(metis("2 1 010\n5 2\n6 1\n"), node_features) == Reals{5, 6});

  const std::map<std::string, std::string> refused = {
      {"4 2\n2\n1 4\n2\n", "listed at one end only"},
      {"3 3\n2\n1 3\n2\n", "states 6 edges, but has 4"},
      {"3 2\n2\n1 4\n2\n", "edges:3: with 3 nodes in edges:1, an id is a whole number from 1 to 3"},
      {"2 1 1\n2 5\n1\n", "edges:3: expected 0 numbers for a node, and 2 for an edge"},
      {"2 1 7\n2\n1\n", "edges:1: expected METIS's"},
      {"0 1\n1 2\n", "or else --format edges"},
  };
  for (const auto& [text, message] : refused) CHECK_THAT(metis(text).error, contains(message));
}

TEST_CASE("ids that count from 1 are matched with their rows once that is said") {
  const std::string rows = npy("<i8", "(3,)", {10, 20, 30});
  CHECK_THAT(with_files({}, "1 2\n", {}, rows).log,
             contains("pass --first-id 1 if ids count from 1"));
  CHECK_THAT(with_files({}, "1 3\n", {}, rows).error, contains("pass --first-id 1"));
  CHECK(with_files({.text = {.first_id = 1}}, "1 2\n", {}, rows, 1).parts ==
        PlainParts{{{"1", "2", "3"}, {0}, {1}}});
}

TEST_CASE("columns are chosen by label or by number") {
  const std::string text = "when,Paid By,amount,paid to\n7,ann,2.5,bob\n";
  const Outcome outcome = with_files({.source_column = "paid_by",
                                      .destination_column = "4",
                                      .feature_columns = Columns{"amount", "1"}},
                                     text);
  CHECK(outcome.parts == partition_serially({{"ann", "bob"}}, 3));
  CHECK(joined<double>(outcome, edge_features) == Reals{2.5, 7});
  CHECK(outcome.whole[2].edges().feature_names == Columns{"amount", "when"});
  CHECK_FALSE(
      with_files({.feature_columns = Columns()}, "1 2 3\n").whole[0].edges().features.has_value());

  CHECK(with_files({.destination_column = "3"}, "a\tis\tb\nb\tis\tc\n").parts ==
        partition_serially({{"a", "b"}, {"b", "c"}}, 3));
  CHECK(with_files({.source_column = "id"}, "id,up,w\n1,0,9\n2,0,9\n").parts ==
        partition_serially({{"1", "0"}, {"2", "0"}}, 3));

  CHECK_THAT(with_files({.source_column = "payer"}, "a,b\n1,2\n").error,
             contains("no one column \"payer\"; it has columns 1 \"a\", 2 \"b\""));
  CHECK_THAT(with_files({.feature_columns = Columns{"3"}}, "1 2\n").error,
             contains("no one column \"3\""));
  CHECK_THAT(with_files({.source_column = "2"}, "1 2\n").error,
             contains("one column is both ends"));
}

TEST_CASE("every shard gives the features of the first, found by their labels") {
  const TemporaryFolder folder;
  const std::string first = folder.write("a", "src,dst,w,t\n1,2,3,4\n");
  CHECK(joined<double>(partition_files({folder.write("empty", ""), first,
                                        folder.write("b", "t;dst;src;w\n6;1;2;5\n"),
                                        folder.write("c", "src,dst,w,t\n3,1,7,8\n")},
                                       {.ranks = 3}),
                       edge_features) == Reals{3, 4, 5, 6, 7, 8});
  CHECK_THAT(partition_files({first, folder.write("d", "src,dst,w\n1,2,3\n")}).error,
             contains("/d: there is no one column \"t\""));
  CHECK_THAT(partition_files({first, folder.write("e", "1 2\n")}).error,
             contains("/e: its columns do not match"));
}

TEST_CASE("a Matrix Market file keeps its isolated nodes, and a symmetric one runs both ways") {
  const auto matrix = [](const std::string& kind, const std::string& rest, Setting setting = {}) {
    return partition_text("%%MatrixMarket matrix coordinate " + kind + "\n% a note\n\n" + rest,
                          setting);
  };
  const std::vector<std::string> names = {"1", "2", "3", "4"};
  CHECK(matrix("Pattern General", "4 4 2\n3 1\n2 2\n").parts ==
        PlainParts{{names, {2, 1}, {0, 1}}});
  for (const bool undirected : {false, true}) {
    const Outcome outcome =
        matrix("real symmetric", "4 4 2\n3 1 0\n 2 2 1.5", {.options = {.undirected = undirected}});
    CHECK(outcome.parts == PlainParts{{names, {2, 0, 1}, {0, 2, 1}}});
    CHECK(joined<double>(outcome, edge_features) == Reals{0, 0, 1.5});
  }
  CHECK(joined<double>(matrix("integer skew-symmetric", "2 2 1\n2 1 7\n", {.ranks = 4}),
                       edge_features) == Reals{-7, 7});
  CHECK(joined<double>(matrix("complex hermitian", "2 2 1\n2 1  7 8\n"), edge_features) ==
        Reals{7, 8, 7, -8});
  CHECK(matrix("pattern general", "4 4 0\n").parts == PlainParts{{names}});

  const std::map<std::string, std::string> refused = {
      {"4 4 3\n3 1 1\n2 2 1\n", "edges: the file states 3 edges, but has 2"},
      {"4 4 1\n3 1 1\n2 2 1\n", "states 1 edges"},
      {"4 4 2\n3 1 1\n2 2\n", "edges:6: expected 3 columns, found 2"},
      {"4 4 1\n0 1 1\n", "edges:5: with 4 nodes in edges:4, an id is a whole number from 1 to 4"},
      {"4 5 1\n1 1 1\n", "joins two types of node"},
      {"4 4\n", "edges:4: expected the numbers of rows"},
      {"", "ends before"},
      {"99999999999999999999999 1 1\n", "edges:4: expected the numbers of rows"},
      {"9999999999999999 9999999999999999 1\n1 1 1\n",
       "edges:4: 9999999999999999 nodes are too many"},
  };
  for (const auto& [rest, message] : refused)
    CHECK_THAT(matrix("real general", rest, {.ranks = 3}).error, contains(message));
  CHECK_THAT(matrix("real general", "4 4 0\n", {.num_nodes = 5}).error,
             contains("has 4 nodes, but the count given is 5"));
  CHECK_THAT(partition_text("%%MatrixMarket\u00A0matrix coordinate real general\n1 1 0\n").error,
             contains("edges:1: expected \"matrix coordinate FIELD SYMMETRY\""));
  CHECK_THAT(partition_text("%%MatrixMarket matrix array real general\n1 1\n1\n").error,
             contains("only a sparse matrix"));
}

TEST_CASE("edges in .npy are the same in any layout and any type of integer") {
  const PlainParts expected = partition_serially({{"9", "5"}, {"5", "100"}, {"9", "9"}}, 2);
  const Ids by_row = {9, 5, 9, 5, 100, 9};
  const Ids by_edge = {9, 5, 5, 100, 9, 9};
  for (const char* type : {"|i1", "|u1", "<i2", ">u2", "<i4", "<u4", ">i8", "<u8"}) {
    for (const std::string& file :
         {npy(type, "(2, 3)", by_row), npy(type, "(2, 3)", by_edge, true),
          npy(type, "(3, 2)", by_edge), npy(type, "(3, 2)", by_row, true)}) {
      CHECK(partition_text(file, {.ranks = 2}).parts == expected);
    }
  }
  CHECK(partition_text(npy("<u8", "(2, 1)", {-1, 9007199254740993}), {.ranks = 2}).parts ==
        partition_serially({{"18446744073709551615", "9007199254740993"}}, 2));
  CHECK(partition_text(npy("<i2", "(1, 2)", {-1, 3})).parts ==
        partition_serially({{"-1", "3"}}, 1));

  const TemporaryFolder folder;
  const std::string square = folder.write("a", npy("<i4", "(2, 2)", {1, 2, 3, 4}));
  CHECK(partition_files({square}).parts == partition_serially({{"1", "3"}, {"2", "4"}}, 1));
  CHECK(partition_files({square, folder.write("b", npy("<i8", "(1, 2)", {5, 6}))}, {.ranks = 2})
            .parts == partition_serially({{"1", "2"}, {"3", "4"}, {"5", "6"}}, 2));
  CHECK_THAT(partition_files({square, folder.write("c", "1 2\n")}).error,
             contains("only one is .npy"));
}

TEST_CASE("a .npy that is cut off, absurd or no edges is refused by name") {
  const std::string whole = npy("<i8", "(2, 3)", {0, 1, 2, 3, 4, 5});
  for (std::size_t size = 6; size < whole.size(); size += 7) {
    CHECK_THAT(partition_text(whole.substr(0, size), {.ranks = 2}).error, contains("cut off"));
  }
  const std::map<std::string, std::string> refused = {
      {whole + whole, "save one array to a file"},
      {npy("<i8", "(2, 4611686018427387904)", {}), "edges: no array can have"},
      {npy("<i8", "(2, 99999999999999999999)", {}), "edges: no array can have the shape"},
      {npy("<i8", "(-2, 0)", {}), "edges: no array can have -2 rows"},
      {npy("<f8", "(2, 1)", {0, 0}), "edges is 2 x 1 x <f8, but edges are integers"},
      {npy("<i8", "(3,)", {0, 0, 0}), "2 x E or E x 2"},
      {npy("|O", "(2, 1)", {}), "Python objects"},
      {gzipped(whole), "compressed NumPy array"},
  };
  for (const auto& [file, message] : refused)
    CHECK_THAT(partition_text(file).error, contains(message));
  CHECK_THAT(partition_text(whole, {.ranks = 3, .num_nodes = 5}).error,
             contains("edges: edge 2: with 5 nodes"));
}

TEST_CASE("features in .npy keep their type and shape, and give the number of nodes") {
  const NodeFiles features;
  const std::vector<std::int16_t> rows = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  for (const std::string& file :
       {npy("<i2", "(2, 2, 3)", {rows.begin(), rows.end()}),
        npy(">i2", "(2, 2, 3)", {0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}, true)}) {
    const Outcome outcome = with_files({}, "0 0\n", features, file);
    CHECK(joined<std::int16_t>(outcome, node_features) == rows);
    CHECK(outcome.whole[2].nodes().features->shape() == Shape{0, 2, 3});
    CHECK_THAT(with_files({}, "0 1\n1 2\n", features, file).error,
               contains("edges:2: with 2 nodes in nodes"));
  }

  const TemporaryFolder folder;
  const EdgeFiles weighted{.feature_paths = {folder.write("a", npy("<i8", "(1,)", {7})),
                                             folder.write("b", npy("<i8", "(2,)", {8, 9}))}};
  CHECK(joined<std::int64_t>(with_files(weighted, "# x\nc a 1\na b 1\nb c 1\n"), edge_features) ==
        Ids{8, 9, 7});
  CHECK_THAT(with_files(weighted, "1 2\n").error,
             contains("has 3 rows of features, but edges has 1 edges"));
}

TEST_CASE("gzipped shards read as their text does, unless they are cut off or damaged") {
  NamedEdges edges;
  for (int i = 0; i < 30'000; ++i)
    edges.emplace_back(std::to_string(i * 7 % 1000), std::to_string(i));
  const NamedEdges few(edges.begin(), edges.begin() + 3);
  const std::string packed = gzipped("src,dst\n" + as_text(edges, ",", "\r\n"));
  const TemporaryFolder folder;
  const std::vector<std::string> shards = {
      folder.write("a.gz", packed), folder.write("b", as_text(few)),
      folder.write("c.gz", gzipped("")),
      folder.write("d.gz", gzipped(as_text(few)) + gzipped("5\t6"))};
  for (int copies = 0; copies < 2; ++copies) edges.insert(edges.end(), few.begin(), few.end());
  edges.emplace_back("5", "6");
  for (const int ranks : {1, 2, 5}) {
    CHECK((partition_files(shards, {.ranks = ranks}).parts == partition_serially(edges, ranks)));
  }
  CHECK(partition_text(gzipped("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"),
                       {.ranks = 2})
            .edge_bounds == Ids{1, 2});
  CHECK_THAT(partition_text(gzipped("1 2\n3\n"), {.ranks = 2}).error,
             contains("edges:2: expected"));

  for (const std::size_t size : {std::size_t{5}, packed.size() / 2, packed.size() - 1}) {
    CHECK(partition_text(packed.substr(0, size), {.ranks = 2}).error ==
          "edges: the gzip file is cut off");
  }
  std::string damaged = packed;
  damaged[damaged.size() - 6] ^= 1;
  CHECK_THAT(partition_text(damaged).error, contains("the gzip file is damaged"));
  for (const std::string& rest :
       {std::string("7 8\n"), "x" + gzipped("7 8\n").substr(1), std::string(9, '\0')}) {
    CHECK_THAT(partition_text(gzipped("1 2\n") + rest).error, contains("has something appended"));
  }
}

TEST_CASE("a table of nodes is matched by name, and its nodes need no edge") {
  for (const char* table : {
           "30 5 6\n4 1 2\n10 3 4.5\n",
           "id,0,1\n10,3,4.5\n30,5,6\n4,1,2\n",
           "Key,Values,\nid,x,y\n10,3,4.5\n30,5,6\n4,1,2\n",
           ",0,1\n10,3,4.5\n30,5,6\n4,1,2\n",
           "Nodes in May\n\nx;Node ID;kind;y\n3;10;a;4,5\n5;30;b;6\n1;4;c;2\n",
           "paper_id\tx\ty\n4\t1\t2\npaper_id\tx\ty\n30\t5\t6\n10\t3\t4.5",
       }) {
    INFO(table);
    for (const int ranks : {1, 4}) {
      const Outcome outcome = with_files({}, "10 4\n", {}, table, ranks);
      CHECK(joined<double>(outcome, node_features) == Reals{1, 2, 3, 4.5, 5, 6});
    }
  }
  CHECK(joined<double>(with_files({}, "a b\nb a\n", {}, "b 1 0\na 2 3\n"), node_features) ==
        Reals{2, 3, 1, 0});
  CHECK(joined<double>(with_files({}, "1 2\n", {}, "x,user,age\n0.5,2,30\n1.5,1,40\n"),
                       node_features) == Reals{1.5, 40, 0.5, 30});
  const std::map<std::string, std::string> refused = {
      {"id,x\na,1\nb,2\nTotal,3\n", "nodes:4: \"Total\" may be a row of sums"},
      {"gene,0,1,2\na,5,6,7\nb,1,2,3\n", "pass --node-header or --no-node-header"},
      {"x 5\n8 1\n7 2\n", "pass --node-header or --no-node-header"},
      {",user,x\n0,1,0.5\n1,0,1.5\n", "pass --id COLUMN"},
      {"5\n6\n", "has no ids, and the nodes' names are text"},
  };
  for (const auto& [table, message] : refused) {
    CHECK_THAT(with_files({}, "a b\nb a\n", {}, table).error, contains(message));
  }

  CHECK(joined<double>(with_files({}, "1 2\n", {.text = {.names = Names::numbers}},
                                  "id,x\n1,5\n2,6\nTotal,11\n"),
                       node_features) == Reals{5, 6});

  const NodeFiles labels{.holds = NodeData::labels};
  for (const std::optional<bool> header : {std::optional<bool>(), std::optional(true)}) {
    const NodeFiles series{.holds = NodeData::labels, .text = {.header = header}};
    CHECK(joined<std::int64_t>(with_files({}, "0 1\n", series, ",y\n2,5\n0,6\n1,7\n"),
                               node_labels) == Ids{6, 7, 5});
  }
  CHECK(joined<std::int64_t>(with_files({}, "a b\nb a\n", labels, "name,class\nb,3\na,-1\n"),
                             node_labels) == Ids{-1, 3});
  CHECK(joined<double>(with_files({}, "1 2\n", labels, "score\n3\n0.5\n"), node_labels) ==
        Reals{3, 0.5});
}

TEST_CASE("a table of nodes with no ids is read in id order, once it is said to have none") {
  const std::string table = "1.5,2\n0.5,4\n5,6\n";
  CHECK_THAT(with_files({}, "0 1\n1 2\n", {}, table).error,
             contains("--id none if the rows are in id order"));
  CHECK(joined<double>(with_files({}, "0 1\n1 2\n", {.id_column = "none"}, table), node_features) ==
        Reals{1.5, 2, 0.5, 4, 5, 6});
  CHECK(joined<double>(
            with_files({.text = {.names = Names::text}}, "1.5 5\n", {.id_column = "1"}, table),
            node_features) == Reals{4, 2, 6});
}

TEST_CASE("a node's row that is missing, repeated or short is named by file and line") {
  for (const int ranks : {1, 2, 5}) {
    const auto error_with = [&](const std::string& table) {
      return with_files({}, "a b\nb c\n", {}, table, ranks).error;
    };
    CHECK(error_with("id,x\na,1\nc,3\n") == "node \"b\" has no row in nodes");
    CHECK(error_with("id,x\na,1\nb,2\n\nc,3\nb,2\n") ==
          "nodes:6: node \"b\" is given twice; it already has a row from nodes:3");
    CHECK_THAT(error_with("a,1,1\nb,2\nc,3,3\n"), contains("nodes:2: expected 3 columns, found 2"));
    CHECK_THAT(error_with("a,1\nb,2,2\nc,3\n"), contains("nodes:2: expected 2 columns, found 3"));
    CHECK(with_files({}, "1 2\n2 3\n", {}, "1\n2\n", ranks).error ==
          "there are 2 rows in nodes, but 3 nodes");
    CHECK_THAT(error_with("id,class\na,x\nb,y\nc,z\n"), contains("no column holds numbers"));
    CHECK(error_with("id,x\n") == "there is no row in nodes");
  }
}

TEST_CASE("labels that are words become classes, in sorted order on any number of ranks") {
  const NodeFiles labels{.holds = NodeData::labels};
  const Columns classes = {"7", "NA", "cat", "dog, big", "émeu"};
  for (const int ranks : {1, 2, 5}) {
    for (const char* table :
         {"id,kind\n1,émeu\n2,cat\n3,\n4,\"dog, big\"\n5,NA\n6,cat\n7,7\n",
          "Pets\n\nID;Kind\r\n7;7\r\n6; cat\r\n\r\n5;NA\r\n4;dog, big\r\n3;\r\n2;cat\r\n1;émeu",
          "1\témeu\n2\tcat\n3\t\n4\tdog, big\n5\tNA\n6\tcat\n7\t7\n"}) {
      CAPTURE(ranks, table);
      const Outcome outcome = with_files({}, "1 2\n", labels, table, ranks);
      CHECK(joined<std::int64_t>(outcome, node_labels) == Ids{4, 2, -1, 3, 1, 2, 0});
      for (const Part& part : outcome.whole) CHECK(part.nodes().class_names == classes);
    }
  }
}

TEST_CASE("words are no classes where that is in doubt, or there are too many") {
  const NodeFiles labels{.holds = NodeData::labels};
  const auto error_with = [&](const std::string& table, int ranks = 2) {
    return with_files({}, "1 2\n", labels, table, ranks).error;
  };
  CHECK_THAT(error_with("id,y\n1,0\n2,l\n3,1\n"), contains("nodes:3: \"l\" in column 2 is no"));
  CHECK_THAT(error_with("id,a,b\n1,x,y\n2,y,x\n"), contains("pass --label-columns"));
  CHECK_THAT(error_with("id,class,year\n1,x,1990\n2,y,1991\n"), contains("pass --label-columns"));
  CHECK(joined<std::int64_t>(with_files({}, "1 2\n", labels, "Id,Label,class\n1,ann,4\n2,bo,3\n"),
                             node_labels) == Ids{4, 3});
  CHECK_THAT(error_with("id,y\n1,cat\n2,\xe9meu\n"), contains("is not UTF-8 text"));
  for (const std::string twin : {"Big cat", "big\u00a0cat", "big  cat"}) {
    CHECK_THAT(error_with("id,y\n1,big cat\n2," + twin), contains("may be one class"));
  }
  CHECK(error_with("id,y\n1,C\n2,C++\n3,C#\n") == "");
  std::string many;
  for (int id = 0; id <= 65'536; ++id)
    many += std::to_string(id) + ",c" + std::to_string(id) + '\n';
  for (const int ranks : {1, 2})
    CHECK_THAT(error_with(many, ranks), contains("over 65,536 classes"));
}

TEST_CASE("a METIS file gives each node its part, and the nodes keep their names") {
  const NodeFiles owners{.holds = NodeData::owners};
  const PlainParts expected = {{{"2", "4"}, {0, 1}, {3, 2}}, {}, {{"1", "3"}, {2, 3}, {0, 1}}};
  const std::string ring = "1 2\n2 3\n3 4\n4 1\n";
  CHECK(with_files({}, ring, owners, "2\n0\n2\n0\n").parts == expected);
  CHECK(with_files({}, ring, owners, npy("<i4", "(4,)", {2, 0, 2, 0})).parts == expected);
  CHECK(with_files({}, ring, owners, "2\n0\n3\n0\n").error ==
        "nodes: row 3 names part 3, but parts run from 0 to 2");
  CHECK_THAT(with_files({}, ring, owners, "2\n0\n1\n0\n1\n").error,
             contains("5 rows in nodes, but 4 nodes; if some"));
  CHECK_THAT(with_files({}, ring, owners, "2\n0\n1.5\n0\n").error,
             contains("nothing but a part number"));
}

TEST_CASE("a description names the files of each type, whose names stay text") {
  const TemporaryFolder folder;
  folder.write("data/rates.csv", "item;user;stars\n10;bo;5\n9;ann;3\n");
  folder.write("data/knows", "7 8\n");
  folder.write("data/tags.mtx", "%%MatrixMarket matrix coordinate pattern general\n10 2 1\n9 2\n");
  const auto run = [&](const std::string& text) {
    return partition_input(
        Input::described(folder.write("data/graph.json", text)),
        {.ranks = 2, .options = {.parts = 1, .force = true}, .folder = folder / "out"});
  };
  const Outcome outcome = run(
      R"({"format_version": 1, "nodes": {"lone": {"num_nodes": 2}, "../u": {}, "é": {}, "tag": {}}, "edges": [
      {"type": ["../u", "knows", "../u"], "files": "knows", "negative": "knows"},
      {"type": ["../u", "rates", "é"], "files": ["rates.csv"], "src": "user", "dst": 1, "undirected": true},
      {"type": ["é", "is, or was", "tag"], "files": "tags.mtx"}]})");
  REQUIRE(outcome.error == "");
  const Part& part = outcome.whole[0];
  CHECK(part.name(2, "../u") == "ann");
  CHECK(part.name(9, "é") == "10");
  CHECK_THAT(outcome.log, contains("no edge type has the node type \"lone\""));
  CHECK(part.nodes("lone").book.total() == 2);
  CHECK(values_of<std::int64_t>(part.edges({"../u", "knows", "../u", Role::negative}).index) ==
        Ids{0, 1});
  CHECK(values_of<std::int64_t>(part.edges({"é", "rev_rates", "../u"}).index) == Ids{9, 8, 3, 2});
  CHECK(part.edges({"é", "rev_rates", "../u"}).feature_names == Columns{"stars"});
  CHECK(values_of<std::int64_t>(part.edges({"é", "is, or was", "tag"}).index) == Ids{8, 1});
  CHECK(std::filesystem::exists(folder / "out/part-0/%2E%2E%2Fu,rates,é/edge_features.npy"));
  CHECK_THROWS_WITH(part.nodes(), contains("no node type \"\"; it has \"../u\""));

  const std::string knows = R"({"type": ["a", "b", "a"], "files": "knows")";
  const std::map<std::string, std::string> refused = {
      {"{\n\"edges\": [,", "graph.json: parse error at line 2"},
      {R"({"edges": [], "links": []})",
       "graph.json: a graph's description has the unknown key \"links\""},
      {R"({"edges": [{"type": ["a", "b"], "files": "knows"}]})", "\"type\" of edge type 1 must be"},
      {R"({"edges": [], "nodes": {"a": {"num_nodes": -1}}})", "\"num_nodes\" of node type \"a\""},
      {R"({"edges": []})", "describes no type"},
      {R"({"nodes": {"A": {}}, "edges": [)" + knows + "}]}", "not a misspelling of \"a\""},
      {"{\"edges\": [" + knows + R"(, "names": "words"}]})", R"(one of ["numbers","text"])"},
      {"{\"edges\": [" + knows + R"(, "files": "rates.csv"}]})", "\"files\" is given twice"},
      {"{\"edges\": [" + knows + "}, " + knows + "}]}", "the a,b,a edges are given twice"},
      {"{\"edges\": [" + knows + R"(, "features": "absent.npy"}]})", "absent.npy: No such file"},
  };
  for (const auto& [text, message] : refused) CHECK_THAT(run(text).error, contains(message));
}
