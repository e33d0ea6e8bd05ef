#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "decode/columns/scalar_conversion.h"

namespace skippr {

/// The column that RowWriter would make for `target` of a typed source's `array`, whose field is
/// `source`. It leaves `target` as it is, and shares no buffer that the source may reuse. A
/// shredded column stays so if its shape is the target's, unless it is a slice.
///
/// Null if a value needs the rules, or the array is of a kind that only they know. `notes` then
/// means nothing.
std::shared_ptr<arrow::ArrayData> convert_array(std::shared_ptr<arrow::Array> array,
                                                const arrow::Field& source, Field& target,
                                                ValueNotes& notes);

/// member_with_key(), which is quick if the member is at `likely_place`.
Field* member_with_key(Field& parent, std::string_view key, std::size_t likely_place);

}  // namespace skippr
