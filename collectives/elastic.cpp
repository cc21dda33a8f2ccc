#include <rondo/collectives/elastic.hpp>
#include <rondo/collectives/elastic/checkpoint.hpp>

namespace rondo {

Task<Elastic> Elastic::begin(Rank& rank, Elastic job) {
  const std::string& checkpoint = job.participant_->checkpoint();
  std::optional<std::int64_t> saved_steps;
  if (!checkpoint.empty() && !rank.is_newcomer()) {
    saved_steps = co_await detail::load_checkpoint(checkpoint, *job.replica_);
  }
  const Communicator world = co_await Communicator::world(rank);
  co_await job.participant_->start(world, saved_steps);
  co_return std::move(job);
}

Task<> Elastic::save() const {
  if (!participant_->is_scribe()) co_return;
  co_await detail::save_checkpoint(participant_->checkpoint(), steps(), *replica_);
}

}  // namespace rondo
