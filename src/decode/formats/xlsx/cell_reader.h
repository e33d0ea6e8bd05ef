#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/xlsx/number_format.h"
#include "decode/formats/xlsx/package.h"
#include "decode/formats/xlsx/shared_strings.h"
#include "decode/formats/xlsx/sheet_parser.h"

namespace skippr::xlsx {

struct CellValue {
  /// Empty for no value. Unless it is text, it is spelt as in JSON or ISO 8601, or is an error
  /// such as `#N/A`.
  std::string_view spelling;
  bool is_text = false;
};

/// Works out what the stored cells of a workbook mean, from its strings, styles and date system.
class CellReader {
 public:
  CellReader(const ZipArchive& archive, const Package& package, const Limits& limits);

  /// The value lasts until the next call, and no longer than `cell`.
  CellValue read(const Cell& cell);

  /// Throws if the strings that were read are damaged. No others may be read afterwards.
  void check_strings();

 private:
  const NumberFormat& format_of(const Cell& cell) const;
  CellValue read_shared_string(const Cell& cell);
  CellValue read_stored_number(const Cell& cell);
  CellValue read_iso_date(const Cell& cell);

  /// These give nothing if the format cannot show the number.
  std::optional<CellValue> read_code(double number, std::string_view pattern);
  std::optional<CellValue> read_serial(double days, NumberFormat::Meaning meaning);

  CellValue spell_moment(std::int64_t unix_millis, NumberFormat::Meaning meaning);
  CellValue keep(std::string spelling, bool is_text = false);

  DateSystem dates_;
  std::vector<NumberFormat> styles_;
  /// Null if the workbook has none.
  std::unique_ptr<SharedStrings> strings_;
  std::string scratch_;
  std::array<char, 32> digits_{};
};

}  // namespace skippr::xlsx
