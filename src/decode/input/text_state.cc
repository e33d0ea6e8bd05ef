#include "decode/input/text_state.h"

#include <sstream>

#include <fmt/format.h>

namespace skippr {

TextState TextState::parse(std::string_view text) {
  std::istringstream words{std::string(text)};
  TextState state;
  CsvState csv;
  if (!(words >> state.unfinished >> state.in_array >> csv.has_rows)) return state;
  const auto read_character = [&](char& character) {
    if (int code = 0; words >> code) character = static_cast<char>(code);
  };
  read_character(csv.delimiter);
  read_character(csv.quote);
  read_character(csv.escape);
  words >> csv.has_met_quoting >> csv.has_header >> csv.skip_rows >> csv.skip_after_header;
  std::getline(words >> std::ws, csv.notations);
  state.csv = std::move(csv);
  return state;
}

std::string TextState::spell() const {
  std::string text = fmt::format("{} {:d}", unfinished, in_array);
  if (!csv) return text;
  if (!csv->has_rows) return text + " 0";
  text +=
      fmt::format(" 1 {:d} {:d} {:d} {:d} {:d} {} {}", csv->delimiter, csv->quote, csv->escape,
                  csv->has_met_quoting, csv->has_header, csv->skip_rows, csv->skip_after_header);
  return csv->notations.empty() ? text : fmt::format("{} {}", text, csv->notations);
}

}  // namespace skippr
