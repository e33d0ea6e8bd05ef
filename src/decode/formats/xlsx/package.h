// A workbook is a zip archive of XML parts, which name each other in relationships (ECMA-376).
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/zip.h"

namespace skippr::xlsx {

/// What the numbers of dates count from.
enum class DateSystem : std::uint8_t {
  k1900,  ///< 1 is 1900-01-01, and 60 is a 29 February that never was.
  k1899,  ///< 0 is 1899-12-30. It agrees with k1900 from March 1900.
  k1904,  ///< 0 is 1904-01-01.
};

struct Sheet {
  std::string name;
  std::string part;
};

/// Where a workbook's parts are, and the settings that hold for all of its sheets.
struct Package {
  /// Worksheets only, hidden ones too.
  std::vector<Sheet> sheets;
  /// Each is empty if there is none.
  std::string styles_part;
  std::string strings_part;
  DateSystem dates = DateSystem::k1900;
  /// Its writer does not vouch for the stored results of formulas.
  bool asks_for_calculation = false;
};

/// The part that is the document in any Office file, or empty if the archive is not one.
std::string find_main_part(const ZipArchive& archive);

Package read_package(const ZipArchive& archive);

/// Never null.
std::unique_ptr<ByteStream> open_part(const ZipArchive& archive, const std::string& part);

/// Throws kSource for what no spreadsheet program would write.
[[noreturn]] void throw_damaged(std::string_view fault);

/// Nothing unless `text` is all digits.
inline std::optional<std::uint32_t> read_index(std::string_view text) {
  std::uint32_t index = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), index);
  return error == std::errc() && stop == text.end() ? std::optional(index) : std::nullopt;
}

}  // namespace skippr::xlsx
