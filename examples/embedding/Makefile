# Builds the example against an installed gst-dsp, into the working directory: make -f path/to/Makefile
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))
CXXFLAGS ?= -O2

acquisition: acquisition.cpp
	$(CXX) -std=c++20 $(CXXFLAGS) -o $@ $^ $(shell pkg-config --cflags --libs gstreamer-dsp-1.0 gstreamer-app-1.0)
