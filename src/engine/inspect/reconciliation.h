#pragma once

#include <span>
#include <vector>

#include "engine/inspect/verify.h"

namespace skippr {

/// What the journal says of one table.
struct VerifyInputs {
  /// Read before the sink was.
  std::span<const Receipt> receipts;
  /// Read after it, so that it knows every commit that the sink has.
  const WalState& wal;
  /// Changes that a user has accepted, of any table.
  std::span<const Discrepancy> accepted;
};

/// Fills in `table`, which has its name, and returns where `holdings` differ from the books.
std::vector<Discrepancy> reconcile(const Holdings& holdings, const VerifyInputs& inputs,
                                   VerifiedTable& table);

/// The rows of `table` after `commit`, held ones included, that no replacement has displaced.
std::int64_t rows_after(const WalState& wal, const std::string& table, std::int64_t commit);

}  // namespace skippr
