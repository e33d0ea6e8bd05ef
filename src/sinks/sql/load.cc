#include "sinks/sql/load.h"

#include <array>
#include <numeric>
#include <ranges>
#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "connector/lineage.h"
#include "schema/file_id.h"
#include "schema/names.h"
#include "sinks/sql/column_limit.h"
#include "sinks/sql/pages.h"
#include "sinks/sql/staging.h"
#include "sinks/sql/superseded.h"

namespace skippr::warehouse {
namespace {

constexpr std::size_t kMostAppends = 100;
/// Snowflake limits the length of a list.
constexpr std::size_t kMostListed = 10'000;

using RangeWork = std::function<void(std::int64_t begin, std::int64_t end)>;

class Load {
 public:
  Load(Table& table, const Delivery& delivery, const Batch& batch, Pace pace)
      : table_(table),
        database_(table.database()),
        delivery_(delivery),
        batch_(batch),
        pace_(pace),
        is_new_table_(!table.exists()),
        opening_(expected_before(
            table.entry().marker, table.entry().expected, batch,
            [&] { return is_new_table_ ? 0 : database_.count("FROM " + table.sql()); })),
        schema_(delivery.has_remote_senders && !delivery.is_mirror
                    ? fit_column_limit(table, delivery, batch, rejections_)
                    : delivery.schema),
        columns_(
            table.reshape(schema_, {.replaces_rows = batch.policy == WritePolicy::kReplaceTable,
                                    .prefers_native = delivery.is_mirror})) {}

  Rejections run() && {
    if (pace_ != Pace::kAtOnce) {
      stage_carefully();
    } else if (batch_.key || batch_.policy == WritePolicy::kReplacePartition) {
      stage_at_once();
    } else {
      copy_straight();
    }
    index_files();
    update_expected_rows();
    return std::move(rejections_);
  }

 private:
  void update_expected_rows() {
    const std::int64_t rejected = std::ssize(rejections_);
    if (!batch_.key) gain_ += count_rows(batch_.segments) - rejected;
    table_.entry().expected = expected_after(opening_, batch_, gain_, rejected);

    std::vector<Append>& appends = table_.entry().appends;
    if (batch_.policy != WritePolicy::kAppend || !batch_.files.empty()) appends.clear();
    if (!batch_.files.empty()) return;
    // Under a savepoint, rows are written by transactions of their own.
    if (batch_.key || !batch_.partition.empty() || pace_ == Pace::kLeniently) return;
    if (const auto transaction = database_.transaction_id()) {
      if (appends.size() >= kMostAppends) appends.erase(appends.begin());
      appends.push_back(
          {*transaction, CommitRange{batch_.segments.front().commit, batch_.marker.commit}, gain_});
    }
  }

  void copy_straight() {
    PageReader pages(delivery_, batch_.segments, columns_);
    const Copy copy{table_.sql(), columns_, [&] { return pages.next(); }, &rejections_,
                    is_new_table_};
    const auto finish_copy = database_.prepare(copy);
    begin();
    finish_copy();
    if (delivery_.is_mirror && !rejections_.empty()) {
      require_superseded(rejections_, delivery_, batch_, table_.where());
    }
  }

  void stage_at_once() {
    Staging staging(table_, columns_, delivery_, batch_);
    PageReader pages(delivery_, batch_.segments, staging.columns());
    const Copy copy{staging.sql(), staging.columns(), [&] { return pages.next(); }, &rejections_};
    database_.prepare(copy)();
    make_up_for_rejections(staging);
    apply_at_once(staging);
  }

  void apply_at_once(Staging& staging) {
    staging.finish(/*in_ranges=*/false);
    begin(staging);
    staging.apply(0, count_rows(batch_.segments));
    staging.index_key();
    end(staging);
  }

  /// A scratch table has no constraint or trigger, so what it refuses can never be held.
  void stage_carefully() {
    Staging staging(table_, columns_, delivery_, batch_);
    staging.limit_keys();
    PageReader pages(delivery_, batch_.segments, staging.columns());
    while (const std::optional<Page> page = pages.next()) {
      const std::int64_t first = page->first_position;
      bisect(first, first + page->rows->num_rows(), [&](std::int64_t from, std::int64_t to) {
        stage({page->rows->Slice(from - first, to - from), from}, staging, staging.columns(),
              rejections_);
      });
    }
    make_up_for_rejections(staging);
    pace_ == Pace::kLeniently ? apply_leniently(staging) : apply_at_once(staging);
  }

  void stage(Page page, const Staging& staging, std::span<const Column> columns,
             Rejections& rejections) {
    std::optional rest = std::move(page);
    const Copy copy{staging.sql(), columns, [&] { return std::exchange(rest, std::nullopt); },
                    &rejections};
    database_.prepare(copy)();
  }

  /// In a mirror, a rejected row stops the load unless it is superseded. One that deletes is staged
  /// again without the old values that came with it.
  void make_up_for_rejections(const Staging& staging) {
    if (!delivery_.is_mirror || rejections_.empty()) return;
    require_superseded(rejections_, delivery_, batch_, table_.where());
    const Rejections rejected = std::exchange(rejections_, {});
    if (batch_.key->mutation == 0) return;
    const std::vector<Column> columns = staging.columns_of_deletes();
    PageReader pages(delivery_, batch_.segments, columns);
    std::optional<Page> page = pages.next();
    for (const std::int64_t position : rejected | std::views::keys) {
      while (position >= page->first_position + page->rows->num_rows()) page = pages.next();
      const auto row = page->rows->Slice(position - page->first_position, 1);
      const auto mutation =
          std::static_pointer_cast<arrow::StringArray>(row->column(row->num_columns() - 2));
      if ((*mutation)[0] != change_column::kDelete) continue;
      // A key that is refused is not in the table either.
      Rejections refused;
      const auto work = [&] { stage({row, position}, staging, columns, refused); };
      pace_ == Pace::kAtOnce ? work() : static_cast<void>(attempt(work));
    }
  }

  void apply_leniently(Staging& staging) {
    staging.finish(/*in_ranges=*/true);
    begin(staging);
    // First, since an index too can refuse a row.
    staging.index_key();
    // What fails with no rows at all, such as a statement's trigger, is no row's fault.
    staging.apply(0, 0);
    bisect(0, count_rows(batch_.segments),
           [&](std::int64_t from, std::int64_t to) { staging.apply(from, to); });
    end(staging);
  }

  /// Begins the transaction with the removal of what the batch displaces.
  void begin() {
    database_.begin();
    if (batch_.policy == WritePolicy::kReplaceTable) database_.delete_all(table_.sql());
    const auto column = std::ranges::find(columns_, batch_.files.field_id,
                                          [](const Column& each) { return each.field->id; });
    for (const auto ids : batch_.files.ids | std::views::chunk(kMostListed)) {
      gain_ -= database_.execute(fmt::format("DELETE FROM {} WHERE {} IN ({})", table_.sql(),
                                             quote_identifier(column->name), fmt::join(ids, ", ")));
    }
  }

  /// Keeps the cost of removing a file's rows from following the size of the table.
  void index_files() {
    const Field* field = file_id_column(schema_);
    const auto column = std::ranges::find(columns_, field, &Column::field);
    if (batch_.key || column == columns_.end()) return;
    database_.index(table_.name(), std::array{quote_identifier(column->name)});
  }

  void begin(Staging& staging) {
    begin();
    if (batch_.policy == WritePolicy::kReplacePartition) gain_ -= staging.clear_partitions();
    if (batch_.key && !is_new_table_) gain_ -= staging.count_matches();
  }

  /// MERGE does not say how many rows it added, so its keys are counted before and after.
  void end(Staging& staging) {
    if (batch_.key) gain_ += staging.count_matches();
  }

  /// Does `work` on a range of positions, in order, and halves any part that is refused until the
  /// rows at fault stand alone.
  void bisect(std::int64_t from, std::int64_t to, const RangeWork& work) {
    const std::optional<RowFault> fault = attempt([&] { work(from, to); });
    if (!fault) return;
    if (to - from == 1) {
      rejections_.try_emplace(from, fault->reason);
    } else {
      bisect(from, std::midpoint(from, to), work);
      bisect(std::midpoint(from, to), to, work);
    }
  }

  /// Undoes `work` if a row is at fault.
  std::optional<RowFault> attempt(const std::function<void()>& work) {
    database_.execute("SAVEPOINT attempt");
    try {
      work();
    } catch (const Error& error) {
      std::optional<RowFault> fault = database_.fault_of_row(error);
      if (!fault) throw;
      database_.execute("ROLLBACK TO attempt; RELEASE attempt");
      return fault;
    }
    database_.execute("RELEASE attempt");
    return std::nullopt;
  }

  Table& table_;
  Database& database_;
  const Delivery& delivery_;
  const Batch& batch_;
  Pace pace_;
  bool is_new_table_;
  ExpectedRows opening_;
  std::int64_t gain_ = 0;
  Rejections rejections_;
  Schema schema_;
  std::vector<Column> columns_;
};

}  // namespace

Rejections load(Table& table, const Delivery& delivery, const Batch& batch, Pace pace) {
  const std::optional<Marker>& marker = table.entry().marker;
  if (marker && !is_own(*marker, delivery.context.wal, delivery.table)) table.forget_field_ids();
  return Load(table, delivery, batch, pace).run();
}

}  // namespace skippr::warehouse
