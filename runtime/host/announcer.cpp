#include <rondo/runtime/host/announcer.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo::detail {

void Announcer::tell_launcher(LauncherNote note) const {
  note.rank = rank_.engine.id;
  if (!settings_.launcher.empty()) send_note(settings_.launcher, std::move(note));
}

void Announcer::joined() {
  if (!admits_) write_job_file();
}

void Announcer::regrouped() {
  using enum Admissions::Standing;
  const Admissions& admissions = rank_.network.admissions;
  if (admissions.standing() != member) {
    job_file_.reset();
    return tell_launcher(
        {admissions.standing() == left ? LauncherNote::Kind::left : LauncherNote::Kind::finished});
  }
  if (!std::exchange(admits_, true)) write_job_file();
  tell_launcher({.kind = LauncherNote::Kind::member,
                 .ranks = RankSet::of(admissions.lineup().members),
                 .text = to_text(admissions.addresses())});
}

void Announcer::ended() {
  if (job_file_) job_file_->remove_those_of(rank_.network.membership.lost_in_order());
  job_file_.reset();
}

void Announcer::write_job_file() {
  const PeerTable& peers = rank_.network.peers;
  const std::string address = to_text(peers.info(rank_.engine.id).tcp);
  if (admits_) log(LogLevel::info, [&] { return "newcomers can join at " + address; });
  try {
    job_file_.reset();
    job_file_.emplace(peers.layout->directory.token.substr(0, 16), rank_.engine.id, address,
                      rank_.secret(), admits_);
  } catch (const std::exception& error) {
    log(admits_ ? LogLevel::warning : LogLevel::info, [&] {
      return fmt::format("{} will need this rank's address, {}: {}",
                         admits_ ? "--join" : "rondo top", address, error.what());
    });
  }
}

}  // namespace rondo::detail
