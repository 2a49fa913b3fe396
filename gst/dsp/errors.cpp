#include "gst/dsp/errors.h"

#include <new>

namespace dsp::gst {
namespace {

/// Messages quote file names and headers, which may be in any encoding.
Owned<GError> new_error(GQuark domain, int code, const char* message) {
  return own(g_error_new_literal(domain, code, own(g_utf8_make_valid(message, -1)).get()));
}

Owned<GError> new_error(ErrorCode code, const char* message) {
  switch (code) {
    case ErrorCode::settings:
      return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, message);
    case ErrorCode::not_found:
      return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, message);
    case ErrorCode::read:
      return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, message);
    case ErrorCode::write:
      return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE, message);
    case ErrorCode::format:
      return new_error(GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, message);
    case ErrorCode::memory:
      return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT, message);
    case ErrorCode::device:
      break;
  }
  return new_error(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, message);
}

}  // namespace

Owned<GError> current_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return new_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return new_error(ErrorCode::memory, "the host is out of memory; use smaller blocks or shorter queues");
  } catch (const std::exception& error) {
    return new_error(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, error.what());
  } catch (...) {
    return new_error(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, "an exception of unknown type was thrown");
  }
}

}  // namespace dsp::gst
