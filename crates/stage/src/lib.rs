//! Internal to Wavesmith: Vulkan resources and stages, lowered to the hardware's.
