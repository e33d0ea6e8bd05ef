#pragma once

#include <string>

#include "connector/audit.h"
#include "store/object_store.h"

namespace skippr {

/// Counts the rows of every file below the URI `location` that a reader of the folder would take.
Holdings audit_folder(ObjectStore& store, const std::string& location, const Audit& request);

}  // namespace skippr
