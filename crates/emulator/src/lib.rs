//! Internal to Wavesmith: a strict emulator of GCN and RDNA.
