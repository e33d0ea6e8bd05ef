#include "parquet/pages/shredder.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_reader.h>
#include <fmt/format.h>

#include "base/error.h"
#include "io/shredded.h"

namespace skippr::pages {
namespace {

std::int64_t count_level(std::span<const std::uint8_t> levels, int wanted) {
  // A byte-wide counter is what compilers turn into the quickest vector code.
  constexpr std::size_t kBlock = 240;
  std::int64_t count = 0;
  for (std::size_t start = 0; start < levels.size(); start += kBlock) {
    std::uint8_t in_block = 0;
    for (const std::uint8_t level :
         levels.subspan(start, std::min(kBlock, levels.size() - start))) {
      in_block += level == static_cast<std::uint8_t>(wanted) ? 1 : 0;
    }
    count += in_block;
  }
  return count;
}

/// Takes some rows from the top of a column down to a leaf, one array at a time. An entry is *live*
/// while it leads to a value: it has the highest definition level, and a place in `picks`.
class Descent {
 public:
  Descent(Levels& levels, Picks& picks, int max_definition)
      : levels_(levels),
        picks_(picks),
        live_(static_cast<std::uint8_t>(max_definition)),
        start_(levels.definition.size()) {}

  void begin(std::int32_t rows, bool repeats) {
    picks_.places.resize(rows);
    std::ranges::iota(picks_.places, 0);
    levels_.definition.resize(start_ + rows, live_);
    if (repeats) levels_.repetition.resize(start_ + rows, 0);
  }

  bool has_null() const {
    if (!picks_.leaf->MayHaveNulls()) return false;
    return !std::ranges::all_of(picks_.places, validity());
  }

  /// Ends the entries that are null here, at the level `reached`.
  void drop_nulls(int reached) {
    if (!picks_.leaf->MayHaveNulls()) return;
    const auto level = static_cast<std::uint8_t>(reached);
    const bool is_whole = !in_lists_ && picks_.places.size() == levels_.definition.size() - start_;
    picks_.places.resize(is_whole ? keep_valid_rows(level) : keep_valid_entries(level));
  }

  /// Gives each element of a list an entry. An empty list ends at the level `reached`.
  void enter_lists(int reached, int depth) {
    const auto* offsets = picks_.leaf->GetValues<std::int32_t>(1, picks_.base);
    const std::vector lists = std::exchange(picks_.places, {});
    const std::vector definition = cut(levels_.definition);
    const std::vector repetition = cut(levels_.repetition);
    std::size_t elements = 0;
    for (const std::int32_t list : lists) elements += offsets[list + 1] - offsets[list];
    picks_.places.resize(elements);
    entries_.resize(elements);
    levels_.definition.resize(start_ + definition.size() + elements, live_);
    levels_.repetition.resize(levels_.definition.size(), static_cast<std::uint8_t>(depth));

    std::uint8_t* const defined = &levels_.definition[start_];
    std::uint8_t* const repeated = &levels_.repetition[start_];
    std::int32_t* place = picks_.places.data();
    std::int32_t* entry = entries_.data();
    std::int32_t count = 0;
    auto list = lists.begin();
    for (const auto [level, repeat] : std::views::zip(definition, repetition)) {
      repeated[count] = repeat;
      if (level != live_) {
        defined[count++] = level;
        continue;
      }
      const std::int32_t first = offsets[*list];
      const std::int32_t end = offsets[*list++ + 1];
      if (first == end) defined[count++] = static_cast<std::uint8_t>(reached);
      for (std::int32_t element = first; element < end; ++element) {
        *place++ = element;
        *entry++ = count++;
      }
    }
    levels_.definition.resize(start_ + count);
    levels_.repetition.resize(start_ + count);
    in_lists_ = true;
    picks_.base = 0;
  }

 private:
  struct Validity {
    bool operator()(std::int32_t place) const {
      return arrow::bit_util::GetBit(bits, base + place);
    }

    const std::uint8_t* bits;
    std::int64_t base;
  };

  Validity validity() const { return {picks_.leaf->buffers[0]->data(), picks_.base}; }

  /// While every row is live, this spends next to nothing on a null. Returns how many it kept.
  std::size_t keep_valid_rows(std::uint8_t reached) {
    const std::span levels = std::span(levels_.definition).subspan(start_);
    std::ranges::fill(levels, reached);
    const std::uint8_t live = live_;
    std::int32_t* kept = picks_.places.data();
    arrow::internal::BitmapUInt64Reader words(validity().bits, picks_.base, std::ssize(levels));
    while (words.position() < words.length()) {
      const auto first = static_cast<std::int32_t>(words.position());
      for (std::uint64_t word = words.NextWord(); word != 0; word &= word - 1) {
        const std::int32_t row = first + std::countr_zero(word);
        levels[row] = live;
        *kept++ = row;
      }
    }
    return kept - picks_.places.data();
  }

  /// The same at any depth, with no branch to mispredict.
  std::size_t keep_valid_entries(std::uint8_t reached) {
    const auto is_valid = validity();
    const std::uint8_t live = live_;
    std::uint8_t* const levels = &levels_.definition[start_];
    const std::span places = picks_.places;
    const std::span entries = in_lists_ ? entries_ : picks_.places;
    std::size_t kept = 0;
    for (std::size_t at = 0; at < places.size(); ++at) {
      const std::int32_t place = places[at];
      const std::int32_t entry = entries[at];
      const bool valid = is_valid(place);
      levels[entry] = valid ? live : reached;
      places[kept] = place;
      entries[kept] = entry;
      kept += valid ? 1 : 0;
    }
    return kept;
  }

  std::vector<std::uint8_t> cut(std::vector<std::uint8_t>& levels) const {
    std::vector<std::uint8_t> ours(std::from_range, std::span(levels).subspan(start_));
    levels.resize(start_);
    return ours;
  }

  Levels& levels_;
  Picks& picks_;
  std::uint8_t live_;
  std::size_t start_;
  bool in_lists_ = false;
  /// In a list, the entry of each pick. Outside one, that is its place.
  std::vector<std::int32_t> entries_;
};

}  // namespace

std::vector<Shredder> Shredder::for_leaves(const arrow::Schema& schema) {
  std::vector<Shredder> leaves;
  for (int column = 0; column < schema.num_fields(); ++column) {
    const std::size_t first = leaves.size();
    Shredder().descend(*schema.field(column), column, leaves);
    for (std::size_t leaf = first; leaf < leaves.size(); ++leaf) leaves[leaf].leaf_ = leaf - first;
  }
  return leaves;
}

void Shredder::descend(const arrow::Field& field, int child, std::vector<Shredder>& leaves) const {
  const arrow::DataType& type = *field.type();
  const bool repeats = type.id() == arrow::Type::LIST || type.id() == arrow::Type::MAP;
  Shredder deeper = *this;
  deeper.path_.push_back({child, &type, &field.name(), field.nullable(), repeats});
  deeper.max_definition_ += (field.nullable() ? 1 : 0) + (repeats ? 1 : 0);
  deeper.max_repetition_ += repeats ? 1 : 0;
  if (deeper.max_definition_ > std::numeric_limits<std::uint8_t>::max()) {
    throw Error(ErrorKind::kConfig,
                fmt::format("the column {} is nested too deeply to be written", *path_[0].name));
  }
  if (!repeats && type.id() != arrow::Type::STRUCT) {
    leaves.push_back(std::move(deeper));
    return;
  }
  for (int part = 0; part < type.num_fields(); ++part) {
    deeper.descend(*type.field(part), part, leaves);
  }
}

void Shredder::shred(const arrow::RecordBatch& batch, std::int64_t first, std::int32_t count,
                     Levels& levels, Picks& picks) {
  if (const auto& column = *batch.column_data()[path_[0].child]; is_shredded(*column.type)) {
    const ShreddedLeaf leaf = leaf_of(column, leaf_);
    if (first == 0) {
      cursor_ = {};
      advance(leaf, column.offset);
    }
    return replay(leaf, count, levels, picks);
  }
  picks.are_entries = false;
  Descent descent(levels, picks, max_definition_);
  descent.begin(count, max_repetition_ > 0);
  picks.base = first;
  const arrow::ArrayDataVector* arrays = &batch.column_data();
  int reached = 0;
  int depth = 0;
  for (const Step& step : path_) {
    picks.leaf = (*arrays)[step.child].get();
    picks.base += picks.leaf->offset;
    if (step.is_nullable) {
      descent.drop_nulls(reached++);
    } else if (descent.has_null()) {
      throw Error(
          ErrorKind::kCorruptState,
          fmt::format("the column {} is required, but a row has no value for it", *step.name),
          "Make the column optional in the sink's table.");
    }
    if (step.repeats) descent.enter_lists(reached++, ++depth);
    arrays = &picks.leaf->child_data;
  }
}

void Shredder::replay(const ShreddedLeaf& leaf, std::int32_t rows, Levels& levels, Picks& picks) {
  const Cursor start = cursor_;
  advance(leaf, rows);
  const auto copy = [&](const arrow::Buffer& all, std::vector<std::uint8_t>& to) {
    to.insert(to.end(), all.data() + start.entry, all.data() + cursor_.entry);
  };
  copy(*leaf.definition, levels.definition);
  if (max_repetition_ > 0) copy(*leaf.repetition, levels.repetition);
  const arrow::ArrayData& values = *leaf.values;
  picks.are_entries = values.dictionary != nullptr;
  picks.leaf = picks.are_entries ? values.dictionary.get() : &values;
  picks.base = 0;
  if (picks.are_entries) {
    const auto* indices = values.GetValues<std::int32_t>(1);
    picks.places.assign(indices + start.value, indices + cursor_.value);
  } else {
    picks.places.resize(cursor_.value - start.value);
    std::ranges::iota(picks.places, static_cast<std::int32_t>(start.value));
  }
}

void Shredder::advance(const ShreddedLeaf& leaf, std::int64_t rows) {
  const auto definition = leaf.definition->span_as<std::uint8_t>();
  const auto repetition = leaf.repetition->span_as<std::uint8_t>();
  std::size_t end = cursor_.entry;
  // Each row has an entry, so as many entries as there are rows left never go too far.
  while (rows > 0) {
    const std::size_t from = std::exchange(end, end + rows);
    rows -= max_repetition_ > 0 ? count_level(repetition.subspan(from, rows), 0) : rows;
  }
  while (end < repetition.size() && repetition[end] != 0) ++end;
  cursor_.value += count_level(definition.first(end).subspan(cursor_.entry), max_definition_);
  cursor_.entry = end;
}

}  // namespace skippr::pages
