#include <rondo/partition/graph/columns/file.hpp>
#include <rondo/partition/graph/formats/description.hpp>
#include <rondo/partition/io/json.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

using nlohmann::json;

/// One object of a description, which knows where in the file it stands.
class Section {
 public:
  Section(const json& fields, std::string place, std::filesystem::path folder,
          std::string_view known_keys)
      : fields_(fields), place_(std::move(place)), folder_(std::move(folder)) {
    if (!fields.is_object()) throw std::runtime_error(place_ + " must be an object");
    for (const auto& field : fields.items()) {
      if (fmt::format(" {} ", known_keys).find(' ' + field.key() + ' ') != std::string::npos)
        continue;
      throw std::runtime_error(fmt::format("{} has the unknown key \"{}\"; its keys are: {}",
                                           place_, field.key(), known_keys));
    }
  }

  bool has(const char* key) const { return fields_.contains(key) && !fields_[key].is_null(); }
  [[noreturn]] void refuse(const char* key, const char* expected) const {
    throw std::runtime_error(fmt::format("\"{}\" of {} must be {}", key, place_, expected));
  }

  std::optional<bool> flag(const char* key) const {
    if (!has(key)) return std::nullopt;
    if (!fields_[key].is_boolean()) refuse(key, "true or false");
    return fields_[key].get<bool>();
  }
  std::optional<char> character(const char* key) const {
    if (!has(key)) return std::nullopt;
    if (word(key).size() != 1) refuse(key, "one character");
    return word(key)[0];
  }
  /// A list, or one entry by itself. Numbers, which choose columns, become their digits.
  std::optional<Columns> words(const char* key) const {
    if (!has(key)) return std::nullopt;
    Columns list;
    for (const json& entry : fields_[key]) {
      if (fields_[key].is_object() || (!entry.is_string() && !entry.is_number_unsigned())) {
        refuse(key, "a string or a list of strings");
      }
      list.push_back(entry.is_string() ? entry.get<std::string>() : entry.dump());
    }
    return list;
  }
  std::string word(const char* key) const {
    const Columns list = words(key).value_or(Columns{""});
    if (list.size() != 1) refuse(key, "one string");
    return list[0];
  }
  std::vector<std::string> paths(const char* key) const {
    Columns list = words(key).value_or(Columns());
    for (std::string& path : list) path = folder_ / path;
    return list;
  }
  /// The place of the key's value among `choices`.
  template <class T>
  std::optional<T> choice(const char* key, const Columns& choices) const {
    if (!has(key)) return std::nullopt;
    const auto found = std::ranges::find(choices, word(key));
    if (found == choices.end()) refuse(key, ("one of " + json(choices).dump()).c_str());
    return static_cast<T>(found - choices.begin());
  }
  TextOptions text() const {
    return {.header = flag("header"),
            .separator = character("separator"),
            .decimal = character("decimal"),
            .float32 = flag("float32") == true,
            .format = choice<Format>("format", {"edges", "mtx", "metis", "2xE"}),
            .comments = flag("comments"),
            .ignore_counts = flag("ignore_counts") == true,
            .names = choice<Names>("names", {"numbers", "text"}),
            .first_id = choice<int>("first_id", {"0", "1"})};
  }

 private:
  const json& fields_;
  std::string place_;
  std::filesystem::path folder_;
};

void describe_nodes(const std::string& type, const json& fields,
                    const std::filesystem::path& folder, Request& request) {
  const std::string place = fmt::format("node type \"{}\"", type);
  const Section section(fields, place, folder,
                        "num_nodes features labels arrays owners id feature_columns label_columns "
                        "header separator decimal float32 comments names first_id");
  if (section.has("num_nodes")) {
    if (!fields["num_nodes"].is_number_unsigned()) section.refuse("num_nodes", "a whole number");
    request.num_nodes[type] = fields["num_nodes"];
  }
  const auto add = [&](const char* key, NodeData holds, const char* columns) {
    if (!section.has(key)) return;
    request.node_files.push_back({type, holds, section.paths(key), section.text(),
                                  section.word("id"), section.words(columns)});
  };
  add("features", NodeData::features, "feature_columns");
  add("labels", NodeData::labels, "label_columns");
  if (section.has("arrays")) {
    if (!fields["arrays"].is_object()) section.refuse("arrays", "an object with a key for each");
    for (const auto& array : fields["arrays"].items()) {
      const json one{{"arrays", array.value()}};
      request.node_files.push_back({type,
                                    NodeData::array,
                                    Section(one, place, folder, "arrays").paths("arrays"),
                                    section.text(),
                                    section.word("id"),
                                    {},
                                    array.key()});
    }
  }
  if (section.has("owners"))
    request.node_files.push_back({type, NodeData::owners, section.paths("owners")});
}

void describe_edges(std::size_t number, const json& fields, const std::filesystem::path& folder,
                    Request& request) {
  const Section section(
      fields, fmt::format("edge type {}", number), folder,
      "type files positive negative features src dst feature_columns undirected "
      "header separator decimal float32 comments names first_id format ignore_counts");
  const Columns names = section.words("type").value_or(Columns());
  if (names.size() != 3) section.refuse("type", "[SOURCE TYPE, RELATION, DESTINATION TYPE]");
  if (!section.has("files") && !section.has("positive") && !section.has("negative")) {
    section.refuse("files", "given");
  }
  const auto type = [&](Role role) { return EdgeType{names[0], names[1], names[2], role}; };
  if (section.has("files")) {
    request.edge_files.push_back({type(Role::message), section.paths("files"), section.text(),
                                  section.word("src"), section.word("dst"),
                                  section.words("feature_columns"), section.paths("features"),
                                  section.flag("undirected") == true});
  }
  for (const Role role : {Role::positive, Role::negative}) {
    const char* const key = role == Role::positive ? "positive" : "negative";
    if (section.has(key))
      request.edge_files.push_back(
          {type(role), section.paths(key), section.text().for_other_files()});
  }
}

/// An entry that no edge type names, beside a node type that has no entry, is likely misspelt.
void check_spelling(const json& fields) {
  json unused = fields["nodes"];
  json undescribed;
  for (const json& edges : fields["edges"]) {
    for (const json& type : {edges["type"][0], edges["type"][2]}) {
      const std::string name = type.is_string() ? type.get<std::string>() : type.dump();
      unused.erase(name);
      if (!fields["nodes"].contains(name)) undescribed = name;
    }
  }
  if (unused.empty() || undescribed.is_null()) return;
  throw std::runtime_error(
      fmt::format("no edge type has the node type {0}; if it is not a misspelling of {1}, add the "
                  "entry {1}: {{}}",
                  json(unused.begin().key()).dump(), undescribed.dump()));
}

void describe_graph(const json& fields, const std::filesystem::path& folder, Request& request) {
  // A later version may well have keys that this one would refuse.
  if (fields.contains("format_version") && fields["format_version"] != 1) {
    throw std::runtime_error(
        fmt::format("it is of format version {}, and this rondo reads only up to 1",
                    fields["format_version"].dump().substr(0, 20)));
  }
  const Section section(fields, "a graph's description", folder, "format_version nodes edges");
  if (!section.has("edges") || !fields["edges"].is_array()) section.refuse("edges", "a list");
  std::size_t number = 0;
  for (const json& edges : fields["edges"]) describe_edges(++number, edges, folder, request);
  if (number == 0 && !section.has("nodes")) throw std::runtime_error("it describes no type");
  if (!section.has("nodes")) return;
  if (!fields["nodes"].is_object()) section.refuse("nodes", "an object with a key for each type");
  for (const auto& type : fields["nodes"].items()) {
    describe_nodes(type.key(), type.value(), folder, request);
  }
  check_spelling(fields);
}

}  // namespace

void add_described(const std::string& path, Request& request) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  const File file = File::open(path);
  try {
    if (file.size() > kMostBytes) throw std::runtime_error("it is over 64 MiB");
    describe_graph(io::parse_json(file.head(kMostBytes)), std::filesystem::path(path).parent_path(),
                   request);
  } catch (const std::exception& failure) {
    throw Error(Code::bad_input, fmt::format("{}: {}", path, failure.what()));
  }
}

}  // namespace rondo::graph::detail
