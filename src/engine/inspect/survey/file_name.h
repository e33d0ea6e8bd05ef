// What a name says that a file holds, and which parts of it will differ in the next such file.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skippr {

inline constexpr auto kMonthNames =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
inline constexpr std::size_t kShortMonthSize = 3;

/// A pattern in lower case for just this text. A byte that YAML cannot hold becomes `?`.
std::string literal_glob(std::string_view text);

/// One part of a path. It points into the text that it was made from.
class FileName {
 public:
  FileName(std::string_view name, bool is_folder);

  /// As a table's name, without dates, numbers and part suffixes. Empty if it has nothing else.
  std::string subject() const;

  /// As a table's name, without only the extension.
  std::string stem() const;

  /// Whether a date, a part number or a generated id makes it one of a series.
  bool is_serial() const { return is_serial_; }

  /// For the names with the same words, such as `sales_[0-9]*`.
  std::string loose_glob() const;

  /// For those that also have digits in the same places, and the same extension. `month` stands in
  /// for that of this name.
  std::string strict_glob(std::string_view month) const;

 private:
  enum class Kind : std::uint8_t {
    kWord,
    kFiller,  ///< A separator, or a word that says nothing of the content.
    kNumber,
    kMonth,
    kAny,  ///< A generated id, or a partition's value.
  };

  struct Piece {
    Kind kind;
    std::string_view text;
  };

  void add_pieces();
  void add_token(std::string_view token);
  void add(Kind kind, std::string_view text);

  std::string_view stem_;
  /// With its dot, and without that of any compression.
  std::string_view extension_;
  bool has_extension_ = false;
  std::vector<Piece> pieces_;
  bool is_serial_ = false;
};

/// The parts of a path that may lead into archives.
std::vector<FileName> names_along(std::string_view path);

}  // namespace skippr
