"""The few functions and structures of GStreamer that `Pipeline` needs. Through ctypes, they work in any Python."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint64, c_ulong, c_void_p
from types import SimpleNamespace
from typing import Any

from gstdsp._channels import Table

STATE_NULL, STATE_PLAYING = 1, 4
STATE_CHANGE_FAILURE = 0
MESSAGE_EOS, MESSAGE_ERROR, MESSAGE_WARNING, MESSAGE_INFO = 1, 2, 4, 8
FLOW_OK, FLOW_ERROR = 0, -5
PARSE_FATAL_ERRORS = 1
CODE_FROM_TEXT = -(2**63)
CHANNEL_KINDS = ("electrode", "analog", "digital")


class Error(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class Value(ctypes.Structure):
    _fields_ = (("type", c_size_t), ("data", c_uint64 * 2))


class ParamSpec(ctypes.Structure):
    _fields_ = (("instance", c_void_p), ("name", c_char_p), ("flags", c_int), ("value_type", c_size_t))


class MiniObject(ctypes.Structure):
    _fields_ = (
        ("type", c_size_t),
        ("counts_and_flags", c_int * 3),
        ("functions", c_void_p * 3),
        ("private_number", c_uint),
        ("private_pointer", c_void_p),
    )


class Buffer(ctypes.Structure):
    _fields_ = (
        ("object", MiniObject),
        ("pool", c_void_p),
        *((name, c_uint64) for name in ("pts", "dts", "duration", "offset", "offset_end")),
    )


class Message(ctypes.Structure):
    _fields_ = (("object", MiniObject), ("type", c_int), ("timestamp", c_uint64), ("source", c_void_p))


class Channel(ctypes.Structure):
    """GstDspChannel, of gstdspchanneltable.h."""

    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("gain", c_double),
        ("offset", c_double),
        ("unit", c_char_p),
        ("has_position", c_int),
        ("position", c_double * 3),
        ("has_group", c_int),
        ("group", c_int),
        ("delay", c_double),
        ("usable", c_int),
        ("reserved", c_void_p * 4),
    )


SampleHandler = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
Visitor = ctypes.CFUNCTYPE(None, POINTER(Value), c_void_p)
ErrorPlace = POINTER(POINTER(Error))

# For each library, each function's result and arguments.
FUNCTIONS: dict[str, dict[str, tuple[Any, ...]]] = {
    "libgstreamer-1.0.so.0": {
        "g_error_free": (None, POINTER(Error)),
        "g_free": (None, c_void_p),
        "g_object_class_find_property": (POINTER(ParamSpec), c_void_p, c_char_p),
        "g_object_set_property": (None, c_void_p, c_char_p, POINTER(Value)),
        "g_value_get_object": (c_void_p, POINTER(Value)),
        "g_value_init": (c_void_p, POINTER(Value), c_size_t),
        "g_value_unset": (None, POINTER(Value)),
        "g_param_value_validate": (c_int, POINTER(ParamSpec), POINTER(Value)),
        "g_signal_connect_data": (c_ulong, c_void_p, c_char_p, SampleHandler, c_void_p, c_void_p, c_int),
        "g_type_check_instance_is_a": (c_int, c_void_p, c_size_t),
        "gst_bin_get_by_name": (c_void_p, c_void_p, c_char_p),
        "gst_bin_iterate_all_by_element_factory_name": (c_void_p, c_void_p, c_char_p),
        "gst_bin_iterate_sources": (c_void_p, c_void_p),
        "gst_buffer_extract": (c_size_t, POINTER(Buffer), c_size_t, c_void_p, c_size_t),
        "gst_buffer_get_size": (c_size_t, POINTER(Buffer)),
        "gst_buffer_new_memdup": (POINTER(Buffer), c_void_p, c_size_t),
        "gst_bus_timed_pop": (POINTER(Message), c_void_p, c_uint64),
        "gst_caps_get_structure": (c_void_p, c_void_p, c_uint),
        "gst_element_factory_find": (c_void_p, c_char_p),
        "gst_element_get_bus": (c_void_p, c_void_p),
        "gst_element_send_event": (c_int, c_void_p, c_void_p),
        "gst_element_set_state": (c_int, c_void_p, c_int),
        "gst_event_new_eos": (c_void_p,),
        "gst_init": (None, c_void_p, c_void_p),
        "gst_iterator_foreach": (c_int, c_void_p, Visitor, c_void_p),
        "gst_iterator_free": (None, c_void_p),
        "gst_message_parse_error": (None, POINTER(Message), ErrorPlace, c_void_p),
        "gst_message_parse_info": (None, POINTER(Message), ErrorPlace, c_void_p),
        "gst_message_parse_warning": (None, POINTER(Message), ErrorPlace, c_void_p),
        "gst_mini_object_unref": (None, c_void_p),
        "gst_object_get_name": (c_void_p, c_void_p),
        "gst_object_ref_sink": (c_void_p, c_void_p),
        "gst_object_unref": (None, c_void_p),
        "gst_parse_launch_full": (c_void_p, c_char_p, c_void_p, c_int, ErrorPlace),
        "gst_plugin_feature_load": (c_void_p, c_void_p),
        "gst_sample_get_buffer": (POINTER(Buffer), c_void_p),
        "gst_sample_get_caps": (c_void_p, c_void_p),
        "gst_structure_get_int": (c_int, c_void_p, c_char_p, POINTER(c_int)),
        "gst_structure_get_string": (c_char_p, c_void_p, c_char_p),
        "gst_value_deserialize": (c_int, POINTER(Value), c_char_p),
    },
    "libgstapp-1.0.so.0": {
        "gst_app_sink_get_type": (c_size_t,),
        "gst_app_sink_pull_sample": (c_void_p, c_void_p),
        "gst_app_src_end_of_stream": (c_int, c_void_p),
        "gst_app_src_get_current_level_bytes": (c_uint64, c_void_p),
        "gst_app_src_push_buffer": (c_int, c_void_p, POINTER(Buffer)),
    },
    "libgstdsp-1.0.so.0": {
        "gst_audio_format_from_string": (c_int, c_char_p),
        "gst_dsp_channel_table_new": (c_void_p, c_int, POINTER(Channel), c_uint, ErrorPlace),
        "gst_dsp_channel_table_to_event": (c_void_p, c_void_p),
        "gst_dsp_channel_table_unref": (None, c_void_p),
        "gst_dsp_insert_marker": (c_int, c_void_p, c_int64, c_char_p, c_double, c_double, ErrorPlace),
    },
}


@functools.cache
def load() -> SimpleNamespace:
    """The functions, as attributes."""
    gst = SimpleNamespace()

    def add(file: str) -> None:
        try:
            library = ctypes.CDLL(file)
        except OSError as error:
            raise RuntimeError(f"gstdsp.Pipeline needs GStreamer, but gstdsp.Stream does not: {error}") from None
        for name, (result, *arguments) in FUNCTIONS[file].items():
            setattr(gst, name, ctypes.CFUNCTYPE(result, *arguments)((name, library)))

    core, app, ours = FUNCTIONS
    add(core)
    add(app)
    gst.gst_init(None, None)
    # Loading the plugin loads its C library, wherever that is.
    factory = gst.gst_element_factory_find(b"dspcontext")
    if not factory or not gst.gst_plugin_feature_load(factory):
        raise RuntimeError("GStreamer does not find the plugin dsp; install it, or set GST_PLUGIN_PATH to its folder")
    add(ours)
    return gst


def words_of(error: "ctypes._Pointer[Error]") -> str:
    """Frees the error."""
    words: str = error.contents.message.decode(errors="replace")
    load().g_error_free(error)
    return words


def name_of(element: int) -> str:
    pointer = load().gst_object_get_name(element)
    name = ctypes.string_at(pointer).decode(errors="replace")
    load().g_free(pointer)
    return name


def elements_made_by(pipeline: int, factory: str) -> list[int]:
    return _listed(load().gst_bin_iterate_all_by_element_factory_name(pipeline, factory.encode()))


def sources_of(pipeline: int) -> list[int]:
    return _listed(load().gst_bin_iterate_sources(pipeline))


def _listed(elements: int) -> list[int]:
    """Frees the iterator. The pipeline keeps the elements."""
    gst = load()
    found: list[int] = []
    gst.gst_iterator_foreach(elements, Visitor(lambda value, _: found.append(gst.g_value_get_object(value))), None)
    gst.gst_iterator_free(elements)
    return found


def set_property(element: int, name: str, text: str) -> None:
    gst = load()
    spec = gst.g_object_class_find_property(c_void_p.from_address(element), name.encode())
    if not spec:
        raise ValueError(f"{name_of(element)} has no property {name}")
    value = Value()
    gst.g_value_init(value, spec.contents.value_type)
    try:
        if not gst.gst_value_deserialize(value, os.fsencode(text)) or gst.g_param_value_validate(spec, value):
            raise ValueError(f"{name_of(element)}: {name} cannot be {text}")
        gst.g_object_set_property(element, name.encode(), value)
    finally:
        gst.g_value_unset(value)


def pop_message(bus: int, timeout_ns: int) -> tuple[int, str] | None:
    """Its type and, for an error, a warning or a remark, the element's name and its words."""
    gst = load()
    if not (message := gst.gst_bus_timed_pop(bus, timeout_ns)):
        return None
    kind, words = message.contents.type, ""
    if level := {MESSAGE_ERROR: "error", MESSAGE_WARNING: "warning", MESSAGE_INFO: "info"}.get(kind):
        error, debug = POINTER(Error)(), c_char_p()
        getattr(gst, f"gst_message_parse_{level}")(message, error, ctypes.byref(debug))
        words = f"{name_of(message.contents.source)}: {words_of(error)}"
        # The first line only locates the code. GStreamer's own elements name the cause in the rest.
        if cause := os.fsdecode(debug.value or b"").partition("\n")[2]:
            words += f" ({cause})"
        gst.g_free(debug)
    gst.gst_mini_object_unref(message)
    return kind, words


def table_event(samples: str, table: Table) -> int:
    gst = load()
    channels = [
        Channel(
            name=channel.name.encode(),
            kind=CHANNEL_KINDS.index(channel.kind),
            gain=channel.gain,
            offset=channel.offset,
            unit=channel.unit.encode(),
            has_position=channel.position is not None,
            position=channel.position or (),
            has_group=channel.group is not None,
            group=channel.group or 0,
            delay=channel.delay,
            usable=channel.usable,
        )
        for channel in table
    ]
    error = POINTER(Error)()
    made = gst.gst_dsp_channel_table_new(
        gst.gst_audio_format_from_string(samples.encode()), (Channel * len(table))(*channels), len(table), error
    )
    if error:
        raise ValueError(words_of(error))
    event: int = gst.gst_dsp_channel_table_to_event(made)
    gst.gst_dsp_channel_table_unref(made)
    return event
