#include "sources/http_server/inbox.h"

#include <utility>

namespace skippr::http_server {

std::future<Ruling> Inbox::submit(Records records, std::optional<RequestKey> request_key) {
  const std::size_t size = records.lines.size();
  Posting posting{.records = std::move(records), .request_key = std::move(request_key)};
  std::future<Ruling> ruling = posting.ruling.get_future();
  std::unique_lock lock(mutex_);
  if (refusal_ || (!postings_.empty() && bytes_ + size > max_bytes_)) {
    posting.ruling.set_value({refusal_.value_or(Verdict::kQueueFull)});
  } else {
    bytes_ += size;
    postings_.push_back(std::move(posting));
    lock.unlock();
    arrived_.notify_one();
  }
  return ruling;
}

std::vector<Posting> Inbox::take(std::chrono::milliseconds poll_timeout) {
  std::unique_lock lock(mutex_);
  refusal_.reset();
  arrived_.wait_for(lock, poll_timeout, [this] { return !postings_.empty(); });
  bytes_ = 0;
  return std::exchange(postings_, {});
}

void Inbox::refuse(Verdict verdict) {
  const std::lock_guard lock(mutex_);
  refusal_ = verdict;
  bytes_ = 0;
  for (Posting& posting : std::exchange(postings_, {})) posting.ruling.set_value({verdict});
}

}  // namespace skippr::http_server
