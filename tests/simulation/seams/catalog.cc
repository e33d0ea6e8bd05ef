// Every Iceberg sink is made by make_owning_sink(). Here its catalog is put at the far end of a bad
// network, so that a local one fails in the ways that a REST or Glue one does.

#include <memory>
#include <optional>
#include <utility>

#include "connector/sink.h"
#include "simulation/machine/machine.h"
#include "simulation/seams/seam.h"
#include "sinks/lake/ownership.h"

namespace skippr::simulation {

SKIPPR_SEAM(make_sink, "_ZN6skippr16make_owning_sinkENS_4LakeERKNS_16ConnectorContextE",
            (Lake lake, const ConnectorContext& context)->std::unique_ptr<Sink>);

namespace {

using iceberg::TableMetadata;
using iceberg::TableName;
using iceberg::TableVersion;

/// A retry loads and then commits, so this reaches from before it to a later run.
constexpr std::size_t kLongestWait = 6;

class DistantCatalog final : public iceberg::Catalog {
 public:
  DistantCatalog(std::unique_ptr<Catalog> catalog, Machine& machine)
      : catalog_(std::move(catalog)), machine_(machine) {}

  std::optional<TableVersion> load(const TableName& table) override {
    if (fate_of(Call::kCatalogLoad, table)) throw_refusal();
    return catalog_->load(table);
  }

  TableVersion commit(const TableName& table, const TableVersion* base,
                      TableMetadata next) override {
    const std::optional<Fault> fault = fate_of(Call::kCatalogCommit, table);
    if (!fault) return catalog_->commit(table, base, std::move(next));
    if (fault != Fault::kLostReply && fault != Fault::kLateCommit) throw_refusal();

    const auto expected = base != nullptr ? std::optional(*base) : std::nullopt;
    const auto arrive = [table, expected, next](Catalog& catalog) {
      try {
        catalog.commit(table, expected ? &*expected : nullptr, next);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict) throw;
      }
    };
    if (fault == Fault::kLostReply) {
      arrive(*catalog_);
    } else {
      machine_.world.late_commits.emplace_back(machine_.dice.below(kLongestWait), arrive);
    }
    throw Error(ErrorKind::kOutcomeUnknown, "the catalog did not answer");
  }

 private:
  [[noreturn]] static void throw_refusal() {
    throw Error(ErrorKind::kRetryable, "the catalog is down");
  }

  std::optional<Fault> fate_of(Call call, const TableName& table) {
    if (!machine_.is_dead()) let_late_commits_arrive();
    return machine_.fate_of(call, table.name);
  }

  void let_late_commits_arrive() {
    // This is the server's work, which the faults of the engine's machine do not touch.
    Adversary adversary = std::exchange(machine_.adversary, nullptr);
    for (LateCommit& commit : std::exchange(machine_.world.late_commits, {})) {
      if (commit.calls_to_wait-- == 0) {
        commit.arrive(*catalog_);
      } else {
        machine_.world.late_commits.push_back(std::move(commit));
      }
    }
    machine_.adversary = std::move(adversary);
  }

  std::unique_ptr<Catalog> catalog_;
  Machine& machine_;
};

}  // namespace

std::unique_ptr<Sink> simulated_make_sink(Lake lake, const ConnectorContext& context) {
  lake.catalog = std::make_unique<DistantCatalog>(std::move(lake.catalog), *Machine::current());
  return real_make_sink(std::move(lake), context);
}

}  // namespace skippr::simulation
