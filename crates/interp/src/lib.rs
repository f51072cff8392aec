//! Internal to Wavesmith: the reference interpreter of the IR.
