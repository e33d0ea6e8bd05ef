#include "decode/formats/csv/vocabulary.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "decode/formats/csv/sample.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

constexpr std::string_view kNameWords =
    "account age area category city class code company country county customer date department "
    "description district email employee firm first gene group id indicator item key label last "
    "location measure metric model month name player product region sample series site size sku "
    "species state station store student subject surname team time title town type variable year";

constexpr std::string_view kUnitWords =
    "a ah amp atm bar bpm byte bytes c cal celsius cent cents chf cm cny count counts d day days "
    "db dbar dd deg degc degf degree degrees dl east eur f fahrenheit ft g gal gb gbp gw gwh h "
    "ha hh hour hours hpa hr hrs hz in inch inches j jpy k kb kcal kelvin kg khz kj km kn knots "
    "kpa kph kv kw kwh l lb lbs lux m ma mb mbar meter meters metres mg mhz mi miles min minutes "
    "ml mm mmhg mmol mol month months mpa mph ms mv mw mwh n ng nm north ns ohm oz pa pcs per "
    "percent ppb ppm psi psu rad rpm s sec seconds ss t tonnes ug um umol unit units us usd utc "
    "v volt volts w watt watts wh year years yr yrs yyyy";

/// The runs of letters, in lower case.
std::vector<std::string> words_of(std::string_view cell) {
  std::string letters = ascii_lower(cell);
  std::ranges::replace_if(letters, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  std::vector<std::string> words = split(letters, ' ');
  std::erase(words, "");
  return words;
}

bool are_among(const std::vector<std::string>& words, const std::vector<std::string>& known) {
  return !words.empty() && std::ranges::all_of(words, [&](const std::string& word) {
    return std::ranges::contains(known, word);
  });
}

}  // namespace

bool is_usual_name(std::string_view cell) {
  static const std::vector<std::string> known = words_of(kNameWords);
  return std::ranges::none_of(cell, is_digit) && are_among(words_of(cell), known);
}

bool is_unit(std::string_view cell) {
  constexpr std::size_t kLongest = 20;
  if (cell.size() > kLongest || look_of(cell) != Look::kWord) return false;
  // Only a scale comes before a unit, as in `1/s` and `1000 t`.
  const std::string_view start = cell.substr(std::min(cell.find_first_not_of("<>~ "), cell.size()));
  const bool is_scale =
      start.starts_with("1/") || start.starts_with("10^") || start.starts_with("1000 ");
  if (start.empty() || (is_digit(start.front()) && !is_scale)) return false;
  const std::vector<std::string> words = words_of(cell);
  if (words.empty()) {
    return std::ranges::any_of(std::array{"%", "$", "€", "£", "¥", "°", "‰"},
                               [&](const char* sign) { return cell.contains(sign); });
  }
  static const std::vector<std::string> known = words_of(kUnitWords);
  const bool is_not_given = words.size() == 2 && words[0] == "n" && words[1] != "m";
  return !is_not_given && are_among(words, known);
}

}  // namespace skippr
