#include "support/skip.hpp"

#include <iostream>

#include "support/catch.hpp"

void rondo::test::skip(const std::string& reason) {
  std::cout << "SKIPPED: " << Catch::getResultCapture().getCurrentTestName() << " (" << reason
            << ")\n";
}
