// With no log to read, a row's `xmin` tells whether it was written after the last sync. So each
// sync records its horizon: the transactions that had ended before its copies began.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connector/stream_source.h"
#include "sources/postgres/settings.h"

namespace skippr::postgres::source {

using Subscribe = std::unique_ptr<Subscription> (*)(const Settings&, Intake&);

/// The subscription that `subscribe` makes, which also settles the horizon as it ends.
std::unique_ptr<Subscription> with_horizon(Subscribe subscribe, const Settings& settings,
                                           Intake& intake);

/// An SQL condition for the rows that were written since. Nothing if no sync has recorded one.
std::optional<std::string> written_since_last_sync(const Positions& positions);

}  // namespace skippr::postgres::source
