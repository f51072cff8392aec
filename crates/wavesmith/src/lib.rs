//! A fast shader compiler backend for AMD GCN and RDNA GPUs.
