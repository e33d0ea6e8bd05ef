#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace skippr::sql {

struct Token {
  enum class Kind : std::uint8_t { kWord, kQuoted, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// Without quotes.
  std::string text;
  std::size_t offset = 0;
};

/// Reads SQL a token at a time, past white space and comments. A quote or a comment that is never
/// closed comes out as a symbol.
class Tokens {
 public:
  /// `sql` must outlive the reader.
  explicit Tokens(std::string_view sql);

  const Token& peek() const { return next_; }
  Token take();

  /// Takes the next token if it is this keyword, in any case, or this symbol.
  bool skip(std::string_view spelling);

  /// Throws kConfig, with the line and column of `token`.
  [[noreturn]] void reject(const Token& token, std::string_view expected, std::string hint) const;

 private:
  void skip_blanks();
  bool read_quoted();
  void advance();

  std::string_view sql_;
  std::size_t at_ = 0;
  Token next_;
};

}  // namespace skippr::sql
