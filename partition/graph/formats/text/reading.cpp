// A rank reads its share on guesses: that its first line starts a row, that names are integers, and
// that values fit the usual type. The ranks then compare reports, and read again where a guess was
// wrong. That is rare, or found in the first few lines, so in effect each byte is read once.
#include <rondo/partition/graph/formats/text/labels.hpp>
#include <rondo/partition/graph/formats/text/reading.hpp>
#include <rondo/partition/graph/formats/text/table_parser.hpp>

#include <fmt/core.h>

#include <set>

namespace rondo::graph::detail {
namespace {

constexpr std::uint64_t kStepBytes = std::uint64_t{8} << 20;

/// What was read of one file. Only the rank that began it gives the last two.
struct FileCounts {
  int file = 0;
  std::int64_t lines = 0;
  std::int64_t rows = 0;
  std::string description;
  std::int64_t counted = -1;
};

/// What one rank found in its share.
struct Report {
  /// Where its first row starts, and where the row after its last one does.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::vector<FileCounts> files;
  /// Why it stopped early: a failure, or its last line, which may be fine if read in another way.
  std::optional<Error> failure;
  std::string bad_row;
  std::optional<Misfit> misfit;

  bool complete() const { return !failure && bad_row.empty(); }
};

/// Reads the rows that start in one stretch of the files. Its first line is a guess at the start of
/// a row, and a wrong one if a quoted field holds the line break before it.
struct ShareReader {
  /// Reads a few megabytes. False once the share is done or has failed, which the report tells.
  bool advance() try {
    if (!parser && report.end >= stop) return false;
    if (!parser) open_file();
    FileCounts& counts = report.files.back();
    const std::int64_t base = files.bytes.begin(counts.file);
    const std::int64_t end = files.bytes.end(counts.file);
    const std::uint64_t last = stop < end ? stop - base : UINT64_MAX;
    const bool more = parser->parse_until(std::min(last, parser->reader.offset() + kStepBytes));
    const auto reached = static_cast<std::int64_t>(file->position_of(parser->reader.offset()));
    report.end = more ? base + reached : end;
    if (more && parser->reader.offset() < last) return true;
    counts.lines += parser->reader.lines();
    counts.rows = parser->rows;
    parser.reset();
    return true;
  } catch (const BadRow& bad) {
    report.files.back().lines += parser ? parser->line : 1;
    report.bad_row = bad.what();
    if (const auto* other = dynamic_cast<const OtherKind*>(&bad)) report.misfit = other->misfit;
    return false;
  } catch (const Error& failure) {
    report.failure = failure;
    return false;
  }

  void open_file() {
    const int index = files.bytes.owner(report.end);
    const std::int64_t base = files.bytes.begin(index);
    FileCounts& counts = report.files.emplace_back(FileCounts{index});
    file.emplace(files.paths[index]);
    if (std::cmp_not_equal(file->file().size(), files.bytes.size(index))) {
      file->refuse(0, "the file changed size while it was being read");
    }
    Dialect dialect = detect_dialect(*file, files.preambles[index], spec, model);
    std::uint64_t offset = dialect.top.end;
    if (report.end == base) {
      counts = {index, dialect.top.line, 0, dialect.description, dialect.counted};
    } else {
      RowReader finder(*file, report.end - base - 1, kBlanks);
      finder.skip_line();
      offset = std::max(offset, finder.offset());
      report.begin = base + static_cast<std::int64_t>(offset);
    }
    RowReader reader(*file, offset, dialect.separator, spec.text.comments != false);
    parser.emplace(std::move(reader), std::move(dialect), spec, index * kLinesInFile + counts.lines,
                   rows, classes);
  }

  const SourceFiles& files;
  const TableSpec& spec;
  const Dialect& model;
  TableWriter rows;
  Report report;
  std::int64_t stop = 0;
  Classes classes;
  std::optional<TextFile> file;
  std::optional<TableParser> parser;
};

/// Adds up what these ranks read of each file.
std::vector<FileCounts> totals_of(std::span<const Report> reports, const SourceFiles& files) {
  std::vector<FileCounts> totals(files.paths.size());
  for (const Report& report : reports) {
    for (FileCounts counts : report.files) {
      FileCounts& total = totals[counts.file];
      if (!counts.description.empty()) std::swap(total, counts);
      total.lines += counts.lines;
      total.rows += counts.rows;
    }
  }
  return totals;
}

/// A count is of its file, or of all shards if they were cut from one file.
std::string miscount(std::span<const FileCounts> totals, const SourceFiles& files,
                     TextOptions text) {
  std::int64_t all = 0;
  for (const FileCounts& total : totals) all += total.rows;
  for (const auto& [file, lines, rows, description, counted] : totals) {
    std::int64_t stated = files.preambles[file].edges;
    if (stated < 0 && !text.header && rows > 1 && counted == rows - 1) {
      return files.paths[file] +
             ": cannot tell whether the first row is an edge or counts them; pass --no-header, "
             "--header or --format metis";
    }
    if (stated < 0 && text.header) stated = counted;
    if (stated < 0 || stated == rows || stated == all || description.empty()) continue;
    if (text.ignore_counts) continue;
    return fmt::format(
        "{}: the file states {} edges, but has {}; if it was not cut off but changed on purpose, "
        "pass --ignore-counts",
        files.paths[file], stated, rows);
  }
  return {};
}

}  // namespace

Task<FileTable> read_text(Context& context, const SourceFiles& files, const TableSpec& spec,
                          std::vector<Naming> namings, const std::filesystem::path& scratch) {
  Dialect model;  // That of the first file that has a row decides the columns of all.
  co_await context.worker.run([&] {
    for (std::size_t i = 0; i < files.paths.size() && model.contents.empty(); ++i) {
      model = detect_dialect(TextFile(files.paths[i]), files.preambles[i], spec, {});
    }
  });
  namings.resize(spec.of_edges ? 2 : model.keys.size());
  const RowFormat values{spec.integers ? DType() : DType::of<double>(), {std::ssize(model.values)}};
  const std::int64_t end = files.share_begin(context.rank() + 1, context.size());
  std::int64_t begin = files.share_begin(context.rank(), context.size());
  std::optional<ShareReader> share;
  std::vector<Report> reports;  // In the end, those up to the first rank that stopped early.
  // A rank that started elsewhere than where the one before it ended has read nonsense.
  const auto astray = [&](int r) { return r > 0 && reports[r].begin != reports[r - 1].end; };
  for (bool again = true;;) {
    if (again)
      share.emplace(files, spec, model, TableWriter(namings, values, scratch), Report{begin, begin},
                    end);
    for (; again && !context.worker.failure();
         context.progress.show(share->report.end - begin, end - begin)) {
      co_await context.worker.run([&] { again = share->advance(); });
    }
    reports = co_await context.gather(share->report);
    int sound = 0;
    while (sound + 1 < context.size() && reports[sound].complete() && !astray(sound)) ++sound;
    if (!astray(sound)) {
      reports.resize(sound + 1);
      break;
    }
    again = astray(context.rank()) && reports[context.rank() - 1].complete();
    if (again) begin = reports[context.rank() - 1].end;
  }

  const Report& last = reports.back();
  const std::vector<FileCounts> totals = totals_of(reports, files);
  std::string fault = last.complete() && spec.of_edges ? miscount(totals, files, spec.text) : "";
  if (!last.bad_row.empty()) {
    const int file = last.files.back().file;
    fault = fmt::format("{}:{}: {}", files.paths[file], totals[file].lines, last.bad_row);
  }
  FileTable table{.misfit = last.misfit};
  if (table.misfit) {
    table.misfit->why = fault;
    co_return table;
  }
  std::set<std::string> said = {""};
  for (const FileCounts& total : totals) {
    if (!said.insert(total.description).second) continue;
    table.notes.push_back(files.paths[total.file] + ": " + total.description);
    if (!fault.empty()) context.progress.say(table.notes.back());
  }
  if (last.failure) context.throw_together(*last.failure);
  if (!fault.empty()) context.refuse(fault);

  if (model.labelled()) {
    for (const std::size_t column : model.values) table.labels.emplace_back(model.top.at(column));
    table.ends_may_differ = !labelled_ends(model.top.fields);
  }
  const int first = share->report.files.empty() ? 0 : share->report.files[0].file;
  const std::int64_t skipped =
      totals_of(std::span(reports).first(context.rank()), files)[first].lines;
  co_await context.worker.run([&] { share->rows.finish(table, first, skipped); });
  co_await context.agree();
  if (model.names_classes) {
    const std::string what = files.words();
    co_await share->classes.sort(context, table, what);
  }
  co_return table;
}

}  // namespace rondo::graph::detail
