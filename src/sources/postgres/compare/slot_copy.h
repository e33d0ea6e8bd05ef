#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sources/postgres/pgoutput.h"
#include "sources/postgres/settings.h"

namespace skippr::postgres::source {

/// The changes to some tables in one stretch of the log.
struct LogRange {
  std::set<Oid> tables;
  Lsn from = 0;
  Lsn to = 0;
};

/// A temporary copy of the pipeline's replication slot. It shows the changes that the mirror has
/// yet to get, whether or not a sync is reading them, and goes with this object.
class SlotCopy {
 public:
  /// A cell for each wanted column.
  using Visit = std::function<void(const Tuple&)>;

  /// `settings` must outlive it.
  explicit SlotCopy(const Settings& settings);
  SlotCopy(const SlotCopy&) = delete;
  SlotCopy& operator=(const SlotCopy&) = delete;
  ~SlotCopy();

  bool is_open() const { return session_.is_open(); }

  /// Copies the slot as it is now. If that fails, it is read() that throws.
  void renew();

  /// Shows `columns` of each changed row, before and after. False if a table was truncated.
  bool read(const LogRange& range, const std::vector<std::string>& columns, const Visit& visit);

 private:
  void drop();
  void await_flush(Lsn end);

  const Settings& settings_;
  Connection session_;
  std::string name_;
  std::optional<Error> failure_;
};

/// Every transaction that the session's snapshot shows has committed before this.
Lsn read_end_of_log(Connection& session);

}  // namespace skippr::postgres::source
