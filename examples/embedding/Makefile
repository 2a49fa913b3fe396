# Builds the examples against an installed gst-dsp, into the working directory: make -f path/to/Makefile
# If nvcc is on the PATH, the element `rectify` is built with its CUDA kernel.
here := $(dir $(lastword $(MAKEFILE_LIST)))
CXXFLAGS ?= -O2
NVCC ?= $(shell command -v nvcc)
flags = -std=c++20 $(CXXFLAGS) $(shell pkg-config --cflags --libs gstreamer-dsp-1.0 $(1))

all: acquisition libgstrectify.so

acquisition: $(here)acquisition.cpp
	$(CXX) -o $@ $^ $(call flags,gstreamer-app-1.0)

ifeq ($(NVCC),)
libgstrectify.so: $(here)rectify_element.cpp
	$(CXX) -shared -fPIC -o $@ $^ $(call flags,gstreamer-base-1.0)
else
libgstrectify.so: $(here)rectify_element.cpp $(here)rectify_kernel.cu
	$(NVCC) -shared -forward-unknown-to-host-compiler -fPIC -DWITH_CUDA -L$(dir $(NVCC))../lib -o $@ $^ \
		$(call flags,gstreamer-base-1.0)
endif
