# make check                 builds rtrv from this checkout with cargo, then builds and runs the example
# make check PROFILE=debug   the same with the unoptimised library
# make check INSTALLED=1     uses the rtrv on the PATH, and the library that pkg-config finds
# make valgrind              runs it under valgrind
PROFILE ?= release
BUILD ?= build
CFLAGS ?= -O2 -g -Wall -Wextra -pedantic
VALGRIND ?= valgrind --quiet --error-exitcode=3 --leak-check=full --show-leak-kinds=all --errors-for-leak-kinds=all

ifdef INSTALLED
RTRV := rtrv
RTRV_CFLAGS := $(shell pkg-config --cflags rtrv)
RTRV_LIBS := $(shell pkg-config --libs rtrv) -Wl,-rpath,$(shell pkg-config --variable=libdir rtrv)
else
TARGET := $(shell cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
# The example's flags are not for the C that rtrv's dependencies hold.
CARGO := env -u CFLAGS -u CPPFLAGS -u LDFLAGS cargo
RTRV := "$(TARGET)/debug/rtrv"
RTRV_CFLAGS := -I../../rtrv-c/include
RTRV_LIBS := "$(TARGET)/$(PROFILE)/librtrv.a" -ldl -lm
endif

.PHONY: all check valgrind clean rtrv
.DELETE_ON_ERROR:

all: $(BUILD)/control

# Only cargo knows whether these are current. The command writes the same table in any profile.
rtrv:
ifndef INSTALLED
	$(CARGO) build --package rtrv-cli
	$(CARGO) build --package rtrv-c --profile $(PROFILE:debug=dev)
endif

$(BUILD)/control.h: control.rtrv rtrv
	mkdir -p $(BUILD)
	$(RTRV) compile control.rtrv --emit c -o $@

$(BUILD)/control: main.c $(BUILD)/control.h
	$(CC) -std=c11 -pthread $(CPPFLAGS) $(CFLAGS) $(RTRV_CFLAGS) -I$(BUILD) main.c $(LDFLAGS) $(RTRV_LIBS) -o $@

valgrind: RUNNER = $(VALGRIND)
check valgrind: $(BUILD)/control
	$(RUNNER) $(BUILD)/control >$(BUILD)/output; status=$$?; cat $(BUILD)/output; exit $$status
	grep -q '^Fresh: deadline violation' $(BUILD)/output
	grep -q '^Alive: deadline violation' $(BUILD)/output

clean:
	rm -rf $(BUILD)
