/* Energy-based voice activity detection.  The energy of a frame is its c0, in which 1 dB is about 1.1. */
#ifndef SPEECH_FRONTEND_VOICE_ACTIVITY_H
#define SPEECH_FRONTEND_VOICE_ACTIVITY_H

#include "speech/frame.h"

/* Replaces energies[count] by their moving average over five frames. */
void smooth_energies(double *energies, size_t count);

typedef struct {
    double noise, peak;
    double speech_threshold; /* frames above it are certainly speech; infinite if there is no speech */
} EnergyLevels;

/* `energies` are smoothed, and `count` is at least 1. */
EnergyLevels measure_energy_levels(const double *energies, size_t count);

typedef struct {
    size_t first, end;
} FrameRange;

/* Returns the frames that remain after removing long stretches of stationary noise from both ends. */
FrameRange trim_stationary_noise(const double *energies, size_t count, EnergyLevels levels);

/* Returns the center of the quietest 0.3 s of energies[count], or count / 2 if `count` is shorter. */
size_t find_quietest_frame(const double *energies, size_t count);

#endif
