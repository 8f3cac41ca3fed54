// The functions of libnghttp2, loaded when they are first needed. Linking it would add 100 KiB to
// the RSS of every program, and most never share a connection. Thread-safe.
#pragma once

#include <nghttp2/nghttp2.h>

namespace rootward::http {

// Each without its "nghttp2_".
#define ROOTWARD_NGHTTP2_FUNCTIONS(X)                  \
  X(http2_strerror)                                    \
  X(option_del)                                        \
  X(option_new)                                        \
  X(option_set_no_auto_window_update)                  \
  X(session_callbacks_del)                             \
  X(session_callbacks_new)                             \
  X(session_callbacks_set_on_data_chunk_recv_callback) \
  X(session_callbacks_set_on_frame_recv_callback)      \
  X(session_callbacks_set_on_header_callback)          \
  X(session_callbacks_set_on_stream_close_callback)    \
  X(session_check_request_allowed)                     \
  X(session_client_new2)                               \
  X(session_consume)                                   \
  X(session_del)                                       \
  X(session_get_remote_settings)                       \
  X(session_mem_recv)                                  \
  X(session_mem_send)                                  \
  X(session_set_local_window_size)                     \
  X(session_want_read)                                 \
  X(session_want_write)                                \
  X(strerror)                                          \
  X(submit_ping)                                       \
  X(submit_request)                                    \
  X(submit_rst_stream)                                 \
  X(submit_settings)

struct Nghttp2 {
#define ROOTWARD_DECLARE(name) decltype(&nghttp2_##name) name = nullptr;
  ROOTWARD_NGHTTP2_FUNCTIONS(ROOTWARD_DECLARE)
#undef ROOTWARD_DECLARE
};

// Null if the library is not installed, or is too old.
const Nghttp2* nghttp2();

}  // namespace rootward::http
