// Which rows and columns of a table are taken for what, and what is refused as a guess.
#include <random>

#include "readings.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;
using rondo::graph::Names;

TEST_CASE("an edge's ends are the columns that are labelled so, or the only two that are left") {
  for (const char* text : {
           "weight,Node2,Node1\n5,2,1\n7,3,2\n",
           "block,toAddress,fromAddress,gas\n100,2,1,9\n101,3,2,9\n",
           "idx,paper,cited paper,year\n0,1,2,1999\n1,2,3,2001\n",
           "when|a|b\n2020-01-05 10:00|1|2\n2020-02-06 11:30|2|3\n",
           "user,friend,from,to\n1,2,2020-01-05,2021-01-01\n2,3,2020-02-06,2021-01-01\n",
           "source_user,source_post\n1,2\n2,3\n",
           "x,a,b\n0.25,1,2\n0.5,2,3\n",
           "to_city,from_city,edge_cost\n2,1,5\n3,2,5\n",
           "1 2 7 1700000001\n2 3 7 1700000002\n",
       }) {
    INFO(text);
    check_reads_as(text, {{"1", "2"}, {"2", "3"}});
  }
}

TEST_CASE("ends that would be a guess are refused, with the columns and the options") {
  for (const char* text : {
           "id,user,item\n1,5,6\n2,5,7\n",
           "target,weight\n2,5\n3,7\n",
           "source_id,target_id,source,target\n1,2,a,b\n",
           "from to\n1 5 6\n2 6 7\n",
           "# time a b\n9 1 2\n9 2 3\n",
           "cat\tisa\tpet\npet\tisa\tbeing\n",
           "10\tisa\t20\n20\tisa\t30\n",
           "0.5 1 2\n1.5 2 3\n",
           "2020-01-05,1,2\n2020-01-06,2,3\n",
           "0 0 1 1 2\n1 2 0 3 0\n",
           "1700000001 1 2\n1700000002 2 3\n",
           "20 1157 1232\n20 1191 1157\n40 1157 1232\n40 1232 1191\n",
           "a,b,from,to\n1,10,2001,2005\n2,10,2003,2009\n",
           "id,user_id,class\n1,10,20\n2,11,20\n",
           "index,neighbor,x\n0,5,1\n0,6,2\n",
           "# dst src\n1 2 0.5\n",
           "0,1,0\n1,0,1\n0,1,0\n",
       }) {
    INFO(text);
    check_refused(text, "--src COLUMN --dst COLUMN");
  }
  check_refused("id,user,item\n1,5,6\n", R"(it has columns 1 "id", 2 "user", 3 "item")");
}

TEST_CASE("with no header, an index before the ends is refused, and a weight after them is not") {
  for (const int nodes : {100, 100'000}) {
    std::mt19937 random(nodes);
    std::string indexed;
    std::string weighted;
    NamedEdges edges;
    for (int row = 0; row < 300; ++row) {
      const auto& [from, to] =
          edges.emplace_back(std::to_string(random() % nodes), std::to_string(random() % nodes));
      indexed += as_text({{std::to_string(row) + ',' + from, to}}, ",");
      weighted += as_text({{from, to + ',' + std::to_string(random() % 100)}}, ",");
    }
    check_refused(indexed, "--src COLUMN --dst COLUMN");
    check_reads_as(weighted, edges);
  }
}

TEST_CASE("two rows of ends are read once that is said") {
  const Setting two_rows{.text = {.format = rondo::graph::Format::two_rows}};
  check_reads_as("0,1,2,7,7\n1,2,0,1,2\n",
                 {{"0", "1"}, {"1", "2"}, {"2", "0"}, {"7", "1"}, {"7", "2"}}, two_rows);
  check_refused("0 1 2\n1 2\n", "edges:2: expected two rows of one length", two_rows);
  check_refused("0 1\n1 2\n2 0\n", "edges:3: expected two rows of one length", two_rows);
}

TEST_CASE("a first row that may be a header or not is refused until an option says") {
  const std::string unsure = "person friend\nann bob\nbob cy\n";
  check_refused(unsure, "edges:1: cannot tell whether the row of \"person\" is a header");
  check_reads_as(unsure, {{"ann", "bob"}, {"bob", "cy"}}, {.text = {.header = true}});
  check_reads_as(unsure, {{"person", "friend"}, {"ann", "bob"}, {"bob", "cy"}},
                 {.text = {.header = false}});
  for (const char* text : {"paper,word\n", "BRCA1,BRCA2\nTP53,MDM4\n", "from,to\nto,be\n",
                           "x,5\n1,2\n2,3\n", "Drug1_ID,Drug2_ID\nDB04571,DB00460\n"}) {
    check_refused(text, "--header or --no-header");
  }
  check_reads_as("# src dst\n1 2\n", {{"1", "2"}}, {.text = {.header = true}});
  check_reads_as("a:b,c\nb,c:a\n", {{"a", "b,c"}, {"b,c", "a"}}, {.text = {.separator = ':'}});
}

TEST_CASE("a line that may be a comment or a row is refused until an option says") {
  const std::string unsure = "src,dst\na,b\n#tag,a\n";
  check_refused(unsure, "edges:3: \"#tag,a\" could be a comment or a row");
  check_reads_as(unsure, {{"a", "b"}}, {.text = {.comments = true}});
  check_reads_as(unsure, {{"a", "b"}, {"#tag", "a"}}, {.text = {.comments = false}});
  check_refused("colour,src,dst\nred,1,2\n#00ff00,2,3\n", "could be a comment or a row");
}

TEST_CASE("a count that a file states is checked") {
  const NamedEdges edges = {{"1", "2"}, {"2", "3"}};
  for (const std::string start : {"# Nodes: 3 Edges: ", "% asym unweighted\n% "}) {
    check_reads_as(start + "2\n1 2\n2 3\n", edges);
    check_refused(start + "3\n1 2\n2 3\n", "the file states 3 edges, but has 2");
    check_reads_as(start + "3\n1 2\n2 3\n", edges, {.text = {.ignore_counts = true}});
  }
  check_refused("3 2\n1 2\n2 3\n", "whether the first row is an edge or counts them");
  check_reads_as("3 2\n1 2\n2 3\n", edges, {.text = {.header = true}});
  check_reads_as("3 2\n1 2 0.5\n2 3 0.5\n", edges, {.text = {.header = true}});
  check_refused("3 5\n1 2\n2 3\n", "states 5 edges, but has 2", {.text = {.header = true}});

  const TemporaryFolder folder;  // As `split` leaves a file.
  CHECK(partition_files(
            {folder.write("aa", "# Nodes: 3 Edges: 2\n1 2\n"), folder.write("ab", "2 3\n")})
            .parts == partition_serially(edges, 1));
}

TEST_CASE("two spellings of a number, and words among numbers, are refused until an option says") {
  std::string text = "source,target\n007,12\n";
  for (int i = 100; i < 3000; ++i) text += "12," + std::to_string(i) + "\n";
  CHECK(partition_text(text, {.ranks = 3}).parts[0].names[0] == "7");
  check_refused(text + "7,12\n", "the names 7 and 007 spell one number");
  check_refused("1.0 2\n2 1e0\n", "the names 1.0 and 1e0 spell one number");
  check_reads_as("007 12\n7 12\n", {{"7", "12"}, {"7", "12"}}, {.text = {.names = Names::numbers}});
  CHECK(partition_text("007 12\n7 12\n", {.text = {.names = Names::text}}).parts[0].names ==
        std::vector<std::string>{"007", "12", "7"});

  for (const std::string word : {"NA", "null", "Total", "2.5"}) {
    const std::string odd = "src,dst\n1,2\n2,3\n3," + word + "\n";
    check_refused(odd, "--names text");
    check_reads_as(odd, {{"1", "2"}, {"2", "3"}, {"3", word}}, {.text = {.names = Names::text}});
  }
  check_refused("src,dst\n-----,-----\nann,bob\n", "edges:2: the source is missing");
  check_refused("src,dst\nann,bob\nbob,NA\n", "edges:3: the destination is missing");
  check_refused("src,dst\nann,bob\n", "is not a 64-bit integer",
                {.text = {.names = Names::numbers}});
  const NamedEdges long_ids = {{"116374117927631468606", "101765416973555767821"}};
  check_reads_as(as_text(long_ids), long_ids);
}

TEST_CASE("shards are matched by their labels") {
  const TemporaryFolder folder;
  const std::string first = folder.write("a", "user,friend\nann,bob\n");
  const Setting headed{.text = {.header = true}};
  const PlainParts both = partition_serially({{"ann", "bob"}, {"cy", "di"}}, 1);
  CHECK(partition_files({first, folder.write("b", "Friend;User\ndi;cy\n")}, headed).parts == both);
  CHECK(partition_files({first, folder.write("c", "dst,src\ndi,cy\n")}, headed).parts == both);
  CHECK_THAT(partition_files({first, folder.write("d", "a,b\ncy,di\n")}, headed).error,
             contains("/d: there is no one column \"user\""));
  CHECK_THAT(partition_files({first, folder.write("e", "user,friend,w\ncy,di,3\n")}, headed).error,
             contains("/e:2: \"3\" in column 3 is in no feature"));
}
