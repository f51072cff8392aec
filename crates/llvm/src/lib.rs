//! Internal to Wavesmith: the LLVM IR reader.
