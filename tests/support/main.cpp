#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/interfaces/catch_interfaces_capture.hpp>

#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <iostream>

#include "support/skip.hpp"

void rondo::test::skip(const std::string& reason) {
  std::cout << "SKIPPED: " << Catch::getResultCapture().getCurrentTestName() << " (" << reason
            << ")\n";
}

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
