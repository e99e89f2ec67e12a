# The benchmark's helpers and C++ drivers. The runner calls this, setting OUT
# (where they go) and PEERS (the conda prefix).
FAST = -std=c++23 -O3 -march=native -DNDEBUG
TEXT = peers/text.hpp peers/model.hpp
ARMA = -fopenmp -DARMA_NO_DEBUG -DARMA_DONT_USE_WRAPPER -isystem $(PEERS)/include \
	-L$(PEERS)/lib -Wl,-rpath,$(PEERS)/lib -lopenblas

# An atomic rename lets several runs share one directory.
ATOMIC_OUTPUT = -o $@.$$$$ && mv $@.$$$$ $@

$(OUT)/measure: measure.c
	$(CC) -std=c23 -O2 $< $(ATOMIC_OUTPUT)

$(OUT)/sample: sample.cpp $(TEXT)
	$(CXX) -std=c++23 -O2 $< $(ATOMIC_OUTPUT)

# A static C++ library keeps the driver from adding to GHMM's start-up time.
$(OUT)/ghmm $(OUT)/ghmm_1d: $(OUT)/%: peers/%.cpp peers/ghmm.hpp $(TEXT)
	$(CXX) $(FAST) $< -static-libstdc++ -static-libgcc -lghmm \
		-Wl,--no-as-needed -l:liblapack_atlas.so.3 $(ATOMIC_OUTPUT)

$(OUT)/armadillo $(OUT)/mlpack: $(OUT)/%: peers/%.cpp peers/matrices.hpp $(TEXT)
	$(CXX) $(FAST) $< $(ARMA) $(ATOMIC_OUTPUT)
