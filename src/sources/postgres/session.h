#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sources/postgres/settings.h"

namespace skippr::postgres::source {

enum class Protocol : std::uint8_t { kSql, kReplication };

/// A session that spells values one way whatever the server's or the role's settings, and that no
/// timeout of theirs cuts short.
std::unique_ptr<Connection> open_session(const Settings& settings,
                                         Protocol protocol = Protocol::kSql);

/// The modes of a Transaction that sees the database as it was at one moment.
inline constexpr std::string_view kOneSnapshot = "ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// Makes that the moment which another session has exported. It comes before any query.
void import_snapshot(Connection& session, const std::string& exported);

}  // namespace skippr::postgres::source
