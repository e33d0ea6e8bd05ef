#include "decode/columns/column.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "io/arrow_status.h"
#include "schema/arrow_schema.h"
#include "schema/evolution.h"

namespace skippr {
namespace {

void index_members(Column& parent, bool reindex) {
  if (reindex) parent.keys = MemberIndex();
  for (Column& member : parent.children) member.companions.clear();
  for (std::uint32_t position = 0; position < parent.children.size(); ++position) {
    Column& member = parent.children[position];
    const Field& field = *member.field;
    if (reindex) member.indexed_keys = 0;
    while (member.indexed_keys < field.keys.size()) {
      parent.keys.add(field.keys[member.indexed_keys++], position);
    }
    if (field.origin.empty()) continue;
    const auto origin = std::ranges::find(parent.children, field.origin, &Column::name);
    if (origin != parent.children.end()) origin->companions.push_back(position);
  }
  for (const std::string& key : parent.field->dropped) {
    if (!parent.keys.contains(key)) parent.keys.add(key, MemberIndex::kDropped);
  }
}

void discard_rows(Column& column) {
  column.buffer.truncate(0);
  for (Column& child : column.children) discard_rows(child);
}

}  // namespace

void MemberIndex::add(const std::string& key, std::uint32_t member) {
  constexpr std::size_t kPlacesPerKey = 8;
  if (contains(key)) return;
  Slot& added = slots_.emplace_back(key, member);
  if (key.size() + 3 <= added.json.size()) {
    char* const end = std::ranges::copy(key, &added.json[1]).out;
    added.json.front() = end[0] = '"';
    end[1] = ':';
    const auto is_escaped = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    if (std::ranges::none_of(key, is_escaped)) added.json_size = static_cast<int>(key.size()) + 3;
  }
  std::size_t index = slots_.size() - 1;
  if (slots_.size() * kPlacesPerKey > table_.size()) {
    table_.assign(std::bit_ceil(slots_.size() * kPlacesPerKey), kStart);
    index = 1;
  }
  for (; index < slots_.size(); ++index) table_[place_of(slots_[index].key)] = index;
}

std::size_t MemberIndex::place_of(std::string_view key) const {
  const std::size_t mask = table_.size() - 1;
  std::size_t place = XXH3_64bits(key.data(), key.size()) & mask;
  while (table_[place] != kStart && !same_key(slots_[table_[place]].key, key)) {
    place = (place + 1) & mask;
  }
  return place;
}

std::uint32_t MemberIndex::search(std::string_view key, std::uint32_t& previous) {
  const std::uint32_t found = table_[place_of(key)];
  if (found == kStart) return kUnknown;
  previous = slots_[previous].successor = found;
  return slots_[found].member;
}

void Column::follow(Field& source, bool reindex) {
  if (field == nullptr || type != source.known_type()) {
    name = source.name;
    type = source.known_type();
    buffer = ColumnBuffer(type.kind);
    children.clear();
    keys = MemberIndex();
  }
  field = &source;
  notation = nullptr;
  takes_plain_cells = false;
  const bool was_stored =
      std::exchange(stored, source.role != Role::kMetadata && source.is_stored());
  // Until now its `{}` read as null. They must whether or not a batch ended in between.
  if (stored && !was_stored) discard_rows(*this);

  children.resize(source.children.size());
  for (std::size_t index = 0; index < children.size(); ++index) {
    children[index].follow(source.children[index], reindex);
  }
  // An element that has got its first type has had nulls.
  if (type.kind == Kind::kList || type.kind == Kind::kMap) {
    for (Column& part : children) part.buffer.pad_to(buffer.end_offset());
  }
  if (type.kind == Kind::kStruct) index_members(*this, reindex);
  full = type.kind == Kind::kStruct && is_full(source);
}

void Column::expect(double times) {
  buffer.expect(times);
  for (Column& child : children) child.expect(times);
}

void Column::truncate(std::int64_t length) {
  buffer.truncate(length);
  if (children.empty()) return;
  // An abandoned row may have reached the children even if it never reached this buffer.
  const std::int64_t child_length = type.kind == Kind::kStruct ? length : buffer.end_offset();
  for (Column& child : children) child.truncate(child_length);
}

std::shared_ptr<arrow::ArrayData> Column::finish(std::int64_t length) {
  if (type.kind == Kind::kUntyped) {
    buffer.truncate(0);
    return check(arrow::MakeArrayOfNull(arrow::utf8(), length), "allocate a column")->data();
  }
  buffer.pad_to(length);
  const bool repeats = type.kind == Kind::kList || type.kind == Kind::kMap;
  const std::int64_t child_length = repeats ? buffer.end_offset() : length;
  arrow::FieldVector fields;
  arrow::ArrayDataVector parts;
  for (Column& child : children) {
    // A member that no row had is left out, which spares a wide, sparse table most of its work.
    if (!child.stored || (!repeats && child.buffer.length() == 0)) {
      discard_rows(child);
      continue;
    }
    parts.push_back(child.finish(child_length));
    fields.push_back(arrow::field(child.name, parts.back()->type));
  }
  auto data = buffer.finish(arrow_type(type, fields));
  if (type.kind == Kind::kMap) {
    parts = {arrow::ArrayData::Make(data->type->field(0)->type(), child_length, {nullptr},
                                    std::move(parts), /*null_count=*/0)};
  }
  data->child_data = std::move(parts);
  return data;
}

}  // namespace skippr
