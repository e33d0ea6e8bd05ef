#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "connector/sink.h"
#include "sinks/sql/database.h"

namespace skippr::warehouse {

using Connect = std::function<std::unique_ptr<Database>(const std::stop_token&)>;

struct SinkSettings {
  /// As Dialect::max_columns.
  std::size_t max_columns = 0;
  /// Outside a mirror, a row that a constraint or a trigger refuses is rejected, and does not wait.
  bool rejects_violations = false;
};

/// A sink for any SQL warehouse. Each batch is one transaction, marker included: an append or a
/// whole table is copied straight in, and the rest by way of a scratch table. `stop` serves the
/// calls that bring none of their own.
std::unique_ptr<Sink> make_sql_sink(Connect connect, std::stop_token stop,
                                    SinkSettings settings = {});

}  // namespace skippr::warehouse
