#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connector/sink.h"
#include "sinks/sql/table.h"

namespace skippr::warehouse {

/// "a, b", quoted, with `prefix` before each.
std::string column_list(std::span<const Column> columns, std::string_view prefix = {});

/// Creates a scratch table of these columns, and returns it as SQL.
std::string create_scratch(Database& database, std::string_view word,
                           std::span<const Column> columns);

/// A scratch table for the rows of one batch, and the statements that apply them to their table.
class Staging {
 public:
  /// `targets` are the table's columns. All the arguments must outlive it.
  Staging(Table& table, std::span<const Column> targets, const Delivery& delivery,
          const Batch& batch);

  const std::string& sql() const { return sql_; }
  /// The targets, then any mutation, then the position.
  std::span<const Column> columns() const { return columns_; }

  /// Those of them that a delete needs, which end with the same two.
  std::vector<Column> columns_of_deletes() const;

  /// Call this before the rows are in, to have it refuse a key that is too large for index_key().
  void limit_keys();

  /// Call this once the rows are in. With `in_ranges` they will be applied a few at a time.
  void finish(bool in_ranges);

  /// Deletes the table's rows in the partitions that staged rows fall in, and counts them.
  std::int64_t clear_partitions();

  /// How many of the table's rows have a staged row's key.
  std::int64_t count_matches();

  /// Inserts or merges the rows from position `begin` up to `end`.
  void apply(std::int64_t begin, std::int64_t end);

  /// Makes later merges quick.
  void index_key();

 private:
  /// A single value in the rows of `alias`, which is "s.", "t." or empty.
  struct Value {
    std::string sql;
    Type type;
    bool is_member = false;
  };
  Value value(int field_id, std::string_view alias) const;
  std::string partition_value(const PartitionKey& key, std::string_view alias) const;
  std::string equal(int field_id, const std::string& left, const std::string& right) const;
  std::string version(std::string_view alias) const;
  std::string is_delete(std::string_view alias) const;
  std::string own(std::string_view word) const;
  std::string same_key() const;
  std::string winners(const std::string& range) const;
  std::vector<std::string> indexed_values() const;
  std::string is_newer() const;
  std::string assignments() const;
  std::string merge(const std::string& range) const;
  std::string merge_in_steps(const std::string& range) const;

  Table& table_;
  Database& database_;
  const Batch& batch_;
  std::span<const Column> targets_;
  std::vector<Column> columns_;
  std::string sql_;
  /// For each key or partition field, whether some staged row has a null there.
  std::map<int, bool> has_nulls_;
};

}  // namespace skippr::warehouse
