#pragma once

#include <string>

#include "connector/sink.h"
#include "sinks/sql/database.h"

namespace skippr::warehouse {

/// A mirror may go without a row only if it would not keep it anyway. Throws kSource unless each of
/// the batch's `rejections` is a delete, or loses its key to another change in the WAL. So a value
/// that is corrected in the source stops the table no longer. `where` names the table.
void require_superseded(const Rejections& rejections, const Delivery& delivery, const Batch& batch,
                        const std::string& where);

}  // namespace skippr::warehouse
