#pragma once

#include "sources/kafka/client.h"
#include "sources/kafka/format.h"

namespace skippr::kafka {

/// Whether any message from `starts` and before `ends` passes the test. It reads them with a client
/// of its own, so no other loses its place.
bool search_messages(const Settings& settings, Offsets starts, const Offsets& ends,
                     const MessageTest& test);

}  // namespace skippr::kafka
