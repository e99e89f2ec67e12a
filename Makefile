# GNU make.  Everything built goes under $(BUILD).
VERSION = 1.0
BUILD = build
LLVM_VERSION = 22
CFLAGS ?= -O2
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
EXAMPLEDIR = $(PREFIX)/share/hmm/examples

# Contraction is off so that results never depend on where a compiler chooses to fuse.
REQUIRED = -std=c23 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DHMM_VERSION='"$(VERSION)"' -Icommon \
	-pthread -ffp-contract=off -fno-math-errno
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wwrite-strings -Wundef
COMPILE = $(CC) $(REQUIRED) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -lm

# A *.simd.c file is compiled once for each vector level; see common/base/simd.h.
LEVELS := baseline $(if $(filter x86_64% amd64%,$(shell $(CC) -dumpmachine)),avx2 avx512)
FLAGS_avx2 = -mavx2 -mfma -mbmi -mbmi2 -mlzcnt -mpopcnt
FLAGS_avx512 = $(FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512cd $(EXTRA_avx512)

COMMON = $(wildcard common/*/*.[ch] common/*/*/*.[ch])
KERNELS = $(filter %.simd.c,$(COMMON))
SOURCES = $(filter-out $(KERNELS) %.h,$(COMMON))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(foreach level,$(LEVELS),$(KERNELS:%.simd.c=$(BUILD)/%.$(level).o))
ARCHIVE = $(BUILD)/libhmm.a
PROGRAMS = $(patsubst cmd/%.c,$(BUILD)/bin/%,$(wildcard cmd/*.c))
UNIT_TESTS = $(patsubst t/unit/%.c,$(BUILD)/unit/%,$(wildcard t/unit/*_test.c))
UNIT_SUPPORT = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard t/unit/*.c)))
FUZZ_PROGRAMS = $(patsubst t/fuzz/%_fuzz.c,$(BUILD)/fuzzers/%,$(wildcard t/fuzz/*_fuzz.c))
PAGES = $(wildcard man/*.[157])
EXAMPLES = $(wildcard man/examples/*)

# For the thread sanitizer; see t/race/round_robin.c.  The pool's own test keeps the real pool.
ifdef ROUND_ROBIN
SOURCES += t/race/round_robin.c
$(filter-out %/base_test,$(PROGRAMS) $(UNIT_TESTS)): LINK += -Wl,--wrap=pool_run
endif

all: $(PROGRAMS)

objects: $(OBJECTS) $(PROGRAMS:$(BUILD)/bin/%=$(BUILD)/cmd/%.o)

# Without -std=c23, which an older compiler would reject before it reached the version test.
check-compiler:
	@printf '#if defined __clang__ ? __clang_major__ < $(LLVM_VERSION) : __GNUC__ < 16\ntoo_old\n#endif\n' | \
		$(CC) -E -x c - | grep -c too_old | grep -qx 0 || \
		{ echo 'the compiler "$(CC)" is too old; set CC to GCC 16 or clang $(LLVM_VERSION), or later' >&2; exit 1; }

$(BUILD)/%.o: %.c | check-compiler
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

define level_rule
$$(BUILD)/%.$(1).o: %.simd.c | check-compiler
	@mkdir -p $$(@D)
	$$(COMPILE) $$(FLAGS_$(1)) -DSIMD_LEVEL=$(1) -c -o $$@ $$<
endef
$(foreach level,$(LEVELS),$(eval $(call level_rule,$(level))))

$(ARCHIVE): $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/cmd/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK)

$(BUILD)/unit/%: $(BUILD)/t/unit/%.o $(UNIT_SUPPORT) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK)

# A fuzzer continues after the fatal errors that it causes; see t/fuzz/harness.c.
INTERCEPTED = die die_at die_usage reject_at warning notice posix_memalign realloc free view_is
$(BUILD)/fuzzers/%: $(BUILD)/t/fuzz/%_fuzz.o $(BUILD)/t/fuzz/harness.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(INTERCEPTED:%=-Wl,--wrap=%)

demo: export PATH := $(abspath $(BUILD))/bin:$(PATH)
demo: all
	@printf '\nWhen did the casino use its loaded die?\n'
	cd man/examples && cat rolls | hmm-viterbi -m casino.model --segments
	@printf '\nIts model, learned back from rolls alone:\n'
	hmm-sample -m man/examples/casino.model -n 100000 | hmm-bw -k 2 | hmm-show

test-programs: all $(UNIT_TESTS)

# TESTS names some of the files in t/.
test: test-programs
	@HMM_BUILD=$(abspath $(BUILD)) t/run $(TESTS)

test-install: all
	@HMM_BUILD=$(abspath $(BUILD)) t/run t/install

# ENGINES is parallel, spark or both; then one that is missing fails, where otherwise it is skipped.
test-cluster: all
	@HMM_BUILD=$(abspath $(BUILD)) HMM_ENGINES='$(ENGINES)' t/run t/cluster

bench: all
	HMM_BIN=$(abspath $(BUILD))/bin t/bench/run $(BENCH)

# Runs each of FUZZERS (default: all) for FUZZ_SECONDS.  Needs clang.
FUZZ_SECONDS = 600
fuzz:
	$(MAKE) fuzz-programs BUILD=$(BUILD)/fuzz CC=clang-$(LLVM_VERSION) \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	t/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

fuzz-programs: $(FUZZ_PROGRAMS)

C_FILES = $(COMMON) $(wildcard cmd/*.c t/*/*.[ch])
CXX_FILES = $(wildcard t/bench/*.cpp t/bench/*/*.[ch]pp)
SCRIPTS = $(wildcard t/*.bash t/*.bats t/*/*.bash t/*/*.bats) $(shell grep -rlE '^.!.*[/ ](ba)?sh$$' .ci man t)

lint: $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
	clang-format-$(LLVM_VERSION) --dry-run --Werror $(C_FILES) $(CXX_FILES)
	shellcheck -x $(sort $(SCRIPTS))
	mandoc -T lint -W warning $(PAGES)
	ruff check --quiet man t
	ruff format --check --quiet man t
	mypy --strict --ignore-missing-imports --no-error-summary $(wildcard t/bench/studies/*.py)

# The analyser's search is limited to about a tenth of its default, which would take most of the time of CI.
tidy/%: %
	@echo clang-tidy $<
	@clang-tidy-$(LLVM_VERSION) --quiet $< -- $(REQUIRED) $(WARNINGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=20000

install: all
	umask 022 && mkdir -p "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(EXAMPLEDIR)"
	install -m 755 $(PROGRAMS) "$(DESTDIR)$(BINDIR)"
	for section in 1 5 7; do \
		umask 022 && mkdir -p "$(DESTDIR)$(MANDIR)/man$$section" && \
		install -m 644 man/*.$$section "$(DESTDIR)$(MANDIR)/man$$section" || exit; \
	done
	for file in $(EXAMPLES); do \
		install -m "$$(test -x $$file && echo 755 || echo 644)" $$file "$(DESTDIR)$(EXAMPLEDIR)" || exit; \
	done

uninstall:
	for name in $(notdir $(PROGRAMS)); do rm -f "$(DESTDIR)$(BINDIR)/$$name"; done
	for name in $(notdir $(PAGES)); do rm -f "$(DESTDIR)$(MANDIR)/man$${name##*.}/$$name"; done
	for name in $(notdir $(EXAMPLES)); do rm -f "$(DESTDIR)$(EXAMPLEDIR)/$$name"; done
	rmdir "$(DESTDIR)$(EXAMPLEDIR)" "$(DESTDIR)$(PREFIX)/share/hmm" 2>/dev/null || true

RELEASE = hmm-$(VERSION)
dist:
	rm -rf $(BUILD)/$(RELEASE)
	mkdir -p $(BUILD)/$(RELEASE)
	cp -R Makefile README cmd common man t .ci .clang-format .clang-tidy .ruff.toml .gitignore \
		$(BUILD)/$(RELEASE)
	tar -C $(BUILD) -czf $(BUILD)/$(RELEASE).tar.gz $(RELEASE)
	rm -rf $(BUILD)/$(RELEASE)

clean:
	rm -rf $(BUILD)

.PHONY: all objects check-compiler demo test-programs test test-install test-cluster bench fuzz fuzz-programs
.PHONY: lint install uninstall dist clean
.SECONDARY:
-include $(foreach top,cmd common t,$(wildcard $(BUILD)/$(top)/*.d $(BUILD)/$(top)/*/*.d $(BUILD)/$(top)/*/*/*.d))
