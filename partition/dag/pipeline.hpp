#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/dag/report.hpp>
#include <rondo/partition/dag/value.hpp>

#include <functional>
#include <optional>

namespace rondo {
namespace dag::detail {
struct OpenPipeline;
}

struct PipelineOptions {
  /// For each input that is an output of the call before, that output. One `*` in both names stands
  /// for any text, as in {"past.*", "present.*"}. Every rank must give the same.
  std::map<std::string, std::string> state{};
  /// How many threads a part runs on. By default, ranks share their cores evenly.
  int threads = 0;
  /// The most batches under way. By default it is two more than there are parts.
  int in_flight = 0;
};

/// Runs the parts that `rondo split` has written, in ONNX Runtime, with an actor for each. Rank 0
/// of the group feeds it. Copies share one pipeline, and can make their tasks on any thread.
class Pipeline {
 public:
  /// Every rank calls it, and loads its own parts. A part runs on the rank that has its device's
  /// number. With too few ranks for that, each takes a run of parts. If any rank cannot load, all
  /// throw that error.
  template <class Options = PipelineOptions>
  static Task<Pipeline> open(Communicator world, const std::filesystem::path& folder,
                             Options&& options) {
    return open_with(std::move(world), folder, detail::take(std::forward<Options>(options)));
  }
  static Task<Pipeline> open(Communicator world, const std::filesystem::path& folder) {
    return open_with(std::move(world), folder, {});
  }

  /// The model's inputs, including those that are state.
  const std::vector<dag::Port>& inputs() const noexcept;

  /// Gives the model's outputs, less its state. Calls may overlap, and pass each stage in the order
  /// in which they began. One that is cancelled may still run.
  ///
  /// Each `sequence` has a state of its own. A state tensor starts as zeros. Its symbolic
  /// dimensions have the sizes that the other inputs give them, or else 0. An input with the
  /// tensor's name replaces it.
  ///
  /// Throws `Code::invalid_argument` for a wrong input, and `Code::failed` if a part fails. Other
  /// calls go on, but a sequence's state is then spoilt until `reset`. Once a rank is lost, or late
  /// beyond the job's timeout, every call throws that error.
  Task<dag::Values> run(const dag::Values& inputs, std::uint64_t sequence = 0) const;
  /// Runs each batch that `next` gives, until it gives none, and hands the outputs to `done` in
  /// that order. It asks for a batch only when there is room for it. They are of sequence 0, which
  /// needs a `reset` if this fails.
  template <detail::Callable Next, detail::Callable<dag::Values> Done>
  Task<> map(Next&& next, Done&& done) const {
    return map_with(open_, detail::take(std::forward<Next>(next)),
                    detail::take(std::forward<Done>(done)));
  }
  /// Frees a sequence's state, so that it starts anew.
  Task<> reset(std::uint64_t sequence = 0) const;
  /// What each stage has done so far.
  Task<dag::Report> report() const;
  int in_flight() const noexcept;

  /// Every rank calls it. On rank 0 it waits for the batches under way. The others serve until
  /// then, with no timeout, and throw if rank 0 is lost. A program that returns without it stops
  /// its stages at once.
  Task<> close() const;

 private:
  explicit Pipeline(std::shared_ptr<dag::detail::OpenPipeline> open) : open_(std::move(open)) {}
  static Task<Pipeline> open_with(Communicator world, std::filesystem::path folder,
                                  PipelineOptions options);
  static Task<> map_with(std::shared_ptr<dag::detail::OpenPipeline> open,
                         std::function<std::optional<dag::Values>()> next,
                         std::function<void(dag::Values)> done);

  std::shared_ptr<dag::detail::OpenPipeline> open_;
};

}  // namespace rondo
