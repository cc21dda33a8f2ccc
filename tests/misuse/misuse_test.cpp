#include <algorithm>

#include "support/catch.hpp"
#include "support/process.hpp"

using namespace rondo::test;

namespace {

constexpr const char* kActors = R"(
#include <rondo/runtime/actor.hpp>
struct Greet { std::string name; };
struct Stranger {};
struct Greeter { int handle(Greet) { return 1; } };
)";

Finished compile(const std::string& source) {
  return run_process({COMPILER, "-std=c++20", "-fsyntax-only", "-x", "c++", "-"},
                     {.environment = {{"CPATH", INCLUDE_PATH}, {"LC_ALL", "C"}}, .input = source});
}

/// Readable is: one error, which is rondo's own sentence, in less than a screen of context.
void check_refusal(const std::string& source, const std::string& sentence,
                   const std::string& culprit) {
  const Finished compiler = compile(source);
  INFO(compiler.err);
  std::vector<std::string> lines = lines_of(compiler.err);
  CHECK(compiler.code != 0);
  CHECK(lines.size() <= 24);
  CHECK_THAT(compiler.err, contains(culprit));
  std::erase_if(lines, [](const std::string& line) { return line.find("error:") == line.npos; });
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], contains(sentence));
}

Finished run_editions(const std::string& second, const std::string& verb) {
  return run_process({program("rondo"), "run", "-n", "2", "sh", "-c",
                      R"([ $RONDO_RANK = 0 ] && exec "$0" "$2"; exec "$1")", program("edition_1"),
                      program(second), verb});
}

}  // namespace

TEST_CASE("a message that the actor cannot handle is one readable error") {
  const std::string verb = GENERATE("tell", "ask");
  check_refusal(kActors + ("rondo::Task<> f(rondo::ActorRef<Greeter> greeter) { co_await greeter." +
                           verb + "(Stranger{}); }"),
                "rondo: this actor has no handle() that takes this message", "Stranger");
}

TEST_CASE("an owning temporary is refused by g++ 12, with the remedy, and by no other compiler") {
  const std::string source = kActors + std::string(R"(
    rondo::Task<> f(rondo::ActorRef<Greeter> greeter, std::string name, Greet named) {
      co_await greeter.ask<Greet>(name);
      co_await greeter.ask(rondo::moved(named));
      co_await greeter.ask(Greet{name});
    })");
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  check_refusal(source, "as in ask<Greet>(name) for ask(Greet{name})", "<stdin>:10:");
#else
  const Finished compiler = compile(source);
  CHECK(compiler.err.empty());
  CHECK(compiler.code == 0);
#endif
}

TEST_CASE("a built-in reduction of a struct is one readable error") {
  check_refusal(R"(
    #include <rondo/collectives/communicator.hpp>
    struct Point { float x, y; };
    rondo::Task<> f(rondo::Communicator world, std::vector<Point> points) {
      co_await world.allreduce(points, rondo::sum);
    })",
                "rondo: this type has no built-in reductions; pass a function", "Point");
}

TEST_CASE("a hook that cannot be called, or arguments in the wrong place, are one readable error") {
  const auto spawning = [](const std::string& members, const std::string& arguments) {
    return "#include <rondo/runtime/rank.hpp>\nstruct Odd {" + members +
           "};\nvoid f(rondo::Rank& rank) { rank.spawn<Odd>(" + arguments + "); }";
  };
  check_refusal(spawning("void on_start(rondo::Rank&);", ""), "rondo: on_start and on_stop", "Odd");
  check_refusal(spawning("int size;", "1, rondo::ActorOptions()"), "ActorOptions come first",
                "Odd");
}

TEST_CASE("a program that returns a code, or a lone number as a buffer, is one readable error") {
  check_refusal(R"(
    #include <rondo/runtime/run.hpp>
    rondo::Task<int> app(rondo::Rank&);
    int main() { return rondo::run(app); })",
                "rondo: a rank's program must return rondo::Task<>", "Task<int>");
  check_refusal(R"(
    #include <rondo/collectives/communicator.hpp>
    rondo::Task<> f(rondo::Communicator world, double loss) { co_await world.allreduce(loss); })",
                "pass rondo::one(value)", "double");
}

TEST_CASE("ranks that define a message differently get an error that names it") {
  const std::string complaint = "rank 1 cannot take Order for Shop from rank 0";
  for (const char* verb : {"tell", "ask"}) CHECK(run_editions("edition_1", verb).out == "served\n");

  const Finished told = run_editions("edition_2", "tell");
  CHECK(told.code == 1);
  CHECK(told.out.empty());
  CHECK_THAT(told.err, contains(complaint));

  const Finished asked = run_editions("edition_2", "ask");
  CHECK(asked.code == 0);
  CHECK(lines_of(asked.out).size() == 1);
  CHECK_THAT(asked.out, contains(complaint));
}
