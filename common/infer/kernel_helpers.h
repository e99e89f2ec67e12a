/* Inline functions that the trellis's *.simd.c files share. */
#ifndef INFER_KERNEL_HELPERS_H
#define INFER_KERNEL_HELPERS_H

#include "base/simd.h"
#include "infer/kernels.h"

/* Loads a packed vector, with the values below MIN_PLAIN taken as 0. */
KERNEL Vec load_linear(const double *packed)
{
    return vmax(vload(packed), vall(0));
}

/* A row's values at the source states of a vector of slots. */
KERNEL Vec load_sources(const double *row, const IncomingArcs *incoming, size_t slot)
{
    const uint32_t first = incoming->contiguous_source[slot / LANES];
    return first != NOT_CONTIGUOUS ? vload(row + first) : vgather(row, incoming->source + slot);
}

#endif
