#include <rondo/runtime/net/fabric/rma_endpoint.hpp>

#include <rdma/fi_rma.h>

#include <algorithm>

namespace rondo::detail {

bool RmaEndpoint::prepare_sleep() {
  if (at_work_.empty()) return true;
  opened().queue().wake_soon();  // A wait object need not announce a connection, or room.
  return opened().queue().prepare_sleep();
}

void RmaEndpoint::close() noexcept {
  endpoint_.reset();
  pieces_.clear();
  for (FabricRma& rma : at_work_) {
    rma.state = Rma::State::failed;
    rma.let_go();
  }
}

FabricRma::FabricRma(RmaEndpoint& endpoint, Bytes buffer, std::uint64_t access, fi_addr_t peer,
                     RemoteMemory remote)
    : endpoint_(endpoint), buffer_(buffer), access_(access), peer_(peer), remote_(remote) {
  FabricEndpoint& opened = endpoint.opened();
  opened.queue().note_activity();
  if (access == FI_REMOTE_READ || endpoint.domain_.demands(FI_MR_LOCAL)) {
    registration_ = endpoint.cache_.find(opened, buffer, access);
    if (!registration_) state = State::failed;
  }
  if (state == State::under_way) endpoint.at_work_.push_back(*this);
}

long FabricRma::post_piece() {
  if (endpoint_.spare_.empty()) endpoint_.spare_.push_back(endpoint_.pieces_.emplace_back());
  RmaEndpoint::Piece& piece = endpoint_.spare_.front();
  piece.on_done = on_piece_done;
  piece.rma = this;
  const std::size_t bytes =
      std::min(buffer_.size() - posted_, endpoint_.domain_.info->ep_attr->max_msg_size);
  const iovec local{const_cast<std::byte*>(&buffer_[posted_]), bytes};
  void* descriptor = registration_ ? registration_->descriptor() : nullptr;
  const fi_rma_iov remote{remote_.address + posted_, bytes, remote_.key};
  const fi_msg_rma message{.msg_iov = &local,
                           .desc = &descriptor,
                           .iov_count = 1,
                           .addr = peer_,
                           .rma_iov = &remote,
                           .rma_iov_count = 1,
                           .context = static_cast<FabricOperation*>(&piece)};
  fid_ep* handle = endpoint_.opened().handle();
  // The notice of a write takes another way, so it must wait until the bytes are there.
  const auto result = access_ == FI_WRITE
                          ? fi_writemsg(handle, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                          : fi_readmsg(handle, &message, FI_COMPLETION);
  if (result != 0) return result;
  piece.unlink();
  posted_ += bytes;
  ++in_flight_;
  return 0;
}

void FabricRma::on_piece_done(FabricOperation& operation) noexcept {
  auto& piece = static_cast<RmaEndpoint::Piece&>(operation);
  --piece.rma->in_flight_;
  piece.rma->has_error_ |= piece.error != 0;
  piece.rma->endpoint_.spare_.push_back(piece);
}

void FabricRma::advance() {
  constexpr std::size_t kMostInFlight = 16;
  if (state != State::under_way) return;
  if (std::exchange(has_begun_, true)) endpoint_.opened().queue().progress();
  if (access_ == FI_REMOTE_READ) return;
  while (!has_error_ && posted_ < buffer_.size() && in_flight_ < kMostInFlight) {
    const long result = post_piece();
    if (result == -FI_EAGAIN) return;
    has_error_ = result != 0;
  }
  if (has_error_) return endpoint_.close();
  if (in_flight_ > 0) return;
  state = State::done;
  let_go();
}

void FabricRma::abandon() noexcept {
  if (state != State::under_way) return;
  if (in_flight_ > 0 || access_ == FI_REMOTE_READ) return endpoint_.close();
  state = State::failed;
  let_go();
}

void FabricRma::let_go() noexcept {
  Listed<RmaEndpoint>::unlink();
  registration_.reset();
}

}  // namespace rondo::detail
