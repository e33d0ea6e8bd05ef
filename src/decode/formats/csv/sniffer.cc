#include "decode/formats/csv/sniffer.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/delimiter.h"
#include "decode/formats/csv/first_row.h"
#include "decode/formats/csv/parser.h"
#include "decode/formats/csv/titles.h"

namespace skippr {
namespace {

/// More rows above the data than this are not looked for again below.
constexpr std::size_t kMaxHeadRows = 32;

std::vector<CsvShape::Column> name_columns(const std::vector<std::string>& header) {
  std::vector<CsvShape::Column> columns;
  std::set<std::string> taken(header.begin(), header.end());
  std::map<std::string, int> uses;
  for (const std::string& cell : header) {
    const std::string name = cell.empty() ? unnamed_column_key(columns.size()) : cell;
    std::string key = name;
    int& count = uses[name];
    if (++count > 1 || (cell.empty() && taken.contains(key))) {
      for (count = std::max(count, 2); !taken.insert(key).second; ++count) {
        key = fmt::format("{} {}", name, count);
      }
    }
    columns.push_back({key, !cell.empty()});
  }
  return columns;
}

/// Takes Excel's `sep=;` line.
std::optional<char> take_separator_line(std::string_view& text) {
  std::string_view rest = text;
  std::string_view line = take_line(rest);
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() != 5 || !equals_ignoring_case(line.substr(0, 4), "sep=")) return std::nullopt;
  text = rest;
  return line.back();
}

/// Comments would mislead the search for the delimiter, unless nothing else is there to go by.
DelimiterGuess guess_below_comments(std::string_view text, const CsvDialect& dialect,
                                    bool complete) {
  const std::string_view rest = after_hash_lines(text);
  const DelimiterGuess guess = guess_delimiter(rest, dialect, complete);
  if (guess.agreeing >= 2 || rest.size() == text.size()) return guess;
  std::string_view unmarked = text;
  for (std::string_view next = text; has_comment_mark(take_line(next));) unmarked = next;
  const DelimiterGuess other = guess_delimiter(unmarked, dialect, complete);
  return other.agreeing > guess.agreeing ? other : guess;
}

/// Goes down the head of a file, and takes each part off it in turn.
class Sniffer {
 public:
  Sniffer(std::string_view head, bool complete, const CsvOptions& options)
      : head_(head), text_(head), complete_(complete), options_(options) {
    shape().null_values = options.null_values;
  }

  std::optional<CsvHead> read_csv() && {
    const std::optional<char> stated = take_separator_line(text_);
    skip_lines();
    find_dialect(options_.delimiter ? options_.delimiter : stated);
    shape().detects_comments = !options_.comment;
    if (shape().detects_comments && !options_.skip_rows) take_comments();
    find_quoting();
    return std::move(*this).read_table();
  }

  std::optional<CsvHead> read_sheet() && {
    dialect() = {.escape = '\\', .is_sheet = true};
    if (const std::string mark = options_.comment.value_or(""); !mark.empty()) {
      dialect().comment = '"' + mark;
    }
    skip_lines();
    return std::move(*this).read_table();
  }

 private:
  struct Sample {
    std::size_t bytes_left;
    CsvDialect dialect;
    std::vector<SampleRow> rows;
  };

  CsvShape& shape() { return result_.shape; }
  CsvDialect& dialect() { return result_.shape.dialect; }

  /// The next rows. They last until it is called with more taken off, or in another dialect.
  SampleRows sample() {
    if (!sample_ || sample_->bytes_left != text_.size() || sample_->dialect != dialect()) {
      sample_ = {text_.size(), dialect(), sample_rows(text_, dialect(), complete_)};
    }
    return sample_->rows;
  }

  void leave_out(std::string_view what, std::string_view raw) {
    if (!trim(raw).empty()) result_.outer_rows.emplace_back(what, std::string(raw));
  }

  void take_lines(std::size_t bytes, std::string_view what) {
    for (const std::size_t rest = text_.size() - bytes; text_.size() > rest; ++result_.skip_rows) {
      const std::string_view line = take_line(text_);
      const std::vector<SampleRow> rows = sample_rows(line, dialect(), true, 1, Comments::kKeep);
      if (!rows.empty()) leave_out(rows.front().cells.empty() ? aside::kComment : what, line);
    }
  }

  void skip_lines() {
    std::string_view rest = text_;
    for (int row = 0; row < options_.skip_rows.value_or(0) && !rest.empty(); ++row) take_line(rest);
    take_lines(text_.size() - rest.size(), aside::kSkipped);
  }

  void take_comments() {
    take_lines(measure_comments(text_, dialect(), complete_), aside::kComment);
  }

  void find_dialect(std::optional<char> delimiter) {
    dialect().quote = options_.quote.value_or('"');
    dialect().escape = options_.escape == dialect().quote ? '\0' : options_.escape.value_or('\0');
    dialect().comment = options_.comment.value_or("");
    if (!delimiter) {
      const DelimiterGuess guess = guess_below_comments(text_, dialect(), complete_);
      delimiter = guess.delimiter;
      if (guess.is_unclear && !options_.skip_rows && options_.header != false) {
        result_.doubt.emplace(ErrorKind::kSource,
                              "the first line may be a title, or the header of a single column",
                              fmt::format("Set `delimiter: '{}'` if it is a title, or `delimiter: "
                                          "'{}'` if there is one column.",
                                          guess.delimiter, guess.delimiter == ';' ? '|' : ';'));
      }
    }
    dialect().delimiter = *delimiter;
    if (!options_.quote && has_single_quotes(after_hash_lines(text_), dialect(), complete_)) {
      dialect().quote = '\'';
    }
  }

  void find_quoting() {
    const SampleRows rows = sample();
    if (rows.empty()) return;
    const SampleRows table = rows.subspan(count_titles(rows));
    std::size_t width = table.front().cells.size();
    if (has_row_names(table.front(), table.subspan(1), dialect().delimiter)) ++width;
    if (table.front().malformed)
      width = std::ranges::count(table.front().raw, dialect().delimiter) + 1;
    // A writer that quotes names would quote any cell that needs it.
    CsvOptions known{.quote = options_.quote, .escape = options_.escape};
    if (std::ranges::all_of(table.front().cells, &CsvCell::quoted)) known.quote = dialect().quote;
    QuotingTrial trial = result_.quoting.emplace(dialect(), width, known);
    if (!trial.could_matter(text_)) return;
    trial.examine(text_, complete_ ? text_.size() : text_.size() / 2);
    dialect() = trial.verdict();
  }

  std::optional<CsvHead> read_table() && {
    SampleRows rows = sample();
    if (!rows.empty()) {
      take_titles(rows);
      rows = sample();
    }
    if (rows.empty() && !complete_) return std::nullopt;
    if (!rows.empty()) {
      shape().has_header = options_.header ? *options_.header : detect_header(rows);
      if (shape().has_header) {
        take_header(rows);
        if (!take_units()) return std::nullopt;
        rows = sample();
      } else {
        number_columns(rows);
      }
    }
    result_.data_offset = head_.size() - text_.size();
    describe_body(rows);
    return std::move(result_);
  }

  void take_titles(SampleRows rows) {
    const std::size_t count =
        options_.skip_rows || options_.header == false ? 0 : count_titles(rows);
    const std::string_view above = text_.substr(0, rows[count].raw.data() - text_.data());
    // The row may follow a byte-order mark.
    take_lines(above.find_last_of("\r\n") + 1, aside::kTitle);
  }

  bool detect_header(SampleRows rows) {
    const FirstRow first = judge_first_row(rows);
    if (first == FirstRow::kUnclear) {
      result_.doubt.emplace(ErrorKind::kSource, "the first row may be the header, or a row of data",
                            "Set `header: true` or `header: false`.");
    }
    return first != FirstRow::kData;
  }

  void take_header(SampleRows rows) {
    const SampleRow& header = rows.front();
    std::vector<std::string> names;
    if (!dialect().is_sheet && has_row_names(header, rows.subspan(1), dialect().delimiter)) {
      names.emplace_back();
    }
    for (const CsvCell& cell : header.cells) names.emplace_back(trim(cell.unescaped(dialect())));
    shape().columns = name_columns(names);
    // A header of numbers could be a row too, and so could any word in a list of words.
    const auto is_word = [](const CsvCell& cell) { return look_of(cell.text) == Look::kWord; };
    if (std::ranges::any_of(header.cells, is_word) && (header.filled() > 1 || names_values(rows))) {
      note_head_row(header);
      shape().names_values = names_values(rows);
      const std::string_view above = head_.substr(0, head_.size() - text_.size());
      for (const SampleRow& title : sample_rows(above, dialect(), true, kMaxHeadRows)) {
        if (title.filled() < header.filled() && look_of(title.raw) == Look::kWord)
          note_head_row(title);
      }
    }
    text_.remove_prefix(header.end);
  }

  /// False if the head ends too soon.
  bool take_units() {
    const int count = options_.skip_after_header.value_or(gives_units(sample()) ? 1 : 0);
    const auto rows = sample_rows(text_, dialect(), complete_, count);
    if (std::ssize(rows) < count && !complete_) return false;
    for (const SampleRow& row : rows) {
      leave_out(options_.skip_after_header ? aside::kSkipped : aside::kUnits, row.raw);
      if (!row.has_values() && !shape().head_rows.empty()) note_head_row(row);
    }
    result_.skip_after_header = count;
    if (!rows.empty()) text_.remove_prefix(rows.back().end);
    return true;
  }

  void note_head_row(const SampleRow& row) {
    if (row.width() == 0 || shape().head_rows.size() == kMaxHeadRows) return;
    std::vector<std::string>& cells = shape().head_rows.emplace_back();
    for (std::size_t index = 0; index < row.width(); ++index)
      cells.emplace_back(trim(row.cell(index)));
  }

  void number_columns(SampleRows rows) {
    std::size_t width = 0;
    for (const SampleRow& row : rows) width = std::max(width, row.cells.size());
    shape().columns = name_columns(std::vector<std::string>(width));
    for (auto& column : shape().columns) column.named = !dialect().is_sheet;
  }

  void describe_body(SampleRows rows) {
    result_.footer = FooterFinder(rows, shape().columns.size(), dialect().delimiter);
    shape().starts_with_value = result_.footer.starts_with_value();
  }

  std::string_view head_;
  /// What is left of it.
  std::string_view text_;
  bool complete_;
  const CsvOptions& options_;
  CsvHead result_;
  std::optional<Sample> sample_;
};

}  // namespace

std::optional<CsvHead> sniff_csv(std::string_view head, bool complete, const CsvOptions& options) {
  return Sniffer(head, complete, options).read_csv();
}

std::optional<CsvHead> sniff_sheet(std::string_view head, bool complete,
                                   const CsvOptions& options) {
  return Sniffer(head, complete, options).read_sheet();
}

bool looks_tabular(std::string_view head, bool complete) {
  return take_separator_line(head) || guess_below_comments(head, {}, complete).agreeing >= 2;
}

}  // namespace skippr
