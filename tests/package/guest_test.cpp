// rondo inside a host that has habits of its own.
#include "package/installed.hpp"

namespace rondo::test {
namespace {

TEST_CASE("a host with hidden visibility shares its rank with its library, beside its own Asio") {
  const Installed rondo;
  rondo.folder.write("user/CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user CXX)
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
    set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
    find_package(rondo REQUIRED)
    add_library(plugin SHARED plugin.cpp)
    target_link_libraries(plugin PRIVATE rondo::runtime)
    add_executable(host host.cpp)
    target_link_libraries(host PRIVATE plugin rondo::runtime)
    # These change the layout of Asio's classes, as another version does.
    target_compile_definitions(host PRIVATE ASIO_DISABLE_EPOLL ASIO_DISABLE_THREADS)
  )");
  rondo.folder.write("user/plugin.cpp", R"(
    #include <rondo/runtime/rank.hpp>
    struct Doubler { int handle(int value) { return 2 * value; } };
    [[gnu::visibility("default")]] rondo::Task<int> double_afar(int value) {
      rondo::Rank& rank = rondo::this_rank();
      const auto doubler = co_await rank.spawn_on<Doubler>(1 - rank.id());
      co_return co_await doubler.ask(value);
    }
  )");
  rondo.folder.write("user/host.cpp", R"(
    #include <asio/io_context.hpp>
    #include <asio/steady_timer.hpp>
    #include <cstdio>
    #include <rondo/runtime/background_rank.hpp>
    #include <rondo/runtime/rank.hpp>
    rondo::Task<int> double_afar(int value);
    int main() {
      asio::io_context io;
      asio::steady_timer timer(io, std::chrono::milliseconds(1));
      int value = 0;
      timer.async_wait([&](auto) { value = 21; });
      io.run();
      rondo::BackgroundRank rank;
      std::printf("%d\n", rank.wait([&](rondo::Rank&) { return double_afar(value); }));
      rank.wait([](rondo::Rank& own) { return own.linger(); });
      rank.finish();
    }
  )");
  rondo.configure(rondo.folder / "user");
  succeed({CMAKE, "--build", rondo.build});
  CHECK(succeed({rondo.prefix + "/bin/rondo", "run", "-n", "2", rondo.build + "/host"}).out ==
        "42\n42\n");
}

TEST_CASE("the libraries define no symbol that another Asio could be taken to define") {
  for (const std::string& line :
       lines_of(succeed({"nm", "--defined-only", "--extern-only", RUNTIME_LIBRARY}).out)) {
    // A name in the namespace asio, or one of its C functions.
    if (line.find("N4asio") != line.npos || line.find(" asio_") != line.npos) FAIL(line);
  }
}

TEST_CASE("BUILD_TESTING and BUILD_SHARED_LIBS do what they do elsewhere") {
  const TemporaryFolder folder;
  succeed({CMAKE, "-C", TOOLCHAIN, "-G", GENERATOR, "-S", SOURCE_FOLDER, "-B", folder / "build",
           "-DBUILD_TESTING=OFF", "-DBUILD_SHARED_LIBS=ON",
           "-DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON"});
  CHECK(!std::filesystem::exists(folder / "build/tests"));
  CHECK_THAT(read_file(folder / "build/cmake_install.cmake"), contains("librondo_runtime.so"));
}

TEST_CASE("a build that lacks libraries names them all at once") {
  const TemporaryFolder folder;
  const Finished cmake = run_process({CMAKE, "-C", TOOLCHAIN, "-G", GENERATOR, "-S", SOURCE_FOLDER,
                                      "-B", folder / "build", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON",
                                      "-DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON"});
  CHECK(cmake.code == 1);
  CHECK_THAT(cmake.err, contains("apt-get install libfmt-dev zlib1g-dev\n"));
}

}  // namespace
}  // namespace rondo::test
