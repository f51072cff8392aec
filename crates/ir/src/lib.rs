//! Internal to Wavesmith: the SSA intermediate representation.
