#include "engine/inspect/survey/name_words.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace skippr {
namespace {

bool is_plural(std::string_view word) {
  constexpr auto kSingular = std::to_array<std::string_view>({"ss", "us", "is"});
  return word.size() > 3 && word.ends_with('s') &&
         std::ranges::none_of(kSingular, [&](auto ending) { return word.ends_with(ending); });
}

}  // namespace

bool names_slice(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "mon",
       "tue",    "wed",     "thu",       "fri",      "sat",    "sun",      "north",  "south",
       "east",   "west",    "central",   "eu",       "uk",     "us",       "usa",    "emea",
       "apac",   "latam",   "europe",    "asia",     "africa", "americas"});
  return std::ranges::contains(kWords, word);
}

bool names_thing(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"account", "actual",   "admin",   "bill",   "budget",   "buyer",   "client",   "contact",
       "credit",  "customer", "debit",   "doctor", "employee", "expense", "forecast", "income",
       "invoice", "lead",     "member",  "order",  "partner",  "patient", "payment",  "people",
       "product", "purchase", "quote",   "refund", "return",   "sale",    "seller",   "staff",
       "student", "supplier", "teacher", "user",   "vendor"});
  return is_plural(word) || std::ranges::contains(kWords, word);
}

bool is_generic_name(std::string_view name) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"backup", "csv", "data", "database", "db", "dump", "export", "exports", "extract", "files",
       "json", "output", "parquet", "public", "raw", "tables"});
  return std::ranges::all_of(
      split(name, '_'), [&](std::string_view word) { return std::ranges::contains(kWords, word); });
}

}  // namespace skippr
