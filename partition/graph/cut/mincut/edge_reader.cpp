#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/columns/weights.hpp>
#include <rondo/partition/graph/cut/mincut/edge_reader.hpp>

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

namespace rondo::graph::detail::mincut {

Task<EdgeReader> EdgeReader::open(Context& context, const RawGraph& graph, const Offsets& offsets) {
  EdgeReader reader;
  for (const auto& [type, edges] : graph.edges) {
    if (type.role != Role::message) continue;
    const bool undirected = edges.undirected || context.options().undirected;
    reader.sets_.push_back({type,
                            &edges,
                            {offsets.at(type.source), offsets.at(type.destination)},
                            undirected && (type.source != type.destination || !edges.symmetric)});
  }
  if (!context.options().edge_weights.empty()) co_await reader.choose_weights(context, graph);
  co_return reader;
}

Task<> EdgeReader::choose_weights(Context& context, const RawGraph& graph) {
  WeightChoice choice(context.options().edge_weights);
  for (Set& set : sets_) {
    const auto features = set.edges->arrays.find(kEdgeFeatures);
    if (features == set.edges->arrays.end()) continue;
    const RowFormat& format = features->second->format();
    const auto labelled = graph.columns.find(array_name(set.type, kEdgeFeatures));
    set.feature = choice.among(
        set.type, format,
        labelled != graph.columns.end() ? labelled->second : std::vector<std::string>());
    if (!set.feature) continue;
    context.progress.say(fmt::format("the {} are weighed by their feature {} of {}",
                                     to_string(set.type), *set.feature + 1,
                                     format.bytes() / format.type.bytes));
  }
  if (const auto fault = choice.fault()) context.refuse(*fault);
  weighted_ = true;
  co_await choose_scale(context);
}

// The median weight becomes about 64, which leaves room both for light edges and for sums.
Task<> EdgeReader::choose_scale(Context& context) {
  constexpr int kLowest = DBL_MIN_EXP - DBL_MANT_DIG;
  Numbers by_exponent(DBL_MAX_EXP - kLowest);
  for (const Set& set : sets_) {
    const RangeBook shares = co_await context.book_of(set.edges->ends[0].ids->rows());
    co_await context.worker.sweep(
        shares.size(context.rank()), [&](std::int64_t first, std::int64_t count) {
          read_reals(set, first, count);
          for (const double& weight : reals_) {
            if (!std::isfinite(weight) || weight < 0) {
              throw Error(
                  Code::bad_input,
                  fmt::format(
                      "number {} of the {} weighs {}, but a weight is a finite number from 0 up",
                      shares.begin(context.rank()) + first + (&weight - reals_.data()) + 1,
                      to_string(set.type), weight));
            }
            if (weight > 0) ++by_exponent[std::ilogb(weight) - kLowest];
          }
        });
  }
  co_await context.agree();
  co_await context.world().allreduce(by_exponent);
  const RangeBook sorted = RangeBook::of_sizes(std::move(by_exponent));
  if (sorted.total() > 0) exponent_ = 6 - (sorted.owner(sorted.total() / 2) + kLowest);
}

void EdgeReader::read_reals(const Set& set, std::int64_t first, std::int64_t count) {
  reals_.assign(count, 1);
  if (!set.feature) return;
  Column& features = *set.edges->arrays.at(kEdgeFeatures);
  // Wide rows are read a few at a time.
  const std::int64_t stride = kBlockRows * 8 / static_cast<std::int64_t>(features.row_bytes()) + 1;
  for (std::int64_t done = 0; done < count; done += stride) {
    const auto some = std::span(reals_).subspan(done, std::min(stride, count - done));
    to_reals(features.format(), features.read(first + done, std::ssize(some), buffer_),
             *set.feature, some);
  }
}

bool EdgeReader::next(int one_in) {
  for (; set_ < sets_.size() && row_ == sets_[set_].edges->ends[0].ids->rows(); ++set_) row_ = 0;
  if (set_ == sets_.size()) {
    set_ = 0;
    return false;
  }
  const Set& set = sets_[set_];
  const std::int64_t all = std::min(4 * kBlockRows, set.edges->ends[0].ids->rows() - row_);
  const std::int64_t count = (all - 1) / one_in + 1;
  for (const std::size_t end : {0, 1}) {
    const auto ids = set.edges->ends[end].ids->ids(row_, count, buffer_);
    const Node offset = set.offsets[end];
    ends[end].resize(count);
    std::ranges::transform(ids, ends[end].begin(),
                           [=](NodeId id) { return static_cast<Node>(id) + offset; });
  }
  weights.resize(count, 1);
  if (weighted_) {
    read_reals(set, row_, count);
    std::ranges::transform(reals_, weights.begin(), [&](double weight) {
      const double scaled = std::round(std::ldexp(weight, exponent_));
      return weight == 0 ? 0 : static_cast<Weight>(std::clamp<double>(scaled, 1, UINT32_MAX));
    });
  }
  row_ += all;
  return true;
}

}  // namespace rondo::graph::detail::mincut
