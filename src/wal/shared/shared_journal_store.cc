#include "wal/shared/shared_journal_store.h"

#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "wal/shared/change_log.h"
#include "wal/shared/shared_journal.h"
#include "wal/shared/timed_lease.h"

namespace skippr {
namespace {

/// Some servers take a conditional write for a plain one.
void require_working_swaps(SwapStore& store) {
  const std::string name = "probe-" + random_uuid();
  const std::string first = store.swap(name, "1", "").value_or("");
  const bool works =
      !store.swap(name, "2", "") && store.swap(name, "3", first) && !store.swap(name, "4", first);
  store.remove(name);
  if (works) return;
  throw Error(ErrorKind::kConfig,
              fmt::format("the server of {} does not honour conditional writes",
                          store.name_of(ChangeLog::kHead)),
              "Use one that supports If-Match and If-None-Match on PutObject, or keep the journal "
              "in DynamoDB with `store: {type: dynamodb, name: ...}`.");
}

class SharedTenure final : public Tenure {
 public:
  SharedTenure(const SwapStoreMaker& make_store, std::shared_ptr<SwapStore> store,
               std::chrono::seconds term, const Logger& log, const std::stop_token& stop)
      : lease_(make_store, term, log, stop),
        journal_(open_shared_journal(std::move(store), &lease_)) {
    journal_->take_over();
  }

  Journal& journal() override { return *journal_; }
  void confirm() override { lease_.confirm(); }
  void fence() override { lease_.renew(); }

 private:
  TimedLease lease_;
  std::unique_ptr<Journal> journal_;
};

class SharedJournalStore final : public JournalStore {
 public:
  SharedJournalStore(SwapStoreMaker make_store, SharingTerms terms, Logger log,
                     std::stop_token stop)
      : make_store_(std::move(make_store)),
        terms_(terms),
        log_(std::move(log)),
        store_(make_store_(std::move(stop))) {}

  std::string location() const override { return store_->name_of(ChangeLog::kHead); }
  bool is_shared() const override { return true; }
  std::chrono::seconds grace() const override { return terms_.grace; }

  bool has_journal() override {
    if (!has_journal_) has_journal_ = store_->read(ChangeLog::kHead).has_value();
    return has_journal_;
  }

  std::unique_ptr<Journal> open() override { return open_shared_journal(store_); }

  /// Loading it checks every byte.
  void verify() override { open()->state(); }

  std::unique_ptr<Tenure> take_over(const std::stop_token& stop) override {
    if (!has_journal()) require_working_swaps(*store_);
    return std::make_unique<SharedTenure>(make_store_, store_, terms_.lease, log_, stop);
  }

  std::optional<std::string> lease_holder() override { return watch_.look(*store_).holder; }

  std::optional<std::string> read(const std::string& name) override {
    return store_->read(name).transform(
        [](SwapStore::Value value) { return std::move(value.content); });
  }

  void write(const std::string& name, std::string_view content) override {
    store_->put(name, content);
  }

  void remove(const std::string& name) override { store_->remove(name); }

 private:
  SwapStoreMaker make_store_;
  SharingTerms terms_;
  Logger log_;
  std::shared_ptr<SwapStore> store_;
  LeaseWatch watch_;
  bool has_journal_ = false;
};

}  // namespace

std::shared_ptr<JournalStore> make_shared_journal_store(SwapStoreMaker make_store,
                                                        SharingTerms terms, Logger log,
                                                        std::stop_token stop) {
  return std::make_shared<SharedJournalStore>(std::move(make_store), terms, std::move(log),
                                              std::move(stop));
}

}  // namespace skippr
