#include "sinks/lake/write/remote_encoding.h"

#include <map>
#include <ranges>
#include <utility>

#include "parquet/reader.h"
#include "sinks/common/staging_store.h"
#include "sinks/lake/write/data_writer.h"
#include "sinks/lake/write/encoding_job.h"
#include "wal/segment_store.h"
#include "wal/sweep.h"

namespace skippr {
namespace {

using iceberg::DataFile;

constexpr WindowSize kCopies{.tasks = 16};
/// Each job makes a file of every partition that it meets. So many, if they are small on average,
/// are worth a second round that joins them.
constexpr std::int64_t kFilesWorthJoining = 4;
constexpr std::int64_t kSmallFileBytes = 4 << 20;

struct PartitionFiles {
  std::vector<DataFile> files;
  std::int64_t bytes = 0;

  bool is_scattered() const {
    return std::ssize(files) >= kFilesWorthJoining && bytes < std::ssize(files) * kSmallFileBytes;
  }
};

class Recoding {
 public:
  Recoding(const Delivery& delivery, const FileShape& shape)
      : delivery_(delivery), remote_encoder_(*delivery.remote_encoder), shape_(shape) {}

  void encode(std::span<const SegmentRun> runs, const FieldMatch& match) {
    std::int64_t total = 0;
    for (const SegmentRun& run : runs) {
      for (const Segment& segment : run.segments) total += segment.bytes;
    }
    std::vector<std::string> jobs;
    for (const SegmentRun& run : runs) {
      auto losers = run.losers.begin();
      for (const auto segments : cut_into_jobs(run.segments, remote_encoder_.job_bytes(total))) {
        EncodingJob job{shape_, match};
        for (const Segment& segment : segments) {
          job.inputs.emplace_back(segment, (losers++)->members());
        }
        jobs.push_back(encode_job(job));
      }
    }
    run(jobs);
  }

  void join_scattered_partitions() {
    std::map<std::vector<iceberg::PartitionValue>, PartitionFiles> partitions;
    for (DataFile& file : std::exchange(files_, {})) {
      PartitionFiles& partition = partitions[file.partition];
      partition.bytes += file.size_bytes;
      partition.files.push_back(std::move(file));
    }
    std::vector<PartitionFiles> scattered;
    std::int64_t total = 0;
    for (PartitionFiles& partition : partitions | std::views::values) {
      if (partition.is_scattered()) {
        total += scattered.emplace_back(std::move(partition)).bytes;
      } else {
        files_.append_range(partition.files | std::views::as_rvalue);
      }
    }
    std::vector<std::string> jobs;
    std::vector<std::string> spent;
    for (const auto some :
         cut_into_jobs<PartitionFiles>(scattered, remote_encoder_.job_bytes(total))) {
      EncodingJob job{shape_};
      for (const DataFile& file :
           some | std::views::transform(&PartitionFiles::files) | std::views::join) {
        spent.push_back(job.inputs.emplace_back(staged_.at(file.path)).segment.file);
        staged_.erase(file.path);
      }
      jobs.push_back(encode_job(job));
    }
    run(jobs);
    discard_all(delivery_.context.folder.segments(), spent);
  }

  std::vector<DataFile> finish(PendingFiles& pending) && {
    for (const DataFile& file : files_) pending.add(file.path);
    move_into_place(staged_, delivery_.context.folder, pending.store(), kCopies,
                    delivery_.context.stop);
    return std::move(files_);
  }

 private:
  void run(std::span<const std::string> jobs) {
    for (EncodedFiles& encoded : remote_encoder_.run(EncodeFor::kLake, jobs)) {
      staged_.merge(encoded.files);
      files_.append_range(decode_report(encoded.report) | std::views::as_rvalue);
    }
  }

  const Delivery& delivery_;
  RemoteEncoder& remote_encoder_;
  const FileShape& shape_;
  /// In the order of their rows, within each partition.
  std::vector<DataFile> files_;
  StagedFiles staged_;
};

}  // namespace

std::vector<DataFile> encode_remotely(const Delivery& delivery, const FileShape& shape,
                                      std::span<const SegmentRun> runs, const FieldMatch& match,
                                      PendingFiles& pending) {
  Recoding recoding(delivery, shape);
  recoding.encode(runs, match);
  // Without partitions, an adopted segment may lie between two of the files.
  if (!shape.layout.partition.empty()) recoding.join_scattered_partitions();
  return std::move(recoding).finish(pending);
}

EncodedFiles encode_for_lake(std::string_view job, const WalFolder& folder,
                             const Workspace& workspace) {
  const auto [shape, match, inputs] = decode_job(job);
  StagingStore store(folder.segments(), inputs.back().segment);
  PendingFiles pending(store);
  DataWriter writer(pending, shape.folder, shape.schema, shape.layout, workspace);
  for (const auto& [segment, left_out] : inputs) {
    folder.verify(segment);
    RowSet losers;
    for (const std::int64_t row : left_out) losers.insert(row);
    ParquetReader reader = folder.read(segment);
    encode_segment(writer, segment, reader, losers, match);
  }
  std::string report = encode_report(writer.finish());
  pending.keep();
  return {std::move(store).files(), std::move(report)};
}

}  // namespace skippr
