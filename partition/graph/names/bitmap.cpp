// Most graphs name their nodes with integers that lie close together. Each rank then marks the
// ones that it has seen in a bitmap, one allreduce merges the bitmaps, and a name's id is the
// number of marks before its own.
#include <rondo/partition/graph/names/numbering.hpp>

#include <algorithm>
#include <cstring>

namespace rondo::graph::detail {
namespace {

constexpr std::uint32_t kWordBits = 32;

/// Without a flag for the processor, `std::popcount` is a call into the compiler's library.
constexpr std::uint32_t count_marks(std::uint32_t bits) {
  bits -= (bits >> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

class MarkedEdges final : public EdgeSource {
 public:
  MarkedEdges(std::shared_ptr<EdgeSource> named, std::int64_t lowest,
              const std::vector<std::uint32_t>& marks)
      : named_(std::move(named)), lowest_(lowest) {
    words_.reserve(marks.size());
    for (const std::uint32_t bits : marks) {
      words_.push_back({bits, num_nodes_});
      num_nodes_ += count_marks(bits);
    }
  }

  std::int64_t num_nodes() const { return num_nodes_; }
  std::size_t blocks() const override { return named_->blocks(); }

  std::span<const NodeId> read(std::size_t block, End end, std::vector<NodeId>& buffer) override {
    const std::span<const std::int64_t> names = named_->read(block, end, buffer);
    buffer.resize(names.size());
    const std::int64_t lowest = lowest_;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto place = static_cast<std::uint32_t>(names[i] - lowest);
      const Word word = words_[place / kWordBits];
      buffer[i] = word.marks_before + count_marks(word.bits & ((1U << place % kWordBits) - 1));
    }
    return buffer;
  }

  void encode_names(NodeId first, std::span<std::byte> bytes) const {
    auto word = std::ranges::upper_bound(words_, first, {}, &Word::marks_before) - 1;
    std::uint32_t bits = word->bits;
    for (NodeId id = word->marks_before; id < first; ++id) bits &= bits - 1;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::int64_t), bits &= bits - 1) {
      while (bits == 0) bits = (++word)->bits;
      const std::int64_t name =
          lowest_ + ((word - words_.begin()) * kWordBits + std::countr_zero(bits));
      std::memcpy(&bytes[at], &name, sizeof name);
    }
  }

 private:
  struct Word {
    std::uint32_t bits;
    std::uint32_t marks_before;
  };

  std::shared_ptr<EdgeSource> named_;
  std::int64_t lowest_;
  std::vector<Word> words_;
  std::uint32_t num_nodes_ = 0;
};

}  // namespace

Task<NumberedGraph> number_by_bitmap(Team& team, std::shared_ptr<EdgeSource> edges,
                                     std::int64_t lowest, std::uint64_t span) {
  std::vector<std::uint32_t> marks(span / kWordBits + 1);
  std::vector<NodeId> buffer;
  co_await team.work_through(edges->blocks(), [&](std::size_t block) {
    for (const End end : {End::source, End::destination}) {
      for (const std::int64_t name : edges->read(block, end, buffer)) {
        const auto place = static_cast<std::uint32_t>(name - lowest);
        marks[place / kWordBits] |= 1U << place % kWordBits;
      }
    }
  });
  co_await team.agree();
  const auto either = [](std::uint32_t a, std::uint32_t b) { return a | b; };
  co_await team.world().allreduce(marks, either);

  const auto marked = std::make_shared<MarkedEdges>(std::move(edges), lowest, marks);
  NumberedGraph graph = keep_numbers(team, marked, marked->num_nodes());
  graph.names.encode = [marked](NodeId first, std::span<std::byte> bytes) {
    marked->encode_names(first, bytes);
  };
  co_return graph;
}

}  // namespace rondo::graph::detail
