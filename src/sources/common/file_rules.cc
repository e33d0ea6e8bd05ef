#include "sources/common/file_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "connector/stream_source.h"
#include "schema/names.h"

namespace skippr {
namespace {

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
  constexpr auto kNames = std::to_array<std::string_view>(
      {"_SUCCESS", "skippr.yml", "skippr.yaml", "skipprd.yml", "skipprd.yaml"});
  // A partition's value may end in any way, so that one is not passed over in silence.
  return name.starts_with('.') || std::ranges::contains(kNames, name) ||
         (is_unfinished(name) && !name.contains('='));
}

/// Whether the pattern names an archive or a workbook at `path`, and goes on inside it.
bool leads_into(std::string_view pattern, std::string_view path) {
  for (std::size_t end = 0; (end = pattern.find('/', end + 1)) != std::string_view::npos;) {
    const std::string_view start = pattern.substr(0, end);
    if (names_container(start) && glob_matches(start, path)) return true;
  }
  return false;
}

/// Whether the pattern matches the file, something around it, or something inside it.
bool reaches(std::string_view pattern, const FilePath& path) {
  const auto matches = [&](const std::string& level) { return glob_matches(pattern, level); };
  return std::ranges::any_of(path.levels, matches) ||
         (path.sheet.empty() ? leads_into(pattern, path.file()) : matches(path.whole()));
}

/// What a spreadsheet calls a new sheet, in its common languages.
bool is_default_sheet_name(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"sheet",  "worksheet", "tabelle", "tabellenblatt", "feuil", "feuille", "hoja",
       "foglio", "planilha",  "plan",    "folha",         "blad",  "ark",     "taul",
       "arkusz", "list",      "munka",   "sayfa",         "foaie", "hárok",   "Лист",
       "Аркуш",  "Φύλλο",     "工作表",  "シート",        "시트"});
  const std::string_view word = name.substr(0, name.find_last_not_of("0123456789 ") + 1);
  // "List" and "Plan" are defaults only with their number.
  if (word == name && !equals_ignoring_case(name, "sheet") && name != "Worksheet") return false;
  return name.size() - word.size() <= 2 && std::ranges::any_of(kNames, [&](std::string_view each) {
           return equals_ignoring_case(each, word);
         });
}

std::string with_sheet_name(const std::string& table, const FilePath& path) {
  return table_name(table + ' ' + path.sheet);
}

std::optional<OnFileChange> read_on_change(const Options& options) {
  if (!options.is_set("on_file_change")) return std::nullopt;
  const std::string& choice = options.text("on_file_change");
  if (choice == "fail") return OnFileChange::kFail;
  return choice == "replace" ? OnFileChange::kReplace : OnFileChange::kAppend;
}

std::vector<TableEntry> read_entries(const Options& options, const Reading& inherited) {
  std::vector<TableEntry> entries;
  for (const auto& [name, block] : options.object_map("tables")) {
    TableEntry entry{table_name(name), anchored(block.list("glob")),
                     overlay_reading(inherited, block)};
    if (entry.table.empty() || entry.table.size() > kMaxTableNameBytes) {
      options.reject("tables." + name, "this cannot name a table",
                     "Use letters, digits and underscores, 200 at most.");
    }
    if (std::ranges::contains(entries, entry.table, &TableEntry::table)) {
      options.reject("tables." + name, "an earlier entry names the table " + entry.table + " too",
                     "Give one entry both patterns, or rename one.");
    }
    if (entry.globs.empty()) block.reject("glob", "must have a pattern", "Write sales_*.csv, say.");
    for (std::string& pattern : entry.globs) pattern = ascii_lower(pattern);
    entries.push_back(std::move(entry));
  }
  return entries;
}

Option tables_option() {
  Option tables{.name = "tables",
                .type = OptionType::kObjectMap,
                .help =
                    "Tables by name, each with the patterns of its files and any reading keys "
                    "that differ from the source's.",
                .members = {{.name = "glob",
                             .type = OptionType::kList,
                             .help = "The table's files, matched in any case.",
                             .required = true}}};
  tables.members.append_range(reading_keys(/*with_archives=*/true));
  return tables;
}

}  // namespace

std::vector<Option> with_file_options(std::vector<Option> own) {
  using enum OptionType;
  own.append_range(std::vector<Option>{
      {.name = "namespace_from",
       .help = "Without `namespace`, whether a file's first-level folder or its own name gives its "
               "table.",
       .default_value = "folder",
       .choices = {"folder", "file"}},
      tables_option(),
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
  });
  own.append_range(reading_keys(/*with_archives=*/true));
  return with_source_options(std::move(own));
}

std::vector<Option> with_format_options(std::vector<Option> own) {
  own.append_range(reading_keys(/*with_archives=*/false));
  return with_source_options(std::move(own));
}

FileRules::FileRules(const Options& options, std::string_view pipeline, PathOfKey path_of_key)
    : FileRules(for_one_input(options, pipeline)) {
  on_change = read_on_change(options);
  removes_deleted = options.text("on_file_delete") == "remove";
  path_of_key_ = std::move(path_of_key);
  stream_from_file_ = options.text("namespace_from") == "file";
  globs_ = anchored(options.list("glob"));
  excludes_ = anchored(options.list("exclude"));
  entries_ = read_entries(options, read);
}

FileRules FileRules::for_one_input(const Options& options, std::string_view pipeline) {
  FileRules rules;
  rules.read = overlay_reading({}, options);
  rules.single_stream = skippr::single_stream(options);
  rules.default_stream_ = table_name(pipeline);
  if (rules.default_stream_.empty()) rules.default_stream_ = "records";
  return rules;
}

FilePath FileRules::path_of(const std::string& key) const {
  const std::size_t sheet = key.find(kSheetMark);
  const std::string file = key.substr(0, sheet);
  std::size_t end = file.find(kMemberMark);
  FilePath path{.levels = {path_of_key_(file.substr(0, end))}};
  while (end != std::string::npos) {
    const std::size_t begin = end + kMemberMark.size();
    end = file.find(kMemberMark, begin);
    path = path.with_member(file.substr(begin, end - begin));
  }
  if (sheet != std::string::npos) path.sheet = key.substr(sheet + kSheetMark.size());
  return path;
}

bool FileRules::skips(std::string_view path) const {
  return std::ranges::any_of(split(path, '/'), is_leftover) || excludes(path);
}

bool FileRules::excludes(std::string_view path) const {
  return std::ranges::any_of(
      excludes_, [&](const std::string& pattern) { return glob_matches(pattern + "/**", path); });
}

bool FileRules::admits(const FilePath& path) const {
  const std::size_t depth = path.levels.size() - 1;
  const std::string own = path.file().substr(depth > 0 ? path.levels[depth - 1].size() + 1 : 0);
  if (path.sheet.empty() &&
      (is_unfinished(own) || std::ranges::any_of(split(own, '/'), is_leftover)))
    return false;
  if (excludes(path.whole())) return false;
  // Inside a file count only the patterns that chose it, unless none did, and `path` names it.
  const FilePath stored{.levels = {path.levels.front()}};
  const auto has_chosen = [&](const std::string& pattern) { return reaches(pattern, stored); };
  const bool is_chosen = std::ranges::any_of(globs_, has_chosen);
  return globs_.empty() || std::ranges::any_of(globs_, [&](const std::string& pattern) {
           return (!is_chosen || has_chosen(pattern)) && reaches(pattern, path);
         });
}

std::vector<std::string> FileRules::all_globs() const {
  std::vector<std::string> globs = globs_;
  for (const TableEntry& entry : entries_) globs.append_range(entry.globs);
  return globs;
}

std::vector<const TableEntry*> FileRules::entries_of(const FilePath& path) const {
  std::vector<const TableEntry*> found;
  for (const TableEntry& entry : entries_) {
    const std::string& sheet = entry.read.sheet;
    if (!path.sheet.empty() && !sheet.empty() && !equals_ignoring_case(sheet, path.sheet)) continue;
    if (std::ranges::any_of(entry.globs, [&](const auto& glob) { return path.matches(glob); }))
      found.push_back(&entry);
  }
  return found;
}

std::string FileRules::named_stream_of(const FilePath& path) const {
  if (stream_from_file_) {
    const std::string_view file = last_part(path.file());
    return table_name(file.substr(0, file.find('.')));
  }
  const std::string_view stored = path.levels.front();
  const std::string_view folder = stored.substr(0, stored.find('/'));
  const bool names_table = folder != stored && starts_with_letter(folder) && !folder.contains('=');
  return names_table ? table_name(folder) : "";
}

std::string FileRules::stream_of(const FilePath& path, bool has_siblings) const {
  const std::vector<const TableEntry*> entries = entries_of(path);
  if (entries.empty()) return usual_stream_of(path, has_siblings);
  const TableEntry& entry = *entries.front();
  return has_siblings && entry.read.sheet.empty() ? with_sheet_name(entry.table, path)
                                                  : entry.table;
}

std::string FileRules::usual_stream_of(const FilePath& path, bool has_siblings) const {
  if (!single_stream.empty()) return single_stream;
  if (const std::string name = named_stream_of(path); !name.empty())
    return has_siblings ? with_sheet_name(name, path) : name;
  const std::string sheet = path.sheet.empty() ? "" : table_name(path.sheet);
  const bool is_nameless = sheet.empty() || (!has_siblings && is_default_sheet_name(path.sheet));
  return is_nameless ? default_stream_ : sheet;
}

bool FileRules::feeds(const std::string& key, const std::string& stream) const {
  const FilePath path = path_of(key);
  return stream_of(path) == stream ||
         (!path.sheet.empty() && stream_of(path, /*has_siblings=*/true) == stream);
}

bool FileRules::is_routed(const std::string& key) const {
  return !entries_.empty() && !entries_of(path_of(key)).empty();
}

const Reading& FileRules::read_options(const SourceFile& file) const {
  if (entries_.empty()) return read;
  const auto entries = entries_of(path_of(file.key));
  if (!entries.empty() && entries.front()->table == file.stream) return entries.front()->read;
  // A file that has moved keeps its table, and so the keys of that.
  const auto kept = std::ranges::find(entries_, file.stream, &TableEntry::table);
  if (kept != entries_.end() && !feeds(file.key, file.stream)) return kept->read;
  return entries.empty() ? read : entries.front()->read;
}

std::shared_ptr<const std::vector<PathField>> FileRules::path_fields_of(
    const SourceFile& file) const {
  if (file.omits_path_fields || !file.key.contains('=')) return nullptr;
  std::vector<PathField> fields = path_of(file.key).fields();
  if (fields.empty()) return nullptr;
  return std::make_shared<const std::vector<PathField>>(std::move(fields));
}

std::map<std::string, Spelling> FileRules::table_spellings() const {
  std::map<std::string, Spelling> spellings;
  for (const TableEntry& entry : entries_) spellings[entry.table] = entry.read.spelling;
  return spellings;
}

}  // namespace skippr
