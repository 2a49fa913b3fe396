// Writes a WAV file, which becomes RF64 at 4 GiB. The header is updated after each write, so that it never
// claims more frames than the file has.
#pragma once

#include "core/io/writer.h"

namespace dsp {

/// Throws unless WAV supports this sample format.
void check_wav_format(SampleFormat format);

/// Its length does not depend on `frames`. The rate is rounded to whole hertz. Throws if a frame is too wide.
std::string wav_header(const Signal& signal, SampleFormat format, std::uint64_t frames, bool is_padded);

std::unique_ptr<Writer> open_wav_writer(const Destination& destination, const Signal& signal,
                                        SampleFormat format);

}  // namespace dsp
