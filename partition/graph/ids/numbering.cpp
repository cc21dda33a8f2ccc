#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/ids/directory.hpp>
#include <rondo/partition/graph/ids/marks.hpp>
#include <rondo/partition/graph/ids/name_batches.hpp>
#include <rondo/partition/graph/ids/numbering.hpp>
#include <rondo/partition/graph/shuffle/owner.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// Most graphs name their nodes with integers that lie close together. Each rank then marks the
/// ones that it has seen, one allreduce merges the marks, and a name's id is the number before it.
Task<ColumnPtr> number_by_marks(Context& context, const std::vector<Keys*>& keys,
                                std::int64_t lowest, std::uint64_t span) {
  const auto marks = std::make_shared<Marks>(lowest, span);
  ByteVector buffer;
  for (const Keys* column : keys) {
    co_await context.worker.sweep(column->ids->rows(), [&](std::int64_t first, std::int64_t count) {
      marks->mark(column->ids->ids(first, count, buffer));
    });
  }
  co_await context.agree();
  co_await context.world().allreduce(marks->words(), bit_or);
  marks->seal();

  for (Keys* column : keys) column->ids = numbered_by(marks, column->ids);
  const RangeBook runs = RangeBook::even(marks->count(), context.size());
  co_return computed(
      {}, runs.size(context.rank()),
      [marks, begin = runs.begin(context.rank())](std::int64_t first, std::span<std::byte> rows) {
        marks->list(begin + first, {reinterpret_cast<std::int64_t*>(rows.data()),
                                    rows.size() / sizeof(std::int64_t)});
      });
}

/// For any names: a sample sort. A sample cuts their order into one range a rank. Every rank enrols
/// its names in the directory of their range, the directories count what they hold, and then every
/// rank asks them for the ids of its names.
class SampleSort {
 public:
  SampleSort(Context& context, NameKind kind, const std::filesystem::path& scratch)
      : context_(context),
        kind_(kind),
        batches_(scratch, context.options().name_cache_bytes),
        ids_(std::make_shared<SpooledColumn>(std::make_shared<Spool>(scratch))) {}

  Task<ColumnPtr> number(const std::vector<Keys*>& keys) {
    for (Keys* column : keys) co_await take_in(*column);
    co_await context_.worker.run([&] { batches_.close(); });
    const ByteVector own_sample = batches_.sample().packed();
    const std::vector<ByteVector> samples = co_await context_.gather(own_sample);
    NameSample sample;
    for (const ByteVector& theirs : samples) sample.offer_all(theirs);
    range_starts_ = sample.range_starts(context_.size());
    // All spellings of a number go to one directory, which so sees them side by side.
    for (std::string& start : range_starts_) {
      if (kind_ != NameKind::text) start.resize(sizeof(NodeId));
    }

    const auto directory = std::make_shared<NameDirectory>();
    const auto enter = [&](Chunk& chunk) {
      directory->add(std::move(chunk.bytes));
      return ByteVector();
    };
    co_await serve(context_, enter, [this](Owners& owners) { return enrol(owners); });
    co_await context_.worker.run([&] { directory->seal(kind_); });
    const RangeBook held = co_await context_.book_of(directory->size());
    Numbers widest(1, static_cast<std::int64_t>(directory->widest()));
    co_await context_.world().allreduce(widest, max);

    const auto answer = [&](Chunk& chunk) {
      return directory->ids_of(chunk.bytes, held.begin(context_.rank()));
    };
    co_await serve(context_, answer, [this](Owners& owners) { return ask_for_ids(owners); });
    co_return names_in(directory, widest[0]);
  }

 private:
  /// All columns are taken as one, and each becomes its stretch of the ids.
  Task<> take_in(Keys& column) {
    const std::int64_t begin = batches_.rows();
    constexpr std::size_t kAtATime = 32;
    for (std::size_t done = 0; done < column.texts.size() && !context_.worker.failure();) {
      co_await context_.worker.run([&] {
        for (const std::size_t end = std::min(done + kAtATime, column.texts.size()); done < end;) {
          batches_.add(column.spool->get(column.texts[done++]));
        }
      });
      context_.progress.show(done, column.texts.size());
    }
    ByteVector buffer;
    co_await context_.worker.sweep(column.ids->rows(), [&](std::int64_t first, std::int64_t count) {
      batches_.add(column.ids->ids(first, count, buffer), kind_);
    });
    co_await context_.worker.run(
        [&] { column = {slice_of(ids_, begin, batches_.rows() - begin)}; });
  }

  /// A rank starts with its own range, so that the ranks do not all queue at one directory.
  Task<> load(std::size_t batch) {
    context_.progress.show(batch, batches_.batches());
    chunks_.clear();
    co_await context_.worker.run(
        [&] { chunks_ = cut_run(batches_.names(batch), range_starts_, context_.chunk_bytes()); });
    const auto own = std::find_if(chunks_.begin(), chunks_.end(), [&](const Chunk& chunk) {
      return chunk.part >= context_.rank();
    });
    std::rotate(chunks_.begin(), own, chunks_.end());
  }

  Task<> enrol(Owners& owners) {
    for (std::size_t batch = 0; batch < batches_.batches(); ++batch) {
      co_await load(batch);
      for (Chunk& chunk : chunks_) co_await owners.tell(static_cast<int>(chunk.part), chunk);
    }
  }

  Task<> ask_for_ids(Owners& owners) {
    for (std::size_t batch = 0; batch < batches_.batches(); ++batch) {
      co_await load(batch);
      ByteVector ids;
      for (Chunk& chunk : chunks_) {
        const std::size_t offset = chunk.row * sizeof(NodeId);
        const ByteVector answer = co_await owners.ask(static_cast<int>(chunk.part), chunk);
        if (answer.empty()) co_return;
        copy_row(&room_in(ids, offset + answer.size())[offset], answer.data(), answer.size());
      }
      co_await context_.worker.run(
          [&] { batches_.write_ids(batch, elements<NodeId>(ids), *ids_); });
    }
    co_await context_.worker.run([&] { ids_->close(); });
  }

  ColumnPtr names_in(const std::shared_ptr<NameDirectory>& directory, std::int64_t widest) const {
    DType type = kind_ == NameKind::integer ? DType() : DType::of<std::uint64_t>();
    if (kind_ == NameKind::text) type = {DType::Kind::text, static_cast<std::uint32_t>(widest)};
    return computed({type}, directory->size(),
                    [directory, type, kind = kind_](std::int64_t place, std::span<std::byte> rows) {
                      for (; !rows.empty(); rows = rows.subspan(type.bytes)) {
                        store_name(directory->name(place++), kind, rows.first(type.bytes));
                      }
                    });
  }

  Context& context_;
  NameKind kind_;
  NameBatches batches_;
  std::shared_ptr<SpooledColumn> ids_;
  std::vector<std::string> range_starts_;
  std::vector<Chunk> chunks_;
};

}  // namespace

Task<ColumnPtr> number_nodes(Context& context, const std::vector<Keys*>& keys, const Naming& naming,
                             const std::filesystem::path& scratch) {
  Numbers own = {INT64_MAX, INT64_MIN, 0};
  for (const Keys* column : keys) {
    own = {std::min(own[0], column->lowest), std::max(own[1], column->highest),
           own[2] + column->ids->rows()};
  }
  const std::vector<Numbers> all = co_await context.gather(own);
  std::int64_t lowest = INT64_MAX;
  std::int64_t highest = INT64_MIN;
  std::uint64_t rows = 0;
  for (const Numbers& theirs : all) {
    lowest = std::min(lowest, theirs[0]);
    highest = std::max(highest, theirs[1]);
    rows += theirs[2];
  }

  // Marks must fit the cache, and cost less to pass round than the edges do.
  const std::uint64_t span =
      static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  if (naming.kind == NameKind::integer && !naming.spelled &&
      span / 4 < context.options().name_cache_bytes && span / 64 < rows) {
    co_return co_await number_by_marks(context, keys, lowest, span + 1);
  }
  SampleSort sort(context, naming.kind, scratch);
  co_return co_await sort.number(keys);
}

}  // namespace rondo::graph::detail
