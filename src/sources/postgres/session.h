#pragma once

#include <cstdint>
#include <memory>

#include "sources/postgres/settings.h"

namespace skippr::postgres::source {

enum class Protocol : std::uint8_t { kSql, kReplication };

/// A session that spells values one way whatever the server's or the role's settings, and that no
/// timeout of theirs cuts short.
std::unique_ptr<Connection> open_session(const Settings& settings,
                                         Protocol protocol = Protocol::kSql);

}  // namespace skippr::postgres::source
