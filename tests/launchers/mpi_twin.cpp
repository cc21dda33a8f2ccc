// Makes the same calls through Open MPI and through rondo, on the same integers, from a plain
// main(). It prints how many results it compared, and names any that differ.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/background_rank.hpp>

#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <random>

namespace {

using Values = std::vector<std::int64_t>;

/// Parts of a buffer, as each library wants them.
struct Layout {
  void add(std::size_t count) {
    starts.push_back(total);
    counts.push_back(static_cast<int>(count));
    sizes.push_back(count);
    total += counts.back();
  }

  std::vector<std::size_t> sizes;
  std::vector<int> counts;
  std::vector<int> starts;
  int total = 0;
};

class Twins {
 public:
  Twins(const rondo::BackgroundRank& rank, rondo::Communicator group, MPI_Comm twin)
      : rank_(rank), group_(std::move(group)), twin_(twin) {}

  void compare_all(unsigned seed, std::size_t most) {
    std::mt19937_64 random(seed);
    const int self = group_.rank();
    const auto root = static_cast<int>(random() % group_.size());
    Layout parts;
    Layout out;
    Layout in;
    for (int i = 0; i < group_.size(); ++i) {
      parts.add(random() % most);
      for (int j = 0; j < group_.size(); ++j) {
        const std::size_t count = random() % most;
        if (i == self) out.add(count);
        if (j == self) in.add(count);
      }
    }
    random.seed(seed * 100 + self);
    Values values(std::max(parts.total, out.total));
    for (std::int64_t& value : values) value = static_cast<std::int16_t>(random()) / 16;
    const std::span all = std::span(values).first(parts.total);
    const std::span own = all.first(parts.sizes[self]);
    const int total = parts.total;
    const int count = parts.counts[self];
    MPI_Datatype type = MPI_INT64_T;

    const std::vector<std::pair<rondo::Reduction, MPI_Op>> reductions{
        {rondo::sum, MPI_SUM},     {rondo::product, MPI_PROD}, {rondo::min, MPI_MIN},
        {rondo::max, MPI_MAX},     {rondo::bit_and, MPI_BAND}, {rondo::bit_or, MPI_BOR},
        {rondo::bit_xor, MPI_BXOR}};
    const auto [how, op] = reductions[seed % reductions.size()];
    MPI_Allreduce(all.data(), theirs(total), total, type, op, twin_);
    compare("allreduce", group_.allreduce(all, ours_, how));
    MPI_Reduce(all.data(), theirs(self == root ? total : 0), total, type, op, root, twin_);
    compare("reduce", group_.reduce(all, ours_, root, how));
    MPI_Reduce_scatter(all.data(), theirs(count), parts.counts.data(), type, op, twin_);
    compare("reduce_scatter", group_.reduce_scatter(all, ours_, parts.sizes, how));
    MPI_Scan(all.data(), theirs(total), total, type, op, twin_);
    compare("scan", group_.scan(all, ours_, how));
    MPI_Exscan(all.data(), theirs(total), total, type, op, twin_);
    if (self == 0) theirs(total);  // MPI leaves that undefined.
    compare("exclusive_scan", group_.exclusive_scan(all, ours_, how));
    theirs_ = ours_ = Values(all.begin(), all.end());
    MPI_Bcast(theirs_.data(), total, type, root, twin_);
    compare("broadcast", group_.broadcast(ours_, root));
    MPI_Allgatherv(own.data(), count, type, theirs(total), parts.counts.data(), parts.starts.data(),
                   type, twin_);
    compare("allgather", group_.allgather(own, ours_, parts.sizes));
    MPI_Gatherv(own.data(), count, type, theirs(total), parts.counts.data(), parts.starts.data(),
                type, root, twin_);
    compare("gather", group_.gather(own, ours_, parts.sizes, root));
    MPI_Scatterv(all.data(), parts.counts.data(), parts.starts.data(), type, theirs(count), count,
                 type, root, twin_);
    compare("scatter", group_.scatter(all, ours_, parts.sizes, root));
    MPI_Alltoallv(values.data(), out.counts.data(), out.starts.data(), type, theirs(in.total),
                  in.counts.data(), in.starts.data(), type, twin_);
    compare("alltoall",
            group_.alltoall(std::span(values).first(out.total), ours_, out.sizes, in.sizes));
  }

  int compared = 0;

 private:
  std::int64_t* theirs(int count) {
    theirs_.reserve(1);
    theirs_.assign(count, -1);
    ours_ = theirs_;
    return theirs_.data();
  }
  void compare(const char* operation, rondo::Task<> call) {
    rank_.wait(std::move(call));
    if (ours_ != theirs_) std::printf("%s differs\n", operation);
    ++compared;
  }

  const rondo::BackgroundRank& rank_;
  rondo::Communicator group_;
  MPI_Comm twin_;
  Values ours_;
  Values theirs_;
};

int compare_with_mpi() {
  rondo::BackgroundRank rank;
  const rondo::Communicator world = rank.wait(rondo::Communicator::world);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank() % 2, -world.rank(), &part);
  Twins whole(rank, world, MPI_COMM_WORLD);
  Twins split(rank, rank.wait(world.split(world.rank() % 2, -world.rank())), part);
  for (unsigned seed = 0; seed < 14; ++seed) {
    whole.compare_all(seed, seed % 2 == 0 ? 5 : 20'000);
    split.compare_all(seed, 300);
  }
  rank.finish();
  return whole.compared + split.compared;
}

}  // namespace

int main() try {
  MPI_Init(nullptr, nullptr);
  std::printf("compared %d\n", compare_with_mpi());
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
