#include "engine/inspect/compare/row_hasher.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <ranges>
#include <utility>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>

#include "base/checksum.h"
#include "decode/json_text.h"
#include "io/arrow_status.h"
#include "rows/take_rows.h"

namespace skippr {
namespace {

using Hashes = std::vector<std::uint64_t>;

constexpr std::uint64_t kNull = 0;
constexpr std::uint64_t kSeed = 0x9E37'79B9'7F4A'7C15;

std::uint64_t hash_integer(std::int64_t value) { return scramble(value + kSeed); }

/// A whole number hashes as it did before its column was widened.
std::uint64_t hash_real(double value) {
  if (std::isnan(value)) return kSeed;
  const bool is_whole = std::abs(value) < 0x1p63 && value == std::trunc(value);
  return is_whole ? hash_integer(static_cast<std::int64_t>(value))
                  : scramble(std::bit_cast<std::uint64_t>(value));
}

/// What a value adds to the hash of a row or an object, in which `name` is its name's.
std::uint64_t named_hash(std::uint64_t name, std::uint64_t value) {
  return value == kNull ? 0 : scramble(name ^ value);
}

std::uint64_t chain(std::uint64_t before, std::uint64_t value) {
  return scramble(before + value + kSeed);
}

/// The same for every spelling of a number, such as 1e2 and 100.0.
std::uint64_t hash_json_number(std::string_view text) {
  std::int64_t exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view power = text.substr(text[mark + 1] == '+' ? mark + 2 : mark + 1);
    std::from_chars(power.begin(), power.end(), exponent);
    text = text.substr(0, mark);
  }
  if (const std::size_t point = text.find('.'); point != std::string_view::npos) {
    exponent -= static_cast<std::int64_t>(text.size() - point - 1);
  }
  std::string digits;
  std::ranges::remove_copy(text, std::back_inserter(digits), '.');
  digits.erase(0, digits.find_first_not_of("-0"));
  if (digits.empty()) return hash_integer(0);
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  return chain(Checksum::of(text.starts_with('-') ? '-' + digits : digits), exponent);
}

std::uint64_t hash_json(const Node& node) {
  if (node.kind() == Kind::kStruct) {
    std::map<std::string_view, std::uint64_t> members;  // The last of a repeated key counts.
    for (const Node& member : Children(node)) members[member.key] = hash_json(member);
    std::uint64_t hash = 1;
    for (const auto& [key, value] : members)
      hash = chain(hash, named_hash(Checksum::of(key), value));
    return hash;
  }
  if (node.kind() == Kind::kList) {
    std::uint64_t hash = 2;
    for (const Node& element : Children(node)) hash = chain(hash, hash_json(element));
    return hash;
  }
  if (node.is_null()) return 3;
  if (node.kind() == Kind::kBoolean) return 4 + node.integer;
  return node.form == Form::kLiteral ? hash_json_number(node.text) : Checksum::of(node.text);
}

std::uint64_t hash_json_text(std::string_view text) {
  std::uint64_t hash = Checksum::of(text);
  visit_json(text, [&](const Node& value) { hash = hash_json(value); });
  return hash;
}

template <typename Array, typename Hash>
Hashes hash_each(const arrow::Array& array, Hash hash) {
  const auto& values = static_cast<const Array&>(array);
  const bool has_nulls = array.null_count() > 0;
  Hashes hashes(array.length(), kNull);
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if (!has_nulls || values.IsValid(row)) hashes[row] = hash(values.GetView(row));
  }
  return hashes;
}

/// In each of these, `field` describes the values, and is null if the table has no such column.
class ValueHasher {
 public:
  explicit ValueHasher(Tolerance tolerance) : tolerance_(tolerance) {}

  Hashes hash(const arrow::Array& array, const Field* field) const {
    using enum arrow::Type::type;
    const auto integer = [](std::int64_t value) { return hash_integer(value); };
    switch (array.type_id()) {
      case BOOL: return hash_each<arrow::BooleanArray>(array, integer);
      case INT32: return hash_each<arrow::Int32Array>(array, integer);
      case INT64: return hash_each<arrow::Int64Array>(array, integer);
      case DATE32: return hash_each<arrow::Date32Array>(array, integer);
      case TIME64: return hash_each<arrow::Time64Array>(array, integer);
      case TIMESTAMP: return hash_each<arrow::TimestampArray>(array, integer);
      case FLOAT: return hash_each<arrow::FloatArray>(array, hash_real);
      case DOUBLE: return hash_each<arrow::DoubleArray>(array, hash_real);
      case DECIMAL128: return hash_each<arrow::Decimal128Array>(array, Checksum::of);
      case BINARY:
      case STRING:
        return hash_each<arrow::BinaryArray>(array, is_json(field) ? hash_json_text : Checksum::of);
      case EXTENSION:
        return hash(*static_cast<const arrow::ExtensionArray&>(array).storage(), field);
      case STRUCT: return hash_structs(static_cast<const arrow::StructArray&>(array), field);
      case LIST:
      case MAP: return hash_lists(static_cast<const arrow::ListArray&>(array), field);
      case NA: return Hashes(array.length(), kNull);
      default:
        throw Error(ErrorKind::kSource,
                    "values of the type " + array.type()->ToString() + " cannot be compared");
    }
  }

  /// Adds the hashes of one named column to `sums`.
  void add(const std::string& name, const arrow::Array& column, const Field* parent,
           Hashes& sums) const {
    const std::uint64_t seed = Checksum::of(name);
    const Hashes values = hash(column, parent != nullptr ? parent->child(name) : nullptr);
    for (std::size_t row = 0; row < values.size(); ++row)
      sums[row] += named_hash(seed, values[row]);
  }

 private:
  bool is_json(const Field* field) const {
    return tolerance_.respelled_json && field != nullptr && field->type.kind == Kind::kJson;
  }

  std::uint64_t hash_container(std::uint64_t contents) const {
    return contents == 0 && tolerance_.empty_as_null ? kNull : scramble(contents + kSeed);
  }

  Hashes hash_structs(const arrow::StructArray& array, const Field* field) const {
    Hashes hashes(array.length());
    for (int member = 0; member < array.num_fields(); ++member) {
      add(array.type()->field(member)->name(), *array.field(member), field, hashes);
    }
    for (std::int64_t row = 0; row < array.length(); ++row) {
      hashes[row] = array.IsNull(row) ? kNull : hash_container(hashes[row]);
    }
    return hashes;
  }

  /// A map is a list of entries whose order does not matter.
  Hashes hash_lists(const arrow::ListArray& array, const Field* field) const {
    Hashes hashes(array.length(), kNull);
    if (hashes.empty()) return hashes;
    const bool is_map = array.type_id() == arrow::Type::MAP;
    const bool has_parts = field != nullptr && !field->children.empty();
    const std::int64_t first = array.value_offset(0);
    const Hashes elements =
        hash(*array.values()->Slice(first, array.value_offset(array.length()) - first),
             has_parts && !is_map ? field->children.data() : field);
    for (std::int64_t row = 0; row < array.length(); ++row) {
      if (array.IsNull(row)) continue;
      const auto own =
          std::span(elements).subspan(array.value_offset(row) - first, array.value_length(row));
      const bool is_blank =
          tolerance_.empty_as_null && std::ranges::count(own, kNull) == std::ssize(own);
      if (is_blank) continue;
      hashes[row] = hash_container(is_map ? std::ranges::fold_left(own, kNull, std::plus())
                                          : std::ranges::fold_left(own, kNull, chain));
    }
    return hashes;
  }

  Tolerance tolerance_;
};

/// Null if the rows have no such field.
std::shared_ptr<arrow::Array> values_at(const arrow::RecordBatch& rows, const Path& path) {
  std::shared_ptr<arrow::Array> values = rows.GetColumnByName(path.front());
  for (const std::string& name : path | std::views::drop(1)) {
    if (!values || values->type_id() != arrow::Type::STRUCT) return nullptr;
    const auto& parent = static_cast<const arrow::StructArray&>(*values);
    const int member = parent.struct_type()->GetFieldIndex(name);
    values = member < 0 ? nullptr : check(parent.GetFlattenedField(member), "read a key");
  }
  return values;
}

}  // namespace

RowHasher::RowHasher(Schema schema, std::vector<Path> key, std::set<std::string> ignored,
                     Tolerance tolerance)
    : schema_(std::move(schema)),
      key_(std::move(key)),
      ignored_(std::move(ignored)),
      tolerance_(tolerance) {
  for (const Field& column : schema_.root.children) {
    if (column.role == Role::kMetadata) ignored_.insert(column.name);
  }
}

Hashes RowHasher::hash_values(const arrow::RecordBatch& rows) const {
  Hashes hashes(rows.num_rows(), kSeed);
  for (int index = 0; index < rows.num_columns(); ++index) {
    const std::string& name = rows.column_name(index);
    if (compares(name))
      ValueHasher(tolerance_).add(name, *rows.column(index), &schema_.root, hashes);
  }
  std::ranges::transform(hashes, hashes.begin(), scramble);
  return hashes;
}

Hashes RowHasher::hash_keys(const arrow::RecordBatch& rows) const {
  Hashes hashes(rows.num_rows(), kSeed);
  for (const Path& part : key_) {
    const auto column = values_at(rows, part);
    if (column) ValueHasher(tolerance_).add(dotted(part), *column, &schema_.root, hashes);
  }
  std::ranges::transform(hashes, hashes.begin(), scramble);
  return hashes;
}

std::vector<RowDigest> RowHasher::digest(const arrow::RecordBatch& rows) const {
  const Hashes values = hash_values(rows);
  const Hashes keys = key_.empty() ? values : hash_keys(rows);
  std::vector<RowDigest> digests(values.size());
  for (std::size_t row = 0; row < digests.size(); ++row) digests[row] = {keys[row], values[row]};
  return digests;
}

Rows RowHasher::rows_with_keys(const Rows& rows, const KeyHashes& keys) const {
  const Hashes own = key_.empty() ? hash_values(*rows) : hash_keys(*rows);
  std::vector<std::int64_t> wanted;
  for (const auto& [row, key] : std::views::enumerate(own)) {
    if (std::ranges::binary_search(keys, key)) wanted.push_back(row);
  }
  return wanted.empty() ? rows->Slice(0, 0) : take_rows(rows, wanted);
}

std::map<std::string, std::uint64_t> RowHasher::cells(const arrow::RecordBatch& rows,
                                                      std::int64_t row) const {
  std::map<std::string, std::uint64_t> hashes;
  for (int index = 0; index < rows.num_columns(); ++index) {
    const std::string& name = rows.column_name(index);
    if (!compares(name)) continue;
    const std::uint64_t hash =
        ValueHasher(tolerance_)
            .hash(*rows.column(index)->Slice(row, 1), schema_.root.child(name))
            .front();
    if (hash != kNull) hashes[name] = hash;
  }
  return hashes;
}

}  // namespace skippr
