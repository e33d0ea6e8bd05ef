#pragma once

#include <string>
#include <vector>

#include "decode/formats/xml/outline.h"

namespace skippr::xml {

/// The shape of a document's records, or null if it is an empty list. Throws kSource if
/// `record_tag` names none of its elements, or is empty where the document leaves a real doubt.
const Shape* choose_records(const Outline& outline, const std::string& record_tag);

/// The paths of the data that is in no record, as in "export/header" and "export/@date".
std::vector<std::string> paths_outside(const Outline& outline, const Shape* records);

}  // namespace skippr::xml
