//! Internal to Wavesmith: the SPIR-V reader.
