#include <rondo/partition/dag/search/placement.hpp>

#include <algorithm>

namespace rondo::dag::detail {

Placement::Placement(const Problem& problem, const Assignment& assignment,
                     const std::vector<Bytes>& capacities, Effort& effort)
    : problem_(problem),
      network_(problem.network),
      effort_(effort),
      part_of_(assignment),
      reads_(network_.values.size()),
      live_(static_cast<int>(capacities.size()), network_.size()) {
  for (const auto& [memory, received, work] : measure_parts(network_, assignment)) {
    parts_.push_back({.capacity = capacities[parts_.size()],
                      .read = memory.input + memory.constant,
                      .work = work});
    communication_ += received;
  }
  for (int step = 0; step < network_.size(); ++step) {
    std::vector<int>& members = parts_[part_of_[step]].members;
    place_in_part_.push_back(static_cast<int>(members.size()));
    members.push_back(step);
  }
  for (int part = 0; part < part_count(); ++part) {
    for (const int step : members(part)) {
      for (const int input : network_.steps[step].inputs) count_read(input, part, 1);
    }
  }
  for (int step = 0; step < network_.size(); ++step) {
    hold(part_of_[step], step, step, network_.steps[step].scratch);
    for (const int output : network_.steps[step].outputs) account(output, part_of_[step], 1);
  }
  apply_holdings(1);
  pending_.clear();
}

int Placement::reads(int value, int part) const {
  const auto found = std::ranges::lower_bound(reads_[value], std::pair(part, 0));
  return found != reads_[value].end() && found->first == part ? found->second : 0;
}

void Placement::count_read(int value, int part, int change) {
  auto& counts = reads_[value];
  auto found = std::ranges::lower_bound(counts, std::pair(part, 0));
  if (found == counts.end() || found->first != part) found = counts.emplace(found, part, 0);
  if ((found->second += change) == 0) counts.erase(found);
}

std::pair<int, int> Placement::range_of(int index) const {
  const Network::Step& step = network_.steps[index];
  effort_.spend(1 + step.before.size() + step.after.size());
  std::pair range(0, part_count() - 1);
  for (const int earlier : step.before) range.first = std::max(range.first, part_of_[earlier]);
  for (const int later : step.after) range.second = std::min(range.second, part_of_[later]);
  return range;
}

bool Placement::stays_inside(int index) const {
  const Network::Value& value = network_.values[index];
  return value.kind == TensorKind::intermediate &&
         reads(index, part_of_[value.maker]) == std::ssize(value.readers);
}

/// Adds what one value means to one part, or takes it away for a `sign` of -1.
void Placement::account(int index, int part, int sign) {
  const Network::Value& value = network_.values[index];
  Contents& contents = parts_[part];
  if (value.maker < 0 || part_of_[value.maker] != part) {
    if (reads(index, part) == 0) return;
    contents.read += sign * value.bytes;
    if (value.maker >= 0) communication_ += sign * value.bytes;
  } else if (!stays_inside(index)) {
    contents.output += sign * value.bytes;
  } else {
    hold(part, value.maker, value.readers.empty() ? value.maker : value.readers.back(),
         sign * value.bytes);
  }
}

void Placement::hold(int part, int first, int last, Bytes bytes) {
  if (!network_.graph.count_live || bytes == 0) return;
  pending_.push_back({part, first, last, static_cast<std::int64_t>(bytes)});
}

void Placement::apply_holdings(int sign) {
  for (const auto& [part, first, last, bytes] : pending_)
    live_.raise(part, first, last, sign * bytes);
}

void Placement::move(int index, int to) {
  const Network::Step& step = network_.steps[index];
  const int from = part_of_[index];
  const auto account_all = [&](int sign) {
    for (const auto* values : {&step.inputs, &step.outputs}) {
      effort_.spend(2 * values->size());
      for (const int value : *values) {
        account(value, from, sign);
        account(value, to, sign);
      }
    }
  };
  account_all(-1);
  part_of_[index] = to;
  for (const int input : step.inputs) {
    count_read(input, from, -1);
    count_read(input, to, 1);
  }
  account_all(1);

  Contents& source = parts_[from];
  Contents& target = parts_[to];
  source.work -= step.work;
  target.work += step.work;
  hold(from, index, index, -step.scratch);
  hold(to, index, index, step.scratch);
  source.members[place_in_part_[index]] = source.members.back();
  place_in_part_[source.members.back()] = place_in_part_[index];
  source.members.pop_back();
  place_in_part_[index] = static_cast<int>(target.members.size());
  target.members.push_back(index);
}

bool Placement::fits(int part, Bytes live) const {
  const Contents& contents = parts_[part];
  return contents.read + contents.output + live <= contents.capacity &&
         contents.work <= problem_.work_limit;
}

/// Leaves the pending holdings applied only if they do.
bool Placement::both_fit(int a, int b) {
  if (!fits(a, 0) || !fits(b, 0)) return false;
  effort_.spend(16 * pending_.size());
  apply_holdings(1);
  if (fits(a, live_.peak(a)) && fits(b, live_.peak(b))) return true;
  apply_holdings(-1);
  return false;
}

bool Placement::try_exchange(const std::vector<int>& steps, int a, int b,
                             const std::function<bool()>& is_wanted) {
  const auto exchange = [&] {
    for (const int step : steps) move(step, a + b - part_of_[step]);
  };
  const auto is_in_order = [&](int step) {
    const auto [first, last] = range_of(step);
    return first <= part_of_[step] && part_of_[step] <= last;
  };
  exchange();
  const bool is_kept = std::ranges::all_of(steps, is_in_order) && is_wanted() && both_fit(a, b);
  if (!is_kept) exchange();
  pending_.clear();
  return is_kept;
}

}  // namespace rondo::dag::detail
