#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "net/aws/json_client.h"
#include "schema/schema.h"
#include "schema/write_policy.h"
#include "sinks/folder/hive_folders.h"

namespace skippr {

struct GlueSettings {
  std::string database;
  /// Empty leaves it to the environment.
  std::string region;
  int concurrency = 1;
};

/// A table that is ready for more files.
struct GlueTable {
  /// The columns that those must have.
  Schema schema;
  /// Glue's TableInput.
  nlohmann::json definition;
};

/// Hive tables of Parquet files, in one Glue database. Every call may be repeated.
class GlueCatalog {
 public:
  GlueCatalog(GlueSettings settings, std::stop_token stop);

  /// Throws if Glue is out of reach, or has a table of that name that is not at `location`.
  void probe(const std::string& table, const std::string& location);

  /// Creates the database and the table, or adds what `schema` has to the table and its
  /// partitions. Throws kConfig, and changes nothing, if files of both kinds could not be read.
  /// Under kReplaceTable, the table gets the columns of `schema` and no others.
  GlueTable prepare(const std::string& table, const std::string& location, const Schema& schema,
                    const std::vector<std::string>& folder_keys, WritePolicy policy);

  /// Those that Glue has already are left as they are.
  void add_partitions(const GlueTable& table, const std::set<HivePartition>& partitions);

 private:
  std::optional<nlohmann::json> find(const std::string& name, const std::string& location);

  // These return false if another writer got there first.
  bool create(const nlohmann::json& definition);
  bool update(const nlohmann::json& definition, const nlohmann::json& stored);

  void update_partitions(const nlohmann::json& definition);

  GlueSettings settings_;
  aws::JsonClient client_;
};

}  // namespace skippr
