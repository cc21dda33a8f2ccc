#pragma once
// Checks of how a text is read.
#include "jobs.hpp"
#include "support/catch.hpp"

namespace rondo::test {

struct Form {
  const char* what;
  std::string text;
};

/// The text must give these edges however it is cut into shares.
inline void check_reads_as(const std::string& text, const NamedEdges& edges, Setting setting = {}) {
  for (const int ranks : {1, 2, 7}) {
    INFO(ranks << " ranks");
    setting.ranks = ranks;
    const Outcome outcome = partition_text(text, setting);
    CHECK(outcome.error == "");
    CHECK(outcome.parts == partition_serially(edges, ranks));
  }
}

inline void check_refused(const std::string& text, const std::string& message,
                          Setting setting = {}) {
  for (const int ranks : {1, 2, 7}) {
    INFO(ranks << " ranks");
    setting.ranks = ranks;
    const Outcome outcome = partition_text(text, setting);
    CHECK_THAT(outcome.error, contains(message));
    CHECK(outcome.code == rondo::Code::bad_input);
  }
}

}  // namespace rondo::test
