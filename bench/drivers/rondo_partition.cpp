// The library's side of the partition suite:
//
//   rondo_partition make SCALE EDGES STEM     writes an R-MAT graph to STEM.txt and STEM.npy
//   rondo_partition CASE SCALE EDGES STEM     as a job: partitions STEM.npy in memory
//
// A case prints the slowest rank's seconds, then for each rank the bytes of its peak resident
// memory, its input and its result.
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

namespace graph = rondo::graph;
using graph::NodeId;
using Ids = std::vector<NodeId>;

constexpr std::int64_t kHeaderBytes = 128;
constexpr std::int64_t kBatchEdges = 100'000;
constexpr std::int64_t kFeatureWidth = 64;

struct Job {
  std::string name;
  graph::RmatOptions graph;
  std::string stem;

  NodeId nodes() const { return NodeId{1} << graph.scale; }
  std::int64_t offset_of(int row, std::int64_t edge) const {
    return kHeaderBytes + (row * graph.edges + edge) * std::int64_t{sizeof(NodeId)};
  }
};

void make(const Job& job) {
  std::ofstream text(job.stem + ".txt");
  std::ofstream npy(job.stem + ".npy", std::ios::binary);
  text.exceptions(std::ios::failbit | std::ios::badbit);
  npy.exceptions(std::ios::failbit | std::ios::badbit);
  npy << std::string_view("\x93NUMPY\x01\x00\x76\x00", 10)
      << fmt::format("{:117}\n",
                     fmt::format("{{'descr': '<i8', 'fortran_order': False, 'shape': (2, {}), }}",
                                 job.graph.edges));
  const int shares = static_cast<int>(job.graph.edges / 1'000'000 + 1);
  for (std::int64_t share = 0, done = 0; share < shares; ++share) {
    const graph::EdgeBatch edges = graph::rmat(job.graph, static_cast<int>(share), shares);
    const auto sources = edges.sources.values<NodeId>();
    const auto destinations = edges.destinations.values<NodeId>();
    std::string lines;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      lines.append(std::to_string(sources[i])).push_back('\t');
      lines.append(std::to_string(destinations[i])).push_back('\n');
    }
    text << lines;
    for (const int row : {0, 1}) {
      const auto ids = row == 0 ? sources : destinations;
      npy.seekp(job.offset_of(row, done));
      npy.write(reinterpret_cast<const char*>(ids.data()), std::ssize(ids) * sizeof(NodeId));
    }
    done += std::ssize(sources);
  }
}

/// The same for any order of the same edges.
std::uint64_t digest(std::span<const NodeId> sources, std::span<const NodeId> destinations) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    sum += (sources[i] * 0x9E3779B97F4A7C15 + 1) * (destinations[i] * 0xC2B2AE3D27D4EB4F + 1);
  }
  return sum;
}

/// One rank's input, and what it should add up to.
class Share {
 public:
  Share(const Job& job, const rondo::Communicator& world) : job_(job) {
    const auto shares = graph::RangeBook::even(job.graph.edges, world.size());
    next_ = shares.begin(world.rank());
    end_ = shares.end(world.rank());
    input.set_num_nodes(job.nodes());
    if (job.name == "features") {
      add_features(graph::RangeBook::even(job.nodes(), world.size()), world.rank());
    } else if (job.name == "lopsided") {
      end_ = job.graph.edges;
      if (world.rank() == 0) add_edges(end_);
      if (world.rank() == 1) add_features(graph::RangeBook::even(job.nodes(), 1), 0);
    } else if (job.name == "streamed") {
      input.add_stream([this]() -> std::optional<graph::Batch> {
        if (next_ == end_) return std::nullopt;
        return take(std::min(kBatchEdges, end_ - next_));
      });
    } else {
      add_edges(end_ - next_);
    }
  }

  graph::Input input;
  std::uint64_t bytes = 0;
  std::uint64_t sum = 0;

 private:
  Ids load(int row, std::int64_t count) const {
    Ids ids(count);
    std::ifstream npy(job_.stem + ".npy", std::ios::binary);
    npy.exceptions(std::ios::failbit | std::ios::badbit);
    npy.seekg(job_.offset_of(row, next_));
    npy.read(reinterpret_cast<char*>(ids.data()), count * sizeof(NodeId));
    return ids;
  }

  graph::Batch take(std::int64_t count) {
    Ids sources = load(0, count);
    Ids destinations = load(1, count);
    if (job_.name == "one-owner") std::ranges::fill(sources, 0);
    if (job_.name == "sorted") {
      for (std::int64_t i = 0; i < count; ++i) sources[i] = i * job_.nodes() / count;
    }
    next_ += count;
    bytes += 2 * count * sizeof(NodeId);
    sum += digest(sources, destinations);
    return graph::EdgeBatch{.sources = std::move(sources), .destinations = std::move(destinations)};
  }

  /// Each row is its node's id over and over, and the rows are shuffled.
  void add_features(const graph::RangeBook& shares, int rank) {
    Ids ids(shares.size(rank));
    std::vector<float> rows(ids.size() * kFeatureWidth);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ids[i] = static_cast<NodeId>((shares.begin(rank) + i) * 0x9E3779B97F4A7C15 % shares.total());
      std::fill_n(&rows[i * kFeatureWidth], kFeatureWidth, static_cast<float>(ids[i]));
    }
    bytes = ids.size() * sizeof(NodeId) + rows.size() * sizeof(float);
    graph::NodeBatch batch{.ids = std::move(ids),
                           .features = graph::Array(std::move(rows), kFeatureWidth)};
    input.add(rondo::moved(batch));
  }

  void add_edges(std::int64_t count) {
    graph::Batch batch = take(count);
    input.add(rondo::moved(batch));
  }

  const Job& job_;
  std::int64_t next_;
  std::int64_t end_;
};

std::uint64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kib = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kib;
  return kib * 1024;
}

/// Gives the bytes of the part, and throws if it holds what is not its own.
std::uint64_t check(const graph::Part& part) {
  const graph::NodePart& nodes = part.nodes();
  bool sound = std::ranges::all_of(part.edges().sources(),
                                   [&](NodeId id) { return nodes.book.owner(id) == part.index; });
  const auto rows = nodes.features ? nodes.features->values<float>() : std::span<const float>();
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const NodeId node = nodes.book.begin(part.index) + i / kFeatureWidth;
    sound = sound && rows[i] == static_cast<float>(node);
  }
  if (!sound) throw std::runtime_error("a part holds a wrong row");
  return part.edges().index.bytes().size() + rows.size_bytes();
}

rondo::Task<> measure(rondo::Rank& rank, const Job& job) {
  auto world = co_await rondo::Communicator::world(rank);
  Share share(job, world);
  co_await world.barrier();
  const rondo::Duration began = rank.now();
  const graph::Part part = co_await graph::partition(world, std::move(share.input));
  std::array<double, 1> seconds{std::chrono::duration<double>(rank.now() - began).count()};

  const std::array<std::uint64_t, 3> own{peak_resident_bytes(), share.bytes, check(part)};
  std::array<std::uint64_t, 1> lost{share.sum -
                                    digest(part.edges().sources(), part.edges().destinations())};
  std::vector<std::uint64_t> all(own.size() * world.size());
  co_await world.allreduce(seconds, rondo::max);
  co_await world.allreduce(lost);
  co_await world.allgather(own, all);
  if (lost[0] != 0) throw std::runtime_error("the parts do not add up to the input");
  if (world.rank() == 0) fmt::print("{} {}\n", seconds[0], fmt::join(all, " "));
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const Job job{argv[1], {.scale = std::stoi(argv[2]), .edges = std::stoll(argv[3])}, argv[4]};
  if (job.name != "make") return rondo::run([&](rondo::Rank& rank) { return measure(rank, job); });
  make(job);
}
