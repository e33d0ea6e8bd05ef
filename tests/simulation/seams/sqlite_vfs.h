#pragma once

namespace skippr::simulation {

/// From now on, SQLite's files on a Machine's disk are read and written through that machine.
void register_sqlite_vfs();

}  // namespace skippr::simulation
