// Runs the tests that are in Python, where ONNX's and ONNX Runtime's own packages can judge.
#include <filesystem>

#include "engine.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/shared_data.hpp"
#include "support/skip.hpp"

using namespace rondo::test;

namespace {

void check_script(std::vector<std::string> words, const std::string& cases = "") {
  if (!HAS_ONNX) return skip("this build has no ONNX");
  if (lacks_engine()) return;
  if (!std::filesystem::exists(ONNX_PYTHON)) {
    return skip("there is no " ONNX_PYTHON "; ./x test makes it");
  }
  if (!std::filesystem::exists("/usr/share/libonnx-testdata")) {
    return skip("libonnx-testdata is missing");
  }
  words.insert(words.begin(), {ONNX_PYTHON, "-B"});
  const Finished result = run_process(words, {.environment = {{"RONDO", program("rondo")},
                                                              {"CASES", cases},
                                                              {"IS_SANITIZED", IS_SANITIZED},
                                                              {"ORT_DISABLE_TELEMETRY", "1"}},
                                              .folder = HERE,
                                              .limit = std::chrono::minutes(8)});
  INFO(result.out << result.err);
  CHECK(result.code == 0);
}

}  // namespace

TEST_CASE("parts pass the ONNX checker, and give the model's outputs") {
  check_script({"-m", "unittest", "onnx_test", "infer_test"});
}

TEST_CASE("models that have shown faults are split, or refused at once") {
  if (const auto cases = shared_file("cases/models"))
    check_script({"-m", "unittest", "cases_test"}, *cases);
}

TEST_CASE("a model that is spoilt at random is split or refused with the cause") {
  check_script({"fuzz_models.py", program("rondo"), "--count", "60"});
}
