// Hive and Spark count ORC's days as java.sql.Date does: by the Julian calendar until October 1582.
#pragma once

#include <cstdint>

#include <orc/Reader.hh>

namespace skippr {

/// Whether the file has such days, by the rule of Apache's reader for Java.
bool has_hybrid_calendar(const orc::Reader& reader);

/// What to add to such a count of days since 1970, for it to have the same date in our calendar.
std::int64_t days_to_gregorian(std::int64_t hybrid_days);

}  // namespace skippr
