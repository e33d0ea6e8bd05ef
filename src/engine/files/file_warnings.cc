#include "engine/files/file_warnings.h"

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <fmt/ranges.h>

#include "base/text.h"
#include "engine/files/feed.h"
#include "engine/ingest/replacements.h"

namespace skippr {
namespace {

constexpr std::size_t kNamedFiles = 5;

}  // namespace

void warn_of_held_replacement(std::string_view group, const Logger& log) {
  log.warn("nothing is replaced in {} until every one of its files can be read",
           group.empty() ? "any table" : group);
}

void warn_of_displaced(const std::set<std::int64_t>& ids, const Inventory& inventory,
                       const Logger& log) {
  std::vector<std::string> files;
  for (const ListedFile& listed : inventory.files) {
    if (ids.contains(listed.file.id)) files.push_back(display_name(listed.file));
  }
  for (const auto& [key, record] : inventory.gone) {
    if (record.id != kNoFile && ids.contains(record.id)) files.push_back(without_marks(key));
  }
  if (files.empty()) return;
  if (const std::size_t count = files.size(); count > kNamedFiles) {
    files.resize(kNamedFiles);
    files.push_back(counted(count - kNamedFiles, "other file"));
  }
  log.warn("replace_partition displaced rows that came from {}", fmt::join(files, ", "));
}

void warn_of_twins(const Inventory& inventory, const SourcePositions& positions,
                   const Logger& log) {
  std::map<std::tuple<std::int64_t, std::uint64_t, std::uint64_t>, const ListedFile*> by_content;
  std::size_t count = 0;
  for (const ListedFile& listed : inventory.files) {
    const auto position = positions.find(listed.file.key);
    const auto record =
        position == positions.end() ? std::nullopt : parse_file_record(position->second.cursor);
    if (!record || !record->has_records) continue;
    const auto [first, is_first] = by_content.try_emplace(
        {record->position.bytes, record->position.checksum, record->path_digest.value_or(0)},
        &listed);
    const bool is_news =
        listed.state != FileState::kSame || first->second->state != FileState::kSame;
    if (is_first || !is_news || ++count > kNamedFiles) continue;
    log.warn("{} and {} are identical, and both were loaded", display_name(first->second->file),
             display_name(listed.file));
  }
  if (count > kNamedFiles) {
    log.warn("{} had the content of another", counted(count - kNamedFiles, "more file"));
  }
}

void warn_of_omitted_path_fields(const Inventory& inventory, const Pipeline& pipeline) {
  std::set<std::string> tables;
  for (const auto& [file, state, record] : inventory.files) {
    if (file.omits_path_fields && state != FileState::kSame) tables.insert(file.stream);
  }
  for (const std::string& table : tables) {
    pipeline.runtime.log.warn(
        "{} gets no columns from its `key=value` folders, since its earlier rows have none. To add "
        "them, run `{}`",
        table, refresh_command(pipeline, table));
  }
}

}  // namespace skippr
