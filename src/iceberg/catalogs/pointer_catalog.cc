#include "iceberg/catalogs/pointer_catalog.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/random.h"
#include "iceberg/integers.h"
#include "iceberg/metadata_json.h"
#include "iceberg/stored_file.h"

namespace skippr::iceberg {
namespace {

/// One more than the number in ".../00007-<uuid>.metadata.json", or 0 for any other name.
std::int64_t number_after(std::string_view location) {
  const std::string_view name = location.substr(location.rfind('/') + 1);
  const auto number = parse_integer<std::uint32_t>(name.substr(0, name.find('-')));
  return number ? std::int64_t{*number} + 1 : 0;
}

}  // namespace

std::optional<TableVersion> PointerCatalog::load(const TableName& table) {
  const std::optional<std::string> location = read_pointer(table);
  if (!location) return std::nullopt;
  return TableVersion{*location, decode_stored(store_, *location, decode_metadata)};
}

TableVersion PointerCatalog::commit(const TableName& table, const TableVersion* base,
                                    TableMetadata next) {
  std::optional<std::string> expected;
  if (base != nullptr) {
    expected = base->metadata_location;
    next.log_previous({base->metadata.last_updated_ms, base->metadata_location});
  }
  std::string location = next.metadata_uri(
      fmt::format("{:05}-{}.metadata.json", expected ? number_after(*expected) : 0, random_uuid()));
  TableVersion version{std::move(location), std::move(next)};
  try {
    store_.put(version.metadata_location, encode_metadata(version.metadata));
    if (!swap_pointer(table, expected, version)) throw_conflict(base);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) discard(store_, version.metadata_location);
    throw;
  }
  return version;
}

}  // namespace skippr::iceberg
