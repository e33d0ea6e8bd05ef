#include "connector/warehouse/warehouse_sink.h"

#include <map>
#include <utility>

#include "connector/warehouse/alter.h"
#include "connector/warehouse/audit.h"
#include "connector/warehouse/export.h"
#include "connector/warehouse/load.h"

namespace skippr::warehouse {
namespace {

Landed state_of(Table& table) {
  return {.where = table.where(),
          .marker = table.entry().marker,
          .alteration = table.entry().alteration};
}

class WarehouseSink final : public Sink, public TableExporter {
 public:
  WarehouseSink(Connect connect, std::stop_token stop)
      : connect_(std::move(connect)), stop_(std::move(stop)) {}

  bool replaces_files() const override { return true; }
  bool supports(WritePolicy /*policy*/) const override { return true; }

  void deliver(const Delivery& delivery) override {
    for (bool is_done = false; !is_done;) {
      bool row_was_refused = false;
      try {
        is_done = deliver_batch(delivery, Pace::kAtOnce, row_was_refused);
      } catch (const Error&) {
        if (!row_was_refused) throw;
        is_done = deliver_batch(delivery, Pace::kCarefully, row_was_refused);
      }
    }
  }

  std::vector<RejectedRow> rejected_rows(const Segment& segment) override {
    if (segment.commit > rejected_through_[segment.table]) return {};
    return in_session(session_ ? session_->stop : stop_, [&](Database& database, Ledger& ledger) {
      return ledger.rejected_rows(fitted_name(segment.table, database.dialect().names), segment);
    });
  }

  std::optional<Landed> probe(const std::string& name) override {
    return in_session(stop_, [&](Database& database, Ledger& ledger) {
      database.check_access(fitted_name(name, database.dialect().names));
      Table table(database, ledger, name);
      return state_of(table);
    });
  }

  TableExport open_export(const std::string& name) override {
    return in_session(stop_, [&](Database& database, Ledger& ledger) {
      const auto table = std::make_shared<Table>(database, ledger, name);
      return TableExport{state_of(*table),
                         [table, session = session_](const ExportRequest& request) {
                           return export_rows(*table, request);
                         }};
    });
  }

  std::optional<Holdings> audit(const Audit& request) override {
    return in_session(request.stop, [&](Database& database, Ledger& ledger) {
      return audit_table(database, ledger, request.table);
    });
  }

  void alter(const AlterRequest& request) override {
    in_session(request.stop, [&](Database& database, Ledger& ledger) {
      database.lock(fitted_name(request.alteration.table, database.dialect().names));
      Table table(database, ledger, request.alteration.table);
      alter_table(table, request);
    });
  }

 private:
  struct Session {
    Session(const Connect& connect, const std::stop_token& token)
        : stop(token), database(connect(token)), ledger(*database) {}

    std::stop_token stop;
    std::unique_ptr<Database> database;
    Ledger ledger;
  };

  /// A session may have ended while it lay idle.
  bool has_session_for(const std::stop_token& stop) {
    if (!session_ || session_->stop != stop) return false;
    try {
      session_->database->query("SELECT 1");
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// A failure ends the session, and with it any transaction.
  template <typename Work>
  std::invoke_result_t<Work, Database&, Ledger&> in_session(std::stop_token stop, Work work) {
    if (!has_session_for(stop)) {
      session_.reset();
      session_ = std::make_shared<Session>(connect_, stop);
    }
    try {
      return work(*session_->database, session_->ledger);
    } catch (...) {
      session_.reset();
      throw;
    }
  }

  /// Returns whether that was the last.
  bool deliver_batch(const Delivery& delivery, Pace pace, bool& row_was_refused) {
    return in_session(delivery.stop, [&](Database& database, Ledger& ledger) {
      database.lock(fitted_name(delivery.name, database.dialect().names));
      Table table(database, ledger, delivery.name);
      Entry& entry = table.entry();
      const std::optional<Batch> batch = delivery.next_batch(entry.marker, table.where());
      table.tidy();
      if (batch) {
        try {
          ledger.note(entry, delivery, *batch, load(table, delivery, *batch, pace));
        } catch (const Error& error) {
          row_was_refused = database.fault_of_row(error).has_value();
          throw;
        }
        entry.marker = batch->marker;
        table.commit();
      } else {
        database.commit();
      }
      rejected_through_[delivery.name] = entry.rejected_through;
      return !batch || batch->marker.commit >= delivery.through;
    });
  }

  Connect connect_;
  std::stop_token stop_;
  /// An export shares it.
  std::shared_ptr<Session> session_;
  /// As of each table's last delivery.
  std::map<std::string, std::int64_t> rejected_through_;
};

}  // namespace

std::unique_ptr<Sink> make_warehouse_sink(Connect connect, std::stop_token stop) {
  return std::make_unique<WarehouseSink>(std::move(connect), std::move(stop));
}

}  // namespace skippr::warehouse
