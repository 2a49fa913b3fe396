gst_version = '>= 1.22'
# GStreamer 1.22 itself is content with an older GLib.
dependency('glib-2.0', version: '>= 2.74')
gstreamer = dependency('gstreamer-1.0', version: gst_version, include_type: 'system')
gst_base = dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system')
gst_audio = dependency('gstreamer-audio-1.0', version: gst_version, include_type: 'system')
gst_video = dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system')

subdir('base')
subdir('dsp')
subdir('elements')
subdir('tools')
subdir('batch')

runnable = [plugin]
foreach name, program : programs
  runnable += program
endforeach
# The plugin and the commands, and then all that `meson install` needs.
alias_target('runnable', runnable)
installable = [runnable, typelib]

# GStreamer searches this folder and those below it.
plugin_path = meson.current_build_dir()
meson.add_devenv({'GST_PLUGIN_PATH': plugin_path}, method: 'prepend')
