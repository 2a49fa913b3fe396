// The signals that ask a program to end: Ctrl-C, `kill`, and a terminal that closes.
#pragma once

namespace dsp::os {

/// From now on the first such signal is only noted, and a second one ends the program at once. One that is
/// ignored, as under nohup, stays so.
void catch_ending_signals();
/// Undoes that.
void release_ending_signals();

[[nodiscard]] bool is_asked_to_end();
/// Ends the program by the signal that was noted, so that a shell's loop around it ends too.
void end_as_asked();

}  // namespace dsp::os
