#pragma once

#include <string>

#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// The current snapshot of the table `name`, for SQL to read.
Landed read_landed(const Lake& lake, const std::string& name);

}  // namespace skippr
