//! Internal to Wavesmith: target-neutral optimisation.
