#include "core/io/libraries/typeface.h"

#include <cmath>

#include "core/io/libraries/optional_library.h"

#ifdef DSP_CAIRO_PATH
#include <cairo.h>
#endif

namespace dsp {

#ifdef DSP_CAIRO_PATH

namespace {

const OptionalLibrary& cairo() {
  static const OptionalLibrary library("cairo", DSP_CAIRO_PATH);
  return library;
}

}  // namespace

struct Typeface::Pen {
  std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)> surface;
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> context;
};

Typeface::Typeface(std::span<std::uint32_t> pixels, int width) {
  cairo_surface_t* const surface = DSP_FROM(cairo(), cairo_image_surface_create_for_data)(
      reinterpret_cast<unsigned char*>(pixels.data()), CAIRO_FORMAT_RGB24, width,
      static_cast<int>(pixels.size() / width), width * 4);
  cairo_t* const context = DSP_FROM(cairo(), cairo_create)(surface);
  pen_ = std::make_unique<Pen>(
      Pen{{surface, DSP_FROM(cairo(), cairo_surface_destroy)}, {context, DSP_FROM(cairo(), cairo_destroy)}});
  DSP_FROM(cairo(), cairo_select_font_face)(context, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                                            CAIRO_FONT_WEIGHT_NORMAL);
  DSP_FROM(cairo(), cairo_set_font_size)(context, height);
}

void Typeface::write(const std::string& text, int x, int y, double anchor, std::uint32_t colour) {
  cairo_t* const context = pen_->context.get();
  const auto share = [&](int shift) { return (colour >> shift & 0xffU) / 255.0; };
  cairo_text_extents_t size{};
  DSP_FROM(cairo(), cairo_surface_mark_dirty)(pen_->surface.get());
  DSP_FROM(cairo(), cairo_text_extents)(context, text.c_str(), &size);
  DSP_FROM(cairo(), cairo_set_source_rgb)(context, share(16), share(8), share(0));
  DSP_FROM(cairo(), cairo_move_to)(context, std::round(x - anchor * size.x_advance), y + height / 3.0);
  DSP_FROM(cairo(), cairo_show_text)(context, text.c_str());
  DSP_FROM(cairo(), cairo_surface_flush)(pen_->surface.get());
}

#else

struct Typeface::Pen {};
Typeface::Typeface(std::span<std::uint32_t> /*pixels*/, int /*width*/) {
  fail_built_without("cairo", "a picture");
}
void Typeface::write(const std::string& /*text*/, int /*x*/, int /*y*/, double /*anchor*/,
                     std::uint32_t /*colour*/) {}

#endif

Typeface::~Typeface() = default;

}  // namespace dsp
