#pragma once
#include <rondo/runtime/net/fabric/registration_cache.hpp>
#include <rondo/runtime/net/rma.hpp>

namespace rondo::detail {

class FabricRma;

/// An endpoint for access to buffers that are not rondo's own.
///
/// libfabric cannot cancel an RMA, and one with a peer that has stopped polling may never complete.
/// So to take a buffer back, this endpoint is closed, which makes all its other work fail too. It
/// opens again when it is next needed.
class RmaEndpoint {
 public:
  RmaEndpoint(FabricDomain& domain, RegistrationCache& cache) : domain_(domain), cache_(cache) {}

  FabricEndpoint& opened() { return endpoint_ ? *endpoint_ : endpoint_.emplace(domain_); }

  /// As the calls of Link with these names.
  bool prepare_sleep();
  void end_sleep() noexcept {
    if (endpoint_) endpoint_->queue().end_sleep();
  }

 private:
  friend FabricRma;
  struct Piece : FabricOperation, Listed<> {
    FabricRma* rma = nullptr;
  };

  void close() noexcept;

  FabricDomain& domain_;
  RegistrationCache& cache_;
  List<FabricRma, RmaEndpoint> at_work_;
  std::list<Piece> pieces_;
  List<Piece> spare_;
  Pages landing_{1};  // For the byte that is read back after a write.
  std::unique_ptr<Registration> landing_registration_;
  std::optional<FabricEndpoint> endpoint_;
};

/// One buffer's write, read, or exposure to a peer's read.
class FabricRma : public Rma, public Listed<RmaEndpoint> {
 public:
  /// `access` is FI_WRITE, FI_READ or FI_REMOTE_READ. Throws `Code::system` if it cannot begin.
  FabricRma(RmaEndpoint& endpoint, Bytes buffer, std::uint64_t access,
            const FabricAddress& peer = {}, RemoteMemory remote = {});
  ~FabricRma() override { FabricRma::abandon(); }

  /// For an exposure.
  RemoteMemory place() const { return registration_->remote(buffer_.data()); }
  /// Whether the provider has failed it.
  bool has_error() const noexcept { return has_error_; }
  void advance() override;
  void abandon() noexcept override;

 private:
  friend RmaEndpoint;
  /// Gives libfabric's result.
  long post(Bytes local, const Registration* registration, std::uint64_t access,
            std::size_t offset);
  static void on_piece_done(FabricOperation& operation) noexcept;
  void let_go() noexcept;

  RmaEndpoint& endpoint_;
  Bytes buffer_;
  std::uint64_t access_;
  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  RemoteMemory remote_;
  std::shared_ptr<Registration> registration_;
  std::size_t posted_ = 0;
  std::size_t in_flight_ = 0;
  bool must_read_back_;
  bool has_begun_ = false;
  bool has_error_ = false;
};

}  // namespace rondo::detail
