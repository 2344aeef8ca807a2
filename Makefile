# LLVM=22 builds against LLVM 22 instead.
export LLVM ?= 19
PREFIX ?= /usr/local
# Cargo chooses its own number of jobs, and would look here for ours.
unexport MAKEFLAGS MFLAGS

CARGO_FLAGS := --locked --release --no-default-features --features llvm$(LLVM)
WASM32_FLAGS := --locked --package kir-playground --target wasm32-unknown-unknown
BUILD := $(or $(CARGO_TARGET_DIR),target)
BIN := $(BUILD)/release
COMMANDS := kir kfront kbackend kbackend-llvm
WASM32 := $(BUILD)/wasm32-unknown-unknown
PLAYGROUND ?= $(BUILD)/site
TARGETS := interp c llvm x64 arm64 wasm lua
MACHINES := x64 arm64
LANGUAGES := js,python,go,java
# The docs, and the files that they link to or run.
DOCUMENTS := README.md CHANGELOG.md LICENSE docs examples tests/cases tests/brainfuck runtime/c runtime/llvm runtime/lua \
	runtime/js runtime/python runtime/go runtime/java backends/src/lua bench/*.* bench/more bench/arrays
RELEASE = kir-$(lastword $(shell $(BIN)/kir --version))-$(shell uname -m)-linux

.PHONY: build tools demo test test-cargo test-cases test-fuzz test-numbers test-wasm32 test-arm64-host test-example test-elvm
.PHONY: playground test-pages test-playground
.PHONY: test-wasm-spec test-wasm-programs test-languages wasmtime wasmi pywasm
.PHONY: accuracy coverage mutants bench lint lint-more install uninstall dist clean
.PHONY: $(TARGETS:%=test-%)

build:
	@scripts/need build
	cargo build $(CARGO_FLAGS)

# What the targets need to run programs. It comes after `build`, as the package manager takes one caller at a time.
tools: build
	@scripts/need demo

demo: build tools
	$(BIN)/kfront examples/mandelbrot.kal | $(BIN)/kbackend --target llvm | lli-$(LLVM)
	$(BIN)/kir check examples/mandelbrot.kal
	$(BIN)/kir compare examples/mandelbrot.kal

node_modules: package-lock.json
	@scripts/need npm
	npm ci --ignore-scripts
	touch $@

playground: node_modules
	@scripts/need playground wasm32
	cargo build $(WASM32_FLAGS) --profile playground
	node playground/build.mjs $(WASM32)/playground/kir_playground.wasm $(PLAYGROUND)
	@echo "Made $(PLAYGROUND). To try it: python3 -m http.server -d $(PLAYGROUND)"

test: test-cargo test-cases test-fuzz test-pages

test-cargo: build tools
	@scripts/need test cross languages
	RUSTC_WRAPPER=$(CURDIR)/scripts/quick-tests cargo test $(CARGO_FLAGS) --workspace

# $(1) is the browser, and $(2) are the tests.
in_browser = BROWSER=$(1) BIN=$(BIN) PLAYGROUND=$(PLAYGROUND) node --test --test-concurrency=1 $(2:%=tests/pages/%.test.mjs)

test-pages: build tools node_modules
	@scripts/need test
	$(call in_browser,chromium,explain program compare)

# The playground in both browsers, with every case that it can run, and the other pages in Firefox.
test-playground: build tools playground
	@scripts/need test firefox
	$(call in_browser,chromium,playground cases)
	$(call in_browser,firefox,explain program compare playground cases)

# Most of the time goes to starting outside compilers, so those get one level here, and both under `test-c` and the like.
test-cases: build tools
	@scripts/need cross
	$(BIN)/kir check tests/cases examples --levels 2
	$(BIN)/kir check tests/cases --targets interp,x64 --regs 3 --cpu baseline
	$(BIN)/kir check tests/cases --targets arm64 --levels 2

$(TARGETS:%=test-%): test-%: build tools
	@scripts/need $(if $(filter $(MACHINES),$*),cross)
	$(BIN)/kir check tests/cases examples --targets $*
	$(if $(filter $(MACHINES),$*),$(BIN)/kir check tests/cases --targets $* --regs 3)
	$(if $(filter x64,$*),$(BIN)/kir check tests/cases --targets x64 --cpu baseline)

# The targets that are checked only by name: every case, and the tests of streams, files and limits.
test-languages: build tools
	@scripts/need test cross languages
	$(BIN)/kir check tests/cases examples --targets $(LANGUAGES) --timeout 300
	KIR_TEST_ALL_LANGUAGES=1 RUSTC_WRAPPER=$(CURDIR)/scripts/quick-tests cargo test $(CARGO_FLAGS) --workspace \
		--test host_calls --test large_functions --test source_limits --test streams

test-fuzz: build tools
	$(BIN)/kir fuzz --count 8 --timeout 60 --mutate tests/cases examples
	$(BIN)/kir fuzz --count 8 --timeout 60 --kind wasm --levels 2

# `readd`, `print` and `printf` against the C library's, with all of the values on every target.
test-numbers: build tools
	KIR_TEST_ALL_NUMBERS=1 cargo test $(CARGO_FLAGS) --workspace --test kaleidoscope numbers::

# The compiler itself as WebAssembly. It is not optimised, so that arithmetic which overflows 32 bits panics,
# and so it needs a larger stack.
test-wasm32: build tools
	@scripts/need wasm32
	cargo build $(WASM32_FLAGS)
	node --stack-size=6000 tests/wasm32/run.mjs $(WASM32)/debug/kir_playground.wasm $(BIN)/kbackend

# The toolchain itself as ARM64 code, without LLVM and under qemu. There `arm64` compiles into memory.
ARM64 := aarch64-unknown-linux-gnu
ON_ARM64 = CC=aarch64-linux-gnu-gcc QEMU_LD_PREFIX=/usr/aarch64-linux-gnu \
	QEMU_SET_ENV=LD_PRELOAD=$(abspath $(BUILD))/$(ARM64)/through_qemu.so qemu-aarch64 $(BUILD)/$(ARM64)/release/kir
test-arm64-host:
	@scripts/need cross arm64-host
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
		cargo build --locked --release --no-default-features --target $(ARM64)
	aarch64-linux-gnu-gcc -Wall -Werror -shared -fPIC tests/through_qemu.c -o $(BUILD)/$(ARM64)/through_qemu.so
	$(ON_ARM64) check tests/cases examples --targets arm64,interp,c --levels 0,2 --cpu baseline --timeout 600

# The example backend, which has little more than the core, on every case.
test-example: build
	@scripts/need test
	PATH="$$PATH:$(CURDIR)/examples" $(BIN)/kir check tests/cases --targets python --timeout 900

# The worst error of each maths function, and whether its numbers are those that the script derives.
accuracy: build
	@scripts/need accuracy
	/usr/bin/python3 scripts/derive_maths.py --check
	/usr/bin/python3 tests/accuracy.py $(BIN)/kir

# How much of the compiler the fuzzer reaches, and how many faults in the optimiser the checks notice.
coverage:
	@scripts/need build demo coverage
	python3 tests/adequacy/reach.py $(BUILD)/coverage --llvm $(LLVM)

mutants:
	@scripts/need coverage
	python3 tests/adequacy/mutants.py $(BUILD)/mutants

# ELVM_DIR names a built checkout of ELVM.
test-elvm: build tools node_modules
	@scripts/need test
	cargo test $(CARGO_FLAGS) --test elvm

# WASM_SPEC_DIR names a checkout of WebAssembly's spec.
test-wasm-spec: build tools
	@scripts/need cross languages
	cargo test $(CARGO_FLAGS) --workspace --test wasm_spec -- --nocapture

# WASM_PROGRAMS_DIR names a folder of modules, which must print on every target what they do under Wasmtime.
test-wasm-programs: build tools wasmtime
	@scripts/need cross languages
	$(BUILD)/wasmtime/bin/python tests/against_wasmtime.py $(BIN)/kir "$${WASM_PROGRAMS_DIR:?}" --targets all --timeout 1800

wasmtime: tools
	@scripts/need wasmtime
	[ -x $(BUILD)/wasmtime/bin/python ] || python3 -m venv $(BUILD)/wasmtime
	$(BUILD)/wasmtime/bin/pip install -q 'wasmtime>=49'

wasmi:
	[ -x $(BUILD)/wasmi/bin/wasmi ] || cargo install --locked --root $(BUILD)/wasmi wasmi_cli

pywasm: wasmtime
	[ -x $(BUILD)/pywasm/bin/python ] || python3 -m venv $(BUILD)/pywasm
	$(BUILD)/pywasm/bin/pip install -q 'pywasm>=2'

# WASM_PROGRAMS_DIR adds its modules, ELVM_DIR and TUTORIAL_JIT add those peers, and SUITES picks among the tables.
bench: build tools $(if $(filter playground,$(or $(SUITES),playground)),playground) $(if $(WASM_PROGRAMS_DIR),wasmtime wasmi pywasm)
	@scripts/need bench test firefox cross languages
	BIN=$(BIN) PLAYGROUND=$(PLAYGROUND) python3 bench/harness/main.py --bin $(BIN) $(SUITES)

lint: node_modules
	@scripts/need build demo lint languages wasm32
	cargo fmt --all --check
	cargo fmt --check --manifest-path .fuzz/Cargo.toml
	cargo clippy --locked --workspace --all-targets -- -D warnings
	CLIPPY_CONF_DIR=$(CURDIR)/tests/wasm32 cargo clippy $(WASM32_FLAGS) -- -D warnings
	scripts/lint $(BUILD)/linters

# The same code again, without LLVM and as documentation.
lint-more:
	@scripts/need build
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps

# $(1) is the folder to install into.
define install_into
install -d "$(1)/bin" "$(1)/share/doc/kir"
install $(COMMANDS:%=$(BIN)/%) "$(1)/bin"
$(BIN)/kir manuals "$(1)/share"
cp -R --parents $(DOCUMENTS) "$(1)/share/doc/kir"
endef

# After `make`, so that `sudo make install` needs no Rust of root's own.
install: $(if $(and $(SUDO_USER),$(wildcard $(BIN)/kbackend-llvm)),,build)
	$(call install_into,$(DESTDIR)$(PREFIX))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf $(COMMANDS:%=bin/%) share/doc/kir share/man/man1/kir-*.1 \
		$(foreach c,$(COMMANDS),share/man/man1/$c.1 share/bash-completion/completions/$c \
		share/zsh/site-functions/_$c share/fish/vendor_completions.d/$c.fish)

dist: build
	rm -rf dist
	$(call install_into,dist/$(RELEASE))
	tar -C dist --owner=0 --group=0 -czf dist/$(RELEASE).tar.gz $(RELEASE)
	@echo "Made dist/$(RELEASE).tar.gz"

clean:
	cargo clean
	rm -rf dist node_modules
