# A thin front for Meson.
.PHONY: all clean

all:
	@meson setup $(if $(wildcard build/build.ninja),--reconfigure) build >/dev/null
	@ninja -C build

clean:
	rm -rf build
