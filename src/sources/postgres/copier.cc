#include "sources/postgres/copier.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "schema/names.h"

namespace skippr::postgres::source {
namespace {

constexpr std::size_t kTurnBytes = 4 << 20;

std::string copy_statement(const CopyJob& job) {
  const Table& table = job.route.table;
  std::vector<std::string> names;
  bool is_plain =
      table.kind == 'r' && !table.has_heirs && job.clauses.empty() && !table.columns.empty();
  for (const Column& column : table.columns) {
    names.push_back(quote_identifier(column.name));
    is_plain &= column.generated == 0;
  }
  // The server has less work with this form.
  if (is_plain) return fmt::format("COPY {} ({}) TO STDOUT", table.sql(), fmt::join(names, ", "));
  return fmt::format("COPY (SELECT {} FROM {} {}) TO STDOUT", fmt::join(names, ", "),
                     from_item(table), job.clauses);
}

/// Runs `action`, whose refusal by the server is the fault of this table alone.
void on_behalf_of(const Route& route, const auto& action) try {
  action();
} catch (const Refusal& refusal) {
  if (refusal.kind() == ErrorKind::kRetryable) throw;
  throw StreamError(route.origin.stream, refusal.at(route.table.label()));
}

}  // namespace

Copier::Copier(const Settings& settings, Intake& intake, const std::string& exported, Lsn point)
    : intake_(intake),
      point_(point),
      session_(open_session(settings)),
      moment_(*session_, "ISOLATION LEVEL REPEATABLE READ READ ONLY"),
      catalog_(*session_) {
  if (!exported.empty()) session_->execute("SET TRANSACTION SNAPSHOT " + quote_literal(exported));
}

void Copier::measure_numbers(Route& route) {
  on_behalf_of(route, [&] { catalog_.measure_numbers(route.table); });
}

/// A table that is rewritten after the moment looks empty from it. LOCK TABLE would refuse some of
/// the things that can be read.
void Copier::lock_tables() {
  for (const CopyJob& job : jobs_) {
    const Table& table = job.route.table;
    on_behalf_of(job.route, [&] {
      session_->execute(fmt::format("SELECT FROM {} LIMIT 0", from_item(table)));
    });
    const Result same = session_->execute(
        "SELECT $2::regclass::oid = $1::oid AND "
        "       bool_and(relfilenode = coalesce(pg_relation_filenode(oid), 0)) FROM pg_class "
        "WHERE oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid)) || $1::oid)",
        {std::to_string(table.oid), table.sql()});
    if (flag_at(same, 0, 0)) continue;
    throw Error(ErrorKind::kRetryable,
                fmt::format("{} was rewritten just as it was to be copied", table.label()),
                "Run again.");
  }
  has_locks_ = true;
}

void Copier::start(const CopyJob& job) {
  const Route& route = job.route;
  const bool renews = job.replaces && !route.is_log && job.columns == Columns::kRenewed;
  if (renews) intake_.replace(route.origin.stream, Columns::kRenewed);
  writer_.emplace(route, route.table.columns, intake_);
  // The columns come first, so that even an empty table has them.
  writer_->hand_over();
  if (job.replaces && !renews) writer_->truncate({point_, Order::kBeforeCopy});
  session_->execute(copy_statement(job));
}

bool Copier::copy_some() {
  if (!has_locks_) lock_tables();
  if (jobs_.empty()) return true;
  on_behalf_of(jobs_.front().route, [&] { copy_rows(); });
  if (!writer_) jobs_.pop_front();
  return jobs_.empty();
}

void Copier::copy_rows() {
  if (!writer_) start(jobs_.front());
  const bool has_columns = !jobs_.front().route.table.columns.empty();
  std::string scratch;
  Tuple row;
  for (std::size_t bytes = 0; bytes < kTurnBytes;) {
    const auto line = session_->receive();
    if (!line) {
      writer_->flush();
      writer_.reset();
      return;
    }
    if (has_columns) split_copy_line(*line, scratch, row);
    writer_->copy(row, {point_, Order::kCopy});
    bytes += line->size();
  }
}

}  // namespace skippr::postgres::source
