#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/formats/text/labels.hpp>

#include <algorithm>
#include <vector>

namespace rondo::graph::detail {
namespace {

/// Names of sources, each beside the names of their destinations.
constexpr std::array<std::array<std::string_view, 2>, 8> kEnds = {{
    {"source src origin startid startnode", "target tgt dst dest destination endid endnode"},
    {"from", "to"},
    {"sender", "receiver recipient"},
    {"subject", "object"},
    {"u", "v"},
    {"citing", "cited"},
    {"node1 nodea vertex1 id1 user1 person1 item1 gene1 protein1 word1",
     "node2 nodeb vertex2 id2 user2 person2 item2 gene2 protein2 word2"},
    {"head", "tail"},
}};

constexpr std::string_view kAttributes =
    "weight weights w value score rating cost distance dist length capacity amount count times "
    "frequency freq probability strength sign time t ts timestamp date datetime year duration "
    "label class type kind relation predicate feature feat attr age rank";

/// "FromNodeId" and "from_node_id" are "from", "node" and "id".
std::vector<std::string> words_in(std::string_view label) {
  std::vector<std::string> words;
  bool after_lower = false;
  bool in_word = false;
  for (const char c : label) {
    const std::string letter = folded({&c, 1});
    const bool upper = c >= 'A' && c <= 'Z';
    if (!letter.empty() && (!in_word || (upper && after_lower))) words.emplace_back();
    if (!letter.empty()) words.back() += letter;
    in_word = !letter.empty();
    after_lower = !upper;
  }
  return words;
}

bool has_word(std::string_view label, std::string_view list) {
  return std::ranges::any_of(words_in(label), [&](auto& word) { return is_one_of(word, list); });
}

/// The label's letters, and those without a word for "node" before or after them.
std::vector<std::string> stems_of(std::string_view label) {
  const std::string word = folded(label);
  std::vector<std::string> stems = {word};
  for (const std::string_view node : {"id", "nid", "node", "nodeid", "vertex", "idx", "address"}) {
    if (word.starts_with(node)) stems.push_back(word.substr(node.size()));
    if (word.ends_with(node)) stems.push_back(word.substr(0, word.size() - node.size()));
  }
  return stems;
}

}  // namespace

std::optional<Ends> labelled_ends(std::span<const std::string> labels) {
  std::array<std::array<std::vector<std::size_t>, 2>, kEnds.size()> called;
  for (std::size_t column = 0; column < labels.size(); ++column) {
    const std::vector<std::string> stems = stems_of(labels[column]);
    for (std::size_t i = 0; i < 2 * kEnds.size(); ++i) {
      const auto listed = [&](auto& stem) { return is_one_of(stem, kEnds[i / 2][i % 2]); };
      if (std::ranges::any_of(stems, listed)) called[i / 2][i % 2].push_back(column);
    }
  }
  std::size_t pairs = 0;
  Ends ends{};
  for (const auto& pair : called) {
    if (pair[0].empty() || pair[1].empty()) continue;
    pairs += pair[0].size() * pair[1].size();
    ends = {pair[0][0], pair[1][0]};
    // Fields disagree on which way a head and a tail point, so the file's order decides.
    if (&pair == &called.back()) std::ranges::sort(ends);
  }
  return pairs == 1 ? std::optional(ends) : std::nullopt;
}

bool point_backwards(std::string_view first, std::string_view second) {
  const auto direction = [](std::string_view label) {
    return (has_word(label, "target tgt dst dest destination to receiver recipient") ? 1 : 0) -
           (has_word(label, "source src origin from sender") ? 1 : 0);
  };
  return direction(first) > direction(second);
}

bool is_id_label(std::string_view label) {
  return is_one_of(folded(label), "id nid node nodeid vertex vertexid");
}

bool is_class_label(std::string_view label) {
  return is_one_of(folded(label), "label labels class category target y");
}

bool is_key_label(std::string_view label) {
  const std::vector<std::string> words = words_in(label);
  return !words.empty() && is_one_of(words.back(), "id key name");
}

bool is_index_label(std::string_view label) {
  return label.empty() || is_one_of(folded(label), "unnamed0 index idx edgeid eid rowid");
}

bool is_attribute_label(std::string_view label) {
  return has_word(label, kAttributes) && !has_word(label, "id");
}

}  // namespace rondo::graph::detail
