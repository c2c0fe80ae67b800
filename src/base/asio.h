#pragma once

// Boost 1.74's Asio uses std::exchange without including its header.
#include <utility>
//
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace leafd {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using IoError = boost::system::error_code;

// With a concrete executor: the default, type-erased one costs several copies per operation.
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

}  // namespace leafd
