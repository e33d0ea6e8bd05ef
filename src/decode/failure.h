#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace skippr {

/// Why a record is a deadletter.
struct Failure {
  /// One of the constants below. Users filter on these, so they never change.
  std::string_view code;
  std::string reason;
  /// The record has none of its key's fields, not even as null.
  bool lacks_key_fields = false;
};

namespace failure {
inline constexpr std::string_view kInvalidJson = "invalid_json";
inline constexpr std::string_view kInvalidCsv = "invalid_csv";
inline constexpr std::string_view kInvalidText = "invalid_text";
inline constexpr std::string_view kNotAnObject = "not_an_object";
inline constexpr std::string_view kMissingPath = "missing_path";
inline constexpr std::string_view kTypeMismatch = "type_mismatch";
inline constexpr std::string_view kSchemaChange = "schema_change";
inline constexpr std::string_view kLimitExceeded = "limit_exceeded";
inline constexpr std::string_view kMissingKey = "missing_key";
inline constexpr std::string_view kRejectedBySink = "rejected_by_sink";
}  // namespace failure

/// Bounds on what one input may cost. The members are named for their config keys.
struct Limits {
  std::size_t max_record_bytes = 64 << 20;
  int max_nesting = 64;
  std::size_t max_columns = 10'000;
  std::size_t max_namespaces = 1000;
  /// No key sets this: see SinkTraits::max_columns.
  std::size_t max_sink_columns = 0;

  /// A parsed value takes some fifty bytes, however short its text, so their number is bounded too.
  std::size_t max_record_values() const;
};

Failure nested_too_deeply(const Limits& limits);
Failure too_many_values(const Limits& limits);

/// Throws kSource for a record that starts on `line` and is too large to hold.
[[noreturn]] void throw_record_too_large(std::int64_t line, const Limits& limits);

}  // namespace skippr
