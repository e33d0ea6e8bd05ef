#include "decode/formats/xlsx/number_format.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "decode/formats/xlsx/package.h"
#include "io/xml_parser.h"

namespace skippr::xlsx {
namespace {

using Meaning = NumberFormat::Meaning;

struct FormatSection {
  /// What is neither quoted, escaped nor in brackets, in lower case.
  std::string symbols;
  /// The symbols and the literal text together.
  std::string shown;
  bool has_elapsed_time = false;
  bool has_condition = false;
};

/// Removes and returns what comes before `closer`, and removes that too.
std::string_view take_through(std::string_view& code, char closer) {
  const std::string_view taken = code.substr(0, code.find(closer));
  code.remove_prefix(std::min(taken.size() + 1, code.size()));
  return taken;
}

FormatSection take_section(std::string_view& code) {
  FormatSection section;
  while (!code.empty() && code.front() != ';') {
    const char symbol = code.front();
    code.remove_prefix(1);
    if (symbol == '"') {
      section.shown += take_through(code, '"');
    } else if (symbol == '[') {  // Or else a colour, a condition, a currency or a locale.
      const std::string_view unit = take_through(code, ']');
      section.has_elapsed_time |= !unit.empty() && unit.find_first_not_of("hms") == unit.npos;
      section.has_condition |= unit.find_first_of("<=>") == 0;
    } else if (symbol == '\\' || symbol == '_' || symbol == '*') {
      if (symbol == '\\') section.shown += code.substr(0, 1);
      code.remove_prefix(code.empty() ? 0 : 1);
    } else {
      section.symbols += symbol;
      section.shown += symbol;
    }
  }
  take_through(code, ';');
  return section;
}

/// The first is for positive numbers, unless it only hides some, as in `[=0]"";d/m/yyyy`.
FormatSection read_main_section(std::string_view code) {
  FormatSection section = take_section(code);
  const auto is_literal = [&] {
    return section.symbols.find_first_not_of(" -") == std::string::npos;
  };
  while (section.has_condition && !section.has_elapsed_time && is_literal() && !code.empty())
    section = take_section(code);
  return section;
}

/// Whether it pads to three digits or more, as for a postcode. Fewer are for hours and the like.
bool is_code_pattern(std::string_view shown) {
  constexpr std::size_t kMaxLength = 32;
  return shown.size() <= kMaxLength && shown.starts_with("000") && shown.ends_with('0') &&
         shown.find_first_not_of("0- ") == shown.npos;
}

Meaning meaning_of_symbols(std::string symbols) {
  for (const std::string_view word : {"general", "standard", "am/pm", "a/p"}) {
    if (const std::size_t at = symbols.find(word); at != symbols.npos)
      symbols.erase(at, word.size());
  }
  const auto has = [&](std::string_view any) { return symbols.find_first_of(any) != symbols.npos; };
  // Digits beside letters are an amount with its unit unquoted, unless they are parts of a second.
  if (has("#?") || (has("0") && !symbols.contains("s.0") && !symbols.contains("s,0"))) {
    return Meaning::kNumber;
  }
  // `m` is minutes only beside hours or seconds. `e` and `b` are years of other calendars.
  const bool has_time = has("hs");
  const bool has_date =
      has("ydeb") || symbols.contains("mmm") || symbols.contains("aaa") || (has("m") && !has_time);
  if (has_date) return has_time ? Meaning::kDateTime : Meaning::kDate;
  return has_time ? Meaning::kTime : Meaning::kNumber;
}

/// ECMA-376 part 1, 18.8.30. From 27 they are East Asian, and from 71 Thai. Some are dates in one
/// language and times in another; a value with no days is then taken for a time.
Meaning meaning_of_built_in(std::uint32_t id) {
  const auto within = [&](std::uint32_t low, std::uint32_t high) {
    return low <= id && id <= high;
  };
  if (id == 46 || id == 79) return Meaning::kDuration;
  if (id == 22 || id == 77) return Meaning::kDateTime;
  if (within(18, 21) || within(32, 33) || within(45, 47) || within(75, 80)) return Meaning::kTime;
  if (within(14, 17) || within(27, 36) || within(50, 58) || within(71, 81)) return Meaning::kDate;
  return Meaning::kNumber;
}

class StylesParser final : public XmlParser {
 public:
  using XmlParser::XmlParser;

  std::vector<NumberFormat> read() {
    finish();
    std::vector<NumberFormat> formats;
    for (const std::uint32_t id : format_ids_) {
      const auto found = custom_.find(id);
      formats.push_back(found != custom_.end() ? found->second
                                               : NumberFormat{meaning_of_built_in(id)});
    }
    return formats;
  }

 private:
  /// Excel allows a quarter as many.
  static constexpr std::size_t kMaxStyles = 1 << 18;

  void start(const XmlName& name, const XmlAttributes& attributes) override {
    if (depth() == 2) list_ = name.local;
    // Hancom Office writes a style in two forms, of which the fallback is the standard's.
    if (depth() == 4) is_in_fallback_ = name.local == "Fallback";
    if (depth() != 3 && (depth() != 5 || !is_in_fallback_)) return;
    const std::uint32_t id = read_index(attributes.find("numFmtId").value_or("")).value_or(0);
    if (list_ == "cellXfs" && name.local == "xf") format_ids_.push_back(id);
    if (list_ == "numFmts" && name.local == "numFmt") {
      custom_[id] = parse_number_format(attributes.find("formatCode").value_or(""));
    }
    if (format_ids_.size() + custom_.size() > kMaxStyles) throw_damaged("it has too many styles");
  }

  std::string list_;
  bool is_in_fallback_ = false;
  std::unordered_map<std::uint32_t, NumberFormat> custom_;
  std::vector<std::uint32_t> format_ids_;
};

}  // namespace

NumberFormat parse_number_format(std::string_view code) {
  if (code == R"("TRUE";"TRUE";"FALSE")") return {Meaning::kBoolean};  // LibreOffice's.
  FormatSection section = read_main_section(ascii_lower(code));
  if (section.has_elapsed_time) return {Meaning::kDuration};
  // A quoted zero is no digit.
  const bool pads =
      std::ranges::count(section.symbols, '0') == std::ranges::count(section.shown, '0');
  if (pads && is_code_pattern(section.shown)) return {Meaning::kCode, std::move(section.shown)};
  return {meaning_of_symbols(std::move(section.symbols))};
}

std::vector<NumberFormat> read_cell_styles(std::unique_ptr<ByteStream> part) {
  return StylesParser(std::move(part)).read();
}

}  // namespace skippr::xlsx
