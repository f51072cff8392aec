//! Internal to Wavesmith: targets, and encoding, decoding and printing of instructions.
