#include <rondo/partition/graph/cut/mincut/refinement/quota.hpp>

#include <bit>
#include <cmath>

namespace rondo::graph::detail::mincut {

Quota::Quota(Numbers totals, const Numbers& heaviest, int parts, double imbalance)
    : totals_(std::move(totals)), scales_(scales_of(totals_)), parts_(parts) {
  for (int i = 0; i < constraints(); ++i) {
    const double allowed = std::min<double>(share(1, i) * (1 + imbalance), totals_[i]);
    const std::int64_t cap =
        std::max(static_cast<std::int64_t>(allowed), (totals_[i] + parts - 1) / parts);
    // A hub that is more than a part's share sets the pace. Where other loads are balanced too, its
    // part must take other nodes besides.
    const std::int64_t besides = constraints() > 1 ? (totals_[i] - heaviest[i]) / parts + 1 : 0;
    caps_.push_back(heaviest[i] > cap ? heaviest[i] + besides : cap);
  }
}

std::int64_t Quota::cap(int parts, int constraint) const {
  if (parts == 1) return caps_[constraint];
  const auto splits = [](int count) { return std::bit_width(static_cast<unsigned>(count - 1)); };
  const double done = 1 - 0.7 * static_cast<double>(splits(parts)) / splits(parts_);
  const double slack = static_cast<double>(caps_[constraint]) * parts - share(parts, constraint);
  return static_cast<std::int64_t>(std::ceil(share(parts, constraint) + slack * done));
}

}  // namespace rondo::graph::detail::mincut
