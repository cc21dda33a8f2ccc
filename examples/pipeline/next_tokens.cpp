// Continues a list of tokens with a decoder that is split over the ranks. See generate.py.
//
//   rondo run -n 3 next_tokens PARTS COUNT TOKEN...
#include <rondo/partition/dag/pipeline.hpp>
#include <rondo/rondo.hpp>

#include <algorithm>
#include <iostream>

rondo::Task<> generate(rondo::Rank& rank, std::string folder, int count,
                       std::vector<std::int64_t> tokens) {
  auto world = co_await rondo::Communicator::world(rank);
  const rondo::PipelineOptions options{.state = {{"past.*", "present.*"}}};
  const rondo::Pipeline decoder = co_await rondo::Pipeline::open(world, folder, options);
  for (int step = 0; world.rank() == 0 && step < count; ++step) {
    const rondo::dag::Values inputs = {{"input_ids", {tokens, {1, std::ssize(tokens)}}}};
    const rondo::dag::Values outputs = co_await decoder.run(inputs);
    const std::span<const float> logits = outputs.at("logits").values<float>();
    tokens = {std::ranges::max_element(logits) - logits.begin()};
    std::cout << tokens[0] << '\n';
  }
  co_await decoder.close();
}

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "Usage: next_tokens PARTS COUNT TOKEN...\n";
    return 2;
  }
  return rondo::run([&](rondo::Rank& rank) {
    std::vector<std::int64_t> tokens;
    for (int i = 3; i < argc; ++i) tokens.push_back(std::stoll(argv[i]));
    return generate(rank, argv[1], std::stoi(argv[2]), tokens);
  });
}
