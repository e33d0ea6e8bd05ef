#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace skippr {

/// Table names become folder names, so they are limited.
inline constexpr std::size_t kMaxTableNameBytes = 200;

/// The longest source key that may become a column.
inline constexpr std::size_t kMaxKeyBytes = 4096;

/// The most source keys, such as `userId` and `User ID`, that may lead to one column.
inline constexpr std::size_t kMaxKeySpellings = 1000;

/// A source key as a column name: `userId`, `User ID` and `user-id` all give `user_id`. Letters and
/// digits of any script are kept, and so are leading underscores. Never empty.
std::string column_name(std::string_view key);

/// The symbols in a key that carry meaning though its name lacks them, as in `margin %` or `A-`.
/// Keys share a column only if these agree.
std::string symbols_of(std::string_view key);

/// The same as column_name() for tables, without leading underscores, which mark Skippr's own
/// tables. Empty if `text` has no letter or digit.
std::string table_name(std::string_view text);

/// Whether valid UTF-8 begins with a letter of any script.
bool starts_with_letter(std::string_view text);

/// A name as a quoted SQL identifier.
std::string quote_identifier(std::string_view name);

/// Whether SQL takes this byte for a part of a name without quotes.
bool is_identifier_byte(char byte);

/// A name for the statements that messages suggest, quoted only if it must be; and
/// "pipeline.table".
std::string sql_identifier(std::string_view name);
std::string sql_table_name(std::string_view pipeline, std::string_view table);

}  // namespace skippr
