#include "package/installed.hpp"
#include "support/shared_data.hpp"

using namespace rondo::test;

TEST_CASE("the contract's programs build unchanged against the installed package, and pass") {
  const auto contract = shared_file("contract");
  if (!contract) return;
  const Installed rondo;
  rondo.configure(*contract);
  succeed({CMAKE, "--build", rondo.build, "--parallel", "1"});
  succeed({CTEST, "--test-dir", rondo.build, "--output-on-failure", "--no-tests=error", "--timeout",
           "120"});

  const Finished timing = succeed(
      {rondo.prefix + "/bin/rondo", "run", "-n", "2", rondo.build + "/allreduce_time", "8"});
  CHECK(timing.out.starts_with("8 "));
}

TEST_CASE("so does the contract for elastic jobs") {
  const auto contract = shared_file("contract/elastic");
  if (!contract) return;
  const Installed rondo;
  rondo.configure(*contract);
  succeed({CMAKE, "--build", rondo.build});
  const Finished tests =
      succeed({CTEST, "--test-dir", rondo.build, "--output-on-failure", "--timeout", "120"});
  CHECK_THAT(tests.out, contains("0 tests failed out of 3"));
}

TEST_CASE("a project can use one room alone, and is told once what an old g++ gets wrong") {
  const Installed rondo;
  rondo.folder.write("user/CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user CXX)
    find_package(rondo 0.1 REQUIRED)
    find_package(rondo REQUIRED)
    add_executable(user user.cpp)
    target_link_libraries(user PRIVATE rondo::runtime)
  )");
  rondo.folder.write("user/user.cpp", R"(
    #include <cstdio>
    #include <rondo/runtime/error.hpp>
    int main() { std::puts(rondo::Error(rondo::Code::failed, "linked").what()); }
  )");

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  CHECK_THAT(rondo.configure(rondo.folder / "user").err, contains("g++ before 13"));
#endif
  CHECK_THAT(rondo.configure(rondo.folder / "user").err, !contains("g++ before 13"));
  succeed({CMAKE, "--build", rondo.build});
  CHECK(succeed({rondo.build + "/user"}).out == "linked\n");
}

TEST_CASE("the splitter's files are a component, and one that does not exist is named") {
  const Installed rondo;
  const auto ask_for = [&](const std::string& component) {
    rondo.folder.write("user/CMakeLists.txt", R"(
      cmake_minimum_required(VERSION 3.25)
      project(user CXX)
      find_package(rondo REQUIRED)
      find_package(rondo REQUIRED COMPONENTS runtime )" +
                                                  component + R"()
      add_executable(user user.cpp)
      target_link_libraries(user PRIVATE rondo::dag_io)
    )");
  };
  rondo.folder.write("user/user.cpp", R"(
    #include <rondo/partition/dag/io/model.hpp>
    int main(int, char** argv) { rondo::dag::Model::read(argv[1]); }
  )");
  ask_for("dag_io");
  rondo.configure(rondo.folder / "user");
  succeed({CMAKE, "--build", rondo.build});

  ask_for("dragons");
  const Finished refused = run_process({CMAKE, rondo.build});
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, contains("rondo has no component dragons"));
}

TEST_CASE("a plain main() needs one header, and builds with a conda environment on the PATH") {
  const Installed rondo;
  rondo.folder.write("conda/bin/python", "");
  for (const std::string package : {"fmt", "hwy", "protobuf", "onnx"}) {
    rondo.folder.write("conda/lib/cmake/" + package + '/' + package + "-config.cmake",
                       "message(FATAL_ERROR \"rondo was not built with this\")");
  }
  rondo.folder.write("user/CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user CXX)
    find_package(rondo REQUIRED COMPONENTS dag_io)
    add_executable(user user.cpp)
    target_link_libraries(user PRIVATE rondo::rondo)
  )");
  rondo.folder.write("user/user.cpp", R"(
    #include <rondo/rondo.hpp>
    int main() { rondo::BackgroundRank().finish(); }
  )");
  rondo.configure(rondo.folder / "user",
                  {"sh", "-c", R"(PATH="$0:$PATH" exec "$@")", rondo.folder / "conda/bin"});
  succeed({CMAKE, "--build", rondo.build});
  succeed({rondo.build + "/user"});
}
