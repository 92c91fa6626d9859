JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FOLDERS = bench cli compat examples include python src tests
SOURCES = $(shell find $(FOLDERS) -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cuh')
TOOLS = .venv/bin
CONFIGURE_TESTS = cmake -S . -B build -G Ninja -DEINLOOM_BUILD_TESTS=ON -DEINLOOM_STRICT=ON $(CMAKE_FLAGS)
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: run build test bench lint format test-build test-kernels test-without-cuda test-cpp test-python \
	test-install test-packages test-cuda12 wheel docs sanitize-gpu sweep refit

run: build
	build/bin/contract

# Only the kernels that this machine can run.
build: export EINLOOM_PREFERS_NATIVE = 1
build:
	scripts/setup.sh build
	cmake -S . -B build -G Ninja $(CMAKE_FLAGS)
	cmake --build build -j $(JOBS) --target einloom_cli contract

test: lint
	$(MAKE) -j2 --output-sync test-cpp test-python test-install test-without-cuda

wheel:
	scripts/setup.sh test
	scripts/make_wheel.sh

docs: $(TOOLS)/ruff
	$(TOOLS)/mkdocs build --strict

bench: test-build
	$(TOOLS)/pip install -q -r bench/requirements.txt
	scripts/bench.sh

sweep: test-build
	scripts/sweep.sh build/bin/einloom_sweep bench/sweeps

refit: test-build
	gzip -dc bench/sweeps/tile.tsv.gz | build/bin/einloom_fit tile src/planner/tile/fitted_costs.cpp
	gzip -dc bench/sweeps/map.tsv.gz | build/bin/einloom_fit map src/planner/box/fitted_costs.cpp
	gzip -dc bench/sweeps/stream.tsv.gz | build/bin/einloom_fit stream src/planner/box/fitted_costs.cpp
	gzip -dc bench/sweeps/small.tsv.gz | build/bin/einloom_fit small src/planner/small/fitted_costs.cpp
	gzip -dc bench/sweeps/fused.tsv.gz | build/bin/einloom_fit fused src/planner/fused/fitted_costs.cpp

test-cpp:
	ctest --test-dir build --verbose

test-python:
	PYTHONPATH=$(CURDIR)/build/python OMP_WAIT_POLICY=passive $(TOOLS)/pytest -q tests/bench tests/cli tests/layers tests/python

test-install:
	scripts/check_install.sh

test-packages: test-build
	$(TOOLS)/pip install -q -r tests/packages/requirements.txt
	PYTHONPATH=$(CURDIR)/build/python $(TOOLS)/pytest -q tests/packages

test-cuda12:
	scripts/setup.sh test
	scripts/check_cuda12.sh

test-build:
	scripts/setup.sh test
	$(MAKE) -j2 $(TOOLS)/ruff test-kernels
	$(CONFIGURE_TESTS) -DEINLOOM_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(TOOLS)/python
	cmake --build build -j $(JOBS)

# The longest compilations need no Python package, so they run while pip installs.
test-kernels:
	$(CONFIGURE_TESTS) -DEINLOOM_BUILD_PYTHON=OFF
	cmake --build build -j $(JOBS) --target einloom_host_kernels einloom

# Under ThreadSanitizer, which cannot see into OpenMP and needs fixed addresses.
test-without-cuda:
	scripts/setup.sh test
	cmake -S . -B build-cpu -G Ninja -DEINLOOM_CUDA=OFF -DEINLOOM_STRICT=ON -DEINLOOM_BUILD_TESTS=ON \
		-DCMAKE_BUILD_TYPE=Debug '-DCMAKE_CXX_FLAGS_DEBUG=-Og -g1' -DCMAKE_CXX_FLAGS=-fsanitize=thread
	cmake --build build-cpu -j $(JOBS) --target einloom_cli contract einloom_host_tests
	OMP_NUM_THREADS=1 $(FIXED_ADDRESSES) build-cpu/bin/contract
	$(FIXED_ADDRESSES) build-cpu/bin/einloom_host_tests --gtest_brief=1

$(TOOLS)/ruff: requirements-dev.txt
	scripts/setup.sh test
	python3 -m venv .venv
	$(TOOLS)/pip install -q --no-compile -r requirements-dev.txt
	touch $@

lint: test-build
	$(MAKE) docs
	@clang-format-14 --dry-run --Werror $(SOURCES)
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	$(TOOLS)/mypy
	run-clang-tidy-14 -quiet -j $(JOBS) -p build '/Unity/|^$(CURDIR)/(bench|cli|compat|examples|python|src|tests)/' \
		> build/clang-tidy.log 2>&1 || { grep -A3 'error:' build/clang-tidy.log; exit 1; }

format: $(TOOLS)/ruff
	@clang-format-14 -i $(SOURCES)
	$(TOOLS)/ruff format .

sanitize-gpu: test-build
	for tool in memcheck racecheck; do \
		EINLOOM_TEST_PERCENT=3 compute-sanitizer --tool $$tool --error-exitcode 1 \
			build/bin/einloom_tests --gtest_filter='*/gpu:*Random*/gpu_jit:*Hard*/cuda' || exit; \
	done
