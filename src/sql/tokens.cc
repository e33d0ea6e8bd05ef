#include "sql/tokens.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "schema/names.h"

namespace skippr::sql {

Tokens::Tokens(std::string_view sql) : sql_(sql) { advance(); }

Token Tokens::take() {
  Token token = std::move(next_);
  advance();
  return token;
}

bool Tokens::skip(std::string_view spelling) {
  if (next_.kind == Token::Kind::kQuoted || !equals_ignoring_case(next_.text, spelling)) {
    return false;
  }
  advance();
  return true;
}

void Tokens::reject(const Token& token, std::string_view expected, std::string hint) const {
  const std::string_view before = sql_.substr(0, token.offset);
  const std::string line = printable(before.substr(before.rfind('\n') + 1));
  throw Error(
      ErrorKind::kConfig,
      fmt::format(
          "syntax error at line {}, column {}: expected {}, but found {}",
          std::ranges::count(before, '\n') + 1, display_width(line) + 1, expected,
          token.kind == Token::Kind::kEnd ? "the end" : fmt::format("'{}'", printable(token.text))),
      std::move(hint));
}

void Tokens::skip_blanks() {
  while (true) {
    at_ = std::min(sql_.find_first_not_of(" \t\r\n\f", at_), sql_.size());
    const std::string_view rest = sql_.substr(at_);
    if (rest.starts_with("--")) {
      at_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*") && rest.substr(2).contains("*/")) {
      at_ += rest.find("*/", 2) + 2;
    } else {
      return;
    }
  }
}

bool Tokens::read_quoted() {
  std::string text;
  for (std::size_t at = at_ + 1; at < sql_.size(); ++at) {
    if (sql_.substr(at).starts_with(R"("")")) {
      ++at;
    } else if (sql_[at] == '"') {
      next_ = {Token::Kind::kQuoted, std::move(text), std::exchange(at_, at + 1)};
      return true;
    }
    text += sql_[at];
  }
  return false;
}

void Tokens::advance() {
  skip_blanks();
  next_ = {.offset = at_};
  if (at_ == sql_.size() || (sql_[at_] == '"' && read_quoted())) return;
  // Pipelines often have a hyphen in their names, and these statements have no arithmetic.
  const auto continues_word = [&](std::size_t at) {
    return at < sql_.size() && (is_identifier_byte(sql_[at]) ||
                                (sql_[at] == '-' && !sql_.substr(at).starts_with("--")));
  };
  next_.kind = is_identifier_byte(sql_[at_++]) ? Token::Kind::kWord : Token::Kind::kSymbol;
  while (next_.kind == Token::Kind::kWord && continues_word(at_)) ++at_;
  next_.text = sql_.substr(next_.offset, at_ - next_.offset);
}

}  // namespace skippr::sql
