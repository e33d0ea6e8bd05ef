#pragma once

#include "schema/schema.h"

namespace skippr {

/// Does again to `fresh`, which is empty or straight from a sample, what ALTER TABLE did to
/// `stored`: its renames, merges, drops and chosen types, at any depth. All else stays as inferred.
///
/// An altered column that `fresh` lacks is added, since a record after the sample may have it. It
/// has a type only if one was chosen. No id or merge part is carried over.
void keep_alterations(const Schema& stored, Schema& fresh);

}  // namespace skippr
