#include <rondo/runtime/wire/codec.hpp>
#include <rondo/runtime/wire/schema.hpp>

#include <deque>
#include <filesystem>
#include <list>
#include <map>
#include <random>
#include <set>
#include <unordered_map>

#include "support/catch.hpp"
#include "support/ranks.hpp"

template <>
struct rondo::Wire<std::filesystem::path> {
  static std::string to_wire(const std::filesystem::path& path) { return path.string(); }
  static std::filesystem::path from_wire(std::string text) { return text; }
};

namespace rondo::test {
namespace {

using namespace detail;

enum class Colour : std::uint8_t { red, blue };
struct Point {
  float x;
  float y;
  bool operator==(const Point&) const = default;
};
struct Padded {
  char tag;
  double value;
  bool operator==(const Padded&) const = default;
};
struct Tree {
  int value;
  std::vector<Tree> branches;
  bool operator==(const Tree&) const = default;
};
struct Everything {
  bool flag;
  Colour colour;
  char name[5];
  std::array<std::string, 2> pair_of_texts;
  std::chrono::milliseconds pause;
  std::optional<Point> place;
  std::variant<std::monostate, int, std::string> choice;
  std::vector<Padded> padded;
  std::vector<bool> bits;
  std::deque<std::list<short>> nested;
  std::map<std::string, std::tuple<int, Unit>> table;
  std::unordered_map<int, std::set<long>> sets;
  std::filesystem::path path;
  Tree tree;
  bool operator==(const Everything&) const = default;
};

Everything sample() {
  return {true,
          Colour::blue,
          "name",
          {"a", "bc"},
          std::chrono::milliseconds(5),
          Point{1, 2},
          "text",
          {{'a', 1.5}, {'b', 2.5}},
          {true, false, true},
          {{1, 2}, {}, {3}},
          {{"k", {4, {}}}, {"l", {5, {}}}},
          {{1, {2, 3}}},
          "some/where",
          {1, {{2, {}}, {3, {{4, {}}}}}}};
}

template <class T>
std::string schema_of() {
  std::string text;
  write_schema<T>(text);
  return text;
}

struct HasPointer {
  std::vector<int*> pointers;
};
struct Derived : Point {
  int more;
};
struct HasReference {
  int& value;
};
struct HasView {
  std::string_view text;
};
static_assert(has_wire_form<Everything>());
static_assert(!has_wire_form<HasPointer>() && !has_wire_form<Derived>());
static_assert(!has_wire_form<HasReference>() && !has_wire_form<HasView>());
static_assert(is_flat<Point>() && !is_flat<Padded>());

TEST_CASE("every kind of field comes back as it went") {
  CHECK((from_bytes<Everything>(to_bytes(sample())) == sample()));
  CHECK((from_bytes<Everything>(to_bytes(Everything{})) == Everything{}));
  const auto error = from_bytes<Error>(to_bytes(Error(Code::timeout, "late", {1, 5}, "barrier")));
  CHECK(std::tuple(error.code(), std::string(error.what()), error.ranks(), error.operation()) ==
        std::tuple(Code::timeout, "late", std::vector{1, 5}, "barrier"));
}

TEST_CASE("the encoding is the documented one, and holds no padding") {
  const std::vector<std::byte> bytes =
      to_bytes(std::tuple(std::uint16_t{0x0102}, std::string("hi"), Padded{'p', 2.0}));
  const std::vector<int> expected{2,   1,   2, 0, 0, 0, 0, 0, 0, 0,   'h',
                                  'i', 'p', 0, 0, 0, 0, 0, 0, 0, 0x40};
  CHECK(
      std::ranges::equal(bytes, expected, {}, [](std::byte b) { return std::to_integer<int>(b); }));
}

TEST_CASE("a big array is sent from where it lies, and received where it belongs") {
  struct Frame {
    int id;
    std::optional<std::vector<Point>> points;
  };
  const Frame frame{7, std::vector<Point>(10'000, {1, 2})};
  Encoder out;
  encode(out, frame);
  CHECK(out.head.size() < 32);
  REQUIRE(out.blocks.size() == 1);
  CHECK(static_cast<const void*>(out.blocks[0].data()) == frame.points->data());

  Decoder in(out.head, out.blocks[0].size());
  const Frame arrived = decode<Frame>(in);
  in.finish();
  REQUIRE(in.blocks.size() == 1);
  CHECK(static_cast<void*>(in.blocks[0].data()) == arrived.points->data());
}

TEST_CASE("an array in a struct that is copied when it is moved never becomes a block") {
  struct OldStyle {
    ~OldStyle() {}  // NOLINT(modernize-use-equals-default): this is what takes the move away.
    OldStyle& operator=(const OldStyle&) = default;
    std::vector<char> bytes;
  };
  static_assert(kMayCopy<OldStyle>);
  OldStyle value{};
  value.bytes.resize(100'000);
  Encoder out;
  encode(out, value);
  CHECK(out.blocks.empty());
}

TEST_CASE("definitions that differ have schemas that differ") {
  struct Narrow {
    int value;
  };
  struct Unsigned {
    unsigned value;
  };
  struct Longer {
    int value;
    int more;
  };
  struct Nested {
    std::vector<int> value;
  };
  const std::set<std::string> schemas{schema_of<Narrow>(), schema_of<Unsigned>(),
                                      schema_of<Longer>(), schema_of<Nested>(),
                                      schema_of<Point>(),  schema_of<Tree>()};
  CHECK(schemas.size() == 6);
}

TEST_CASE("damaged bytes are refused, and never trusted for a size") {
  const std::vector<std::byte> good = to_bytes(sample());
  for (std::size_t length = 0; length < good.size(); ++length) {
    CHECK(error_of([&] { from_bytes<Everything>(Bytes(good).first(length)); }).code() ==
          Code::protocol);
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<std::byte> bad = good;
    bad[random() % bad.size()] = static_cast<std::byte>(random());
    try {
      from_bytes<Everything>(bad);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 500);

  std::vector<std::byte> endless;
  for (int depth = 0; depth < 100'000; ++depth) {
    const std::vector<std::byte> level = to_bytes(std::pair(0, std::uint64_t{1}));
    endless.insert(endless.end(), level.begin(), level.end());
  }
  CHECK_THAT(error_of([&] { from_bytes<Tree>(endless); }).what(), contains("levels deep"));
}

}  // namespace
}  // namespace rondo::test
