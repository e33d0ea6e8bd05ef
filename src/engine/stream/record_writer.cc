#include "engine/stream/record_writer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "connector/whole_scrape.h"
#include "schema/names.h"

namespace skippr {
namespace {

constexpr std::int64_t kSliceBytes = 2 << 20;
/// A large dictionary makes rows seem wider than they are.
constexpr std::int64_t kLeastSliceRows = 64;

std::string checked_table_name(const std::string& name) {
  std::string table = table_name(name);
  if (!table.empty() && table.size() <= kMaxTableNameBytes) return table;
  throw Error(ErrorKind::kConfig, fmt::format("'{}' cannot name a table", name),
              "Give a namespace of letters, digits and underscores, 200 at most.");
}

/// A slice is budgeted as all of its buffers, which would leave no room to decode several at once.
Rows with_own_buffers(const Rows& slice) {
  arrow::ArrayVector columns;
  for (const auto& column : slice->columns()) {
    columns.push_back(arrow::Concatenate({column}).ValueOr(column));
  }
  return arrow::RecordBatch::Make(slice->schema(), slice->num_rows(), std::move(columns));
}

}  // namespace

/// The run's end of the writer.
class RecordWriter::Outlet final : public StreamSource {
 public:
  Outlet(RecordWriter& writer, std::stop_token stop) : writer_(writer), stop_(std::move(stop)) {}

  StreamTraits traits() const override { return {.is_bounded = true, .is_all_or_nothing = true}; }

  std::unique_ptr<Subscription> subscribe(Intake& intake, bool /*once*/) override {
    writer_.announce(writer_.has_begun_);
    return std::make_unique<Pump>(*this, intake);
  }

  // Neither `discover` nor `doctor` ever sees this source.
  void preview(Intake& /*intake*/) override {}
  std::string probe(Intake& /*intake*/) override { return {}; }

 private:
  class Pump final : public Subscription {
   public:
    Pump(Outlet& outlet, Intake& intake) : outlet_(outlet), intake_(intake) {}

    Flow pump(std::chrono::milliseconds /*poll_timeout*/) override {
      if (std::optional<Chunk> chunk = outlet_.take()) {
        intake_.add(outlet_.writer_.origin_, std::move(*chunk));
        return Flow::kMore;
      }
      const std::string key = whole_scrape_key(outlet_.writer_.origin_.stream);
      intake_.settle(intake_.position(key) ? Positions{{key, ""}} : Positions());
      return Flow::kEnded;
    }

   private:
    Outlet& outlet_;
    Intake& intake_;
  };

  /// Nothing at the end. With all rows tentative the run has nothing else to do, so this may wait.
  std::optional<Chunk> take() {
    std::unique_lock lock(writer_.mutex_);
    writer_.changed_.wait(lock, stop_, [&] { return writer_.waiting_ || writer_.is_complete_; });
    throw_if_stopped(stop_);
    writer_.changed_.notify_all();
    return std::exchange(writer_.waiting_, std::nullopt);
  }

  RecordWriter& writer_;
  std::stop_token stop_;
};

RecordWriter::RecordWriter(Session session, const std::optional<std::string>& name, RunHooks hooks)
    : origin_{checked_table_name(name.value_or(session.pipeline())), "write"},
      on_failure_(hooks.on_failure) {
  hooks.on_progress = [this, tell = std::move(hooks.on_progress)](const Progress& progress) {
    committed_ = progress.durable;
    if (tell) tell(progress);
  };
  run_ = std::async(std::launch::async, [this, own = std::move(session), with = std::move(hooks)] {
    try {
      SyncReport report = own.write(std::make_unique<Outlet>(*this, with.stop), with);
      announce(has_ended_);
      return report;
    } catch (...) {
      announce(has_ended_);
      throw;
    }
  });
}

void RecordWriter::announce(bool& fact) {
  const std::scoped_lock lock(mutex_);
  fact = true;
  changed_.notify_all();
}

void RecordWriter::wait_until_ready() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_ended_ || (has_begun_ && !waiting_); });
  if (!has_ended_) return;
  lock.unlock();
  run_.get().throw_if_failed();
  throw Error(ErrorKind::kRetryable, "the run ended early, so nothing was written");
}

void RecordWriter::hand_over(Chunk chunk, std::int64_t records) {
  chunk.first_line = std::exchange(records_, records_ + records) + 1;
  chunk.offset = std::exchange(bytes_, bytes_ + std::ssize(chunk.text));
  wait_until_ready();
  const std::scoped_lock lock(mutex_);
  waiting_ = std::move(chunk);
  changed_.notify_all();
}

void RecordWriter::add_lines(std::string text) {
  const std::int64_t lines = count_lines(text, '\n');
  Chunk chunk;
  chunk.set_text(std::move(text));
  hand_over(std::move(chunk), lines);
}

void RecordWriter::add_rows(const Rows& rows) {
  const std::int64_t count = rows->num_rows();
  const std::int64_t bytes =
      arrow::util::ReferencedBufferSize(*rows).ValueOr(arrow::util::TotalBufferSize(*rows));
  const std::int64_t step = std::max(kLeastSliceRows, count / (bytes / kSliceBytes + 1));
  // Even with no rows it has columns to declare.
  for (std::int64_t first = 0; first == 0 || first < count; first += step) {
    const Rows slice = step >= count ? rows : with_own_buffers(rows->Slice(first, step));
    hand_over({.content = slice}, slice->num_rows());
  }
}

SyncReport RecordWriter::commit() {
  wait_until_ready();
  announce(is_complete_);
  SyncReport report;
  try {
    report = run_.get();
  } catch (const Error& error) {
    if (committed_.read == 0) throw;
    report = {.counts = committed_, .pending = committed_.committed, .failures = {error}};
  }
  if (committed_.read == 0) return report;
  for (const Error& failure : std::exchange(report.failures, {})) {
    if (!on_failure_) continue;
    on_failure_(failure.at("after committing " + counted(committed_.committed, "row")));
  }
  return report;
}

}  // namespace skippr
