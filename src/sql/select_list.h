#pragma once

#include <map>
#include <string>

#include <arrow/type_fwd.h>

#include "schema/schema.h"

namespace skippr::sql {

/// A field with no type yet is text, which any later type can be compared with.
std::string sql_type(const Field& field);

/// Turns the columns `stored`, of a relation called `file`, into those of `schema`, by field id.
/// `field_ids` has the stored id for each of the schema's, or is null if they are the same.
std::string select_list(const Schema& schema, const arrow::FieldVector& stored,
                        const std::map<int, int>* field_ids = nullptr);

}  // namespace skippr::sql
