# Builds the plugin against an installed gst-dsp, into the working directory: make -f path/to/Makefile [check]
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))
CXXFLAGS ?= -O2
tools := $(shell pkg-config --variable=bindir gstreamer-dsp-stage-1.0)

libgstemg.so: envelope.o envelope_kernel.o
	$(CXX) -shared $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs gstreamer-dsp-stage-1.0)

%.o: %.cpp
	$(CXX) -std=c++20 -fPIC -MMD -MP $(CXXFLAGS) $(shell pkg-config --cflags gstreamer-dsp-stage-1.0) -c -o $@ $<

%_kernel.o: %.k
	$(tools)/gst-dsp-kernel $< -o $@ --depfile $*_kernel.d

envelope_test: envelope_test.c
	$(CC) -o $@ $< $(shell pkg-config --cflags --libs gstreamer-check-1.0)

.PHONY: check
check: libgstemg.so envelope_test
	GST_PLUGIN_PATH="$(CURDIR):$$GST_PLUGIN_PATH" ./envelope_test
	$(tools)/gst-dsp-conformance ./libgstemg.so

-include $(wildcard *.d)
