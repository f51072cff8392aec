//! Internal to Wavesmith: from SSA to machine code.
