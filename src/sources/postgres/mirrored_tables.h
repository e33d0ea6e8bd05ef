#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sources/postgres/publication.h"

namespace skippr::postgres::source {

/// What a mirror lacks, and no change will bring.
struct Shortfall {
  /// Nothing less than a new copy of the table will do.
  bool is_whole = false;
  /// Otherwise, the partitions that may have come with rows.
  std::vector<Oid> parts;

  bool is_none() const { return !is_whole && parts.empty(); }
};

/// The tables that have been copied, each with the definition that it last had. Postgres sends no
/// changes for what a new definition does to rows, so that must be told from the catalog.
class MirroredTables {
 public:
  /// Reads what to_text() wrote.
  explicit MirroredTables(const std::string& text = {});

  std::string to_text() const;

  /// Whether the stream has had a table before.
  bool knows(const Route& route) const { return entries_.contains(route.origin.stream); }

  /// Whether it was of this table, with every change since.
  bool follows(const Route& route, const Publication& publication) const;

  /// Whether a migration has changed its columns, or values in them, beyond adding null ones.
  /// `catalog` must be the one that described the route's table.
  bool has_migrated(const Route& route, Catalog& catalog) const;

  /// Whether two rows may have had the same key at some time since the table was recorded, though
  /// an index forbids that now or did then.
  bool key_has_lapsed(const Route& route) const;

  /// Whether the table is known to have had another key of its own, or none.
  bool has_other_key(const Route& route) const;

  bool has_new_columns(const Route& route) const;

  Shortfall shortfall(const Route& route, const Publication& publication, Catalog& catalog) const;

  void record(const Route& route, const Publication& publication = {});

  /// Notes that changes to it are passed over, so that only a new copy will do.
  void invalidate(const Route& route);

  // No copy makes up for the changes that a log has missed. So one that stops keeps a place of its
  // own in the server's log, and resumes from there.

  bool was_log(const Route& route) const;
  std::optional<Lsn> resume_lsn(const std::string& stream) const;
  std::optional<Lsn> resume_lsn(const Route& route) const {
    return resume_lsn(route.origin.stream);
  }
  void set_resume_lsn(const Route& route, std::optional<Lsn> place);
  /// The earliest place of any, or `otherwise` if that is earlier.
  Lsn earliest_resume_lsn(Lsn otherwise) const;

  void forget(const std::string& stream) { entries_.erase(stream); }

  /// The changes to any other table are about to be passed over.
  void invalidate_others(std::span<const Route> routes);

 private:
  /// docs/format.md has their spelling.
  struct Entry {
    std::string identity;
    std::string key_types;
    std::string columns;
    std::string alterations;
    std::string parts;
    /// Empty if it is not known.
    std::string dependencies;
    std::optional<Lsn> resume_lsn;
    std::string key_indexes;
    /// Empty if neither it nor `key_indexes` is known.
    std::string own_key;
  };

  static Entry entry_of(const Route& route, const Publication& publication);

  /// By stream.
  std::map<std::string, Entry> entries_;
};

}  // namespace skippr::postgres::source
