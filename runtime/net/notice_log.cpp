#include <rondo/runtime/net/notice_log.hpp>

namespace rondo::detail {

std::pair<std::uint64_t, bool> NoticeLog::key_of(const Notice& notice) const {
  FrameHeader header;
  std::memcpy(static_cast<void*>(&header), &notice.header, sizeof header);
  return {header.channel, notice.origin == engine_.id};
}

void NoticeLog::post(const FrameHeader& header, std::vector<std::byte> payload,
                     std::int64_t precedence, const RankSet& audience) {
  Notice notice{engine_.id, {}, std::move(payload), precedence, audience};
  std::memcpy(&notice.header, &header, sizeof header);
  keep(std::move(notice));
}

void NoticeLog::read(const Notice& notice) {
  Frame frame{{}, notice.payload, Link::kEverything};
  std::memcpy(static_cast<void*>(&frame.header), &notice.header, sizeof frame.header);
  if (frame.header.protocol() != Protocol::channels || notice.origin < 0) {
    throw Error(Code::protocol, "it sent a malformed notice");
  }
  if (notice.audience.contains(engine_.id)) channels_.on_frame(notice.origin, frame);
}

void NoticeLog::adopt(Notice notice) {
  keep_known(notice.audience, engine_.numbered);
  read(notice);
  const auto known = index_.find(key_of(notice));
  const bool is_news = known == index_.end() || known->second.first->precedence < notice.precedence;
  if (is_news && notice.origin != engine_.id) keep(std::move(notice));
}

void NoticeLog::keep(Notice notice) {
  const auto key = key_of(notice);
  if (const auto known = index_.find(key); known != index_.end()) erase(known->second.first);
  for (const int peer : router_.linked_ranks()) send(notice, peer);
  notice.audience.erase(engine_.id);
  notice.audience -= gone_;
  if (notice.audience.empty()) return;
  const std::size_t bytes = to_bytes(notice).size();
  index_[key] = {notices_.insert(notices_.end(), std::move(notice)), bytes};
  for (bytes_ += bytes; bytes_ > kMostBytes;) erase(notices_.begin());
}

void NoticeLog::send(Notice& notice, int peer) {
  if (!notice.audience.contains(peer)) return;
  notice.audience.erase(peer);
  const Notice addressed{notice.origin, notice.header, notice.payload, 0, {peer, peer + 1}};
  router_.post(peer, FrameHeader::of(Posted()), to_bytes(addressed));
}

void NoticeLog::on_link(int peer) {
  for (auto next = notices_.begin(); next != notices_.end();) {
    const auto notice = next++;
    send(*notice, peer);
    if (notice->audience.empty()) erase(notice);
  }
}

void NoticeLog::prune() {
  for (auto next = notices_.begin(); next != notices_.end();) {
    const auto notice = next++;
    if ((notice->audience -= gone_).empty()) erase(notice);
  }
}

void NoticeLog::erase(Notices::iterator notice) {
  bytes_ -= index_.extract(key_of(*notice)).mapped().second;
  notices_.erase(notice);
}

}  // namespace rondo::detail
