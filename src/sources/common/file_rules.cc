#include "sources/common/file_rules.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <span>

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"
#include "connector/stream_source.h"
#include "decode/input/encoding.h"
#include "decode/input/format.h"
#include "decode/values/dates.h"
#include "schema/names.h"

namespace skippr {
namespace {

bool parts_match(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty()) return path.empty();
  if (pattern.front() == "**") {
    return parts_match(pattern.subspan(1), path) ||
           (!path.empty() && parts_match(pattern, path.subspan(1)));
  }
  return !path.empty() && ::fnmatch(pattern.front().c_str(), path.front().c_str(), 0) == 0 &&
         parts_match(pattern.subspan(1), path.subspan(1));
}

/// As in .gitignore, a pattern with no slash inside it applies at any depth.
std::vector<std::string> anchored(std::vector<std::string> patterns) {
  for (std::string& pattern : patterns) {
    if (pattern.ends_with('/')) pattern.pop_back();
    if (!pattern.contains('/')) pattern.insert(0, "**/");
    if (pattern.starts_with("./")) pattern.erase(0, 1);
    if (pattern.starts_with('/')) pattern.erase(0, 1);
  }
  return patterns;
}

bool is_leftover(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>({".crc", ".tmp", ".part"});
  constexpr auto kNames = std::to_array<std::string_view>(
      {"_SUCCESS", "skippr.yml", "skippr.yaml", "skipprd.yml", "skipprd.yaml"});
  return name.starts_with('.') || std::ranges::contains(kNames, name) ||
         std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

ReadOptions read_options(const Options& options) {
  ReadOptions read{
      .format = options.optional_text("format").value_or(""),
      .encoding = options.optional_text("encoding").value_or(""),
      .csv = {.header = options.boolean("header"), .null_values = options.list("null_values")}};
  if (options.has("encoding") && !is_known_encoding(read.encoding)) {
    options.reject(
        "encoding", "this is not a known encoding",
        "Use iconv's name for it, such as utf-8, utf-16le, windows-1252, iso-8859-1 or shift_jis.");
  }
  if (auto delimiter = options.optional_text("delimiter")) {
    if (*delimiter == "\\t" || equals_ignoring_case(*delimiter, "tab")) *delimiter = "\t";
    if (delimiter->size() != 1 || delimiter->find_first_of("\"\r\n") == 0) {
      options.reject("delimiter", "a delimiter is one ASCII character other than a quote",
                     "Write \";\", \"|\" or tab, for example.");
    }
    read.csv.delimiter = delimiter->front();
  }
  if (options.has("skip_rows")) read.csv.skip_rows = static_cast<int>(options.integer("skip_rows"));
  return read;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const FileFormat& format : file_formats()) names.emplace_back(format.name);
  return names;
}

std::optional<OnFileChange> read_on_change(const Options& options) {
  if (!options.is_set("on_file_change")) return std::nullopt;
  const std::string& choice = options.text("on_file_change");
  if (choice == "fail") return OnFileChange::kFail;
  return choice == "replace" ? OnFileChange::kReplace : OnFileChange::kAppend;
}

Spelling read_spelling(const Options& options) {
  Spelling spelling{.decimal_separator =
                        options.optional_text("decimal_separator").value_or("")[0]};
  if (const auto format = options.optional_text("date_format")) {
    try {
      spelling.date_format = check_date_format(*format);
    } catch (const Error& error) {
      options.reject("date_format", error.message(), error.hint());
    }
  }
  return spelling;
}

}  // namespace

std::vector<Option> with_file_options(std::vector<Option> own) {
  using enum OptionType;
  const std::vector<Option> shared = {
      {.name = "namespace_from",
       .help = "Without `namespace`, whether a file's first-level folder or its own name gives its "
               "table.",
       .default_value = "folder",
       .choices = {"folder", "file"}},
      {.name = "glob",
       .type = kList,
       .help = "Read only the files that match one of these patterns."},
      {.name = "exclude",
       .type = kList,
       .help = "Skip the files and folders that match these patterns."},
      {.name = "on_file_change",
       .help = "Whether a file that was rewritten fails the run, replaces its earlier rows, or is "
               "added again in full. If unset, a table that merges by key takes it again.",
       .default_value = "fail",
       .choices = {"fail", "replace", "append"}},
      {.name = "on_file_delete",
       .help = "Whether the rows of a file that was deleted are kept or removed.",
       .default_value = "keep",
       .choices = {"keep", "remove"}},
  };
  std::ranges::copy(shared, std::back_inserter(own));
  return with_format_options(std::move(own));
}

std::vector<Option> with_format_options(std::vector<Option> own) {
  using enum OptionType;
  const std::vector<Option> shared = {
      {.name = "format",
       .help = "The files' format; found from their content if unset.",
       .choices = format_names()},
      {.name = "encoding",
       .help = "The encoding of text files that have no byte-order mark, as iconv names it. "
               "If unset, a CSV file that is not valid UTF-8 fails."},
      {.name = "delimiter", .help = "The character between CSV cells; detected if unset."},
      {.name = "header",
       .type = kBoolean,
       .help = "Whether CSV files have a header. Without one, columns are `column_1` and so on.",
       .default_value = "true"},
      {.name = "skip_rows",
       .type = kInteger,
       .help = "The number of lines above a CSV header; detected if unset.",
       .min = 0,
       .max = 1'000'000},
      {.name = "decimal_separator",
       .help = "The decimal mark in CSV numbers. The other mark may then separate thousands.",
       .choices = {".", ","}},
      {.name = "date_format",
       .help = "How dates other than ISO ones are written, as in `%d/%m/%Y`."},
      {.name = "null_values", .type = kExactList, .help = "CSV cells that are null in any column."},
  };
  std::ranges::copy(shared, std::back_inserter(own));
  return with_source_options(std::move(own));
}

FileRules::FileRules(const Options& options, std::string_view pipeline)
    : FileRules(for_one_input(options, pipeline)) {
  on_change = read_on_change(options);
  removes_deleted = options.text("on_file_delete") == "remove";
  stream_from_file_ = options.text("namespace_from") == "file";
  globs_ = anchored(options.list("glob"));
  excludes_ = anchored(options.list("exclude"));
}

FileRules FileRules::for_one_input(const Options& options, std::string_view pipeline) {
  FileRules rules;
  rules.read = read_options(options);
  rules.spelling = read_spelling(options);
  rules.single_stream = skippr::single_stream(options);
  rules.default_stream_ = table_name(pipeline);
  if (rules.default_stream_.empty()) rules.default_stream_ = "records";
  return rules;
}

bool FileRules::skips(std::string_view path) const {
  return std::ranges::any_of(split(path, '/'), is_leftover) ||
         std::ranges::any_of(excludes_, [&](const std::string& pattern) {
           return glob_matches(pattern + "/**", path);
         });
}

bool FileRules::admits(std::string_view path) const {
  const auto matches = [&](const std::string& pattern) { return glob_matches(pattern, path); };
  return !skips(path) && (globs_.empty() || std::ranges::any_of(globs_, matches));
}

std::string FileRules::stream_of(std::string_view path) const {
  if (!single_stream.empty()) return single_stream;
  std::string name;
  if (stream_from_file_) {
    const std::string_view file = path.substr(path.rfind('/') + 1);
    name = table_name(file.substr(0, file.find('.')));
  } else if (const std::string_view folder = path.substr(0, path.find('/'));
             folder != path && starts_with_letter(folder) && !folder.contains('=')) {
    name = table_name(folder);
  }
  return name.empty() ? default_stream_ : name;
}

bool glob_matches(std::string_view pattern, std::string_view path) {
  return parts_match(split(pattern, '/'), split(path, '/'));
}

}  // namespace skippr
