#include <rondo/partition/graph/text/share_reader.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::uint64_t kStepBytes = std::uint64_t{8} << 20;

std::uint64_t next_line_start(const File& file, std::uint64_t offset) {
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

TextFiles::TextFiles(const TextInput& input)
    : paths(input.paths.begin(), input.paths.end()), options(input.options) {
  std::vector<std::int64_t> bounds;
  bounds.reserve(paths.size());
  std::int64_t total = 0;
  for (const auto& path : paths) {
    total += static_cast<std::int64_t>(File::open(path).size());
    bounds.push_back(total);
  }
  bytes = RangeBook(std::move(bounds));
}

ShareReader::ShareReader(const TextFiles& files, std::int64_t begin, std::int64_t end,
                         NamedEdges& out)
    : files_(files), stop_(end), out_(out), report_{.begin = begin, .end = begin} {}

bool ShareReader::advance() {
  try {
    if (report_.end >= stop_) {
      out_.integers.close_block();
      out_.texts.close();
      return false;
    }
    if (!parser_) open_file();
    parse_some();
    return true;
  } catch (const BadRow& bad) {
    report_.bad_row = {report_.last_file, parser_ ? line_of(parser_->line()) : 1, bad.what()};
    if (const auto* other = dynamic_cast<const OtherKind*>(&bad)) report_.needs = other->kind;
  } catch (const Error& failure) {
    report_.failure = failure;
  }
  return false;
}

void ShareReader::open_file() {
  const int index = files_.bytes.owner(report_.end);
  report_.last_file = index;
  report_.lines_in_last_file = 0;
  file_ = File::open(files_.paths[index]);
  if (std::cmp_not_equal(file_->size(), files_.bytes.size(index))) {
    throw Error(Code::bad_input, file_->name() + " changed size while it was being read");
  }
  Dialect dialect = detect_dialect(*file_, files_.options);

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
  parser_.emplace(*file_, std::move(dialect), offset, files_.options.num_nodes, out_);
}

void ShareReader::parse_some() {
  const int index = report_.last_file;
  const std::int64_t base = files_.bytes.begin(index);
  const std::uint64_t stop = std::min(stop_, files_.bytes.end(index)) - base;
  parser_->parse_until(std::min(stop, parser_->offset() + kStepBytes));

  report_.end = base + static_cast<std::int64_t>(parser_->offset());
  report_.lines_in_last_file = line_of(parser_->lines_done());
  for (const Oddity& oddity : parser_->oddities()) {
    report_.oddities.try_emplace(oddity.topic, Remark{index, line_of(oddity.line), oddity.text});
  }
  if (parser_->offset() >= stop) parser_.reset();
}

}  // namespace rondo::graph::detail
