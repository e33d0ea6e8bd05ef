#include "sinks/file/folder_marker.h"

#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/error.h"
#include "connector/lineage.h"

namespace skippr {

FolderMarkers::FolderMarkers(ObjectStore& store, const std::string& pipeline, Logger log)
    : store_(store),
      name_(fmt::format("/.skippr-{:016x}", Checksum::of(pipeline))),
      log_(std::move(log)) {}

std::optional<Marker> FolderMarkers::read(const std::string& folder) const {
  const std::optional<std::string> text = store_.get(folder + name_);
  if (!text) return std::nullopt;
  if (Marker marker; std::istringstream(*text) >> marker.wal_id >> marker.commit) return marker;
  throw Error(ErrorKind::kCorruptState, fmt::format("{}{} is damaged", folder, name_),
              "Delete it. The next sync writes another.");
}

void FolderMarkers::write(const std::string& folder, const Marker& marker) {
  store_.put(folder + name_, fmt::format("{} {}\n", marker.wal_id, marker.commit));
}

void FolderMarkers::check(const std::string& folder, const Delivery& delivery) {
  std::optional<Marker> marker;
  try {
    marker = read(folder);
    if (!marker) check_unmarked(folder, delivery);
  } catch (const Error& error) {
    // Credentials that may only write are enough to deliver.
    if (error.kind() != ErrorKind::kConfig) throw;
    log_.info("{} is not compared with the WAL: {}", folder, error.message());
  }
  if (!marker) return;

  refuse_doubling(folder, *marker, delivery.wal, delivery.table,
                  delivery.after == 0 && delivery.plan.empty());
  if (wal_of(*marker) != delivery.wal.id) {
    // Several hosts may well feed one folder, each from its own source.
    warn_once(folder, "is also written from another state folder");
  } else if (marker->commit < delivery.after) {
    warn_once(folder, fmt::format("lacks rows that were delivered (it has commit {} of {}), as if "
                                  "restored from a backup; they are not delivered again",
                                  marker->commit, delivery.after));
  }
}

void FolderMarkers::check_lineage(const std::string& folder, const std::string& table,
                                  const WalFolder& state) const {
  std::optional<Marker> marker;
  try {
    marker = read(folder);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConfig) throw;
  }
  if (!marker) return;
  // Read second, the journal has any commit that a running sync has put in the marker.
  WalState wal = state.read_state();
  const TableState& stored = wal.tables[table];
  refuse_doubling(folder, *marker, wal, stored, stored.delivered_through == 0);
}

void FolderMarkers::refuse_doubling(const std::string& folder, const Marker& marker,
                                    const WalState& wal, const TableState& table,
                                    bool is_first_delivery) const {
  const auto refusal = [&](std::string_view fault) {
    return Error(ErrorKind::kCorruptState, fmt::format("{} {}", folder, fault),
                 fmt::format("Delivering could double its rows. Restore this pipeline's latest "
                             "state folder, or move that folder away. To add to it all the same, "
                             "delete {}{}.",
                             folder, name_));
  };
  if (wal_of(marker) != wal.id) {
    if (!is_first_delivery) return;
    throw refusal("was filled by another pipeline, or from a state folder that is gone");
  }
  if (is_own(marker, wal, table)) return;
  throw refusal(fmt::format(
      "has commit {}, which this state folder did not make: it is an older backup, or a copy",
      marker.commit));
}

void FolderMarkers::check_unmarked(const std::string& folder, const Delivery& delivery) {
  if (delivery.after == 0) return;
  if (store_.list(folder).empty()) {
    warn_once(folder,
              "lacks rows that were delivered: it is empty or gone, and they are not delivered "
              "again");
  } else {
    // Up to format version 2, folders had no marker.
    write(folder, {delivery.wal.id, delivery.after});
  }
}

void FolderMarkers::warn_once(const std::string& folder, const std::string& message) {
  if (warned_of_.insert(folder).second) log_.warn("{} {}", folder, message);
}

}  // namespace skippr
