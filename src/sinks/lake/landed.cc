#include "sinks/lake/landed.h"

#include "base/error.h"
#include "sinks/lake/stamp.h"
#include "sinks/lake/table_files.h"

namespace skippr {

Landed read_landed(const Lake& lake, const std::string& name) {
  Landed landed{.where = lake.describe(name)};
  const auto table = lake.load(name);
  if (!table) return landed;
  try {
    landed.marker = read_marker(*table);
    if (!landed.marker) return landed;
    landed.field_ids = read_field_ids(*table);
    for (auto& file : readable_files(*table)) landed.files.push_back(local_path(file.path));
  } catch (const Error& error) {
    throw error.at(landed.where);
  }
  return landed;
}

}  // namespace skippr
