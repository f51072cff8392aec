//! Internal to Wavesmith: instruction and processor tables.
