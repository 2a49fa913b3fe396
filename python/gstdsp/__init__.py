"""Fast signal processing and spike sorting for multichannel recordings, on the CPU or a GPU.

    y = gstdsp.iir(x, rate=30000, highpass=300, zero_phase=True)
    spikes = gstdsp.process(x, "dspiir highpass=300 ! dspreference ! dspdetect", rate=30000)
    sorting = gstdsp.sort("run_g0", "sorted")

Arrays are frames by channels. Each stage is a function here, named like its element without "dsp".
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from gstdsp._channels import Channel as Channel
from gstdsp._core import version as _version
from gstdsp._messages import DspWarning as DspWarning
from gstdsp._pipeline import Pipeline as Pipeline
from gstdsp._processing import process as process
from gstdsp._recording import Recording as Recording
from gstdsp._recording import read as read
from gstdsp._sorting import sort as sort
from gstdsp._sources import RecordedEvents as RecordedEvents
from gstdsp._sources import read_events as read_events
from gstdsp._stages import *  # noqa: F403
from gstdsp._stream import Stream as Stream

__version__: str = _version

if TYPE_CHECKING:
    from gstdsp import mne as mne
    from gstdsp import spikeinterface as spikeinterface
else:

    def __getattr__(name: str) -> ModuleType:
        """These two import packages that are slow to load, and need not be installed."""
        if name in ("mne", "spikeinterface"):
            return importlib.import_module(f"gstdsp.{name}")
        raise AttributeError(f"module 'gstdsp' has no attribute {name!r}")
