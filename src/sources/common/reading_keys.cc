#include "sources/common/reading_keys.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "decode/input/encoding.h"
#include "decode/input/format.h"
#include "decode/values/dates.h"

namespace skippr {
namespace {

constexpr auto kArchiveFormats = std::to_array<std::string_view>({"zip", "tar"});

std::vector<std::string> format_names(bool with_archives) {
  std::vector<std::string> names;
  for (const FileFormat& format : file_formats()) names.emplace_back(format.name);
  if (with_archives) names.insert(names.end(), kArchiveFormats.begin(), kArchiveFormats.end());
  return names;
}

Option row_count(std::string name, std::string help) {
  return {.name = std::move(name),
          .type = OptionType::kInteger,
          .help = std::move(help),
          .min = 0,
          .max = 1'000'000};
}

bool is_one_character(std::string_view text) {
  return text.size() == 1 && text != "\r" && text != "\n" && text.front() != '\0';
}

void read_delimiter(const Options& options, CsvOptions& csv) {
  auto delimiter = options.optional_text("delimiter");
  if (!delimiter) return;
  if (*delimiter == "\\t" || equals_ignoring_case(*delimiter, "tab")) *delimiter = "\t";
  if (!is_one_character(*delimiter) || *delimiter == "\"") {
    options.reject("delimiter", "a delimiter is one ASCII character other than a quote",
                   "Write \";\", \"|\" or tab, for example.");
  }
  csv.delimiter = delimiter->front();
}

void read_quoting(const Options& options, CsvOptions& csv) {
  if (const auto quote = options.optional_text("quote")) {
    const bool is_none = equals_ignoring_case(*quote, "none");
    if (!is_none && !is_one_character(*quote))
      options.reject("quote", "a quote is one ASCII character, or none", "Write \"'\" or none.");
    csv.quote = is_none ? '\0' : quote->front();
  }
  if (const auto escape = options.optional_text("escape")) {
    if (!is_one_character(*escape))
      options.reject("escape", "an escape is one ASCII character", R"(Write '\' or '"'.)");
    csv.escape = escape->front();
  }
  for (const auto& [key, mark] : {std::pair("quote", csv.quote), std::pair("escape", csv.escape)}) {
    if (mark && mark == csv.delimiter)
      options.reject(key, "this is the delimiter too", "Give each a character of its own.");
  }
  if (const auto comment = options.optional_text("comment")) {
    if (comment->find_first_of("\r\n") != std::string::npos)
      options.reject("comment", "this cannot start a line", "Write \"#\" or none, for example.");
    csv.comment = equals_ignoring_case(*comment, "none") ? "" : *comment;
  }
}

void read_layout(const Options& options, CsvOptions& csv) {
  if (options.has("header")) csv.header = options.boolean("header");
  for (const auto& [key, count] : {std::pair("skip_rows", &csv.skip_rows),
                                   std::pair("skip_after_header", &csv.skip_after_header),
                                   std::pair("skip_footer", &csv.skip_footer)}) {
    if (options.has(key)) *count = static_cast<int>(options.integer(key));
  }
  if (options.is_set("null_values")) csv.null_values = options.list("null_values");
}

void read_spelling(const Options& options, Spelling& spelling) {
  if (const auto mark = options.optional_text("decimal_separator"))
    spelling.decimal_separator = mark->front();
  if (const auto format = options.optional_text("date_format")) {
    try {
      spelling.date_format = check_date_format(*format);
    } catch (const Error& error) {
      options.reject("date_format", error.message(), error.hint());
    }
  }
}

JsonTypes json_types_named(std::string_view name) {
  if (name == "mongodb") return JsonTypes::kMongodb;
  return name == "dynamodb" ? JsonTypes::kDynamodb : JsonTypes::kPlain;
}

}  // namespace

std::vector<Option> reading_keys(bool with_archives) {
  using enum OptionType;
  return {
      {.name = "format",
       .help = "The files' format; found from their content if unset.",
       .choices = format_names(with_archives)},
      {.name = "encoding",
       .help = "The encoding of text files that have no byte-order mark, as iconv names it. "
               "If unset, a CSV file that is not valid UTF-8 fails."},
      {.name = "delimiter", .help = "The character between CSV cells; detected if unset."},
      {.name = "quote",
       .help = "The character around quoted CSV cells, or `none`; detected if unset."},
      {.name = "escape",
       .help = "The character before a quote inside a quoted CSV cell; detected if unset."},
      {.name = "comment",
       .help = "The text that starts the CSV lines to leave out, or `none`; detected if unset."},
      {.name = "header",
       .type = kBoolean,
       .help = "Whether CSV files and sheets have a header; detected if unset. Without one, "
               "columns are `column_1` and so on."},
      row_count("skip_rows", "The number of lines above a header; detected if unset."),
      row_count("skip_after_header",
                "The number of rows between the header and the data; detected if unset."),
      row_count("skip_footer", "The number of rows below the data; detected if unset."),
      {.name = "decimal_separator",
       .help = "The decimal mark in CSV numbers. The other mark may then separate thousands.",
       .choices = {".", ","}},
      {.name = "date_format",
       .help = "How dates other than ISO ones are written, as in `%d/%m/%Y`."},
      {.name = "null_values", .type = kExactList, .help = "CSV cells that are null in any column."},
      {.name = "sheet", .help = "The one sheet to read of each workbook; all of them if unset."},
      {.name = "record_tag", .help = "The XML element that is a record; detected if unset."},
      {.name = "json_types",
       .help = "Whether JSON values carry their types, as in MongoDB's extended JSON or DynamoDB's "
               "exports.",
       .choices = {"plain", "mongodb", "dynamodb"}},
  };
}

Reading overlay_reading(Reading base, const Options& options) {
  if (const auto format = options.optional_text("format")) {
    base.is_archive = std::ranges::contains(kArchiveFormats, *format);
    base.format = base.is_archive ? "" : *format;
  }
  base.encoding = options.optional_text("encoding").value_or(base.encoding);
  if (options.has("encoding") && !is_known_encoding(base.encoding)) {
    options.reject(
        "encoding", "this is not a known encoding",
        "Use iconv's name for it, such as utf-8, utf-16le, windows-1252, iso-8859-1 or shift_jis.");
  }
  read_delimiter(options, base.csv);
  read_quoting(options, base.csv);
  read_layout(options, base.csv);
  read_spelling(options, base.spelling);
  base.sheet = options.optional_text("sheet").value_or(base.sheet);
  base.record_tag = options.optional_text("record_tag").value_or(base.record_tag);
  if (options.has("json_types")) base.json_types = json_types_named(options.text("json_types"));
  return base;
}

}  // namespace skippr
