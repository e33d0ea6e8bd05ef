#include "engine/files/file_refusals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ingest/replacements.h"
#include "sources/common/file_rules.h"

namespace skippr {

Error refusal_of_change(const ListedFile& listed, bool can_replace) {
  if (listed.state == FileState::kCut) {
    return {ErrorKind::kSource,
            "its last row was loaded before its writer had finished it, or its new rows show that "
            "earlier ones were misread",
            can_replace ? "Set the source's `on_file_change: replace` to correct its rows."
                        : "The sink cannot take that row back. Correct it there, delete the file, "
                          "and add what it has after that row as a new file."};
  }
  return {ErrorKind::kSource,
          listed.state == FileState::kRepartitioned
              ? "its rows were loaded with the values of other `key=value` folders, so loading it "
                "again would double them"
              : "the file was rewritten, so loading it again would double rows",
          can_replace ? "Set the source's `on_file_change` to `replace`, to swap its old rows for "
                        "the new ones, or to `append`, to keep both."
                      : "Set the source's `on_file_change` to `append` to keep both versions. To "
                        "swap them with `replace`, use an Iceberg, Postgres or Snowflake sink."};
}

Error refusal_of_copy(const SourceFile& copy, const SourceFile& original, bool has_all) {
  const std::string name = display_name(copy);
  const std::string other = display_name(original);
  return {ErrorKind::kSource,
          fmt::format("{}: it is a copy of {}{}, so loading it would double rows", name,
                      has_all ? "" : "the start of ", other),
          has_all ? fmt::format("Delete either one, or leave it out with `exclude`. Once {} is "
                                "gone, only the rows that the copy adds will load.",
                                other)
                  : fmt::format("Delete {}, or leave it out with `exclude`.", name)};
}

Error refusal_of_rerouting(const Pipeline& pipeline, const ListedFile& example,
                           const std::set<std::string>& tables, bool needs_force) {
  const std::string names = fmt::format("{}", fmt::join(tables, " --namespace "));
  return {ErrorKind::kConfig,
          fmt::format("{} was loaded into {}, but the source's `tables` has changed, and it now "
                      "belongs in {}. Nothing was loaded into {}",
                      display_name(example.file), example.record.stream, example.file.stream,
                      fmt::join(tables, ", ")),
          fmt::format("Undo the change, or load those tables again with `{}`{}.",
                      refresh_command(pipeline, names, needs_force),
                      needs_force ? ", which drops any rows that the files no longer have" : "")};
}

std::string reason_to_reload(const Pipeline& pipeline, const std::string& table,
                             const std::string& file) {
  if (pipeline.rules.policy_of(table) == WritePolicy::kMergeByKey)
    return "they have been merged with others by key";
  if (pipeline.source->rules().replaces_files()) return "its older rows do not record their file";
  return fmt::format(
      "what {} has gained shows that earlier rows were cut or misread, and they do not record "
      "their file",
      file);
}

Error refusal_of_reload(const Pipeline& pipeline, const std::string& table, const std::string& file,
                        const std::string& obstacle, bool needs_force) {
  return {ErrorKind::kSource,
          fmt::format("cannot take the rows of {} out of {}: {}. The table was not loaded again "
                      "either, since it has {}",
                      file, table, reason_to_reload(pipeline, table, file), obstacle),
          fmt::format("To load it from the files that are there now, run `{}`.",
                      refresh_command(pipeline, table, needs_force))};
}

}  // namespace skippr
