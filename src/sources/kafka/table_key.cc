#include "sources/kafka/table_key.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "schema/names.h"

namespace skippr::kafka {
namespace {

std::vector<std::string> column_names(const Node* object) {
  std::vector<std::string> names;
  if (object == nullptr) return names;
  for (const Node& member : Children(*object)) names.push_back(column_name(member.key));
  return names;
}

bool names_shard(const std::string& column) {
  return column == column_name("__dbz__sourceIdentifier") ||
         column == column_name("__dbz__physicalTableIdentifier");
}

std::string_view top_level(std::string_view path) { return path.substr(0, path.find('.')); }

}  // namespace

TableKey::TableKey(const Settings& settings, Intake& intake, std::string stream)
    : settings_(settings),
      intake_(intake),
      stream_(std::move(stream)),
      stored_(intake, "key", stream_) {
  const std::string_view stored = stored_.get();
  if (stored.empty()) return;
  std::vector<std::string> fields = split(stored.substr(1, stored.size() - 2), ',');
  std::erase(fields, "");
  declare(std::move(fields));
}

bool TableKey::is_new(const Node* key) const {
  return !treatment_ || (key != nullptr && column_names(key) != fields_);
}

std::optional<Obstacle> TableKey::declare(const Node* key) {
  if (auto refusal = declare(column_names(key))) return refusal;
  stored_.set(fmt::format("({})", fmt::join(fields_, ",")));
  return std::nullopt;
}

std::optional<Obstacle> TableKey::declare(std::vector<std::string> fields) {
  const auto declare_by = [&](const std::vector<std::string>& key) {
    return intake_.declare(stream_, {.policy = WritePolicy::kMergeByKey,
                                     .primary_key = key,
                                     .has_mutations = true,
                                     .is_mirror = !settings_.allows_missing_schemas});
  };
  const std::string change =
      fmt::format("the key of the messages for {} changes from ({}) to ({})", stream_,
                  fmt::join(fields_, ", "), fmt::join(fields, ", "));
  const std::optional<std::string> rename = advise_rename(fields);
  StreamTreatment treatment;
  try {
    treatment = declare_by(fields);
  } catch (const Error& error) {
    if (!treatment_ || error.kind() != ErrorKind::kConfig) throw;
    if (rename) throw StreamError(stream_, {ErrorKind::kSource, change, *rename});
    throw StreamError(stream_, error.at(change));
  }
  if (treatment_ && treatment.primary_key != treatment_->primary_key) {
    declare_by(fields_);  // The changes before this one are still to be committed.
    return Obstacle{{failure::kMissingKey, change},
                    rename.value_or("Set the table's primary_key. One that differs from the old "
                                    "key needs `sync --full-refresh`."),
                    /*can_skip=*/false};
  }
  treatment_ = std::move(treatment);
  fields_ = std::move(fields);
  return std::nullopt;
}

/// Nothing unless `fields` could be the key's own under new names.
std::optional<std::string> TableKey::advise_rename(const std::vector<std::string>& fields) {
  if (!merges() || fields.size() != fields_.size()) return std::nullopt;
  const auto table = intake_.columns_of(stream_);
  if (!table) return std::nullopt;
  std::vector<std::string> statements;
  for (const auto& [old, now] : std::views::zip(fields_, fields)) {
    if (old == now) continue;
    if (table->root.child(now) != nullptr) return std::nullopt;
    statements.push_back(fmt::format("`ALTER TABLE {} RENAME COLUMN {} TO {}`", table->sql_name,
                                     sql_identifier(old), sql_identifier(now)));
  }
  return fmt::format(
      "If the source renamed its key, set `primary_key: [{}]` and `write_policy: merge_by_key`, "
      "and then run {}. If it has another "
      "key, set primary_key to columns that all changes have, and run `sync --full-refresh`.",
      fmt::join(fields, ", "), fmt::join(statements, " and "));
}

bool TableKey::has_shards() const { return std::ranges::any_of(fields_, names_shard); }

bool TableKey::merges_by_shard() const {
  return treatment_ && std::ranges::any_of(treatment_->primary_key, names_shard);
}

bool TableKey::is_merged_by(std::string_view field) const {
  return std::ranges::contains(treatment_->primary_key, column_name(field), top_level);
}

bool TableKey::may_identify(std::string_view field) const {
  return is_merged_by(field) ||
         (needs_more() && std::ranges::contains(fields_, column_name(field)));
}

bool TableKey::needs_more() const {
  return !std::ranges::all_of(treatment_->primary_key, [&](std::string_view part) {
    return std::ranges::contains(fields_, top_level(part));
  });
}

bool TableKey::needs_more_of(const Node* row) const {
  return needs_more() && std::ranges::any_of(column_names(row), [&](const std::string& name) {
           return is_merged_by(name) && !std::ranges::contains(fields_, name);
         });
}

}  // namespace skippr::kafka
