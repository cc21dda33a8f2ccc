#include "soak/journal.hpp"

#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

namespace rondo::soak {
namespace {

using Kind = Entry::Kind;

bool is_mishap(const Entry& entry) {
  return entry.kind == Kind::cancelled || entry.kind == Kind::strayed ||
         entry.kind == Kind::dawdled;
}

class Judge {
 public:
  Judge(const Journal& journal, const Harm& harm) : journal_(journal), harm_(harm) {
    for (const Entry& entry : journal) {
      in_epoch_[{entry.kind, entry.epoch}] |= only(entry.rank);
      ever_[entry.kind] |= only(entry.rank);
    }
    gone_ = harm.killed | harm.cut_off | ever_[Kind::left];
  }

  void check(int ranks) {
    const bool has_cause =
        (harm_.killed | harm_.cut_off) != 0 || std::ranges::any_of(journal_, is_mishap);
    std::vector<const Entry*> decisions;
    std::vector<std::size_t> decided(ranks);
    for (const Entry& entry : journal_) {
      if (entry.kind == Kind::failed) {
        require(has_cause && is_fair(entry), "an error does not name who is at fault", entry);
      } else if (entry.kind == Kind::left) {
        const int dead = std::popcount(entry.ranks & harm_.killed);
        require(harm_.cut_off != 0 || 2 * dead >= std::popcount(entry.ranks),
                "a rank gave up although a majority was left", entry);
      } else if (entry.kind == Kind::agreed || entry.kind == Kind::shrank) {
        if (decided[entry.rank] == decisions.size()) decisions.push_back(&entry);
        const Entry& first = *decisions[decided[entry.rank]++];
        require(
            entry.kind == first.kind && entry.ranks == first.ranks && entry.value == first.value,
            "survivors disagree", entry);
        require(entry.kind == Kind::agreed || (entry.ranks & ~gone_) == 0,
                "a shrink left out a sound rank", entry);
      }
    }
    for (int rank = 0; rank < ranks; ++rank) {
      const bool finished = (ever_[Kind::finished] & only(rank)) != 0;
      if (finished ? decided[rank] == decisions.size()
                   : ((harm_.killed | ever_[Kind::left]) & only(rank)) != 0) {
        continue;
      }
      throw std::logic_error(fmt::format("rank {} did not last to the end", rank));
    }
  }

 private:
  static void require(bool holds, const char* fault, const Entry& entry) {
    if (!holds) throw std::logic_error(fmt::format("{}: {}", fault, entry.line()));
  }

  bool is_fair(const Entry& error) {
    const auto did = [&](Kind kind) { return in_epoch_[{kind, error.epoch}]; };
    const auto all_among = [&](Ranks ranks) {
      return error.ranks != 0 && (error.ranks & ~ranks) == 0;
    };
    // A rank that has failed cancels its other calls, and shrinks.
    const Ranks gave_up = did(Kind::cancelled) | did(Kind::failed);
    // Those that were cut off may find that the others have gone on to the end without them.
    const Ranks finished = harm_.cut_off != 0 ? ever_[Kind::finished] : 0;
    switch (static_cast<Code>(error.value)) {
      case Code::rank_lost: return all_among(gone_ | finished);
      case Code::stopped:
      case Code::rank_finished: return all_among(ever_[Kind::left] | finished);
      case Code::revoked: return all_among(gave_up);
      case Code::timeout: return all_among(harm_.delayed ? ~Ranks{0} : did(Kind::dawdled));
      case Code::mismatch:
        return (error.ranks &
                (error.text.starts_with("agreement") ? gave_up : did(Kind::strayed))) != 0;
      default: return false;
    }
  }

  const Journal& journal_;
  const Harm& harm_;
  std::map<std::pair<Kind, int>, Ranks> in_epoch_;
  std::map<Kind, Ranks> ever_;
  Ranks gone_ = 0;
};

}  // namespace

Ranks set_of(const std::vector<int>& ranks) {
  Ranks set = 0;
  for (const int rank : ranks) set |= only(rank);
  return set;
}

std::string Entry::line() const {
  std::string flat = text;
  std::ranges::replace(flat, '\n', ' ');
  return fmt::format("{} rank {} epoch {} ranks {:x} value {} {}", static_cast<char>(kind), rank,
                     epoch, ranks, value, flat);
}

Entry Entry::parse(const std::string& line) {
  std::istringstream in(line);
  Entry entry;
  char kind = 0;
  std::string label;
  in >> kind >> label >> entry.rank >> label >> entry.epoch >> label >> std::hex >> entry.ranks >>
      std::dec >> label >> entry.value;
  if (!in) throw std::logic_error("a rank wrote something that is no entry: " + line);
  entry.kind = static_cast<Kind>(kind);
  std::getline(in >> std::ws, entry.text);
  return entry;
}

void judge(const Journal& journal, int ranks, const Harm& harm) {
  Judge(journal, harm).check(ranks);
}

void Totals::add(const Journal& journal, const Harm& harm) {
  ++jobs;
  kills += std::popcount(harm.killed);
  cuts += harm.cut_off != 0 ? 1 : 0;
  int epochs = 0;
  for (const Entry& entry : journal) {
    if (entry.kind == Kind::finished || entry.kind == Kind::left) operations += entry.value;
    if (entry.kind == Kind::failed) ++errors;
    if (is_mishap(entry)) ++mishaps;
    epochs = std::max(epochs, entry.epoch);
  }
  shrinks += epochs;
}

std::string Totals::describe() const {
  return fmt::format("{} operations, {} kills, {}{} mishaps, {} errors, {} shrinks", operations,
                     kills, cuts > 0 ? fmt::format("{} cut networks, ", cuts) : "", mishaps, errors,
                     shrinks);
}

}  // namespace rondo::soak
