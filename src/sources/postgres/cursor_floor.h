// How far a view's cursor may move, given that a transaction can commit long after it chose its
// cursor values.
#pragma once

#include <stop_token>
#include <string>

#include "net/postgres/connection.h"

namespace skippr::postgres::source {

/// The highest value seen is only a candidate, until every transaction that was open at the time
/// has ended. Then it is the floor, below which no more rows are expected. Empty text is no value.
struct Floor {
  std::string value;
  std::string candidate;
  /// The transactions that were open when the candidate was seen.
  std::string awaited;

  /// `highest` is above both values or empty, and was just read. It waits up to a second.
  void raise(const std::string& highest, Connection& session, const std::stop_token& stop);
};

}  // namespace skippr::postgres::source
