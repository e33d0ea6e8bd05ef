#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "config/place.h"
#include "config/value.h"

/// What a config needs of YAML's syntax beyond what yaml-cpp gives.
namespace skippr::yaml {

/// Turns positions in a text into lines and errors.
class Lines {
 public:
  Lines(std::string_view text, Place file);

  /// Counted from 1.
  int line_of(std::size_t at) const;

  [[noreturn]] void fail(std::size_t at, std::string_view message, std::string_view hint) const;
  [[noreturn]] void fail_tab(std::size_t at) const;

  /// Throws for a parser's `complaint`, naming the usual causes where they show.
  [[noreturn]] void fail_syntax(std::size_t at, std::string_view complaint) const;

  /// Throws for invalid UTF-8 and for control characters, which the parser would mangle.
  void check_characters() const;

 private:
  std::string_view text_;
  Place file_;
  std::vector<std::size_t> starts_;
};

/// The type of an unquoted scalar. Only what JSON calls a number is one, so `007` stays text.
ConfigValue::Kind plain_kind(std::string_view text);

/// JSON spells 😀 as `\ud83d\ude00`, which yaml-cpp refuses. This gives it `\U0001f600` instead,
/// and pads the string so that no node moves.
std::string join_surrogates(std::string text);

}  // namespace skippr::yaml
