#pragma once
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/admissions.hpp>
#include <rondo/runtime/net/platform.hpp>

namespace rondo::detail {

/// What a newcomer proves to a member.
Key applicant_key(std::string_view secret);

/// A newcomer's side of joining. It applies at all the members that it knows of at once, so that
/// none which is stuck or dies can hold it up.
class Applicant {
 public:
  /// Gives this process's PeerInfo, for a connection to a member.
  using Introduce = std::function<const PeerInfo&(const Socket& socket)>;

  Applicant(Engine& engine, Platform& platform, const Settings& settings, Introduce introduce);

  /// Applies at each address once, and says whether a member has answered within `patience`.
  Task<bool> try_once(Duration patience);
  /// Keeps applying until a member has answered.
  Task<> be_heard();
  Task<Welcome> be_admitted();
  /// It must be awaited before destruction.
  Task<> close() { return tasks_.dismiss(); }

 private:
  Task<> persist(std::function<bool()> is_enough);
  Task<> apply_everywhere();
  Task<> apply_at(Endpoint endpoint);
  /// Gives why the member cannot help.
  Task<std::string> converse(const Endpoint& endpoint);
  /// Throws if every address has failed in a way that will not mend.
  void judge_round();
  std::string complaint() const;

  Platform& platform_;
  const Settings& settings_;
  Introduce introduce_;
  std::vector<Endpoint> told_;                    // By the latest member to answer.
  std::set<std::string> applying_;                // The addresses with a try under way.
  std::map<std::string, std::string> obstacles_;  // Of the latest round, by address.
  std::optional<Welcome> welcome_;
  std::optional<Error> refusal_;
  bool is_heard_ = false;
  bool is_turned_away_ = false;
  int fruitless_rounds_ = 0;
  Duration fruitless_since_{};
  WaitQueue changed_;
  TaskSet tasks_;
};

}  // namespace rondo::detail
