#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "decode/failure.h"
#include "decode/formats/xlsx/shared_strings.h"
#include "io/xml_parser.h"

namespace skippr::xlsx {

/// Rows and columns count from 1.
struct CellPlace {
  std::uint32_t row = 0;
  std::uint32_t column = 0;

  /// As in "C5".
  std::string name() const;

  auto operator<=>(const CellPlace&) const = default;
};

/// A cell as it is stored.
struct Cell {
  enum class Type : std::uint8_t { kNumber, kSharedString, kString, kBoolean, kError, kIsoDate };

  CellPlace place;
  Type type = Type::kNumber;
  std::uint32_t style = 0;
  std::string value;
  bool has_formula = false;
  /// It has a value, which may be an empty string.
  bool has_value = false;
};

struct CellRange {
  CellPlace first;
  CellPlace last;
};

/// Parses a worksheet's part. It ignores the `dimension` that the sheet states, which is often
/// wrong.
class SheetParser : public XmlParser {
 public:
  SheetParser(std::unique_ptr<ByteStream> part, const Limits& limits);

 protected:
  /// Gets each cell that has a value or a formula, hidden or not, row by row and from the left.
  virtual void accept(const Cell& cell) = 0;

  /// These follow all of the cells.
  virtual void accept_merged(const CellRange& /*range*/) {}

  const Limits& limits() const { return limits_; }

 private:
  void start(const XmlName& name, const XmlAttributes& attributes) final;
  void end() final;
  void text(std::string_view piece) final;

  void start_row(const XmlAttributes& attributes);
  void start_cell(const XmlAttributes& attributes);
  void start_in_cell(std::string_view element);
  void start_merged(std::string_view range);
  void end_cell();

  Limits limits_;
  bool is_in_data_ = false;
  bool is_in_cell_ = false;
  bool is_in_value_ = false;
  RichText runs_;
  Cell cell_;
  CellPlace last_accepted_;
};

}  // namespace skippr::xlsx
