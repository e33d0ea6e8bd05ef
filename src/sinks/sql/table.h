#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sinks/sql/control_table.h"
#include "sinks/sql/database.h"

namespace skippr::warehouse {

/// One table, for one turn, and the way its columns follow a schema.
///
/// Where DDL commits at once, a change still has one commit point. reshape() only adds columns that
/// nothing reads yet; commit() saves the entry that gives them their meaning; and tidy() then drops
/// and renames, in steps that a later turn can finish.
class Table {
 public:
  /// Reads its entry and its columns. A table that is gone has no marker.
  Table(Database& database, ControlTable& control, const std::string& wal_table);

  Database& database() const { return database_; }
  Entry& entry() { return entry_; }
  const std::string& name() const { return entry_.table; }
  const std::string& sql() const { return sql_; }
  /// For messages.
  std::string where() const;
  bool exists() const { return !types_.empty(); }

  /// How many columns it has, other people's included.
  std::int64_t width() const { return std::ssize(types_); }

  /// Whether reshape() would need no further column for `field`.
  bool has_column_for(const Field& field) const;

  struct Reshaping {
    /// All the rows are about to go.
    bool replaces_rows = false;
    /// A column that is new, or changes its type, gets a native type where there is one.
    bool prefers_native = false;
  };

  /// Creates the table, or makes room in it, and returns where each field's values belong for now.
  std::vector<Column> reshape(const Schema& schema, Reshaping how);

  /// Has reshape() go by names, since the field ids that the table knows are another WAL's.
  void forget_field_ids();

  /// Where the values of a field are, if the table has it.
  const OwnedColumn* column_of(int field_id) const;

  Column as_column(const Field& field, const OwnedColumn& column) const;

  struct Stored {
    Column column;
    /// Nobody else has changed its type.
    bool is_as_made = false;
  };

  /// The column that has the values of a field, or that the next load would take over for it.
  std::optional<Stored> find(const Field& field) const;

  /// Whether the entry and the columns are still as they were read.
  bool is_unchanged();

  /// A condition that says so of the entry. Nothing if the control table has none.
  std::optional<std::string> is_unchanged_in_sql() const;

  /// Saves the entry, ends the turn, and tidies.
  void commit();

  /// Drops and renames the columns that the saved entry says are due for it.
  void tidy();

 private:
  std::string type_for(const Field& field, const std::string& name, bool prefers_native) const;
  OwnedColumn place(const Field& field, const Schema& schema, Reshaping how);
  OwnedColumn keep(const Field& field, const OwnedColumn& column, Reshaping how);
  void retype_emptied(OwnedColumn& column);
  void add_spare(OwnedColumn& column);
  void add_missing(std::span<const OwnedColumn> columns);
  void take_final_name(OwnedColumn& column);
  void alter(const std::string& action);
  [[noreturn]] void throw_wrong_type(const std::string& name, const std::string& type) const;

  Database& database_;
  ControlTable& control_;
  Entry entry_;
  std::string sql_;
  /// Of the columns that it really has, by name.
  std::map<std::string, std::string> types_;
};

}  // namespace skippr::warehouse
