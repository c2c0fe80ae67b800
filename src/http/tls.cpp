#include "http/tls.h"

#include <boost/asio/ssl/context.hpp>
#include <cstring>
#include <set>

#include "base/asio.h"
#include "base/check.h"
#include "base/file.h"
#include "base/text.h"

namespace leafd::http {
namespace {

namespace ssl = asio::ssl;

// Reads the file, and passes its text to `use`, which sets the error if the text is unusable.
template <typename Use>
Status use_pem(std::string_view what, const std::string& path, Use use) {
  constexpr std::size_t largest_pem_kib = 4096;
  const Result<std::string> pem = read_file(path, largest_pem_kib);
  if (!pem) return bad_setting("cannot use the TLS {}: {}", what, pem.error().detail);
  IoError error;
  use(asio::buffer(*pem), error);
  if (!error && !pem->empty()) return {};
  return bad_setting("cannot use the TLS {} in {}: {}; it must be in PEM form, with no passphrase",
                     what, in_quotes(path), pem->empty() ? "the file is empty" : error.message());
}

std::int64_t expiry_of(const X509* certificate) {
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time);
  return ::timegm(&time);
}

using CertificateDigest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

CertificateDigest digest_of(const X509* certificate) {
  CertificateDigest digest{};
  X509_digest(certificate, EVP_sha256(), digest.data(), nullptr);
  return digest;
}

// What the verification of a caller's chain rests on. OpenSSL verifies nothing when it resumes a
// session, and a ticket does not hold the chain. So this is kept in the session and its tickets.
struct CallerTrust {
  static CallerTrust of(SSL_SESSION* session) {
    CallerTrust trust;
    void* bytes = nullptr;
    std::size_t size = 0;
    SSL_SESSION_get0_ticket_appdata(session, &bytes, &size);
    if (size == sizeof trust) std::memcpy(&trust, bytes, size);
    return trust;
  }

  std::int64_t expiry = std::numeric_limits<std::int64_t>::max();  // The earliest in the chain.
  CertificateDigest root{};
};

// OpenSSL does not resume a session that has timed out, and so verifies its caller anew. It calls
// this for each ticket, because TLS 1.3 restarts the timeout with each.
int end_session_at_expiry(SSL* connection, void* /*unused*/) {
  SSL_SESSION* const session = SSL_get_session(connection);
  const std::int64_t left = CallerTrust::of(session).expiry - SSL_SESSION_get_time(session) - 1;
  SSL_SESSION_set_timeout(session,
                          std::clamp<std::int64_t>(left, 0, SSL_SESSION_get_timeout(session)));
  return 1;
}

int verify_caller(X509_STORE_CTX* verification, void* /*unused*/) {
  if (X509_verify_cert(verification) != 1) return 0;
  CallerTrust trust;
  const STACK_OF(X509)* const chain = X509_STORE_CTX_get0_chain(verification);
  for (int i = 0; i < sk_X509_num(chain); ++i)
    trust.expiry = std::min(trust.expiry, expiry_of(sk_X509_value(chain, i)));
  trust.root = digest_of(sk_X509_value(chain, sk_X509_num(chain) - 1));
  auto* const connection = static_cast<SSL*>(
      X509_STORE_CTX_get_ex_data(verification, SSL_get_ex_data_X509_STORE_CTX_idx()));
  if (SSL_SESSION_set1_ticket_appdata(SSL_get_session(connection), &trust, sizeof trust) != 1)
    return 0;
  return end_session_at_expiry(connection, nullptr);
}

class OpenSslContext final : public TlsContext {
 public:
  explicit OpenSslContext(Side side) : side_(side) {
    SSL_CTX_set_min_proto_version(native(), TLS1_2_VERSION);
    SSL_CTX_set_options(native(), SSL_OP_NO_RENEGOTIATION);
    // Writing one record at a time keeps a session's buffers small, whatever the size of a reply.
    SSL_CTX_set_mode(native(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    // Without this, a session that began with a client's certificate could not be resumed.
    constexpr std::array<unsigned char, 5> name{'l', 'e', 'a', 'f', 'd'};
    SSL_CTX_set_session_id_context(native(), name.data(), name.size());
    // By default, OpenSSL would ask the terminal for a key's passphrase.
    SSL_CTX_set_default_passwd_cb(native(), [](char*, int, int, void*) { return 0; });
  }

  Status use_identity(const TlsFiles& files) {
    // The key goes first, because OpenSSL would report a mismatch as if the key were malformed.
    TRY(use_pem("key", files.key, [&](asio::const_buffer pem, IoError& error) {
      context_.use_private_key(pem, ssl::context::pem, error);
    }));
    TRY(use_pem("certificate", files.certificate, [&](asio::const_buffer pem, IoError& error) {
      context_.use_certificate_chain(pem, error);
    }));
    if (SSL_CTX_check_private_key(native()) != 1) {
      return bad_setting("the TLS key in {} does not match the first certificate in {}",
                         in_quotes(files.key), in_quotes(files.certificate));
    }
    expiry_ = expiry_of(SSL_CTX_get0_certificate(native()));
    STACK_OF(X509)* chain = nullptr;
    SSL_CTX_get_extra_chain_certs(native(), &chain);
    for (int i = 0; i < sk_X509_num(chain); ++i)
      expiry_ = std::min(expiry_, expiry_of(sk_X509_value(chain, i)));
    return {};
  }

  Status verify_peers(const std::string& authorities) {
    if (side_ == Side::server && authorities.empty()) return {};
    context_.set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
    if (authorities.empty()) {
      context_.set_default_verify_paths();
      return {};
    }
    TRY(use_pem("authorities", authorities, [&](asio::const_buffer pem, IoError& error) {
      context_.add_certificate_authority(pem, error);
    }));
    if (side_ == Side::client) return {};
    SSL_CTX_set_cert_verify_callback(native(), verify_caller, nullptr);
    SSL_CTX_set_session_ticket_cb(native(), end_session_at_expiry, nullptr, nullptr);
    const auto* const stored = X509_STORE_get0_objects(SSL_CTX_get_cert_store(native()));
    roots_.emplace();
    for (int i = 0; i < sk_X509_OBJECT_num(stored); ++i) {
      if (const X509* const root = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(stored, i)))
        roots_->insert(digest_of(root));
    }
    return {};
  }

  bool admits(const CallerTrust& trust) const { return !roots_ || roots_->contains(trust.root); }

  std::int64_t expiry() const override { return expiry_; }
  Side side() const { return side_; }
  SSL_CTX* native() { return context_.native_handle(); }

 private:
  const Side side_;
  ssl::context context_{ssl::context::tls};
  std::int64_t expiry_ = 0;
  std::optional<std::set<CertificateDigest>> roots_;  // Only if callers need a certificate.
};

// Moves what OpenSSL has written for the peer to the end of `outgoing`.
void take_output(SSL* connection, std::string& outgoing) {
  BIO* const written = SSL_get_wbio(connection);
  const std::size_t size = BIO_ctrl_pending(written);
  outgoing.resize(outgoing.size() + size);
  BIO_read(written, outgoing.data() + outgoing.size() - size, static_cast<int>(size));
}

}  // namespace

Result<TlsPointer> TlsContext::load(Side side, const TlsFiles& files) {
  const auto context = std::make_shared<OpenSslContext>(side);
  if (!files.certificate.empty()) TRY(context->use_identity(files));
  TRY(context->verify_peers(files.authorities));
  return TlsPointer(context);
}

TlsSession::TlsSession(TlsContext& context, const std::string& host)
    : ssl_(SSL_new(static_cast<OpenSslContext&>(context).native()), SSL_free) {
  check(ssl_ != nullptr, "OpenSSL has memory for a session");
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
  if (static_cast<OpenSslContext&>(context).side() == TlsContext::Side::server) return;
  SSL_set_connect_state(ssl_.get());
  SSL_set1_host(ssl_.get(), host.c_str());
  IoError is_name;  // RFC 6066 allows no address as the server's name.
  asio::ip::make_address(host, is_name);
  if (is_name) SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
}

void TlsSession::decrypt(std::string_view incoming, std::string& plain, std::string& outgoing) {
  if (state_ != State::handshaking && state_ != State::open) return;
  BIO* const unread = SSL_get_rbio(ssl_.get());
  BIO_write(unread, incoming.data(), static_cast<int>(incoming.size()));
  ERR_clear_error();  // Or SSL_get_error() might report another session's failure.
  int result = state_ == State::handshaking ? SSL_do_handshake(ssl_.get()) : 1;
  if (result == 1) state_ = State::open;
  thread_local std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  // Asking for unread bytes is much cheaper than a read that finds nothing.
  while (result > 0 && BIO_ctrl_pending(unread) > 0) {
    result = SSL_read(ssl_.get(), record.data(), record.size());
    plain.append(record.data(), std::max(result, 0));
  }
  const int outcome = SSL_get_error(ssl_.get(), result);
  take_output(ssl_.get(), outgoing);
  if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_WANT_READ) return;
  const unsigned long cause = ERR_get_error();
  failure_ = outcome == SSL_ERROR_ZERO_RETURN ? "End of file" : ERR_reason_error_string(cause);
  state_ = ERR_GET_REASON(cause) == SSL_R_HTTP_REQUEST ? State::peer_is_plain : State::ended;
}

void TlsSession::encrypt(std::string_view plain, std::string& outgoing) {
  if (SSL_is_init_finished(ssl_.get()) != 1) return;
  // A write fails only if the session has, and then the peer reads nothing more.
  std::size_t written = 0;
  while (!plain.empty() && SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) == 1) {
    take_output(ssl_.get(), outgoing);
    plain.remove_prefix(written);
  }
}

void TlsSession::close(std::string& outgoing) {
  const bool has_closed = (SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) != 0;
  if (has_closed || SSL_is_init_finished(ssl_.get()) != 1) return;
  SSL_shutdown(ssl_.get());  // We do not wait for the peer's answer.
  take_output(ssl_.get(), outgoing);
}

bool TlsSession::is_caller_trusted(const CurrentTls& current) {
  if (!current.is(admitted_by_)) {
    TlsPointer context = current.get();
    const CallerTrust trust = CallerTrust::of(SSL_get_session(ssl_.get()));
    if (!static_cast<const OpenSslContext&>(*context).admits(trust)) return false;
    admitted_by_ = std::move(context);
    caller_expiry_ = trust.expiry;
  }
  return std::time(nullptr) < caller_expiry_;
}

bool TlsSession::is_mid_message() const {
  return state_ == State::handshaking || SSL_has_pending(ssl_.get()) == 1;
}

std::string TlsSession::failure() const {
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) return fmt::format("TLS: {}", failure_ ? failure_ : "unknown error");
  return fmt::format("the certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
}

}  // namespace leafd::http
