#include "engine/inspect/survey/survey.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/stop.h"
#include "config/reference.h"
#include "engine/files/dry_run.h"
#include "engine/files/file_run.h"
#include "engine/inspect/survey/file_name.h"
#include "engine/inspect/survey/table_globs.h"
#include "schema/names.h"
#include "sources/common/file_rules.h"

namespace skippr {
namespace {

Pipeline source_only(const Config& config, const std::string& name, const Runtime& runtime) {
  return {config.resolve(name, {ConnectorRole::kDataSource}), runtime, /*keeps_deadletters=*/true};
}

/// The table of a file that nothing else names one for.
std::string default_table(const FileRules& rules) { return rules.usual_stream_of({}); }

std::string_view without_sheet(std::string_view key) { return key.substr(0, key.find(kSheetMark)); }

std::vector<SurveyedFile> readable_files(std::span<const SourceFile> listed,
                                         const FileRules& rules) {
  const auto are_one = [](const SourceFile& a, const SourceFile& b) {
    return without_sheet(a.key) == without_sheet(b.key);
  };
  std::vector<SurveyedFile> files;
  for (const std::span<const SourceFile> parts : listed | std::views::chunk_by(are_one)) {
    if (parts.front().fault || parts.front().size == 0) continue;
    FilePath path = rules.path_of(parts.front().key).with_sheet("");
    const std::string& stored = path.levels.front();
    std::string folder = rules.usual_stream_of(path);
    if (!stored.contains('/') || table_name(stored.substr(0, stored.find('/'))) != folder)
      folder.clear();
    files.push_back({std::move(path), parts, std::move(folder)});
  }
  return files;
}

/// Gives the groups tables that no other has.
class TableNamer {
 public:
  TableNamer(std::span<const FileGroup> groups, const FileRules& rules) : rules_(rules) {
    for (const FileGroup& group : groups) ++wishes_[wish_of(group)];
  }

  /// Whoever comes first gets its wish.
  std::string name(const FileGroup& group) {
    const std::string wish = wish_of(group);
    const std::string& path = group.files.front()->path.file();
    const std::vector<FileName> names = names_along(path);
    std::string base = wish;
    if (wishes_[wish] > 1 && !group.name.empty() && names.size() > 1)
      base = usable(names[names.size() - 2].stem() + '_' + wish, group);
    std::string name = base;
    for (int number = 2; !claim(name, group); ++number) name = fmt::format("{}_{}", base, number);
    return name;
  }

 private:
  std::string home_of(const FileGroup& group) const {
    return group.folder().empty() ? default_table(rules_) : group.folder();
  }

  /// One that SQL takes without quotes, and that has room for a number or a sheet's name.
  std::string usable(const std::string& text, const FileGroup& group) const {
    const std::string name =
        table_name(starts_with_letter(text) ? text : home_of(group) + '_' + text);
    return name.size() <= kMaxTableNameBytes / 2 ? name : home_of(group);
  }

  std::string wish_of(const FileGroup& group) const { return usable(group.name, group); }

  bool claim(const std::string& name, const FileGroup& group) {
    std::set<std::string> tables{name};
    for (const SurveyedFile* file : group.files) {
      if (file->parts.size() == 1) continue;
      for (const SourceFile& sheet : file->parts)
        tables.insert(table_name(name + ' ' + sheet.packing->sheet));
    }
    if (std::ranges::any_of(tables, [&](const auto& each) { return taken_.contains(each); }))
      return false;
    taken_.merge(tables);
    return true;
  }

  const FileRules& rules_;
  std::map<std::string, int> wishes_;
  std::set<std::string> taken_;
};

/// Whether the group's files reach `table`, and are read as they should be, with no entry.
bool needs_no_entry(const FileGroup& group, const std::string& table, bool is_alone) {
  const auto is_at_home = [&](const SurveyedFile* file) {
    // With entries, a sync remarks on each file that has neither one nor a folder.
    if (!is_alone) return file->folder == table;
    return file->parts.size() > 1 || file->parts[0].stream == group.files[0]->parts[0].stream;
  };
  return group.look.json.types == JsonTypes::kPlain && std::ranges::all_of(group.files, is_at_home);
}

/// What goes into the config, and the same for people.
struct Choices {
  ConfigValue tables;
  ConfigValue namespaces;
  std::map<std::string, SurveyedTable> described;

  void add(const std::string& name, const FileLook& look, std::vector<std::string> globs) {
    SurveyedTable& table =
        described[name] = {.globs = std::move(globs), .left_out = {std::from_range, look.left_out}};
    if (!table.globs.empty()) {
      const auto escaped = table.globs | std::views::transform(escape_references);
      tables.member(name).set("glob", ConfigValue::list({std::from_range, escaped}));
    }
    if (look.json.types != JsonTypes::kPlain) {
      const char* types = look.json.types == JsonTypes::kMongodb ? "mongodb" : "dynamodb";
      tables.member(name).set("json_types", types);
      table.keys.emplace_back("json_types", types);
    }
    if (const std::string& path = look.json.record_path; !path.empty()) {
      namespaces.member(name).member("transform").set("record_field_path", escape_references(path));
      table.keys.emplace_back("record_field_path", path);
    }
  }
};

Choices choose_tables(std::vector<FileGroup> groups, std::span<const SurveyedFile> files,
                      const Pipeline& pipeline) {
  std::ranges::stable_partition(groups, [](const FileGroup& group) { return group.name.empty(); });
  TableNamer namer(groups, pipeline.source->rules());
  Choices choices;
  for (const FileGroup& group : groups) {
    throw_if_stopped(pipeline.runtime.stop);
    const std::string name = namer.name(group);
    const bool is_usual = needs_no_entry(group, name, /*is_alone=*/groups.size() == 1);
    choices.add(name, group.look,
                is_usual ? std::vector<std::string>() : choose_globs(group, files));
  }
  return choices;
}

std::vector<Error> try_out(Pipeline& pipeline, std::vector<SourceFile> files) try {
  const JournalView journal{{}, {}, [](const std::string&) { return Provenance(); }};
  return dry_run(pipeline, pipeline.rules, journal, std::move(files), pipeline.runtime.stop)
      .failures;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted) throw;
  return {error};
}

/// Asks the finished pipeline, so that nothing is promised that a sync would not do.
Survey describe_outcome(Pipeline pipeline, Choices choices, const std::set<std::string>& opened) {
  const FileRules& rules = pipeline.source->rules();
  Survey survey;
  std::map<std::string, SurveyedTable> tables;
  std::vector<SourceFile> tried;
  for (SourceFile& file : pipeline.source->list(pipeline.runtime.stop)) {
    if (file.size == 0) continue;
    if (!file.fault) {
      const auto [table, is_new] = tables.try_emplace(file.stream);
      if (is_new) {
        const auto entries = rules.entries_of(rules.path_of(file.key));
        table->second = choices.described[entries.empty() ? file.stream : entries.front()->table];
        table->second.name = file.stream;
      }
      ++table->second.files;
    }
    if (file.fault || opened.contains(file.key)) {
      tried.push_back(std::move(file));
    } else {
      ++survey.unopened_files;
    }
  }
  survey.tables.assign_range(tables | std::views::values);
  survey.failures = try_out(pipeline, std::move(tried));
  return survey;
}

}  // namespace

Survey survey_files(Config& config, const std::string& pipeline, const std::string& source,
                    const Runtime& runtime) {
  const Pipeline plain = source_only(config, pipeline, runtime);
  const std::vector<SourceFile> listed = list_files(plain, runtime.stop);
  std::vector<SurveyedFile> files = readable_files(listed, plain.source->rules());
  std::set<std::string> opened;
  const LookAt open = [&](const SourceFile& file) {
    opened.insert(file.key);
    return look_at(plain, file, runtime.stop);
  };
  Choices choices = choose_tables(group_files(files, open), files, plain);
  config.set_connector(ConnectorRole::kDataSource, source, plain.resolved.data_source->spec.plugin,
                       ConfigValue::map({{"tables", choices.tables}}));
  config.set_pipeline(pipeline, ConfigValue::map({{"namespaces", choices.namespaces}}));
  return describe_outcome(source_only(config, pipeline, {.stop = runtime.stop}), std::move(choices),
                          opened);
}

}  // namespace skippr
