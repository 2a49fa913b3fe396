"""Checks that Vulkan's validation layer is loaded, since otherwise its silence in other tests would prove nothing."""

import os

import pytest

from pipelines import TINY_SOURCE


@pytest.mark.skipif("VK_INSTANCE_LAYERS" not in os.environ, reason="validation is not asked for; tests/run does")
@pytest.mark.parametrize("backend", ["vulkan"], indirect=True)
def test_the_validation_layer_is_loaded(launch):
    run = launch(f"{TINY_SOURCE} ! dspupload ! fakesink", environment={"VK_LOADER_DEBUG": "layer"})
    assert 'Insert instance layer "VK_LAYER_KHRONOS_validation"' in run.stderr
