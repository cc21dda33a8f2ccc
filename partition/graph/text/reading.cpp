// A rank reads its share on two guesses: that its first line starts a row, and that all names are
// integers. The ranks then compare reports, and read again where a guess was wrong. That is rare,
// or found in the first few lines, so in effect each byte is read once.
#include <rondo/partition/graph/text/reading.hpp>
#include <rondo/partition/graph/text/share_reader.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

using Reports = std::vector<ShareReport>;

/// Whether a rank started elsewhere than where the one before it ended, and so read nonsense.
bool started_wrong(const Reports& reports, std::size_t rank) {
  return rank > 0 && reports[rank - 1].complete() && reports[rank].begin != reports[rank - 1].end;
}

/// The first rank whose share is not soundly read, or the number of ranks.
std::size_t first_unsettled(const Reports& reports) {
  std::size_t rank = 0;
  while (rank < reports.size() && reports[rank].complete() && !started_wrong(reports, rank)) ++rank;
  return rank;
}

/// A remark of that rank, as "FILE:LINE: TEXT".
std::string located(const Remark& remark, std::size_t rank, const Reports& reports,
                    const TextFiles& files) {
  std::int64_t line = remark.line;
  for (const ShareReport& earlier : std::span(reports).first(rank)) {
    if (earlier.last_file == remark.file) line += earlier.lines_in_last_file;
  }
  return fmt::format("{}:{}: {}", files.paths[remark.file].string(), line, remark.text);
}

std::vector<FileNote> file_notes(std::span<const ShareReport> reports) {
  std::vector<FileNote> notes;
  for (const ShareReport& report : reports) {
    for (const FileNote& note : report.files) add_note(notes, note);
  }
  return notes;
}

void say_how_files_were_read(const Team& team, const std::vector<FileNote>& notes,
                             const TextFiles& files) {
  for (const FileNote& note : notes) {
    const std::string others = note.files > 1 ? fmt::format(" and {} more", note.files - 1) : "";
    team.say(fmt::format("{}{}: {}", files.paths[note.file].string(), others, note.description));
  }
}

void say_oddities(const Team& team, const Reports& reports, const TextFiles& files) {
  std::map<Oddity::Topic, std::string> first_of_each;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    for (const auto& [topic, remark] : reports[rank].oddities) {
      first_of_each.try_emplace(topic, located(remark, rank, reports, files));
    }
  }
  for (const auto& [topic, line] : first_of_each) team.say(line);
}

/// Refuses files that are each readable, but make no graph together.
void check_as_a_whole(Team& team, const std::vector<FileNote>& notes, const TextFiles& files) {
  if (notes.empty() && !files.options.num_nodes) {
    team.throw_together(
        Error(Code::bad_input,
              fmt::format("there is no edge in {}{}", files.paths.front().string(),
                          files.paths.size() > 1 ? " or in any of the other files" : "")));
  }
  const auto picky = std::ranges::find(notes, false, &FileNote::uses_first_columns);
  const auto bare = std::ranges::find(notes, false, &FileNote::has_header);
  if (picky != notes.end() && bare != notes.end()) {
    team.throw_together(Error(
        Code::bad_input,
        fmt::format("{} has no header, but that of {} says that edges are not in columns 1 and 2; "
                    "give every file a header",
                    files.paths[bare->file].string(), files.paths[picky->file].string())));
  }
}

Task<TextFiles> measure(Team& team, const TextInput& input) {
  std::optional<TextFiles> files;
  co_await team.work([&] { files.emplace(input); });
  // Rank 0's sizes alone are passed round, as there may be many thousands.
  const auto sizes = files && team.rank() == 0 ? files->bytes.bounds() : std::vector<NodeId>();
  const auto gathered = co_await team.gather(sizes);
  if (gathered.front() != files->bytes.bounds()) {
    team.fail(Error(Code::bad_input,
                    fmt::format("the files are of other sizes on rank {} than on rank 0; all ranks "
                                "must see the same files, and nothing may be writing to them",
                                team.rank())));
  }
  co_await team.agree();
  co_return std::move(*files);
}

}  // namespace

Task<std::shared_ptr<NamedEdges>> read_text(Team& team, const TextInput& input,
                                            const std::filesystem::path& scratch) {
  const TextFiles files = co_await measure(team, input);
  const RangeBook shares = RangeBook::even(files.bytes.total(), team.size());
  std::int64_t begin = shares.begin(team.rank());
  NameKind kind = NameKind::integer;
  std::string why_this_kind;

  std::shared_ptr<NamedEdges> edges;
  ShareReport mine;
  Reports reports;
  std::size_t unsettled = 0;
  while (true) {
    if (!edges) {
      edges = std::make_shared<NamedEdges>(kind, scratch, team.options().name_cache_bytes);
      ShareReader reader(files, begin, shares.end(team.rank()), *edges);
      for (bool more = true; more && !team.failed();) {
        co_await team.work([&] { more = reader.advance(); });
      }
      mine = reader.report();
    }
    reports = co_await team.gather(mine);

    unsettled = first_unsettled(reports);
    if (unsettled == reports.size()) break;
    if (started_wrong(reports, unsettled)) {
      if (!started_wrong(reports, team.rank())) continue;
      begin = reports[team.rank() - 1].end;
    } else if (const auto needs = reports[unsettled].needs) {
      kind = *needs;
      why_this_kind = located(*reports[unsettled].bad_row, unsettled, reports, files);
    } else {
      break;
    }
    edges.reset();
  }

  const auto trusted = std::span(reports).first(std::min(unsettled + 1, reports.size()));
  const std::vector<FileNote> notes = file_notes(trusted);
  say_how_files_were_read(team, notes, files);
  if (!why_this_kind.empty()) team.say(why_this_kind);
  if (unsettled < reports.size()) {
    const ShareReport& report = reports[unsettled];
    if (report.failure) team.throw_together(*report.failure);
    team.throw_together(
        Error(Code::bad_input, located(*report.bad_row, unsettled, reports, files)));
  }
  say_oddities(team, reports, files);
  check_as_a_whole(team, notes, files);
  co_return edges;
}

}  // namespace rondo::graph::detail
