#pragma once

#include <map>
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

  /// Whether the stream has had a copy of any table.
  bool knows(const Route& route) const { return entries_.contains(route.origin.stream); }

  /// Whether it was of this table, with every change since.
  bool follows(const Route& route, const Publication& publication) const;

  /// `catalog` must be the one that described the route's table.
  Shortfall shortfall(const Route& route, const Publication& publication, Catalog& catalog) const;

  /// Throws kSource if a merge key has another type by now, which its column cannot follow.
  void require_same_keys(std::span<const Route> routes) const;

  void record(const Route& route, const Publication& publication);

  void forget(const std::string& stream) { entries_.erase(stream); }

  /// Forgets the others, whose changes are about to be passed over.
  void keep_only(std::span<const Route> routes);

 private:
  /// docs/format.md has their spelling.
  struct Entry {
    std::string identity;
    std::string key_types;
    std::string columns;
    std::string alterations;
    std::string parts;
  };

  static Entry entry_of(const Route& route, const Publication& publication);

  /// By stream.
  std::map<std::string, Entry> entries_;
};

}  // namespace skippr::postgres::source
