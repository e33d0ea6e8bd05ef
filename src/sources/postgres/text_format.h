// How Postgres spells rows, arrays and bytes as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skippr::postgres::source {

/// One value of a row, as its type's output function writes it.
struct Cell {
  enum class State : std::uint8_t {
    kNull,
    /// It is stored out of line and an update left it alone, so the server did not send it.
    kUnchanged,
    kText,
  };

  State state = State::kNull;
  std::string_view text;

  static Cell of(std::string_view value) { return {State::kText, value}; }
  bool has_text() const { return state == State::kText; }
  bool operator==(const Cell&) const = default;
};

using Tuple = std::vector<Cell>;

/// Splits whole lines of COPY's text format into cells that point into `lines` or `scratch`, row
/// after row. Each should have `width` cells. If one does not, the result is how many it has.
std::optional<std::size_t> split_copy_lines(std::string_view lines, std::size_t width,
                                            std::string& scratch, Tuple& cells);

/// Splits an array into cells that point into `text` or `scratch`. False unless it has one
/// dimension that counts from 1.
bool split_array(std::string_view text, std::string& scratch, Tuple& cells);

/// Reads a bytea in the form `\x00ff`.
bool read_bytea(std::string_view text, std::string& bytes);

}  // namespace skippr::postgres::source
