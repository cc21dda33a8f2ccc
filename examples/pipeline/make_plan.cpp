// Splits a model from C++, as `rondo split MODEL -o DIR --memory SIZE` does.
//
//   make_plan MODEL DIR MIB
#include <rondo/partition/dag/io/model.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "Usage: make_plan MODEL DIR MIB\n";
    return 2;
  }
  const char* const file = argv[1];
  const char* const folder = argv[2];
  const rondo::dag::Bytes device_bytes = std::stoull(argv[3]) << 20;

  const auto model = rondo::dag::Model::read(file);
  const rondo::dag::Plan plan = rondo::dag::split(model.graph(), {.memory = {device_bytes}});
  model.write(plan, folder);
  std::cout << model.table(plan);
} catch (const std::exception& error) {
  std::cerr << "make_plan: " << error.what() << '\n';
  return 1;
}
