#include "engine/distributed/messages.h"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/version.h"
#include "connector/remote/wire.h"
#include "schema/schema_json.h"

using Json = nlohmann::json;

template <>
struct nlohmann::adl_serializer<skippr::Error> {
  static void to_json(Json& json, const skippr::Error& error) {
    json = Json::array({error.kind(), error.message(), error.hint()});
  }
  static skippr::Error from_json(const Json& json) {
    return {json.at(0).get<skippr::ErrorKind>(), json.at(1), json.at(2)};
  }
};

namespace skippr {
namespace {

void for_each_field(auto& field, const auto& visit) {
  visit(field);
  for (auto& child : field.children) for_each_field(child, visit);
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by their arguments' namespace.

/// The stored form leaves out the bindings.
void to_json(Json& json, const Schema& schema) {
  std::string bindings;
  for_each_field(schema.root,
                 [&](const Field& field) { bindings += static_cast<char>(field.binding); });
  json = Json::array({schema_to_json(schema), bindings});
}

void from_json(const Json& json, Schema& schema) {
  schema = schema_from_json(json.at(0).get<std::string>());
  const std::string bindings = json.at(1);
  std::size_t next = 0;
  for_each_field(schema.root,
                 [&](Field& field) { field.binding = static_cast<Binding>(bindings.at(next++)); });
}

void to_json(Json& json, const std::shared_ptr<const Schema>& schema) { json = *schema; }

void from_json(const Json& json, std::shared_ptr<const Schema>& schema) {
  schema = std::make_shared<const Schema>(json.get<Schema>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemberPlace, at, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Packing, uri, size, last_write, members, sheet)

void to_json(Json& json, const std::shared_ptr<const Packing>& packing) {
  if (packing) json = *packing;
}

void from_json(const Json& json, std::shared_ptr<const Packing>& packing) {
  if (!json.is_null()) packing = std::make_shared<const Packing>(json.get<Packing>());
}

// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConfigValue, kind, text, children, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerConfig, pipeline, folder, skippr, options, source,
                                   source_plugin, keeps_deadletters, frozen_types, has_one_table,
                                   too_large_to_rewrite, max_sink_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, key, uri, stream, size, version, packing, is_watched,
                                   must_be_whole, omits_path_fields, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourcePosition, version, cursor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextRange, begin, end, first_line, in_array)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FilePart, range, checksum, position, resumed, is_last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableState, schema, rows, schema_is_settled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WalState, last_commit, tables, spent_field_ids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExpectedDeadletters, fingerprints, file_keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, kind, config, files, positions, wal, part_bytes, part,
                                   schemas, place, deadletter_keys, expected_deadletters,
                                   encode_for, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EncodedFiles, files, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ForeignSegments, began_at, schema, segments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordCounts, read, committed, deadlettered, filtered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowOrigin, table, file, partition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, counts, rows, cut_times, error_cells, examples,
                                   rows_by_origin, deadletters_by_origin, recurring)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ForeignRows, schemas, needs_exact_base, tables, tally)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut::Sort, what, rows, quote)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut, sorts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskOutcome, error, warnings, parts, rows, positions, failures,
                                   failed_files, files, bytes, left_out, encoded)

namespace {

std::string seal(Json content) {
  return to_wire(Json::array({std::string(version()), std::move(content)}));
}

Json unseal(std::string_view message) {
  Json sealed = from_wire<Json>(message);
  if (const std::string theirs = sealed.at(0); theirs != version()) {
    throw Error(ErrorKind::kConfig,
                fmt::format("the cluster has both Skippr {} and {}", theirs, version()),
                "Install the same version on the driver and on every node.");
  }
  return std::move(sealed.at(1));
}

}  // namespace

std::string encode(const Task& task) { return seal(task); }
std::string encode(const TaskOutcome& outcome) { return seal(outcome); }
Task decode_task(std::string_view message) { return unseal(message).get<Task>(); }
TaskOutcome decode_outcome(std::string_view message) { return unseal(message).get<TaskOutcome>(); }

}  // namespace skippr
