#include "decode/columns/array_conversion.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include "decode/formats/arrow_layout.h"
#include "io/arrow_status.h"
#include "io/shredded.h"
#include "schema/arrow_schema.h"
#include "schema/evolution.h"
#include "schema/retyped_mark.h"

namespace skippr {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using DataPtr = std::shared_ptr<arrow::ArrayData>;

/// The rows that have a value in `array`, and in the struct `around` it.
Validity validity_of(const arrow::Array& array, const Validity& around) {
  if (array.null_bitmap_data() == nullptr || array.null_count() == 0) return around;
  arrow::MemoryPool* pool = arrow::default_memory_pool();
  const std::uint8_t* own = array.null_bitmap_data();
  const auto buffer = check(
      around.buffer
          ? arrow::internal::BitmapAnd(pool, own, array.offset(), around.bits, 0, array.length(), 0)
          : arrow::internal::CopyBitmap(pool, own, array.offset(), array.length()),
      "copy a column");
  return {buffer, buffer->data()};
}

/// Null for a type that Arrow cannot gather.
ArrayPtr pick_values(const arrow::Array& values, const arrow::Array& places) {
  return arrow::compute::Take(values, places).ValueOr(nullptr);
}

bool is_text_or_binary(arrow::Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
}

/// Takes `array` out of extension types, and of dictionaries but those that SourceScalars allows.
/// Returns the name of any extension.
std::string unwrap_array(ArrayPtr& array) {
  std::string extension;
  while (array) {
    if (array->type_id() == arrow::Type::EXTENSION) {
      extension = as<arrow::ExtensionArray>(*array).extension_type()->extension_name();
      array = ArrayPtr(as<arrow::ExtensionArray>(*array).storage());
    } else if (array->type_id() == arrow::Type::DICTIONARY) {
      const auto& encoded = as<arrow::DictionaryArray>(*array);
      const arrow::Array& values = *encoded.dictionary();
      if (is_text_or_binary(values.type_id()) && values.null_count() == 0) break;
      array = pick_values(values, *encoded.indices());
    } else {
      break;
    }
  }
  return extension;
}

DataPtr all_null(const Field& target, std::int64_t length) {
  if (is_nested(target.type.kind)) return nullptr;
  return check(arrow::MakeArrayOfNull(arrow_type(target.type), length), "allocate")->data();
}

/// The rows of a list or a map, with their elements one after another.
struct Elements {
  std::vector<std::int32_t> offsets;
  /// Where they begin in the source, if they lie there in the same way.
  std::int64_t first = 0;
  bool are_in_order = true;
};

std::optional<Elements> find_elements(const arrow::Array& lists, const Validity& validity) {
  Elements elements{.offsets = std::vector<std::int32_t>(lists.length() + 1)};
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < lists.length(); ++row) {
    if (validity.has(row)) {
      const auto [begin, end] = child_range(lists, row);
      if (count == 0) elements.first = begin;
      elements.are_in_order &= begin == end || begin == elements.first + count;
      count += end - begin;
      if (count > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
    }
    elements.offsets[row + 1] = static_cast<std::int32_t>(count);
  }
  return elements;
}

ArrayPtr places_of_elements(const arrow::Array& lists, const Validity& validity) {
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < lists.length(); ++row) {
    if (!validity.has(row)) continue;
    const auto [begin, end] = child_range(lists, row);
    for (std::int64_t place = begin; place < end; ++place) places.push_back(place);
  }
  const std::int64_t count = std::ssize(places);
  return std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(std::move(places)));
}

class ArrayConverter {
 public:
  explicit ArrayConverter(ValueNotes& notes) : notes_(notes) {}

  DataPtr convert(ArrayPtr array, const arrow::Field& source, Field& target,
                  const Validity& around) {
    const std::string extension = unwrap_array(array);
    if (!array || !target.is_stored()) return nullptr;
    const arrow::Type::type id = array->type_id();
    if (id == arrow::Type::RUN_END_ENCODED) return nullptr;
    if (id == arrow::Type::NA || array->length() == 0) {
      if (DataPtr nulls = all_null(target, array->length())) return nulls;
    }
    const Validity validity = validity_of(*array, around);
    switch (target.type.kind) {
      case Kind::kStruct:
        return id == arrow::Type::STRUCT ? convert_struct(*array, validity, target) : nullptr;
      case Kind::kList: {
        const bool is_list =
            id != arrow::Type::MAP && (arrow::is_list_like(id) || arrow::is_list_view(id));
        return is_list ? convert_lists(*array, *array->type(), validity, target) : nullptr;
      }
      case Kind::kMap:
        if (id != arrow::Type::MAP) return nullptr;
        return convert_lists(*array, *array->type()->field(0)->type(), validity, target);
      default: break;
    }
    arrow::BufferVector buffers = convert_scalars(
        {*array, validity, extension, is_marked_as_retyped(source)}, target, notes_);
    if (buffers.empty()) return nullptr;
    buffers.insert(buffers.begin(), validity.buffer);
    return arrow::ArrayData::Make(arrow_type(target.type), array->length(), std::move(buffers));
  }

 private:
  DataPtr convert_struct(const arrow::Array& array, const Validity& validity, Field& target) {
    const arrow::ArrayVector children = children_of(array);
    arrow::ArrayDataVector by_member(target.children.size());
    for (std::size_t index = 0; index < children.size(); ++index) {
      const arrow::Field& source = *array.type()->fields()[index];
      Field* member = member_with_key(target, source.name(), index);
      if (member == nullptr) return nullptr;
      if (children[index]->type_id() == arrow::Type::NA && !member->is_stored()) continue;
      DataPtr& part = by_member[member - target.children.data()];
      if (part) return nullptr;
      part = convert(children[index], source, *member, validity);
      if (!part) return nullptr;
    }
    arrow::FieldVector fields;
    for (const auto& [member, part] : std::views::zip(target.children, by_member)) {
      if (part) fields.push_back(arrow::field(member.name, part->type));
    }
    std::erase(by_member, nullptr);
    return arrow::ArrayData::Make(arrow::struct_(fields), array.length(), {validity.buffer},
                                  std::move(by_member));
  }

  /// The fields of `entry` are those of a list's element, or of a map's key and value.
  DataPtr convert_lists(const arrow::Array& lists, const arrow::DataType& entry,
                        const Validity& validity, Field& target) {
    std::optional<Elements> elements = find_elements(lists, validity);
    if (!elements) return nullptr;
    const std::int64_t count = elements->offsets.back();
    const ArrayPtr places = elements->are_in_order ? nullptr : places_of_elements(lists, validity);
    arrow::FieldVector fields;
    arrow::ArrayDataVector parts;
    for (const ArrayPtr& child : children_of(lists)) {
      Field& part = target.children[parts.size()];
      const ArrayPtr values =
          places ? pick_values(*child, *places) : child->Slice(elements->first, count);
      parts.push_back(convert(values, *entry.fields()[parts.size()], part, {}));
      if (!parts.back()) return nullptr;
      fields.push_back(arrow::field(part.name, parts.back()->type));
    }
    const auto type = arrow_type(target.type, fields);
    if (target.type.kind == Kind::kMap) {
      parts = {arrow::ArrayData::Make(type->field(0)->type(), count, {nullptr}, std::move(parts))};
    }
    return arrow::ArrayData::Make(
        type, lists.length(),
        {validity.buffer, arrow::Buffer::FromVector(std::move(elements->offsets))},
        std::move(parts));
  }

  ValueNotes& notes_;
};

/// The leaves of a slice have more rows than it has.
bool is_sliced(const arrow::ArrayData& shredded) {
  const ShreddedLeaf leaf = leaf_of(shredded, 0);
  const auto repetition = leaf.repetition->span_as<std::uint8_t>();
  const std::int64_t rows =
      repetition.empty() ? leaf.definition->size() : std::ranges::count(repetition, 0);
  return rows != shredded.length;
}

/// Converts the leaves of a shredded column, whose levels stay as they are.
class LeafConverter {
 public:
  explicit LeafConverter(const arrow::ArrayData& column) : column_(column) {}

  /// Takes the next leaves, and returns the type that they now make. Null unless `target` has just
  /// the parts of `type`, in the same order.
  std::shared_ptr<arrow::DataType> convert(const arrow::DataType& type, const arrow::Field& source,
                                           Field& target) {
    if (type.num_fields() == 0) return convert_leaf(source, target);
    const bool is_map = type.id() == arrow::Type::MAP;
    const bool is_struct = type.id() == arrow::Type::STRUCT;
    const Kind kind = is_struct ? Kind::kStruct : (is_map ? Kind::kMap : Kind::kList);
    const arrow::FieldVector& parts = is_map ? type.field(0)->type()->fields() : type.fields();
    if (target.type.kind != kind || target.children.size() != parts.size()) return nullptr;
    arrow::FieldVector fields;
    for (auto&& [part, member] : std::views::zip(parts, target.children)) {
      if (is_struct && !std::ranges::contains(member.keys, part->name())) return nullptr;
      const auto converted = convert(*part->type(), *part, member);
      if (!converted) return nullptr;
      fields.push_back(arrow::field(member.name, converted));
    }
    return arrow_type(target.type, fields);
  }

  std::vector<ShreddedLeaf> leaves;
  ValueNotes notes;

 private:
  std::shared_ptr<arrow::DataType> convert_leaf(const arrow::Field& source, Field& target) {
    if (is_nested(target.type.kind)) return nullptr;
    DataPtr& values = leaves.emplace_back(leaf_of(column_, leaves.size())).values;
    if (!try_to_convert_entries(values, source, target)) {
      values = ArrayConverter(notes).convert(arrow::MakeArray(values), source, target, {});
    }
    return values ? arrow_type(target.type) : nullptr;
  }

  /// No row need have an entry of a dictionary, so there must be nothing to note of them.
  static bool try_to_convert_entries(DataPtr& values, const arrow::Field& source, Field& target) {
    if (!values->dictionary) return false;
    ValueNotes noted;
    const DataPtr entries =
        ArrayConverter(noted).convert(arrow::MakeArray(values->dictionary), source, target, {});
    if (!entries || noted.cut_times > 0 || !noted.beyond_double.empty()) return false;
    values = values->Copy();
    values->type = arrow::dictionary(arrow::int32(), entries->type);
    values->dictionary = entries;
    return true;
  }

  const arrow::ArrayData& column_;
};

}  // namespace

DataPtr convert_array(ArrayPtr array, const arrow::Field& source, Field& target,
                      ValueNotes& notes) {
  if (is_shredded(*array->type()) && !is_sliced(*array->data())) {
    LeafConverter converter(*array->data());
    if (const auto type = converter.convert(*assembled_type(array->type()), source, target)) {
      notes = std::move(converter.notes);
      return make_shredded(type, array->length(), converter.leaves);
    }
  }
  if (is_shredded(*array->type())) array = arrow::MakeArray(assemble(array->data()));
  return ArrayConverter(notes).convert(std::move(array), source, target, {});
}

Field* member_with_key(Field& parent, std::string_view key, std::size_t likely_place) {
  const bool is_there = likely_place < parent.children.size() &&
                        std::ranges::contains(parent.children[likely_place].keys, key);
  return is_there ? &parent.children[likely_place] : member_with_key(parent, key);
}

}  // namespace skippr
