#include <random>

#include "readings.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;

TEST_CASE("numbered edges read the same however they were saved") {
  const std::vector<Form> forms = {
      {"tabs", "10\t2\n2\t300\n300\t10\n"},
      {"no last line end", "10 2\n2 300\n300 10"},
      {"CRLF", "10 2\r\n2 300\r\n300 10\r\n"},
      {"CR", "10 2\r2 300\r300 10\r"},
      {"mixed line ends", "10 2\r2 300\r\n\n\r300 10\n"},
      {"byte-order marks",
       "\xEF\xBB\xBF"
       "10,2\n\xEF\xBB\xBF"
       "2,300\n300,10\n"},
      {"comments", "# a, \"b\n% c\n10 2\n  # d e\n2 300 # f\n#2 7\n300 10\n"},
      {"aligned", "  10    2  \n   2  300\n 300\t 10\n"},
      {"aligned by tabs", "10\t\t2\n2\t\t300\n300\t10\n"},
      {"spaces among tabs", "10\t2\n2 300\n300\t10\n"},
      {"commas and spaces", "10, 2\n2 , 300\n300,10\n"},
      {"bars", "10|2\n2|300\n300|10\n"},
      {"semicolons and decimal commas", "10;2;0,5\n2;300;1,25\n300;10;3,0\n"},
      {"spaces and decimal commas", "10 2 0,5\n2 300 1,25\n300 10 3,0\n"},
      {"quotes", "\"10\",\"2\"\n\"2\",\"300\"\n\"300\",\"10\"\n"},
      {"empty rows and columns", "10,2,,\n,,,\n\n   \n2,300,,\n300,10,,\n,,,\n"},
      {"NetworkX", "10 2 {}\n2 300 {'a': 1, 'b': \"c d\"}\n300 10 {}\n"},
      {"a header", "paper,word\n10,2\n2,300\n300,10\n"},
      {"a header of several words", "From Node To Node\n10 2\n2 300\n300 10\n"},
      {"a header behind #", "# by me\n# weight target source\n1 2 10\n1 300 2\n1 10 300\n"},
      {"an index called #", "#,dst,src\n1,2,10\n2,300,2\n3,10,300\n"},
      {"other separators in a note", "10,2,a;b\n2,300,c|d;e\n300,10,f g;h\n"},
      {"a repeated header", "a,b\n10,2\na,b\n2,300\n300,10\n"},
      {"titles", "Links in May,\n,\nDetails,Values\nsrc,dst\n10,2\n2,300\n300,10\n"},
      {"a title alone", "Links in May,,\n\n10,2,1\n2,300,1\n300,10,1\n"},
      {"Excel's hint", "sep=;\n10;2\n2;300\n300;10\n"},
      {"labelled columns", "w,Target ID,Source ID\n1,2,10\n1,300,2\n1,10,300\n"},
      {"pandas' index", ",u,v\n0,10,2\n1,2,300\n2,300,10\n"},
      {"pandas' index and no labels", ",0,1\n0,10,2\n1,2,300\n2,300,10\n"},
      {"floats", "1.000000000000000000e+01 +2\n+2 3e+02\n3e+02 1.000000000000000000e+01\n"},
      {"line breaks in a note",
       "u,v,c\n10,2,\"x\n7,8,y\n\"\n2,300,\"\"\"\r\n9,9\"\n300,10,5\" z\n"},
  };
  for (const auto& [what, text] : forms) {
    INFO(what);
    check_reads_as(text, {{"10", "2"}, {"2", "300"}, {"300", "10"}});
  }
}

TEST_CASE("named edges read the same however they were saved") {
  const std::vector<Form> forms = {
      {"commas", "Zoë,Al Roe\nAl Roe,李\n李,Zoë\n"},
      {"tabs", "Zoë\tAl Roe\tx,y,z\nAl Roe\t李\tx,y,z\n李\tZoë\tx,y,z\n"},
      {"spaces and quotes", "Zoë \"Al Roe\"\n\"Al Roe\"  李\n李 Zoë\n"},
      {"padding", " Zoë ; Al Roe \nAl Roe; 李\n\"李\" ; \"Zoë\"\n"},
      {"customary labels", "From,To,tags\nZoë,Al Roe,a;b\nAl Roe,李,c;d\n李,Zoë,e;f\n"},
      {"labels over numbers", "who,whom,times\nZoë,Al Roe,1\nAl Roe,李,2\n李,Zoë,3\n"},
      {"numbered labels", "gene1\tgene2\nZoë\tAl Roe\nAl Roe\t李\n李\tZoë\n"},
      {"triples", "head,relation,tail\nZoë,r,Al Roe\nAl Roe,r,李\n李,r,Zoë\n"},
      {"labels in a comment", "#source,target\n# by, me\nZoë,Al Roe\nAl Roe,李\n李,Zoë\n"},
      {"titles", "Friends,\n,\nsource,target\nZoë,Al Roe\nAl Roe,李\n李,Zoë\n"},
      {"no first weight", "Zoë,Al Roe,n/a\nAl Roe,李,2\n李,Zoë,3\n"},
  };
  for (const auto& [what, text] : forms) {
    INFO(what);
    check_reads_as(text, {{"Zoë", "Al Roe"}, {"Al Roe", "李"}, {"李", "Zoë"}});
  }
}

TEST_CASE("names keep their exact text") {
  check_reads_as(
      "source,target\n\"a,\"\"b\"\"\",\"#tag\"\n\"Buzz\" Aldrin,5'11\"\n\"x\ny\",007\n7,1.0\n",
      {{"a,\"b\"", "#tag"}, {"\"Buzz\" Aldrin", "5'11\""}, {"x\ny", "007"}, {"7", "1.0"}});
  check_reads_as("n1,n2\nn3,n4\n", {{"n1", "n2"}, {"n3", "n4"}});
  check_reads_as("a b 0,5\nc d 1,5\n", {{"a", "b"}, {"c", "d"}});
}

TEST_CASE("integers of every length are exact and sort by value") {
  NamedEdges edges = {{"9007199254740993", "9007199254740992"},
                      {"-9223372036854775808", "9223372036854775807"},
                      {"0", "-1"}};
  for (std::string digits = "1"; digits.size() < 19; digits += std::to_string(digits.size() % 10)) {
    edges.emplace_back(digits, "9" + digits.substr(1));
  }
  check_reads_as(as_text(edges), edges);

  const NamedEdges huge = {{"5", "9223372036854775808"}, {"18446744073709551615", "10"}};
  check_reads_as(as_text(huge), huge);
  const NamedEdges at_the_ends = {{"9223372036854775807", "9223372036854775806"}};
  check_reads_as(as_text(at_the_ends), at_the_ends);
  check_reads_as("9.007199254740993e15 1\n", {{"9007199254740993", "1"}});
}

TEST_CASE("the log says how a file was taken, and what was odd in it") {
  const auto log_of = [](const std::string& text) {
    return partition_text(text, {.ranks = 3}).log;
  };
  CHECK(log_of("1 2\n") ==
        "rondo: edges: separated by \" \", no header, edges from column 1 to column 2\n");
  CHECK(log_of("Title\n\nw;dst;src\n1;2;3\n") ==
        "rondo: edges: separated by \";\", header on line 3, edges from "
        "column 3 \"src\" to column 2 \"dst\", features from column 1 \"w\"\n");
  CHECK_THAT(log_of("1 a\n3 a\n"),
             contains("edges:1: \"a\" is not a 64-bit integer, so all ids are text"));
  CHECK_THAT(log_of("1 2\n3 4\n5 007\n"),
             contains("edges:3: ids are numbers, so \"007\" is taken by its value"));
  CHECK_THAT(log_of("userId,movieId\n1,2\n"), contains("pass --edge-type"));
  CHECK_THAT(log_of("-1 2\n3 18446744073709551615\n"), contains("edges:1: \"-1\" is negative"));
}

TEST_CASE("a bad line is named on every rank, by its file and number") {
  check_refused("# c\n1 2\n\n3\n4 5\n6\n", "edges:4: expected 2 columns, found 1");
  check_refused("7\n1 2\n3 4\n", "edges:1: expected 2 columns, found 1");
  check_refused("a,b\r\n1,2\r\n,3\r\n", "edges:3: the source is missing");
  check_refused("src,dst\n1,\n2,\n3,\n", "edges:2: the destination is missing");
  check_refused("1\t2\t1\n2\t3\t1\n4\t\t1\n", "edges:3: the destination is missing");
  check_refused("u,v,c\n1,2,\"x\ny\"\n3,4,\"z\n5,6,w\n", "edges:4: a quote opens in this row");
  check_refused("1,2,x\n3,4,\"z\n5,6,\"w\"\n", "edges:2: the quote before");
  check_refused("source,target\na,b\nRoe, Al,c\n", "edges:3: expected 2 columns, found 3");
  check_refused("Oslo Rome\nRome New York\nRome Oslo\nOslo Bern\n",
                "edges:2: expected 2 columns, found 3");
  check_refused("a,b\nb,Zo\xEB\n", "edges:2: the name \"Zo\\xeb\" is not UTF-8");
  check_refused("a,b\nb," + std::string(5000, 'x') + "\n", "is over 4096 bytes long");
  check_refused("1,2\n#N/A,3\n", "edges:2: \"#N/A,3\" could be a comment or a row");
  check_refused("# nothing\nsource,target\n", "there is no edge in edges");
  check_refused("", "there is no edge in edges");
  check_refused("0 1\n1 5\n", "edges:2: with 5 nodes, an id is a whole number from 0 to 4",
                {.num_nodes = 5});
  check_refused("0 1\n1 x\n", "but found \"x\"", {.num_nodes = 5});
  check_refused(",2\n1,2\n2,3\n", "edges:1: the source is missing");
  check_refused("src,dst,w\n1,2,.\n2,3,.\n3,4,0.5\n", "edges:2: \".\" in column 3 is no number");
  check_refused("src;dst;w\n1;2;7,50 €\n", "in column 3 is no number");
  check_refused("#Nodes: 4 Edges: 5\n0 1\n", "states 5 edges");
  check_refused("src,dst,w\n1,2,$5\n", "edges:2: \"$5\" in column 3 is no number");
  check_refused("1 2\n2 3 0.5\n3 1\n", "edges:2: expected 2 columns, found 3");
  check_refused("1 2 3\n" + std::string(40 << 20, '7') + "\n", "edges:2: this row is over 16 MiB");
  check_refused("1,2" + std::string(1 << 20, ',') + "\n", "edges:1: there are over 2^20 columns");
}

TEST_CASE("a file in another format is refused by name, not misread") {
  using namespace std::string_literals;
  const std::vector<Form> forms = {
      {"compressed", "BZh91AY 2\n"},
      {"UTF-16",
       "\xFF\xFE"
       "1\0 \0"
       "2\0\n\0"s},
      {"NUL bytes", "1\0\0\0 2\n"s},
      {"bipartite", "% bip unweighted\n1 1\n"},
      {"JSON", "{\"nodes\": [1, 2],\n \"links\": []}\n"},
      {"XML", "<?xml version=\"1.0\"?>\n<graphml a=\"b\">\n"},
      {"GML", "Creator \"me\"\ngraph [\n id 1\n"},
      {"Pajek", "*Vertices 2\n1 a\n2 b\n"},
      {"DIMACS", "c roads\np sp 2 1\na 1 2 5\n"},
      {"brackets", "(1, 2)\n(2, 3)\n"},
      {"cannot tell which columns", "a -> b\nb -> a\n"},
  };
  for (const auto& [what, text] : forms) check_refused(text, what);
}

TEST_CASE("shards are read in order, each in its own dialect, and lines count within each") {
  const TemporaryFolder folder;
  std::vector<std::string> shards = {folder.write("a", "src,dst\n1,2\n2,3"), folder.write("b", ""),
                                     folder.write("c", "src,dst\n3,4\n"),
                                     folder.write("d", "src,dst\n"),
                                     folder.write("e", "# x\n4\t5\n5\t1\n")};
  const NamedEdges edges = {{"1", "2"}, {"2", "3"}, {"3", "4"}, {"4", "5"}, {"5", "1"}};
  for (int ranks = 1; ranks <= 9; ++ranks) {
    const Outcome outcome = partition_files(shards, {.ranks = ranks});
    CHECK(outcome.parts == partition_serially(edges, ranks));
    CHECK_THAT(outcome.log, contains("/a: separated by \",\""));
  }

  shards.push_back(folder.write("f", "1 2\n2 3\n3 4\n4 5\n5\n"));
  for (int ranks = 1; ranks <= 9; ++ranks) {
    CHECK_THAT(partition_files(shards, {.ranks = ranks}).error, contains("/f:5: expected"));
  }
  CHECK_THAT(partition_files({folder.write("g", "dst,src\n1,2\n"), shards[4]}).error,
             contains("/e: its columns do not match"));
  CHECK_THAT(partition_files({shards[0], folder / "absent"}, {.ranks = 2}).error,
             contains("absent: No such file"));
  CHECK_THAT(partition_files({folder.path()}).error, contains("it is a folder"));
}

TEST_CASE("rows and line numbers survive any cut between shares and between buffers") {
  const auto seed = GENERATE(range(0U, 12U));
  std::mt19937 random(seed);
  const std::vector<std::string> line_ends = {"\n", "\r\n", "\r"};
  // Large enough, now and then, to cross the reader's buffer.
  const std::size_t size = seed % 4 == 0 ? 300'000 : 600;

  std::string text = "source,target,note\n";
  int lines = 1;
  const auto end_line = [&] {
    text += line_ends[random() % 3];
    ++lines;
  };
  NamedEdges edges;
  while (text.size() < size) {
    const auto& edge =
        edges.emplace_back(std::to_string(random() % 500), std::to_string(random() % 9));
    text += edge.first + ',' + edge.second + ',';
    if (random() % 4 == 0) {
      text += '"';
      for (auto decoys = random() % 20; decoys > 0; --decoys) {
        text += random() % 2 == 0 ? "77,88,x" : "\"\"oops";
        end_line();
      }
      text += '"';
    } else {
      text += 'x';
    }
    end_line();
  }

  const Setting setting{.ranks = 2 + static_cast<int>(seed), .seed = seed};
  CHECK(partition_text(text, setting).parts == partition_serially(edges, setting.ranks));
  CHECK_THAT(partition_text(text + "9\n1,2,x\n8\n", setting).error,
             contains("edges:" + std::to_string(lines + 1) + ": expected 3 columns, found 1"));
}
