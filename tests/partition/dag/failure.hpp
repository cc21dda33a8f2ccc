#pragma once
#include <rondo/partition/dag/error.hpp>

#include "support/catch.hpp"

namespace rondo::test {

/// The message of the error that `action` must throw.
template <class Action>
std::string failure_of(dag::Code code, Action action) {
  try {
    action();
  } catch (const dag::Error& error) {
    INFO(error.what());
    CHECK(error.code() == code);
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace rondo::test
