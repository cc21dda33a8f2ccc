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
  landing_registration_.reset();
  pieces_.clear();
  for (FabricRma& rma : at_work_) {
    rma.state = Rma::State::failed;
    rma.let_go();
  }
}

/// A card may call a write delivered once the other card has it, as verbs does, and its notice
/// takes another way. But a read that follows it is answered only when the bytes are in memory.
FabricRma::FabricRma(RmaEndpoint& endpoint, Bytes buffer, std::uint64_t access,
                     const FabricAddress& peer, RemoteMemory remote)
    : endpoint_(endpoint),
      buffer_(buffer),
      access_(access),
      remote_(remote),
      must_read_back_(access == FI_WRITE && endpoint.domain_.demands(FI_MR_LOCAL)) {
  FabricEndpoint& opened = endpoint.opened();
  opened.queue().note_activity();
  if (access != FI_REMOTE_READ) peer_ = opened.peer_at(peer);
  if (must_read_back_ && !endpoint.landing_registration_) {
    endpoint.landing_registration_ = opened.register_memory(endpoint.landing_.bytes(), FI_READ);
  }
  if (access == FI_REMOTE_READ || endpoint.domain_.demands(FI_MR_LOCAL)) {
    registration_ = endpoint.cache_.find(opened, buffer, access);
  }
  endpoint.at_work_.push_back(*this);
}

long FabricRma::post(Bytes local, const Registration* registration, std::uint64_t access,
                     std::size_t offset) {
  if (endpoint_.spare_.empty()) endpoint_.spare_.push_back(endpoint_.pieces_.emplace_back());
  RmaEndpoint::Piece& piece = endpoint_.spare_.front();
  piece.on_done = on_piece_done;
  piece.rma = this;
  const iovec here{const_cast<std::byte*>(local.data()), local.size()};
  void* descriptor = registration != nullptr ? registration->descriptor() : nullptr;
  const fi_rma_iov there{remote_.address + offset, local.size(), remote_.key};
  const fi_msg_rma message{.msg_iov = &here,
                           .desc = &descriptor,
                           .iov_count = 1,
                           .addr = peer_,
                           .rma_iov = &there,
                           .rma_iov_count = 1,
                           .context = static_cast<FabricOperation*>(&piece)};
  fid_ep* handle = endpoint_.opened().handle();
  const auto result = access == FI_WRITE
                          ? fi_writemsg(handle, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                          : fi_readmsg(handle, &message, FI_COMPLETION);
  has_error_ = result != 0 && result != -FI_EAGAIN;
  if (result != 0) return result;
  piece.unlink();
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
    const Bytes rest = buffer_.subspan(posted_);
    const Bytes piece =
        rest.first(std::min(rest.size(), endpoint_.domain_.info->ep_attr->max_msg_size));
    if (post(piece, registration_.get(), access_, posted_) != 0) break;
    posted_ += piece.size();
  }
  if (!has_error_ && posted_ == buffer_.size() && in_flight_ == 0 && must_read_back_) {
    must_read_back_ = post(endpoint_.landing_.bytes().first(1),
                           endpoint_.landing_registration_.get(), FI_READ, posted_ - 1) != 0;
  }
  if (has_error_) return endpoint_.close();
  if (posted_ < buffer_.size() || in_flight_ > 0 || must_read_back_) return;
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
