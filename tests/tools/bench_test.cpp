#include <rondo/tools/bench/pattern.hpp>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "support/catch.hpp"
#include "support/process.hpp"

using namespace rondo::test;

namespace {

Finished bench(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {program("rondo"), "bench"});
  return run_process(arguments);
}

bool is_close(double one, double other) { return std::abs(one - other) <= 1e-9 * other; }

/// The JSON of a run that is too short to say anything about speed.
nlohmann::json brief_report(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--json", "--batches", "2", "--batch-ms", "1"});
  const Finished job = bench(arguments);
  INFO(job.err);
  REQUIRE(job.code == 0);
  return nlohmann::json::parse(job.out);
}

}  // namespace

TEST_CASE("bench passes its own check of each collective, and gives nccl-tests' bandwidths") {
  struct Expected {
    int bytes;  // For 8200, which does not make three equal parts of whole floats.
    double bus_factor;
  };
  const std::map<std::string, Expected> operations{
      {"allreduce", {8200, 4.0 / 3}}, {"reduce", {8200, 1}},
      {"broadcast", {8200, 1}},       {"scan", {8200, 1}},
      {"exclusive_scan", {8200, 1}},  {"reduce_scatter", {8208, 2.0 / 3}},
      {"allgather", {8208, 2.0 / 3}}, {"gather", {8208, 2.0 / 3}},
      {"scatter", {8208, 2.0 / 3}},   {"alltoall", {8208, 2.0 / 3}}};
  const std::string transport = GENERATE("shm", "tcp");
  for (const auto& [operation, expected] : operations) {
    INFO(operation << " over " << transport);
    const auto report =
        brief_report({operation, "-n", "3", "--transport", transport, "--bytes", "12,8200"});
    CHECK(report.at("operation") == operation);
    CHECK(report.at("ranks") == 3);
    REQUIRE(report.at("results").size() == 2);
    CHECK(report["results"][0].at("bytes") == 12);

    const auto& row = report["results"][1];
    CHECK(row.at("bytes") == expected.bytes);
    const double bandwidth = expected.bytes / 1e3 / row.at("microseconds").get<double>();
    CHECK(is_close(row.at("algorithm_gb_per_second"), bandwidth));
    CHECK(is_close(row.at("bus_gb_per_second"), bandwidth * expected.bus_factor));
  }
}

TEST_CASE("bench times a barrier once, with no bytes") {
  const auto results = brief_report({"barrier", "-n", "2"}).at("results");
  REQUIRE(results.size() == 1);
  CHECK(results[0].at("bytes") == 0);
  CHECK(results[0].at("microseconds") > 0);
}

TEST_CASE("bench sums each type exactly, in shared buffers and in a job of more than eight") {
  const std::string type = GENERATE("int8", "uint16", "int32", "uint64", "float16", "bfloat16");
  const auto report = brief_report({"allreduce", "-n", type == "int8" ? "20" : "2", "--type", type,
                                    "--shared-buffers", "--bytes", "256K"});
  CHECK(report.at("type") == type);
  CHECK(report.at("shared_buffers") == true);
}

TEST_CASE("bench names the algorithm that ran, and the operation's own if it lacks the one asked") {
  const auto used = [](const std::string& algorithm) {
    const auto report = brief_report(
        {"allreduce", "-n", "4", "--nodes", "0,0,1,1", "--bytes", "1M", "--algorithm", algorithm});
    return report.at("results").at(0).at("algorithm");
  };
  CHECK(used("automatic") == "hierarchical");
  CHECK(used("ring") == "ring");

  const Finished job = bench({"alltoall", "-n", "2", "--algorithm", "tree"});
  CHECK(job.code == 1);
  CHECK(job.out.empty());
  CHECK_THAT(job.err, contains("no tree algorithm for alltoall"));
}

TEST_CASE("bench's check finds a wrong element, a missing rank and a misplaced part") {
  const rondo::tools::Pattern pattern{rondo::DataType::float32, 11, true};
  std::vector<float> sum(3000);
  std::vector<float> input(sum.size());
  const auto first_wrong = [&](std::size_t offset) {
    return pattern.first_wrong(std::as_bytes(std::span(sum)), {0, 11, offset});
  };
  for (int rank = 0; rank < 11; ++rank) {
    CHECK(first_wrong(0).has_value());
    pattern.write(std::as_writable_bytes(std::span(input)), {rank, rank + 1});
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += input[i];
  }
  CHECK_FALSE(first_wrong(0).has_value());
  CHECK(first_wrong(1024).has_value());
  sum[2999] += 1;
  CHECK(first_wrong(0) == 2999U);
}

TEST_CASE("without -n a subcommand joins the job that started it, or is a job of one") {
  const Finished joined = run_process(
      {program("rondo"), "run", "-n", "2", program("rondo"), "bench", "allreduce", "--bytes", "8"});
  CHECK(joined.code == 0);
  CHECK(lines_of(joined.out).size() == 3);
  CHECK_THAT(joined.out, contains("on 2 ranks\n"));
  CHECK_THAT(bench({"allreduce", "--bytes", "0"}).out, contains("on 1 rank\n"));
}

TEST_CASE("bench refuses what it cannot time before any rank starts") {
  const auto refusal = [](const std::vector<std::string>& arguments) {
    const Finished job = bench(arguments);
    CHECK(job.code == 2);
    CHECK(lines_of(job.err).size() == 2);
    return job.err;
  };
  CHECK_THAT(refusal({"allreduce", "-n", "2", "--bytes", "6"}), contains("4-byte float32"));
  CHECK_THAT(refusal({"barrier", "--bytes", "8"}), contains("has no size"));
  CHECK_THAT(refusal({"allreduce", "--type", "complex"}), contains("bfloat16, not 'complex'"));
  CHECK_THAT(refusal({"allreduce", "--algorithm", "best"}), contains("pairwise, not 'best'"));
  CHECK_THAT(refusal({"allreduce", "--batches", "0"}), contains("must be from 1"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "8,big"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "4Q"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes=-4"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "900T"}), contains("memory"));
  CHECK_THAT(refusal({"allreduce", "--nodes", "0,1"}), contains("--nodes needs -n"));
  CHECK_THAT(refusal({"sort"}), contains("barrier, not 'sort'"));
}
