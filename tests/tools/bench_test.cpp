#include <cmath>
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

}  // namespace

TEST_CASE("bench reports each size once, with bandwidths that follow from its time") {
  const std::string transport = GENERATE("shm", "tcp");
  const Finished job =
      bench({"allreduce", "-n", "3", "--transport", transport, "--bytes", "12,4KiB", "--json"});
  INFO(job.err);
  REQUIRE(job.code == 0);
  const auto report = nlohmann::json::parse(job.out);
  CHECK(report.at("ranks") == 3);
  REQUIRE(report.at("results").size() == 2);
  CHECK(report["results"][0].at("bytes") == 12);

  const auto& row = report["results"][1];
  CHECK(row.at("bytes") == 4096);
  const double bandwidth = 4.096 / row.at("microseconds").get<double>();
  CHECK(is_close(row.at("algorithm_gb_per_second"), bandwidth));
  CHECK(is_close(row.at("bus_gb_per_second"), bandwidth * 4 / 3));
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
  CHECK_THAT(refusal({"allreduce", "-n", "2", "--bytes", "6"}), contains("4-byte floats"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "8,big"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "4Q"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes=-4"}), contains("takes a size"));
  CHECK_THAT(refusal({"allreduce", "--bytes", "900T"}), contains("memory"));
  CHECK_THAT(refusal({"allreduce", "--nodes", "0,1"}), contains("--nodes needs -n"));
  CHECK_THAT(refusal({"sort"}), contains("one of allreduce, not 'sort'"));
}
