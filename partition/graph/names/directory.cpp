// A sample sort of the distinct names. A sample cuts their sorted order into one range a rank.
// Every rank enrols its names with the registrar of their range, the registrars count what they
// hold, and then every rank asks them for the places of its names.
#include <rondo/partition/graph/names/numbering.hpp>
#include <rondo/partition/graph/text/spelling.hpp>

#include <algorithm>
#include <cstring>
#include <iterator>

namespace rondo::graph::detail {

/// The distinct names of one range. They arrive as sorted runs.
template <class Name>
class Directory {
 public:
  /// Runs of like size are merged at once, so each name is merged only a few times, and repeats
  /// never pile up.
  void add(std::vector<Name> run) {
    runs_.push_back(std::move(run));
    while (runs_.size() > 1 && runs_.back().size() * 2 >= runs_[runs_.size() - 2].size()) merge();
  }
  /// Called once all names are in.
  void seal() {
    while (runs_.size() > 1) merge();
  }
  const std::vector<Name>& names() const { return runs_.front(); }

  std::vector<NodeId> places_of(const std::vector<Name>& sorted) const {
    std::vector<NodeId> places;
    places.reserve(sorted.size());
    auto at = names().begin();
    for (const Name& name : sorted) {
      std::ptrdiff_t stride = 1;  // The next name is seldom far from the last.
      for (; stride < names().end() - at && at[stride] < name; stride *= 2) at += stride;
      at = std::lower_bound(at, at + std::min(stride, names().end() - at), name);
      places.push_back(at - names().begin());
    }
    return places;
  }

 private:
  void merge() {
    std::vector<Name> top = std::move(runs_.back());
    runs_.pop_back();
    std::vector<Name> both;
    both.reserve(top.size() + runs_.back().size());
    std::set_union(std::move_iterator(top.begin()), std::move_iterator(top.end()),
                   std::move_iterator(runs_.back().begin()), std::move_iterator(runs_.back().end()),
                   std::back_inserter(both));
    runs_.back() = std::move(both);
  }

  std::vector<std::vector<Name>> runs_{1};
};

template <class Name>
struct Enrol {
  std::vector<Name> sorted;
};
template <class Name>
struct LookUp {
  std::vector<Name> sorted;
};

template <class Name>
struct Registrar {
  std::shared_ptr<Directory<Name>> directory;

  void handle(Enrol<Name> names) const { directory->add(std::move(names.sorted)); }
  void handle(Flush /*flush*/) const {}
  std::vector<NodeId> handle(LookUp<Name> names) const {
    return directory->places_of(names.sorted);
  }
};

namespace {

std::size_t bytes_in(const std::string& name) { return sizeof name + name.size(); }
std::size_t bytes_in(std::uint64_t name) { return sizeof name; }

std::size_t stored_bytes(const std::string& name) {
  const auto letters = std::ranges::count_if(name, [](char c) { return (c & 0xC0) != 0x80; });
  return letters * sizeof(char32_t);
}
std::size_t stored_bytes(std::uint64_t name) { return sizeof name; }

void store(const std::string& name, NameKind /*kind*/, std::byte* place) {
  const std::u32string letters = to_utf32(name).value();
  std::memcpy(place, letters.data(), letters.size() * sizeof(char32_t));
}
void store(std::uint64_t key, NameKind kind, std::byte* place) {
  const std::uint64_t name = flip_to_sort(key, kind);
  std::memcpy(place, &name, sizeof name);
}

ElementType::Kind element_kind(NameKind kind) {
  if (kind == NameKind::text) return ElementType::Kind::text;
  return kind == NameKind::integer ? ElementType::Kind::integer
                                   : ElementType::Kind::unsigned_integer;
}

/// A chunk of one batch's names, all for one registrar.
template <class Name>
struct Slice {
  int registrar = 0;
  std::size_t first = 0;  // Its place in the batch.
  std::vector<Name> names;
};

/// The steps of the numbering, on one rank.
template <class Name>
class Census {
 public:
  using Registrars = std::vector<ActorRef<Registrar<Name>>>;

  Census(Team& team, NameBatches<Name>& batches) : team_(team), batches_(batches) {}

  Task<> choose_ranges() {
    const std::vector<Name> mine = batches_.sample();
    const auto samples = co_await team_.gather(mine);
    std::vector<Name> sample;
    for (const auto& theirs : samples) sample.insert(sample.end(), theirs.begin(), theirs.end());
    thin_sample(sample);
    for (int rank = 1; rank < team_.size() && !sample.empty(); ++rank) {
      range_starts_.push_back(sample[sample.size() * rank / team_.size()]);
    }
  }

  Task<> enrol(const Registrars& registrars) {
    std::vector<bool> told(registrars.size());
    for (std::size_t batch = 0; batch < batches_.batches(); ++batch) {
      std::vector<Slice<Name>> slices = co_await slices_of(batch);
      for (Slice<Name>& slice : slices) {
        told[slice.registrar] = true;
        co_await registrars[slice.registrar].template tell<Enrol<Name>>(std::move(slice.names));
      }
    }
    for (std::size_t rank = 0; rank < registrars.size(); ++rank) {
      if (told[rank]) co_await registrars[rank].ask(Flush{});
    }
    co_await team_.agree();
  }

  /// `held` says which ids each registrar's names have.
  Task<> look_up(const Registrars& registrars, const RangeBook& held) {
    for (std::size_t batch = 0; batch < batches_.batches(); ++batch) {
      std::vector<Slice<Name>> slices = co_await slices_of(batch);
      std::vector<NodeId> ids;
      for (Slice<Name>& slice : slices) {
        const std::vector<NodeId> places =
            co_await registrars[slice.registrar].template ask<LookUp<Name>>(std::move(slice.names));
        ids.resize(std::max(ids.size(), slice.first + places.size()));
        const NodeId first_id = held.begin(slice.registrar);
        for (std::size_t i = 0; i < places.size(); ++i) ids[slice.first + i] = first_id + places[i];
      }
      co_await team_.work([&] { batches_.set_ids(batch, ids); });
    }
    co_await team_.agree();
  }

 private:
  /// A rank starts with its own range, so that the ranks do not all queue at one registrar.
  Task<std::vector<Slice<Name>>> slices_of(std::size_t batch) {
    std::vector<Slice<Name>> slices;
    const std::size_t chunk_bytes = team_.chunk_bytes();
    co_await team_.work([&] { slices = cut(batches_.names(batch), chunk_bytes); });
    const auto own = std::ranges::lower_bound(slices, team_.rank(), {}, &Slice<Name>::registrar);
    std::rotate(slices.begin(), own, slices.end());
    co_return slices;
  }

  std::vector<Slice<Name>> cut(std::vector<Name> sorted, std::size_t chunk_bytes) const {
    std::vector<Slice<Name>> slices;
    int registrar = 0;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      while (registrar < std::ssize(range_starts_) && range_starts_[registrar] <= sorted[i]) {
        ++registrar;
      }
      if (slices.empty() || slices.back().registrar != registrar || bytes >= chunk_bytes) {
        slices.push_back({.registrar = registrar, .first = i});
        bytes = 0;
      }
      bytes += bytes_in(sorted[i]);
      slices.back().names.push_back(std::move(sorted[i]));
    }
    return slices;
  }

  Team& team_;
  NameBatches<Name>& batches_;
  std::vector<Name> range_starts_;  // Of the ranks from 1 on.
};

struct Holding {
  std::int64_t names = 0;
  std::size_t widest_bytes = 0;
};

}  // namespace

template <class Name>
Task<NumberedGraph> number_by_directory(Team& team, std::shared_ptr<NameBatches<Name>> edges,
                                        NameKind kind) {
  Census<Name> census(team, *edges);
  co_await census.choose_ranges();

  const auto directory = std::make_shared<Directory<Name>>();
  RangeBook held;
  ElementType type{.kind = element_kind(kind), .bytes = 0};
  const auto count = [&](const typename Census<Name>::Registrars& registrars) -> Task<> {
    co_await census.enrol(registrars);

    Holding mine;
    co_await team.work([&] {
      directory->seal();
      mine.names = std::ssize(directory->names());
      for (const Name& name : directory->names()) {
        mine.widest_bytes = std::max(mine.widest_bytes, stored_bytes(name));
      }
    });
    const std::vector<Holding> holdings = co_await team.gather(mine);
    std::vector<std::int64_t> bounds;
    for (const Holding& holding : holdings) {
      bounds.push_back(holding.names + (bounds.empty() ? 0 : bounds.back()));
      type.bytes = std::max(type.bytes, holding.widest_bytes);
    }
    held = RangeBook(std::move(bounds));

    co_await census.look_up(registrars, held);
  };
  co_await with_actor_on_each_rank<Registrar<Name>>(team, directory, count);

  const NodeId begin = held.begin(team.rank());
  const auto encode = [directory, begin, type, kind](NodeId id, std::span<std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += type.bytes, ++id) {
      store(directory->names()[id - begin], kind, &bytes[at]);
    }
  };
  NumberedGraph graph{held.total(), std::move(edges), {type, begin, held.end(team.rank()), encode}};
  co_return graph;
}

template Task<NumberedGraph> number_by_directory(Team&, std::shared_ptr<NameBatches<std::string>>,
                                                 NameKind);
template Task<NumberedGraph> number_by_directory(Team&, std::shared_ptr<NameBatches<std::uint64_t>>,
                                                 NameKind);

}  // namespace rondo::graph::detail
