#include <rondo/partition/graph/input.hpp>

#include <algorithm>

namespace rondo::graph {

Input::Input() = default;
Input::Input(const Input& other) = default;
Input::Input(Input&& other) noexcept = default;
Input::~Input() = default;

Input& Input::operator=(Input other) noexcept {
  request_ = std::move(other.request_);
  return *this;
}

Input Input::file(std::string path, const TextOptions& options) {
  Input input;
  input.add_files_of(EdgeFiles{.paths = {std::move(path)}, .text = options});
  return input;
}

Input Input::edges(Array sources, Array destinations) {
  Input input;
  input.add_batch(
      EdgeBatch{.sources = std::move(sources), .destinations = std::move(destinations)});
  return input;
}

Input Input::described(std::string path) {
  Input input;
  input.request_.descriptions.push_back(std::move(path));
  return input;
}

void Input::add_batch(Batch batch) { request_.batches.push_back(std::move(batch)); }
void Input::add_files_of(EdgeFiles files) { request_.edge_files.push_back(std::move(files)); }
void Input::add_files_of(NodeFiles files) { request_.node_files.push_back(std::move(files)); }

void Input::set_num_nodes(std::int64_t count, const std::string& type) {
  request_.num_nodes[type] = count;
}

void Input::set_owners(const TableBook& book, const std::string& type) {
  request_.owners[type] = book.owners();
  request_.owner_parts = std::max(request_.owner_parts, book.parts());
  set_num_nodes(book.total(), type);
}

}  // namespace rondo::graph
