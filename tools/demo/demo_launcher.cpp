// demo_launcher PROGRAM [ARGUMENTS] is `rondo run -n 4`, for `./x demo`, which then need not wait
// for every other subcommand to compile.
#include <rondo/tools/launcher/launcher.hpp>

#include <cstdio>
#include <exception>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: demo_launcher PROGRAM [ARGUMENTS]\n", stderr);
    return 2;
  }
  try {
    return rondo::detail::launch({.command = {argv + 1, argv + argc}, .ranks = 4});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rondo: %s\n", error.what());
    return 1;
  }
}
