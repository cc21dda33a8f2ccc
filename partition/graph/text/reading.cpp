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

/// How many lines of a file the ranks before `rank` have read.
std::int64_t lines_before(std::size_t rank, int file, const Reports& reports) {
  std::int64_t lines = 0;
  for (const ShareReport& earlier : std::span(reports).first(rank)) {
    if (earlier.last_file == file) lines += earlier.lines_in_last_file;
  }
  return lines;
}

/// A remark of that rank, as "FILE:LINE: TEXT".
std::string located(const Remark& remark, std::size_t rank, const Reports& reports,
                    const SourceFiles& files) {
  return fmt::format("{}:{}: {}", files.paths[remark.file],
                     remark.line + lines_before(rank, remark.file, reports), remark.text);
}

std::vector<FileNote> file_notes(std::span<const ShareReport> reports) {
  std::vector<FileNote> notes;
  for (const ShareReport& report : reports) {
    for (const FileNote& note : report.files) add_note(notes, note);
  }
  return notes;
}

std::vector<std::string> notes_in_words(const std::vector<FileNote>& notes,
                                        const SourceFiles& files) {
  std::vector<std::string> lines;
  for (const FileNote& note : notes) {
    const std::string others = note.files > 1 ? fmt::format(" and {} more", note.files - 1) : "";
    lines.push_back(fmt::format("{}{}: {}", files.paths[note.file], others, note.description));
  }
  return lines;
}

void add_oddities(const Reports& reports, const SourceFiles& files,
                  std::vector<std::string>& lines) {
  for (std::size_t topic = 0; topic < reports[0].oddities.size(); ++topic) {
    for (std::size_t rank = 0; rank < reports.size(); ++rank) {
      const Remark& remark = reports[rank].oddities[topic];
      if (remark.text.empty()) continue;
      lines.push_back(located(remark, rank, reports, files));
      break;
    }
  }
}

/// Why files that are each readable make no table together, if they do not.
std::string fault_of_whole(const Reports& reports, const std::vector<FileNote>& notes,
                           const SourceFiles& files, const TableSpec& spec) {
  Numbers rows(files.paths.size());
  for (const ShareReport& report : reports) {
    for (std::size_t i = 0; i < report.rows.size(); ++i)
      rows[report.first_file + i] += report.rows[i];
  }
  for (std::size_t file = 0; file < rows.size(); ++file) {
    const std::optional<MatrixHeader>& matrix = files.matrices[file];
    if (!matrix || matrix->entries == rows[file]) continue;
    return fmt::format("{}:{}: the header promises {} entries, but the file has {}{}",
                       files.paths[file], matrix->line, matrix->entries, rows[file],
                       rows[file] < matrix->entries ? "; is it cut off?" : "");
  }
  if (notes.empty() && !spec.of_edges) return "there is no row in " + files.words();
  const auto picky = std::ranges::find_if(
      notes, [](const FileNote& note) { return note.has_header && !note.uses_first_columns; });
  const auto bare = std::ranges::find_if(
      notes, [](const FileNote& note) { return !note.has_header && note.uses_first_columns; });
  if (picky == notes.end() || bare == notes.end()) return {};
  return fmt::format(
      "{} has no header, but that of {} says that ids are not in the first columns; "
      "give every file a header",
      files.paths[bare->file], files.paths[picky->file]);
}

/// The dialect of the first file that has a row, which decides the columns of all.
Dialect model_of(const SourceFiles& files, const TableSpec& spec) {
  Dialect model;
  for (std::size_t file = 0; file < files.paths.size() && model.columns == 0; ++file) {
    model = detect_dialect(TextFile(files.paths[file]), spec, nullptr);
  }
  model.keys.resize(spec.of_edges ? 2 : model.keys.size());
  return model;
}

/// Closes the columns. The lines of the share's first file were counted from where the share began.
void take_columns(ParsedRows& rows, int first_file, std::int64_t lines_skipped, FileTable& table) {
  for (KeyWriter& key : rows.keys) table.keys.push_back(key.finish());
  if (rows.values) rows.values->close();
  table.values = rows.values;
  if (!rows.lines) return;
  rows.lines->close();
  table.lines = computed(
      {}, rows.lines->rows(),
      [=, own = rows.lines](std::int64_t first, std::span<std::byte> bytes) {
        Buffer buffer;
        auto* to = reinterpret_cast<std::int64_t*>(bytes.data());
        for (const std::int64_t line : own->ids(first, bytes.size() / sizeof *to, buffer)) {
          *to++ = line + (line / kLinesInFile == first_file ? lines_skipped : 0);
        }
      });
}

}  // namespace

Task<FileTable> read_text(Team& team, const SourceFiles& files, const TableSpec& spec,
                          std::vector<Naming> namings, const std::filesystem::path& scratch) {
  Dialect model;
  co_await team.work([&] { model = model_of(files, spec); });
  namings.resize(model.keys.size());
  std::int64_t begin = files.share_begin(team.rank(), team.size());
  const std::int64_t end = files.share_begin(team.rank() + 1, team.size());

  std::optional<ParsedRows> rows;
  ShareReport mine;
  Reports reports;
  std::size_t unsettled = 0;
  while (true) {
    if (!rows) {
      ShareReader reader(files, spec, model, begin, end,
                         rows.emplace(namings, model.values.size(), scratch));
      for (bool more = true; more && !team.failed();) {
        co_await team.work([&] { more = reader.advance(); });
        team.progress(reader.report().end - begin, end - begin);
      }
      mine = reader.report();
    }
    reports = co_await team.gather(mine);
    unsettled = first_unsettled(reports);
    if (unsettled == reports.size() || !started_wrong(reports, unsettled)) break;
    if (!started_wrong(reports, team.rank())) continue;
    begin = reports[team.rank() - 1].end;
    rows.reset();
  }

  FileTable table;
  const std::vector<FileNote> notes =
      file_notes(std::span(reports).first(std::min(unsettled + 1, reports.size())));
  table.notes = notes_in_words(notes, files);
  const ShareReport* const stopped = unsettled < reports.size() ? &reports[unsettled] : nullptr;
  const std::string fault = !stopped ? fault_of_whole(reports, notes, files, spec)
                            : stopped->failure
                                ? stopped->failure->what()
                                : located(*stopped->bad_row, unsettled, reports, files);
  if (stopped && stopped->misfit_key >= 0) {
    table.misfit = {stopped->misfit_key, stopped->needs, fault};
    co_return table;
  }
  if (!fault.empty()) {
    for (const std::string& line : table.notes) team.say(line);
    if (stopped && stopped->failure) team.throw_together(*stopped->failure);
    team.refuse(fault);
  }

  add_oddities(reports, files, table.notes);
  table.labels = model.value_labels;
  table.whole_numbers = std::ranges::all_of(reports, &ShareReport::whole_numbers);
  const std::int64_t skipped = lines_before(team.rank(), mine.first_file, reports);
  co_await team.work([&] { take_columns(*rows, mine.first_file, skipped, table); });
  co_await team.agree();
  co_return table;
}

}  // namespace rondo::graph::detail
