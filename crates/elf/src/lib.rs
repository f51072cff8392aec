//! Internal to Wavesmith: HSA and PAL code objects.
