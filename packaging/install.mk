# `make install` and `make deb`. docs/install.md describes them.
PREFIX ?= /usr/local
LIBDIR ?= lib

.PHONY: install deb

# Through the environment, so that a path may hold spaces and quotes.
install: export PREFIX := $(PREFIX)
install: export DESTDIR := $(DESTDIR)
install: all
	@packaging/install $(BUILD) "$$PREFIX" $(LIBDIR)

deb: all
	@scripts/install-packages deb
	@packaging/make-deb $(BUILD)
