#include <algorithm>
#include <regex>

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

constexpr std::array kChanged{"Order", "Transfer", "Lease", "Command", "Answer"};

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
  CHECK(lines.size() <= 28);
  CHECK_THAT(compiler.err, contains(culprit));
  std::erase_if(lines, [](const std::string& line) { return line.find("error:") == line.npos; });
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], contains(sentence));
}

Finished run_editions(const std::string& second, const std::string& verb) {
  return run_process({program("rondo"), "run", "-n", "2", "sh", "-c",
                      R"([ $RONDO_RANK = 0 ] && exec "$0" "$2"; exec "$1" "$2")",
                      program("edition_1"), program(second), verb});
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
  CHECK(lines_of(asked.out).size() == kChanged.size());
  for (const std::string type : kChanged) {
    CHECK_THAT(asked.out, contains("mismatch: rank 1 cannot take " + type + " for Shop"));
  }
}

TEST_CASE("so do ranks that define the type of a broadcast or a send differently") {
  const Finished alike = run_editions("edition_1", "collectives");
  CHECK(alike.code == 0);
  CHECK(alike.out.empty());

  const Finished unlike = run_editions("edition_2", "collectives");
  CHECK(unlike.code == 0);
  CHECK(std::ranges::count_if(lines_of(unlike.out), [](const std::string& line) {
          return line.starts_with("mismatch");
        }) == 2 * std::ssize(kChanged));
  for (const std::string type : kChanged) {
    const std::string named = " bytes of " + type + " \\(defined as";
    CHECK(std::regex_search(unlike.out, std::regex("broadcast of \\d+" + named)));
    CHECK(std::regex_search(unlike.out, std::regex("has room for \\d+" + named)));
  }
}

TEST_CASE("any trivially copyable type can be broadcast, whether its fields can be seen or not") {
  const Finished compiler = compile(R"(
    #include <rondo/collectives/communicator.hpp>
    struct Bits { int low : 3; };
    struct [[gnu::packed]] Packed { char a; int b; };
    struct Either { int which; union { int a; float b; }; };
    struct Nameless { struct { int a; }; };
    struct Derived : Bits { const int* more; };
    class Private { [[maybe_unused]] int a = 0; };
    struct Nested { Either either[2]; std::array<Bits, 2> bits; enum { a, b } old; };
    template <class... T> void f(rondo::Communicator world, T... value) {
      ((void)world.broadcast(rondo::one(value), 0), ...);
    }
    void g(rondo::Communicator world) {
      f(world, Bits(), Packed(), Either(), Nameless(), Derived(), Private(), Nested(), 1.0L);
    })");
  CHECK(compiler.err == "");
}

TEST_CASE(
    "a foreign awaitable, or a task in a foreign coroutine, is an error that names the bridge") {
  check_refusal(R"(
    #include <rondo/runtime/task.hpp>
    rondo::Task<> f() { co_await std::suspend_always(); })",
                "The bridges are rondo::use_task for Asio, and rondo::offload", "suspend_always");
  check_refusal(R"(
    #include <rondo/runtime/task.hpp>
    struct Other { struct promise_type {
      Other get_return_object(); void return_void(); void unhandled_exception();
      std::suspend_never initial_suspend(), final_suspend() noexcept; }; };
    Other f(rondo::Task<> task) { co_await task; })",
                "only a Task can await a Task", "Other");
}

TEST_CASE("g++ 12 refuses an owning temporary at every entry point, and takes it by rondo::moved") {
  // @ is the argument, of which each line has a type of its own, so that each is an error.
  const std::vector<std::pair<std::string, std::string>> calls{
      {"co_await rondo::offload(@)", "[text] {}"},
      {"co_await rondo::task_group(@)", "[text](rondo::TaskGroup&) {}"},
      {"group.spawn(@)", "[text] { return rondo::yield(); }"},
      {"rondo::background(@)", "[text] { return rondo::yield(); }"},
      {"co_await world.allreduce(values, @)", "[text](int a, int) { return a; }"},
      {"co_await world.scan(values, values, @)", "[text](int a, int) { return a; }"},
      {"co_await actor.ask(@)", "std::variant<int, Owner<#>>()"},
      {"co_await actor.tell(@)", "std::optional<std::pair<int, Owner<#>>>()"},
      {"(void)actor.try_tell(@)", "Owner<#>{text}"},
      {"rank.spawn<Any>(@)", "Owner<#>{text}"},
      {"rondo::spawn_child<Any>(@)", "Owner<#>{text}"},
      {"co_await rank.spawn_on<Any>(0, @)", "Owner<#>{text}"},
      {"co_await rondo::Channel<Owner<#>>(1).send(@)", "Owner<#>{text}"},
      {"(void)rondo::Channel<Owner<#>>(1).try_send(@)", "Owner<#>{text}"},
      {"rondo::Reply<Owner<#>>().send(@)", "Owner<#>{text}"},
      {"rondo::Handle(rank).submit(@)", "[text](rondo::Rank&) {}"},
      {"rondo::Handle(rank).tell(actor, @)", "Owner<#>{text}"},
      {"(void)rondo::BackgroundRank().start(@)", "[text](rondo::Rank&) {}"},
      {"co_await rondo::offload(@)", "std::function<void()>()"},
      {"co_await rondo::async_run(executor, @, rondo::use_task)",
       "[text](rondo::Rank&) { return rondo::yield(); }"},
      {"co_await rondo::async_run(executor, f, @, rondo::use_task)", "rondo::Options{}"},
      {"co_await rondo::async_submit(executor, rondo::Handle(rank), @, rondo::use_task)",
       "[text](rondo::Rank&) {}"},
      {"rondo::graph::Input().add(@)", "rondo::graph::EdgeBatch{}"},
      {"rondo::graph::Input().add_files(@)", "rondo::graph::NodeFiles{}"}};
  std::string source = R"(
    #include <rondo/collectives/communicator.hpp>
    #include <rondo/partition/graph/input.hpp>
    #include <rondo/runtime/asio.hpp>
    #include <rondo/runtime/background_rank.hpp>
    #include <rondo/runtime/runtime.hpp>
    template <int> struct Owner { std::string text; };
    struct Any { Any(auto) {} void handle(auto) {} };
    rondo::Task<> f(rondo::Rank&);
    rondo::Task<> g(rondo::Rank& rank, rondo::Communicator world, rondo::ActorRef<Any> actor,
                    rondo::TaskGroup& group, asio::any_io_executor executor, std::string text,
                    std::vector<int> values) {
  )";
  for (int line = 0; const auto& [call, value] : calls) {
    const auto with = [&](const std::string& argument) {
      return std::regex_replace(call, std::regex("@"), argument);
    };
    const std::string both = "{ auto named = " + value + "; " + with("rondo::moved(named)") +
                             "; }\n" + with(value) + ";\n";
    source += std::regex_replace(both, std::regex("#"), std::to_string(line++));
  }
  const Finished compiler = compile(source + "}");
  std::vector<std::string> errors = lines_of(compiler.err);
  std::erase_if(errors, [](const std::string& line) { return line.find("error:") == line.npos; });
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  CHECK(errors.size() == calls.size());
  for (const std::string& error : errors) CHECK_THAT(error, contains("pass rondo::moved(name)"));
#else
  CHECK(errors == std::vector<std::string>());
#endif
}
