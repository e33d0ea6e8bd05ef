#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/postgres/connection.h"

namespace skippr::postgres::source {

/// The transactions that had ended at some moment, so that every later snapshot shows their rows.
/// Unlike a `pg_snapshot` it accounts for subtransactions, and is complete on a standby.
class EndedTransactions {
 public:
  static EndedTransactions now(Connection& session);

  explicit EndedTransactions(std::string_view text);
  std::string to_text() const;

  /// False if the server has gone back in time, as a standby that lags behind another has.
  bool includes(const EndedTransactions& earlier) const;

  /// Whether a transaction that was running at the `earlier` moment still is.
  bool lacks_any_begun_by(const EndedTransactions& earlier) const;

  /// An SQL condition that holds if one of them wrote the row. A row's `xmin` has only 32 bits, so
  /// one that is 2^32 transactions old passes for new. A new one never passes for old.
  std::string wrote_row() const;

 private:
  EndedTransactions() = default;

  bool contains(std::int64_t id) const;

  /// In rising order, where the runs of ids that have not ended begin and end. The last has no end.
  std::vector<std::int64_t> bounds_;
};

/// Transaction ids can be compared only while this stays the same. A restore or a failover, after
/// which the server may use them again, changes it.
std::string read_id_space(Connection& session);

}  // namespace skippr::postgres::source
