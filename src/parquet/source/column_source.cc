#include "parquet/source/column_source.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/chunked_array.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "io/shredded.h"
#include "parquet/source/leaf_reader.h"

namespace skippr {
namespace {

class ArrowColumn final : public ColumnSource {
 public:
  ArrowColumn(parquet::arrow::FileReader& file, int field) {
    PARQUET_THROW_NOT_OK(file.GetColumn(field, &reader_));
  }

  std::size_t part_count() const override { return 1; }

  void read_part(std::size_t /*part*/, std::int64_t rows) override {
    PARQUET_THROW_NOT_OK(reader_->NextBatch(rows, &chunks_));
    if (!chunks_ || chunks_->length() != rows) {
      throw parquet::ParquetException("a column has fewer rows than its group");
    }
  }

  std::shared_ptr<arrow::ArrayData> finish(std::int64_t /*rows*/) override {
    const auto chunks = std::exchange(chunks_, nullptr);
    if (chunks->num_chunks() == 1) return chunks->chunk(0)->data();
    PARQUET_ASSIGN_OR_THROW(const auto joined, arrow::Concatenate(chunks->chunks()));
    return joined->data();
  }

 private:
  std::unique_ptr<parquet::arrow::ColumnReader> reader_;
  std::shared_ptr<arrow::ChunkedArray> chunks_;
};

/// The way from the top of a column down to a field, in our levels: see make_shredded().
struct LevelPath {
  /// Adds a level, which the file has only if it `is_stored`.
  void descend(bool is_stored) {
    if (is_stored) our_levels.push_back(static_cast<std::uint8_t>(definition));
    ++definition;
  }

  int definition = 0;
  /// For each of the file's definition levels that ends above the field.
  std::vector<std::uint8_t> our_levels;
  /// For each list, the definition level of its elements.
  std::vector<std::uint8_t> lists;
};

/// What the levels of a leaf say of the fields down to the end of `path`.
std::vector<std::uint16_t> outline_of(const ShreddedLeaf& leaf, const LevelPath& path) {
  const auto definition = leaf.definition->span_as<std::uint8_t>();
  const auto repetition = leaf.repetition->span_as<std::uint8_t>();
  const auto deepest = static_cast<std::uint8_t>(path.definition);
  const std::size_t lists = path.lists.size();
  std::vector<std::uint16_t> outline(definition.size());
  std::size_t count = 0;
  for (std::size_t entry = 0; entry < definition.size(); ++entry) {
    const unsigned repeat = repetition.empty() ? 0 : repetition[entry];
    outline[count] =
        static_cast<std::uint16_t>(repeat << 8U | std::min(definition[entry], deepest));
    count += repeat <= lists ? 1 : 0;
  }
  outline.resize(count);
  return outline;
}

/// Whether an entry that goes on with a list is an element of it, and follows one.
bool repeats_only_elements(const ShreddedLeaf& leaf, std::span<const std::uint8_t> lists) {
  const auto definition = leaf.definition->span_as<std::uint8_t>();
  const auto repetition = leaf.repetition->span_as<std::uint8_t>();
  std::uint8_t faults = 0;
  for (std::uint8_t depth = 0; const std::uint8_t element : lists) {
    for (std::size_t entry = 1; entry < definition.size(); ++entry) {
      const std::uint8_t lower = std::min(definition[entry - 1], definition[entry]);
      faults |= static_cast<std::uint8_t>(repetition[entry] > depth) &
                static_cast<std::uint8_t>(lower < element);
    }
    ++depth;
  }
  return faults == 0;
}

class ShreddedColumn final : public ColumnSource {
 public:
  ShreddedColumn(parquet::ParquetFileReader& file, const parquet::arrow::SchemaField& top)
      : file_(file) {
    field_ = add_field(top, {}, /*is_key=*/false);
  }

  bool is_readable() const { return field_ != nullptr; }

  std::size_t part_count() const override { return leaves_.size(); }

  void read_part(std::size_t part, std::int64_t rows) override {
    Leaf& leaf = leaves_[part];
    leaf.rows = leaf.reader->next(rows);
    if (!repeats_only_elements(leaf.rows, leaf.lists)) {
      throw parquet::ParquetException("a list goes on after its end");
    }
  }

  std::shared_ptr<arrow::ArrayData> finish(std::int64_t rows) override {
    std::vector<ShreddedLeaf> parts;
    for (Leaf& leaf : leaves_) {
      if (!parts.empty() &&
          outline_of(parts.back(), leaf.fork) != outline_of(leaf.rows, leaf.fork)) {
        throw parquet::ParquetException("the members of a column disagree about its rows");
      }
      parts.push_back(std::move(leaf.rows));
    }
    const auto& values = parts[0].values;
    const bool is_plain =
        field_->type()->num_fields() == 0 && values->length == rows && !values->dictionary;
    return is_plain ? values : make_shredded(field_->type(), rows, parts);
  }

 private:
  struct Leaf {
    std::unique_ptr<LeafReader> reader;
    std::vector<std::uint8_t> lists;
    /// The way that it shares with the leaf before it.
    LevelPath fork;
    ShreddedLeaf rows;
  };

  /// Returns the field as it is once assembled, or null if Arrow must read it.
  std::shared_ptr<arrow::Field> add_field(const parquet::arrow::SchemaField& stored, LevelPath path,
                                          bool is_key) {
    constexpr int kDeepest = std::numeric_limits<std::uint8_t>::max() - 2;
    if (path.definition > kDeepest) return nullptr;
    if (!is_key) path.descend(stored.field->nullable());
    const auto type =
        stored.is_leaf() ? add_leaf(stored, std::move(path)) : add_parts(stored, std::move(path));
    return type ? stored.field->WithType(type)->WithNullable(!is_key) : nullptr;
  }

  std::shared_ptr<arrow::DataType> add_parts(const parquet::arrow::SchemaField& stored,
                                             LevelPath path) {
    const arrow::Type::type id = stored.field->type()->id();
    const bool is_map = id == arrow::Type::MAP;
    if (id != arrow::Type::STRUCT) {
      if (!arrow::is_list_like(id) || stored.children.size() != 1) return nullptr;
      path.descend(/*is_stored=*/true);
      path.lists.push_back(static_cast<std::uint8_t>(path.definition));
    }
    arrow::FieldVector fields;
    for (const auto& part : is_map ? stored.children[0].children : stored.children) {
      const std::size_t first = leaves_.size();
      fields.push_back(add_field(part, path, /*is_key=*/is_map && fields.empty()));
      if (!fields.back()) return nullptr;
      if (fields.size() > 1) leaves_[first].fork = path;
    }
    if (fields.empty() || (is_map && fields.size() != 2)) return nullptr;
    if (is_map) return std::make_shared<arrow::MapType>(fields[0], fields[1]);
    return id == arrow::Type::STRUCT ? arrow::struct_(fields) : arrow::list(fields[0]);
  }

  std::shared_ptr<arrow::DataType> add_leaf(const parquet::arrow::SchemaField& stored,
                                            LevelPath path) {
    const auto& column = *file_.metadata()->schema()->Column(stored.column_index);
    auto type = plain_layout(stored.field->type());
    if (std::ssize(path.our_levels) != column.max_definition_level() ||
        std::ssize(path.lists) != column.max_repetition_level() ||
        !make_value_builder(column, type)) {
      return nullptr;
    }
    path.our_levels.push_back(static_cast<std::uint8_t>(path.definition));
    leaves_.push_back(
        {std::make_unique<LeafReader>(file_, stored.column_index, std::move(path.our_levels), type),
         std::move(path.lists)});
    return type;
  }

  parquet::ParquetFileReader& file_;
  std::vector<Leaf> leaves_;
  std::shared_ptr<arrow::Field> field_;
};

}  // namespace

std::unique_ptr<ColumnSource> open_column(parquet::arrow::FileReader& file, int field) {
  auto shredded = std::make_unique<ShreddedColumn>(*file.parquet_reader(),
                                                   file.manifest().schema_fields[field]);
  if (shredded->is_readable()) return shredded;
  return std::make_unique<ArrowColumn>(file, field);
}

}  // namespace skippr
