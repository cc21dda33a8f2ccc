#include <rondo/partition/graph/intake/raw_graph.hpp>
#include <rondo/partition/graph/text/share_reader.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::uint64_t kStepBytes = std::uint64_t{8} << 20;

std::uint64_t next_line_start(const TextFile& file, std::uint64_t offset) {
  RowReader reader(file, offset - 1, kBlanks);
  reader.skip_line();
  return reader.offset();
}

}  // namespace

void add_note(std::vector<FileNote>& notes, const FileNote& note) {
  if (!notes.empty() && notes.back().description == note.description) {
    notes.back().files += note.files;
  } else {
    notes.push_back(note);
  }
}

ShareReader::ShareReader(const SourceFiles& files, const TableSpec& spec, const Dialect& model,
                         std::int64_t begin, std::int64_t end, ParsedRows& out)
    : files_(files),
      spec_(spec),
      model_(model),
      stop_(end),
      out_(out),
      report_{.begin = begin, .end = begin} {}

bool ShareReader::advance() {
  try {
    if (!parser_ && report_.end >= stop_) return false;
    if (!parser_) open_file();
    parse_some();
    return true;
  } catch (const BadRow& bad) {
    report_.bad_row = {report_.last_file, parser_ ? line_of(parser_->line()) : 1, bad.what()};
    if (const auto* other = dynamic_cast<const OtherKind*>(&bad)) {
      report_.misfit_key = other->column;
      report_.needs = other->kind;
    }
  } catch (const Error& failure) {
    report_.failure = failure;
  }
  return false;
}

void ShareReader::open_file() {
  const int index = files_.bytes.owner(report_.end);
  report_.last_file = index;
  report_.lines_in_last_file = 0;
  if (report_.rows.empty()) report_.first_file = index;
  report_.rows.resize(index - report_.first_file + 1);
  file_.emplace(files_.paths[index]);
  if (std::cmp_not_equal(file_->file().size(), files_.bytes.size(index))) {
    throw Error(Code::bad_input, file_->name() + " changed size while it was being read");
  }
  Dialect dialect = detect_dialect(*file_, spec_, &model_);
  // With no first row to go by, the first row that is met is a bad one.
  dialect.keys.resize(model_.keys.size());
  dialect.values.resize(model_.values.size());

  const std::int64_t base = files_.bytes.begin(index);
  std::uint64_t offset = dialect.body_offset;
  lines_before_ = 0;
  if (report_.end == base) {
    lines_before_ = dialect.lines_before_body;
    if (dialect.columns > 0) {
      add_note(report_.files, {.file = index,
                               .description = dialect.description,
                               .has_header = !dialect.header.empty(),
                               .uses_first_columns = dialect.uses_first_columns()});
    }
  } else {
    offset = std::max(offset, next_line_start(*file_, report_.end - base));
    report_.begin = base + static_cast<std::int64_t>(offset);
  }
  parser_.emplace(*file_, std::move(dialect), offset, index * kLinesInFile + lines_before_, out_);
}

void ShareReader::parse_some() {
  const int index = report_.last_file;
  const std::int64_t base = files_.bytes.begin(index);
  const std::int64_t end = std::min(stop_, files_.bytes.end(index));
  const std::uint64_t stop = file_->gzipped() ? UINT64_MAX : end - base;
  parser_->parse_until(std::min(stop, parser_->offset() + kStepBytes));

  report_.end = base + static_cast<std::int64_t>(file_->position_of(parser_->offset()));
  if (parser_->done()) report_.end = files_.bytes.end(index);
  report_.lines_in_last_file = line_of(parser_->lines_done());
  report_.rows.back() = parser_->rows_done();
  report_.whole_numbers = out_.whole_numbers;
  for (const Oddity& oddity : parser_->oddities()) {
    Remark& first = report_.oddities[static_cast<std::size_t>(oddity.topic)];
    if (first.text.empty()) first = {index, line_of(oddity.line), oddity.text};
  }
  if (parser_->done() || parser_->offset() >= stop) parser_.reset();
}

}  // namespace rondo::graph::detail
